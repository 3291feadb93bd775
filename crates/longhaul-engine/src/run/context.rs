//! All that is needed to drive a run, gathered and checked before anything is stored or paid for.

use std::path::{Path, PathBuf};
use std::sync::atomic::AtomicBool;

use longhaul_core::event::Setup;
use longhaul_core::settings::{Profile, Settings, Source, flatten, is_deployment_flag};
use longhaul_core::system::{Agent, Fault, System, TOOLS, is_mcp};
use longhaul_tools::{Sandbox, Shell, Skills, Workspace};
use serde_json::json;

use crate::config::Config;
use crate::config::home::Home;
use crate::config::systems::TIERS;
use crate::run::hooks::require_hooks;
use crate::services::models;
use crate::{Error, Result};

const INSTRUCTIONS: &str = "AGENTS.md";
/// About 30 names. The small prompt has no room for more.
const OVERVIEW_TOKENS: u64 = 140;
const MAX_INSTRUCTION_BYTES: usize = 256 << 10;

pub(crate) struct RunContext {
    pub(crate) config: Config,
    pub(crate) setup: Setup,
    pub(crate) workspace: Workspace,
    pub(crate) sandbox: Sandbox,
    pub(crate) skills: Skills,
    pub(crate) allowed_hosts: Vec<String>,
    /// The flags that may hold a key, and so do not stay with the run.
    pub(crate) withheld_flags: Vec<String>,
    /// Whether a `Stop` hook has objected to the latest result.
    pub(crate) stop_was_blocked: AtomicBool,
}

/// The models of one agent.
pub(crate) struct AgentModels {
    /// The acting model, then its fallbacks.
    pub(crate) actors: Vec<Profile>,
    pub(crate) checkpointer: Option<Profile>,
    pub(crate) reader: Option<Profile>,
    pub(crate) viewer: Option<Profile>,
    pub(crate) artist: Option<Profile>,
    pub(crate) listener: Option<Profile>,
}

impl RunContext {
    /// For a new run.
    pub(crate) fn prepare(home: &Home, workspace: &Path, flags: &[String]) -> Result<Self> {
        Self::new(home, workspace, Vec::new(), flags, None, None)
    }

    /// For a run that was last set up as `earlier`. It keeps its system unless that is to be reloaded or is named.
    pub(crate) fn resume(
        home: &Home,
        workspace: &Path,
        earlier: &Setup,
        reload_system: bool,
        flags: &[String],
    ) -> Result<Self> {
        let keeps_system = !reload_system && !names_system(flags);
        Self::new(
            home,
            workspace,
            earlier.flags.clone(),
            flags,
            Some(earlier),
            keeps_system.then(|| earlier.system.clone()),
        )
    }

