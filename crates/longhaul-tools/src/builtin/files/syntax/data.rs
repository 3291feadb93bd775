//! The syntax of data formats, by their own parsers.

use roxmltree::{Document, Error as XmlError, ParsingOptions};
use serde::de::IgnoredAny;
use serde_json::Value;

use super::Syntax;

/// Parts of the paths of `.json` files whose readers allow comments and trailing commas.
const LENIENT_JSON: [&str; 12] = [
    "tsconfig",
    "jsconfig",
    ".vscode/",
    ".zed/",
    "devcontainer",
    "eslintrc",
    "babelrc",
    "tslint",
    "typedoc",
    "appsettings",
    "launchsettings",
    "deno.json",
];

pub(super) fn json(name: &str, source: &str) -> Syntax {
    // Skipping values has no limit on depth or on the size of numbers, but building them gives a clearer error.
    let Err(skipping) = serde_json::from_str::<IgnoredAny>(source) else { return Syntax::Valid };
    let error = match serde_json::from_str::<Value>(source) {
        Err(building) if building.line() == skipping.line() => building,
        _ => skipping,
    };
    let message = error.to_string();
    let problem = message.split(" at line ").next().unwrap_or_default();
    let line = source.lines().nth(error.line().saturating_sub(1)).unwrap_or_default();
    let is_extension = problem == "trailing comma" || line.contains("//") || line.contains("/*");
    if is_extension && LENIENT_JSON.iter().any(|part| name.contains(*part)) {
        return Syntax::Unknown;
    }
    Syntax::Invalid { line: error.line(), problem: problem.to_owned() }
}

pub(super) fn yaml(source: &str) -> Syntax {
    let Err(error) = longhaul_core::yaml::check_syntax(source) else { return Syntax::Valid };
    // A Helm or Jinja template is YAML only once it is filled in. A workflow's `${{` is YAML as it stands.
    let is_template = source.contains("{%") || source.replace("${{", "").contains("{{");
    match error.line {
        Some(line) if !is_template => Syntax::Invalid { line: line as usize, problem: error.problem },
        _ => Syntax::Unknown,
    }
}

pub(super) fn toml(source: &str) -> Syntax {
    let Err(error) = toml::de::DeTable::parse(source) else { return Syntax::Valid };
    match error.span() {
        Some(span) if !error.message().contains("recurs") => {
            let breaks = source.bytes().take(span.start).filter(|byte| *byte == b'\n').count();
            Syntax::Invalid { line: breaks + 1, problem: error.message().to_owned() }
        }
        _ => Syntax::Unknown,
    }
}

pub(super) fn xml(source: &str) -> Syntax {
    // Entities can expand to far more than the file's size.
    if source.contains("<!ENTITY") {
        return Syntax::Unknown;
    }
    let options = ParsingOptions { allow_dtd: true, ..ParsingOptions::default() };
    let Err(error) = Document::parse_with_options(source, options) else { return Syntax::Valid };
    let line = match &error {
        // Another file may declare these.
        XmlError::UnknownNamespace(..) => return Syntax::Unknown,
        XmlError::UnknownEntityReference(..) if source.contains("<!DOCTYPE") => return Syntax::Unknown,
        XmlError::NodesLimitReached | XmlError::AttributesLimitReached | XmlError::NamespacesLimitReached => {
            return Syntax::Unknown;
        }
        XmlError::UnclosedRootNode | XmlError::UnexpectedEndOfStream => source.lines().count(),
        _ => error.pos().row as usize,
    };
    Syntax::Invalid { line, problem: error.to_string() }
}
