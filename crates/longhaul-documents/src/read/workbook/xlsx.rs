//! Reads the cells of XLSX files.

use std::collections::HashMap;

use super::Book;
use super::address::Address;
use super::attachments::Attachments;
use super::formulas::Formula;
use super::margins::add_margin;
use super::palette::Palette;
use super::sheet::Sheet;
use super::stream::{Tag, Visitor, walk};
use super::strings::{RichText, SharedStrings, unescape};
use super::styles::Styles;
use super::xlsx_inputs::InputRules;
use super::xlsx_rules::Rules;
use super::xlsx_styles::StyleReader;
use crate::package::{Package, Relationship};
use crate::read::damaged;
use crate::xml::is_true;
use crate::xml::{self, Element, Node};

/// What all of a workbook's sheets need.
struct Shared {
    strings: Vec<String>,
    styles: Styles,
    asks_for_recalculation: bool,
}

pub(super) fn read(package: &Package<'_>, book: &mut Book) -> Result<(), String> {
    let main = package.main_part().unwrap_or_else(|_| "xl/workbook.xml".to_owned());
    let source = package.text(&main)?;
    let tree = xml::parse(&source)?;
    let root = tree.root_element();
    let sheets = root.child("sheets").ok_or_else(|| damaged("it has no sheets"))?;
    let links = package.relationships(&main)?;
    let shared = read_shared(package, root, &links)?;
    let attachments = Attachments::new(package, &links);
    let parts: HashMap<&str, &str> = links.iter().map(|link| (link.id.as_str(), link.target.as_str())).collect();

    for entry in sheets.all("sheet") {
        let is_hidden = entry.get("state").is_some_and(|state| state != "visible");
        let mut sheet = Sheet::new(entry.get("name").unwrap_or_default(), is_hidden);
        let outcome = match entry.get("id").and_then(|id| parts.get(id)) {
            Some(part) => read_sheet(package, part, &shared, &attachments, &mut sheet),
            None => Err(damaged("the file does not hold it")),
        };
        book.add(sheet, outcome);
    }

    if setting(root, "calcPr", "calcMode") == Some("manual") {
        book.remark("Its formulas are calculated only on request, so their values may be out of date.");
    }
    let mut names = Vec::new();
    for name in root.all("definedNames").flat_map(|list| list.all("definedName")) {
        if !is_true(name.get("hidden")) {
            names.push((name.get("name").unwrap_or_default().to_owned(), name.inner_text()));
        }
    }
    book.define(&names);
    Ok(())
}

fn setting<'a>(root: Node<'a, '_>, element: &str, attribute: &str) -> Option<&'a str> {
    root.child(element)?.get(attribute)
}

fn read_shared(package: &Package<'_>, root: Node<'_, '_>, links: &[Relationship]) -> Result<Shared, String> {
    // Some programs write these parts under their usual names, and no link to them.
    let find = |kind: &str| {
        let linked = links.iter().find(|link| link.kind == kind && package.has(&link.target));
        linked.map_or_else(|| format!("xl/{kind}.xml"), |link| link.target.clone())
    };
    let mut strings = SharedStrings::default();
    let strings_part = find("sharedStrings");
    if package.has(&strings_part) {
        walk(package, &strings_part, &mut strings)?;
    }
    let mut styles = StyleReader::default();
    styles.tables.palette = Palette::with_theme(package, links);
    let styles_part = find("styles");
    if package.has(&styles_part) {
        walk(package, &styles_part, &mut styles)?;
    }

    let requests = ["fullCalcOnLoad", "forceFullCalc"];
    Ok(Shared {
        strings: strings.all,
        styles: Styles::new(styles.tables, is_true(setting(root, "workbookPr", "date1904"))),
        asks_for_recalculation: requests.iter().any(|request| is_true(setting(root, "calcPr", request))),
    })
}

fn read_sheet(
    package: &Package<'_>,
    part: &str,
    shared: &Shared,
    attachments: &Attachments<'_, '_>,
    sheet: &mut Sheet,
) -> Result<(), String> {
    let links = package.relationships(part)?;
    let mut reader = SheetReader {
        shared,
        sheet: &mut *sheet,
        targets: links.iter().map(|link| (link.id.as_str(), link.target.as_str())).collect(),
        state: State::default(),
    };
    let outcome = walk(package, part, &mut reader);
    reader.settle_zeros()?;
    outcome?;
    attachments.add_to(sheet, &links)
}

