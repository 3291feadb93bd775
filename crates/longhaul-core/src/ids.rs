//! The names by which runs, agents and calls are known. Each is the same in every process.

/// The key of the agent that the user talks to, or of the topology that stands in its place.
pub const ROOT: &str = "";

/// Whether `key` is a topology's step, which starts with the number of the pass, and not with a call's key.
pub fn is_step_key(key: &str) -> bool {
    key.split_once('/').is_some_and(|(first, _)| !first.contains('-'))
}

/// How the journal names an agent: the root by its name, and any other as `NAME@KEY`.
pub fn label(name: &str, key: &str) -> String {
    if key == ROOT { name.to_owned() } else { format!("{name}@{key}") }
}

/// The name and the key in a [`label`].
pub fn split_label(label: &str) -> (&str, &str) {
    label.split_once('@').unwrap_or((label, ROOT))
}

/// End the keys of the judge and of the check that look at a step's result.
pub const JUDGE: &str = "-judge";

pub const CHECK: &str = "-check";
