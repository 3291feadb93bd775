//! Settings, models, MCP servers, skills and trust.

use std::io::Write;

use longhaul_testkit::{Provider, call, say};
use serde_json::json;

use crate::support::*;

#[test]
fn a_provider_is_tried_and_then_saved_and_its_key_is_never_shown() {
    let mut trial = Trial::in_order([call("echo", json!({"word": "ready"}))]);
    trial.variables.clear();
    let server = trial.serve(&[]);
    let set = json!({"set": {"model.base_url": trial.provider.url(), "model.id": "test", "model.api_key": KEY, "model.api": ""}});
    assert_eq!(server.post("/api/models/test", set.clone()).ok()["ok"], true);
    assert_eq!(server.get("/api/models").ok()["ready"], false);
    server.json("PATCH", "/api/settings", set).ok();
    server.json("PATCH", "/api/settings", json!({"set": {"approve": "auto", "concurrency": "many"}})).refused(400);
    let run = server.start(json!({}));
    server.stopped(&run, "completed");
    assert_eq!(trial.provider.steps()[0].headers["authorization"], format!("Bearer {KEY}"));
    for path in ["/api/settings", "/api/models", "/api/doctor", &format!("{run}/history")] {
        assert!(!server.get(path).ok().to_string().contains(KEY), "{path}");
    }
    assert!(!trial.read("../home/config.yaml").contains("auto"));

    let other = Provider::in_order([]);
    assert_eq!(
        server.json("PATCH", "/api/settings", json!({"set": {"model.base_url": other.url()}})).ok()["overridden"],
        json!([])
    );
    server.stopped(&server.start(json!({})), "completed");
    assert_eq!(other.steps()[0].headers.get("authorization"), None);
}

#[test]
fn the_settings_file_is_edited_with_placeholders_for_its_keys() {
    let source = "# 我的设置\r\nmodel:\r\n  api_key: \"sk-first-0123456789\"  # work\r\n  # api_key: sk-old-0123456789\r\n  \
                  headers: {X-Team: Bearer second-0123456789}\r\nmcp_servers:\r\n  db: {command: db, args: [--token, third-0123456789]}\r\n\
                  web: {api_key: tiny}\r\nconcurrency: 2\r\n";
    let trial = Trial::in_order([]);
    trial.configure(source);
    let server = trial.serve(&[]);
    let shown = server.get("/api/settings").ok();
    assert!(!shown.to_string().contains("0123456789") && !shown.to_string().contains("tiny"), "{shown}");
    let yaml = shown["yaml"].as_str().unwrap();
    let save = |yaml: String| server.json("PUT", "/api/settings", json!({"yaml": yaml, "revision": shown["revision"]}));
    for moved in
        ["until: saved-secret-1", "# saved-secret-1", "model: {api_key: saved-secret-9}", "concurrency: saved-secret-1"]
    {
        assert!(!save(moved.to_owned()).refused(400).contains("0123456789"));
    }
    assert!(save(format!("{yaml}aprove: all\n")).refused(400).contains("line 10"));
    save(yaml.replace("concurrency: 2", "concurrency: 3")).ok();
    assert_eq!(trial.read("../home/config.yaml"), source.replace("concurrency: 2", "concurrency: 3"));
    save(yaml.to_owned()).refused(409);

    let change = json!({"set": {"model.id": "other", "concurrency": 5}});
    assert_eq!(server.json("PATCH", "/api/settings", change).ok()["overridden"], json!(["model.id"]));

    let odd = "budgett: 1 # the key: ask 小梅\nmodel:\n  api_key: >-\n    sk-first-0123456789\nweb:\n  api_key:\n    &k 'it''s 0123456789'\n\
               models: {a: {api_key: *k, headers: {A: \"#1 0123456789\"}}}\nmcp_servers: {a: {url: 'https://a.example/0123456789'}}\n";
    trial.configure(odd);
    let shown = server.get("/api/settings").ok();
    let yaml = shown["yaml"].as_str().unwrap();
    assert!(!yaml.contains("0123456789") && yaml.contains("ask 小梅") && yaml.contains("*k"), "{yaml}");
    let save = |yaml: String| server.json("PUT", "/api/settings", json!({"yaml": yaml, "revision": shown["revision"]}));
    save(yaml.replace("budgett: 1", "") + "until: *k").refused(400);
    save(yaml.replace("budgett: 1", "")).ok();
    assert_eq!(trial.read("../home/config.yaml"), odd.replace("budgett: 1", ""));
    trial.configure("model:\n  api_key: sk-first-0123456789\n broken");
    let shown = server.get("/api/settings").ok();
    assert_eq!(shown["yaml"], "model:\n  api_key: saved-secret-1\n saved-secret-2");
    assert!(shown["problem"].as_str().unwrap().contains("line 3"));
}

