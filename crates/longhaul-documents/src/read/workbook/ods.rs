//! Reads ODS files, which store each cell's text as it is shown beside its value.

use std::collections::BTreeMap;

use super::Book;
use super::address::Address;
use super::colours::{Area, Look};
use super::formulas::Formula;
use super::margins::open_document_margins;
use super::ods_styles::OdsStyles;
use super::sheet::{Sheet, in_red, one_line_mark, struck};
use super::stream::{Tag, Visitor, walk};
use crate::listing::first_few;
use crate::number_format::{general, with_stored_value};
use crate::package::Package;
use crate::read::colour::Colour;
use crate::read::damaged;
use crate::read::drawing::by_author;
use crate::xml;

pub(super) const CONTENT: &str = "content.xml";
const STYLES: &str = "styles.xml";

pub(super) fn read(package: &Package<'_>, book: &mut Book) -> Result<(), String> {
    if package.text("META-INF/manifest.xml").is_ok_and(|manifest| manifest.contains(":encryption-data")) {
        return Err(damaged("it is encrypted"));
    }
    let mut reader = ContentReader::default();
    if package.has(STYLES) && read_common_styles(package, &mut reader).is_err() {
        reader.book.remark("Its styles are damaged, so colours and struck-out cells may not be marked.");
    }
    if package.names().iter().any(|name| name.starts_with("Basic/Standard/") && !name.ends_with("script-lb.xml")) {
        reader.book.remark("Its macros are not shown.");
    }
    let outcome = walk(package, CONTENT, &mut reader);
    if reader.is_in_table {
        reader.book.add(reader.sheet, outcome);
    } else {
        outcome?;
    }
    *book = reader.book;
    if reader.has_tracked_changes {
        book.remark("It has tracked changes, which are shown as accepted.");
    }
    book.define(&reader.names);
    Ok(())
}

fn read_common_styles(package: &Package<'_>, reader: &mut ContentReader) -> Result<(), String> {
    walk(package, STYLES, &mut reader.styles)?;
    let source = package.text(STYLES)?;
    let tree = xml::parse(&source)?;
    let margins = open_document_margins(tree.root_element());
    if !margins.is_empty() {
        reader.book.remark(format!("Printed on its pages: {}", first_few(&margins)));
    }
    Ok(())
}

#[derive(Default)]
struct ContentReader {
    book: Book,
    names: Vec<(String, String)>,
    styles: OdsStyles,
    has_tracked_changes: bool,
    is_in_table: bool,
    sheet: Sheet,
    next: Address,
    next_column_described: u32,
    /// The look of cells that name no style, by the first column that has it.
    column_looks: BTreeMap<u32, Look>,
    /// The cells of the latest conditional format.
    conditional_range: String,
    row_repeats: u32,
    /// The filled cells of the row, which is put on the sheet as often as it is repeated.
    row: Vec<Cell>,
    cell: Cell,
    /// The open note or drawing, which takes all text until it closes.
    inset: Option<Inset>,
    /// How many paragraphs are open. Text outside them is only indentation.
    paragraphs: usize,
    /// For each open span, where its text starts, and its look.
    spans: Vec<(usize, Look)>,
}

#[derive(Default)]
struct Cell {
    column: u32,
    repeats: u32,
    text: String,
    number: Option<f64>,
    /// What is shown instead of the text, which is in the form of the writer's region.
    date: Option<String>,
    formula: Option<Formula>,
    has_value: bool,
    look: Look,
    has_own_style: bool,
    marks: Vec<String>,
}

struct Inset {
    kind: &'static str,
    author: String,
    text: String,
    /// How many elements are open within it.
    depth: usize,
}

fn repeats(tag: &Tag<'_>, attribute: &str) -> u32 {
    tag.number(attribute).unwrap_or(1).max(1)
}

fn is_hidden(tag: &Tag<'_>) -> bool {
    tag.get("visibility").is_some_and(|visibility| visibility != "visible")
}

impl ContentReader {
    fn open_table(&mut self, tag: &Tag<'_>) {
        self.is_in_table = true;
        self.sheet = Sheet::new(&tag.text("name"), self.styles.hiding.contains(&tag.text("style-name")));
        self.next = Address::default();
        self.next_column_described = 0;
        self.column_looks.clear();
    }

    fn open_column(&mut self, tag: &Tag<'_>) {
        let first = self.next_column_described;
        self.next_column_described = first.saturating_add(repeats(tag, "number-columns-repeated"));
        if is_hidden(tag) {
            self.sheet.hidden_columns.add(first, self.next_column_described - 1);
        }
        self.column_looks.insert(first, self.styles.look(&tag.text("default-cell-style-name")));
    }

