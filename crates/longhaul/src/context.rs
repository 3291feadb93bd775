//! What every command is given: the home, the workspace and the flags that hold for the whole process.

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::Result;
use longhaul_engine::admin::Config;
use longhaul_engine::{RunSummary, Runtime};

use crate::view;

/// The environment variable that marks the process which `--detach` starts.
pub(crate) const DETACHED_VARIABLE: &str = "LONGHAUL_DETACHED";

pub(crate) fn is_detached() -> bool {
    std::env::var_os(DETACHED_VARIABLE).is_some()
}

/// Where a command works, and how it prints.
pub(crate) struct CliContext {
    pub(crate) home: PathBuf,
    pub(crate) workspace: PathBuf,
    pub(crate) json: bool,
    /// The flags that choose the store and the cluster.
    pub(crate) deployment: Vec<String>,
}

impl CliContext {
    pub(crate) fn runtime(&self) -> Result<Runtime> {
        Ok(Runtime::open_with(&self.home, &self.deployment)?)
    }

    pub(crate) fn config(&self, flags: &[String]) -> Result<Config> {
        Ok(Config::load(&self.home, &self.workspace, &[self.with_deployment(flags)])?)
    }

    pub(crate) fn with_deployment(&self, flags: &[String]) -> Vec<String> {
        [&self.deployment, flags].concat()
    }

    /// The run whose id starts with `prefix`, or else the workspace's latest.
    pub(crate) async fn find_run(&self, runtime: &Runtime, prefix: Option<&str>) -> Result<RunSummary> {
        Ok(runtime.find(&self.workspace, prefix).await?)
    }

    /// The workspace that a listing is limited to, unless it is to cover `all`.
    pub(crate) fn workspace_filter(&self, all: bool) -> Option<&Path> {
        if all { None } else { Some(self.workspace.as_path()) }
    }

    /// Ends a command whose only result is that it was done.
    pub(crate) fn acknowledge(&self, text: &str, as_json: &serde_json::Value) -> Result<ExitCode> {
        if self.json {
            view::print_json(as_json)?;
        } else {
            view::remark(text);
        }
        Ok(ExitCode::SUCCESS)
    }
}
