//! The snapshots around a call that may change files.

use std::path::PathBuf;
use std::pin::pin;
use std::sync::Arc;
use std::time::{Duration, Instant};

use longhaul_core::event::{Effect, Recovery};
use longhaul_core::settings::{Approve, Mechanism};
use longhaul_core::text;
use longhaul_store::{Moment, Progress, Scope, SnapshotId, Taken};
use longhaul_tools::Outcome;

use super::policy::Ruling;
use super::{Driver, Flow, cancelled};
use crate::history::files::DISABLED;

const LOOK_EVERY: Duration = Duration::from_millis(100);
const TELL_EVERY: Duration = Duration::from_secs(5);
/// A snapshot that has this much to copy shows its progress.
const MANY_FILES: u64 = 2_000;
const MANY_BYTES: u64 = 50_000_000;

impl Driver {
    /// What a call can change: a file tool its paths, and any other call anything.
    pub(super) fn snapshot_scope(&self, recovery: &Recovery) -> Scope {
        match (recovery, self.resources.workdir()) {
            (Recovery::Verify { changes }, Ok((place, _))) => self.shared.files.scope_of(place.root(), changes),
            _ => Scope::Whole,
        }
    }

    /// A call that could destroy what no snapshot can keep is not let through unasked.
    pub(super) async fn rule_on_cover(
        &mut self,
        ruling: Ruling,
        recovery: &Recovery,
        changes_files: bool,
    ) -> Flow<Ruling> {
        let Ok((place, sandbox)) = self.resources.workdir() else { return Ok(ruling) };
        let files = &self.shared.files;
        let uncovered = match (&ruling, recovery) {
            (Ruling::Allow | Ruling::Ask, Recovery::Verify { changes }) => {
                let replaced = changes.iter().filter(|change| change.before.is_some());
                files.uncovered(files.scope_of(place.root(), replaced)).await?
            }
            // The other mechanisms make such paths read-only instead.
            (Ruling::Allow, Recovery::Collect) if changes_files && sandbox.mechanism() == Ok(Mechanism::Landlock) => {
                sandbox.not_listed_as_writable(&files.uncovered(Scope::Whole).await?)
            }
            _ => Vec::new(),
        };
        if uncovered.is_empty() {
            return Ok(ruling);
        }
        let problem = format!("snapshots cannot keep {}, so this could not be undone", self.list(&uncovered));
        if self.resources.run_context.config.settings.approve == Approve::All {
            return Ok(Ruling::Refuse(format!("{problem}, and nobody is there to ask. Leave it to the user")));
        }
        self.shared.tell_once(format!("This change needs your yes: {problem}.")).await?;
        Ok(Ruling::Ask)
    }

    /// What a command that runs unasked gets read-only, since snapshot `taken` could not bring it back.
    pub(super) fn frozen(&self, taken: Option<&Taken>) -> Vec<PathBuf> {
        match (taken, self.resources.workdir()) {
            (Some(taken), Ok((_, sandbox))) if sandbox.mechanism().is_ok() => {
                sandbox.not_listed_as_writable(&taken.uncovered)
            }
            _ => Vec::new(),
        }
    }

    pub(super) fn explain_frozen(&self, frozen: &[PathBuf], outcome: &mut Outcome) {
        if outcome.is_error && !frozen.is_empty() {
            let paths = self.list(frozen);
            let remark = format!(
                "[Read-only, since snapshots cannot keep them: {paths}. The user can list them in `sandbox.writable`.]\n"
            );
            outcome.text.insert_str(0, &remark);
        }
    }

    /// `None` if snapshots are turned off.
    pub(super) async fn snapshot_before(&mut self, scope: Scope) -> Flow<Option<Taken>> {
        let is_whole = scope == Scope::Whole;
        let taken = self.snapshot(scope, Moment::BeforeChange).await?;
        let remark = match &taken {
            None => format!("The workspace has no snapshots, so `rewind` cannot restore its files: {DISABLED}."),
            Some(taken) if is_whole && !taken.uncovered.is_empty() => format!(
                "Snapshots do not cover {}: too large for snapshots.max_bytes, .max_files or the free disk, or unreadable.",
                self.list(&taken.uncovered)
            ),
            Some(_) => return Ok(taken),
        };
        self.shared.tell_once(remark).await?;
        Ok(taken)
    }

    /// Notes in `outcome` how the call has left the files, so that what happens to them next is not taken for its work.
    /// `None` for a command that runs on in the background.
    pub(super) async fn snapshot_after(&mut self, scope: Scope, outcome: &mut Outcome) -> Flow<Option<SnapshotId>> {
        if outcome.effects.iter().any(|effect| matches!(effect, Effect::JobStarted { .. })) {
            return Ok(None);
        }
        let id = self.snapshot(scope, Moment::AfterChange).await?.map(|taken| taken.id);
        outcome.effects.extend(id.map(|id| Effect::Snapshotted { id }));
        Ok(id)
    }

    async fn snapshot(&mut self, scope: Scope, moment: Moment) -> Flow<Option<Taken>> {
        let files = self.shared.files.clone();
        let run = self.shared.run().to_owned();
        let progress = Arc::new(Progress::default());
        let mut taking = pin!(files.take(&run, scope, moment, Arc::clone(&progress)));
        let mut next_word = Instant::now();
        loop {
            match tokio::time::timeout(LOOK_EVERY, taking.as_mut()).await {
                Ok(_) if progress.is_stopped() => return Err(cancelled()),
                Ok(taken) => return Ok(taken?),
                Err(_) => {}
            }
            // After a change, the call's result is still to be recorded.
            if self.stop.is_cancelled() && moment == Moment::BeforeChange {
                progress.stop();
            }
            if Instant::now() >= next_word
                && let Some(text) = describe(&progress)
            {
                self.notice(text).await?;
                next_word = Instant::now() + TELL_EVERY;
            }
        }
    }

    fn list(&self, paths: &[PathBuf]) -> String {
        let root = self.resources.run_context.workspace.root();
        let names = paths.iter().map(|path| path.strip_prefix(root).unwrap_or(path).display().to_string());
        text::brief(&Vec::from_iter(names).join(", "), 200)
    }
}

/// `None` if there is too little to copy to speak of it.
fn describe(progress: &Progress) -> Option<String> {
    let (copied_files, files) = progress.files();
    let (copied_bytes, bytes) = progress.bytes();
    if files < MANY_FILES && bytes < MANY_BYTES {
        return None;
    }
    Some(format!(
        "Taking a snapshot, so that changes can be rewound: {copied_files} of {files} files, {} of {} MB.",
        copied_bytes / 1_000_000,
        bytes / 1_000_000
    ))
}
