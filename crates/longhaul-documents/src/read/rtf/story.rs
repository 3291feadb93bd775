//! Gathers the paragraphs and tables of RTF's main text, or of a note or a header.

use std::mem::take;

use crate::read::colour::Colour;
use crate::read::drawing::{Grid, Line};

/// Cells whose edges differ by fewer twips than this are in one column.
const EDGE_TOLERANCE: i32 = 60;

#[derive(Clone, Copy, Default)]
struct Shape {
    right_edge: i32,
    is_merged_with_above: bool,
    fill: Option<Colour>,
}

#[derive(Default)]
pub(super) struct Story {
    pub(super) line: Line,
    blocks: Vec<String>,
    /// The paragraphs of the cell that is open.
    cell: Vec<String>,
    row: Vec<String>,
    rows: Vec<Vec<(String, Shape)>>,
    /// Those of the row's cells. They hold for later rows too, until new ones are given.
    shapes: Vec<Shape>,
    next_shape: Shape,
}

impl Story {
    /// Other words than those of tables are ignored.
    pub(super) fn table_word(&mut self, word: &str, number: i32) {
        match word {
            "trowd" => self.shapes.clear(),
            "clvmrg" => self.next_shape.is_merged_with_above = true,
            "cellx" => self.shapes.push(Shape { right_edge: number, ..take(&mut self.next_shape) }),
            "cell" => self.end_cell(),
            "row" => self.end_row(),
            _ => {}
        }
    }

    pub(super) fn fill_next_cell(&mut self, fill: Option<Colour>) {
        self.next_shape.fill = fill;
    }

    /// `heading` is its level, counted from 1.
    pub(super) fn end_paragraph(&mut self, is_in_table: bool, heading: Option<usize>) {
        let text = take(&mut self.line).text();
        if is_in_table || !self.row.is_empty() {
            self.cell.push(text);
            return;
        }
        self.end_table();
        match heading {
            _ if text.is_empty() => {}
            Some(level) => self.blocks.push(format!("{} {text}", "#".repeat(level))),
            None => self.blocks.push(text),
        }
    }

    pub(super) fn finish(mut self) -> String {
        self.end_row();
        self.end_paragraph(false, None);
        self.blocks.join("\n\n")
    }

    fn end_cell(&mut self) {
        self.end_paragraph(true, None);
        self.row.push(take(&mut self.cell).join("\n"));
    }

    fn end_row(&mut self) {
        let shapes = self.shapes.iter().copied().chain(std::iter::repeat(Shape::default()));
        if !self.row.is_empty() {
            self.rows.push(take(&mut self.row).into_iter().zip(shapes).collect());
        }
    }

    /// RTF has no spans. A cell is as wide as the columns that other rows have between its edges.
    fn end_table(&mut self) {
        let rows = take(&mut self.rows);
        let is_regular = rows.windows(2).all(|pair| pair[0].len() == pair[1].len());
        let mut edges: Vec<i32> = rows.iter().flatten().map(|(_, shape)| shape.right_edge).collect();
        edges.sort_unstable();
        edges.dedup_by(|next, kept| next.saturating_sub(*kept) < EDGE_TOLERANCE);

        let mut grid = Grid::default();
        for row in rows {
            grid.start_row(0);
            let mut column = 0;
            for (text, shape) in row {
                let end = edges.partition_point(|edge| *edge <= shape.right_edge);
                let span = if is_regular { 1 } else { end.saturating_sub(column).max(1) };
                if shape.is_merged_with_above && text.trim().is_empty() {
                    grid.push_continuation(span);
                } else {
                    grid.push_filled(&text, span, shape.fill);
                }
                column += span;
            }
        }
        // Paragraphs that claimed to be in a table may never have got their cell.
        let texts = std::iter::once(grid.text()).chain(take(&mut self.cell));
        self.blocks.extend(texts.filter(|text| !text.is_empty()));
    }
}
