//! Puts into a page's text what Markdown would lose: filled fields, struck and hidden text, pictures and frames.

use std::collections::HashSet;

use dom_query::{Document, NodeId, NodeRef};

use crate::read::drawing::numeral;

// The converter escapes Markdown's signs, so until it is done, characters that Unicode leaves unused stand for them.
pub(super) const OPEN: &str = "\u{fdd0}";
pub(super) const CLOSE: &str = "\u{fdd1}";
const STRIKE: &str = "\u{fdd2}";
const LOWER: &str = "\u{fdd3}";

pub(super) fn spell_out(markdown: &str) -> String {
    markdown.replace(OPEN, "[").replace(CLOSE, "]").replace(STRIKE, "~~").replace(LOWER, "_")
}

pub(super) fn bracketed(kind: &str, text: &str) -> String {
    let words: Vec<&str> = text.split_whitespace().collect();
    if words.is_empty() { format!("{OPEN}{kind}{CLOSE}") } else { format!("{OPEN}{kind}: {}{CLOSE}", words.join(" ")) }
}

/// The element itself stays, as a plain one, so that it can still be marked as hidden.
fn replace(node: &NodeRef<'_>, text: &str) {
    node.remove_children();
    node.remove_all_attrs();
    node.rename("span");
    append(node, &format!(" {text} "));
}

fn prepend(node: &NodeRef<'_>, text: &str) {
    node.prepend_child(&node.tree.new_text(text));
}

fn append(node: &NodeRef<'_>, text: &str) {
    node.append_child(&node.tree.new_text(text));
}

/// A fetched page's empty fields are its search boxes and the like, and are not worth their words.
pub(super) fn mark_fields(page: &Document, is_fetched: bool) {
    for node in page.select("input, textarea, select, progress, meter").nodes() {
        let text = field_text(node);
        replace(node, if is_fetched && text == bracketed("field", "") { "" } else { text.as_str() });
    }
}

fn field_text(node: &NodeRef<'_>) -> String {
    if node.has_name("textarea") {
        let text = node.text();
        let lines: Vec<&str> = text.trim().lines().collect();
        return bracketed("field", &lines.join(" / "));
    }
    if node.has_name("select") {
        return selected_text(node);
    }
    let value = node.attr_or("value", "");
    match node.attr_or("type", "").to_lowercase().as_str() {
        "checkbox" | "radio" => bracketed(if node.has_attr("checked") { "x" } else { " " }, ""),
        "hidden" => String::new(),
        "password" => bracketed("password field", ""),
        "submit" | "reset" | "button" | "image" => value.to_string(),
        _ => bracketed("field", &value),
    }
}

fn selected_text(select: &NodeRef<'_>) -> String {
    let options: Vec<NodeRef<'_>> = select.descendants_it().filter(|node| node.has_name("option")).collect();
    let mut chosen: Vec<String> =
        options.iter().filter(|option| option.has_attr("selected")).map(|option| option.text().to_string()).collect();
    let kind = match options.first() {
        _ if !chosen.is_empty() => "selected",
        Some(first) if !select.has_attr("multiple") => {
            chosen.push(first.text().to_string());
            "selected by default"
        }
        _ => "nothing selected",
    };
    bracketed(kind, &chosen.join(", "))
}

/// Says what is shown but is no text. A fetched page's nameless pictures are icons, and go without a word.
pub(super) fn mark_embedded(page: &Document, is_fetched: bool) {
    page.select("frameset").rename("div");
    for node in page.select("svg, canvas, img[src^='data:'], img:not([src])").nodes() {
        let mut words = vec![node.attr_or("alt", "").to_string(), node.attr_or("aria-label", "").to_string()];
        words.extend(node.descendants_it().filter(|inner| inner.is_text()).map(|inner| inner.text().to_string()));
        let description = words.join(" ");
        let is_icon = is_fetched && description.trim().is_empty();
        replace(node, &if is_icon { String::new() } else { bracketed("picture", &description) });
    }
    for node in page.select("iframe, frame, embed, object, video, audio").nodes() {
        let name = node.node_name().unwrap_or_default();
        let kind = match &*name {
            "iframe" | "frame" => "frame, not read",
            "embed" | "object" => "embedded file, not read",
            other => other,
        };
        let source = node.attr("src").or_else(|| node.attr("data")).unwrap_or_default();
        let address = if source.starts_with("data:") { "" } else { &*source };
        // A query is often longer than the page's own text.
        let address = if is_fetched { address.split('?').next().unwrap_or_default() } else { address };
        replace(node, &bracketed(kind, &format!("{} {address}", node.attr_or("title", ""))));
    }
}

