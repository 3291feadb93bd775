//! The rules about each setting, in one table.
//!
//! A row holds for its key and for all below it, unless one of those has a row of its own. It starts with the
//! strictest rules: the setting needs trust, and is the server's admin's alone. A test fails on a key with no row.

use serde_json::Value;

use super::CostLimit;
use crate::text::is_name;

/// The rows under `model` also hold under `models.NAME` and `providers.NAME`. A `*` stands for any one name.
const ROWS: &[Row] = &[
    key("model.id").inherited().member_sets_if(is_on_a_model),
    key("model.api_key").secret(Secrecy::Key).tied_to_server().inherited().member_sets(),
    key("model.key_env").tied_to_server().inherited(),
    key("model.key_command")
        .secret(Secrecy::KeyCommand)
        .text()
        .tied_to_server()
        .inherited()
        .member_sets_if(unsets_on_default_model),
    key("model.key_lifetime").tied_to_server().inherited(),
    key("model.key_timeout").tied_to_server().inherited(),
    key("model.bearer").tied_to_server().inherited(),
    key("model.resource").text().tied_to_server().inherited(),
    key("model.project").text().tied_to_server().inherited(),
    key("model.region").text().tied_to_server().inherited(),
    key("model.catalogue_id").text().tied_to_server().inherited(),
    key("model.base_url").tied_to_server().inherited().member_sets_if(unsets_on_default_model),
    key("model.api").tied_to_server().inherited().member_sets_if(unsets_on_default_model),
    key("model.dialect").tied_to_server().inherited(),
    key("model.headers").secret(Secrecy::Hidden).tied_to_server().inherited().member_sets_if(unsets_on_default_model),
    key("model.extra_body").secret(Secrecy::ByName).tied_to_server().inherited(),
    key("model.price").tied_to_server().inherited(),
    key("model.context_window").tied_to_server().inherited().member_sets_if(is_on_a_model),
    key("model.max_output").inherited().member_sets_if(is_on_a_model),
    key("model.output_limit").inherited(),
    key("model.reasoning").inherited(),
    key("model.local").inherited(),
    key("model.cache").inherited().member_sets_if(is_on_a_model),
    key("model.cache_lifetime").tied_to_server().inherited().member_sets_if(is_on_a_model),
    key("model.reasoning_effort").inherited().member_sets_if(is_on_a_model),
    key("model.vision").inherited().member_sets_if(is_on_a_model),
    key("model.prompt").harmless_if(is_on_default_model).inherited().member_sets_if(is_on_a_model),
    key("model.temperature").harmless_if(is_on_default_model).inherited().member_sets_if(is_on_a_model),
    key("model.tool_mode").harmless_if(is_on_default_model).inherited().member_sets_if(is_on_a_model),
    key("model.tool_choice").harmless_if(is_on_default_model).inherited(),
    key("model.stall_timeout").harmless_if(is_on_default_model).inherited().member_sets_if(is_on_a_model),
    key("model.first_token_timeout").harmless_if(is_on_default_model).inherited(),
    key("model.request_timeout").harmless_if(is_on_default_model).inherited(),
    key("tiers").inherited().member_sets(),
    key("roles").inherited().member_sets(),
    // What these cost is seldom known, so they could get round a member's budget.
    key("roles.draw").inherited(),
    key("roles.transcribe").inherited(),
    key("subagent_model").inherited().member_sets(),
    key("fallback").list().inherited().member_sets(),
    key("retry").harmless().inherited(),
    key("context").harmless().inherited().member_sets(),
    key("budget").guard().bounds_run().harmless_if(lowers_budget).inherited().member_sets(),
    key("budget.cost").guard().bounds_run().harmless_if(lowers_cost_limit).inherited().member_sets(),
    key("approve").bounds_run().harmless_if(is_read_only).member_sets(),
    key("shell.path").bounds_run().inherited(),
    key("shell.timeout").bounds_run().harmless().inherited(),
    key("shell.background_timeout").bounds_run().harmless().inherited(),
    key("shell.pass_env").list().bounds_run(),
    key("shell.keep_running").bounds_run(),
    key("sandbox.mode").bounds_run(),
    key("sandbox.mechanism").bounds_run(),
    key("sandbox.network").bounds_run().inherited(),
    key("sandbox.gpu").bounds_run(),
    key("sandbox.hosts").list().adds_up().bounds_run(),
    key("sandbox.readable").list().bounds_run().inherited(),
    key("sandbox.writable").list().bounds_run(),
    key("rules.allow").list().bounds_run().inherited().member_sets(),
    key("rules.deny").list().adds_up().bounds_run().harmless().inherited().member_sets_if(has_value),
    key("rules.built_in").bounds_run().inherited(),
    key("hidden").list().adds_up().bounds_run().harmless(),
    key("snapshots").inherited(),
    key("give_up").harmless().member_sets(),
    key("hooks").adds_up().guard(),
    key("until").text().guard(),
    key("goal").text().guard().member_sets(),
    key("plan").guard().member_sets(),
    key("unattended").member_sets(),
    key("notify"),
    key("notify.*.url").secret(Secrecy::Key),
    key("notify.*.token").secret(Secrecy::Key),
    key("notify.*.secret").secret(Secrecy::Key),
    key("notify.*.headers").secret(Secrecy::Hidden),
    key("notify.*.body").secret(Secrecy::ByName),
    key("notify.*.when").list(),
    key("output_schema"),
    key("reload_every").harmless(),
    key("system").text().member_sets_if(is_no_path),
    key("agent").text().member_sets(),
    key("concurrency").inherited(),
    key("max_depth").inherited(),
    key("web.search").inherited(),
    key("web.search_url").inherited(),
    key("web.arxiv_url").inherited(),
    key("web.crossref_url").inherited(),
    key("web.crossref_email").inherited(),
    key("web.api_key").secret(Secrecy::Key).inherited().member_sets(),
    key("web.allow").list().bounds_run().inherited().member_sets(),
    key("web.allow_private").list().bounds_run(),
    key("web.timeout").inherited(),
    key("web.max_download_bytes").inherited(),
    key("web.browser").inherited(),
    key("mcp_servers.*.command"),
    // People put keys in arguments and addresses too.
    key("mcp_servers.*.args").secret(Secrecy::CommandLine),
    key("mcp_servers.*.env").secret(Secrecy::CommandLine),
    key("mcp_servers.*.url").secret(Secrecy::CommandLine),
    key("mcp_servers.*.headers").secret(Secrecy::Hidden),
    key("mcp_servers.*.oauth.client_id").text(),
    key("mcp_servers.*.oauth.client_secret").secret(Secrecy::Hidden).text(),
    key("mcp_servers.*.oauth.scopes").list(),
    key("mcp_servers.*.oauth.redirect_uri"),
    key("mcp_servers.*.cwd"),
    key("mcp_servers.*.type"),
    key("mcp_servers.*.disabled"),
    key("mcp_servers.*.allow"),
    key("mcp_servers.*.timeout"),
    key("mcp_servers.*.startup_timeout"),
    key("allowed_tools").list().guard().bounds_run().inherited(),
    key("traces.endpoint"),
    key("traces.headers").secret(Secrecy::Key),
    key("traces.content"),
    key("index"),
    key("store").home_only(),
    key("store.url").secret(Secrecy::Key).home_only(),
    key("cluster").home_only(),
    key("cluster.api_key").secret(Secrecy::Key).home_only(),
];

