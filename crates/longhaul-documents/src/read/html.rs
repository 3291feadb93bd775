//! Web pages, as Markdown.

use std::collections::BTreeMap;

use dom_query::Selection;
use dom_smoothie::Readability;
use htmd::HtmlToMarkdown;
use url::Url;

use super::damaged;
use crate::Document;

/// An "article" with less of the page's text than one part in this many is a teaser on a page of something else.
const LEAST_SHARE: usize = 5;

/// Of one cell. Pages write larger numbers to mean "all".
const MOST_SPAN: usize = 100;

/// Makes `table` the only kind that Markdown has: a header, and under it rows of plain cells that span nothing.
fn square(table: &Selection<'_>) {
    let (rows, mut cells) = (table.select("tr"), BTreeMap::new());
    for (top, row) in rows.iter().enumerate() {
        let mut left = 0;
        for cell in row.select("th, td").iter() {
            let span =
                |name| cell.attr(name).and_then(|span| span.trim().parse().ok()).unwrap_or(1).clamp(1, MOST_SPAN);
            while cells.contains_key(&(top, left)) {
                left += 1;
            }
            for (down, across) in
                (0..span("rowspan")).flat_map(|down| (0..span("colspan")).map(move |across| (down, across)))
            {
                cells.insert((top + down, left + across), (across == 0).then(|| cell.inner_html()));
            }
        }
    }
    let width = cells.keys().map(|(_, left)| left + 1).max().unwrap_or(0);
    if width > 1 && rows.length() > 1 {
        let row = |top: usize| {
            let tag = if top == 0 { "th" } else { "td" };
            let cell = |left| {
                format!("<{tag}>{}</{tag}>", cells.get(&(top, left)).and_then(Option::as_deref).unwrap_or_default())
            };
            format!("<tr>{}</tr>", String::from_iter((0..width).map(cell)))
        };
        let (caption, body) = (table.select("caption").inner_html(), String::from_iter((1..rows.length()).map(row)));
        table.replace_with_html(format!(
            "<p>{caption}</p><table><thead>{}</thead><tbody>{body}</tbody></table>",
            row(0)
        ));
    }
}

pub(super) fn read(html: &str, url: Option<&str>) -> Result<Document, String> {
    if html.trim_start().starts_with("<?xml") && html.contains("<Workbook") {
        return Err("is an XML spreadsheet of Excel 2003, which cannot be read. Save it as .xlsx".to_owned());
    }
    let page = dom_query::Document::from(html);
    let title = page.select_single("title").text().trim().to_owned();
    page.select("head, script, style, noscript, template, svg, iframe, img[src^='data:'], [hidden]").remove();
    page.select("sup:not(:has(a))").prepend_html("^");
    page.select("table:not(:has(table, h1, h2, h3, pre))").iter().for_each(|table| square(&table));
    if let Some(base) = url.and_then(|url| Url::parse(url).ok()) {
        page.select("nav").remove();
        for (selector, name) in [("a[href]", "href"), ("img[src]", "src")] {
            for node in page.select(selector).nodes() {
                node.attr(name)
                    .and_then(|link| base.join(&link).ok())
                    .into_iter()
                    .for_each(|whole| node.set_attr(name, whole.as_str()));
            }
        }
    }
    let letters = |text: &str| text.chars().filter(|letter| letter.is_alphanumeric()).count();
    let (whole, all_letters) = (page.html(), letters(&page.root().text()));
    let article = url.and_then(|url| Readability::with_document(page, Some(url), None).ok()?.parse().ok());
    let body = article
        .filter(|article| letters(&article.text_content) * LEAST_SHARE >= all_letters)
        .map_or(whole, |article| article.content);
    let markdown = HtmlToMarkdown::new().convert(&*body).map_err(damaged)?;
    let lacks_title = !title.is_empty() && !markdown.is_empty() && !markdown.starts_with("# ");
    Ok(Document::plain(if lacks_title { format!("# {title}\n\n{markdown}") } else { markdown }))
}
