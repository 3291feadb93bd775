//! Whether a call may go ahead.

use std::path::Path;

use longhaul_core::event::Need;
use longhaul_core::settings::Approve;
use longhaul_core::state::AgentRef;
use longhaul_tools::{Access, Reach, RuleMatch, Rules};

use super::resources::AgentResources;

pub(super) enum Ruling {
    Allow,
    Ask,
    Refuse(String),
}

/// The user's settings and grants, as they bind one agent.
pub(super) struct Policy<'a> {
    resources: &'a AgentResources,
    agent: AgentRef<'a>,
    mode: Approve,
}

impl<'a> Policy<'a> {
    pub(super) fn new(resources: &'a AgentResources, agent: AgentRef<'a>) -> Self {
        Self {
            resources,
            agent,
            mode: if agent.is_read_only() { Approve::ReadOnly } else { resources.run_context.config.settings.approve },
        }
    }

    pub(super) fn standing(&self, command: &str) -> RuleMatch {
        let (rules, grants) =
            (&self.resources.run_context.config.settings.rules, &self.resources.run_context.config.grants);
        let allow = rules.allow.iter().chain(&grants.prefixes).filter(|_| self.mode != Approve::ReadOnly);
        Rules { allow: allow.cloned().collect(), deny: rules.deny.clone(), built_in: rules.built_in }.judge(command)
    }

    /// Why there is no sandbox, if there is none.
    pub(super) fn missing_sandbox(&self) -> Option<String> {
        self.resources.workdir().ok()?.1.mechanism().err()
    }

    /// The ruling, and what the user should be told about it.
    pub(super) fn rule(&self, access: &Access) -> (Ruling, Option<String>) {
        let ruling = match (access, self.mode) {
            (Access::Read, _) => Ruling::Allow,
            (Access::Ask(_), _) => Ruling::Ask,
            (Access::ReadClosed(path), _) => self.rule_on_reading(path),
            (Access::Command { command, need, reads }, mode) => {
                let missing = self.missing_sandbox();
                let ruling = match (self.rule_on_command(command, *need, missing.is_none()), reads) {
                    (Ruling::Allow | Ruling::Ask, Some(path)) => self.rule_on_reading(path),
                    (ruling, _) => ruling,
                };
                let consequence = if mode == Approve::Auto { "`auto` asks before each command, and " } else { "" };
                let remark = |why: String| {
                    format!(
                        "There is no sandbox ({why}), so {consequence}commands run unconfined, with all your rights."
                    )
                };
                return (ruling, missing.map(remark));
            }
            (Access::Outside { reach: Reach::Saves, .. }, Approve::Ask) => Ruling::Ask,
            (Access::Outside { subject, reach, is_allowed, .. }, mode)
                if mode != Approve::ReadOnly || *reach == Reach::Reads =>
            {
                // A read-only agent reads under the run's own mode.
                let config = &self.resources.run_context.config;
                let is_allowed =
                    *is_allowed || config.grants.outside.contains(subject) || config.settings.approve == Approve::All;
                if is_allowed { Ruling::Allow } else { Ruling::Ask }
            }
            (_, Approve::ReadOnly) => self.read_only(),
            (Access::Bookkeeping, _) | (Access::Edit(_), Approve::Auto) | (_, Approve::All) => Ruling::Allow,
            (Access::Edit(_) | Access::Commitment(_) | Access::Outside { .. }, _) => Ruling::Ask,
        };
        (ruling, None)
    }

    fn rule_on_reading(&self, path: &Path) -> Ruling {
        // A read-only agent reads under the run's own mode.
        if self.resources.run_context.config.settings.approve != Approve::All {
            return Ruling::Ask;
        }
        Ruling::Refuse(format!(
            "{} is outside the workspace or closed, and this run never asks. Do without, or tell the user to add it to \
             `sandbox.readable`",
            path.display()
        ))
    }

    fn read_only(&self) -> Ruling {
        let cause = match self.agent {
            agent if agent.owes_plan() => {
                "until your lead approves your plan (propose_plan), you are read-only, so you change no file, and run"
            }
            agent if agent.is_read_only() => "you are a read-only agent, so you change no file, and run",
            _ => "the user has made this run read-only, so it changes no file, and runs",
        };
        Ruling::Refuse(format!("{cause} only commands such as `ls` and `git log`"))
    }

    fn rule_on_command(&self, command: &str, need: Option<Need>, is_confined: bool) -> Ruling {
        let grants = &self.resources.run_context.config.grants;
        let granted = if need == Some(Need::NoSandbox) { &grants.unconfined } else { &grants.commands };
        let is_granted = need != Some(Need::Network) && granted.iter().any(|granted| granted == command);
        let refuse = |reason: &str| Ruling::Refuse(reason.to_owned());
        match (self.standing(command), self.mode) {
            (RuleMatch::Denied(rule), _) => Ruling::Refuse(format!(
                "it matches the deny rule `{rule}`, which no approval overrides. Do not look for another spelling"
            )),
            (RuleMatch::ReadOnly, _) if is_confined && need.is_none() => Ruling::Allow,
            (_, Approve::ReadOnly) => self.read_only(),
            _ if is_granted => Ruling::Allow,
            (RuleMatch::Unclear, Approve::All) => refuse(
                "it cannot be told what this line would run, and nobody is there to ask. Write the commands out plainly",
            ),
            (_, Approve::All) if need.is_some() => refuse(
                "this run never asks, so it cannot be given the network or leave the sandbox. Do without, or say what the user must allow",
            ),
            (RuleMatch::Unclear, _) => Ruling::Ask,
            _ if need.is_some() => Ruling::Ask,
            (RuleMatch::Allowed, _) | (_, Approve::All) => Ruling::Allow,
            (_, Approve::Auto) if is_confined => Ruling::Allow,
            _ => Ruling::Ask,
        }
    }
}