    fn open_row(&mut self, tag: &Tag<'_>) {
        self.next.column = 0;
        self.row_repeats = repeats(tag, "number-rows-repeated");
        let last = self.next.row.saturating_add(self.row_repeats - 1);
        if is_hidden(tag) {
            self.sheet.hidden_rows.add(self.next.row, last);
        }
        if tag.is("visibility", "filter") {
            self.sheet.filtered_rows.add(self.next.row, last);
        }
    }

    fn open_cell(&mut self, tag: &Tag<'_>) {
        let at = self.next;
        let style = tag.get("style-name");
        self.cell = Cell {
            column: at.column,
            repeats: repeats(tag, "number-columns-repeated"),
            number: tag.get("value").and_then(|value| value.parse().ok()),
            date: tag.get("date-value").map(|date| date.trim_end_matches("T00:00:00").replace('T', " ")),
            formula: tag.get("formula").map(|formula| Formula::new(&in_excel_form(&formula), at)),
            has_value: tag.get("value-type").is_some(),
            look: match &style {
                Some(style) => self.styles.look(style),
                None => self.column_looks.range(..=at.column).next_back().map(|(_, look)| *look).unwrap_or_default(),
            },
            has_own_style: style.is_some(),
            ..Cell::default()
        };
        self.next.column = at.column.saturating_add(self.cell.repeats);
        let last = Address {
            row: at.row.saturating_add(repeats(tag, "number-rows-spanned") - 1),
            column: at.column.saturating_add(repeats(tag, "number-columns-spanned") - 1),
        };
        if last != at {
            self.sheet.merged.insert(at, last);
        }
    }

    fn close_cell(&mut self) {
        let mut cell = std::mem::take(&mut self.cell);
        let shown = cell.text.trim();
        let text = match (cell.date.take(), cell.number) {
            (Some(date), _) => date,
            (None, Some(number)) if shown.is_empty() => general(number),
            (None, Some(number)) if !shown.starts_with('#') => with_stored_value(shown, number),
            _ => shown.to_owned(),
        };
        cell.text = if cell.look.is_struck { struck(&text) } else { text };
        let area = Area {
            first: Address { row: self.next.row, column: cell.column },
            last: Address {
                row: self.next.row.saturating_add(self.row_repeats.saturating_sub(1)),
                column: cell.column.saturating_add(cell.repeats.saturating_sub(1)),
            },
        };
        if !cell.text.is_empty() {
            self.sheet.colours.add(area, cell.look);
        } else if cell.has_own_style {
            self.sheet.colours.add(area, cell.look.without_text());
        }
        if !cell.text.is_empty() || !cell.marks.is_empty() || cell.formula.is_some() {
            self.row.push(cell);
        }
    }

    fn close_row(&mut self) -> Result<(), String> {
        let first = self.next.row;
        self.next.row = first.saturating_add(self.row_repeats);
        for cell in std::mem::take(&mut self.row) {
            let at = Address { row: first, column: cell.column };
            match &cell.formula {
                Some(formula) if cell.has_value || !cell.text.is_empty() => {
                    self.sheet.formulas.add(at, formula.clone())
                }
                Some(formula) => self.sheet.put_formula(at, formula)?,
                None => {}
            }
            let text = format!("{} {}", cell.text, cell.marks.join(" "));
            if text.trim().is_empty() {
                continue;
            }
            for row in first..self.next.row {
                for column in cell.column..cell.column.saturating_add(cell.repeats) {
                    self.sheet.put(Address { row, column }, &text)?;
                }
            }
        }
        Ok(())
    }

    fn open_inset(&mut self, kind: &'static str) {
        self.inset = Some(Inset { kind, author: String::new(), text: String::new(), depth: 0 });
    }

    fn close_inset(&mut self, inset: Inset) {
        match inset.kind {
            "note" => self.cell.marks.push(one_line_mark(&by_author("note", Some(&inset.author)), &inset.text)),
            "text box" if inset.text.trim().is_empty() => {}
            kind => self.sheet.aside(kind, &inset.text),
        }
    }
}

