//! Writes Markdown as a DOCX file.

use std::io::Cursor;
use std::iter::Peekable;

use office_oxide::format::DocumentFormat;
use office_oxide::ir::{
    BorderLine, BorderStyle, CodeBlock, DocumentIR, Element, Heading, Image, InlineContent, List, ListItem, Paragraph,
    Section, Table, TableBorder, TableCell, TableRow, TextSpan,
};
use pulldown_cmark::{Event, Parser, Tag, TagEnd};

use super::package::repack;
use super::picture::{Picture, Pictures, Size};
use super::{EMU_PER_INCH, parse_markdown};

const MAX_NESTING: usize = 32;

// These lengths are in twentieths of a point.
const QUOTE_INDENT: i32 = 480;
const PARAGRAPH_GAP: u32 = 140;
const TEXT_WIDTH: u32 = 9_000;
const CELL_PADDING: u32 = 80;

const EMU_PER_PIXEL: u64 = EMU_PER_INCH / 96;
const MAX_PICTURE_SIZE: Size = Size { width: 6 * EMU_PER_INCH, height: 8 * EMU_PER_INCH };

const LINK_COLOR: [u8; 3] = [0x05, 0x63, 0xC1];
const HEADER_COLOR: [u8; 3] = [0xE8, 0xEC, 0xF1];
const BORDER_COLOR: [u8; 3] = [0xBB; 3];

pub fn docx(markdown: &str, pictures: Pictures<'_>) -> Result<Vec<u8>, String> {
    check_nesting(markdown)?;
    let mut converter = Converter { events: parse_markdown(markdown).peekable(), pictures, images: Vec::new() };
    let section = Section { elements: converter.blocks(0)?, ..Section::default() };
    let document = DocumentIR { sections: vec![section], ..DocumentIR::default() };

    let mut file = Cursor::new(Vec::new());
    office_oxide::create::create_from_ir_to_writer(&document, DocumentFormat::Docx, &mut file)
        .map_err(|error| error.to_string())?;
    repack(file).map_err(|error| error.to_string())
}

/// The converter is recursive, so deep nesting would overflow its stack.
fn check_nesting(markdown: &str) -> Result<(), String> {
    let mut depth = 0_usize;
    for event in parse_markdown(markdown) {
        match event {
            Event::Start(_) => depth += 1,
            Event::End(_) => depth -= 1,
            _ => {}
        }
        if depth > MAX_NESTING {
            return Err(format!("the text nests lists, quotations or emphasis more than {MAX_NESTING} deep"));
        }
    }
    Ok(())
}

/// Turns Markdown's events into the office writer's elements.
struct Converter<'a> {
    events: Peekable<Parser<'a>>,
    pictures: Pictures<'a>,
    /// The images in the text that is being read. They follow it as blocks of their own.
    images: Vec<Element>,
}

