//! Cutting documents into passages, and finding those that a question is about.

use std::collections::BTreeSet;

use longhaul_core::text::{self, terms};

use crate::{Document, Part};

const PASSAGE_TOKENS: u64 = 350;
/// Words that agree in this many letters count as forms of one word.
const STEM_LETTERS: usize = 6;
/// BM25's usual constants: how soon repeats stop counting, and how much length counts against a passage.
const SATURATION: f64 = 1.2;
const LENGTH_WEIGHT: f64 = 0.75;
/// How many of the best passages come with their neighbours.
const WITH_NEIGHBOURS: usize = 3;

#[derive(Debug, Clone, PartialEq)]
pub struct Passage {
    /// How to cite it, such as `report.pdf, page 3`.
    pub reference: String,
    pub text: String,
}

impl Passage {
    /// As a model is shown it.
    pub fn quoted(&self) -> String {
        format!("[{}]\n{}\n", self.reference, self.text)
    }
}

impl Document {
    /// All of its text, in order. `name` is what it is cited as.
    pub fn passages(&self, name: &str) -> Vec<Passage> {
        self.parts.iter().flat_map(|part| part_passages(part, name)).collect()
    }
}

/// A line, or as much of one as fits a passage.
struct Piece<'a> {
    line_number: usize,
    text: &'a str,
}

fn part_passages(part: &Part, name: &str) -> Vec<Passage> {
    let mut passages = Vec::new();
    let mut pieces = pieces_of(&part.text).into_iter().peekable();
    while let Some(first) = pieces.next() {
        let mut body = first.text.to_owned();
        let mut last_line = first.line_number;
        let mut tokens = text::tokens(first.text);
        while let Some(piece) = pieces.next_if(|piece| tokens + text::tokens(piece.text) < PASSAGE_TOKENS) {
            body.push('\n');
            body.push_str(piece.text);
            last_line = piece.line_number;
            tokens += text::tokens(piece.text) + 1;
        }
        if !body.contains(&part.header) {
            body = format!("{}\n{body}", text::head(&part.header, PASSAGE_TOKENS));
        }

        let reference = if !part.label.is_empty() {
            format!("{name}, {}", part.label)
        } else if part.header.is_empty() {
            format!("{name}, lines {}-{last_line}", first.line_number)
        } else {
            // A table's rows carry their own numbers.
            name.to_owned()
        };
        passages.push(Passage { reference, text: body });
    }
    passages
}

fn pieces_of(source: &str) -> Vec<Piece<'_>> {
    let mut pieces = Vec::new();
    for (index, line) in source.lines().enumerate() {
        let mut rest = line;
        while !rest.is_empty() {
            let (piece, after) = rest.split_at(first_piece_length(rest));
            pieces.push(Piece { line_number: index + 1, text: piece });
            rest = after;
        }
    }
    pieces
}

/// A line that does not fit a passage is cut after a sentence, or else after a word, where there is one.
fn first_piece_length(line: &str) -> usize {
    let fitting = text::head(line, PASSAGE_TOKENS);
    if fitting.len() == line.len() {
        return line.len();
    }
    let sentence_end = cut_after(fitting, &['。', '！', '？', '.']);
    sentence_end.or_else(|| cut_after(fitting, &[' ', '，'])).unwrap_or(fitting.len())
}

/// The position after the last of `marks`, if that is in the second half of `text`.
fn cut_after(text: &str, marks: &[char]) -> Option<usize> {
    let (start, mark) = text.rmatch_indices(marks).next()?;
    let end = start + mark.len();
    if end > text.len() / 2 { Some(end) } else { None }
}

fn stem(term: &str) -> &str {
    if !term.bytes().all(|letter| letter.is_ascii_alphabetic()) || term.len() <= 3 {
        return term;
    }
    let singular = term.strip_suffix('s').unwrap_or(term);
    &singular[..singular.len().min(STEM_LETTERS)]
}

/// The indexes of the passages that suit `question` best and fit into `room` tokens together, in order. Each of the
/// best few comes with its neighbours, since an answer may begin just before the words that find it. It is empty if
/// no passage has any word of the question.
pub fn best_passages(passages: &[Passage], question: &str, mut room: u64) -> Vec<usize> {
    let ranked = rank(passages, question);
    let top = &ranked[..ranked.len().min(WITH_NEIGHBOURS)];
    let mut candidates = top.to_vec();
    for &index in top {
        if index + 1 < passages.len() {
            candidates.push(index + 1);
        }
        candidates.push(index.saturating_sub(1));
    }
    candidates.extend_from_slice(&ranked);

    let mut chosen = BTreeSet::new();
    for index in candidates {
        let Some(rest) = room.checked_sub(text::tokens(&passages[index].quoted())) else { break };
        if chosen.insert(index) {
            room = rest;
        }
    }
    chosen.into_iter().collect()
}

/// The indexes of the passages that have a word of `question`, the best first by BM25.
fn rank(passages: &[Passage], question: &str) -> Vec<usize> {
    let question = terms::fold(question);
    let mut stems: Vec<&str> = terms::of_query(&question).into_iter().map(stem).collect();
    stems.sort_unstable();
    stems.dedup();

    let counted: Vec<TermCounts> = passages.iter().map(|passage| TermCounts::of(passage, &stems)).collect();
    let average_length = counted.iter().map(|passage| passage.length).sum::<f64>() / counted.len() as f64;
    let rarities: Vec<f64> = (0..stems.len()).map(|term| rarity(&counted, term)).collect();

    let scores = counted.iter().map(|passage| passage.score(&rarities, average_length));
    let mut ranked: Vec<(usize, f64)> = scores.enumerate().filter(|(_, score)| *score > 0.0).collect();
    ranked.sort_by(|(_, one), (_, other)| other.total_cmp(one));
    ranked.into_iter().map(|(index, _)| index).collect()
}

/// How often each of a question's terms occurs in one passage.
struct TermCounts {
    counts: Vec<u16>,
    /// The passage's length, in tokens.
    length: f64,
}

impl TermCounts {
    /// `stems` are sorted.
    fn of(passage: &Passage, stems: &[&str]) -> Self {
        let folded = terms::fold(&passage.text);
        let mut counts = vec![0_u16; stems.len()];
        for term in terms::each(&folded) {
            if let Ok(index) = stems.binary_search(&stem(term)) {
                counts[index] = counts[index].saturating_add(1);
            }
        }
        Self { counts, length: text::tokens(&passage.text) as f64 }
    }

    fn score(&self, rarities: &[f64], average_length: f64) -> f64 {
        let damping = SATURATION * (1.0 - LENGTH_WEIGHT + LENGTH_WEIGHT * self.length / average_length);
        let mut score = 0.0;
        for (count, rarity) in self.counts.iter().zip(rarities) {
            let count = f64::from(*count);
            score += rarity * count / (count + damping);
        }
        score
    }
}

/// The inverse document frequency of the question's term at index `term`.
fn rarity(counted: &[TermCounts], term: usize) -> f64 {
    let all = counted.len() as f64;
    let with_term = counted.iter().filter(|passage| passage.counts[term] > 0).count() as f64;
    ((all - with_term + 0.5) / (with_term + 0.5)).ln_1p()
}
