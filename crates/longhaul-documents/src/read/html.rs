//! Reads web pages as Markdown.

use std::collections::BTreeMap;

use dom_query::Selection;
use dom_smoothie::Readability;
use htmd::HtmlToMarkdown;
use url::Url;

use super::damaged;
use crate::Document;

/// An "article" with less of the page's text than one part in this many is a teaser on a page of something else.
const MIN_ARTICLE_SHARE: usize = 5;
/// The most rows or columns that one cell may span. Pages write larger numbers to mean "all".
const MAX_SPAN: usize = 100;

/// The HTML in a table's cells, by row and column.
type Grid = BTreeMap<(usize, usize), String>;

/// With the `url` that it came from, only the page's article is read.
pub(super) fn read(html: &str, url: Option<&str>) -> Result<Document, String> {
    if html.trim_start().starts_with("<?xml") && html.contains("<Workbook") {
        return Err("is an XML spreadsheet of Excel 2003, which cannot be read. Save it as .xlsx".to_owned());
    }
    let page = dom_query::Document::from(html);
    let title = page.select_single("title").text().trim().to_owned();

    page.select("head, script, style, noscript, template, svg, iframe, img[src^='data:'], [hidden]").remove();
    page.select("sup:not(:has(a))").prepend_html("^");
    for table in page.select("table:not(:has(table, h1, h2, h3, pre))").iter() {
        simplify_table(&table);
    }
    if let Some(base) = url.and_then(|url| Url::parse(url).ok()) {
        page.select("nav").remove();
        make_links_absolute(&page, &base);
    }

    let whole = page.html();
    let body = url.and_then(|url| article_html(page, url)).unwrap_or_else(|| whole.to_string());
    let mut markdown = HtmlToMarkdown::new().convert(body.as_str()).map_err(damaged)?;
    if !title.is_empty() && !markdown.is_empty() && !markdown.starts_with("# ") {
        markdown = format!("# {title}\n\n{markdown}");
    }
    Ok(Document::plain(markdown))
}

fn make_links_absolute(page: &dom_query::Document, base: &Url) {
    for (selector, attribute) in [("a[href]", "href"), ("img[src]", "src")] {
        for node in page.select(selector).nodes() {
            if let Some(link) = node.attr(attribute)
                && let Ok(absolute) = base.join(&link)
            {
                node.set_attr(attribute, absolute.as_str());
            }
        }
    }
}

/// `None` if the page has no article that makes up a fair share of it.
fn article_html(page: dom_query::Document, url: &str) -> Option<String> {
    let page_letters = count_letters(&page.root().text());
    let article = Readability::with_document(page, Some(url), None).ok()?.parse().ok()?;
    if count_letters(&article.text_content) * MIN_ARTICLE_SHARE < page_letters {
        return None;
    }
    Some(article.content.to_string())
}

fn count_letters(text: &str) -> usize {
    text.chars().filter(|letter| letter.is_alphanumeric()).count()
}

/// Makes `table` the only kind that Markdown has: a header, and under it rows of plain cells that span nothing.
fn simplify_table(table: &Selection<'_>) {
    let rows = table.select("tr");
    let grid = grid_of(&rows);
    let width = grid.keys().map(|(_, column)| column + 1).max().unwrap_or(0);
    if width <= 1 || rows.length() <= 1 {
        return;
    }

    let caption = table.select("caption").inner_html();
    let header = row_html(&grid, 0, width);
    let body: String = (1..rows.length()).map(|row| row_html(&grid, row, width)).collect();
    table.replace_with_html(format!("<p>{caption}</p><table><thead>{header}</thead><tbody>{body}</tbody></table>"));
}

/// A cell that spans rows is repeated in each. One that spans columns is followed by empty cells.
fn grid_of(rows: &Selection<'_>) -> Grid {
    let mut grid = Grid::new();
    for (top, row) in rows.iter().enumerate() {
        let mut left = 0;
        for cell in row.select("th, td").iter() {
            while grid.contains_key(&(top, left)) {
                left += 1;
            }
            for down in 0..span(&cell, "rowspan") {
                grid.insert((top + down, left), cell.inner_html().to_string());
                for across in 1..span(&cell, "colspan") {
                    grid.insert((top + down, left + across), String::new());
                }
            }
        }
    }
    grid
}

fn span(cell: &Selection<'_>, attribute: &str) -> usize {
    let stated = cell.attr(attribute).and_then(|value| value.trim().parse::<usize>().ok());
    stated.unwrap_or(1).clamp(1, MAX_SPAN)
}

fn row_html(grid: &Grid, row: usize, width: usize) -> String {
    let tag = if row == 0 { "th" } else { "td" };
    let mut cells = String::new();
    for column in 0..width {
        let content = grid.get(&(row, column)).map_or("", String::as_str);
        cells.push_str(&format!("<{tag}>{content}</{tag}>"));
    }
    format!("<tr>{cells}</tr>")
}
