//! Writes rows as lines of text. Rows that make a table get ` | ` between their cells, and keep the empty ones.

use std::ops::Range;

use super::columns::{Columns, Span};
use super::crowded::CrowdedEdges;
use super::letters::BULLETS;
use super::phrases::{Phrase, Row, distance};

/// Rows that are further apart, in ems, are one table only if their columns agree.
const BAND_DISTANCE: f64 = 1.9;
const MAX_DISTANCE: f64 = 6.0;
/// How many of a table's last rows decide whether the next ones continue it.
const ROWS_COMPARED: usize = 30;
const TABLES_REMEMBERED: usize = 4;
/// The widest space in justified prose, in ems.
const MAX_LOOSE_SPACE: f64 = 1.5;
/// How many rows away a table's gap is looked for, since a cell's further lines may stand between.
const MAX_CELL_LINES: usize = 8;
/// A longer table stands for itself.
const MAX_TOTAL_ROWS: usize = 6;
/// A page's number has fewer.
const MIN_TOTAL_DIGITS: usize = 3;

/// Remembers the latest tables. A statement's next page may have no header and no debit, and still has that column.
#[derive(Default)]
pub(super) struct Tables {
    earlier: Vec<Columns>,
    crowded_edges: CrowdedEdges,
}

impl Tables {
    pub(super) fn lines(&mut self, rows: Vec<Row>) -> Vec<String> {
        let rows = with_loose_lines_joined(rows);
        let mut lines = Vec::new();
        // The columns of the latest table, whose totals may stand any distance below it.
        let mut above: Option<Columns> = None;
        for block in blocks(&rows) {
            let block = &rows[block];
            let (prose, table) = block.split_at(block.iter().take_while(|row| row.len() == 1).count());
            for row in prose {
                let total = above.as_ref().and_then(|columns| total_lines(std::slice::from_ref(row), columns));
                lines.extend(total.unwrap_or_else(|| vec![row[0].text.clone()]));
            }
            if table.is_empty() {
                continue;
            }
            if let Some(totals) = above.as_ref().and_then(|columns| total_lines(table, columns)) {
                lines.extend(totals);
                continue;
            }
            let (table_lines, columns) = self.table_lines(table);
            lines.extend(table_lines);
            if columns.count() > 2 && table.len() > 1 {
                above = Some(columns);
            }
        }
        lines
    }

    fn table_lines(&mut self, rows: &[Row]) -> (Vec<String>, Columns) {
        let rows = self.crowded_edges.split(rows);
        let rough = Columns::of(&rows);
        let rows: Vec<Row> = rows.iter().map(|row| split_at_seams(row, &rough)).collect();
        let columns = self.continued(&rows);
        let grid: Vec<Vec<String>> = rows.iter().map(|row| cells(row, &columns)).collect();
        let has_labels: Vec<bool> = (0..columns.count()).map(|column| has_labels(&grid, column)).collect();
        (grid.iter().map(|cells| line(cells, &has_labels)).collect(), columns)
    }

    /// The rows' columns, or an earlier table's if those are the same but for one or two that are empty here.
    fn continued(&mut self, rows: &[Row]) -> Columns {
        let columns = Columns::of(rows);
        let count = columns.count();
        let is_entry = |row: &Row| !is_label(&row[0].text) && row[row.len() - 1].is_number();
        let has_entries = count == 2 && rows.iter().filter(|row| row.len() > 1).all(is_entry);
        if count < 3 && !has_entries {
            return columns;
        }
        let fits = |earlier: &Columns| {
            (count + 1..=count + 2).contains(&earlier.count()) && columns.matches_in(earlier) == count
        };
        let columns = match self.earlier.iter().rposition(fits) {
            Some(index) => self.earlier.remove(index),
            None if has_entries => return columns,
            None => columns,
        };
        self.earlier.push(columns.clone());
        if self.earlier.len() > TABLES_REMEMBERED {
            self.earlier.remove(0);
        }
        columns
    }
}

