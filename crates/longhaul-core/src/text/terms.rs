//! Splits text into what is indexed: words, and for scripts without spaces, characters and their pairs.

use unicode_normalization::UnicodeNormalization;

/// Longer "words" are hashes and encoded data. Their start is enough to find them.
const MAX_WORD_CHARACTERS: usize = 40;

/// Makes letter case, full-width forms and composed accents compare equal.
pub fn fold(text: &str) -> String {
    if text.is_ascii() { text.to_ascii_lowercase() } else { text.nfkc().flat_map(char::to_lowercase).collect() }
}

fn is_unspaced(letter: char) -> bool {
    !letter.is_ascii()
        && matches!(letter,
            '\u{0E00}'..='\u{0EFF}'      // Thai, Lao
            | '\u{0F00}'..='\u{109F}'    // Tibetan, Myanmar
            | '\u{1780}'..='\u{17FF}'    // Khmer
            | '\u{3005}'..='\u{3007}'    // 々〆〇
            | '\u{3040}'..='\u{30FF}'    // kana
            | '\u{3400}'..='\u{9FFF}'    // Han
            | '\u{AC00}'..='\u{D7AF}'    // Hangul, whose particles attach to words
            | '\u{20000}'..='\u{323AF}'  // rare Han
        )
}

/// The runs of letters in `folded`, each with whether its script is unspaced.
fn runs(mut folded: &str) -> impl Iterator<Item = (&str, bool)> {
    std::iter::from_fn(move || {
        folded = &folded[folded.find(|letter: char| letter.is_alphanumeric() || is_unspaced(letter))?..];
        let unspaced = folded.starts_with(is_unspaced);
        let ends = |letter: char| is_unspaced(letter) != unspaced || !(unspaced || letter.is_alphanumeric());
        let (run, rest) = folded.split_at(folded.find(ends).unwrap_or(folded.len()));
        folded = rest;
        Some((run, unspaced))
    })
}

/// Every stretch of `length` characters in `run`.
fn grams(run: &str, length: usize) -> impl Iterator<Item = &str> {
    let starts = run.char_indices().map(|(at, _)| at);
    starts.clone().zip(starts.chain([run.len()]).skip(length)).map(|(start, end)| &run[start..end])
}

fn word(run: &str) -> &str {
    if run.len() <= MAX_WORD_CHARACTERS {
        return run;
    }
    run.char_indices().nth(MAX_WORD_CHARACTERS).map_or(run, |(end, _)| &run[..end])
}

fn distinct(mut terms: Vec<&str>) -> Vec<&str> {
    terms.sort_unstable();
    terms.dedup();
    terms
}

pub fn of_document(folded: &str) -> Vec<&str> {
    distinct(each(folded))
}

/// With repeats.
pub fn each(folded: &str) -> Vec<&str> {
    let mut terms = Vec::new();
    for (run, unspaced) in runs(folded) {
        if unspaced { terms.extend(grams(run, 1).chain(grams(run, 2))) } else { terms.push(word(run)) }
    }
    terms
}

pub fn of_query(folded: &str) -> Vec<&str> {
    let mut terms = Vec::new();
    for (run, unspaced) in runs(folded) {
        if unspaced && run.chars().nth(1).is_some() { terms.extend(grams(run, 2)) } else { terms.push(word(run)) }
    }
    distinct(terms)
}
