//! Cutting documents into passages, and finding those that a question is about.

use longhaul_core::{terms, text};

use crate::Document;

const PASSAGE_TOKENS: u64 = 350;
/// Words that agree in this many letters count as forms of one word.
const STEM_LETTERS: usize = 6;
/// BM25's usual constants: how soon repeats stop counting, and how much length counts against a passage.
const SATURATION: f64 = 1.2;
const LENGTH_WEIGHT: f64 = 0.75;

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

/// `line` in pieces that each fit a passage, cut after a sentence or a word where there is one.
fn pieces(mut line: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        let most = text::head(line, PASSAGE_TOKENS);
        let after = |marks: &[char]| {
            most.rmatch_indices(marks).next().map(|(at, mark)| at + mark.len()).filter(|end| *end > most.len() / 2)
        };
        let end = after(&['。', '！', '？', '.']).or_else(|| after(&[' ', '，'])).filter(|_| most.len() < line.len());
        let (piece, rest) = line.split_at(end.unwrap_or(most.len()));
        line = rest;
        (!piece.is_empty()).then_some(piece)
    })
}

impl Document {
    /// All of its text, in order. `name` is what it is cited as.
    pub fn passages(&self, name: &str) -> Vec<Passage> {
        let mut passages = Vec::new();
        for part in &self.parts {
            let mut lines = (1..)
                .zip(part.text.lines())
                .flat_map(|(number, line): (usize, _)| pieces(line).map(move |piece| (number, piece)))
                .peekable();
            while let Some((first, piece)) = lines.next() {
                let (mut text, mut last, mut size) = (piece.to_owned(), first, text::tokens(piece));
                while let Some((number, piece)) =
                    lines.next_if(|(_, piece)| size + text::tokens(piece) < PASSAGE_TOKENS)
                {
                    text.extend(["\n", piece]);
                    (last, size) = (number, size + text::tokens(piece) + 1);
                }
                if !text.contains(&part.header) {
                    text = format!("{}\n{text}", text::head(&part.header, PASSAGE_TOKENS));
                }
                let reference = match (part.label.as_str(), part.header.is_empty()) {
                    ("", true) => format!("{name}, lines {first}-{last}"),
                    // A table's rows carry their own numbers.
                    ("", false) => name.to_owned(),
                    (label, _) => format!("{name}, {label}"),
                };
                passages.push(Passage { reference, text });
            }
        }
        passages
    }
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
pub fn best(passages: &[Passage], question: &str, mut room: u64) -> Vec<usize> {
    const WITH_NEIGHBOURS: usize = 3;
    let question = terms::fold(question);
    let mut wanted = Vec::from_iter(terms::of_query(&question).into_iter().map(stem));
    wanted.sort_unstable();
    wanted.dedup();
    let count = |passage: &Passage| {
        let (folded, mut counts) = (terms::fold(&passage.text), vec![0_u16; wanted.len()]);
        let found = terms::each(&folded).into_iter().filter_map(|term| wanted.binary_search(&stem(term)).ok());
        found.for_each(|at| counts[at] = counts[at].saturating_add(1));
        (counts, text::tokens(&passage.text) as f64)
    };
    let (counted, all) = (Vec::from_iter(passages.iter().map(count)), passages.len() as f64);
    let usual_length = counted.iter().map(|(_, length)| length).sum::<f64>() / all;
    let rarity = Vec::from_iter((0..wanted.len()).map(|term| {
        let holding = counted.iter().filter(|(counts, _)| counts[term] > 0).count() as f64;
        ((all - holding + 0.5) / (holding + 0.5)).ln_1p()
    }));
    let score = |(counts, length): &(Vec<u16>, f64)| {
        let damping = SATURATION * (1.0 - LENGTH_WEIGHT + LENGTH_WEIGHT * length / usual_length);
        counts
            .iter()
            .zip(&rarity)
            .map(|(count, rarity)| rarity * f64::from(*count) / (f64::from(*count) + damping))
            .sum::<f64>()
    };
    let mut ranked = Vec::from_iter(counted.iter().map(score).enumerate().filter(|(_, score)| *score > 0.0));
    ranked.sort_by(|(_, one), (_, other)| other.total_cmp(one));

    let top = ranked.iter().take(WITH_NEIGHBOURS).map(|(at, _)| *at);
    let neighbours = top.clone().flat_map(|at| [at + 1, at.saturating_sub(1)]).filter(|at| *at < passages.len());
    let mut chosen = std::collections::BTreeSet::new();
    for at in top.chain(neighbours).chain(ranked.iter().map(|(at, _)| *at)) {
        let Some(rest) = room.checked_sub(text::tokens(&passages[at].quoted())) else { break };
        if chosen.insert(at) {
            room = rest;
        }
    }
    chosen.into_iter().collect()
}
