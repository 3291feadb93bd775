//! The route that says what would stop working without a skill, a system or an MCP server.

use std::collections::BTreeSet;

use axum::Json;
use axum::extract::Query;
use longhaul_engine::admin::{PackageKind, Removal};
use longhaul_store::blocking;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Routes, State};
use crate::auth::Caller;
use crate::error::{ApiResult, JsonResult};
use crate::tenant::Tenant;

pub(super) fn routes() -> Routes {
    Routes::new().api_route(
        "/api/dependents",
        route!(get_with(get_dependents, "See what would stop working without a skill, a system or an MCP server")),
    )
}

#[derive(Deserialize, JsonSchema)]
struct DependencyQuery {
    kind: DependencyKind,
    name: String,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[schemars(inline)]
enum DependencyKind {
    Skill,
    Scenario,
    Mcp,
}

#[derive(Default, PartialEq, Serialize, JsonSchema)]
struct Dependents {
    /// The systems that name it, in any of your workspaces.
    scenarios: BTreeSet<String>,
    /// The task of each schedule whose runs could no longer start.
    schedules: Vec<String>,
    /// Whether the system that your settings choose is among what would break.
    default_scenario: bool,
    /// For the admin, how many members have something that would break.
    members: usize,
}

async fn get_dependents(
    app: State,
    caller: Caller,
    Query(DependencyQuery { kind, name }): Query<DependencyQuery>,
) -> JsonResult<Dependents> {
    let config = caller.config(None)?;
    let removal = match kind {
        DependencyKind::Skill => Removal::Skill { name, folder: config.own_packages(PackageKind::Skill) },
        DependencyKind::Scenario => Removal::System { name, folder: config.own_packages(PackageKind::System) },
        DependencyKind::Mcp => Removal::McpServer { name },
    };

    let mut dependents = find_dependents(&caller, &removal).await?;
    if caller.is_admin() {
        for tenant in app.loaded_tenants().await {
            if !tenant.is_admin() && find_dependents(&tenant, &removal).await? != Dependents::default() {
                dependents.members += 1;
            }
        }
    }
    Ok(Json(dependents))
}

async fn find_dependents(tenant: &Tenant, removal: &Removal) -> ApiResult<Dependents> {
    let schedules = tenant.runtime.schedules(None).await?;
    let mut workspaces = BTreeSet::from([tenant.workspaces.for_settings()]);
    // A member has the same systems and settings in every workspace.
    if tenant.is_admin() {
        workspaces.extend(tenant.runtime.workspaces().await?);
        workspaces.extend(schedules.iter().map(|schedule| schedule.workspace.clone()));
    }

    let runtime = tenant.runtime.clone();
    let flags = tenant.flags.clone();
    let removal = removal.clone();
    // Where the settings cannot be loaded, nothing works now either.
    let search = move || {
        let mut dependents = Dependents::default();
        for workspace in workspaces {
            if let Ok(config) = runtime.config(&workspace, &flags) {
                dependents.scenarios.extend(config.systems_broken_by(&removal));
                dependents.default_scenario |= config.is_broken_by(&removal);
            }
        }
        for schedule in schedules {
            if (schedule.next.is_some() || schedule.paused)
                && let Ok(config) = runtime.config(&schedule.workspace, &schedule.flags)
                && config.is_broken_by(&removal)
            {
                dependents.schedules.push(schedule.task);
            }
        }
        dependents
    };
    Ok(blocking(search).await)
}
