//! The routes that the console's pages call, on a real PostgreSQL.

use longhaul_testkit::{Postgres, say};
use serde_json::json;

use super::client::*;
use crate::support::*;

#[test]
fn a_member_works_through_the_console_s_pages() {
    let postgres = Postgres::new();
    let trial = Trial::in_order([write("报告.md", "一\n"), say("The albatross is counted.")]).on(&postgres);
    let server = trial.serve(&["--set", "model.price={input: 0, output: 100000}"]);
    let mei = server.member("mei");

    let run = mei.start(json!({"approve": "ask"}));
    mei.stopped(&run, "waiting");
    let mut stream = mei.events(&format!("{run}/events?html=true"));
    stream.until("run_finished");
    let question = mei.items("/api/inbox").remove(0);
    mei.post(&format!("{run}/answer"), json!({"text": "yes", "to": question["event"]["seq"]})).ok();
    assert_eq!(stream.until("run_finished").pop().unwrap()["html"], "<p>The albatross is counted.</p>\n");
    mei.stopped(&run, "completed");

    assert_eq!(mei.get(&format!("{run}/outline")).ok()["agents"][0]["status"], "completed");
    assert_eq!(mei.get(&format!("{run}/receipt")).ok()["files"][0]["path"], "报告.md");
    assert_eq!(mei.items(&format!("{run}/diff"))[0]["path"], "报告.md");
    assert_eq!(mei.get("/api/files/preview?path=报告.md").ok()["text"], "一\n");
    assert!(!mei.items("/api/search?q=albatross").is_empty());
    assert!(server.items("/api/search?q=albatross").is_empty());
    mei.post("/api/schedules", json!({"task": "Count again.", "every": "1d"})).ok();
    assert_eq!(mei.items("/api/schedules").len(), 1);

    let figures = mei.get("/api/stats?by=day").ok();
    assert_eq!(figures["total"]["usage"]["requests"], 2);
    let fork = run_path(&mei.post(&format!("{run}/fork"), json!({})).ok()["run_id"]);
    assert_eq!(mei.post(&format!("{run}/rewind"), json!({"to": 3})).ok()["restored"], json!(["报告.md"]));
    mei.send("DELETE", &run, "").ok();
    mei.send("DELETE", &fork, "").ok();
    assert!(mei.items("/api/runs").is_empty());
    assert!(mei.items("/api/search?q=albatross").is_empty());
    assert_eq!(mei.get("/api/stats?by=day").ok(), figures);
    assert_eq!(mei.get("/api/stats?by=day&workspace=workspace").ok(), figures);
    assert_eq!(server.get("/api/stats").ok()["rows"], json!([]));
    assert!(!trial.home().join("server.db").exists());
}

#[test]
fn logins_expire_months_turn_and_a_new_password_revokes_tokens() {
    let postgres = Postgres::new();
    let trial = Trial::in_order([]).on(&postgres);
    let server = trial.serve(&[]);
    let mei = server.member("mei");
    let token = mei.post("/api/tokens", json!({"name": "script"})).ok();
    let script = server.with_token(token["token"].as_str().unwrap());
    let spent = || script.get("/api/session").ok()["user"]["spent"]["tokens"].as_u64().unwrap();
    mei.stopped(&mei.start(json!({})), "completed");
    poll("the charge", || spent() > 0);

    postgres.query("UPDATE longhaul.spending SET month = '2020-01'");
    assert_eq!(spent(), 0);
    postgres.query("UPDATE longhaul.credentials SET last_used = created - 31 * 86400");
    mei.get("/api/runs").refused(401);
    script.get("/api/runs").ok();

    let mei = server.log_in("mei", PASSWORD);
    mei.post("/api/password", json!({"current": PASSWORD, "new": "a new password"})).ok();
    script.get("/api/runs").refused(401);
    mei.get("/api/runs").ok();
}
