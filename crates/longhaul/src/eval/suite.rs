//! A suite: a YAML file of cases, the user's own or built in.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use include_dir::{Dir, include_dir};
use longhaul_core::yaml;
use serde::Deserialize;
use serde_json::{Value, json};

use super::case::Case;
use super::files::read_text;
use crate::view;

static BUILT_IN: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/evals");

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Suite {
    #[serde(skip)]
    pub(super) name: String,
    #[serde(skip)]
    pub(super) source: String,
    /// Its file, and the others that tell how its cases are solved or judged.
    #[serde(skip)]
    pub(super) answer_files: Vec<PathBuf>,
    description: Option<String>,
    system: Option<String>,
    #[serde(default)]
    settings: BTreeMap<String, Value>,
    pub(super) cases: Vec<Case>,
}

impl Suite {
    /// Loads a file, or else a built-in suite. With `only`, it keeps just those cases.
    pub(super) fn load(named: &str, only: &[String]) -> Result<Self> {
        let file = Path::new(named);
        let source = read_source(named)?;
        let mut suite: Self = yaml::parse(named, &source)?;
        suite.name = file.file_stem().unwrap_or_default().to_string_lossy().into_owned();
        suite.source = source;

        let folder = std::path::absolute(file)?.parent().map(Path::to_owned).unwrap_or_default();
        let mut names = BTreeSet::new();
        for case in &mut suite.cases {
            case.inherit(&folder, suite.system.as_deref(), &suite.settings);
            // A case's name becomes a folder's, and some file systems ignore case.
            let is_unique = names.insert(case.name.to_lowercase());
            ensure!(is_unique, "{named}: two cases are called {}.", case.name);
            case.validate().with_context(|| format!("{named}, case {}", case.name))?;
            suite.answer_files.extend(case.answer_files());
        }
        if file.is_file() {
            suite.answer_files.push(file.to_owned());
            // A repository's history has the file too.
            suite.answer_files.extend(folder.ancestors().map(|ancestor| ancestor.join(".git")));
        }

        if let Some(unknown) = only.iter().find(|name| !suite.has_case(name)) {
            let names: Vec<String> = names.into_iter().collect();
            bail!("{named} has no case {unknown}. Its cases are: {}.", names.join(", "));
        }
        if !only.is_empty() {
            suite.cases.retain(|case| only.contains(&case.name));
        }
        ensure!(!suite.cases.is_empty(), "{named} has no cases.");
        Ok(suite)
    }

    fn has_case(&self, name: &str) -> bool {
        self.cases.iter().any(|case| case.name == name)
    }
}

fn read_source(named: &str) -> Result<String> {
    let file = Path::new(named);
    if file.is_file() {
        return read_text(file);
    }
    match BUILT_IN.get_file(format!("{named}.yaml")).and_then(|file| file.contents_utf8()) {
        Some(source) => Ok(source.to_owned()),
        None => bail!("{named} is neither a file nor a built-in suite. `longhaul eval` lists those."),
    }
}

/// Prints the built-in suites.
pub(super) fn list(as_json: bool) -> Result<()> {
    let names = BUILT_IN.files().filter_map(|file| file.path().file_stem()?.to_str());
    let suites = names.map(|name| Suite::load(name, &[])).collect::<Result<Vec<_>>>()?;
    if as_json {
        let objects: Vec<Value> = suites
            .iter()
            .map(|suite| json!({"name": suite.name, "cases": suite.cases.len(), "description": suite.description}))
            .collect();
        return view::print_json(&objects);
    }

    let rows = suites
        .into_iter()
        .map(|suite| vec![suite.name, suite.cases.len().to_string(), suite.description.unwrap_or_default()]);
    view::print_table(&["SUITE", "CASES", "DESCRIPTION"], rows.collect())
}
