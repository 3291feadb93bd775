//! Writes Markdown as a web page, for a browser to print.

use pulldown_cmark::{Event, Tag};

use super::parse_markdown;

const PAGE_STYLE: &str = include_str!("../../data/page.css");
/// The page may load nothing from anywhere else.
const POLICY: &str = "default-src 'none'; img-src data:; style-src 'unsafe-inline'";

/// A page to print. HTML in `text` stays text, and `embed` turns each picture's path into a `data:` address.
pub fn html(text: &str, embed: &dyn Fn(&str) -> Result<String, String>) -> Result<String, String> {
    let mut events = Vec::new();
    for event in parse_markdown(text) {
        let safe_event = match event {
            Event::InlineHtml(markup) if is_line_break(&markup) => Event::HardBreak,
            Event::Html(markup) | Event::InlineHtml(markup) => Event::Text(markup),
            Event::Start(Tag::Image { link_type, dest_url, title, id }) => {
                let address = embed(&dest_url)?;
                Event::Start(Tag::Image { link_type, dest_url: address.into(), title, id })
            }
            other => other,
        };
        events.push(safe_event);
    }

    let mut page = format!(
        "<!doctype html><meta charset=utf-8><meta http-equiv=content-security-policy content=\"{POLICY}\"><style>{PAGE_STYLE}</style>"
    );
    pulldown_cmark::html::push_html(&mut page, events.into_iter());
    Ok(page)
}

fn is_line_break(markup: &str) -> bool {
    markup.starts_with("<br") && markup.len() <= "<br />".len()
}
