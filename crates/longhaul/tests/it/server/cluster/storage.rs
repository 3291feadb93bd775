//! PostgreSQL without Temporal, and moving a home into it.

use longhaul_testkit::{call, say};
use serde_json::json;

use super::*;
use crate::formats;
use crate::many_agents::until_exists;

#[test]
fn postgres_alone_resumes_recalls_and_rewinds_and_keeps_its_password() {
    let postgres = Postgres::new();
    let trial = Trial::in_order([
        write("密码.txt", "保险柜密码是QX-7741"),
        shell(&format!("env; echo once >> log; {}", until_exists("go"))),
        call("recall", json!({"query": "保险柜"})),
    ])
    .on(&postgres);
    let running = trial.start(&[]);
    trial.wait_for_file("log");
    trial.resume(&[]).exited(1).says("another process");
    running.kill();
    trial.write("go", "");
    trial.cli(&["runs"]).says("interrupted");
    trial.resume(&[]).ended("completed");
    assert_eq!(trial.read("log"), "once\n");
    assert!(trial.provider.result(2).contains("QX-7741"));
    for command in [&["show"][..], &["config"], &["doctor"]] {
        let Finished { out, err, .. } = trial.cli(command);
        assert!(!(out + &err).contains(Postgres::PASSWORD), "{command:?}");
    }
    assert!(!trial.provider.result(1).contains("postgres://"));
    trial.cli(&["rewind", "--to", "3"]).exited(0);
    assert!(!trial.path("密码.txt").exists());
    assert!(!trial.home().join("journal.db").exists());
}

#[test]
fn a_password_in_a_flag_is_masked_too() {
    let postgres = Postgres::new();
    let trial = Trial::in_order([shell("cat notes")]);
    trial.write("notes", format!("<{}>", Postgres::PASSWORD));
    trial.run(&[&format!("store.url={}", postgres.url())]);
    assert!(trial.provider.result(0).contains("<[secret]>"), "{}", trial.provider.result(0));
}

#[test]
fn a_home_is_copied_whole_and_only_into_an_empty_database() {
    let trial =
        Trial::in_order([write("报告.md", "一"), shell("seq 50000"), say("完成"), say("Mine."), write("b", "b")]);
    trial.run(&[]);
    trial.cli(&["tasks", "add", "任务"]).exited(0);
    trial.cli(&["schedule", "add", "Later.", "--at", "2099-01-01"]).exited(0);
    let server = trial.serve(&[]);
    let mei = server.member("mei");
    let own = mei.start(json!({"approve": "auto"}));
    mei.stopped(&own, "completed");
    let token = mei.post("/api/tokens", json!({"name": "t"})).ok();
    let first = trial.listing(&["runs"])[0]["id"].as_str().unwrap().to_owned();
    trial.start(&["approve=ask"]).finish().ended("waiting");
    let postgres = Postgres::new();
    trial.cli(&["migrate", "--set", &format!("store.url={}", postgres.url())]).exited(1).says("in use");
    server.process.terminate();
    server.process.finish().exited(0);
    let commands: [&[&str]; 7] =
        [&["runs"], &["show", &first], &["diff", &first], &["search", "31415"], &["tasks"], &["schedule"], &["stats"]];
    let listings = |trial: &Trial| commands.map(|command| trial.cli(&[command, &["--json"]].concat()).exited(0).out);
    let before = listings(&trial);
    trial.cli(&["migrate"]).exited(1).says("store.url");

    let trial = trial.on(&postgres);
    trial.cli(&["migrate"]).exited(0).says("Copied 3 runs");
    assert_eq!(listings(&trial), before);
    trial.cli(&["migrate"]).exited(1).says("nothing was copied");
    trial.cli(&["answer", "yes", "--json"]).ended("completed");
    trial.run(&[]);
    let server = trial.serve(&[]);
    assert_eq!(server.with_token(token["token"].as_str().unwrap()).get(&own).ok()["result"], "Mine.");
    server.member("li");
}

#[test]
fn a_database_of_format_1_opens_whole_and_resumes() {
    let postgres = Postgres::new();
    let trial = Trial::in_order([]).on(&postgres);
    trial.write("../dump.sql", formats::moved(&trial, include_str!("../../../fixtures/postgres-1.sql")));
    postgres.restore(&trial.path("../dump.sql"));
    // Otherwise the fixture's snapshots would be dropped for their age.
    trial.configure("snapshots: {keep_for: 3650d}");
    formats::goes_on_and_rewinds(&trial);
    assert_eq!(trial.serve(&[]).log_in("mei", PASSWORD).items("/api/tokens")[0]["name"], "script");
}

#[test]
fn a_database_of_format_2_opens_whole_and_resumes() {
    let postgres = Postgres::new();
    let trial = Trial::in_order([]).on(&postgres);
    trial.write("../dump.sql", formats::moved(&trial, include_str!("../../../fixtures/postgres-2.sql")));
    postgres.restore(&trial.path("../dump.sql"));
    formats::goes_on_with_its_small_model(&trial);
}

#[test]
fn a_database_of_format_3_opens_whole_and_resumes() {
    let postgres = Postgres::new();
    let trial = Trial::in_order([]).on(&postgres);
    trial.write("../dump.sql", formats::moved(&trial, include_str!("../../../fixtures/postgres-3.sql")));
    postgres.restore(&trial.path("../dump.sql"));
    formats::goes_on_with_its_attachment_and_all_spending(&trial);
}