struct SheetReader<'a> {
    shared: &'a Shared,
    sheet: &'a mut Sheet,
    targets: HashMap<&'a str, &'a str>,
    state: State,
}

#[derive(Default)]
struct State {
    /// Where a row and a cell are that state no address.
    next_row: u32,
    next_cell: Address,
    cell: Cell,
    inline: RichText,
    is_in_inline: bool,
    /// After the cells, `row` and `f` are the names of other things.
    is_past_cells: bool,
    /// The text since the latest element opened.
    text: String,
    shared_formulas: HashMap<u32, Formula>,
    /// Formulas whose stored 0 may be a placeholder, each with that 0 as it is shown.
    zeros: Vec<(Address, Formula, String)>,
    has_calculated_formula: bool,
    filter: Option<(Address, Address)>,
    rules: Rules,
    input_rules: InputRules,
}

#[derive(Default)]
struct Cell {
    at: Address,
    kind: String,
    style: u32,
    has_rich_value: bool,
    value: Option<String>,
    formula: Option<Formula>,
    shared_formula: Option<u32>,
    array_range: String,
}

impl SheetReader<'_> {
    fn open_row(&mut self, tag: &Tag<'_>) {
        let row = tag.number("r").map_or(self.state.next_row, |number| number.saturating_sub(1));
        self.state.next_row = row.saturating_add(1);
        self.state.next_cell = Address { row, column: 0 };
        if tag.is_set("hidden") || tag.is("ht", "0") {
            self.sheet.hidden_rows.add(row, row);
        }
    }

    fn open_cell(&mut self, tag: &Tag<'_>) -> Result<(), String> {
        let at = match tag.get("r") {
            Some(name) => Address::parse(&name).ok_or_else(|| damaged(format!("{name} is no cell")))?,
            None => self.state.next_cell,
        };
        self.state.next_cell = Address { row: at.row, column: at.column.saturating_add(1) };
        let kind = tag.text("t");
        let has_rich_value = kind == "e" && tag.get("vm").is_some();
        self.state.cell = Cell { at, kind, style: tag.number("s").unwrap_or(0), has_rich_value, ..Cell::default() };
        Ok(())
    }

    fn close_formula(&mut self) {
        let state = &mut self.state;
        let cell = &mut state.cell;
        if state.text.trim().is_empty() {
            cell.formula = cell.shared_formula.and_then(|id| state.shared_formulas.get(&id)).cloned();
            return;
        }
        if cell.array_range.contains(':') {
            state.text.push_str(&format!(" (array over {})", cell.array_range));
        }
        let formula = Formula::new(&state.text, cell.at);
        if let Some(id) = cell.shared_formula {
            state.shared_formulas.insert(id, formula.clone());
        }
        cell.formula = Some(formula);
    }

    fn close_cell(&mut self) -> Result<(), String> {
        let cell = std::mem::take(&mut self.state.cell);
        let shown = self.shared.styles.in_font(cell.style, self.value_text(&cell));
        let look = self.shared.styles.look(cell.style);
        let is_empty = shown.is_empty() && cell.formula.is_none();
        self.sheet.colours.add_cell(cell.at, if is_empty { look.without_text() } else { look });
        let Some(formula) = cell.formula else { return self.sheet.put(cell.at, &shown) };

        let value = cell.value.as_deref();
        // Only a formula that gives a text can have an empty value.
        if value.is_none() || (value == Some("") && cell.kind != "str") {
            return self.sheet.put_formula(cell.at, &formula);
        }
        if self.shared.asks_for_recalculation && matches!(value, Some("0" | "")) {
            self.state.zeros.push((cell.at, formula, shown));
            return Ok(());
        }
        self.state.has_calculated_formula = true;
        self.sheet.formulas.add(cell.at, formula);
        self.sheet.put(cell.at, &shown)
    }

    fn value_text(&self, cell: &Cell) -> String {
        let value = cell.value.as_deref().unwrap_or_default();
        match cell.kind.as_str() {
            _ if value.is_empty() => String::new(),
            "s" => {
                let found = value.trim().parse::<usize>().ok().and_then(|place| self.shared.strings.get(place));
                found.cloned().unwrap_or_else(|| "[text that the file has lost]".to_owned())
            }
            "b" => is_true(Some(value.trim())).to_string(),
            "e" if cell.has_rich_value && value == "#VALUE!" => "[picture or linked data]".to_owned(),
            "d" => value.trim_end_matches('Z').trim_end_matches("T00:00:00").replace('T', " "),
            "str" => unescape(value.to_owned()),
            "e" | "inlineStr" => value.to_owned(),
            _ => match value.trim().parse::<f64>() {
                Ok(number) if number.is_finite() => self.shared.styles.number(cell.style, number),
                _ => value.to_owned(),
            },
        }
    }

    /// Libraries store 0 for every formula and ask for recalculation. Beside other results, a 0 is likely a true one.
    fn settle_zeros(&mut self) -> Result<(), String> {
        let zeros = std::mem::take(&mut self.state.zeros);
        if self.state.has_calculated_formula && !zeros.is_empty() {
            self.sheet.aside("the file asks to be recalculated, so a formula's 0 may be a placeholder", "");
        }
        for (at, formula, shown) in zeros {
            if self.state.has_calculated_formula {
                self.sheet.formulas.add(at, formula);
                self.sheet.put(at, &shown)?;
            } else {
                self.sheet.put_formula(at, &formula)?;
            }
        }
        Ok(())
    }

    fn add_link(&mut self, tag: &Tag<'_>) -> Result<(), String> {
        let Some((at, _)) = Address::parse_range(&tag.text("ref")) else { return Ok(()) };
        let address = self.targets.get(tag.text("id").as_str()).copied().unwrap_or_default();
        match tag.get("location") {
            Some(place) => self.sheet.mark(at, "link", &format!("{address}#{place}")),
            None => self.sheet.mark(at, "link", address),
        }
    }
}

