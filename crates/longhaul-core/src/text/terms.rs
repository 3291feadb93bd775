//! Splits text into what is indexed: words, and for scripts without spaces, characters and their pairs.

use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::is_combining_mark;

/// Longer "words" are hashes and encoded data. Their start is enough to find them.
const MAX_WORD_CHARACTERS: usize = 40;

/// Makes letter case, full-width forms and composed accents compare equal.
pub fn fold(text: &str) -> String {
    if text.is_ascii() { text.to_ascii_lowercase() } else { text.nfkc().flat_map(char::to_lowercase).collect() }
}

/// Whether the script of `letter` puts no spaces between words.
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
        let start = folded.find(|letter: char| letter.is_alphanumeric() || is_unspaced(letter))?;
        folded = &folded[start..];
        let unspaced = folded.starts_with(is_unspaced);
        let length = folded.find(|letter: char| !continues_run(letter, unspaced)).unwrap_or(folded.len());
        let (run, rest) = folded.split_at(length);
        folded = rest;
        Some((run, unspaced))
    })
}

fn continues_run(letter: char, is_run_unspaced: bool) -> bool {
    if is_run_unspaced { is_unspaced(letter) } else { letter.is_alphanumeric() && !is_unspaced(letter) }
}

/// Every stretch of `length` characters in `run`.
fn ngrams(run: &str, length: usize) -> impl Iterator<Item = &str> {
    let starts = run.char_indices().map(|(at, _)| at);
    let ends = starts.clone().chain([run.len()]).skip(length);
    starts.zip(ends).map(|(start, end)| &run[start..end])
}

/// As much of a word as is indexed.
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

/// The terms under which a text is indexed, each once.
pub fn of_document(folded: &str) -> Vec<&str> {
    distinct(each(folded))
}

/// The same in their order, with repeats.
pub fn each(folded: &str) -> Vec<&str> {
    let mut terms = Vec::new();
    for (run, unspaced) in runs(folded) {
        if unspaced {
            terms.extend(ngrams(run, 1));
            terms.extend(ngrams(run, 2));
        } else {
            terms.push(word(run));
        }
    }
    terms
}

/// The terms to look up. A single character of an unspaced script is one only where it stands alone.
pub fn of_query(folded: &str) -> Vec<&str> {
    let mut terms = Vec::new();
    for (run, unspaced) in runs(folded) {
        if unspaced && run.chars().nth(1).is_some() {
            terms.extend(ngrams(run, 2));
        } else {
            terms.push(word(run));
        }
    }
    distinct(terms)
}

/// The offsets in `folded` at which the index finds `term`: where a word starts, or anywhere in an unspaced script.
pub fn places(folded: &str, term: &str) -> Vec<usize> {
    let is_anywhere = term.starts_with(is_unspaced);
    let starts_word = |at: usize| !folded[..at].ends_with(|letter: char| continues_run(letter, false));
    folded.match_indices(term).map(|(at, _)| at).filter(|at| is_anywhere || starts_word(*at)).collect()
}

/// The stretches of `text` that have any of `terms`, as they are written, each once. Those that overlap are joined.
pub fn as_written(text: &str, terms: &[&str]) -> Vec<String> {
    // Folding changes lengths, so each byte of the folded text keeps the number of the letter that it came from.
    let letters = letters_with_accents(text);
    let mut folded = String::new();
    let mut origins = Vec::new();
    for (number, letter) in letters.iter().enumerate() {
        folded.push_str(&fold(letter));
        origins.resize(folded.len(), number);
    }

    let mut is_matched = vec![false; letters.len()];
    for term in terms {
        for start in places(&folded, term) {
            for number in &origins[start..start + term.len()] {
                is_matched[*number] = true;
            }
        }
    }

    let mut stretches = Vec::new();
    let mut start = 0;
    for group in is_matched.chunk_by(|first, second| first == second) {
        let end = start + group.len();
        let stretch = letters[start..end].concat();
        if group[0] && !stretches.contains(&stretch) {
            stretches.push(stretch);
        }
        start = end;
    }
    stretches
}

/// Each character of `text`, with the combining marks that follow it.
fn letters_with_accents(text: &str) -> Vec<String> {
    let mut letters: Vec<String> = Vec::new();
    for character in text.chars() {
        match letters.last_mut() {
            Some(letter) if is_combining_mark(character) => letter.push(character),
            _ => letters.push(character.to_string()),
        }
    }
    letters
}
