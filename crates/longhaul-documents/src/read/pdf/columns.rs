//! Finds a table's columns from where its cells stand.

use std::cmp::Reverse;

use super::phrases::{Phrase, Row};

/// A heading has at most this many lines.
const MAX_HEADING_LINES: usize = 2;

/// A stretch across the page, in points.
#[derive(Clone, Copy)]
pub(super) struct Span {
    pub(super) left: f64,
    pub(super) right: f64,
}

impl Span {
    pub(super) fn of(phrase: &Phrase) -> Self {
        Self { left: phrase.left, right: phrase.right }
    }

    /// It is negative by the distance between spans that are apart.
    pub(super) fn overlap(self, other: Self) -> f64 {
        self.right.min(other.right) - self.left.max(other.left)
    }

    fn union(self, other: Self) -> Self {
        Self { left: self.left.min(other.left), right: self.right.max(other.right) }
    }
}

/// From the left.
#[derive(Clone)]
pub(super) struct Columns(Vec<Span>);

/// Which rows have a cell in a column, from the top, and whether one of those is a number.
#[derive(Clone, Default)]
struct Filling {
    rows: Vec<usize>,
    has_number: bool,
}

impl Columns {
    /// There is at least one if there is a row.
    pub(super) fn of(rows: &[Row]) -> Self {
        // The fullest rows go first, so that a cell which spans columns is known as such.
        let mut fullest_first: Vec<&Row> = rows.iter().collect();
        fullest_first.sort_by_key(|row| Reverse(row.len()));
        let mut columns = Self(Vec::new());
        for row in fullest_first {
            let is_lone_amount = row[0].is_number() && columns.under(Span::of(&row[0])).is_empty();
            if row.len() > 1 || is_lone_amount || columns.0.is_empty() {
                columns.add(row);
            }
        }
        columns.join_headings(rows);
        columns
    }

    pub(super) fn count(&self) -> usize {
        self.0.len()
    }

    /// The columns that `span` overlaps.
    pub(super) fn under(&self, span: Span) -> Vec<usize> {
        (0..self.0.len()).filter(|index| self.0[*index].overlap(span) > 0.0).collect()
    }

    /// The column that `phrase` is under, if it is under no other and lines up with one of its edges.
    pub(super) fn lined_up(&self, phrase: &Phrase) -> Option<usize> {
        let [index] = self.under(Span::of(phrase))[..] else { return None };
        let column = self.0[index];
        let offset = (column.left - phrase.left).abs().min((column.right - phrase.right).abs());
        if offset < phrase.size { Some(index) } else { None }
    }

    /// How many of `other` have one of these to themselves.
    pub(super) fn matches_in(&self, other: &Self) -> usize {
        let mut matched = Vec::new();
        for span in &self.0 {
            if let [only] = other.under(*span)[..] {
                matched.push(only);
            }
        }
        matched.dedup();
        matched.len()
    }

    /// Text belongs where it starts, and a number where most of it is.
    pub(super) fn place(&self, phrase: &Phrase) -> usize {
        let overlap = |index: usize| self.0[index].overlap(Span::of(phrase));
        if let Some(&first) = self.under(Span::of(phrase)).first()
            && overlap(first) > phrase.size
            && !phrase.is_number()
        {
            return first;
        }
        (0..self.0.len()).max_by(|a, b| overlap(*a).total_cmp(&overlap(*b))).unwrap_or(0)
    }

    fn add(&mut self, row: &[Phrase]) {
        for (position, phrase) in row.iter().enumerate() {
            let span = Span::of(phrase);
            match self.under(span)[..] {
                [] => {
                    let index = self.0.partition_point(|column| column.left < span.left);
                    self.0.insert(index, span);
                }
                [index] => {
                    self.0[index] = self.0[index].union(span);
                    if let Some(next) = row.get(position + 1)
                        && next.left >= span.right
                        && self.under(Span::of(next)) == [index]
                    {
                        self.0.insert(index + 1, Span { left: next.left, right: self.0[index].right });
                        self.0[index].right = span.right;
                    }
                }
                _ => {}
            }
        }
    }

    /// A heading that is aligned otherwise than its cells may overlap none of them, and so seem a column of its own.
    fn join_headings(&mut self, rows: &[Row]) {
        let mut fillings = vec![Filling::default(); self.0.len()];
        for (number, row) in rows.iter().enumerate().filter(|(_, row)| row.len() > 1) {
            for phrase in row {
                let filling = &mut fillings[self.place(phrase)];
                filling.rows.push(number);
                filling.has_number |= phrase.is_number();
            }
        }

        let mut index = 0;
        while index < self.0.len() {
            let Some(body) = self.body_of(index, &fillings) else {
                index += 1;
                continue;
            };
            let kept = index.min(body);
            let span = self.0.remove(kept + 1);
            self.0[kept] = self.0[kept].union(span);
            let filling = fillings.remove(kept + 1);
            fillings[kept].rows.extend(filling.rows);
            fillings[kept].rows.sort_unstable();
            index = kept + 1;
        }
    }

    /// The neighbouring column that holds the cells of this one, if this one has only a heading.
    fn body_of(&self, index: usize, fillings: &[Filling]) -> Option<usize> {
        let heading = &fillings[index];
        let last_line = *heading.rows.last()?;
        if heading.has_number || heading.rows.len() > MAX_HEADING_LINES {
            return None;
        }
        let first_row = |column: usize| fillings.get(column).and_then(|filling| filling.rows.first().copied());
        let last_row = |column: usize| fillings.get(column).and_then(|filling| filling.rows.last().copied());
        let is_body = |column: usize| first_row(column).is_some_and(|row| row > last_line);
        let is_heading = |column: usize| last_row(column).is_some_and(|row| row <= last_line);

        match (index > 0 && is_body(index - 1), is_body(index + 1)) {
            (false, false) => None,
            (true, false) => Some(index - 1),
            (false, true) => Some(index + 1),
            (true, true) => {
                // Where bodies and headings alternate and a heading comes last, each has its body on its left.
                let mut last_heading = index;
                while is_body(last_heading + 1) && is_heading(last_heading + 2) {
                    last_heading += 2;
                }
                let span = self.0[index];
                let is_right_nearer = span.overlap(self.0[index + 1]) > span.overlap(self.0[index - 1]);
                let is_right = is_body(last_heading + 1) && (fillings[index + 1].has_number || is_right_nearer);
                Some(if is_right { index + 1 } else { index - 1 })
            }
        }
    }
}