#[test]
fn mcp_servers_and_skills_are_added_and_removed() {
    let trial = Trial::in_order([]);
    let server = trial.serve(&[]);
    server.json("PUT", "/api/mcp/db", json!({"command": "false", "env": {"DB_TOKEN": KEY}})).ok();
    assert_eq!(
        server.items("/api/mcp"),
        [json!({"name": "db", "command": "false", "remote": false, "disabled": false, "editable": true})]
    );
    assert!(server.send("POST", "/api/mcp/db/test", "").ok()["problem"].is_string());
    server.send("DELETE", "/api/mcp/db", "").ok();
    assert!(!trial.read("../home/mcp.json").contains(KEY));

    let mut archive = zip::ZipWriter::new(std::io::Cursor::new(Vec::new()));
    archive.start_file("greet/SKILL.md", zip::write::SimpleFileOptions::default()).unwrap();
    archive.write_all(b"---\nname: greet\ndescription: Greets.\n---\n# Hello").unwrap();
    let mei = server.member("mei");
    assert_eq!(
        mei.send("PUT", "/api/skills", archive.finish().unwrap().into_inner()).ok()["installed"],
        json!(["greet"])
    );
    assert_eq!(mei.get("/api/skills/greet").ok()["html"], "<h1>Hello</h1>\n");
    assert!(server.items("/api/skills").is_empty());
    assert!(mei.send("PUT", "/api/skills", "no zip").refused(400).starts_with("the zip file"));
    mei.send("DELETE", "/api/skills/greet", "").ok();
}

#[test]
fn a_workspace_is_trusted_only_as_it_was_shown() {
    let trial = Trial::in_order([]);
    trial.write(".longhaul/config.yaml", "until: 'true'");
    let server = trial.serve(&[]);
    let seen = json!({"settings": server.get("/api/trust").ok()["untrusted"]});
    trial.write(".longhaul/config.yaml", "until: 'false'");
    server.json("PUT", "/api/trust", seen.clone()).refused(409);
    trial.write(".longhaul/config.yaml", "until: 'true'");
    server.json("PUT", "/api/trust", seen).ok();
    assert_eq!(server.get("/api/trust").ok()["untrusted"], json!([]));
}

#[test]
fn sub_agents_get_their_own_model_unless_they_name_one() {
    let trial = Trial::new(Provider::new(|request| match (request.agent(), request.step()) {
        ("lead", step @ ..2) => call(["clerk", "expert"][step], json!({"task": "Help."})),
        _ => say("done"),
    }));
    trial.write(
        "team.yaml",
        "agents:\n  lead: {tools: [clerk, expert]}\n  clerk: {model: fast}\n  expert: {model: big-1}",
    );
    let server = trial.serve(&[]);
    server.stopped(
        &server.start(json!({"scenario": "team.yaml", "model": "main-1", "subagent_model": "small-1"})),
        "completed",
    );
    let models: Vec<_> = trial.provider.steps().iter().map(|request| request.body["model"].clone()).collect();
    assert_eq!(models, ["main-1", "small-1", "main-1", "big-1", "main-1"]);
}
