//! Writes PPTX files.

use std::io::Cursor;

use office_oxide::pptx::write::{PptxWriter, Run, SlideData};
use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};
use schemars::JsonSchema;
use serde::Deserialize;

use super::EMU_PER_INCH;
use super::package::repack;
use super::picture::{Picture, Pictures, Size};

const WIDTH: u64 = 12_192_000;
const HEIGHT: u64 = 6_858_000;
const MARGIN: u64 = EMU_PER_INCH * 9 / 10;
/// Where the room under the title begins.
const TOP: u64 = EMU_PER_INCH * 2;
const BODY_HEIGHT: u64 = HEIGHT - TOP - MARGIN / 2;
/// For bullets beside a picture, in points.
const SIDE_FONT_SIZE: f64 = 22.0;
const MAX_BULLET_LEVEL: usize = 2;
const MAX_SLIDES: usize = 300;
/// More than this runs off the slide.
const MAX_LINES: usize = 10;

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

/// A bullet's level of indentation, and its text.
type Bullet = (u8, Vec<Run>);

pub fn slides(slides: &[Slide], pictures: Pictures<'_>) -> Result<Vec<u8>, String> {
    if !(1..=MAX_SLIDES).contains(&slides.len()) {
        return Err(format!("a deck has from 1 to {MAX_SLIDES} slides"));
    }
    let mut deck = PptxWriter::new();
    deck.set_presentation_size(WIDTH, HEIGHT);
    for (number, slide) in (1..).zip(slides) {
        if !fits(slide) {
            return Err(format!(
                "slide {number} would not fit: a slide has up to {MAX_LINES} bullets or rows, and a table stands alone. Split it"
            ));
        }
        write_slide(deck.add_slide(), slide, pictures)?;
    }

    let mut file = Cursor::new(Vec::new());
    deck.write_to(&mut file).map_err(|error| error.to_string())?;
    repack(file).map_err(|error| error.to_string())
}

fn fits(slide: &Slide) -> bool {
    if slide.table.is_empty() {
        return slide.bullets.len() <= MAX_LINES;
    }
    slide.table.len() <= MAX_LINES && slide.bullets.is_empty() && slide.image.is_empty()
}

fn write_slide(target: &mut SlideData, slide: &Slide, pictures: Pictures<'_>) -> Result<(), String> {
    target.set_title(&slide.title);
    if !slide.notes.is_empty() {
        target.set_notes(&slide.notes);
    }

    let bullets: Vec<Bullet> = slide.bullets.iter().map(|bullet| parse_bullet(bullet)).collect();
    if !slide.table.is_empty() {
        add_table(target, &slide.table);
    } else if !slide.image.is_empty() {
        let picture = Picture::load(&slide.image, pictures)?;
        if bullets.is_empty() {
            add_picture(target, picture, MARGIN, &slide.title);
        } else {
            add_bullets_on_left(target, bullets);
            add_picture(target, picture, WIDTH / 2, &slide.title);
        }
    } else if !bullets.is_empty() {
        target.add_nested_bullet_list(bullets);
    }
    Ok(())
}

fn add_table(target: &mut SlideData, table: &[Vec<String>]) {
    let mut rows = Vec::new();
    for (index, row) in table.iter().enumerate() {
        let is_header = index == 0;
        let cells: Vec<Vec<Run>> = row.iter().map(|text| vec![text_run(text, is_header)]).collect();
        rows.push(cells);
    }
    target.add_table(rows);
}

/// The writer's own lists take the whole width, so these bullets are lines in a text box.
fn add_bullets_on_left(target: &mut SlideData, bullets: Vec<Bullet>) {
    let mut text = Vec::new();
    for (level, runs) in bullets {
        let indent = "    ".repeat(usize::from(level));
        text.push(Run::new(format!("{indent}• ")).font_size(SIDE_FONT_SIZE));
        text.extend(runs.into_iter().map(|run| run.font_size(SIDE_FONT_SIZE)));
        text.push(Run::line_break());
    }
    let width = WIDTH / 2 - MARGIN - MARGIN / 4;
    target.add_rich_text_box(&text, MARGIN as i64, TOP as i64, width as i64, BODY_HEIGHT as i64);
}

/// Centres the picture in the room between `left` and the right margin.
fn add_picture(target: &mut SlideData, picture: Picture, left: u64, description: &str) {
    let room = Size { width: WIDTH - MARGIN - left, height: BODY_HEIGHT };
    let size = picture.fit(room);
    let x = left + (room.width - size.width) / 2;
    let y = TOP + (room.height - size.height) / 2;
    let description = Some(description.to_owned());
    target.add_image_with_alt(picture.bytes, picture.format, x as i64, y as i64, size.width, size.height, description);
}

fn parse_bullet(bullet: &str) -> Bullet {
    let spaces = bullet.len() - bullet.trim_start().len();
    let level = (spaces / 2).min(MAX_BULLET_LEVEL) as u8;
    (level, parse_runs(bullet.trim().trim_start_matches("- ")))
}

/// Only emphasis is Markdown here. All else, such as a `1.` or a `#` at the start, stays as it is written.
fn parse_runs(text: &str) -> Vec<Run> {
    // With this before it, the start of the text cannot be taken for a list or a heading.
    const ZERO_WIDTH_SPACE: char = '\u{200B}';
    let source = format!("{ZERO_WIDTH_SPACE}{text}");

    let mut runs = Vec::new();
    let mut is_bold = false;
    for (event, span) in Parser::new_ext(&source, Options::empty()).into_offset_iter() {
        match event {
            Event::Start(Tag::Strong) => is_bold = true,
            Event::End(TagEnd::Strong) => is_bold = false,
            // A single `*` or `_` is kept as it is.
            Event::Start(Tag::Emphasis) | Event::End(TagEnd::Emphasis) => {
                runs.push(text_run(&source[span.start..=span.start], is_bold));
            }
            Event::Text(piece) | Event::Code(piece) | Event::InlineHtml(piece) => {
                runs.push(text_run(piece.trim_start_matches(ZERO_WIDTH_SPACE), is_bold));
            }
            Event::SoftBreak | Event::HardBreak => runs.push(text_run(" ", is_bold)),
            _ => {}
        }
    }
    runs
}

fn text_run(text: &str, is_bold: bool) -> Run {
    if is_bold { Run::new(text).bold() } else { Run::new(text) }
}
