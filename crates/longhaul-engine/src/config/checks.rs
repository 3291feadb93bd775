//! Looking at a workspace from outside any run, as an eval's checks do.

use std::collections::BTreeMap;

use longhaul_tools::{Context, Failure, Outcome};
use tokio_util::sync::CancellationToken;

use crate::Result;
use crate::config::Config;
use crate::run_id::new_run_id;

impl Config {
    /// Runs `command` in the workspace, in the sandbox like the code that it tests. Returns whether it succeeded, and its output.
    pub async fn check(&self, command: &str) -> Result<(bool, String)> {
        let workspace = self.open_workspace()?;
        let (sandbox, jobs) = (self.sandbox(&workspace), self.jobs(self.home.join("jobs").join(new_run_id())));
        let context = Context {
            workspace: &workspace,
            jobs: &jobs,
            sandbox: &sandbox,
            web: &self.settings.web,
            allowed_hosts: &[],
            browser: &Default::default(),
            skill_dirs: &[],
            small_prompt: false,
            opened: None,
            uncovered: &[],
            only_reads: false,
            seen: &Default::default(),
            live_jobs: &BTreeMap::new(),
            key: "check",
            recovering: false,
            room: u64::MAX,
            cancel: &CancellationToken::new(),
        };
        let Outcome { text, is_error, .. } =
            longhaul_tools::check(command, jobs.default_deadline(false), &context).await.unwrap_or_else(Outcome::from);
        jobs.stop_all().await;
        jobs.sweep(|_| false);
        Ok((!is_error, self.mask(text)))
    }

    /// The text of a file of the workspace, also if that is a PDF or an office file.
    pub async fn text_of(&self, path: &str) -> Result<Result<String, Failure>> {
        let (workspace, is_document) = (
            self.open_workspace()?,
            [".pdf", ".docx", ".xlsx", ".pptx"].iter().any(|end| path.to_lowercase().ends_with(end)),
        );
        if !is_document {
            return Ok(workspace.read_text(path));
        }
        Ok(longhaul_tools::load_document(&workspace, path).await.map(|document| document.text(1)))
    }
}