impl Visitor for ContentReader {
    fn open(&mut self, name: &str, tag: &Tag<'_>) -> Result<(), String> {
        if let Some(inset) = &mut self.inset {
            inset.depth += 1;
            match name {
                "object" | "object-ole" => inset.kind = "chart or embedded file",
                "image" if inset.kind == "text box" => inset.kind = "picture",
                "p" | "h" | "line-break" | "title" | "desc" => inset.text.push('\n'),
                "s" | "tab" => inset.text.push(' '),
                _ => {}
            }
            return Ok(());
        }
        match name {
            "cell-content-change" | "insertion" | "deletion" | "movement" => self.has_tracked_changes = true,
            "content-validations" => self.book.remark("Its input rules are not shown."),
            "named-range" => self.names.push((tag.text("name"), reference(&tag.text("cell-range-address")))),
            "table" => self.open_table(tag),
            _ if !self.is_in_table => self.styles.open(name, tag)?,
            "table-column" => self.open_column(tag),
            "table-row" => self.open_row(tag),
            "table-cell" | "covered-table-cell" => self.open_cell(tag),
            "annotation" => self.open_inset("note"),
            "frame" | "custom-shape" | "rect" | "ellipse" | "caption" | "line" => self.open_inset("text box"),
            "control" => self.open_inset("form control, not shown"),
            "p" | "h" => {
                self.paragraphs += 1;
                self.cell.text.push('\n');
            }
            "line-break" => self.cell.text.push('\n'),
            "s" | "tab" => self.cell.text.push(' '),
            "a" => self.cell.marks.push(one_line_mark("link", &tag.text("href"))),
            "span" => self.spans.push((self.cell.text.len(), self.styles.look(&tag.text("style-name")))),
            "conditional-format" => {
                // A range names its sheet at both ends.
                let own_sheet = [format!("'{}'.", self.sheet.name), format!("{}.", self.sheet.name)];
                let range = tag.text("target-range-address");
                self.conditional_range = range.replace(&own_sheet[0], "").replace(&own_sheet[1], "");
            }
            "condition" | "date-is" => {
                let condition = format!("if {}{}", tag.text("value"), tag.text("date"));
                let style = tag.get("apply-style-name").or_else(|| tag.get("style")).unwrap_or_default();
                self.sheet.colours.add_rule(&self.conditional_range, &condition, self.styles.look(&style));
            }
            "color-scale" | "data-bar" | "icon-set" => {
                self.sheet.colours.add_rule(&self.conditional_range, &name.replace('-', " "), Look::default());
            }
            _ => {}
        }
        Ok(())
    }

    fn text(&mut self, text: &str) {
        if let Some(inset) = &mut self.inset {
            inset.text.push_str(text);
        } else if self.paragraphs > 0 {
            self.cell.text.push_str(text);
        }
    }

    fn close(&mut self, name: &str) -> Result<(), String> {
        if let Some(mut inset) = self.inset.take() {
            if inset.depth == 0 {
                self.close_inset(inset);
            } else {
                inset.depth -= 1;
                // A note starts with who wrote it and when, which are no part of its text.
                match name {
                    "creator" if inset.depth == 0 => inset.author = std::mem::take(&mut inset.text),
                    "date" | "date-string" | "creator-initials" if inset.depth == 0 => inset.text.clear(),
                    _ => {}
                }
                self.inset = Some(inset);
            }
            return Ok(());
        }
        match name {
            _ if !self.is_in_table => self.styles.close(name)?,
            "table" => {
                self.is_in_table = false;
                self.book.add(std::mem::take(&mut self.sheet), Ok(()));
            }
            "table-row" => self.close_row()?,
            "table-cell" | "covered-table-cell" => self.close_cell(),
            "p" | "h" => self.paragraphs = self.paragraphs.saturating_sub(1),
            "span" => {
                if let Some((start, look)) = self.spans.pop()
                    && self.cell.text.is_char_boundary(start)
                {
                    let mut words = self.cell.text.split_off(start);
                    if look.is_struck {
                        words = struck(&words);
                    }
                    if look.text.is_some_and(Colour::is_red) {
                        words = in_red(&words);
                    }
                    self.cell.text.push_str(&words);
                }
            }
            _ => {}
        }
        Ok(())
    }
}

/// `of:=SUM([.B2:.B3])` becomes `SUM(B2:B3)`.
fn in_excel_form(formula: &str) -> String {
    let bare = formula.split_once('=').map_or(formula, |(_, bare)| bare);
    let mut pieces = Vec::new();
    for (place, piece) in bare.split('"').enumerate() {
        let is_text = place % 2 == 1;
        if is_text {
            pieces.push(piece.to_owned());
            continue;
        }
        let mut changed = String::new();
        let mut rest = piece;
        while let Some((before, after)) = rest.split_once('[')
            && let Some((inside, after)) = after.split_once(']')
        {
            changed.push_str(before);
            changed.push_str(&reference(inside));
            rest = after;
        }
        changed.push_str(rest);
        pieces.push(changed.replace(';', ","));
    }
    pieces.join("\"")
}

/// `$Prices.A1:.B2` becomes `Prices!A1:B2`.
fn reference(range: &str) -> String {
    let mut corners = Vec::new();
    for corner in range.split(':') {
        corners.push(match corner.rsplit_once('.') {
            Some(("", cell)) => cell.to_owned(),
            Some((sheet, cell)) => format!("{}!{cell}", sheet.trim_start_matches('$')),
            None => corner.to_owned(),
        });
    }
    corners.join(":")
}
