//! DOCX, from Markdown.

use std::io::Cursor;
use std::iter::Peekable;

use office_oxide::format::DocumentFormat;
use office_oxide::ir::{
    BorderLine, BorderStyle, CodeBlock, DocumentIR, Element, Heading, Image, InlineContent, List, ListItem, Paragraph,
    Section, Table, TableBorder, TableCell, TableRow, TextSpan,
};
use pulldown_cmark::{Event, Parser, Tag, TagEnd};

use super::{EMU_PER_INCH, Picture, Pictures, markdown};

const MOST_NESTING: usize = 32;
/// In twentieths of a point.
const QUOTE_INDENT: i32 = 480;
const PARAGRAPH_GAP: u32 = 140;
const TEXT_WIDTH: u32 = 9_000;
const EMU_PER_PIXEL: u64 = EMU_PER_INCH / 96;

pub fn words(text: &str, pictures: Pictures<'_>) -> Result<Vec<u8>, String> {
    let mut depths = markdown(text).scan(0, |depth, event| {
        *depth = *depth + usize::from(matches!(event, Event::Start(_))) - usize::from(matches!(event, Event::End(_)));
        Some(*depth)
    });
    if depths.any(|depth| depth > MOST_NESTING) {
        return Err(format!("the text nests lists, quotations or emphasis more than {MOST_NESTING} deep"));
    }
    let elements = Converter { events: markdown(text).peekable(), pictures, images: Vec::new() }.blocks(0)?;
    let section = Section { elements, ..Section::default() };
    let (document, mut file) =
        (DocumentIR { sections: vec![section], ..DocumentIR::default() }, Cursor::new(Vec::new()));
    office_oxide::create::create_from_ir_to_writer(&document, DocumentFormat::Docx, &mut file)
        .map_err(|error| error.to_string())?;
    super::repack(file).map_err(|error| error.to_string())
}

/// Makes each level of the lists in `numbering.xml` count from 1, and stand further in than the one above.
pub(super) fn complete_levels(numbering: &str) -> String {
    let level = regex::Regex::new(r#"(?s)(<w:lvl w:ilvl="(\d)">)(.*?)</w:lvl>"#).expect("a valid pattern");
    let complete = |found: &regex::Captures<'_>| {
        let left = QUOTE_INDENT * (found[2].parse().unwrap_or(0) + 1);
        format!(
            r#"{}<w:start w:val="1"/>{}<w:pPr><w:ind w:left="{left}" w:hanging="360"/></w:pPr></w:lvl>"#,
            &found[1], &found[3]
        )
    };
    level.replace_all(numbering, complete).into_owned()
}

struct Converter<'a> {
    events: Peekable<Parser<'a>>,
    pictures: Pictures<'a>,
    /// Those of the text that is being read. They follow it as blocks of their own.
    images: Vec<Element>,
}

fn starts_block(event: &Event<'_>) -> bool {
    let is_inline = |tag: &Tag<'_>| {
        matches!(tag, Tag::Emphasis | Tag::Strong | Tag::Strikethrough | Tag::Link { .. } | Tag::Image { .. })
    };
    matches!(event, Event::Rule) || matches!(event, Event::Start(tag) if !is_inline(tag))
}

