//! `systems`: listing, drawing and checking them, and writing a new one.

use std::io::{self, Write};
use std::path::Path;
use std::process::ExitCode;

use anyhow::{Context, Result, bail};
use longhaul_core::system::{BUILT_IN, System};
use longhaul_core::text::{self, is_name};
use longhaul_engine::admin::{Config, PackageKind, SystemOrigin};
use serde_json::{Value, json};

use super::packages::package;
use crate::args::{SystemsAction, absolute_system};
use crate::context::CliContext;
use crate::{exit, view};

const TEMPLATE: &str = include_str!("../../data/new-system.yaml");
const SCHEMA_FILE: &str = "system.schema.json";
const DESCRIPTION_CHARACTERS: usize = 100;

pub(super) fn systems(cli: &CliContext, action: Option<SystemsAction>) -> Result<ExitCode> {
    let config = cli.config(&[])?;
    match action.unwrap_or(SystemsAction::List) {
        SystemsAction::List => list(cli, &config),
        SystemsAction::Show { system } => show(cli, &config, system),
        SystemsAction::Schema => {
            view::print_line(&serde_json::to_string_pretty(&System::schema())?)?;
            Ok(ExitCode::SUCCESS)
        }
        SystemsAction::Check { system: Some(named) } => check(cli, &config, vec![absolute_system(named)]),
        SystemsAction::Check { system: None } => check(cli, &config, config.systems().into_keys().collect()),
        SystemsAction::Package(action) => package(cli, &config, PackageKind::System, action),
        SystemsAction::New { name, from, home } => create(cli, &config, &name, from, home),
    }
}

fn list(cli: &CliContext, config: &Config) -> Result<ExitCode> {
    let [home, _] = config.system_folders();
    let mut rows = Vec::new();
    let mut objects = Vec::new();
    for (name, origin) in config.systems() {
        let (from, file) = match &origin {
            SystemOrigin::BuiltIn(_) => ("built_in", None),
            SystemOrigin::File(file) if file.starts_with(&home) => ("home", Some(file)),
            SystemOrigin::File(file) => ("workspace", Some(file)),
        };
        let mut object =
            json!({"name": name, "kind": null, "from": from, "file": file, "description": "", "problem": null});
        let from = from.replace('_', " ");

        let loaded = config.system(Some(&name));
        match loaded {
            Ok(system) => {
                object["kind"] = json!(system.kind());
                object["description"] = json!(system.description);
                rows.push(vec![name, system.kind(), from, text::brief(&system.description, DESCRIPTION_CHARACTERS)]);
            }
            Err(error) => {
                object["problem"] = json!(error.to_string());
                let hint = format!("See: longhaul systems check {name}");
                rows.push(vec![name, "broken".to_owned(), from, hint]);
            }
        }
        objects.push(object);
    }

    if cli.json {
        view::print_json(&objects)?;
    } else {
        view::print_table(&["NAME", "KIND", "FROM", "DESCRIPTION"], rows)?;
    }
    Ok(ExitCode::SUCCESS)
}

fn show(cli: &CliContext, config: &Config, named: Option<String>) -> Result<ExitCode> {
    let named = named.map(absolute_system);
    let system = config.system(named.as_deref())?;
    if cli.json {
        view::print_json(&system)?;
    } else {
        view::print_text(&view::system_tree(&system))?;
    }
    Ok(ExitCode::SUCCESS)
}

fn check(cli: &CliContext, config: &Config, names: Vec<String>) -> Result<ExitCode> {
    let mut checked: Vec<(String, Vec<String>)> = Vec::new();
    for name in names {
        let problems = match config.system(Some(&name)) {
            Ok(system) => {
                print_warnings(&system);
                Vec::new()
            }
            Err(error) => error.to_string().lines().map(str::to_owned).collect(),
        };
        checked.push((name, problems));
    }

    if cli.json {
        let objects: Vec<Value> =
            checked.iter().map(|(name, problems)| json!({"system": name, "problems": problems})).collect();
        view::print_json(&objects)?;
    } else {
        for (name, problems) in &checked {
            let text = if problems.is_empty() { format!("{name}: no problems") } else { problems.join("\n") };
            view::print_text(&text)?;
        }
    }
    Ok(exit::success_if(checked.iter().all(|(_, problems)| problems.is_empty())))
}

/// Only a system that was read from InfiAgent's files has warnings.
fn print_warnings(system: &System) {
    let Some(foreign) = &system.foreign else { return };
    for warning in &foreign.warnings {
        view::remark(warning);
    }
}

fn create(cli: &CliContext, config: &Config, name: &str, from: Option<String>, in_home: bool) -> Result<ExitCode> {
    if !is_name(name) {
        bail!("A new system's name is ASCII letters, digits, _ and -, starting with a letter.");
    }
    let [home, workspace] = config.system_folders();
    let folder = if in_home { home } else { workspace };
    let known = config.systems();
    if let Some(SystemOrigin::File(file)) = known.get(&name.to_lowercase())
        && file.starts_with(&folder)
    {
        bail!("{} exists already.", file.display());
    }

    let body = match from {
        Some(from) => built_in_body(&from).context("--from takes a built-in system; `longhaul systems` lists them.")?,
        None => TEMPLATE,
    };
    let file = folder.join(format!("{name}.yaml"));
    let content = format!("# yaml-language-server: $schema={SCHEMA_FILE}\nname: {name}\n{body}");
    write_with_schema(&folder, &file, &content).with_context(|| format!("Cannot write {}", file.display()))?;

    let text = format!(
        "Wrote {}. Edit it, then:\n  longhaul systems check {name}\n  longhaul run --system {name} TASK",
        file.display()
    );
    cli.acknowledge(&text, &json!({"system": name, "file": file}))
}

/// A built-in system's file without its first line, which names it.
fn built_in_body(name: &str) -> Option<&'static str> {
    let &(_, source) = BUILT_IN.iter().find(|(known, _)| *known == name)?;
    let (_, body) = source.split_once('\n')?;
    Some(body)
}

/// Writes a new system's file, and beside it the schema that editors check it against.
fn write_with_schema(folder: &Path, file: &Path, content: &str) -> io::Result<()> {
    std::fs::create_dir_all(folder)?;
    std::fs::write(folder.join(SCHEMA_FILE), serde_json::to_vec_pretty(&System::schema())?)?;
    std::fs::File::create_new(file)?.write_all(content.as_bytes())
}
