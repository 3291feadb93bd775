//! Routes for systems, which the API calls scenarios.

use axum::Json;
use axum::extract::{Path, Query};
use longhaul_core::system::System;
use longhaul_core::topology::Topology;
use longhaul_engine::admin::{Config, Demo, PackageKind, SystemOrigin};
use longhaul_store::blocking;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::names::name_is_taken;
use super::packages::{Installed, PackageSource, install, uninstall};
use super::{CreateQuery, NamePath, Routes, WorkspaceQuery};
use crate::auth::{Admin, Caller};
use crate::error::{ApiError, DONE, Done, JsonResult};
use crate::paging::{Page, Paging};

pub(super) fn routes() -> Routes {
    let one = route!(
        get_with(get_scenario, "Get a system, with its source and agents")
            .put_with(save_scenario, "Check a system and save it")
            .delete_with(delete_scenario, "Delete one of your systems")
    );
    Routes::new()
        .api_route(
            "/api/scenarios",
            route!(
                get_with(list_scenarios, "List the systems")
                    .post_with(install_scenarios, "Install systems from a git repository or a folder")
            ),
        )
        .api_route("/api/scenarios/{name}", one)
        .api_route("/api/scenario-checks", route!(post_with(check_scenario, "Check a system without saving it")))
}

#[derive(Serialize, JsonSchema)]
struct Scenario {
    name: String,
    description: String,
    /// `one agent`, `hierarchy`, or the kind of its topology.
    kind: String,
    /// `built_in`, `shared` by the admin, `own` or `workspace`.
    origin: &'static str,
    editable: bool,
    demo: bool,
    /// Why it cannot run.
    problem: Option<String>,
}

fn origin_name(caller: &Caller, config: &Config, origin: &SystemOrigin) -> &'static str {
    match origin {
        SystemOrigin::BuiltIn(_) => "built_in",
        SystemOrigin::File(file) if file.starts_with(config.own_packages(PackageKind::System)) => "own",
        SystemOrigin::File(_) if caller.is_admin() => "workspace",
        SystemOrigin::File(_) => "shared",
    }
}

/// Loads a system and describes it. One that cannot be loaded is empty, and its `problem` says why.
fn load(caller: &Caller, config: &Config, name: &str, origin: &SystemOrigin) -> (Scenario, System) {
    let origin = origin_name(caller, config, origin);
    let (system, problem) = match config.system(Some(name)) {
        Ok(system) => (system, None),
        Err(error) => (System::default(), Some(error.to_string())),
    };
    let scenario = Scenario {
        name: name.to_owned(),
        description: system.description.clone(),
        kind: system.kind(),
        origin,
        editable: origin == "own",
        demo: origin == "built_in" && Demo::check(name).is_ok(),
        problem,
    };
    (scenario, system)
}

async fn list_scenarios(
    caller: Caller,
    Query(query): Query<WorkspaceQuery>,
    Query(paging): Query<Paging>,
) -> JsonResult<Page<Scenario>> {
    blocking(move || {
        let config = caller.config(query.workspace.as_deref())?;
        // Only the systems on this page are loaded.
        let Json(page) = paging.page_of(config.systems())?;
        let mut items = Vec::new();
        for (name, origin) in &page.items {
            let (scenario, _) = load(&caller, &config, name, origin);
            items.push(scenario);
        }
        Ok(Json(Page { items, next: page.next }))
    })
    .await
}

#[derive(Serialize, JsonSchema)]
struct ScenarioDetail {
    #[serde(flatten)]
    scenario: Scenario,
    /// The YAML.
    source: String,
    /// Of this version of the source.
    revision: String,
    /// The agent that the user talks to, unless a topology leads.
    entry: Option<String>,
    topology: Option<String>,
    /// The entry, or the topology's agents.
    tops: Vec<String>,
    agents: Vec<Agent>,
}

#[derive(Serialize, JsonSchema)]
struct Agent {
    name: String,
    description: String,
    model: Option<String>,
    tools: Vec<String>,
    /// The agents that it may call.
    calls: Vec<String>,
    judge: Option<String>,
}

