//! Web pages, as Markdown.

use dom_smoothie::Readability;
use htmd::HtmlToMarkdown;
use url::Url;

use super::damaged;
use crate::Document;

/// An "article" with less of the page's text than one part in this many is a teaser on a page of something else.
const LEAST_SHARE: usize = 5;

pub(super) fn read(html: &str, url: Option<&str>) -> Result<Document, String> {
    let page = dom_query::Document::from(html);
    let title = page.select_single("title").text().trim().to_owned();
    page.select("head, script, style, noscript, template, svg, iframe, img[src^='data:'], [hidden]").remove();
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
