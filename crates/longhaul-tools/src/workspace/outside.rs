//! Reading what is not the workspace's own, as far as the rule or the user allows.

use std::path::{Path, PathBuf};

use super::{Origin, Workspace, protected};
use crate::reading::{Visibility, resolve};

impl Workspace {
    /// What `path` leads to, if that exists and a yes from the user is what it takes to read it.
    pub(crate) fn closed_path(&self, path: &str) -> Option<PathBuf> {
        let target = resolve(self.whole_path(path))?;
        let is_closed = self.read_rule().visibility(&target) == Visibility::Closed;
        (is_closed && !self.is_never_read(&target)).then_some(target)
    }

    /// A view through which `path` can be read, if this workspace does not reach it and it is open or `is_approved`.
    pub(crate) fn visit(&self, path: &str, is_approved: impl Fn(&Path) -> bool) -> Option<Self> {
        let target = resolve(self.whole_path(path))?;
        let may_read = match self.read_rule().visibility(&target) {
            Visibility::Open => !target.starts_with(self.root()),
            Visibility::Closed => is_approved(&target),
            Visibility::Secret => false,
        };
        if !may_read || self.is_never_read(&target) {
            return None;
        }
        let folder = if target.is_dir() { &target } else { target.parent()? };
        // An open folder may hold closed ones, which stay closed.
        let opened = is_approved(&target).then(|| target.clone());
        let view = self.open_beside(folder, Origin::Visit { from: self.root().to_owned(), opened }).ok()?;
        // A command may have put a link in its place meanwhile.
        (view.root() == folder).then_some(view)
    }

    fn is_never_read(&self, target: &Path) -> bool {
        protected(target).is_some() || self.is_hidden(target)
    }
}