/// The rules about one key.
#[derive(Clone, Copy)]
pub(super) struct Row {
    pattern: &'static str,
    pub(super) secrecy: Secrecy,
    pub(super) spelling: Spelling,
    /// A higher layer adds to the list, so that a file cannot take a protection away.
    pub(super) adds_up: bool,
    /// It would be wrong for another provider's model, so it is dropped when `model.id` moves to one.
    pub(super) is_tied_to_server: bool,
    /// It holds for a whole home, and cannot be set for a workspace or a run.
    pub(super) is_home_only: bool,
    /// It holds a run back, so it stays in force as it was trusted while a change waits for trust.
    pub(super) is_guard: bool,
    /// It limits what a run may do, so a run that an agent starts in another folder gets it too.
    pub(super) bounds_run: bool,
    /// Whether it applies from a workspace that the user has not trusted.
    pub(super) is_harmless: Test,
    /// The admin's value holds for a server's members too. A secret one does only if the admin shares keys.
    pub(super) is_inherited: bool,
    /// Whether a member may set it. It must start no program, name no address or file, and keep to their budget.
    pub(super) member_may_set: Test,
}

/// Whether a setting holds keys.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Secrecy {
    None,
    /// It is a key.
    Key,
    /// It prints a key, and may hold the login for that. It is never stored, and is shown only when the user is asked
    /// for trust.
    KeyCommand,
    /// Its values are never shown or stored, and those that are named like keys are keys.
    Hidden,
    /// The same, except that the user is shown it when asked for trust, since it says what would run.
    CommandLine,
    /// Its values that are named like keys are keys, and the others are ordinary.
    ByName,
}

/// How a value is written in a `KEY=VALUE` flag.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Spelling {
    /// As YAML if it looks like YAML, and else as text.
    Any,
    /// Always as text.
    Text,
    /// As YAML, or with commas between the items.
    List,
}

/// A value that somebody wants to give a key.
pub(super) struct Proposal<'a> {
    pub(super) path: &'a [&'a str],
    /// Null takes the setting away.
    pub(super) value: &'a Value,
    /// What the user has set themselves, or else the default.
    pub(super) own: &'a Value,
}

type Test = fn(&Proposal<'_>) -> bool;

/// The row for the key at `path`. A key with no row gets the strictest rules.
pub(super) fn rules_for(path: &[&str]) -> Row {
    find(path).unwrap_or(key(""))
}

pub(super) fn find(path: &[&str]) -> Option<Row> {
    let path = match path {
        ["models" | "providers", _, rest @ ..] => [&["model"], rest].concat(),
        // The name that other MCP clients use.
        ["mcpServers", rest @ ..] => [&["mcp_servers"], rest].concat(),
        _ => path.to_vec(),
    };
    let covering = ROWS.iter().filter(|row| row.covers(&path));
    covering.max_by_key(|row| row.pattern.len()).copied()
}

/// The paths of the keys that are tied to a server.
pub(super) fn tied_to_server() -> impl Iterator<Item = Vec<&'static str>> {
    ROWS.iter().filter(|row| row.is_tied_to_server).map(|row| row.pattern.split('.').collect())
}

