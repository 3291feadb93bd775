//! BibTeX files. A change leaves every other byte of the file as it is.

use std::collections::BTreeSet;
use std::ops::Range;
use std::sync::LazyLock;

use biblatex::{RawBibliography, RawChunk};
use longhaul_core::text;
use regex::Regex;

const DISTINCT_TITLE_BYTES: usize = 24;

pub struct Entry {
    pub key: String,
    /// The author, the year and the title, as far as it has them.
    pub summary: String,
    /// Its DOI or else its title, in a form that is the same for the same work.
    identity: String,
    span: Range<usize>,
}

/// The error names the line.
pub fn entries(source: &str) -> Result<Vec<Entry>, String> {
    let line = |at: usize| source[..source.floor_char_boundary(at)].matches('\n').count() + 1;
    let parsed =
        RawBibliography::parse(source).map_err(|error| format!("line {}: {}", line(error.span.start), error.kind))?;
    let entries = parsed.entries.iter().map(|entry| {
        let field = |name: &str| {
            let chunks = entry
                .v
                .fields
                .iter()
                .filter(|pair| pair.key.v.eq_ignore_ascii_case(name))
                .flat_map(|pair| &pair.value.v);
            let value = String::from_iter(chunks.map(|chunk| match chunk.v {
                RawChunk::Normal(text) | RawChunk::Abbreviation(text) => text,
            }));
            Some(text::brief(&value.replace(['{', '}'], ""), 120)).filter(|value| !value.is_empty())
        };
        let summary = Vec::from_iter(
            [field("author"), field("year").or_else(|| field("date")), field("title")].into_iter().flatten(),
        )
        .join(". ");
        // Authors are spelled in many ways, so they count only where the title is as common as "Introduction".
        let by_title = |title: String| {
            let author = field("author").filter(|_| title.len() < DISTINCT_TITLE_BYTES);
            title + &String::from_iter(field("year").into_iter().chain(author))
        };
        let identity = field("doi").or_else(|| field("title").map(by_title)).unwrap_or_default();
        let start = source[..entry.v.key.span.start].rfind('@').unwrap_or(entry.span.start);
        let last = entry.v.fields.last().map_or(entry.v.key.span.end, |pair| pair.value.span.end).max(entry.span.end);
        let end = if last == entry.span.end && source[..last].ends_with('}') && is_balanced(&source[start..last]) {
            last
        } else {
            source[last..].find(['}', ')']).map_or(source.len(), |at| last + at + 1)
        };
        let identity = identity.to_lowercase().chars().filter(|letter| letter.is_alphanumeric()).collect();
        Entry { key: entry.v.key.v.to_owned(), summary, identity, span: start..end }
    });
    Ok(entries.collect())
}

fn is_balanced(text: &str) -> bool {
    text.matches('{').count() - text.matches("\\{").count() == text.matches('}').count() - text.matches("\\}").count()
}

/// `source` with the entries of `new` at its end. A key or a work that it has already is refused.
pub fn add(source: &str, new: &str) -> Result<String, String> {
    let (old, added) = (entries(source)?, entries(new).map_err(|problem| format!("in the new entries, {problem}"))?);
    if added.is_empty() {
        return Err("the new text holds no BibTeX entry".to_owned());
    }
    for (at, entry) in added.iter().enumerate() {
        let is_same = |other: &&Entry| {
            other.key.eq_ignore_ascii_case(&entry.key)
                || (!entry.identity.is_empty() && other.identity == entry.identity)
        };
        if let Some(other) = old.iter().chain(&added[..at]).find(is_same) {
            return Err(format!(
                "{} has the key of, or is the same work as, {} ({}). Cite that, or delete it first",
                entry.key, other.key, other.summary
            ));
        }
    }
    let gap = if source.trim().is_empty() {
        ""
    } else if source.ends_with('\n') {
        "\n"
    } else {
        "\n\n"
    };
    Ok(format!("{source}{gap}{}\n", new.trim()))
}

pub fn delete(source: &str, keys: &[String]) -> Result<String, String> {
    let (entries, mut kept) = (entries(source)?, source.to_owned());
    if let Some(missing) = keys.iter().find(|key| !entries.iter().any(|entry| entry.key == **key)) {
        return Err(format!("there is no entry {missing}"));
    }
    for Entry { span, .. } in entries.iter().rev().filter(|entry| keys.contains(&entry.key)) {
        let after = &kept[span.end..];
        kept.replace_range(span.start..span.end + after.len() - after.trim_start_matches(['\r', '\n']).len(), "");
    }
    Ok(kept)
}

/// The keys that a LaTeX text cites, or a Markdown text in Pandoc's way.
pub fn citations(text: &str, is_latex: bool) -> BTreeSet<String> {
    static PATTERNS: LazyLock<[Regex; 5]> = LazyLock::new(|| {
        [
            r"(?m)(^|[^\\])%.*$",
            r"\\[A-Za-z]*[cC]ite(?:s(?:\([^)]*\))*((?:\[[^\]]*\]|\{[^}]*\})+)|(?:p|t|alp|alt|author|year|yearpar|title|num)?\*?\s*(?:\[[^\]]*\]\s*)*\{([^}]*)\})",
r"\[[^\]]*\]",
            r"(?s)```.*?```|`[^`\n]*`",
            r"(?:^|[\s\[;(-])@(\w(?:[\w:./-]*\w)?)",
        ]
        .map(|pattern| Regex::new(pattern).expect("a valid pattern"))
    });
    let [comment, cite, remark, code, mention] = &*PATTERNS;
    let (text, pattern) =
        if is_latex { (comment.replace_all(text, "$1"), cite) } else { (code.replace_all(text, ""), mention) };
    let keys = pattern
        .captures_iter(&text)
        .filter_map(|found| Some(remark.replace_all(found.iter().skip(1).flatten().next()?.as_str(), "").into_owned()))
        .flat_map(|keys| Vec::from_iter(keys.split([',', '{', '}']).map(|key| key.trim().to_owned())));
    keys.filter(|key| !key.is_empty() && key != "*" && !key.starts_with('#')).collect()
}
