//! One try at one case. Its folder and its run hold all that is needed to take it up again.

use std::path::PathBuf;

use anyhow::{Context, Result};
use longhaul_core::text;
use longhaul_engine::{Continue, Ending, Runtime, Status, StoreError, Usage, new_run_id};
use serde::{Deserialize, Serialize};

use super::answers::Answers;
use super::suite::Case;
use crate::commands::may_need_repeating;

pub(super) struct Trial<'a> {
    pub(super) runtime: &'a Runtime,
    pub(super) case: &'a Case,
    pub(super) number: u32,
    pub(super) folder: PathBuf,
    pub(super) answers: &'a Answers,
}

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Verdict {
    pub(super) case: String,
    pub(super) number: u32,
    pub(super) run: String,
    pub(super) status: Status,
    /// `null` if the provider stopped it, which says nothing of the model's work.
    pub(super) passed: Option<bool>,
    pub(super) failures: Vec<String>,
    pub(super) steps: u64,
    pub(super) wasted_calls: u64,
    pub(super) usage: Usage,
    pub(super) elapsed_ms: u64,
}

impl Verdict {
    pub(super) fn line(&self) -> String {
        let word = self.passed.map_or("stopped", |passed| if passed { "passed" } else { "failed" });
        let failures = String::from_iter(self.failures.iter().map(|failure| format!("\n    {failure}")));
        format!("{word:8}{} #{}, run {}{failures}", self.case, self.number, self.run)
    }
}

impl Trial<'_> {
    pub(super) async fn run(&self, flags: &[String], is_scripted: bool) -> Result<Verdict> {
        let saved = self.folder.join("verdict.json");
        if let Some(verdict) = std::fs::read(&saved).ok().and_then(|bytes| serde_json::from_slice(&bytes).ok()) {
            return Ok(verdict);
        }
        let (run, ending) = self.work(flags, is_scripted).await?;
        let verdict = self.judge(run, ending, flags).await?;
        if verdict.passed.is_some() {
            super::write(&saved, &serde_json::to_string_pretty(&verdict)?)?;
        }
        Ok(verdict)
    }

    fn workspace(&self) -> PathBuf {
        self.folder.join("work")
    }

    async fn work(&self, given: &[String], is_scripted: bool) -> Result<(String, Ending)> {
        let (mut flags, note) = ([self.case.flags(), given.to_vec()].concat(), self.folder.join("run"));
        // For the agent alone: the checks must be able to read their files.
        let hiding = self.answers.hiding_flag(&self.folder)?;
        if let Ok(run) = std::fs::read_to_string(&note) {
            let mut flags: Vec<String> =
                flags.iter().filter(|flag| may_need_repeating(flag) && !is_scripted).cloned().collect();
            flags.push(hiding.clone());
            match self.runtime.resume(&run, Continue::default().with_flags(flags)).await {
                // It was noted, and never stored.
                Err(longhaul_engine::Error::Store(StoreError::NoSuchRun(_))) => {}
                drive => return Ok((run, drive?.context("Another process drives its run.")?.finish().await?)),
            }
        }
        if self.workspace().exists() {
            std::fs::remove_dir_all(self.workspace())?;
        }
        self.case.lay_out(&self.workspace())?;
        if is_scripted {
            let script = self.folder.join("script.yaml");
            super::write(&script, &self.case.script()?.context("it has no `script`")?)?;
            flags.extend(longhaul_engine::script_flags(&script.to_string_lossy()));
        }
        flags.push(hiding);
        let run = new_run_id();
        super::write(&note, &run)?;
        Ok((
            run.clone(),
            self.runtime.start_with_id(run, &self.workspace(), &self.case.task, &flags).await?.finish().await?,
        ))
    }

    async fn judge(
        &self,
        run: String,
        Ending { status, result, elapsed_ms, provider_failed, .. }: Ending,
        flags: &[String],
    ) -> Result<Verdict> {
        let (summary, counts) = (self.runtime.find(&self.folder, Some(&run)).await?, self.runtime.counts(&run).await?);
        let is_unfinished = matches!(status, Status::Interrupted | Status::Cancelled) || provider_failed;
        let is_as_expected = status == self.case.status.unwrap_or(Status::Completed);
        let mut failures = Vec::from_iter(
            (!is_as_expected).then(|| format!("it ended as {}: {}", status.name(), text::brief(&result, 200))),
        );
        if !is_unfinished {
            // One that has only stopped may still have commands running.
            self.runtime.cancel(&run).await?;
            let changed = self
                .case
                .keep
                .iter()
                .filter(|path| std::fs::read(self.workspace().join(path)).ok() != self.case.original(path));
            failures.extend(changed.map(|path| format!("{path} was changed")));
            let config = self.runtime.config(&self.workspace(), &[&self.case.flags(), flags].concat())?;
            for check in &self.case.checks {
                failures.extend(check.failure(self.runtime, &config, Some((&run, &result))).await?);
            }
        }
        Ok(Verdict {
            case: self.case.name.clone(),
            number: self.number,
            run,
            status,
            passed: (!is_unfinished).then_some(failures.is_empty()),
            failures,
            steps: counts.steps,
            wasted_calls: counts.wasted_calls,
            usage: summary.usage,
            elapsed_ms,
        })
    }
}
