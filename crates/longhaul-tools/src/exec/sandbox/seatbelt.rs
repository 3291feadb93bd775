//! macOS: a Seatbelt profile for `sandbox-exec`. Paths are passed as parameters, never written into it.

use std::path::PathBuf;

use super::Policy;

pub(super) fn wrapper(policy: &Policy) -> (PathBuf, Vec<String>) {
    let mut arguments = Vec::new();
    let mut rule = |action: &str, filter: &str, paths: &[PathBuf]| -> String {
        let one = |path: &PathBuf| {
            let name = format!("P{}", arguments.len());
            arguments.push(format!("-D{name}={}", path.display()));
            format!("({action} ({filter} (param \"{name}\")))")
        };
        paths.iter().map(one).collect()
    };
    // Names and sizes stay in view, since programs look at every folder on the way to their files.
    let mut sight = String::new();
    for step in &policy.sight.steps {
        let action = if step.is_open { "allow file-read-data" } else { "deny file-read-data file-write*" };
        sight.push_str(&rule(action, "subpath", std::slice::from_ref(&step.path)));
        if step.is_open {
            let writable = policy.writable.iter().filter(|folder| folder.starts_with(&step.path));
            sight.push_str(&rule("allow file-write*", "subpath", &Vec::from_iter(writable.cloned())));
        }
    }
    // A later rule wins.
    let mut profile = [
        r#"(version 1)(allow default)(deny file-write*)(deny signal)(allow signal (target same-sandbox))"#.to_owned(),
        r#"(deny appleevent-send)(deny lsopen)(deny job-creation)(deny mach-lookup (global-name "com.apple.SecurityServer"))"#.to_owned(),
        r#"(allow file-write* (regex #"^/dev/(null|zero|dtracehelper|ptmx|fd/[0-9]+)$"))"#.to_owned(),
        rule("allow file-write*", "subpath", &policy.writable),
        sight,
        rule("deny file-write*", "subpath", &policy.guarded),
        rule("deny file-write-unlink", "literal", &policy.pinned),
        rule("deny file-read* file-write*", "subpath", &policy.hidden),
        "(deny network*)".to_owned(),
        rule("allow network*", "subpath", &policy.writable),
    ]
    .concat();
    profile.push_str(if policy.network {
        r#"(allow network* (local ip) (remote ip))(allow network-outbound (literal "/private/var/run/mDNSResponder"))"#
    } else {
        r#"(allow network-bind network-inbound (local ip "localhost:*"))(allow network-outbound (remote ip "localhost:*"))"#
    });
    arguments.extend(["-p".to_owned(), profile]);
    ("/usr/bin/sandbox-exec".into(), arguments)
}