impl Converter<'_> {
    /// Converts everything up to the end of the block that is open, and consumes that end.
    fn blocks(&mut self, indent: i32) -> Result<Vec<Element>, String> {
        let mut blocks = Vec::new();
        while let Some(event) = self.events.peek() {
            if is_end(event) {
                self.events.next();
                break;
            }
            blocks.extend(self.block(indent)?);
            blocks.append(&mut self.images);
        }
        Ok(blocks)
    }

    /// Converts the next block, which may make any number of elements.
    fn block(&mut self, indent: i32) -> Result<Vec<Element>, String> {
        let elements = match self.events.next_if(starts_block) {
            // The text of a list's item or a table's cell has no paragraph around it.
            None => paragraph_unless_empty(self.inline(&TextSpan::default())?, Paragraph::default()),
            Some(Event::Start(Tag::Heading { level, .. })) => {
                let content = self.enclosed(&TextSpan::default())?;
                vec![Element::Heading(Heading { level: level as u8, content, ..Heading::default() })]
            }
            Some(Event::Start(Tag::BlockQuote(_))) => self.blocks(indent + QUOTE_INDENT)?,
            Some(Event::Start(Tag::List(start))) => vec![Element::List(self.list(start)?)],
            Some(Event::Start(Tag::Table(_))) => {
                vec![Element::Table(self.table()?), Element::Paragraph(Paragraph::default())]
            }
            Some(Event::Start(Tag::CodeBlock(_))) => vec![Element::CodeBlock(self.code_block())],
            Some(Event::Start(Tag::FootnoteDefinition(label))) => self.footnote(&label, indent)?,
            Some(Event::Rule) => vec![Element::ThematicBreak],
            Some(_) => {
                let layout = Paragraph {
                    indent_left_twips: if indent > 0 { Some(indent) } else { None },
                    space_after_twips: Some(PARAGRAPH_GAP),
                    ..Paragraph::default()
                };
                paragraph_unless_empty(self.enclosed(&TextSpan::default())?, layout)
            }
        };
        Ok(elements)
    }

    fn code_block(&mut self) -> CodeBlock {
        let mut code = String::new();
        while let Some(Event::Text(line)) = self.events.next() {
            code.push_str(&line);
        }
        CodeBlock { language: None, content: code.trim_end().to_owned() }
    }

    fn footnote(&mut self, label: &str, indent: i32) -> Result<Vec<Element>, String> {
        let mut note = self.blocks(indent)?;
        if let Some(Element::Paragraph(first)) = note.first_mut() {
            first.content.insert(0, text_span(&format!("[{label}] "), TextSpan::default()));
        }
        Ok(note)
    }

    /// Converts the text up to the end of the tag that is open, and consumes that end.
    fn enclosed(&mut self, style: &TextSpan) -> Result<Vec<InlineContent>, String> {
        let content = self.inline(style)?;
        self.events.next();
        Ok(content)
    }

    /// Converts text until a tag ends or a block starts.
    fn inline(&mut self, style: &TextSpan) -> Result<Vec<InlineContent>, String> {
        let mut content = Vec::new();
        while let Some(event) = self.events.next_if(|event| !is_end(event) && !starts_block(event)) {
            let style = style.clone();
            match event {
                Event::Start(Tag::Image { dest_url, .. }) => {
                    let description = self.image_description();
                    let picture = Picture::load(&dest_url, self.pictures)?;
                    self.images.push(image(picture, description));
                }
                Event::Start(tag) => content.extend(self.enclosed(&style_within(tag, style))?),
                Event::Code(code) => {
                    content.push(text_span(&code, TextSpan { font_name: Some("Consolas".to_owned()), ..style }));
                }
                Event::InlineHtml(markup) if markup.starts_with("<br") => content.push(InlineContent::LineBreak),
                Event::Text(text) | Event::Html(text) | Event::InlineHtml(text) => {
                    content.push(text_span(&text, style))
                }
                Event::FootnoteReference(label) => content.push(text_span(&format!("[{label}]"), style)),
                Event::HardBreak => content.push(InlineContent::LineBreak),
                _ => content.push(text_span(" ", style)),
            }
        }
        Ok(content)
    }

    fn image_description(&mut self) -> String {
        let mut description = String::new();
        for event in self.events.by_ref() {
            match event {
                Event::End(TagEnd::Image) => break,
                Event::Text(text) => description.push_str(&text),
                _ => {}
            }
        }
        description
    }

    /// `start` is the first number of a list that has numbers.
    fn list(&mut self, start: Option<u64>) -> Result<List, String> {
        let mut items = Vec::new();
        while let Some(Event::Start(Tag::Item)) = self.events.next() {
            let mut item = ListItem { content: self.blocks(0)?, ..ListItem::default() };
            if let Some(Element::List(inner)) = item.content.last_mut() {
                item.nested = Some(std::mem::take(inner));
                item.content.pop();
            }
            items.push(item);
        }
        let start_number = start.and_then(|start| u32::try_from(start).ok());
        Ok(List { ordered: start.is_some(), start_number, items, ..List::default() })
    }

    fn table(&mut self) -> Result<Table, String> {
        let mut table = Table {
            border: Some(table_border()),
            width_twips: Some(TEXT_WIDTH),
            cell_padding_twips: Some(CELL_PADDING),
            ..Table::default()
        };
        while let Some(Event::Start(row)) = self.events.next() {
            let is_header = row == Tag::TableHead;
            let mut cells = Vec::new();
            while let Some(Event::Start(Tag::TableCell)) = self.events.next() {
                cells.push(self.table_cell(is_header)?);
            }
            table.column_widths_twips = vec![TEXT_WIDTH / cells.len().max(1) as u32; cells.len()];
            table.rows.push(TableRow { cells, is_header, repeat_as_header: is_header, ..TableRow::default() });
        }
        Ok(table)
    }

    fn table_cell(&mut self, is_header: bool) -> Result<TableCell, String> {
        let text = self.enclosed(&TextSpan { bold: is_header, ..TextSpan::default() })?;
        let mut content = vec![Element::Paragraph(Paragraph { content: text, ..Paragraph::default() })];
        content.append(&mut self.images);
        let background_color = if is_header { Some(HEADER_COLOR) } else { None };
        Ok(TableCell { content, col_span: 1, row_span: 1, background_color, ..TableCell::default() })
    }
}

