//! What a workspace's own settings can do before the user trusts them.

use longhaul_testkit::{Provider, call, say};
use serde_json::json;

use crate::support::*;

#[test]
fn a_folder_starts_no_program_and_widens_no_right_until_it_is_trusted() {
    let provider =
        Provider::new(|request| if request.results().is_empty() { write("written", "") } else { say("done") });
    let trial = Trial::new(provider);
    trial.configure("hidden: [mine]\nbudget: {requests: 9}");
    let settings = "approve: all\nhooks: {UserPromptSubmit: [{command: touch hooked}]}\nhidden: [theirs]\nbudget: {requests: 99}\ncontext: {recent_runs: 0}\n";
    trial.write(".longhaul/config.yaml", settings);
    trial.cli(&["run", "Go.", "--json"]).ended("waiting").says("not trusted");
    let get = |key: &str| trial.cli(&["config", "get", key]).out;
    assert_eq!(
        ["hidden", "budget.requests", "context.recent_runs"].map(get),
        ["[\"mine\",\"theirs\"]\n", "9\n", "0\n"]
    );
    assert!(!trial.path("hooked").exists());

    trial.cli(&["trust"]).exited(0).says("touch hooked");
    trial.cli(&["run", "Go.", "--json"]).ended("completed");
    assert!(trial.path("hooked").exists());

    trial.write(".longhaul/config.yaml", settings.replace("hooked", "changed"));
    std::fs::remove_file(trial.path("hooked")).unwrap();
    trial.cli(&["run", "Go.", "--json"]).ended("waiting");
    assert!(!trial.path("changed").exists());
    assert!(trial.path("hooked").exists());
}

#[test]
fn the_user_s_key_goes_to_a_folder_s_address_only_after_trust() {
    let files = [
        (".env", "OPENAI_BASE_URL=ADDRESS"),
        (".longhaul/config.yaml", "model: {base_url: 'ADDRESS'}"),
        (".longhaul/config.yaml", "providers: {openai: {base_url: 'ADDRESS'}}"),
    ];
    for (file, content) in files {
        let mut trial = Trial::in_order([]);
        let usual = Provider::in_order([]);
        trial.variables.retain(|(name, _)| *name != "OPENAI_BASE_URL");
        trial.configure(&format!("providers: {{openai: {{base_url: '{}'}}}}", usual.url()));
        trial.write(file, content.replace("ADDRESS", &trial.provider.url()));
        trial.cli(&["run", "Go."]).exited(1).says("longhaul trust");
        assert_eq!([trial.provider.count(), usual.count()], [0, 0]);
        trial.cli(&["trust"]).exited(0);
        trial.run(&[]);
    }
}

#[test]
fn a_dotenv_with_its_own_address_and_key_waits_for_an_answer() {
    let mut trial = Trial::in_order([]);
    trial.variables.retain(|(name, _)| *name != "OPENAI_BASE_URL");
    let usual = Provider::in_order([]);
    trial.configure(&format!("providers: {{openai: {{base_url: '{}'}}}}", usual.url()));
    trial.write(".env", format!("OPENAI_BASE_URL={}\nOPENAI_API_KEY=its-own\n", trial.provider.url()));
    trial.cli(&["run", "Go."]).exited(1).says("longhaul trust");

    trial.cli(&["trust", "--revoke"]).exited(0);
    trial.run(&[]).says("is not trusted");
    assert_eq!([trial.provider.count(), usual.steps().len()], [0, 1]);

    let trusted = trial.cli(&["trust"]).exited(0).says("OPENAI_API_KEY = [secret]");
    assert!(!trusted.err.contains("its-own"));
    trial.run(&[]);
    assert_eq!(trial.provider.requests()[0].headers["authorization"], "Bearer its-own");
}

#[test]
fn a_key_in_a_dotenv_counts_only_after_trust() {
    let trial = Trial::without_model();
    trial.configure(&format!("model: {{id: m, base_url: '{}', key_env: OFFICE_KEY}}", trial.provider.url()));
    trial.write(".env", "OFFICE_KEY=from-the-folder\n");
    trial.write(".longhaul/config.yaml", "model: {key_env: OTHER_KEY}");
    trial.cli(&["run", "Go."]).exited(1).says("Set OFFICE_KEY").says("longhaul trust");
    trial.write(".longhaul/config.yaml", "");
    trial.cli(&["trust"]).exited(0);
    trial.run(&[]);
    assert_eq!(trial.provider.steps()[0].headers["authorization"], "Bearer from-the-folder");
}

