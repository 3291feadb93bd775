//! A suite's file.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Component, Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use include_dir::{Dir, include_dir};
use longhaul_core::{text, yaml};
use longhaul_engine::{Runtime, Status};
use serde::Deserialize;
use serde_json::{Value, json};

use super::answers;
use super::checks::Check;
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

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Case {
    pub(super) name: String,
    pub(super) task: String,
    system: Option<String>,
    #[serde(default)]
    settings: BTreeMap<String, Value>,
    folder: Option<PathBuf>,
    #[serde(default)]
    files: BTreeMap<String, String>,
    /// The files that must be unchanged at the end.
    #[serde(default)]
    pub(super) keep: Vec<String>,
    pub(super) checks: Vec<Check>,
    pub(super) status: Option<Status>,
    /// A script, or its file.
    script: Option<Value>,
    /// The suite's folder.
    #[serde(skip)]
    base: PathBuf,
}

pub(super) fn list(as_json: bool) -> Result<()> {
    let names = BUILT_IN.files().filter_map(|file| file.path().file_stem()?.to_str());
    let suites = names.map(|name| Suite::load(name, &[])).collect::<Result<Vec<_>>>()?;
    if as_json {
        let object =
            |suite: &Suite| json!({"name": suite.name, "cases": suite.cases.len(), "description": suite.description});
        return view::print_json(&Value::from_iter(suites.iter().map(object)));
    }
    let rows = suites
        .into_iter()
        .map(|suite| vec![suite.name, suite.cases.len().to_string(), suite.description.unwrap_or_default()]);
    view::print_table(&["SUITE", "CASES", "DESCRIPTION"], rows.collect())
}

fn read(file: &Path) -> Result<String> {
    Ok(text::decode(&std::fs::read(file).with_context(|| format!("Cannot read {}", file.display()))?).0.into_owned())
}

impl Suite {
    /// A file, or else a built-in suite. With `only`, just those cases.
    pub(super) fn load(named: &str, only: &[String]) -> Result<Self> {
        let (file, built_in) =
            (Path::new(named), BUILT_IN.get_file(format!("{named}.yaml")).and_then(|file| file.contents_utf8()));
        let source = match built_in {
            _ if file.is_file() => read(file)?,
            Some(source) => source.to_owned(),
            None => bail!("{named} is neither a file nor a built-in suite. `longhaul eval` lists those."),
        };
        let mut suite: Self = yaml::parse(named, &source)?;
        (suite.name, suite.source) = (file.file_stem().unwrap_or_default().to_string_lossy().into_owned(), source);
        let (base, mut names) =
            (std::path::absolute(file)?.parent().map(Path::to_owned).unwrap_or_default(), BTreeSet::new());
        for case in &mut suite.cases {
            case.base.clone_from(&base);
            case.system = case.system.take().or(suite.system.clone());
            case.settings = suite.settings.clone().into_iter().chain(std::mem::take(&mut case.settings)).collect();
            // It names a folder, and some file systems ignore case.
            ensure!(names.insert(case.name.to_lowercase()), "{named}: two cases are called {}.", case.name);
            case.validate().with_context(|| format!("{named}, case {}", case.name))?;
            suite.answer_files.extend(case.answer_files());
        }
        if file.is_file() {
            suite.answer_files.push(file.to_owned());
            // A repository's history has the file too.
            suite.answer_files.extend(base.ancestors().map(|folder| folder.join(".git")));
        }
        if let Some(unknown) = only.iter().find(|name| !suite.cases.iter().any(|case| case.name == **name)) {
            bail!("{named} has no case {unknown}. Its cases are: {}.", Vec::from_iter(names).join(", "));
        }
        suite.cases.retain(|case| only.is_empty() || only.contains(&case.name));
        ensure!(!suite.cases.is_empty(), "{named} has no cases.");
        Ok(suite)
    }
}

fn copy_folder(from: &Path, to: &Path) -> std::io::Result<()> {
    std::fs::create_dir_all(to)?;
    for entry in std::fs::read_dir(from)? {
        let entry = entry?;
        let target = to.join(entry.file_name());
        #[cfg(unix)]
        if entry.file_type()?.is_symlink() {
            std::os::unix::fs::symlink(entry.path().read_link()?, target)?;
            continue;
        }
        if entry.file_type()?.is_dir() {
            copy_folder(&entry.path(), &target)?
        } else {
            std::fs::copy(entry.path(), target).map(drop)?
        }
    }
    Ok(())
}

fn hash_folder(folder: &Path, hasher: &mut blake3::Hasher) -> std::io::Result<()> {
    let mut entries = std::fs::read_dir(folder)?.collect::<std::io::Result<Vec<_>>>()?;
    entries.sort_by_key(std::fs::DirEntry::file_name);
    for entry in entries {
        hasher.update(entry.file_name().as_encoded_bytes());
        if entry.file_type()?.is_dir() {
            hash_folder(&entry.path(), hasher)?
        } else if entry.file_type()?.is_file() {
            hasher.update_reader(std::fs::File::open(entry.path())?).map(drop)?
        }
    }
    Ok(())
}

