//! Parts a right-aligned number from the left-aligned cell after it. A spreadsheet that is printed without rules leaves
//! less than a space between the two, so only their standing in line with a heading shows that they are two cells.

use super::phrases::{Phrase, Row, Seam};

/// How many of a table's first rows may be its heading.
const HEADING_ROWS: usize = 3;
/// Left-aligned cells start within this many points of each other.
const TOLERANCE: f64 = 0.3;

/// Where the cells after such numbers start, in the latest table that had any. Its next page may have no heading.
#[derive(Default)]
pub(super) struct CrowdedEdges(Vec<f64>);

impl CrowdedEdges {
    pub(super) fn split(&mut self, table: &[Row]) -> Vec<Row> {
        let headings = table.iter().take(HEADING_ROWS).flatten().flat_map(heading_starts);
        let mut edges: Vec<f64> = headings.filter(|edge| is_edge(table, *edge, 1)).collect();
        edges.extend(self.0.iter().filter(|edge| is_edge(table, **edge, 2)));
        edges.sort_by(f64::total_cmp);
        edges.dedup_by(|later, earlier| *later - *earlier < TOLERANCE);

        let rows = table.iter().map(|row| row.iter().flat_map(|phrase| split_at(phrase, &edges)).collect()).collect();
        if !edges.is_empty() {
            self.0 = edges;
        }
        rows
    }
}

/// Where a heading may start in `phrase`. A word after a number, such as a unit, is none.
fn heading_starts(phrase: &Phrase) -> Vec<f64> {
    let later = phrase.gaps.iter().filter(|gap| !follows_number(phrase, gap)).map(|gap| gap.right);
    if phrase.is_number() { Vec::new() } else { later.chain([phrase.left]).collect() }
}

fn follows_number(phrase: &Phrase, gap: &Seam) -> bool {
    let before = phrase.text[..gap.offset].trim_end_matches([' ', '%', ')', '€', '元', '日']);
    before.ends_with(char::is_numeric)
}

fn gap_at(phrase: &Phrase, edge: f64) -> Option<&Seam> {
    let next = phrase.gaps.partition_point(|gap| gap.right < edge - TOLERANCE);
    phrase.gaps.get(next).filter(|gap| gap.right <= edge + TOLERANCE)
}

/// Whether at least `fewest` rows have a number that ends just before `edge`, and far fewer have text that runs over it.
fn is_edge(table: &[Row], edge: f64, fewest: usize) -> bool {
    let mut crowded = 0;
    let mut crossing = 0;
    for phrase in table.iter().flatten().filter(|phrase| phrase.left < edge - TOLERANCE && edge < phrase.right) {
        match gap_at(phrase, edge) {
            Some(gap) => crowded += usize::from(follows_number(phrase, gap)),
            None => crossing += 1,
        }
    }
    crowded >= fewest && 4 * crossing < crowded
}

/// `edges` are in order from the left.
fn split_at(phrase: &Phrase, edges: &[f64]) -> Vec<Phrase> {
    let gaps: Vec<&Seam> = edges.iter().filter_map(|edge| gap_at(phrase, *edge)).collect();
    if gaps.is_empty() {
        return vec![phrase.clone()];
    }
    let cell = |text: &str, left: f64, right: f64| {
        let Phrase { baseline, size, order, .. } = *phrase;
        Phrase { text: text.trim().to_owned(), left, right, baseline, size, order, ..Phrase::default() }
    };
    let mut cells = Vec::new();
    let mut start = 0;
    let mut left = phrase.left;
    for gap in gaps {
        cells.push(cell(&phrase.text[start..gap.offset], left, gap.left));
        start = gap.offset;
        left = gap.right;
    }
    cells.push(cell(&phrase.text[start..], left, phrase.right));
    cells
}
