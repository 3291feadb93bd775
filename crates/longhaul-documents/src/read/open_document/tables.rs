//! Reads the tables of OpenDocument texts and slides.

use std::collections::HashMap;

use super::styles::count;
use super::{MAX_REPEATED_BYTES, Reader};
use crate::read::colour::Colour;
use crate::read::drawing::Grid;
use crate::xml::{Element, Node};

/// An empty row or cell is repeated no more often than this. Programs repeat those to the edge of a sheet.
const MAX_EMPTY_REPEATS: usize = 64;
/// What a cell takes besides its text.
const CELL_BYTES: usize = 3;

#[derive(Clone)]
struct Cell {
    text: String,
    rows_spanned: usize,
    is_covered: bool,
    fill: Option<Colour>,
}

impl Reader<'_> {
    pub(super) fn table(&mut self, table: Node<'_, '_>) -> String {
        let mut grid = Grid::default();
        // For each column, the first row that the latest cell in it does not reach.
        let mut span_ends: HashMap<usize, usize> = HashMap::new();
        for (number, row) in self.rows(table).iter().enumerate() {
            grid.start_row(0);
            for (column, cell) in row.iter().enumerate() {
                if cell.is_covered && span_ends.get(&column).is_some_and(|end| number < *end) {
                    grid.push_continuation(1);
                } else {
                    grid.push_filled(&cell.text, 1, cell.fill);
                    span_ends.insert(column, number + cell.rows_spanned);
                }
            }
        }
        let is_nested = table.ancestors().any(|outer| outer.local_name() == "table-cell");
        if is_nested { grid.nested_text() } else { grid.text() }
    }

    fn rows(&mut self, parent: Node<'_, '_>) -> Vec<Vec<Cell>> {
        let mut rows = Vec::new();
        for node in parent.children() {
            match node.local_name() {
                "table-row" => {
                    let cells = self.cells(node);
                    let copies = self.copies(count(node, "number-rows-repeated"), &cells);
                    rows.extend(std::iter::repeat_n(cells, copies));
                }
                "table-header-rows" | "table-rows" | "table-row-group" => {
                    rows.extend(self.deeper(|reader| reader.rows(node)));
                }
                _ => {}
            }
        }
        rows
    }

    fn cells(&mut self, row: Node<'_, '_>) -> Vec<Cell> {
        let mut cells = Vec::new();
        for node in row.children().filter(|node| node.local_name().ends_with("table-cell")) {
            let is_covered = node.local_name() == "covered-table-cell";
            let text = if is_covered { String::new() } else { self.blocks(node) };
            let fill = if is_covered { None } else { self.styles.fill(node) };
            let cell = Cell { text, fill, rows_spanned: count(node, "number-rows-spanned").unwrap_or(1), is_covered };
            let copies = self.copies(count(node, "number-columns-repeated"), std::slice::from_ref(&cell));
            cells.extend(std::iter::repeat_n(cell, copies));
        }
        cells
    }

    /// How often `cells` are shown, so that a small file cannot ask for a huge text.
    fn copies(&mut self, stated: Option<usize>, cells: &[Cell]) -> usize {
        let mut wanted = stated.unwrap_or(1).saturating_sub(1);
        if cells.iter().all(|cell| cell.text.is_empty()) {
            wanted = wanted.min(MAX_EMPTY_REPEATS);
        }
        let bytes = cells.iter().map(|cell| cell.text.len() + CELL_BYTES).sum::<usize>().max(CELL_BYTES);
        let repeats = wanted.min((MAX_REPEATED_BYTES - self.repeated_bytes) / bytes);
        if repeats < wanted {
            self.remarks.insert("A table repeats rows or cells so often that some repeats are left out.");
        }
        self.repeated_bytes += repeats * bytes;
        repeats + 1
    }
}