impl Case {
    fn validate(&self) -> Result<()> {
        let is_plain = |letter: char| letter.is_alphanumeric() || "-_".contains(letter);
        ensure!(!self.name.is_empty() && self.name.chars().all(is_plain), "a name is made of letters, digits, - and _");
        ensure!(!self.task.trim().is_empty(), "its task is empty");
        let names_model = self
            .settings
            .keys()
            .any(|key| ["model", "model.id", "roles", "roles.act", "tiers", "tiers.default"].contains(&key.as_str()));
        ensure!(!names_model, "a suite does not choose the model; --model does");
        ensure!(!self.checks.is_empty(), "it needs at least one check");
        ensure!(self.folder.as_ref().is_none_or(|folder| self.base.join(folder).is_dir()), "its `folder` is not there");
        let leaves = |path: &&String| {
            !Path::new(path).components().all(|part| matches!(part, Component::Normal(_) | Component::CurDir))
        };
        if let Some(path) = self
            .files
            .keys()
            .chain(&self.keep)
            .chain(self.checks.iter().filter_map(|check| check.file.as_ref()))
            .find(leaves)
        {
            bail!("{path} leads out of the case's folder");
        } else if let Some(path) = self.keep.iter().find(|path| self.original(path).is_none()) {
            bail!("`keep` names {path}, which is not among its files");
        }
        self.checks.iter().try_for_each(Check::validate)
    }

    /// Makes sure that it can start, and returns a mark of all that it starts from besides the suite's own text.
    pub(super) fn ready(&self, runtime: &Runtime, is_scripted: bool) -> Result<Value> {
        let (scratch, script, mut files) = (tempfile::tempdir()?, self.script()?, blake3::Hasher::new());
        ensure!(script.is_some() || !is_scripted, "it has no `script`");
        self.lay_out(scratch.path())?;
        hash_folder(scratch.path(), &mut files)?;
        let system = runtime.config(scratch.path(), &self.flags()).and_then(|config| config.system(None));
        let system = system.map_err(|error| anyhow::anyhow!(error.to_string().replace("--set ", "")))?;
        Ok(json!([script, system, files.finalize().to_hex().as_str()]))
    }

    /// Its script's file, and what its checks name in the suite's folder, unless the agent needs that for its task.
    fn answer_files(&self) -> Vec<PathBuf> {
        let mut files = Vec::new();
        if let Some(Value::String(script)) = &self.script {
            files.push(self.base.join(script));
        }
        let Ok(base) = dunce::canonicalize(&self.base) else { return files };
        let commands = self.checks.iter().filter_map(|check| check.command.as_deref());
        for path in commands.flat_map(answers::paths_in) {
            let is_the_suite_s = dunce::canonicalize(&path).is_ok_and(|real| real.starts_with(&base));
            let is_needed = self.task.contains(&*path.to_string_lossy()) || answers::is_on_search_path(&path);
            if is_the_suite_s && !is_needed {
                files.push(path);
            }
        }
        files
    }

    /// A starting file's content.
    pub(super) fn original(&self, path: &str) -> Option<Vec<u8>> {
        let in_folder = || std::fs::read(self.base.join(self.folder.as_ref()?).join(path)).ok();
        self.files.get(path).map(|content| content.clone().into_bytes()).or_else(in_folder)
    }

    pub(super) fn lay_out(&self, to: &Path) -> Result<()> {
        std::fs::create_dir_all(to)?;
        if let Some(folder) = self.folder.as_ref().map(|folder| self.base.join(folder)) {
            ensure!(
                !to.canonicalize()?.starts_with(folder.canonicalize()?),
                "The trials cannot go inside the case's own folder."
            );
            copy_folder(&folder, to).with_context(|| format!("Cannot copy {}", folder.display()))?;
        }
        for (path, content) in &self.files {
            let file = to.join(path);
            std::fs::create_dir_all(file.parent().unwrap_or(to)).and_then(|()| std::fs::write(&file, content))?;
        }
        Ok(())
    }

    pub(super) fn script(&self) -> Result<Option<String>> {
        self.script
            .as_ref()
            .map(|script| script.as_str().map_or_else(|| Ok(script.to_string()), |file| read(&self.base.join(file))))
            .transpose()
    }

    /// As `KEY=VALUE`. Nobody is there to approve.
    pub(super) fn flags(&self) -> Vec<String> {
        let beside = |system: &String| {
            Some(self.base.join(system)).filter(|path| system.contains(['/', '\\', '.']) && path.exists())
        };
        let system = self.system.iter().map(|system| {
            format!("system={}", beside(system).map_or(system.clone(), |path| path.display().to_string()))
        });
        let own = self
            .settings
            .iter()
            .map(|(key, value)| format!("{key}={}", value.as_str().map_or_else(|| value.to_string(), str::to_owned)));
        ["approve=all", "context.recent_runs=0"].map(String::from).into_iter().chain(system).chain(own).collect()
    }
}
