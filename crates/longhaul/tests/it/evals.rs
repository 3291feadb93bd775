//! `eval`, and runs that are exported as scripts.

use std::sync::{Arc, Mutex};

use longhaul_testkit::{Provider, error, say};
use serde_json::json;

use crate::many_agents::*;
use crate::support::*;

const SUITE: &str = r#"
cases:
  - name: sum
    task: Add up.
    folder: start
    keep: [numbers.txt]
    checks: [{file: total.txt, equals: "42"}, {command: test -s total.txt}, {result: {matches: "^Done"}}]
  - name: 问候
    task: Greet.
    files: {to/name.txt: Mei}
    checks: [{result: {contains: Done}}]
"#;

fn with_suite(provider: Provider) -> Trial {
    let trial = Trial::new(provider);
    trial.write("suite.yaml", SUITE);
    trial.write("start/numbers.txt", "12\n30\n");
    trial
}

/// How the scripted model goes about the cases.
#[derive(Clone, Copy)]
enum Behaviour {
    Good,
    Wasteful,
    Wrong,
}

#[test]
fn an_eval_reports_its_figures_and_fails_on_a_regression() {
    let behaviour = Arc::new(Mutex::new(Behaviour::Good));
    let shared_behaviour = Arc::clone(&behaviour);
    let trial = with_suite(Provider::new(move |request| {
        let is_sum = request.text().contains("Add up.");
        let behaviour = *shared_behaviour.lock().unwrap();
        match (request.step(), behaviour) {
            (0, Behaviour::Wrong) if is_sum => shell("echo 41 > total.txt; echo 41 > numbers.txt"),
            (0, _) if is_sum => write("total.txt", "42\r\n"),
            (0..4, Behaviour::Wasteful) => read("missing.txt"),
            _ => say("Done <now>."),
        }
    }));
    let eval = |flags: &[&str]| trial.cli(&[&["eval", "suite.yaml", "--repeat", "2"], flags].concat());
    let good = eval(&["--json"]).exited(0);
    let report = good.last();
    let tokens: u64 = trial.provider.requests().iter().map(|request| request.tokens() + 10).sum();
    assert_eq!(
        json!([
            report["total"]["passed"],
            report["cases"]["sum"]["steps"],
            report["total"]["cost"],
            report["scripted"]
        ]),
        json!([4, 2.0, null, false])
    );
    assert_eq!(report["total"]["tokens"], tokens as f64 / 4.0);
    trial.write("baseline.json", good.out);
    eval(&["--baseline", "baseline.json"]).exited(0).says("4 of 4");

    *behaviour.lock().unwrap() = Behaviour::Wasteful;
    let wasteful = eval(&["--baseline", "baseline.json", "--json"]).exited(1).last();
    assert_eq!(
        json!([wasteful["cases"]["sum"]["wasted_calls"], wasteful["regressions"][0]]),
        json!([3.0, "steps rose by 233%"])
    );
    eval(&["--baseline", "baseline.json", "--tolerance", "9"]).exited(0);

    *behaviour.lock().unwrap() = Behaviour::Wrong;
    eval(&["--baseline", "baseline.json", "--junit", "out/junit.xml"])
        .exited(1)
        .says("sum passed 0 of 2, against 2 of 2");
    assert_has(
        &trial.read("out/junit.xml"),
        &["tests=\"5\" failures=\"3\"", "numbers.txt was changed", "it is `41`", "问候 #2"],
    );
    assert_eq!(trial.read("start/numbers.txt"), "12\n30\n");
}

#[test]
fn an_eval_carries_on_after_a_kill_and_an_outage_and_repeats_nothing() {
    let wait = shell(&format!("echo 42 >> total.txt; {}", until_exists("go")));
    let trial = with_suite(Provider::in_order([wait, say("Done."), error(401, "key", "Wrong key."), say("Done.")]));
    let arguments = ["eval", "suite.yaml", "--jobs", "1", "--out", "../out", "--json"];
    let running = trial.spawn(&arguments);
    trial.wait_for_file("../out/sum/1/work/total.txt");
    running.kill();
    trial.write("../out/sum/1/work/go", "");
    let total = trial.cli(&arguments).exited(3).last()["total"].clone();
    assert_eq!([&total["trials"], &total["passed"], &total["unfinished"]], [1, 1, 1]);
    trial.cli(&[&arguments[..], &["--model", "other"]].concat()).exited(1).says("another suite, model or settings");
    trial.write("start/numbers.txt", "1\n");
    trial.cli(&arguments).exited(1).says("another suite, model or settings");
    trial.write("start/numbers.txt", "12\n30\n");
    assert_eq!(trial.cli(&arguments).exited(0).last()["total"]["passed"], 2);
    assert_eq!(trial.provider.count(), 4);
    trial.cli(&arguments).exited(1).says("holds a finished eval");
}

