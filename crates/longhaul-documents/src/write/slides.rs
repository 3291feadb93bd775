//! PPTX.

use std::io::Cursor;

use office_oxide::pptx::write::{PptxWriter, Run};
use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};
use schemars::JsonSchema;
use serde::Deserialize;

use super::{EMU_PER_INCH, Picture, Pictures, repack};

const WIDTH: u64 = 12_192_000;
const HEIGHT: u64 = 6_858_000;
const MARGIN: u64 = EMU_PER_INCH * 9 / 10;
/// Where the room under the title begins.
const TOP: u64 = EMU_PER_INCH * 2;
const MOST_SLIDES: usize = 300;
/// More than this runs off the slide.
const MOST_LINES: usize = 10;

#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Slide {
    pub title: String,
    /// Short points. Start one with two spaces to indent it; **bold** works.
    pub bullets: Vec<String>,
    /// Instead of bullets. The first row is the header.
    pub table: Vec<Vec<String>>,
    /// The path of a PNG or JPEG, shown alone or beside the bullets.
    pub image: String,
    /// For the speaker.
    pub notes: String,
}

/// Only emphasis is Markdown here. All else, such as a `1.` or a `#` at the start, stays as it is written.
fn runs(text: &str) -> Vec<Run> {
    let (source, mut runs, mut is_bold) = (format!("\u{200B}{text}"), Vec::new(), false);
    for (event, span) in Parser::new_ext(&source, Options::empty()).into_offset_iter() {
        let piece = match &event {
            Event::Start(Tag::Strong) | Event::End(TagEnd::Strong) => {
                is_bold = matches!(event, Event::Start(_));
                continue;
            }
            Event::Start(Tag::Emphasis) | Event::End(TagEnd::Emphasis) => &source[span.start..=span.start],
            Event::Text(piece) | Event::Code(piece) | Event::InlineHtml(piece) => piece.trim_start_matches('\u{200B}'),
            Event::SoftBreak | Event::HardBreak => " ",
            _ => continue,
        };
        runs.push(if is_bold { Run::new(piece).bold() } else { Run::new(piece) });
    }
    runs
}

pub fn slides(slides: &[Slide], pictures: Pictures<'_>) -> Result<Vec<u8>, String> {
    if !(1..=MOST_SLIDES).contains(&slides.len()) {
        return Err(format!("a deck has from 1 to {MOST_SLIDES} slides"));
    }
    let mut deck = PptxWriter::new();
    deck.set_presentation_size(WIDTH, HEIGHT);
    for (number, Slide { title, bullets, table, image, notes }) in (1..).zip(slides) {
        let has_other = !bullets.is_empty() || !image.is_empty();
        if bullets.len().max(table.len()) > MOST_LINES || (!table.is_empty() && has_other) {
            return Err(format!(
                "slide {number} would not fit: a slide has up to {MOST_LINES} bullets or rows, and a table stands alone. Split it"
            ));
        }
        let slide = deck.add_slide().set_title(title);
        if !notes.is_empty() {
            slide.set_notes(notes);
        }
        let level = |bullet: &str| ((bullet.len() - bullet.trim_start().len()) / 2).min(2) as u8;
        let points =
            Vec::from_iter(bullets.iter().map(|bullet| (level(bullet), runs(bullet.trim().trim_start_matches("- ")))));
        if !table.is_empty() {
            let cell = |row: usize, text: &String| vec![if row == 0 { Run::new(text).bold() } else { Run::new(text) }];
            slide.add_table(
                table
                    .iter()
                    .enumerate()
                    .map(|(row, cells)| cells.iter().map(|text| cell(row, text)).collect())
                    .collect(),
            );
        } else if image.is_empty() {
            if !points.is_empty() {
                slide.add_nested_bullet_list(points);
            }
        } else {
            let (left, height) = (if points.is_empty() { MARGIN } else { WIDTH / 2 }, HEIGHT - TOP - MARGIN / 2);
            let (picture, width) = (Picture::load(image, pictures)?, WIDTH - MARGIN - left);
            let (across, down) = picture.within(width, height);
            let (x, y) = (left + (width - across) / 2, TOP + (height - down) / 2);
            if !points.is_empty() {
                let line = |(level, runs): (u8, Vec<Run>)| {
                    let mark = Run::new(format!("{}• ", "    ".repeat(level.into())));
                    std::iter::once(mark).chain(runs).map(|run| run.font_size(22.0)).chain([Run::line_break()])
                };
                let text = Vec::from_iter(points.into_iter().flat_map(line));
                slide.add_rich_text_box(
                    &text,
                    MARGIN as i64,
                    TOP as i64,
                    (left - MARGIN - MARGIN / 4) as i64,
                    height as i64,
                );
            }
            slide.add_image_with_alt(
                picture.bytes,
                picture.format,
                x as i64,
                y as i64,
                across,
                down,
                Some(title.clone()),
            );
        }
    }
    let mut file = Cursor::new(Vec::new());
    deck.write_to(&mut file).map_err(|error| error.to_string())?;
    repack(file).map_err(|error| error.to_string())
}