    /// `layers` are the flags that were given before.
    pub(crate) fn new(
        home: &Home,
        workspace: &Path,
        mut layers: Vec<Vec<String>>,
        flags: &[String],
        earlier: Option<&Setup>,
        kept_system: Option<System>,
    ) -> Result<Self> {
        if let Some((key, _)) = flags.iter().find(|flag| is_deployment_flag(flag)).and_then(|flag| flag.split_once('='))
        {
            return Err(Error::Setup(format!("{key} holds for a whole home, and cannot be set for one run.")));
        }
        let config = home.config(workspace, &[layers.as_slice(), &[flags.to_vec()]].concat())?;
        let settings = &config.settings;
        config.refuse_to_ignore_address()?;
        let chooses_model = flags.iter().any(|flag| flag.starts_with("model."));
        if let Some(earlier) = earlier {
            require_hooks(earlier, &config)?;
            if !chooses_model {
                refuse_other_server(earlier, &config)?;
            }
        }
        let (kept, withheld_flags): (Vec<String>, _) =
            flags.iter().cloned().partition(|flag| !config.may_hold_key(flag));
        // Flags that are given again and change nothing are not stored again.
        let is_repeat = |flag: &String| {
            let same_key = |earlier: &&String| earlier.split('=').next() == flag.split('=').next();
            layers.iter().flatten().rfind(same_key) == Some(flag)
        };
        if !kept.iter().all(is_repeat) {
            layers.push(kept);
        }

        if settings.give_up.p.is_some_and(|p| !(0.0..=1.0).contains(&p))
            || settings.give_up.beta.is_some_and(|beta| beta <= 0.0)
        {
            return Err(Error::Setup("give_up.p is from 0 to 1, and give_up.beta is above 0.".to_owned()));
        }
        let system = kept_system.map_or_else(|| config.trusted_system(), Ok)?;
        if let Some(earlier) = earlier
            && !names_system(flags)
        {
            config.refuse_new_models(&earlier.system, &system)?;
        }
        if let Some(agent) = settings.agent.as_ref().filter(|agent| !system.agents.contains_key(*agent)) {
            let names = Vec::from_iter(system.agents.keys().map(String::as_str)).join(", ");
            return Err(Error::Setup(format!(
                "The system {} has no agent {agent}. Its agents are: {names}.",
                system.name
            )));
        }
        let known =
            || TOOLS.names().chain(TOOLS.groups.keys().chain(config.extensions.tools.keys()).map(String::as_str));
        let is_known = |tool: &String| {
            is_mcp(tool) || TOOLS.is_built_in(tool) || known().any(|name| name == tool) || earlier.is_some()
        };
        if let Some(tool) = settings.allowed_tools.iter().flatten().find(|tool| !is_known(tool)) {
            return Err(Error::Setup(format!(
                "allowed_tools: {}.",
                Fault::unknown(String::new(), "tool or group", tool, known()).problem
            )));
        }
        let workspace = config.open_workspace()?;
        let shell = match Shell::find(settings.shell.path.as_deref()) {
            Ok(shell) => shell.name(),
            Err(problem) if settings.shell.path.is_some() => return Err(Error::Setup(problem)),
            Err(_) => "not installed".to_owned(),
        };
        let skills = config.skills();
        let setup = Setup {
            skills: skills
                .found
                .values()
                .map(|skill| (skill.name.clone(), config.mask(skill.description.clone())))
                .collect(),
            // They differ between the processes that take a run up, and mean nothing to the run.
            settings: Settings { store: Default::default(), cluster: Default::default(), ..settings.without_secrets() },
            flags: layers,
            system,
            instructions: instructions(&workspace)?,
            platform: format!("The system is {}, and the shell is {shell}.", std::env::consts::OS),
            model: String::new(),
            extensions: config.extensions.names(),
            has_workspace_hooks: config.has_workspace_hooks,
            output_schema: settings
                .output_schema
                .as_ref()
                .map(|file| output_schema(&workspace.root().join(file)))
                .transpose()?,
        };
        let mut run_context = Self {
            sandbox: config.sandbox(&workspace),
            allowed_hosts: config.allowed_hosts(),
            config,
            setup,
            workspace,
            skills,
            withheld_flags,
            stop_was_blocked: AtomicBool::new(false),
        };
        if earlier.is_none_or(|earlier| earlier.settings.hooks != run_context.setup.settings.hooks) {
            run_context.check_hooks()?;
        }
        run_context.check_models()?;
        let lead = run_context
            .setup
            .topology()
            .and_then(|topology| topology.agents().first().copied())
            .unwrap_or(run_context.setup.lead());
        run_context.setup.model =
            run_context.models_of(lead, &run_context.setup.system.agents[lead])?.actors.swap_remove(0).name;
        // Or a command could move the run to another model, by changing a file so that its trust lapses.
        if let Some(earlier) = earlier
            && earlier.model != run_context.setup.model
            && run_context.config.awaits_answer()
            && !chooses_model
        {
            return Err(Error::Setup(format!(
                "This run used {}, and would now use {}, while this folder's own settings wait for `longhaul trust`. Run \
                 that, or choose anew with --model.",
                earlier.model, run_context.setup.model
            )));
        }
        Ok(run_context)
    }

