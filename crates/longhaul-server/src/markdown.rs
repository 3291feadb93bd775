//! Markdown as HTML that can run no script and load nothing from outside.

use std::borrow::Cow;

use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};

/// Longer text is shown as it is: the sanitiser's time grows faster than its input.
const MOST_BYTES: usize = 512 << 10;
const MOST_DEPTH: usize = 100;

/// `picture` gives the address for an image's path. An image without one becomes a link, and HTML stays text.
pub(crate) fn render(source: &str, picture: &dyn Fn(&str) -> Option<String>) -> String {
    let plain = || format!("<pre>{}</pre>", ammonia::clean_text(source));
    if source.len() > MOST_BYTES {
        return plain();
    }
    let options = Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH | Options::ENABLE_TASKLISTS;
    let (mut events, mut shown, mut depth) = (Vec::new(), Vec::new(), 0);
    for event in Parser::new_ext(source, options) {
        depth = depth + usize::from(matches!(event, Event::Start(_))) - usize::from(matches!(event, Event::End(_)));
        if depth > MOST_DEPTH {
            return plain();
        }
        events.push(match event {
            Event::InlineHtml(tag) if matches!(&*tag, "<br>" | "<br/>" | "<br />") => Event::HardBreak,
            Event::Html(text) | Event::InlineHtml(text) => Event::Text(text),
            Event::Start(Tag::HtmlBlock) => Event::Start(Tag::Paragraph),
            Event::End(TagEnd::HtmlBlock) => Event::End(TagEnd::Paragraph),
            Event::TaskListMarker(is_done) => Event::Text(if is_done { "☑ " } else { "☐ " }.into()),
            Event::Start(Tag::Image { link_type, dest_url, title, id }) => {
                let address = picture(&dest_url);
                shown.push(address.is_some());
                Event::Start(match address {
                    Some(address) => Tag::Image { link_type, dest_url: address.into(), title, id },
                    None => Tag::Link { link_type, dest_url, title, id },
                })
            }
            Event::End(TagEnd::Image) if shown.pop() == Some(false) => Event::End(TagEnd::Link),
            other => other,
        });
    }
    let mut html = String::new();
    pulldown_cmark::html::push_html(&mut html, events.into_iter());
    // A relative link would lead to one of the server's own routes.
    fn only_outward<'a>(element: &str, attribute: &str, value: &'a str) -> Option<Cow<'a, str>> {
        let is_outward = || ["http://", "https://", "mailto:"].iter().any(|scheme| value.starts_with(scheme));
        ((element, attribute) != ("a", "href") || is_outward()).then_some(value.into())
    }
    let mut sanitiser = ammonia::Builder::default();
    sanitiser.attribute_filter(only_outward).set_tag_attribute_value("a", "target", "_blank").clean(&html).to_string()
}

/// For text that has no folder to find images in.
pub(crate) fn prose(source: &str) -> String {
    render(source, &|_| None)
}