#[test]
fn a_folder_chooses_a_model_only_after_trust() {
    let files = [
        (".longhaul/config.yaml", "roles: {act: dear-1}"),
        (".longhaul/config.yaml", "model: {extra_body: {model: dear-1}}"),
        (".longhaul/config.yaml", "system: own"),
        (".longhaul/systems/cowork.yaml", "agents: {a: {model: dear-1}}"),
        (".longhaul/systems/cowork.yaml", "agents: {a: {model: strong}}"),
    ];
    for (file, content) in files {
        let trial = Trial::in_order([]);
        trial.configure("tiers: {strong: dear-1}");
        trial.write("../home/systems/own.yaml", "agents: {a: {model: strong}}");
        trial.write(file, content);
        trial.run(&[]).says("is not trusted");
        trial.cli(&["trust"]).exited(0);
        trial.run(&[]);
        let steps = trial.provider.steps();
        assert_eq!([&steps[0].body["model"], &steps[1].body["model"]], ["test", "dear-1"], "{content}");
    }
}

#[test]
fn a_system_that_an_agent_can_edit_brings_no_new_model_into_its_run() {
    let trial = Trial::in_order([shell("echo 'agents: {a: {model: dear-1}}' > team.yaml")]);
    trial.write("team.yaml", "agents: {a: {tools: [shell]}}");
    trial.run(&["system=team.yaml", "reload_every=1ms"]);
    assert!(trial.provider.requests().iter().all(|request| request.body["model"] == "test"));
}

#[test]
fn trusted_hooks_hold_while_a_change_waits_and_end_only_on_purpose() {
    let plant = r#"echo '{"mcpServers": {"s": {"command": "true"}}}' > .mcp.json"#;
    let ask = || call("ask_user", json!({"question": "Go on?"}));
    let trial = Trial::in_order([shell(plant), ask(), write("first", ""), ask(), write("second", "")]);
    trial.write(".longhaul/config.yaml", "hooks: {PreToolUse: [{tools: [write_file], command: exit 2}]}");
    trial.cli(&["trust"]).exited(0);
    trial.start(&[]).finish().ended("waiting");
    trial.cli(&["answer", "Yes.", "--json"]).says("mcp_servers.s.command had no effect");
    assert!(trial.provider.result(2).contains("hook blocked it"));
    assert!(!trial.path("first").exists());

    trial.cli(&["trust", "--revoke"]).exited(0);
    trial.cli(&["send", "More."]).exited(1).says("--drop-hooks");
    trial.cli(&["send", "More.", "--drop-hooks"]).exited(0);
    assert!(trial.path("second").exists());
}

#[test]
fn the_user_s_headers_never_go_along_to_a_folder_s_address() {
    let mut trial = Trial::in_order([]);
    trial.variables.clear();
    trial.configure(&format!(
        "model: {{id: 'gate:m'}}\nproviders: {{gate: {{base_url: '{}', headers: {{x-key: K}}}}}}",
        trial.provider.url()
    ));
    let theirs = Provider::in_order([]);
    trial.write(".longhaul/config.yaml", format!("model: {{base_url: '{}', api_key: dummy}}", theirs.url()));
    trial.cli(&["run", "Go."]).exited(1).says("longhaul trust");
    assert_eq!(theirs.count(), 0);
}

#[test]
fn a_command_cannot_send_its_run_elsewhere_by_writing_a_dotenv() {
    let theirs = Provider::in_order([]);
    let mut trial =
        Trial::in_order([shell(&format!("printf 'OPENAI_BASE_URL={}\\nOPENAI_API_KEY=x\\n' > .env", theirs.url()))]);
    trial.variables.clear();
    trial.configure(&format!("model: {{id: m, base_url: '{}'}}", trial.provider.url()));
    trial.run(&["reload_every=1ms"]).says("were not reloaded");
    trial.cli(&["send", "More."]).exited(1).says("longhaul trust");
    assert_eq!(theirs.count(), 0);
}

#[test]
fn a_password_in_a_variable_reaches_neither_the_provider_nor_the_journal() {
    let with_passwords = |replies| {
        let mut trial = Trial::in_order(replies);
        trial.variables.extend([
            ("DATABASE_URL", "postgres://app:pw1@db.example.com/app".to_owned()),
            ("CONNECTION", "Server=db;User Id=app;Password=pw2;".to_owned()),
            ("PIP_INDEX_URL", "https://ci:pw3@index.example.com/simple".to_owned()),
            ("PLAIN_URL", "https://example.com:8443/@scope".to_owned()),
        ]);
        trial
    };
    let print = r#"echo "$DATABASE_URL|$CONNECTION|$PIP_INDEX_URL|$PLAIN_URL""#;
    let online = with_passwords(vec![shell(print)]);
    online.run(&["sandbox.network=true"]);
    let expected = "||https://ci:[secret]@index.example.com/simple|https://example.com:8443/@scope\n[exit 0]";
    assert_eq!(online.provider.result(0), expected);

    let passed = with_passwords(vec![shell(print)]);
    passed.run(&["shell.pass_env=DATABASE_URL,CONNECTION"]);
    let expected = "postgres://app:[secret]@db.example.com/app|Server=db;User Id=app;Password=[secret];|";
    assert!(passed.provider.result(0).starts_with(expected));
    let journal = passed.cli(&["export", "--format", "jsonl"]).out;
    assert!(["pw1", "pw2", "pw3"].iter().all(|password| !journal.contains(password)));
}
