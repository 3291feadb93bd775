//! BibTeX files. A change leaves every other byte of the file as it is.

use std::collections::BTreeSet;
use std::ops::Range;
use std::sync::LazyLock;

use biblatex::{RawBibliography, RawChunk, RawEntry, Spanned};
use longhaul_core::text;
use regex::Regex;

/// A shorter title may be as common as "Introduction".
const DISTINCT_TITLE_BYTES: usize = 24;
const MAX_FIELD_CHARACTERS: usize = 120;

static LATEX_COMMENT: LazyLock<Regex> = LazyLock::new(|| compile(r"(?m)(^|[^\\])%.*$"));
/// The first group holds the arguments of a command such as `\cites`, and the second the keys of one such as `\citep`.
static LATEX_CITATION: LazyLock<Regex> = LazyLock::new(|| {
    compile(
        r"\\[A-Za-z]*[cC]ite(?:s(?:\([^)]*\))*((?:\[[^\]]*\]|\{[^}]*\})+)|(?:p|t|alp|alt|author|year|yearpar|title|num)?\*?\s*(?:\[[^\]]*\]\s*)*\{([^}]*)\})",
    )
});
/// Such as the page numbers in `\cites[3]{a}[5]{b}`.
static OPTIONAL_ARGUMENT: LazyLock<Regex> = LazyLock::new(|| compile(r"\[[^\]]*\]"));
static MARKDOWN_CODE: LazyLock<Regex> = LazyLock::new(|| compile(r"(?s)```.*?```|`[^`\n]*`"));
static MARKDOWN_CITATION: LazyLock<Regex> = LazyLock::new(|| compile(r"(?:^|[\s\[;(-])@(\w(?:[\w:./-]*\w)?)"));

fn compile(pattern: &str) -> Regex {
    Regex::new(pattern).expect("a valid pattern")
}

pub struct Entry {
    pub key: String,
    /// The author, the year and the title, as far as it has them.
    pub summary: String,
    /// Its DOI or else its title, in a form that is the same for the same work.
    identity: String,
    span: Range<usize>,
}

impl Entry {
    fn is_duplicate_of(&self, other: &Self) -> bool {
        let is_same_work = !self.identity.is_empty() && self.identity == other.identity;
        self.key.eq_ignore_ascii_case(&other.key) || is_same_work
    }
}

/// The entries in `source`. An error names the line.
pub fn entries(source: &str) -> Result<Vec<Entry>, String> {
    let parsed = RawBibliography::parse(source)
        .map_err(|error| format!("line {}: {}", line_number(source, error.span.start), error.kind))?;
    let entries = parsed.entries.iter().map(|entry| Entry {
        key: entry.v.key.v.to_owned(),
        summary: summary_of(&entry.v),
        identity: identity_of(&entry.v),
        span: span_of(entry, source),
    });
    Ok(entries.collect())
}

fn line_number(source: &str, offset: usize) -> usize {
    source[..source.floor_char_boundary(offset)].matches('\n').count() + 1
}

/// A field's value on one line, without braces. `None` if it is missing or empty.
fn field(entry: &RawEntry<'_>, name: &str) -> Option<String> {
    let mut value = String::new();
    for pair in entry.fields.iter().filter(|pair| pair.key.v.eq_ignore_ascii_case(name)) {
        for chunk in &pair.value.v {
            let (RawChunk::Normal(piece) | RawChunk::Abbreviation(piece)) = chunk.v;
            value.push_str(piece);
        }
    }
    let value = text::brief(&value.replace(['{', '}'], ""), MAX_FIELD_CHARACTERS);
    if value.is_empty() { None } else { Some(value) }
}

fn summary_of(entry: &RawEntry<'_>) -> String {
    let year = field(entry, "year").or_else(|| field(entry, "date"));
    let parts: Vec<String> = [field(entry, "author"), year, field(entry, "title")].into_iter().flatten().collect();
    parts.join(". ")
}

