//! Systems' files, the `systems` command, and the built-in systems' demos.

use longhaul_testkit::say;
use serde_json::json;

use crate::many_agents::*;
use crate::support::*;

#[test]
fn every_built_in_system_is_sound_and_has_a_demo_that_needs_no_key() {
    let trial = Trial::without_model();
    trial.cli(&["systems", "check"]).exited(0);
    let results = [
        ("cowork", "**1652.03**"),
        ("dev-squad", "5 passed, 0 failed"),
        ("deep-research", "No. It cost 8400 (sources/invoice.md), and saved 6300"),
        ("debate", "Tests take 84%"),
        ("vote", "5 for \"478\""),
        ("blackboard", "- 更新中文帮助文档 (notes/周会.md)"),
    ];
    // The researcher's needs LaTeX, and is among the system tests.
    let others = longhaul_core::system::BUILT_IN.iter().map(|(name, _)| *name).filter(|name| *name != "researcher");
    assert_eq!(results.map(|(name, _)| name).to_vec(), others.collect::<Vec<_>>());
    for (name, result) in results {
        let finished = trial
            .cli(&["demo", name, "--json", "--approve", "all"])
            .ended("completed")
            .says("is a script, not a model");
        assert_has(&finished.result(), &[result]);
        assert!(finished.of_type("tool_finished").iter().all(|event| event["ok"] == true), "{name}");
    }
    trial.cli(&["demo", "nothing"]).exited(1).says("The demos are: blackboard, cowork");
}

#[test]
fn check_names_the_file_and_line_of_every_fault() {
    let trial = Trial::in_order([]);
    let source = "agents:\n  a:\n    tools:\n      - b\n      - read_fiel\n    model: stronk\n  b:\n    judge: a\n    include: [../x.md]\n  写手:\n    model: local:m.gguf\n";
    trial.write("x.md", "OUTSIDE");
    trial.write("teams/bad.yaml", format!("\u{feff}{}", source.replace('\n', "\r\n")));
    let said = trial.cli(&["systems", "check", "teams/bad.yaml"]).exited(1).out;
    let faults = [
        "line 5: there is no tool, group or agent `read_fiel`; the nearest is `read_file`",
        "line 6: `stronk` is no tier",
        "line 8: agents call each other in a cycle: a → b → a",
        "line 9: ../x.md is not",
        "line 10: `写手` cannot be",
        "line 11: a system cannot name `local:m.gguf`",
    ];
    assert_has(&said, &faults);
    assert!(said.lines().all(|line| line.contains("bad.yaml")));
    trial.cli(&["run", "Go.", "--system", "teams/bad.yaml"]).exited(1).says("line 5");

    let cases = [
        ("topology:\n  kind: pipeline\n  stages:\n    - a\n    - c", "line 6: there is no agent `c`"),
        (
            "topology:\n  kind: pipeline\n  stages: [a, b]\n  review: {by: a, back_to: b}",
            "line 5: `b` is not a stage before `a`",
        ),
        ("topology:\n  kind: ring", "use one of pipeline, supervisor"),
        (
            "topology:\n  kind: vote\n  voters: [a]\n  attemps: 3",
            "line 5: unknown key `attemps`; the nearest valid key is `attempts`",
        ),
        ("topology:\n  kind: vote\n  voters: [a]\n  attempts: 5000", "line 5: this is at most 50"),
        ("topology:\n  kind: debate\n  debaters: [a]\n  judge: b", "line 4: `debaters` needs at least 2"),
        (
            "topology:\n  kind: supervisor\n  lead: a\n  workers: [b]\n  fallback: [{id: x, agent: b, task: T, after: [x]}]",
            "line 6: a cycle",
        ),
        ("include: a.md", "line 2: expected a list"),
        ("entry: c", "line 2: there is no agent `c`"),
        ("promt: Hello", "line 2: unknown key `promt`"),
    ];
    for (rest, fault) in cases {
        trial.write("bad.yaml", format!("agents: {{a: {{}}, b: }}\n{rest}\n"));
        trial.cli(&["systems", "check", "bad.yaml"]).exited(1).says(fault);
    }
    assert_eq!(trial.provider.count(), 0);
}

