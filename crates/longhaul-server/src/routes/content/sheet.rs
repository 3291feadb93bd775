//! A sheet's cells, from the numbered rows in which the parser gives them.

use schemars::JsonSchema;
use serde::Serialize;

const SEPARATOR: &str = " | ";
/// Empty cells take no room in the text, so its length does not bound them.
const MAX_CELLS: usize = 100_000;

#[derive(Default, Serialize, JsonSchema)]
#[schemars(rename = "PreviewSheet")]
pub(super) struct Sheet {
    /// Such as `A` or `C (hidden)`. `…` stands for many empty ones.
    columns: Vec<String>,
    /// Empty rows are left out.
    rows: Vec<Row>,
    /// What else the sheet has, such as formulas, comments and charts.
    notes: Vec<String>,
    /// How many cells `rows` has.
    #[serde(skip)]
    pub(super) cell_count: usize,
    /// Whether rows were left out for the number of their cells.
    #[serde(skip)]
    pub(super) is_cut: bool,
}

#[derive(Serialize, JsonSchema)]
#[schemars(rename = "PreviewRow")]
struct Row {
    /// Such as `7` or `8 (hidden)`.
    name: String,
    cells: Vec<String>,
}

impl Sheet {
    /// `None` if `text` has no rows.
    pub(super) fn parse(text: &str) -> Option<Self> {
        let mut sheet = Self::default();
        for line in text.lines() {
            match line.split_once(": ") {
                Some(("columns", names)) => sheet.columns = names.split(SEPARATOR).map(str::to_owned).collect(),
                Some((name, cells)) if is_row_name(name) => sheet.add_row(name, cells),
                _ => sheet.notes.push(line.to_owned()),
            }
        }
        if sheet.rows.is_empty() { None } else { Some(sheet) }
    }

    fn add_row(&mut self, name: &str, line: &str) {
        if self.cell_count >= MAX_CELLS {
            self.is_cut = true;
            return;
        }
        let mut cells = Vec::new();
        for mut cell in line.split(SEPARATOR) {
            if let Some((place, value)) = self.far_cell(cell)
                && place > cells.len()
            {
                cells.resize(place, String::new());
                cell = value;
            }
            cells.push(cell.replace("\\|", "|"));
        }
        self.cell_count += cells.len();
        self.rows.push(Row { name: name.to_owned(), cells });
    }

    /// After many empty cells, a cell names its column. Returns its place in `columns`, and its value.
    fn far_cell<'a>(&self, cell: &'a str) -> Option<(usize, &'a str)> {
        let (letters, value) = cell.strip_prefix("[in column ")?.split_once("] ")?;
        let place = self.columns.iter().position(|column| column.split(' ').next() == Some(letters))?;
        Some((place, value))
    }
}

fn is_row_name(name: &str) -> bool {
    let number = name.split_once(" (").map_or(name, |(number, _)| number);
    number.parse::<u32>().is_ok()
}