impl Converter<'_> {
    /// Everything up to and with the end of the block that is open.
    fn blocks(&mut self, indent: i32) -> Result<Vec<Element>, String> {
        let mut blocks = Vec::new();
        while self.events.peek().is_some() && self.events.next_if(|event| matches!(event, Event::End(_))).is_none() {
            match self.events.next_if(starts_block) {
                // The text of a list's item or a table's cell has no paragraph around it.
                None => blocks.extend(paragraph(self.inline(&TextSpan::default())?, Paragraph::default())),
                Some(Event::Start(Tag::Heading { level, .. })) => {
                    blocks.push(Element::Heading(Heading {
                        level: level as u8,
                        content: self.enclosed(&TextSpan::default())?,
                        ..Heading::default()
                    }));
                }
                Some(Event::Start(Tag::BlockQuote(_))) => blocks.extend(self.blocks(indent + QUOTE_INDENT)?),
                Some(Event::Start(Tag::List(start))) => blocks.push(Element::List(self.list(start, 0)?)),
                Some(Event::Start(Tag::Table(_))) => {
                    blocks.extend([Element::Table(self.table()?), Element::Paragraph(Paragraph::default())])
                }
                Some(Event::Start(Tag::CodeBlock(_))) => {
                    let lines = self
                        .events
                        .by_ref()
                        .map_while(|event| if let Event::Text(line) = event { Some(line.into_string()) } else { None });
                    blocks.push(Element::CodeBlock(CodeBlock {
                        language: None,
                        content: String::from_iter(lines).trim_end().to_owned(),
                    }));
                }
                Some(Event::Start(Tag::FootnoteDefinition(label))) => {
                    let (mut note, mark) =
                        (self.blocks(indent)?, TextSpan { text: format!("[{label}] "), ..TextSpan::default() });
                    if let Some(Element::Paragraph(first)) = note.first_mut() {
                        first.content.insert(0, InlineContent::Text(mark));
                    }
                    blocks.extend(note);
                }
                Some(Event::Rule) => blocks.push(Element::ThematicBreak),
                Some(_) => {
                    let layout = Paragraph {
                        indent_left_twips: (indent > 0).then_some(indent),
                        space_after_twips: Some(PARAGRAPH_GAP),
                        ..Paragraph::default()
                    };
                    blocks.extend(paragraph(self.enclosed(&TextSpan::default())?, layout));
                }
            }
            blocks.append(&mut self.images);
        }
        Ok(blocks)
    }

    /// Text up to and with the end of what is open.
    fn enclosed(&mut self, style: &TextSpan) -> Result<Vec<InlineContent>, String> {
        let content = self.inline(style)?;
        self.events.next();
        Ok(content)
    }

    fn inline(&mut self, style: &TextSpan) -> Result<Vec<InlineContent>, String> {
        let mut content = Vec::new();
        while let Some(event) = self.events.next_if(|event| !matches!(event, Event::End(_)) && !starts_block(event)) {
            let (mut style, span) = (style.clone(), |text: &str, style: TextSpan| {
                InlineContent::Text(TextSpan { text: text.to_owned(), ..style })
            });
            match event {
                Event::Start(Tag::Image { dest_url, .. }) => {
                    let words = self.events.by_ref().take_while(|event| *event != Event::End(TagEnd::Image));
                    let description = words
                        .filter_map(|event| if let Event::Text(text) = event { Some(text.into_string()) } else { None })
                        .collect();
                    self.images.push(image(Picture::load(&dest_url, self.pictures)?, description));
                }
                Event::Start(tag) => {
                    match tag {
                        Tag::Strong => style.bold = true,
                        Tag::Strikethrough => style.strikethrough = true,
                        Tag::Link { dest_url, .. } => {
                            let is_web =
                                ["http://", "https://", "mailto:"].iter().any(|scheme| dest_url.starts_with(scheme));
                            (style.hyperlink, style.color) =
                                is_web.then(|| (dest_url.into_string(), [0x05, 0x63, 0xC1])).unzip();
                        }
                        _ => style.italic = true,
                    }
                    content.extend(self.enclosed(&style)?);
                }
                Event::Code(code) => {
                    content.push(span(&code, TextSpan { font_name: Some("Consolas".to_owned()), ..style }))
                }
                Event::InlineHtml(markup) if markup.starts_with("<br") => content.push(InlineContent::LineBreak),
                Event::Text(text) | Event::Html(text) | Event::InlineHtml(text) => content.push(span(&text, style)),
                Event::FootnoteReference(label) => content.push(span(&format!("[{label}]"), style)),
                Event::HardBreak => content.push(InlineContent::LineBreak),
                _ => content.push(span(" ", style)),
            }
        }
        Ok(content)
    }

    fn list(&mut self, start: Option<u64>, level: u8) -> Result<List, String> {
        let mut list = List::default();
        (list.ordered, list.start_number, list.level) =
            (start.is_some(), start.and_then(|start| start.try_into().ok()), level);
        while let Some(Event::Start(Tag::Item)) = self.events.next() {
            let mut item = ListItem { content: self.blocks(0)?, ..ListItem::default() };
            if let Some(Element::List(inner)) = item.content.last_mut() {
                item.nested = Some(std::mem::take(inner));
                item.content.pop();
            }
            list.items.push(item);
        }
        Ok(list)
    }

    fn table(&mut self) -> Result<Table, String> {
        let mut table = Table::default();
        while let Some(Event::Start(row)) = self.events.next() {
            let (is_header, mut cells) = (row == Tag::TableHead, Vec::new());
            while let Some(Event::Start(Tag::TableCell)) = self.events.next() {
                let content = self.enclosed(&TextSpan { bold: is_header, ..TextSpan::default() })?;
                let mut cell = TableCell::default();
                (cell.col_span, cell.row_span, cell.background_color) = (1, 1, is_header.then_some([0xE8, 0xEC, 0xF1]));
                cell.content = [Element::Paragraph(Paragraph { content, ..Paragraph::default() })]
                    .into_iter()
                    .chain(self.images.drain(..))
                    .collect();
                cells.push(cell);
            }
            table.column_widths_twips = vec![TEXT_WIDTH / cells.len().max(1) as u32; cells.len()];
            table.rows.push(TableRow { cells, is_header, repeat_as_header: is_header, ..TableRow::default() });
        }
        let line =
            || Some(BorderLine { style: BorderStyle::Single, color: Some([0xBB; 3]), size: Some(4), space: None });
        table.border = Some(TableBorder {
            top: line(),
            bottom: line(),
            left: line(),
            right: line(),
            inside_h: line(),
            inside_v: line(),
        });
        (table.width_twips, table.cell_padding_twips) = (Some(TEXT_WIDTH), Some(80));
        Ok(table)
    }
}

fn paragraph(content: Vec<InlineContent>, layout: Paragraph) -> Option<Element> {
    (!content.is_empty()).then(|| Element::Paragraph(Paragraph { content, ..layout }))
}

fn image(picture: Picture, description: String) -> Element {
    let (width, height) = picture.within((picture.size.0 * EMU_PER_PIXEL).min(6 * EMU_PER_INCH), 8 * EMU_PER_INCH);
    Element::Image(Image {
        alt_text: Some(description),
        data: Some(picture.bytes),
        format: Some(picture.format),
        display_width_emu: Some(width),
        display_height_emu: Some(height),
        ..Image::default()
    })
}