/// The `rows` in the `columns` of a table above them, if they are its totals.
fn total_lines(rows: &[Row], columns: &Columns) -> Option<Vec<String>> {
    let is_note = |row: &Row| row.len() == 1 && !row[0].is_number();
    let is_in_place = rows.iter().all(|row| is_note(row) || is_total(row, columns));
    if rows.len() > MAX_TOTAL_ROWS || rows.iter().all(is_note) || !is_in_place {
        return None;
    }
    let has_labels = vec![false; columns.count()];
    Some(rows.iter().map(|row| line(&cells(row, columns), &has_labels)).collect())
}

/// Whether the row has amounts that line up with columns of their own, and at most a label before them.
fn is_total(row: &[Phrase], columns: &Columns) -> bool {
    let has_label = !row[0].is_number();
    let mut taken = if has_label { columns.place(&row[0]) } else { 0 };
    for amount in &row[usize::from(has_label)..] {
        let is_amount = amount.is_number() && amount.text.matches(char::is_numeric).count() >= MIN_TOTAL_DIGITS;
        match columns.lined_up(amount) {
            Some(column) if is_amount && column > taken => taken = column,
            _ => return false,
        }
    }
    // `Total: 9.00` is already read as belonging to the last column.
    !(row.len() == 2 && is_label(&row[0].text) && taken + 1 == columns.count())
}

/// Joins what a stretched space or a bullet's indent has parted. A gap between cells recurs in other rows.
fn with_loose_lines_joined(rows: Vec<Row>) -> Vec<Row> {
    let gaps_of = |row: &Row| -> Vec<Span> { row.windows(2).map(|pair| gap_between(&pair[0], &pair[1])).collect() };
    let gaps: Vec<Vec<Span>> = rows.iter().map(gaps_of).collect();
    let mut joined_rows = Vec::new();
    for (index, row) in rows.into_iter().enumerate() {
        let above = index.checked_sub(1).and_then(|above| gaps.get(above));
        let nearby: Vec<Span> = above.into_iter().chain(gaps.get(index + 1)).flatten().copied().collect();
        let mut further: Vec<Span> = Vec::new();
        let is_in_table = gaps[index].iter().any(|gap| gap.right - gap.left > 2.0 * MAX_LOOSE_SPACE * row[0].size);
        if is_in_table {
            let before = &gaps[index.saturating_sub(MAX_CELL_LINES)..index];
            further.extend(before.iter().chain(gaps.iter().skip(index + 1).take(MAX_CELL_LINES)).flatten());
        }
        let mut joined: Row = Vec::new();
        for next in row {
            match joined.last_mut() {
                Some(phrase) if is_one_line(phrase, &next, &nearby, &further) => phrase.append(&next, true),
                _ => joined.push(next),
            }
        }
        joined_rows.push(joined);
    }
    joined_rows
}

fn gap_between(phrase: &Phrase, next: &Phrase) -> Span {
    Span { left: phrase.right, right: next.left }
}

fn is_one_line(phrase: &Phrase, next: &Phrase, nearby_gaps: &[Span], further_gaps: &[Span]) -> bool {
    let gap = gap_between(phrase, next);
    let ems = |span: Span| (span.right - span.left) / next.size;
    let is_overrun = ems(gap) < 0.0 && next.is_number() && (phrase.baseline - next.baseline).abs() < 0.1 * next.size;
    if next.follows_rule || is_overrun {
        return false;
    }
    if BULLETS.contains(&phrase.text.as_str()) {
        return ems(gap) < 2.0 * MAX_LOOSE_SPACE;
    }
    if ems(gap) >= MAX_LOOSE_SPACE || (phrase.is_number() && next.is_number()) {
        return false;
    }
    // In prose, stretched spaces often fall under each other by chance, but seldom exactly.
    let is_prose = phrase.is_prose() || next.is_prose();
    let is_aligned =
        |other: Span| (other.left - gap.left).abs().min((other.right - gap.right).abs()) < 0.05 * next.size;
    let nearby = nearby_gaps.iter().filter(|other| !is_prose || is_aligned(**other) || ems(**other) > MAX_LOOSE_SPACE);
    let further = further_gaps.iter().filter(|other| is_aligned(**other));
    !nearby.chain(further).any(|other| other.overlap(gap) > 0.3 * next.size)
}

