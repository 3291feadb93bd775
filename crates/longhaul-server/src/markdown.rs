//! Renders Markdown as HTML that can run no script and load nothing from outside.

use std::borrow::Cow;

use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};
use url::{ParseError, Url};

/// Longer or more deeply nested text is shown as it is, because the sanitiser's time grows faster than its input.
const MAX_BYTES: usize = 512 << 10;
const MAX_DEPTH: usize = 100;
/// Stands before a relative link, for the console to resolve.
const RELATIVE_LINK: &str = "#link=";

/// `image_url` gives the address for an image's path. An image without one becomes a link, and HTML stays text.
pub(crate) fn render(source: &str, image_url: &dyn Fn(&str) -> Option<String>) -> String {
    let Some(events) = parse(source, image_url) else {
        return format!("<pre>{}</pre>", ammonia::clean_text(source));
    };

    let mut html = String::new();
    pulldown_cmark::html::push_html(&mut html, events.into_iter());

    let mut sanitiser = ammonia::Builder::default();
    sanitiser.attribute_filter(screen_links);
    sanitiser.set_tag_attribute_value("a", "target", "_blank");
    sanitiser.clean(&html).to_string()
}

/// Renders text that has no folder to find images in.
pub(crate) fn render_without_images(source: &str) -> String {
    // Many events have no text, and setting up the sanitiser is not free.
    if source.is_empty() {
        return String::new();
    }
    render(source, &|_| None)
}

/// Returns `None` if the text is too long or too deeply nested.
fn parse<'a>(source: &'a str, image_url: &dyn Fn(&str) -> Option<String>) -> Option<Vec<Event<'a>>> {
    if source.len() > MAX_BYTES {
        return None;
    }

    let options = Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH | Options::ENABLE_TASKLISTS;
    let mut events = Vec::new();
    let mut depth = 0;
    // The closing tag for each image that is open, which is a link's if the image became one.
    let mut image_ends = Vec::new();
    for event in Parser::new_ext(source, options) {
        match event {
            Event::Start(_) => depth += 1,
            Event::End(_) => depth -= 1,
            _ => {}
        }
        if depth > MAX_DEPTH {
            return None;
        }

        let safe = match event {
            Event::InlineHtml(tag) if matches!(&*tag, "<br>" | "<br/>" | "<br />") => Event::HardBreak,
            Event::Html(text) | Event::InlineHtml(text) => Event::Text(text),
            Event::Start(Tag::HtmlBlock) => Event::Start(Tag::Paragraph),
            Event::End(TagEnd::HtmlBlock) => Event::End(TagEnd::Paragraph),
            Event::TaskListMarker(is_done) => Event::Text(if is_done { "☑ " } else { "☐ " }.into()),
            Event::Start(Tag::Image { link_type, dest_url, title, id }) => {
                let url = image_url(&dest_url);
                let tag = match url {
                    Some(url) => Tag::Image { link_type, dest_url: url.into(), title, id },
                    None => Tag::Link { link_type, dest_url, title, id },
                };
                image_ends.push(tag.to_end());
                Event::Start(tag)
            }
            Event::End(TagEnd::Image) => Event::End(image_ends.pop().unwrap_or(TagEnd::Image)),
            other => other,
        };
        events.push(safe);
    }
    Some(events)
}

/// A relative link would lead to one of the server's own routes, so it becomes a fragment, which leads nowhere.
fn screen_links<'a>(element: &str, attribute: &str, value: &'a str) -> Option<Cow<'a, str>> {
    if element != "a" || attribute != "href" {
        return Some(value.into());
    }
    match Url::parse(value) {
        Ok(url) if matches!(url.scheme(), "http" | "https" | "mailto") => Some(url.to_string().into()),
        Err(ParseError::RelativeUrlWithoutBase) if !value.starts_with("//") => {
            Some(format!("{RELATIVE_LINK}{value}").into())
        }
        _ => None,
    }
}
