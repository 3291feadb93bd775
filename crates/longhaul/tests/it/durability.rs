//! Kills, failed writes and damaged files.

use std::time::Duration;

use longhaul_testkit::{Provider, call, calls, error, say};
use serde_json::json;

use crate::support::*;

/// Appends to two files in each of `steps` steps, finding its place in the prompt as a model would.
fn appender(steps: usize) -> Provider {
    Provider::new(move |request| {
        let done = highest_number_after(&request.text(), "step-");
        let line = format!("step-{}.", done + 1);
        match request.purpose() {
            "checkpoint" => say(&format!("Done up to step-{done}.")),
            _ if done == steps => say("done"),
            _ => calls([
                ("shell", json!({"command": format!("echo {line} >> by-shell")})),
                ("write_file", json!({"path": "by-tool", "content": format!("{line}\n"), "append": true})),
            ]),
        }
    })
}

#[track_caller]
fn assert_each_effect_once(trial: &Trial, steps: usize, kills: usize) {
    let expected: String = (1..=steps).map(|step| format!("step-{step}.\n")).collect();
    assert_eq!([trial.read("by-shell"), trial.read("by-tool")], [expected.as_str(); 2]);
    assert!(trial.provider.steps().len() <= steps + 1 + kills, "a stored reply was asked for again");
    assert_eq!(trial.provider.refusals(), [""; 0]);
}

#[test]
fn kills_at_random_instants_repeat_and_lose_nothing() {
    let trial = Trial::new(appender(40));
    let mut random = fastrand::Rng::with_seed(7);
    let mut kills = 0;
    let mut kills_without_progress: u64 = 0;
    let steps_done = || trial.read("by-tool").lines().count();
    let mut running = trial.start(&["context.checkpoint_every=4"]);
    while steps_done() < 36 {
        let steps_before = steps_done();
        let requests_before = trial.provider.count();
        wait_for("a request", || trial.provider.count() > requests_before || running.has_exited());
        // On a busy machine the kills come later and later, or else no reply would ever be stored.
        let max_delay = 40_000 * (1 + kills_without_progress / 3);
        std::thread::sleep(Duration::from_micros(random.u64(0..max_delay)));
        running.kill();
        kills += 1;
        kills_without_progress = if steps_done() == steps_before { kills_without_progress + 1 } else { 0 };
        running = trial.spawn(&["resume", "--json"]);
    }
    running.finish().ended("completed");
    assert_each_effect_once(&trial, 40, kills);
}

#[test]
fn a_write_that_fails_at_any_position_stops_the_run_and_loses_nothing() {
    let settings = ["context.checkpoint_every=1"];
    let length = Trial::new(appender(2)).run(&settings).last()["seq"].as_u64().unwrap();
    for seq in 4..=length {
        let trial = Trial::new(appender(2));
        trial.cli(&["runs"]).exited(0);
        let refuse = format!(
            "CREATE TRIGGER refuse BEFORE INSERT ON events WHEN NEW.seq = {seq} BEGIN SELECT RAISE(ABORT, 'no'); END"
        );
        trial.database().execute(&refuse, []).unwrap();
        trial.start(&settings).finish().ended("interrupted");
        trial.database().execute("DROP TRIGGER refuse", []).unwrap();
        trial.resume(&[]).ended("completed");
        assert_each_effect_once(&trial, 2, 1);
    }
}

#[test]
fn a_full_disk_stops_the_run_with_a_clear_error() {
    let trial = Trial::new(appender(30));
    let limited = ["-c", "trap '' XFSZ; ulimit -f 400; exec \"$0\" run Go --json --approve all", BINARY];
    trial.launch(trial.command("bash").args(limited)).finish().ended("interrupted").says("the disk is full");
    trial.resume(&[]).ended("completed");
    assert_each_effect_once(&trial, 30, 1);
}

