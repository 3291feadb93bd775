//! `systems`: list, show, check and start them.

use std::io::Write;
use std::process::ExitCode;

use anyhow::{Context, Result, bail};
use longhaul_core::system::{System, is_name};
use longhaul_core::text;
use longhaul_engine::{Config, Kind, Origin};
use serde_json::json;

use super::Place;
use crate::args::{SystemsAction, anchored_system};
use crate::view;

const TEMPLATE: &str = include_str!("../../data/new-system.yaml");
const SCHEMA_FILE: &str = "system.schema.json";
const DESCRIPTION_CHARACTERS: usize = 100;

pub(super) fn systems(place: &Place, action: Option<SystemsAction>) -> Result<ExitCode> {
    let config = place.config(&[])?;
    let load = |named: Option<String>| config.system(named.map(anchored_system).as_deref());
    match action.unwrap_or(SystemsAction::List) {
        SystemsAction::List => list(place, &config)?,
        SystemsAction::Show { system } if place.json => view::print_json(&load(system)?)?,
        SystemsAction::Show { system } => view::print_text(&view::system_tree(&load(system)?))?,
        SystemsAction::Schema => view::print_line(&serde_json::to_string_pretty(&System::schema())?)?,
        SystemsAction::Check { system: Some(named) } => return check(place, &config, vec![anchored_system(named)]),
        SystemsAction::Check { system: None } => return check(place, &config, config.systems().into_keys().collect()),
        SystemsAction::Package(action) => return super::skills::package(place, &config, Kind::System, action),
        SystemsAction::New { name, from, home } => return new(place, &config, &name, from, home),
    }
    Ok(ExitCode::SUCCESS)
}

fn list(place: &Place, config: &Config) -> Result<()> {
    let [home, _] = config.system_folders();
    let (mut rows, mut objects) = (Vec::new(), Vec::new());
    for (name, origin) in config.systems() {
        let (from, file) = match &origin {
            Origin::BuiltIn(_) => ("built_in", None),
            Origin::File(file) => (if file.starts_with(&home) { "home" } else { "workspace" }, Some(file)),
        };
        let (system, problem) = config
            .system(Some(&name))
            .map_or_else(|error| (System::default(), Some(error.to_string())), |system| (system, None));
        let kind = system.kind();
        objects.push(json!({"name": name, "kind": problem.is_none().then_some(&kind), "from": from, "file": file, "description": system.description, "problem": problem}));
        rows.push(match problem {
            None => vec![name, kind, from.replace('_', " "), text::brief(&system.description, DESCRIPTION_CHARACTERS)],
            Some(_) => {
                vec![
                    name.clone(),
                    "broken".to_owned(),
                    from.replace('_', " "),
                    format!("See: longhaul systems check {name}"),
                ]
            }
        });
    }
    if place.json {
        view::print_json(&objects)
    } else {
        view::print_table(&["NAME", "KIND", "FROM", "DESCRIPTION"], rows)
    }
}

fn check(place: &Place, config: &Config, names: Vec<String>) -> Result<ExitCode> {
    let problems = |name: &String| {
        config.system(Some(name)).err().map(|error| Vec::from_iter(error.to_string().lines().map(str::to_owned)))
    };
    let checked = Vec::from_iter(names.iter().map(|name| (name, problems(name).unwrap_or_default())));
    let foreign = names.iter().filter_map(|name| config.system(Some(name)).ok()?.foreign);
    foreign.flat_map(|foreign| foreign.warnings).for_each(|warning| view::remark(&warning));
    if place.json {
        view::print_json(&Vec::from_iter(
            checked.iter().map(|(name, problems)| json!({"system": name, "problems": problems})),
        ))?;
    } else {
        for (name, problems) in &checked {
            view::print_text(&if problems.is_empty() { format!("{name}: no problems") } else { problems.join("\n") })?;
        }
    }
    Ok(if checked.iter().all(|(_, problems)| problems.is_empty()) { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

fn new(place: &Place, config: &Config, name: &str, from: Option<String>, in_home: bool) -> Result<ExitCode> {
    if !is_name(name) {
        bail!("A new system's name is ASCII letters, digits, _ and -, starting with a letter.");
    }
    let [home, workspace] = config.system_folders();
    let (folder, known) = (if in_home { home } else { workspace }, config.systems());
    if let Some(Origin::File(file)) = known
        .get(&name.to_lowercase())
        .filter(|origin| matches!(origin, Origin::File(file) if file.starts_with(&folder)))
    {
        bail!("{} exists already.", file.display());
    }
    let body = match from.map(|from| longhaul_core::system::BUILT_IN.iter().find(|(known, _)| *known == from)) {
        None => TEMPLATE,
        Some(found) => found
            .and_then(|(_, source)| Some(source.split_once('\n')?.1))
            .context("--from takes a built-in system; `longhaul systems` lists them.")?,
    };
    let file = folder.join(format!("{name}.yaml"));
    let write = || {
        std::fs::create_dir_all(&folder)?;
        std::fs::write(folder.join(SCHEMA_FILE), serde_json::to_vec_pretty(&System::schema())?)?;
        write!(std::fs::File::create_new(&file)?, "# yaml-language-server: $schema={SCHEMA_FILE}\nname: {name}\n{body}")
    };
    write().with_context(|| format!("Cannot write {}", file.display()))?;
    let next = format!(
        "Wrote {}. Edit it, then:\n  longhaul systems check {name}\n  longhaul run --system {name} TASK",
        file.display()
    );
    place.acknowledge(&next, &json!({"system": name, "file": file}))
}
