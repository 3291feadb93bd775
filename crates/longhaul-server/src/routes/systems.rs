//! Systems, which the API calls scenarios.

use axum::Json;
use axum::extract::{Path, Query};
use longhaul_core::system::System;
use longhaul_core::topology::Topology;
use longhaul_engine::{Config, Demo, Kind, Origin};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::skills::{Installed, PackageSource, install};
use super::users::name_is_taken;
use super::{Creating, Name, Place, Routes};
use crate::app::blocking;
use crate::auth::{Admin, Caller};
use crate::error::{DONE, Done, Problem, Reply, os_error_in};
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

fn load(caller: &Caller, config: &Config, name: &str, origin: &Origin) -> (Scenario, System) {
    let origin = match (origin, caller.is_admin()) {
        (Origin::BuiltIn(_), _) => "built_in",
        (Origin::File(file), _) if file.starts_with(config.own_packages(Kind::System)) => "own",
        (_, true) => "workspace",
        (_, false) => "shared",
    };
    let (system, problem) = config
        .system(Some(name))
        .map_or_else(|error| (System::default(), Some(error.to_string())), |system| (system, None));
    let demo = origin == "built_in" && Demo::check(name).is_ok();
    let (name, description, kind) = (name.to_owned(), system.description.clone(), system.kind());
    (Scenario { name, description, kind, origin, editable: origin == "own", demo, problem }, system)
}

async fn list_scenarios(
    caller: Caller,
    Query(place): Query<Place>,
    Query(paging): Query<Paging>,
) -> Reply<Page<Scenario>> {
    blocking(move || {
        let config = caller.config(place.workspace.as_deref())?;
        let Json(Page { items, next }) = paging.of(config.systems())?;
        Ok(Json(Page {
            items: items.iter().map(|(name, origin)| load(&caller, &config, name, origin).0).collect(),
            next,
        }))
    })
    .await
}

#[derive(Serialize, JsonSchema)]
struct ScenarioDetail {
    #[serde(flatten)]
    scenario: Scenario,
    /// The YAML.
    source: String,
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
    Path(Name { name }): Path<Name>,
    Query(place): Query<Place>,
) -> Reply<ScenarioDetail> {
    let (config, name) = (caller.config(place.workspace.as_deref())?, name.to_lowercase());
    let origin =
        config.systems().remove(&name).ok_or_else(|| Problem::not_found(format!("There is no system {name}.")))?;
    let (scenario, system) = load(&caller, &config, &name, &origin);
    let agent = |(name, agent): (&String, &longhaul_core::system::Agent)| {
        let (calls, tools) = agent.tools.iter().cloned().partition(|tool| system.agents.contains_key(tool));
        let (description, model) = (agent.description.clone(), agent.acting_model().map(str::to_owned));
        Agent { name: name.clone(), description, model, tools, calls, judge: agent.judge.clone() }
    };
    let entry = Some(system.entry.clone()).filter(|entry| !entry.is_empty() && system.topology.is_none());
    let cast = system.topology.iter().flat_map(Topology::cast).map(str::to_owned);
    Ok(Json(ScenarioDetail {
        scenario,
        source: config.mask(origin.source()?),
        tops: entry.clone().into_iter().chain(cast).collect(),
        entry,
        topology: system.topology.as_ref().map(Topology::outline),
        agents: system.agents.iter().map(agent).collect(),
    }))
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Draft {
    name: String,
    source: String,
}

#[derive(Serialize, JsonSchema)]
struct Problems {
    problems: Vec<String>,
}

async fn check_scenario(caller: Caller, Json(Draft { name, source }): Json<Draft>) -> Reply<Problems> {
    let config = caller.config(None)?;
    let problems =
        blocking(move || config.submit_system(&name, &source, false)).await.err().map(|error| error.to_string());
    Ok(Json(Problems { problems: problems.unwrap_or_default().lines().map(str::to_owned).collect() }))
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Source {
    source: String,
}

/// A user may put a system of their own in front of a built-in or a shared one, which loses nothing.
fn is_taken(caller: &Caller, config: &Config, name: &str) -> bool {
    match config.systems().remove(&name.to_lowercase()) {
        Some(Origin::File(file)) => caller.is_admin() || file.starts_with(config.own_packages(Kind::System)),
        _ => false,
    }
}

async fn save_scenario(
    caller: Caller,
    Path(Name { name }): Path<Name>,
    Query(Creating { create }): Query<Creating>,
    Json(Source { source }): Json<Source>,
) -> Reply<Done> {
    blocking(move || {
        let _turn = caller.editing.lock();
        let config = caller.config(None)?;
        if create && is_taken(&caller, &config, &name) {
            return Err(name_is_taken());
        }
        config.submit_system(&name, &source, true)?;
        DONE
    })
    .await
}

async fn install_scenarios(Admin(caller): Admin, Json(source): Json<PackageSource>) -> Reply<Installed> {
    blocking(move || install(&caller, Kind::System, source)).await
}

/// Removes a skill or a system from the caller's own home.
pub(super) fn uninstall(caller: &Caller, kind: Kind, name: &str) -> Reply<Done> {
    match caller.config(None)?.uninstall(kind, name, !caller.is_admin()) {
        Ok(_) => DONE,
        Err(error) if os_error_in(&error.to_string()).is_some() => Err(error.into()),
        Err(_) => Err(Problem::not_found(format!("You have nothing of your own called {name} that can be removed."))),
    }
}

async fn delete_scenario(caller: Caller, Path(Name { name }): Path<Name>) -> Reply<Done> {
    uninstall(&caller, Kind::System, &name)
}
