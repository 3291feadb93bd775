//! The settings of a server's member: what they inherit from the admin, and what they may choose themselves.

use serde_json::{Map, Value};

use super::Layers;
use super::keys::{self, Proposal, Secrecy};
use super::tree::{flatten, leaves};

/// The origin of what a member has from the admin.
const INHERITED: &str = "the server";

impl Layers {
    /// Keeps only what a server's members inherit from its admin.
    pub fn narrow_for_member(&mut self, shares_keys: bool) {
        keep_inherited(&mut self.merged, &[], shares_keys);
        let kept = flatten(&Value::Object(self.merged.clone()));
        self.origins = kept.into_keys().map(|key| (key, INHERITED.to_owned())).collect();
    }

    /// Whether a member has the value of the dotted `key` from the admin.
    pub fn is_inherited(&self, key: &str) -> bool {
        self.origin(key) == Some(INHERITED)
    }

    /// Refuses settings that a server's member may not make.
    pub fn check_for_member(&self) -> Result<(), String> {
        let tree = Value::Object(self.merged.clone());
        let mut settings = leaves(&tree);
        settings.sort_by(|(one, _), (other, _)| one.cmp(other));
        for (path, value) in settings {
            check(&path, value)?;
        }
        Ok(())
    }

    /// The same for `KEY=VALUE` flags, which can also take a setting away.
    pub fn check_flags_for_member(flags: &[String]) -> Result<(), String> {
        for flag in flags {
            let (key, value) = flag.split_once('=').unwrap_or((flag, ""));
            if value.trim().is_empty() {
                let path: Vec<&str> = key.trim().split('.').collect();
                check(&path, &Value::Null)?;
                continue;
            }
            // One at a time, since a later flag can change what an earlier one means.
            let mut alone = Self::default();
            alone.add_flags(std::slice::from_ref(flag)).map_err(|error| error.to_string())?;
            alone.check_for_member()?;
        }
        Ok(())
    }
}

fn keep_inherited(fields: &mut Map<String, Value>, above: &[&str], shares_keys: bool) {
    fields.retain(|name, value| {
        let path = [above, &[name.as_str()]].concat();
        if let Value::Object(inner) = value {
            keep_inherited(inner, &path, shares_keys);
            return !inner.is_empty();
        }
        let rules = keys::rules_for(&path);
        rules.is_inherited && (shares_keys || rules.secrecy == Secrecy::None)
    });
}

fn check(path: &[&str], value: &Value) -> Result<(), String> {
    // Wherever a model can be named, these would start a program or read a file.
    let text = value.to_string();
    let names_a_file = text.contains("\"local:") || text.contains("\"script:");

    let proposal = Proposal { path, value, own: &Value::Null };
    if names_a_file || !(keys::rules_for(path).member_may_set)(&proposal) {
        return Err(format!("Only the server's admin can set {} to that.", path.join(".")));
    }
    Ok(())
}
