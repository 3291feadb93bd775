//! Finding runs, and reading what they hold.

use std::path::{Path, PathBuf};

use longhaul_core::event::Seq;
use longhaul_core::ids::RunId;
use longhaul_core::public::{self, publish};
use longhaul_store::{Board, Hit, RunSummary, Selection};

use crate::disk::{existing_folder, resolve_workspace};
use crate::run::input;
use crate::{Error, Result, Runtime};

impl Runtime {
    /// The text of the run's last checkpoint. It is empty before the first.
    pub async fn checkpoint(&self, id: &str) -> Result<String> {
        let state = self.services.store.load(&RunId::new(id)).await?.state;
        Ok(state.tree.root.last_checkpoint().to_owned())
    }

    /// The `question` events of run `id` that wait for an answer, from agents at any depth, oldest first.
    pub async fn questions(&self, id: &str) -> Result<Vec<public::Event>> {
        input::questions(&self.services, &RunId::new(id)).await
    }

    /// The task board of a workspace.
    pub fn board(&self, workspace: &Path) -> Result<Board> {
        Ok(self.services.store.board(&existing_folder(workspace)?))
    }

    /// The run whose id starts with `prefix`, or else `workspace`'s latest.
    pub async fn find(&self, workspace: &Path, prefix: Option<&str>) -> Result<RunSummary> {
        if let Some(prefix) = prefix {
            return Ok(self.services.store.find(prefix).await?);
        }
        let latest = self.runs(Some(workspace), 1).await?.pop();
        latest.ok_or_else(|| Error::Input("This workspace has no runs yet. `longhaul run TASK` starts one.".to_owned()))
    }

    /// The latest runs of a workspace, or of all, newest first.
    pub async fn runs(&self, workspace: Option<&Path>, most: u64) -> Result<Vec<RunSummary>> {
        let workspace = workspace.map(existing_folder).transpose()?;
        Ok(self.services.store.runs(Selection { workspace, ..Selection::default() }, most).await?)
    }

    /// The folders that have runs, the last used first.
    pub async fn workspaces(&self) -> Result<Vec<PathBuf>> {
        Ok(self.services.store.workspaces().await?)
    }

    /// The next page of a run's events. It is empty at the end.
    pub async fn events(&self, id: &str, after: Seq) -> Result<Vec<public::Event>> {
        let records = self.services.store.read(&RunId::new(id), after).await?;
        Ok(records.into_iter().map(|record| publish(id, record)).collect())
    }

    /// The whole text of one event, however long.
    pub async fn text(&self, id: &str, seq: Seq) -> Result<Option<String>> {
        let item = self.services.store.item(&RunId::new(id), seq).await?;
        Ok(item.map(|(_, text)| text))
    }

    /// Searches all that a workspace's runs said, read and did.
    pub async fn search(&self, workspace: &Path, query: &str, most: u64) -> Result<Vec<Hit>> {
        let workspace = resolve_workspace(workspace)?;
        let most = usize::try_from(most).unwrap_or(usize::MAX);
        Ok(self.services.store.search_each_run(&[workspace], query, most).await?)
    }
}
