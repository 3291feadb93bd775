//! The checks that judge a trial: of a command's output, a file, an artifact or the result.

use std::fmt;

use anyhow::{Result, ensure};
use longhaul_core::text;
use longhaul_engine::Runtime;
use longhaul_engine::admin::Config;
use longhaul_engine::events::Kind;
use regex::Regex;
use serde::Deserialize;

/// How much of what was found goes into a failure's message.
const FOUND_CHARACTERS: usize = 200;
/// How much of a check's subject and expectation goes into its description.
const DESCRIPTION_CHARACTERS: usize = 80;
/// How much of the end of a failed command's output is kept.
const OUTPUT_TAIL_TOKENS: u64 = 60;

/// The run that a check judges.
#[derive(Clone, Copy)]
pub(super) struct FinishedRun<'a> {
    pub(super) id: &'a str,
    pub(super) result: &'a str,
}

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
    fn is_empty(&self) -> bool {
        *self == Self::default()
    }

    /// Fails if `matches` is not a valid pattern.
    fn is_met_by(&self, text: &str) -> Result<bool> {
        let text = text.replace("\r\n", "\n");
        let pattern = self.matches.as_deref().map(Regex::new).transpose()?;
        let equals = self.equals.as_ref().is_none_or(|whole| whole.trim() == text.trim());
        let contains = self.contains.as_ref().is_none_or(|part| text.contains(part));
        let matches = pattern.is_none_or(|pattern| pattern.is_match(text.trim()));
        Ok(equals && contains && matches)
    }
}

impl fmt::Display for Check {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.command.as_ref().or(self.file.as_ref()).or(self.artifact.as_ref()) {
            Some(subject) => formatter.write_str(&text::brief(subject, DESCRIPTION_CHARACTERS))?,
            None => formatter.write_str("the result")?,
        }

        let Expectation { equals, contains, matches } = self.expectation();
        for (verb, expected) in [("equals", equals), ("contains", contains), ("matches", matches)] {
            let Some(expected) = expected else { continue };
            write!(formatter, " {verb} `{}`", text::brief(&expected, DESCRIPTION_CHARACTERS))?;
        }
        Ok(())
    }
}

impl Check {
    /// The expectation that is written beside `command`, `file` or `artifact`, and not inside `result`.
    fn inline_expectation(&self) -> Expectation {
        Expectation { equals: self.equals.clone(), contains: self.contains.clone(), matches: self.matches.clone() }
    }

    fn expectation(&self) -> Expectation {
        self.result.clone().unwrap_or_else(|| self.inline_expectation())
    }

    pub(super) fn validate(&self) -> Result<()> {
        let subjects = [self.command.is_some(), self.file.is_some(), self.artifact.is_some(), self.result.is_some()];
        let subject_count = subjects.iter().filter(|is_given| **is_given).count();
        ensure!(subject_count == 1, "a check has one of `command`, `file`, `artifact` and `result`");
        if let Some(result) = &self.result {
            ensure!(self.inline_expectation().is_empty(), "what the result must be goes inside `result`");
            ensure!(!result.is_empty(), "`result` needs `equals`, `contains` or `matches`");
        }

        // Compiles the pattern.
        self.expectation().is_met_by("")?;
        Ok(())
    }

    /// Why the check fails, if it does. `run` is `None` where no agent has worked.
    pub(super) async fn failure(
        &self,
        runtime: &Runtime,
        config: &Config,
        run: Option<FinishedRun<'_>>,
    ) -> Result<Option<String>> {
        let failure = match self.read_subject(runtime, config, run).await? {
            Ok(found) if self.expectation().is_met_by(&found)? => None,
            Ok(found) => Some(format!("{self}: it is `{}`", text::brief(&found, FOUND_CHARACTERS))),
            Err(problem) => Some(format!("{self}: {}", text::brief(&problem, FOUND_CHARACTERS))),
        };
        Ok(failure)
    }

    /// The text that the expectation is about. The inner error says why there is none, which fails the check.
    async fn read_subject(
        &self,
        runtime: &Runtime,
        config: &Config,
        run: Option<FinishedRun<'_>>,
    ) -> Result<Result<String, String>> {
        if let Some(command) = &self.command {
            let (succeeded, output) = config.check(command).await?;
            let output = output.trim_end_matches("[exit 0]");
            if !succeeded {
                return Ok(Err(text::tail(output, OUTPUT_TAIL_TOKENS).to_owned()));
            }
            return Ok(Ok(output.to_owned()));
        }
        if let Some(path) = &self.file {
            // With no expectation, a file only has to exist, and need not be text.
            if self.expectation().is_empty() && config.open_workspace()?.has(path).unwrap_or_default() {
                return Ok(Ok(String::new()));
            }
            let content = config.text_of(path).await?;
            return Ok(content.map_err(|failure| failure.0));
        }
        if let Some(name) = &self.artifact {
            let content = read_artifact(runtime, run, name).await?;
            return Ok(content.ok_or_else(|| "there is no such artifact".to_owned()));
        }
        let result = run.map_or("", |run| run.result);
        Ok(Ok(result.to_owned()))
    }
}

async fn read_artifact(runtime: &Runtime, run: Option<FinishedRun<'_>>, wanted: &str) -> Result<Option<String>> {
    let Some(run) = run else { return Ok(None) };
    for event in runtime.artifacts(run.id).await? {
        if let Kind::Artifact { id, name, .. } = event.kind
            && name == wanted
        {
            let (_, content) = runtime.artifact(&id).await?;
            let (decoded, _) = text::decode(&content);
            return Ok(Some(decoded.into_owned()));
        }
    }
    Ok(None)
}
