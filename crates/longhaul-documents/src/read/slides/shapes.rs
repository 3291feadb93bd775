//! Reads the shapes of a slide or of its notes.

use super::layout::{Layout, placeholder, role};
use super::order::{Frame, Placed, in_reading_order};
use crate::read::colour::Colour;
use crate::read::drawing::{
    Bullets, Grid, SHAPES_LEFT_OUT, Source, alternative, bracketed, description, find, is_true, object, paragraphs,
    value, with_description,
};
use crate::xml::{Element, Node};

/// The text of each shape in `group`: the title, and then the others in reading order.
pub(super) fn read(group: Node<'_, '_>, layout: &Layout, source: &mut Source<'_, '_>) -> Vec<String> {
    let mut texts = Vec::new();
    if !source.descend() {
        return texts;
    }
    let mut placed = Vec::new();
    // A shape that does not say where it is stays after the one before it.
    let mut frame = Frame::default();
    let mut pending: Vec<Node<'_, '_>> = group.children().rev().collect();
    while let Some(shape) = pending.pop() {
        if shape.local_name() == "AlternateContent" {
            pending.extend(alternative(shape).into_iter().flat_map(|branch| branch.children().rev()));
            continue;
        }
        let role = placeholder(shape).map(role);
        // On a page of notes, these repeat the slide and its number.
        if matches!(role, Some("number" | "slide")) {
            continue;
        }
        let mut text = shape_text(shape, layout, source);
        if text.is_empty() {
            continue;
        }
        if is_true(properties(shape).and_then(|node| node.get("hidden"))) {
            text = bracketed("hidden", &text);
        }
        if role == Some("title") {
            texts.push(format!("# {}", text.replace('\n', " ")));
            continue;
        }
        frame = Frame::of(shape).or(layout.inherited(shape).and_then(|inherited| inherited.frame)).unwrap_or(frame);
        placed.push(Placed { frame, text });
    }
    source.ascend();
    texts.extend(in_reading_order(placed));
    texts
}

fn properties<'a, 'input>(shape: Node<'a, 'input>) -> Option<Node<'a, 'input>> {
    shape.first_element_child()?.child("cNvPr")
}

fn shape_text(shape: Node<'_, '_>, layout: &Layout, source: &mut Source<'_, '_>) -> String {
    let described = properties(shape).and_then(description).unwrap_or_default();
    let text = match shape.local_name() {
        "grpSp" => read(shape, layout, source).join("\n"),
        "graphicFrame" => graphic(shape, &described, source),
        "sp" | "cxnSp" => drawn_shape(shape, &described, layout, source),
        _ => object(shape, &described, source).unwrap_or_default(),
    };
    // A template describes its boxes for text, which says nothing about the slide.
    let is_text_placeholder = shape.local_name() == "sp" && placeholder(shape).is_some();
    let text = if is_text_placeholder { text } else { with_description(text, &described) };
    let click = properties(shape).and_then(|node| node.child("hlinkClick"));
    match click.and_then(|click| source.link(click, "id")) {
        Some(link) if link.is_external => format!("{text}\n[link: {}]", link.target).trim().to_owned(),
        _ => text,
    }
}

fn drawn_shape(shape: Node<'_, '_>, described: &str, layout: &Layout, source: &mut Source<'_, '_>) -> String {
    let bullets = layout.inherited(shape).map(|inherited| inherited.bullets.clone()).unwrap_or_default();
    let text = shape.child("txBody").map(|body| paragraphs(body, &bullets, source)).unwrap_or_default();
    if find(shape, &["spPr", "blipFill"]).is_some() {
        return format!("{text}\n{}", bracketed("picture", described)).trim().to_owned();
    }
    if !text.is_empty() || placeholder(shape).is_some() {
        return text;
    }
    if described.is_empty() {
        source.remark(SHAPES_LEFT_OUT);
        return text;
    }
    bracketed("drawing", described)
}

fn graphic(frame: Node<'_, '_>, described: &str, source: &mut Source<'_, '_>) -> String {
    let data = find(frame, &["graphic", "graphicData"]);
    for node in data.into_iter().flat_map(|data| data.descendants()) {
        if node.local_name() == "tbl" {
            return table(node, source);
        }
        if let Some(text) = object(node, described, source) {
            return text;
        }
    }
    bracketed("object, not read", described)
}

/// Every column has a cell in every row, also where it is merged into another.
fn table(table: Node<'_, '_>, source: &Source<'_, '_>) -> String {
    let mut grid = Grid::default();
    for row in table.all("tr") {
        grid.start_row(0);
        for cell in row.all("tc") {
            let mut text =
                cell.child("txBody").map(|body| paragraphs(body, &Bullets::default(), source)).unwrap_or_default();
            let is_merged_up = is_true(cell.get("vMerge"));
            if !text.is_empty() && (is_merged_up || is_true(cell.get("hMerge"))) {
                text = bracketed("hidden", &text);
            }
            if text.is_empty() && is_merged_up {
                grid.push_continuation(1);
            } else {
                grid.push_filled(&text, 1, value(cell, &["tcPr", "solidFill", "srgbClr"]).and_then(Colour::parse));
            }
        }
    }
    grid.text()
}
