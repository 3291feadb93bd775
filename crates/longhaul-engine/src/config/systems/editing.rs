//! Editing a system's file where it is, without losing what somebody else has written to it.

use std::path::PathBuf;

use longhaul_core::settings::Secret;

use super::{Needs, SystemOrigin, SystemText};
use crate::config::Config;
use crate::config::packages::PackageKind;
use crate::disk::{read_text, revision_of, write_atomically};
use crate::{Error, Result};

impl Config {
    /// The YAML with its keys masked, and the revision of the text that it was made from.
    pub fn masked_system(&self, origin: &SystemOrigin) -> Result<(String, String)> {
        let source = origin.source()?;
        let revision = revision_of(&source);
        Ok((self.mask(source), revision))
    }

    /// Checks `source` as the successor of this `revision` of the system `name`. With `saves`, stores it in that file.
    pub fn revise_system(&self, name: &str, source: &str, revision: &str, saves: bool) -> Result<()> {
        let changed = || Error::Conflict(format!("{name} has been changed or deleted since you opened it."));
        let file = self.writable_system(name).ok_or_else(changed)?;
        let old = read_text(&file)?;
        if revision_of(&old) != revision {
            return Err(changed());
        }
        if source.contains(Secret::MASK) && self.secrets.occur_in(&old) {
            return Err(Error::Input(format!(
                "{} hides a key in this file, and saving would lose that key. Type it again, or take it out.",
                Secret::MASK
            )));
        }

        let file_name = file.file_name().unwrap_or_default().to_string_lossy();
        self.parse_system(&SystemText { origin: &file_name, yaml: source, file: Some(file.as_path()) }, Needs::Check)?;
        if saves {
            write_atomically(&file, source)?;
        }
        Ok(())
    }

    /// The file of the system `name`. A server's member may write only their own.
    fn writable_system(&self, name: &str) -> Option<PathBuf> {
        let SystemOrigin::File(file) = self.systems().remove(&name.to_lowercase())? else { return None };
        let may_write = self.membership.is_none() || file.starts_with(self.own_packages(PackageKind::System));
        if may_write { Some(file) } else { None }
    }
}
