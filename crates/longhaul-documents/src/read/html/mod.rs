//! Reads web pages as Markdown.

mod marks;
mod style;
mod tables;

use std::sync::LazyLock;

use dom_query::NodeRef;
use dom_smoothie::Readability;
use htmd::HtmlToMarkdown;
use regex::{Captures, Regex};
use url::Url;

use super::damaged;
use crate::Document;

/// An "article" with less of the page's text than one part in this many is a teaser on a page of something else.
const MIN_ARTICLE_SHARE: usize = 5;
/// The converter recurses, so a much deeper page would overflow its stack.
const MAX_DEPTH: usize = 1000;
/// A character that Unicode leaves unused. It tells a `&#10;` in the page's own text from the converter's.
const OWN_TEXT: &str = "\u{fdd4}";

/// How the converter writes line breaks in a link or a picture, with the link's bracket if they are next to one.
static ENCODED_BREAKS: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(\[)? *(?:&#1[03]; *)+(\]\()?").expect("the pattern is valid"));

/// With the `url` that it came from, only the page's article is read.
pub(super) fn read(html: &str, url: Option<&str>) -> Result<Document, String> {
    if html.trim_start().starts_with("<?xml") && html.contains("<Workbook") {
        return Err("is an XML spreadsheet of Excel 2003, which cannot be read. Save it as .xlsx".to_owned());
    }
    let page = dom_query::Document::from(html);
    if is_too_deep(&page) {
        return Err(format!("has elements nested over {MAX_DEPTH} deep, so it cannot be converted. Read its source"));
    }
    let title = page.select_single("title").text().trim().to_owned();

    let is_fetched = url.is_some();
    // A fetched page's scripts change what its style sheets hide.
    let styled = style::find_styled(&page, !is_fetched);
    page.select("head, script, style, noscript, template, datalist").remove();
    marks::mark_fields(&page, is_fetched);
    marks::mark_embedded(&page, is_fetched);
    marks::mark_raised_and_lowered(&page);
    marks::mark_list_numbers(&page);
    marks::mark_struck(&styled.struck);
    marks::mark_highlighted(&styled.highlighted);
    let mut remarks = Vec::new();
    if !is_fetched {
        marks::mark_hidden(&styled.hidden);
    } else if remove_hidden(&page, &styled.hidden) {
        remarks.push("The page's hidden text is left out.".to_owned());
    }
    if let Some(base) = url.and_then(|url| Url::parse(url).ok()) {
        page.select("nav").remove();
        make_links_absolute(&page, &base);
    }
    tables::simplify(&page);

    let whole = page.html();
    let body = url.and_then(|url| article_html(page, url)).unwrap_or_else(|| whole.to_string());
    let mut markdown = marks::spell_out(&tables::without_padding(&convert(&body)?));
    if !title.is_empty() && !markdown.is_empty() && !markdown.starts_with("# ") {
        markdown = format!("# {title}\n\n{markdown}");
    }
    Ok(Document { remarks, ..Document::plain(markdown) })
}

fn convert(html: &str) -> Result<String, String> {
    let html = html.replace("&amp;#1", &format!("&amp;{OWN_TEXT}#1"));
    let markdown = HtmlToMarkdown::new().convert(html.as_str()).map_err(damaged)?;
    let joined = ENCODED_BREAKS.replace_all(&markdown, |found: &Captures<'_>| {
        let brackets: String = found.iter().skip(1).flatten().map(|bracket| bracket.as_str()).collect();
        if brackets.is_empty() { " ".to_owned() } else { brackets }
    });
    Ok(joined.replace(OWN_TEXT, ""))
}

fn is_too_deep(page: &dom_query::Document) -> bool {
    let mut level = page.root().element_children();
    for _ in 0..MAX_DEPTH {
        level = level.iter().flat_map(NodeRef::element_children).collect();
    }
    !level.is_empty()
}

/// Returns whether any text went. What holds most of the page stays, since a script is about to show it.
fn remove_hidden(page: &dom_query::Document, hidden: &[NodeRef<'_>]) -> bool {
    let page_letters = count_letters(&page.root().text());
    let mut has_lost_text = false;
    for node in hidden {
        let letters = count_letters(&node.text());
        if letters * 2 > page_letters {
            node.remove_attrs(&["hidden", "style"]);
        } else {
            has_lost_text |= letters > 0;
            if node.has_name("td") || node.has_name("th") {
                node.remove_children();
            } else {
                node.remove_from_parent();
            }
        }
    }
    has_lost_text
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