async fn get_scenario(
    caller: Caller,
    Path(NamePath { name }): Path<NamePath>,
    Query(query): Query<WorkspaceQuery>,
) -> JsonResult<ScenarioDetail> {
    let config = caller.config(query.workspace.as_deref())?;
    let name = name.to_lowercase();
    let origin =
        config.systems().remove(&name).ok_or_else(|| ApiError::not_found(format!("There is no system {name}.")))?;
    let (scenario, system) = load(&caller, &config, &name, &origin);

    let has_entry = system.topology.is_none() && !system.entry.is_empty();
    let entry = if has_entry { Some(system.entry.clone()) } else { None };
    let tops: Vec<String> = match &system.topology {
        Some(topology) => topology.agents().into_iter().map(str::to_owned).collect(),
        None => entry.iter().cloned().collect(),
    };
    let (source, revision) = config.masked_system(&origin)?;
    Ok(Json(ScenarioDetail {
        scenario,
        source,
        revision,
        entry,
        topology: system.topology.as_ref().map(Topology::outline),
        tops,
        agents: system.agents.iter().map(|(name, agent)| describe_agent(&system, name, agent)).collect(),
    }))
}

fn describe_agent(system: &System, name: &str, agent: &longhaul_core::system::Agent) -> Agent {
    let (calls, tools) = agent.tools.iter().cloned().partition(|tool| system.agents.contains_key(tool));
    Agent {
        name: name.to_owned(),
        description: agent.description.clone(),
        model: agent.acting_model().map(str::to_owned),
        tools,
        calls,
        judge: agent.judge.clone(),
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Draft {
    name: String,
    source: String,
    /// As for saving.
    revision: Option<String>,
}

#[derive(Serialize, JsonSchema)]
struct Problems {
    problems: Vec<String>,
}

/// Checks `source` as the successor of a `revision`, or else as a system in the user's home. With `saves`, stores it.
fn submit(
    config: &Config,
    name: &str,
    source: &str,
    revision: Option<&str>,
    saves: bool,
) -> longhaul_engine::Result<()> {
    match revision {
        Some(revision) => config.revise_system(name, source, revision, saves),
        None => config.submit_system(name, source, saves),
    }
}

async fn check_scenario(caller: Caller, Json(Draft { name, source, revision }): Json<Draft>) -> JsonResult<Problems> {
    let config = caller.config(None)?;
    let problems = match blocking(move || submit(&config, &name, &source, revision.as_deref(), false)).await {
        Ok(()) => Vec::new(),
        Err(error) => error.to_string().lines().map(str::to_owned).collect(),
    };
    Ok(Json(Problems { problems }))
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Source {
    source: String,
    /// Of the version that was read. If it is given, only that version is replaced, in the file that it came from.
    revision: Option<String>,
}

/// Whether saving `name` would replace one of the caller's systems. A built-in or shared one is only hidden by it.
fn is_taken(caller: &Caller, config: &Config, name: &str) -> bool {
    match config.systems().remove(&name.to_lowercase()) {
        Some(SystemOrigin::File(file)) => {
            caller.is_admin() || file.starts_with(config.own_packages(PackageKind::System))
        }
        _ => false,
    }
}

async fn save_scenario(
    caller: Caller,
    Path(NamePath { name }): Path<NamePath>,
    Query(CreateQuery { create }): Query<CreateQuery>,
    Json(Source { source, revision }): Json<Source>,
) -> JsonResult<Done> {
    blocking(move || {
        let _guard = caller.editing.lock();
        let config = caller.config(None)?;
        if create && is_taken(&caller, &config, &name) {
            return Err(name_is_taken());
        }
        submit(&config, &name, &source, revision.as_deref(), true)?;
        DONE
    })
    .await
}

async fn install_scenarios(Admin(caller): Admin, Json(source): Json<PackageSource>) -> JsonResult<Installed> {
    blocking(move || install(&caller, PackageKind::System, source)).await
}

async fn delete_scenario(caller: Caller, Path(NamePath { name }): Path<NamePath>) -> JsonResult<Done> {
    uninstall(&caller, PackageKind::System, &name)
}
