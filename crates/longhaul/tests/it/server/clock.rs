//! What a running server does as its clock moves on. libfaketime makes it read the time from a file.

use serde_json::json;

use super::client::*;
use crate::support::*;

/// The clock stands still at `time`, which is in UTC.
fn set_clock(trial: &Trial, time: &str) {
    // The server must never read half a file.
    trial.write("../clock.new", time);
    std::fs::rename(trial.path("../clock.new"), trial.path("../clock")).unwrap();
}

fn serve_by_the_clock(trial: &Trial) -> Served {
    let mut library = String::new();
    // It fails if an earlier process with the same id has left its shared memory behind.
    wait_for("faketime", || {
        let asked = trial.command("faketime").args(["-m", "-f", "+0", "printenv", "LD_PRELOAD"]).output().unwrap();
        library = String::from_utf8(asked.stdout).unwrap();
        asked.status.success()
    });

    let mut command = trial.command(BINARY);
    command.env("LD_PRELOAD", library.trim()).env("FAKETIME_TIMESTAMP_FILE", trial.path("../clock"));
    command.env("FAKETIME_NO_CACHE", "1").env("FAKETIME_DONT_FAKE_MONOTONIC", "1");
    command.env("NO_FAKE_STAT", "1").env("TZ", "UTC");
    trial.serve_by(command, &[])
}

#[test]
fn a_member_s_budget_is_whole_again_when_the_month_turns_and_an_unused_login_ends() {
    let trial = Trial::in_order([]);
    set_clock(&trial, "2030-12-31 23:59:59");
    let server = serve_by_the_clock(&trial);
    let mei = server.member("mei");
    let spent = || mei.get("/api/session").ok()["user"]["spent"]["tokens"].as_u64().unwrap();
    server.json("PATCH", "/api/users/2", json!({"budget": {"tokens": 1}})).ok();
    mei.stopped(&mei.start(json!({})), "completed");
    poll("the charge", || spent() > 0);
    let run = mei.start(json!({}));
    mei.stopped(&run, "budget_exhausted");

    set_clock(&trial, "2031-01-01 00:00:00");
    assert_eq!(spent(), 0);
    mei.post(&format!("{run}/resume"), json!({})).ok();
    mei.stopped(&run, "completed");
    poll("the charge", || spent() > 0);
    mei.stopped(&mei.start(json!({})), "budget_exhausted");
    let figures = mei.get("/api/stats?by=day&zone=UTC").ok();
    assert_eq!(figures["rows"][0]["key"], "2030-12-31");
    assert_eq!(figures["rows"][1]["key"], "2031-01-01");
    assert_eq!(figures["total"]["usage"]["requests"], 2);

    set_clock(&trial, "2031-02-01 00:00:00");
    mei.get(&run).refused(401);

    // Only at an orderly exit does libfaketime remove its shared memory.
    server.process.terminate();
    server.process.finish().exited(0);
}
