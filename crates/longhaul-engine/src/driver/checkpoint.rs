//! Makes a checkpoint of what the model has written, with the working set as the files have it now.

use longhaul_core::event::{Event, Spend};
use longhaul_core::prompt::Block;
use longhaul_core::state::Places;
use longhaul_tools::{Workspace, text_and_hash};

use super::{Driver, Flow};

impl Driver {
    pub(super) async fn checkpoint(&mut self, summary: String, spend: Spend) -> Flow<Event> {
        // What leaves the prompt now can be found only by a search.
        self.shared.services.store.index_soon(self.resources.run_context.workspace.root());

        let blocks = self.working_set_blocks().await?;
        let mut checkpoint = self.fit().checkpoint(Some((summary, spend)), blocks);
        for excerpt in std::mem::take(&mut checkpoint.excerpts) {
            checkpoint.excerpts.extend(self.run_hooks_on_excerpt(excerpt).await?);
        }
        Ok(Event::Checkpointed(checkpoint))
    }

    async fn working_set_blocks(&mut self) -> Flow<Vec<Block>> {
        let state = self.agent().state;
        let mut files = state.working_set.places(state.steps);
        // To be allowed to append to a file is not to be allowed to see it.
        if !self.resources.tools.toolset.allows("read_file") {
            files.retain(|places| places.was_read);
        }
        let Ok((workspace, _)) = self.resources.workdir() else { return Ok(Vec::new()) };

        let workspace = workspace.clone();
        let reading = tokio::task::spawn_blocking(move || read_blocks(&workspace, &files));
        Ok(self.wait_unlocked(reading).await?.unwrap_or_default())
    }
}

/// A file that has gone, or that the agent may no longer read, gives no blocks.
fn read_blocks(workspace: &Workspace, files: &[Places]) -> Vec<Block> {
    let mut blocks = Vec::new();
    for places in files {
        if let Some((content, hash)) = text_and_hash(workspace, &places.path) {
            blocks.extend(places.blocks(&content, &hash));
        }
    }
    blocks
}
