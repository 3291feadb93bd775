//! Statistics, outlines and metrics.

use longhaul_testkit::{call, say};
use serde_json::{Value, json};

use super::client::poll;
use crate::support::*;

#[test]
fn the_dashboard_and_stats_agree_with_the_journal() {
    let sum = || call("calculate", json!({"expression": "1 + 1"}));
    let delegate = call("clerk", json!({"task": "Add."}));
    let trial = Trial::in_order([
        delegate,
        sum(),
        sum(),
        read("missing.txt"),
        say("2"),
        say("It is 2."),
        call("finish", json!({"status": "failed", "result": "No."})),
    ]);
    trial.write("team.yaml", "agents:\n  lead: {tools: [clerk, finish]}\n  clerk: {tools: [calculate, read_file]}");
    let server = trial.serve(&["--system", "team.yaml", "--set", "model.price={input: 1, output: 2}"]);
    let run = server.start(json!({}));
    server.stopped(&run, "completed");
    assert_eq!(server.get("/api/stats").ok()["total"]["success_rate"], 1.0);
    server.post(&format!("{run}/send"), json!({"text": "Again."})).ok();
    let usage = server.stopped(&run, "failed")["usage"].clone();
    server.post(&format!("{run}/fork"), json!({})).ok();

    let counts = |row: &Value| {
        json!([row["key"], row["steps"], row["calls"], row["wasted_calls"], row["finished"], row["success_rate"]])
    };
    let rows = |by: &str| -> Vec<Value> {
        let figures = server.get(&format!("/api/stats?by={by}")).ok();
        figures["rows"].as_array().unwrap().iter().map(counts).collect()
    };
    assert_eq!(rows("agent"), [json!(["clerk", 4, 3, 2, 1, 1.0]), json!(["lead", 3, 2, 0, 2, 0.5])]);
    assert_eq!(rows("system"), [json!(["team", 7, 5, 2, 2, 0.5])]);
    assert_eq!(rows("model"), [json!(["test", 7, 5, 2, 2, 0.5])]);
    let first_day = |zone: &str| rows(&format!("day&zone={zone}"))[0][0].to_string();
    assert!(first_day("Pacific/Pago_Pago") < first_day("Pacific/Kiritimati"));

    let figures = server.get("/api/stats").ok();
    assert_eq!(figures["total"]["usage"]["input_tokens"], usage["input_tokens"]);
    assert!((figures["total"]["usage"]["cost"].as_f64().unwrap() - usage["cost"].as_f64().unwrap()).abs() < 1e-9);
    assert_eq!(trial.cli(&["stats", "--json"]).last(), figures);
    trial.cli(&["stats", "--by", "agent"]).exited(0).says("50% of 2");

    let metrics = server.get("/metrics").text();
    assert!(metrics.contains("longhaul_model_requests_total 7\n"), "{metrics}");
    assert!(metrics.contains("longhaul_turns_total{status=\"failed\"} 1\n"), "{metrics}");
    let agents = server.get(&format!("{run}/outline")).ok()["agents"].clone();
    assert_eq!(
        json!([agents[0]["status"], agents[1]["name"], agents[1]["parent"], agents[1]["steps"]]),
        json!(["failed", "clerk", "", 4])
    );
}

#[test]
fn an_outline_stays_small_and_is_the_same_however_often_it_was_read() {
    let trial = Trial::in_order((0..650).map(|step| call("calculate", json!({"expression": step.to_string()}))));
    let server = trial.serve(&[]);
    let run = server.start(json!({}));
    let outline = || server.get(&format!("{run}/outline")).ok();
    poll("the run", || outline()["agents"][0]["status"] == "completed");
    let gradual = outline();
    trial.database().execute_batch("UPDATE views SET body = 'damaged'").unwrap();
    assert_eq!(outline(), gradual);

    let points = gradual["points"].as_array().unwrap();
    assert_eq!(points.len(), 326);
    let largest_shown = points.iter().map(|point| point["prompt_tokens"].as_u64().unwrap()).max();
    let largest_sent = trial.provider.steps().iter().map(|step| step.tokens()).max();
    assert_eq!(largest_shown, largest_sent);
    assert_eq!(gradual["checkpoint"]["html"], "<p>Work is under way.</p>\n");
    assert_eq!(server.get("/api/stats").ok()["total"]["unpriced_requests"], trial.provider.count());
}