    /// Enough to take a message for a run that another process drives. This shell need not have the models' keys.
    pub(crate) fn for_input(home: &Home, workspace: PathBuf, setup: Setup, flags: &[String]) -> Result<Self> {
        let config = home.config(&workspace, &[&setup.flags[..], &[flags.to_vec()]].concat())?;
        let workspace = config.open_workspace()?;
        Ok(Self {
            sandbox: config.sandbox(&workspace),
            config,
            setup,
            workspace,
            skills: Skills::default(),
            allowed_hosts: Vec::new(),
            withheld_flags: Vec::new(),
            stop_was_blocked: AtomicBool::new(false),
        })
    }

    /// An agent's own choice of models, over the settings'.
    pub(crate) fn models_of(&self, name: &str, agent: &Agent) -> Result<AgentModels> {
        let (config, Settings { roles, fallback, subagent_model, .. }) = (&self.config, &self.config.settings);
        let is_open = !self.setup.is_main(name) && agent.acting_model().is_none_or(|own| TIERS.contains(&own));
        let acting = subagent_model.as_deref().filter(|_| is_open).or(agent.acting_model());
        let acting = acting.map_or_else(|| config.acting_model(), |name| config.model(name));
        let role = |own: &Option<String>, usual: &Option<String>| {
            own.as_ref().or(usual.as_ref()).map(|name| config.model(name)).transpose()
        };
        // What these cost is seldom known, so a member gets only those that the admin has chosen.
        let medium = |own: &Option<String>, usual| role(&own.clone().filter(|_| config.tenancy.is_none()), usual);
        Ok(AgentModels {
            actors: std::iter::once(acting)
                .chain(fallback.iter().map(|name| config.model(name)))
                .collect::<Result<_>>()?,
            checkpointer: role(&agent.roles.checkpoint, &roles.checkpoint)?,
            reader: role(&agent.roles.read, &roles.read)?,
            artist: medium(&agent.roles.draw, &roles.draw)?,
            listener: medium(&agent.roles.transcribe, &roles.transcribe)?,
            viewer: role(&agent.roles.vision, &roles.vision)?,
        })
    }

    /// What is in the folder, for an agent's first prompt.
    pub(crate) fn overview(&self) -> String {
        self.workspace.overview(OVERVIEW_TOKENS)
    }

    /// Whether `allowed_tools` lets agents use `tool`.
    pub(crate) fn permits(&self, tool: &str) -> bool {
        let allowed = self.setup.settings.allowed_tools.as_ref();
        self.setup.system.agents.contains_key(tool) || allowed.is_none_or(|allowed| TOOLS.is_allowed(allowed, tool))
    }

    /// The model that each agent acts with, the root's first.
    pub(crate) fn acting_models(&self) -> impl Iterator<Item = Profile> {
        let agents = &self.setup.system.agents;
        agents
            .get_key_value(self.setup.lead())
            .into_iter()
            .chain(agents)
            .filter_map(|(name, agent)| self.models_of(name, agent).ok()?.actors.into_iter().next())
    }

    fn check_models(&self) -> Result<()> {
        let mut checked = Vec::new();
        for (name, agent) in &self.setup.system.agents {
            let AgentModels { actors, checkpointer, reader, viewer, artist, listener } = self.models_of(name, agent)?;
            if let Some(script) = actors[1..].iter().find(|profile| matches!(profile.source, Source::Script(_))) {
                return Err(Error::Setup(format!(
                    "{} cannot be a fallback: a script never stands in for a model.",
                    script.name
                )));
            }
            for profile in
                actors.into_iter().chain([checkpointer, reader, viewer, artist, listener].into_iter().flatten())
            {
                if self.config.settings.budget.most_dollars().or(agent.limits.cost).is_some()
                    && profile.settings.price.is_none()
                {
                    return Err(Error::Setup(format!(
                        "The cost budget cannot hold: the price of {} is unknown. Give it one (--set model.price.input=… \
                         --set model.price.output=…, in dollars per million tokens), or use budget.tokens instead.",
                        profile.name
                    )));
                } else if !checked.contains(&profile) {
                    models::check(&profile, &self.config.workspace)?;
                    checked.push(profile);
                }
            }
        }
        Ok(())
    }