fn identity_of(entry: &RawEntry<'_>) -> String {
    let identity = field(entry, "doi").or_else(|| identity_by_title(entry)).unwrap_or_default();
    identity.to_lowercase().chars().filter(|letter| letter.is_alphanumeric()).collect()
}

fn identity_by_title(entry: &RawEntry<'_>) -> Option<String> {
    let title = field(entry, "title")?;
    let year = field(entry, "year").unwrap_or_default();
    if title.len() >= DISTINCT_TITLE_BYTES {
        return Some(format!("{title}{year}"));
    }
    // Authors are spelled in many ways, so they count only where the title may be a common one.
    let author = field(entry, "author").unwrap_or_default();
    Some(format!("{title}{year}{author}"))
}

/// From the entry's `@` to its closing bracket. The parser's own span may lack either.
fn span_of(entry: &Spanned<RawEntry<'_>>, source: &str) -> Range<usize> {
    let start = source[..entry.v.key.span.start].rfind('@').unwrap_or(entry.span.start);
    let fields_end = entry.v.fields.last().map_or(entry.v.key.span.end, |pair| pair.value.span.end);
    let known_end = fields_end.max(entry.span.end);

    let is_closed =
        known_end == entry.span.end && source[..known_end].ends_with('}') && is_balanced(&source[start..known_end]);
    if is_closed {
        return start..known_end;
    }
    match source[known_end..].find(['}', ')']) {
        Some(offset) => start..known_end + offset + 1,
        None => start..source.len(),
    }
}

fn is_balanced(text: &str) -> bool {
    let opened = text.matches('{').count() - text.matches("\\{").count();
    let closed = text.matches('}').count() - text.matches("\\}").count();
    opened == closed
}

/// `source` with the entries of `new` at its end. A key or a work that it has already is refused.
pub fn add(source: &str, new: &str) -> Result<String, String> {
    let old = entries(source)?;
    let added = entries(new).map_err(|problem| format!("in the new entries, {problem}"))?;
    if added.is_empty() {
        return Err("the new text holds no BibTeX entry".to_owned());
    }
    for (position, entry) in added.iter().enumerate() {
        if let Some(other) = old.iter().chain(&added[..position]).find(|other| entry.is_duplicate_of(other)) {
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

/// `source` without the entries that have these keys.
pub fn delete(source: &str, keys: &[String]) -> Result<String, String> {
    let entries = entries(source)?;
    if let Some(missing) = keys.iter().find(|key| !entries.iter().any(|entry| entry.key == **key)) {
        return Err(format!("there is no entry {missing}"));
    }

    let mut kept = source.to_owned();
    // The last goes first, so that the spans of the others stay right.
    for Entry { span, .. } in entries.iter().rev().filter(|entry| keys.contains(&entry.key)) {
        let after = &kept[span.end..];
        let line_breaks = after.len() - after.trim_start_matches(['\r', '\n']).len();
        kept.replace_range(span.start..span.end + line_breaks, "");
    }
    Ok(kept)
}

/// The keys that a LaTeX text cites, or a Markdown text in Pandoc's way.
pub fn citations(text: &str, is_latex: bool) -> BTreeSet<String> {
    if is_latex {
        cited_keys(&LATEX_COMMENT.replace_all(text, "$1"), &LATEX_CITATION)
    } else {
        cited_keys(&MARKDOWN_CODE.replace_all(text, ""), &MARKDOWN_CITATION)
    }
}

fn cited_keys(text: &str, citation: &Regex) -> BTreeSet<String> {
    let mut keys = BTreeSet::new();
    for found in citation.captures_iter(text) {
        let Some(group) = found.iter().skip(1).flatten().next() else { continue };
        let list = OPTIONAL_ARGUMENT.replace_all(group.as_str(), "");
        for key in list.split([',', '{', '}']).map(str::trim) {
            // `*` stands for every entry, and `#1` for a macro's argument.
            if !key.is_empty() && key != "*" && !key.starts_with('#') {
                keys.insert(key.to_owned());
            }
        }
    }
    keys
}