/// Whether a `KEY=VALUE` flag sets something that holds for a whole home.
pub fn is_deployment_flag(flag: &str) -> bool {
    let key = flag.split('=').next().unwrap_or_default();
    let path: Vec<&str> = key.split('.').map(str::trim).collect();
    rules_for(&path).is_home_only
}

/// Whether the dotted `key` limits what a run may do.
pub fn bounds_a_run(key: &str) -> bool {
    let path: Vec<&str> = key.split('.').collect();
    rules_for(&path).bounds_run
}

const fn key(pattern: &'static str) -> Row {
    Row {
        pattern,
        secrecy: Secrecy::None,
        spelling: Spelling::Any,
        adds_up: false,
        is_tied_to_server: false,
        is_home_only: false,
        is_guard: false,
        bounds_run: false,
        is_harmless: |_| false,
        is_inherited: false,
        member_may_set: |_| false,
    }
}

impl Row {
    fn covers(&self, path: &[&str]) -> bool {
        // Most rows are of another section, and a launch looks hundreds of keys up.
        if !path.first().is_some_and(|section| self.pattern.starts_with(section)) {
            return false;
        }
        let mut names = path.iter();
        self.pattern.split('.').all(|part| names.next().is_some_and(|name| part == "*" || part == *name))
    }

    const fn secret(self, secrecy: Secrecy) -> Self {
        Self { secrecy, ..self }
    }

    const fn text(self) -> Self {
        Self { spelling: Spelling::Text, ..self }
    }

    const fn list(self) -> Self {
        Self { spelling: Spelling::List, ..self }
    }

    const fn adds_up(self) -> Self {
        Self { adds_up: true, ..self }
    }

    const fn tied_to_server(self) -> Self {
        Self { is_tied_to_server: true, ..self }
    }

    const fn home_only(self) -> Self {
        Self { is_home_only: true, ..self }
    }

    const fn guard(self) -> Self {
        Self { is_guard: true, ..self }
    }

    const fn bounds_run(self) -> Self {
        Self { bounds_run: true, ..self }
    }

    const fn harmless(self) -> Self {
        Self { is_harmless: |_| true, ..self }
    }

    const fn harmless_if(self, test: Test) -> Self {
        Self { is_harmless: test, ..self }
    }

    const fn inherited(self) -> Self {
        Self { is_inherited: true, ..self }
    }

    const fn member_sets(self) -> Self {
        Self { member_may_set: |_| true, ..self }
    }

    const fn member_sets_if(self, test: Test) -> Self {
        Self { member_may_set: test, ..self }
    }
}

fn is_on_default_model(proposal: &Proposal<'_>) -> bool {
    proposal.path[0] == "model"
}

/// As against on a provider, and so on all its models.
fn is_on_a_model(proposal: &Proposal<'_>) -> bool {
    proposal.path[0] != "providers"
}

/// Taking the default model's address away leads only to a preset's.
fn unsets_on_default_model(proposal: &Proposal<'_>) -> bool {
    matches!(proposal.path, ["model", _]) && proposal.value.is_null()
}

fn has_value(proposal: &Proposal<'_>) -> bool {
    !proposal.value.is_null()
}

fn is_no_path(proposal: &Proposal<'_>) -> bool {
    proposal.value.is_null() || proposal.value.as_str().is_some_and(is_name)
}

fn is_read_only(proposal: &Proposal<'_>) -> bool {
    proposal.value == "read-only"
}

fn lowers_budget(proposal: &Proposal<'_>) -> bool {
    proposal.own.is_null() || is_at_most(proposal.value, proposal.own)
}

fn lowers_cost_limit(proposal: &Proposal<'_>) -> bool {
    // Spending has a limit even where the user has set none.
    if proposal.own.is_null() {
        return is_at_most(proposal.value, &CostLimit::DEFAULT.get().into());
    }
    proposal.own == "unlimited" || is_at_most(proposal.value, proposal.own)
}

fn is_at_most(value: &Value, limit: &Value) -> bool {
    match (value.as_f64(), limit.as_f64()) {
        (Some(value), Some(limit)) => value <= limit,
        _ => false,
    }
}

#[cfg(test)]
mod tests {
    use super::{ROWS, find};
    use crate::settings::names::every_key;

    #[test]
    fn every_key_has_a_row_and_every_row_a_key() {
        let keys = every_key(&[]);
        let paths: Vec<Vec<&str>> = keys.iter().map(|key| key.split('.').collect()).collect();
        for path in &paths {
            assert!(find(path).is_some(), "{} has no row in settings/keys.rs", path.join("."));
        }
        for row in ROWS {
            assert!(paths.iter().any(|path| row.covers(path)), "there is no setting {}", row.pattern);
        }
    }
}
