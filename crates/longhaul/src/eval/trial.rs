//! One try at one case. Its folder and its run hold all that is needed to resume it.

use std::path::PathBuf;

use anyhow::{Context, Result};
use longhaul_core::text;
use longhaul_engine::admin::{self, new_run_id, script_flags};
use longhaul_engine::{Continue, Drive, Ending, Error, Runtime, Status, StoreError, Usage};
use serde::{Deserialize, Serialize};

use super::answers::Answers;
use super::case::Case;
use super::checks::FinishedRun;
use super::files::write_atomically;
use crate::args::flags_to_repeat;

const VERDICT_FILE: &str = "verdict.json";
/// Holds the id of the trial's run. It is written before the run starts.
const RUN_FILE: &str = "run";
const SCRIPT_FILE: &str = "script.yaml";
const WORKSPACE_FOLDER: &str = "work";
const RESULT_CHARACTERS: usize = 200;

pub(super) struct Trial<'a> {
    pub(super) runtime: &'a Runtime,
    pub(super) case: &'a Case,
    pub(super) number: u32,
    pub(super) folder: PathBuf,
    pub(super) answers: &'a Answers,
}

/// How a trial went.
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
    pub(super) fn summary(&self) -> String {
        let outcome = match self.passed {
            Some(true) => "passed",
            Some(false) => "failed",
            None => "stopped",
        };
        let failures: String = self.failures.iter().map(|failure| format!("\n    {failure}")).collect();
        format!("{outcome:8}{} #{}, run {}{failures}", self.case, self.number, self.run)
    }
}

impl Trial<'_> {
    /// `eval_flags` are the settings from the command line, which override the case's.
    pub(super) async fn run(&self, eval_flags: &[String], is_scripted: bool) -> Result<Verdict> {
        if let Some(verdict) = self.saved_verdict() {
            return Ok(verdict);
        }

        let mut flags = self.case.flags();
        flags.extend_from_slice(eval_flags);
        // Only the agent gets this flag: the checks must be able to read their files.
        let hidden_flag = self.answers.hidden_flag(&self.folder)?;
        let resumed = self.resume(&flags, &hidden_flag, is_scripted).await?;
        let drive = match resumed {
            Some(drive) => drive,
            None => self.start(&flags, &hidden_flag, is_scripted).await?,
        };
        let run = drive.run().to_owned();
        let ending = drive.finish().await?;

        let verdict = self.judge(run, &ending, &flags).await?;
        if verdict.passed.is_some() {
            write_atomically(&self.folder.join(VERDICT_FILE), &serde_json::to_string_pretty(&verdict)?)?;
        }
        Ok(verdict)
    }

    fn workspace(&self) -> PathBuf {
        self.folder.join(WORKSPACE_FOLDER)
    }

    fn saved_verdict(&self) -> Option<Verdict> {
        let bytes = std::fs::read(self.folder.join(VERDICT_FILE)).ok()?;
        serde_json::from_slice(&bytes).ok()
    }

    /// `None` if the trial has no run yet.
    async fn resume(&self, flags: &[String], hidden_flag: &str, is_scripted: bool) -> Result<Option<Drive>> {
        let Ok(run) = std::fs::read_to_string(self.folder.join(RUN_FILE)) else { return Ok(None) };
        let mut flags = if is_scripted { Vec::new() } else { flags_to_repeat(flags) };
        flags.push(hidden_flag.to_owned());

        match self.runtime.resume(&run, Continue::default().with_flags(flags)).await {
            // The eval stopped after it wrote the id, and before the run was stored.
            Err(Error::Store(StoreError::NoSuchRun(_))) => Ok(None),
            resumed => {
                let drive = resumed?.context("Another process drives its run.")?;
                Ok(Some(drive))
            }
        }
    }

    async fn start(&self, flags: &[String], hidden_flag: &str, is_scripted: bool) -> Result<Drive> {
        let workspace = self.workspace();
        if workspace.exists() {
            std::fs::remove_dir_all(&workspace)?;
        }
        self.case.write_files(&workspace)?;

        let mut flags = flags.to_vec();
        if is_scripted {
            let script = self.case.script()?.context("it has no `script`")?;
            let file = self.folder.join(SCRIPT_FILE);
            write_atomically(&file, &script)?;
            flags.extend(script_flags(&file.to_string_lossy()));
        }
        flags.push(hidden_flag.to_owned());

        let run = String::from(new_run_id());
        write_atomically(&self.folder.join(RUN_FILE), &run)?;
        Ok(admin::start_with_id(self.runtime, run, &workspace, &self.case.task, &flags).await?)
    }

    async fn judge(&self, run: String, ending: &Ending, flags: &[String]) -> Result<Verdict> {
        let summary = self.runtime.find(&self.folder, Some(&run)).await?;
        let counts = admin::counts(self.runtime, &run).await?;

        let status = ending.status;
        let mut failures = Vec::new();
        if status != self.case.status.unwrap_or(Status::Completed) {
            failures.push(format!("it ended as {}: {}", status.name(), text::brief(&ending.result, RESULT_CHARACTERS)));
        }

        let is_unfinished = matches!(status, Status::Interrupted | Status::Cancelled) || ending.provider_failed;
        let mut passed = None;
        if !is_unfinished {
            // A run that has only stopped may still have commands running.
            self.runtime.cancel(&run).await?;
            let finished = FinishedRun { id: &run, result: &ending.result };
            failures.extend(self.check_work(finished, flags).await?);
            passed = Some(failures.is_empty());
        }

        Ok(Verdict {
            case: self.case.name.clone(),
            number: self.number,
            run,
            status,
            passed,
            failures,
            steps: counts.steps,
            wasted_calls: counts.wasted_calls,
            usage: summary.usage,
            elapsed_ms: ending.elapsed_ms,
        })
    }

    /// Returns the failures: the files to keep that were changed, and the checks that do not pass.
    async fn check_work(&self, run: FinishedRun<'_>, flags: &[String]) -> Result<Vec<String>> {
        let workspace = self.workspace();
        let mut failures = Vec::new();
        for path in &self.case.keep {
            let content = std::fs::read(workspace.join(path)).ok();
            if content != self.case.original_content(path) {
                failures.push(format!("{path} was changed"));
            }
        }

        let config = self.runtime.config(&workspace, flags)?;
        for check in &self.case.checks {
            if let Some(failure) = check.failure(self.runtime, &config, Some(run)).await? {
                failures.push(failure);
            }
        }
        Ok(failures)
    }
}