impl Visitor for SheetReader<'_> {
    fn open(&mut self, name: &str, tag: &Tag<'_>) -> Result<(), String> {
        if self.state.is_in_inline {
            return self.state.inline.open(name, tag);
        }
        self.state.text.clear();
        match name {
            "c" => self.open_cell(tag)?,
            "row" if !self.state.is_past_cells => self.open_row(tag),
            "is" => self.state.is_in_inline = true,
            "f" if tag.is("t", "shared") => self.state.cell.shared_formula = tag.number("si"),
            "f" if tag.is("t", "array") => self.state.cell.array_range = tag.text("ref"),
            "col" if tag.is_set("hidden") || tag.is("width", "0") => {
                let first = tag.number("min").unwrap_or(1);
                let last = tag.number("max").unwrap_or(first);
                self.sheet.hidden_columns.add(first.saturating_sub(1), last.saturating_sub(1));
            }
            "mergeCell" => self.sheet.merged.extend(Address::parse_range(&tag.text("ref"))),
            "autoFilter" => self.state.filter = Address::parse_range(&tag.text("ref")),
            "filterColumn" => {
                if let Some((first, last)) = self.state.filter {
                    self.sheet.filtered_rows.add(first.row, last.row);
                }
            }
            "dataValidation" => self.state.input_rules.open_rule(tag),
            "hyperlink" => self.add_link(tag)?,
            "sparklineGroups" => self.sheet.aside("small charts in cells, not shown", ""),
            _ if self.state.is_past_cells => self.state.rules.open(name, tag, &self.shared.styles),
            _ => {}
        }
        Ok(())
    }

    fn text(&mut self, text: &str) {
        if self.state.is_in_inline {
            self.state.inline.text(text);
        } else {
            self.state.text.push_str(text);
        }
    }

    fn close(&mut self, name: &str) -> Result<(), String> {
        match name {
            "is" => {
                self.state.is_in_inline = false;
                self.state.cell.kind = "inlineStr".to_owned();
                self.state.cell.value = Some(self.state.inline.take());
            }
            _ if self.state.is_in_inline => self.state.inline.close(name)?,
            "v" => self.state.cell.value = Some(self.state.text.clone()),
            "f" if !self.state.is_past_cells => self.close_formula(),
            "c" => self.close_cell()?,
            "sheetData" => {
                self.state.is_past_cells = true;
                self.settle_zeros()?;
            }
            "oddHeader" | "oddFooter" | "evenHeader" | "evenFooter" | "firstHeader" | "firstFooter" => {
                add_margin(self.sheet, &self.state.text);
            }
            _ if self.state.is_past_cells => {
                self.state.rules.close(name, &self.state.text, &mut self.sheet.colours);
                self.state.input_rules.close(name, &self.state.text, self.sheet);
            }
            _ => {}
        }
        Ok(())
    }
}