#[test]
fn a_command_outlives_a_kill_and_its_real_result_is_collected() {
    for finishes_unattended in [false, true] {
        let slow = "echo once >> slow; until [ -e go ]; do sleep 0.02; done; echo loss=42; echo > over; exit 3";
        let trial = Trial::in_order([calls([
            ("shell", json!({"command": "echo once >> quick"})),
            ("shell", json!({"command": slow})),
        ])]);
        let running = trial.start(&[]);
        trial.wait_for_file("slow");
        trial.resume(&[]).exited(1).says("another process");
        running.kill();
        trial.cli(&["runs"]).says("interrupted");
        if finishes_unattended {
            trial.write("go", "");
            trial.wait_for_file("over");
        }
        let resumed = trial.spawn(&["send", "How is it going?", "--json"]);
        wait_for("the run to be taken up", || resumed.output().contains("Resumed."));
        trial.write("go", "");
        resumed.finish().ended("completed");
        assert_eq!(
            [trial.read("quick"), trial.read("slow"), trial.provider.result(0)],
            ["once\n", "once\n", "loss=42\n[exit 3]"]
        );
    }
}

#[test]
fn a_command_that_is_lost_track_of_is_reported_and_never_run_again() {
    let trial = Trial::in_order([shell("echo once >> log; sleep 600")]);
    let running = trial.start(&[]);
    trial.wait_for_file("log");
    running.kill();
    std::fs::remove_dir_all(trial.home().join("jobs")).unwrap();
    trial.resume(&[]).ended("completed");
    assert_eq!(trial.read("log"), "once\n");
    assert!(trial.provider.result(0).contains("unknown"));
}

#[test]
fn a_torn_or_zero_padded_log_is_recovered() {
    let damages: [fn(&mut Vec<u8>); 2] = [|log| log.truncate(log.len() - 1000), |log| log.extend([0; 9000])];
    for damage in damages {
        let trial = Trial::in_order([
            call("calculate", json!({"expression": "1"})),
            error(503, "", "Down").with_header("retry-after", "600"),
        ]);
        let running = trial.start(&[]);
        wait_for("the second request", || trial.provider.count() >= 2);
        wait_for("the outage", || trial.cli(&["show"]).out.contains("Trying again"));
        running.kill();
        let path = trial.home().join("journal.db-wal");
        let mut log = std::fs::read(&path).unwrap();
        damage(&mut log);
        std::fs::write(&path, log).unwrap();
        trial.resume(&[]).ended("completed");
        trial.cli(&["send", "Again.", "--json"]).ended("completed");
        assert_eq!(trial.provider.result(1), "1");
    }
}

#[test]
fn a_damaged_record_is_reported_kept_and_never_leads_to_a_repeat() {
    let trial = Trial::in_order([shell("echo once >> log")]);
    trial.start(&["budget.requests=1"]).finish().ended("budget_exhausted");
    let damage = "UPDATE events SET body = char(0, 0, 0) WHERE body ->> 'type' IN ('tool_started', 'tool_finished')";
    assert_eq!(trial.database().execute(damage, []).unwrap(), 2);
    trial.cli(&["show"]).exited(0).says("is damaged").says("Do the work.");
    trial.resume(&["--set", "budget.requests="]).ended("completed").says("is damaged");
    assert_eq!(trial.read("log"), "once\n");
    assert!(trial.provider.result(0).contains("unknown"));
    assert_eq!(
        trial.database().query_row("SELECT count(*) FROM events WHERE body = char(0, 0, 0)", [], |row| row.get(0)),
        Ok(2)
    );
}

#[test]
fn a_backup_of_a_home_at_work_is_a_home() {
    let trial = Trial::new(Provider::new(|request| match request.purpose() {
        "act" if !request.text().contains("Enough.") => write(&format!("{}.txt", fastrand::u64(..)), "text"),
        _ => say("done"),
    }));
    trial.configure("approve: all");
    let running = trial.start(&[]);
    wait_for("some steps", || trial.provider.count() > 5);
    let copy = trial.root.path().join("备份/today");
    trial.cli(&["backup", copy.to_str().unwrap()]).exited(0);
    trial.cli(&["backup", copy.to_str().unwrap()]).exited(1).says("exists already");
    trial.cli(&["backup", "../home/inside"]).exited(1).says("in the home itself");
    running.kill();

    std::fs::remove_dir_all(trial.home()).unwrap();
    std::fs::rename(copy, trial.home()).unwrap();
    trial.cli(&["config", "get", "approve"]).says("all");
    trial.cli(&["send", "Enough.", "--json"]).ended("completed");
    // The backup knows nothing of the files that came after it, so those stay.
    let files = || std::fs::read_dir(trial.path("")).unwrap().count();
    let before = files();
    trial.cli(&["rewind", "--to", "3"]).exited(0);
    assert!(before - files() >= 5);
}