/// Without these signs, ten cubed would read as 103, and a half as 12.
pub(super) fn mark_raised_and_lowered(page: &Document) {
    for (selector, sign) in [("sup:not(:has(a))", "^"), ("sub", LOWER)] {
        for node in page.select(selector).nodes() {
            let next = node.next_sibling().filter(|next| next.is_text());
            let runs_on = next.is_some_and(|next| next.text().starts_with(|letter: char| letter.is_ascii_digit()));
            if !node.text().trim().is_empty() {
                group(node, runs_on);
                prepend(node, sign);
            }
        }
    }

    // A pronunciation above a word would run into it.
    page.select("rp").remove();
    for node in page.select("rt").nodes() {
        group(node, true);
    }

    page.select("math annotation, math annotation-xml").remove();
    for (selector, signs) in
        [("mfrac", ["/", ""]), ("msup", ["^", ""]), ("msub", [LOWER, ""]), ("msubsup", [LOWER, "^"])]
    {
        for node in page.select(selector).nodes() {
            let operands = node.element_children();
            for operand in &operands {
                group(operand, false);
            }
            for (operand, sign) in operands.iter().skip(1).zip(signs) {
                prepend(operand, sign);
            }
        }
    }
    for node in page.select("msqrt").nodes() {
        group(node, true);
        prepend(node, "√");
    }
}

/// Markdown counts only upwards, by one and in digits. Other lists get their numbers as text.
pub(super) fn mark_list_numbers(page: &Document) {
    let integer = |node: &NodeRef<'_>, name: &str| node.attr(name)?.trim().parse::<isize>().ok();
    for list in page.select("ol").nodes() {
        let items: Vec<NodeRef<'_>> = list.element_children().into_iter().filter(|item| item.has_name("li")).collect();
        let format = match &*list.attr_or("type", "") {
            "a" => "lowerLetter",
            "A" => "upperLetter",
            "i" => "lowerRoman",
            "I" => "upperRoman",
            _ => "decimal",
        };
        let is_reversed = list.has_attr("reversed");
        if format == "decimal" && !is_reversed && !items.iter().any(|item| item.has_attr("value")) {
            continue;
        }
        let mut number = integer(list, "start").unwrap_or(if is_reversed { items.len().cast_signed() } else { 1 });
        for item in &items {
            number = integer(item, "value").unwrap_or(number);
            let label = usize::try_from(number).ok().and_then(|number| numeral(number, format));
            prepend(item, &format!("({}) ", label.unwrap_or_else(|| number.to_string())));
            number = number.saturating_add(if is_reversed { -1 } else { 1 });
        }
        list.rename("ul");
    }
}

/// Puts brackets around what is more than one word or number.
fn group(node: &NodeRef<'_>, is_forced: bool) {
    if is_forced || node.text().trim().chars().skip(1).any(|letter| !letter.is_alphanumeric()) {
        prepend(node, "(");
        append(node, ")");
    }
}

pub(super) fn mark_struck(nodes: &[NodeRef<'_>]) {
    surround(nodes, STRIKE, STRIKE);
}

pub(super) fn mark_highlighted(nodes: &[NodeRef<'_>]) {
    surround(nodes, &format!("{OPEN}highlighted: "), CLOSE);
}

pub(super) fn mark_hidden(nodes: &[NodeRef<'_>]) {
    surround(nodes, &format!("{OPEN}hidden: "), CLOSE);
}

/// Marks the outermost of `nodes`. In a table each cell is marked, since no text can stand between cells.
fn surround(nodes: &[NodeRef<'_>], before: &str, after: &str) {
    let all: HashSet<NodeId> = nodes.iter().map(|node| node.id).collect();
    for node in nodes {
        if node.ancestors_it(None).any(|outer| all.contains(&outer.id)) {
            continue;
        }
        let mut pending = vec![*node];
        while let Some(next) = pending.pop() {
            if ["table", "thead", "tbody", "tfoot", "tr", "ul", "ol"].iter().any(|name| next.has_name(name)) {
                pending.extend(next.element_children());
            } else if !next.text().trim().is_empty() {
                prepend(&next, before);
                append(&next, after);
            }
        }
    }
}