#[test]
fn a_check_that_passes_on_untouched_work_and_a_faulty_suite_are_named() {
    let trial = with_suite(Provider::in_order([]));
    trial.cli(&["eval", "suite.yaml", "--untouched"]).exited(0).says("All 4 checks fail");
    trial.write("suite.yaml", SUITE.replace("test -s total.txt", "test -s numbers.txt"));
    trial.cli(&["eval", "suite.yaml", "--untouched"]).exited(1).says("sum: test -s numbers.txt");
    for (old, new, message) in [
        ("keep:", "kep:", "line 6"),
        ("^Done", "(", "regex"),
        ("to/name", "../name", "leads out"),
        ("问候", "SUM", "two cases"),
        ("task: Greet.", "task: Greet.\n    system: nope", "nope"),
    ] {
        trial.write("suite.yaml", SUITE.replace(old, new));
        trial.cli(&["eval", "suite.yaml"]).exited(1).says(message);
    }
    assert_eq!(trial.provider.count(), 0);
}

#[test]
fn a_run_that_is_exported_as_a_script_replays_without_a_model() {
    let trial = Trial::in_order([
        task("clerk", "Write a."),
        write("a.txt", "{{ braces }}\n  好\n"),
        say("a"),
        task("clerk", "Write a, then b."),
        write("b.txt", "no"),
        say("b"),
        say("Both."),
    ]);
    trial.write("team.yaml", "agents:\n  lead: {tools: [clerk]}\n  clerk: {tools: [write_file]}");
    trial.run(&["system=team.yaml"]);
    trial.write("replay.yaml", trial.cli(&["export", "--format", "script"]).exited(0).out);
    for name in ["a.txt", "b.txt"] {
        std::fs::remove_file(trial.path(name)).unwrap();
    }
    assert_eq!(trial.run(&["system=team.yaml", "model.id=script:replay.yaml"]).result(), "Both.");
    assert_eq!(
        (trial.read("a.txt").as_str(), trial.read("b.txt").as_str(), trial.provider.count()),
        ("{{ braces }}\n  好\n", "no", 7)
    );
}

#[cfg(feature = "system-tests")]
mod installed {
    use super::*;

    #[test]
    fn a_trial_can_read_neither_the_answers_nor_other_trials() {
        let trial = Trial::new(Provider::new(|request| match request.step() {
            0 => shell("cat ../../../../suite.yaml ../../../../expected.txt ../../*/work/* ../../../*/*/verdict.json"),
            1 => shell("printf 'OWN-%s' WORK > answer.txt"),
            _ => say("Done."),
        }));
        trial.write("expected.txt", "CHECKED-ANSWER");
        let command = format!("grep -q CHECKED '{}'", trial.path("expected.txt").display());
        let case = |name: &str| {
            let checks = json!([{"command": command}, {"result": {"matches": "Done|SUITE-ANSWER"}}]);
            json!({"name": name, "task": "Solve it.", "files": {"note.txt": "STARTING-FILE"}, "checks": checks})
        };
        trial.write("suite.yaml", json!({"cases": [case("one"), case("two")]}).to_string());
        trial.cli(&["eval", "suite.yaml", "--repeat", "2", "--jobs", "1", "--out", "out"]).exited(0).says("4 of 4");
        let sent: String = trial.provider.requests().iter().map(|request| request.text()).collect();
        assert!(sent.contains("STARTING-FILE"));
        for answer in ["SUITE-ANSWER", "CHECKED-ANSWER", "OWN-WORK", "wasted_calls"] {
            assert!(!sent.contains(answer), "{answer}");
        }
    }

    #[test]
    fn every_built_in_suite_fails_untouched_and_passes_with_its_scripts() {
        let trial = Trial::without_model();
        let names = |arguments: &[&str]| -> Vec<String> {
            let listing = trial.listing(arguments);
            listing.as_array().unwrap().iter().map(|item| item["name"].as_str().unwrap().to_owned()).collect()
        };
        let suites = names(&["eval"]);
        assert!(names(&["systems"]).iter().all(|system| suites.contains(system)));
        assert!(suites.contains(&"basics".to_owned()));
        for suite in suites {
            trial.cli(&["eval", &suite, "--untouched"]).exited(0);
            trial.cli(&["eval", &suite, "--scripted"]).exited(0).says("played by scripts, not a model");
        }
    }
}
