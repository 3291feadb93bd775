//! How the code is arranged: dependencies run one way, between crates and within them, and one program is the default.

mod imports;

use self::imports::{Crate, Import, imports_in, rust_files, source_folder};

/// The modules of `longhaul-core`, from the lowest.
const CORE_LAYERS: &[&str] = &[
    "ids",
    "text",
    "yaml",
    "values",
    "secrets",
    "message",
    "usage",
    "templates",
    "settings",
    "assessment",
    "attachments",
    "system",
    "reply",
    "event",
    "state",
    "prompt",
    "topology",
    "decide",
    "public",
    "views",
];

/// The modules of `longhaul-tools`, from the lowest. `exec` runs commands, and knows no tool.
const TOOLS_LAYERS: &[&str] = &[
    "outcome",
    "login",
    "reading",
    "skills",
    "workspace",
    "net",
    "exec",
    "arguments",
    "plan",
    "builtin",
    "mcp",
    "worktree",
];

/// Each of `imports` whose target is not in a module that `layers` has before its own, as a line for a report.
fn upward_imports(imports: &[Import], layers: &[&str]) -> Vec<String> {
    let rank = |module: &str| layers.iter().position(|layer| *layer == module);
    let mut lines = Vec::new();
    for Import { file, from, to, path } in imports {
        match rank(to) {
            None => lines.push(format!("{file}: crate::{path} is in no layer")),
            Some(target) if Some(target) > rank(from) => {
                lines.push(format!("{file}: crate::{path} is in `{to}`, a higher layer than `{from}`"));
            }
            Some(_) => {}
        }
    }
    lines
}

#[track_caller]
fn assert_layered(source: &Crate, layers: &[&str]) {
    for module in &source.modules {
        assert!(layers.contains(&module.as_str()), "Give the module `{module}` a place among the layers in this file.");
    }
    assert_eq!(layers.len(), source.modules.len(), "The layers name a module that is gone, or one twice.");

    let upward = upward_imports(&source.imports, layers);
    assert!(upward.is_empty(), "A module may import only from lower layers:\n{}", upward.join("\n"));
}

#[test]
fn the_cores_imports_run_one_way() {
    let mut source = Crate::read("longhaul-core");
    // A system holds a topology, which in turn reads the state.
    source.imports.retain(|import| !import.path.split("::").take(2).eq(["topology", "Topology"]));
    assert_layered(&source, CORE_LAYERS);
}

#[test]
fn the_tools_imports_run_one_way() {
    assert_layered(&Crate::read("longhaul-tools"), TOOLS_LAYERS);
}

/// Its layers are in the order of the `mod` lines in its `lib.rs`.
#[test]
fn the_engines_imports_run_one_way() {
    let source = Crate::read("longhaul-engine");
    let layers: Vec<&str> = source.modules.iter().map(String::as_str).collect();
    assert_layered(&source, &layers);
}

#[test]
fn an_upward_import_is_seen_however_it_is_written() {
    let library = "mod low; pub mod high; pub use self::high::{Top, Peak as Summit}; pub use elsewhere::Foreign;";
    let upward = |file: &str, code: &str| upward_imports(&imports_in(library, file, code), &["low", "high"]);

    let forbidden = [
        ("low.rs", "use crate::{low::Base, high::{self}};"),
        ("low.rs", "use crate::{Foreign as Other, Top};"),
        ("low.rs", "fn make() -> crate::Summit {}"),
        ("low.rs", "fn show() { println!(\"{}\", crate::high::NAME) }"),
        ("low.rs", "struct Base(#[serde(with = \"crate::high::format\")] u8);"),
        ("low.rs", "use super::*;"),
        ("low/mod.rs", "use super::high;"),
        ("low/part.rs", "use super::super::Top;"),
        ("low/part.rs", "mod tests { use super::super::{super::high, Base}; }"),
    ];
    for (file, code) in forbidden {
        assert_eq!(upward(file, code).len(), 1, "{file}: {code}");
    }

    let allowed = [
        ("high.rs", "use crate::{low::Base, Top};"),
        ("low.rs", "pub(crate) use crate::Foreign;"),
        ("low.rs", "/// See [`crate::Top`].\n// crate::high\nfn make() { /* crate::high */ }"),
        ("low.rs", "mod tests { use super::*; }"),
        ("low/part.rs", "use super::high;"),
    ];
    for (file, code) in allowed {
        assert!(upward(file, code).is_empty(), "{file}: {code}");
    }
}

#[test]
fn the_driver_knows_nothing_of_infiagent() {
    for file in rust_files(&source_folder("longhaul-engine").join("driver")) {
        let text = std::fs::read_to_string(&file).unwrap().to_lowercase();
        assert!(!text.contains("infiagent"), "{} mentions InfiAgent.", file.display());
    }
}

#[test]
fn each_crate_knows_only_what_it_may() {
    let allowed: [(&str, &[&str]); 10] = [
        ("-core", &[]),
        ("-model", &["core"]),
        ("-documents", &["core"]),
        ("-tools", &["core", "documents"]),
        ("-store", &["core"]),
        ("-engine", &["core", "documents", "model", "store", "tools"]),
        ("-server", &["core", "engine", "store"]),
        ("-cluster", &["core", "engine", "server", "store"]),
        ("", &["cluster", "core", "engine", "server"]),
        ("-desktop", &["engine", "server"]),
    ];
    for (name, expected) in allowed {
        let manifest = std::fs::read_to_string(format!("{}{name}/Cargo.toml", env!("CARGO_MANIFEST_DIR"))).unwrap();
        let dependencies = manifest.split("[dev-dependencies]").next().unwrap();
        let own: Vec<&str> =
            dependencies.lines().filter_map(|line| line.strip_prefix("longhaul-")?.split(['.', ' ']).next()).collect();
        assert_eq!(own, expected, "longhaul{name}");
        assert!(name != "-core" || !dependencies.contains("tokio"), "the core is not async");
    }
}

/// The README's first command names no binary, and the workspace has several.
#[test]
fn a_bare_cargo_run_starts_longhaul() {
    let arguments = ["metadata", "--no-deps", "--offline", "--format-version=1"];
    let output = std::process::Command::new(env!("CARGO")).args(arguments).output().unwrap();
    let metadata: serde_json::Value = serde_json::from_slice(&output.stdout).unwrap();
    let packages = metadata["packages"].as_array().unwrap();
    let defaults: Vec<&str> = packages.iter().filter_map(|package| package["default_run"].as_str()).collect();
    assert_eq!(defaults, ["longhaul"]);
}

#[test]
fn no_unit_test_is_in_a_crate_that_does_not_run_them() {
    let crates = std::path::Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap();
    for entry in std::fs::read_dir(crates).unwrap() {
        let folder = entry.unwrap().path();
        let Ok(manifest) = std::fs::read_to_string(folder.join("Cargo.toml")) else { continue };
        if !manifest.lines().any(|line| line == "test = false") {
            continue;
        }
        for file in rust_files(&folder.join("src")) {
            let source = std::fs::read_to_string(&file).unwrap();
            assert!(!source.contains("test]"), "{} has a test: remove `test = false` from its crate", file.display());
        }
    }
}