/// The rows that share their columns.
fn blocks(rows: &[Row]) -> Vec<Range<usize>> {
    let mut blocks: Vec<Range<usize>> = Vec::new();
    let mut end = 0;
    for band in rows.chunk_by(|above, below| distance(above, below) <= BAND_DISTANCE) {
        let start = end;
        end += band.len();
        match blocks.last_mut() {
            Some(block) if continues(&rows[block.clone()], band) => block.end = end,
            _ => blocks.push(start..end),
        }
    }
    blocks
}

fn continues(table: &[Row], band: &[Row]) -> bool {
    let above = Columns::of(&table[table.len().saturating_sub(ROWS_COMPARED)..]);
    let apart = distance(&table[table.len() - 1], &band[0]);
    if above.count() < 2 || apart >= MAX_DISTANCE {
        return false;
    }
    let below = Columns::of(band);
    let fewer = above.count().min(below.count());
    let matched = above.matches_in(&below).min(below.matches_in(&above));
    let is_alike = above.count() == below.count() && fewer > 2;
    is_alike || (3 * matched >= 2 * fewer && (fewer > 1 || apart < MAX_DISTANCE / 2.0))
}

/// Parts crowded cells that were taken for one phrase, where the other rows show two columns.
fn split_at_seams(row: &[Phrase], columns: &Columns) -> Row {
    let mut cells = Vec::new();
    for phrase in row {
        if row.len() > 1
            && let Some(seam) = phrase.seam
            && let Some((before, after)) = phrase.text.split_at_checked(seam.offset)
            && let [first] = columns.under(Span { left: phrase.left, right: seam.left })[..]
            && let [second] = columns.under(Span { left: seam.right, right: phrase.right })[..]
            && first != second
        {
            cells.push(Phrase { text: before.to_owned(), right: seam.left, ..phrase.clone() });
            cells.push(Phrase { text: after.trim_start().to_owned(), left: seam.right, ..phrase.clone() });
        } else {
            cells.push(phrase.clone());
        }
    }
    cells
}

fn cells(row: &[Phrase], columns: &Columns) -> Vec<String> {
    let mut cells = vec![String::new(); columns.count()];
    let mut first_free = 0;
    for phrase in row {
        let mut column = columns.place(phrase);
        if column < first_free {
            // Pushing it on to a column that it is not under would shift the rest of the row.
            let reaches_free = columns.under(Span::of(phrase)).contains(&first_free);
            column = if reaches_free { first_free } else { first_free - 1 };
        }
        if !cells[column].is_empty() {
            cells[column].push(' ');
        }
        cells[column].push_str(&phrase.text);
        first_free = column + 1;
    }
    cells
}

fn is_label(cell: &str) -> bool {
    cell.ends_with([':', '：'])
}

fn has_labels(grid: &[Vec<String>], column: usize) -> bool {
    let labels = grid.iter().filter(|cells| is_label(&cells[column])).count();
    let shared_rows = grid.iter().filter(|cells| cells.iter().filter(|cell| !cell.is_empty()).nth(1).is_some());
    labels > 0 && 2 * labels > shared_rows.filter(|cells| !cells[column].is_empty()).count()
}

fn line(cells: &[String], has_labels: &[bool]) -> String {
    let mut line = cells[0].clone();
    if cells[1..].iter().all(String::is_empty) {
        return line;
    }
    for (column, pair) in cells.windows(2).enumerate() {
        let is_value = has_labels[column] && is_label(&pair[0]) && !pair[1].is_empty();
        line.push_str(if is_value { " " } else { " | " });
        line.push_str(&pair[1]);
    }
    line.trim().to_owned()
}
