//! Reading what is not the workspace's own, as far as the rule or the user allows.

use std::path::{Path, PathBuf};

use super::{Origin, Workspace, protection_by_name};
use crate::reading::{Visibility, resolve};

impl Workspace {
    /// What `path` leads to, if that exists and a yes from the user is what it takes to read it.
    pub(crate) fn closed_path(&self, path: &str) -> Option<PathBuf> {
        let target = resolve(self.whole_path(path))?;
        let is_closed = self.read_rule().visibility(&target) == Visibility::Closed;
        if is_closed && !self.is_never_read(&target) { Some(target) } else { None }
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
        let opened = if is_approved(&target) { Some(target.clone()) } else { None };
        let view = self.open_beside(folder, Origin::Outside { from: self.root().to_owned(), opened }).ok()?;
        // A command may have put a link in its place meanwhile.
        if view.root() == folder { Some(view) } else { None }
    }

    fn is_never_read(&self, target: &Path) -> bool {
        protection_by_name(target).is_some() || self.is_hidden(target)
    }
}
