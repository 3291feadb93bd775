//! What judges a trial.

use std::fmt;

use anyhow::{Result, ensure};
use longhaul_core::text;
use longhaul_engine::events::Kind;
use longhaul_engine::{Config, Runtime};
use regex::Regex;
use serde::Deserialize;

const SHOWN_CHARACTERS: usize = 200;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Check {
    pub(super) command: Option<String>,
    pub(super) file: Option<String>,
    artifact: Option<String>,
    result: Option<Expectation>,
    equals: Option<String>,
    contains: Option<String>,
    matches: Option<String>,
}

#[derive(Clone, Default, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
struct Expectation {
    equals: Option<String>,
    contains: Option<String>,
    matches: Option<String>,
}

impl Expectation {
    fn is_met_by(&self, text: &str) -> Result<bool> {
        let text = text.replace("\r\n", "\n");
        let pattern = self.matches.as_deref().map(Regex::new).transpose()?;
        Ok(self.equals.as_ref().is_none_or(|whole| whole.trim() == text.trim())
            && self.contains.as_ref().is_none_or(|part| text.contains(part))
            && pattern.is_none_or(|pattern| pattern.is_match(text.trim())))
    }
}

impl fmt::Display for Check {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Expectation { equals, contains, matches } = self.expectation();
        let subject = self.command.as_ref().or(self.file.as_ref()).or(self.artifact.as_ref());
        write!(formatter, "{}", subject.map_or("the result".to_owned(), |subject| text::brief(subject, 80)))?;
        [("equals", equals), ("contains", contains), ("matches", matches)]
            .into_iter()
            .filter_map(|(verb, text)| Some((verb, text?)))
            .try_for_each(|(verb, text)| write!(formatter, " {verb} `{}`", text::brief(&text, 80)))
    }
}

impl Check {
    fn beside(&self) -> Expectation {
        Expectation { equals: self.equals.clone(), contains: self.contains.clone(), matches: self.matches.clone() }
    }

    fn expectation(&self) -> Expectation {
        self.result.clone().unwrap_or_else(|| self.beside())
    }

    pub(super) fn validate(&self) -> Result<()> {
        let subjects = [self.command.is_some(), self.file.is_some(), self.artifact.is_some(), self.result.is_some()];
        ensure!(
            subjects.iter().filter(|is_given| **is_given).count() == 1,
            "a check has one of `command`, `file`, `artifact` and `result`"
        );
        ensure!(
            self.result.is_none() || self.beside() == Expectation::default(),
            "what the result must be goes inside `result`"
        );
        ensure!(self.result != Some(Expectation::default()), "`result` needs `equals`, `contains` or `matches`");
        self.expectation().is_met_by("").map(drop)
    }

    /// Why it fails, if it does. `run` is the trial's id and result.
    pub(super) async fn failure(
        &self,
        runtime: &Runtime,
        config: &Config,
        run: Option<(&str, &str)>,
    ) -> Result<Option<String>> {
        let found = if let Some(command) = &self.command {
            let (succeeded, output) = config.check(command).await?;
            let output = output.trim_end_matches("[exit 0]").to_owned();
            if succeeded { Ok(output) } else { Err(text::tail(&output, 60).to_owned()) }
        } else if let Some(path) = &self.file {
            let is_enough =
                self.expectation() == Expectation::default() && config.open_workspace()?.has(path).unwrap_or_default();
            if is_enough { Ok(String::new()) } else { config.text_of(path).await?.map_err(|failure| failure.0) }
        } else if let Some(name) = &self.artifact {
            artifact(runtime, run.map(|(id, _)| id), name).await?.ok_or("there is no such artifact".to_owned())
        } else {
            Ok(run.map_or("", |(_, result)| result).to_owned())
        };
        Ok(match found {
            Ok(text) if self.expectation().is_met_by(&text)? => None,
            Ok(text) => Some(format!("{self}: it is `{}`", text::brief(&text, SHOWN_CHARACTERS))),
            Err(problem) => Some(format!("{self}: {}", text::brief(&problem, SHOWN_CHARACTERS))),
        })
    }
}

async fn artifact(runtime: &Runtime, run: Option<&str>, wanted: &str) -> Result<Option<String>> {
    let Some(run) = run else { return Ok(None) };
    for event in runtime.artifacts(run).await? {
        if let Kind::Artifact { id, name, .. } = event.kind
            && name == wanted
        {
            return Ok(Some(text::decode(&runtime.artifact(&id).await?.1).0.into_owned()));
        }
    }
    Ok(None)
}