fn is_end(event: &Event<'_>) -> bool {
    matches!(event, Event::End(_))
}

fn starts_block(event: &Event<'_>) -> bool {
    match event {
        Event::Start(Tag::Emphasis | Tag::Strong | Tag::Strikethrough | Tag::Link { .. } | Tag::Image { .. }) => false,
        Event::Start(_) | Event::Rule => true,
        _ => false,
    }
}

/// The style of the text inside `tag`, where `style` is that of the text around it.
fn style_within(tag: Tag<'_>, mut style: TextSpan) -> TextSpan {
    match tag {
        Tag::Strong => style.bold = true,
        Tag::Strikethrough => style.strikethrough = true,
        Tag::Link { dest_url, .. } if is_web_address(&dest_url) => {
            style.hyperlink = Some(dest_url.into_string());
            style.color = Some(LINK_COLOR);
        }
        Tag::Link { .. } => {
            style.hyperlink = None;
            style.color = None;
        }
        _ => style.italic = true,
    }
    style
}

fn is_web_address(link: &str) -> bool {
    ["http://", "https://", "mailto:"].iter().any(|scheme| link.starts_with(scheme))
}

fn text_span(text: &str, style: TextSpan) -> InlineContent {
    InlineContent::Text(TextSpan { text: text.to_owned(), ..style })
}

fn paragraph_unless_empty(content: Vec<InlineContent>, layout: Paragraph) -> Vec<Element> {
    if content.is_empty() {
        return Vec::new();
    }
    vec![Element::Paragraph(Paragraph { content, ..layout })]
}

fn table_border() -> TableBorder {
    let line =
        || Some(BorderLine { style: BorderStyle::Single, color: Some(BORDER_COLOR), size: Some(4), space: None });
    TableBorder { top: line(), bottom: line(), left: line(), right: line(), inside_h: line(), inside_v: line() }
}

/// A picture is shown at its own size, unless that is too large for the page.
fn image(picture: Picture, description: String) -> Element {
    let own_width = picture.pixels.width * EMU_PER_PIXEL;
    let size = picture.fit(Size { width: own_width.min(MAX_PICTURE_SIZE.width), height: MAX_PICTURE_SIZE.height });
    Element::Image(Image {
        alt_text: Some(description),
        data: Some(picture.bytes),
        format: Some(picture.format),
        display_width_emu: Some(size.width),
        display_height_emu: Some(size.height),
        ..Image::default()
    })
}