    /// What is different from `earlier`, by name.
    pub(crate) fn changes_from(&self, earlier: &Setup) -> Vec<String> {
        let (old, new) = (flatten(&json!(earlier.settings)), flatten(&json!(self.setup.settings)));
        let added = new.keys().filter(|key| !old.contains_key(*key));
        let mut changed: Vec<String> =
            old.keys().filter(|key| old.get(*key) != new.get(*key)).chain(added).cloned().collect();
        changed.extend((earlier.instructions != self.setup.instructions).then(|| INSTRUCTIONS.to_owned()));
        changed.extend((earlier.system != self.setup.system).then(|| format!("the system {}", self.setup.system.name)));
        changed.extend((earlier.skills != self.setup.skills).then(|| "skills".to_owned()));
        let gone =
            Vec::from_iter(earlier.extensions.iter().filter(|name| !self.setup.extensions.contains(name)).cloned());
        changed.extend(
            (!gone.is_empty()).then(|| format!("the program's own {}, which this process lacks", gone.join(", "))),
        );
        if changed.is_empty() && *earlier != self.setup {
            changed.push("its flags or surroundings".to_owned());
        }
        changed
    }
}

fn names_system(flags: &[String]) -> bool {
    flags.iter().any(|flag| flag.starts_with("system="))
}

fn output_schema(file: &Path) -> Result<serde_json::Value> {
    let invalid = |problem: String| Error::Setup(format!("{} is not a JSON Schema: {problem}", file.display()));
    let schema = serde_json::from_str(&crate::disk::read_text(file)?).map_err(|error| invalid(error.to_string()))?;
    crate::schema::compile(&schema).map(|_| schema).map_err(invalid)
}

/// A run that is resumed from another shell must not take its history, or somebody's key, to the wrong server.
fn refuse_other_server(earlier: &Setup, config: &Config) -> Result<()> {
    let now = &config.settings;
    let server = |settings: &Settings| {
        settings.model.base_url.clone().or_else(|| settings.providers.get("openai")?.base_url.clone())
    };
    let by_flag = earlier.flags.iter().flatten().any(|flag| flag.starts_with("model.base_url="));
    let missing = match server(&earlier.settings) {
        Some(old) if server(now).is_none() && earlier.settings.model.id == now.model.id => format!("the address {old}"),
        Some(old) if by_flag && earlier.settings.model.api_key.is_some() && now.model.api_key.is_none() => {
            format!("a key for {old}")
        }
        _ => return Ok(()),
    };
    Err(Error::Setup(format!(
        "This run was given {missing}, which is not set now. Set it again, or choose anew with --model."
    )))
}

/// Instructions that cannot be read are an error: a run must not go ahead without its rules.
fn instructions(workspace: &Workspace) -> Result<String> {
    let names = [INSTRUCTIONS, "agents.md", "Agents.md", "AGENTS.MD"];
    let Some(name) = names.into_iter().find(|name| workspace.root().join(name).is_file()) else {
        return Ok(String::new());
    };
    let text = workspace
        .read_text(name)
        .map_err(|failure| Error::Setup(format!("Cannot load the instructions: {failure}")))?;
    if text.len() > MAX_INSTRUCTION_BYTES {
        let limit = MAX_INSTRUCTION_BYTES >> 10;
        return Err(Error::Setup(format!(
            "{name} is over {limit} KB, and is part of every prompt. Move detail to other files."
        )));
    }
    Ok(text.replace("\r\n", "\n").trim().to_owned())
}
