//! Dependencies between the crates run one way.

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
