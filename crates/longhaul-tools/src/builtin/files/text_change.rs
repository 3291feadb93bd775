//! Turns a text file's new content into a plan, with a diff for the approval and remarks for the model.

use std::sync::Arc;

use longhaul_core::event::{Effect, FileChange};

use super::excerpt::LineDiff;
use super::existing::ExistingFile;
use super::{change, disk, fingerprint, preview, syntax};
use crate::outcome::blocking;
use crate::workspace::WorkspacePath;
use crate::workspace::encoding::with_endings;
use crate::{Context, Failure, Outcome, Plan, Workspace};

/// A text file's new content.
pub(super) struct TextChange {
    pub(super) target: WorkspacePath,
    pub(super) old: Option<ExistingFile>,
    /// `text` in the file's encoding.
    pub(super) bytes: Vec<u8>,
    pub(super) text: String,
    pub(super) summary: String,
    /// Whether the result shows the changed lines. A model knows a file that it wrote whole.
    pub(super) shows_lines: bool,
}

impl TextChange {
    pub(super) fn creation(target: WorkspacePath, text: String, summary: String) -> Self {
        Self { target, old: None, bytes: text.clone().into_bytes(), text, summary, shows_lines: false }
    }

    pub(super) fn hashes(&self) -> FileChange {
        FileChange {
            path: self.target.name.clone(),
            before: self.old.as_ref().map(|old| old.hash.clone()),
            after: Some(fingerprint::of_bytes(&self.bytes)),
        }
    }

    /// Plans making this change, provided that the file is still as it was.
    pub(super) fn plan(self, context: &Context<'_>) -> Plan {
        let (plan, versions) = self.plan_without_remarks(context);
        versions.add_remarks(context, plan)
    }

    /// A plan that is approved and recovered as this change, but runs `work` to make it.
    pub(super) fn plan_with_work(
        self,
        context: &Context<'_>,
        work: impl Future<Output = Result<Outcome, Failure>> + Send + 'static,
    ) -> Plan {
        let (mut plan, versions) = self.plan_without_remarks(context);
        plan.work = Box::pin(work);
        versions.add_remarks(context, plan)
    }

    fn plan_without_remarks(self, context: &Context<'_>) -> (Plan, Arc<Versions>) {
        let changes = vec![self.hashes()];
        let Self { target, old, bytes, text, summary, shows_lines } = self;
        let old = old.map(|old| old.text);
        let versions = Arc::new(Versions { name: target.name.clone(), old, new: text, shows_lines });

        let previewed = Arc::clone(&versions);
        let workspace = context.workspace.clone();
        let preview = move || previewed.diff(&workspace);
        let plan = change::plan(context.workspace, changes, preview, summary, move |handle| {
            disk::replace(handle, &target.path, &bytes)
        });
        (plan, versions)
    }
}

/// A file's text before and after a change.
struct Versions {
    name: String,
    old: Option<String>,
    new: String,
    shows_lines: bool,
}

impl Versions {
    /// For a person who is asked to approve the change.
    fn diff(&self, workspace: &Workspace) -> String {
        // Keys are masked first, because long lines are cut, and part of a key would not be recognised later.
        let shown = |text: &str| workspace.mask(with_endings(text, false));
        let old = self.old.as_deref().map(shown);
        preview::diff(&self.name, old.as_deref(), &shown(&self.new))
    }

    fn add_remarks(self: Arc<Self>, context: &Context<'_>, plan: Plan) -> Plan {
        let Plan { access, recovery, work } = plan;
        let workspace = context.workspace.clone();
        let work = async move {
            // This comes first, so that nothing slow stands between the write and the record of it.
            let remarks = blocking(move || Ok(self.remarks(&workspace))).await.unwrap_or_default();
            let mut outcome = work.await?;
            outcome.text.push_str(&remarks.text);
            Ok::<Outcome, Failure>(outcome.with(remarks.effects))
        };
        Plan { access, recovery, work: Box::pin(work) }
    }

    /// What the model is told beyond that the change was made.
    fn remarks(&self, workspace: &Workspace) -> Outcome {
        let mut remarks = syntax::review(workspace, &self.name, self.old.as_deref(), &self.new);

        let old = workspace.mask(self.old.clone().unwrap_or_default());
        let new = workspace.mask(self.new.clone());
        let diff = LineDiff::new(&old, &new);
        remarks.effects.push(Effect::Edited { path: self.name.clone(), splices: diff.splices() });
        if self.shows_lines {
            let lines = diff.changed_lines();
            if !lines.is_empty() {
                remarks.text.insert_str(0, &format!(" It now reads:{lines}"));
            }
        }
        remarks
    }
}
