//! How the crates are arranged: dependencies run one way, and one program is the default.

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
    assert_eq!(Vec::from_iter(packages.iter().filter_map(|package| package["default_run"].as_str())), ["longhaul"]);
}