#[test]
fn a_folder_s_shared_prompts_and_each_agent_s_model_and_cadence_are_used_and_stay_with_the_run() {
    let trial = with_system("", |agent, step, _| match (agent, step) {
        ("chief", 0) => task("clerk", "File it."),
        _ => say("done"),
    });
    trial.configure("tiers: {fast: small-1, strong: large-1}");
    let system = "include: [shared.md]\nprompt: INLINE\nagents:\n  chief: {model: strong, tools: [clerk]}\n  clerk: {model: fast, roles: {checkpoint: strong}, cadence: plan, include: [clerk.md], prompt: OWN}";
    trial.write("../home/systems/office.yaml", "agents: {hidden: {}}");
    trial.write(".longhaul/systems/Office/system.yml", system);
    trial.write(".longhaul/systems/Office/shared.md", "SHARED\r\n");
    trial.write(".longhaul/systems/Office/clerk.md", "INCLUDED");
    trial.cli(&["run", "Go.", "--json", "--system", "office"]).ended("completed");
    let requests = trial.provider.requests();
    let made: Vec<_> = requests
        .iter()
        .map(|request| [request.agent(), request.purpose(), request.body["model"].as_str().unwrap()].join(" "))
        .collect();
    assert_eq!(made, ["chief act large-1", "clerk plan large-1", "clerk act small-1", "chief act large-1"]);
    assert_has(&trial.shown("clerk"), &["SHARED\n\nINLINE\n\nINCLUDED\n\nOWN"]);

    trial.write(".longhaul/systems/Office/shared.md", "CHANGED");
    trial.cli(&["send", "Again.", "--json"]).ended("completed");
    assert!(!trial.shown("chief").contains("CHANGED"));
    trial.cli(&["send", "Again.", "--json", "--system", "office"]).ended("completed").says("the system Office");
    assert!(trial.shown("chief").contains("CHANGED"));
    std::fs::remove_dir_all(trial.path(".longhaul")).unwrap();
    trial.cli(&["send", "Again.", "--json", "--agent", "clerk"]).ended("completed");
    assert_has(&trial.shown("clerk"), &["CHANGED", "Go."]);
}

#[test]
fn a_new_system_is_sound_listed_and_drawn() {
    let trial = Trial::without_model();
    trial.cli(&["systems", "new", "notes"]).exited(0);
    trial.cli(&["systems", "new", "Notes"]).exited(1).says("exists already");
    trial.cli(&["systems", "new", "../x"]).exited(1);
    trial.cli(&["systems", "new", "squad", "--from", "dev-squad", "--home"]).exited(0);
    trial.cli(&["systems", "check"]).exited(0).says("notes: no problems").says("squad: no problems");
    trial
        .cli(&["systems", "show", "notes"])
        .says("└─ writer [strong]")
        .says("   ├─ researcher")
        .says("   └─ checker, its judge");
    trial.write(".longhaul/systems/broken.yaml", "agents: [");
    let listed = trial.listing(&["systems"]);
    let entry = |name: &str| {
        let system = listed.as_array().unwrap().iter().find(|system| system["name"] == name).unwrap();
        json!([system["kind"], system["from"]])
    };
    assert_eq!(
        ["notes", "squad", "broken"].map(entry),
        [json!(["hierarchy", "workspace"]), json!(["supervisor", "home"]), json!([null, "workspace"])]
    );
}

#[test]
fn the_published_schema_is_current_and_accepts_the_built_in_systems() {
    let printed = Trial::without_model().cli(&["systems", "schema"]).exited(0).out;
    assert!(
        printed == include_str!("../../../../docs/system.schema.json"),
        "run: longhaul systems schema > docs/system.schema.json"
    );
    let mut compiler = boon::Compiler::new();
    let mut schemas = boon::Schemas::new();
    compiler.add_resource("urn:system", serde_json::from_str(&printed).unwrap()).unwrap();
    let schema = compiler.compile("urn:system", &mut schemas).unwrap();
    let fits = |source: &str| {
        schemas.validate(&longhaul_core::yaml::parse("", source).unwrap(), schema).map_err(|error| format!("{error:#}"))
    };
    for (_, source) in longhaul_core::system::BUILT_IN.iter() {
        fits(source).unwrap();
    }
    assert!(fits("agents: {a: {tool: []}}").is_err());
    assert!(fits("agents: {a: {}}\ntopology: {kind: vote}").is_err());
}
