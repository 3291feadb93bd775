//! Removing the line numbers that a model copied along with the text.

use std::sync::LazyLock;

use regex::Regex;

/// As `cat -n`, compilers, other agents' tools and this one's messages number lines. An empty line may have lost the
/// white space after its number.
static STYLES: LazyLock<Vec<Regex>> = LazyLock::new(|| {
    let separators = [":(?: |$)", ":", "(?:\t|$)", r" *\|(?: |$)", r"\|", "→"];
    separators.iter().filter_map(|separator| Regex::new(&format!("^ *([0-9]+){separator}")).ok()).collect()
});

/// `old` and `new` without their numbers, for each style of numbering that every line of `old` has.
pub(super) fn without_numbers<'a>(old: &[&'a str], new: &[&'a str]) -> Vec<(Vec<&'a str>, Vec<&'a str>)> {
    let grep = old.iter().find_map(|line| grep_style(line));
    STYLES.iter().chain(&grep).filter_map(|style| strip(style, old, new)).collect()
}

/// The style of `path:12:`, and of `path-13-` for the lines around a match, if `line` starts with the former.
fn grep_style(line: &str) -> Option<Regex> {
    let (path, rest) = line.split_once(':')?;
    let (number, _) = rest.split_once(':')?;
    number.parse::<usize>().ok()?;
    Regex::new(&format!("^{}[:-]([0-9]+)[:-]", regex::escape(path))).ok()
}

fn strip<'a>(style: &Regex, old: &[&'a str], new: &[&'a str]) -> Option<(Vec<&'a str>, Vec<&'a str>)> {
    let mut numbers = Vec::new();
    let mut bare_old = Vec::new();
    for &line in old {
        if line.trim().is_empty() {
            bare_old.push(line);
            continue;
        }
        let (number, rest) = split(style, line)?;
        numbers.push(number);
        bare_old.push(rest);
    }
    // A number far from these is part of the new text, such as a key in a mapping.
    let first = *numbers.first()?;
    let last = numbers.last()?.saturating_add(new.len());
    let bare_new = new.iter().map(|&line| match split(style, line) {
        Some((number, rest)) if (first..=last).contains(&number) => rest,
        _ => line,
    });
    Some((bare_old, bare_new.collect()))
}

fn split<'a>(style: &Regex, line: &'a str) -> Option<(usize, &'a str)> {
    let found = style.captures(line)?;
    let number = found.get(1)?.as_str().parse().ok()?;
    Some((number, &line[found.get(0)?.end()..]))
}
