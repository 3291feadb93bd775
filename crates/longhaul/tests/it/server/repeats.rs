//! Requests that come twice, or too late.

use longhaul_testkit::{call, say};
use serde_json::json;

use super::client::run_path;
use crate::support::*;

#[test]
fn a_key_starts_one_run_whichever_server_gets_it_and_whenever() {
    let trial = Trial::in_order([]);
    let body = json!({"task": "Pay the invoice."});
    let first = trial.serve(&[]);
    let second = trial.serve(&[]);
    let clients = [&first, &second, &first, &second].map(|server| server.with("idempotency-key", "order-1017"));
    let body = &body;
    let answers = std::thread::scope(|scope| {
        let posts = clients.map(|client| scope.spawn(move || client.post("/api/runs", body.clone()).ok()));
        posts.map(|post| post.join().unwrap())
    });
    assert!(answers.iter().all(|answer| *answer == answers[0]));
    let run = run_path(&answers[0]["run_id"]);
    first.stopped(&run, "completed");
    drop(first);
    drop(second);

    let server = trial.serve(&[]);
    let keyed = server.with("idempotency-key", "order-1017");
    assert_eq!(keyed.post("/api/runs", body.clone()).ok(), answers[0]);
    assert!(keyed.post("/api/runs", json!({"task": "Pay another."})).refused(409).contains("another request"));
    assert_eq!(server.items("/api/runs").len(), 1);

    server.send("DELETE", &run, "").ok();
    assert_eq!(keyed.post("/api/runs", body.clone()).ok(), answers[0]);
    assert!(server.items("/api/runs").is_empty());

    let member = server.member("mei");
    member.with("idempotency-key", "order-1017").post("/api/runs", json!({"task": "Another task."})).ok();
    assert_eq!(member.items("/api/runs").len(), 1);
}

#[test]
fn a_failed_request_frees_its_key() {
    let trial = Trial::in_order([]);
    let server = trial.serve(&[]);
    let keyed = server.with("idempotency-key", "once");
    keyed.post("/api/runs", json!({"task": " "})).refused(400);
    keyed.post("/api/runs", json!({"task": "Go."})).ok();
    server.with("idempotency-key", &"k".repeat(256)).post("/api/runs", json!({"task": "Go."})).refused(400);
    assert_eq!(server.items("/api/runs").len(), 1);
}

#[test]
fn a_repeated_answer_or_message_arrives_once() {
    let trial = Trial::in_order([write("a", "1"), write("b", "2"), say("Stopped.")]);
    let server = trial.serve(&[]);
    let run = server.start(json!({"approve": "ask"}));
    for _ in 0..2 {
        server.stopped(&run, "waiting");
        server.with("idempotency-key", "answer").post(&format!("{run}/answer"), json!({"text": "yes"})).ok();
    }
    server.stopped(&run, "waiting");
    assert!(trial.path("a").exists() && !trial.path("b").exists());
    for _ in 0..2 {
        server.with("idempotency-key", "message").post(&format!("{run}/send"), json!({"text": "Stop."})).ok();
        server.stopped(&run, "completed");
    }
    assert_eq!(trial.provider.steps().len(), 3);
}

#[test]
fn a_message_is_no_answer_to_a_question_that_its_sender_has_not_seen() {
    let trial = Trial::in_order([call("ask_user", json!({"question": "Delete them all?"})), say("Noted.")]);
    let server = trial.serve(&[]);
    let run = server.start(json!({}));
    server.stopped(&run, "waiting");
    server.post(&format!("{run}/send"), json!({"text": "Yes, go on.", "seen": 1})).ok();
    server.stopped(&run, "completed");
    let history = server.items(&format!("{run}/history"));
    assert!(history.iter().any(|event| event["type"] == "message" && event["text"] == "Yes, go on."));
    assert!(history.iter().all(|event| event["type"] != "answered"));
}

#[test]
fn the_terminal_s_answer_does_not_go_to_a_question_that_came_after_the_one_it_showed() {
    let trial = Trial::in_order([write("a.txt", "1"), write("b.txt", "2")]);
    trial.cli(&["run", "Write."]).exited(3).says("a.txt");
    let server = trial.serve(&[]);
    let run = run_path(&server.items("/api/runs")[0]["id"]);
    server.post(&format!("{run}/answer"), json!({"text": "yes"})).ok();
    server.stopped(&run, "waiting");

    trial.cli(&["answer", "yes"]).exited(1).says("Nothing was answered").says("b.txt");
    assert!(!trial.path("b.txt").exists());
    trial.cli(&["answer", "yes"]).exited(0);
    assert_eq!(trial.read("b.txt"), "2");
}

#[test]
fn creating_refuses_a_name_that_is_in_use() {
    let trial = Trial::in_order([]);
    trial.configure("mcp_servers: {mail: {command: mailer}}");
    let server = trial.serve(&[]);
    server.json("PUT", "/api/mcp/db?create=true", json!({"command": "first"})).ok();
    for name in ["db", "mail"] {
        server.json("PUT", &format!("/api/mcp/{name}?create=true"), json!({"command": "second"})).refused(409);
    }
    let commands: Vec<_> = server.items("/api/mcp").iter().map(|item| item["command"].clone()).collect();
    assert_eq!(commands, ["first", "mailer"]);

    let system = |tool: &str| json!({"source": format!("agents: {{clerk: {{tools: [{tool}]}}}}")});
    server.json("PUT", "/api/scenarios/desk?create=true", system("read_file")).ok();
    server.json("PUT", "/api/scenarios/Desk?create=true", system("shell")).refused(409);
    assert_eq!(server.get("/api/scenarios/desk").ok()["source"], system("read_file")["source"]);
}
