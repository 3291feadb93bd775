//! What is left of a run after `delete`.

use std::path::{Path, PathBuf};

use longhaul_testkit::{Provider, call, calls, say};
use serde_json::json;

use crate::many_agents::with_system;
use crate::support::*;

const PRIVATE: &str = "zanzibarian";

/// The files below `folder` that have `text` in them.
fn files_containing(folder: &Path, text: &str) -> Vec<PathBuf> {
    let mut found = Vec::new();
    for entry in std::fs::read_dir(folder).unwrap() {
        let path = entry.unwrap().path();
        if path.is_dir() {
            found.extend(files_containing(&path, text));
        } else if String::from_utf8_lossy(&std::fs::read(&path).unwrap()).contains(text) {
            found.push(path);
        }
    }
    found
}

#[track_caller]
fn assert_gone(trial: &Trial, text: &str) {
    assert_eq!(files_containing(&trial.home(), text), Vec::<PathBuf>::new());
}

#[test]
fn the_caches_never_hold_a_key_and_lose_the_run_with_it() {
    let trial = Trial::in_order([call("read_document", json!({"path": "setup.html"}))]);
    trial.write("setup.html", format!("<html><body><h1>{PRIVATE}</h1><p>The key is {KEY}</p></body></html>"));
    trial.run(&[]);
    assert_eq!(files_containing(&trial.home().join("cache/documents"), PRIVATE).len(), 1);
    assert_eq!(files_containing(&trial.home().join("cache"), KEY), Vec::<PathBuf>::new());
    trial.cli(&["search", PRIVATE]).says("The key is");
    trial.write("../home/chat-history.txt", "Do the work.\nSaid in another run.\n");

    trial.cli(&["delete", "--yes"]).exited(0);
    assert_gone(&trial, PRIVATE);
    assert_eq!(trial.read("../home/chat-history.txt"), "Said in another run.\n");
}

#[test]
fn a_live_run_stops_telling_of_a_deleted_one() {
    let trial = Trial::new(Provider::new(|request| {
        if request.text().contains("Do the work.") && request.step() == 0 {
            shell("echo $$ > started; until [ -e go ]; do sleep 0.02; done")
        } else {
            say("done")
        }
    }));
    trial.task(&format!("Log in as {PRIVATE}."), &[]).ended("completed");
    let first = trial.cli(&["runs", "--json"]).last()[0]["id"].as_str().unwrap().to_owned();
    let running = trial.start(&[]);
    trial.wait_for_file("started");
    assert!(trial.provider.requests().last().unwrap().text().contains(PRIVATE));

    trial.cli(&["delete", &first]).exited(0);
    trial.write("go", "");
    running.finish().ended("completed");
    assert!(!trial.provider.requests().last().unwrap().text().contains(PRIVATE));
    assert_gone(&trial, PRIVATE);
}

#[test]
fn what_was_spent_counts_once_through_forks_rewinds_and_deletions() {
    let trial = Trial::in_order([write("notes.txt", "1")]);
    // Each reply's 10 tokens cost $1.
    trial.configure("model: {price: {input: 0, output: 100000}}\nmodels: {half: {price: {input: 0, output: 50000}}}");
    trial.run(&[]);
    let original = trial.listing(&["runs"])[0]["id"].as_str().unwrap().to_owned();
    let fork = trial.listing(&["fork"])["run"].as_str().unwrap().to_owned();
    trial.cli(&["send", &fork, "More."]).exited(0);
    trial.cli(&["rewind", &original, "--to", "3"]).exited(0);
    let figures = || ["system", "agent", "model", "day"].map(|by| trial.listing(&["stats", "--here", "--by", by]));
    let before = figures();
    assert_eq!(before[0]["total"]["usage"]["cost"], 3.0);

    trial.cli(&["delete", &original]).exited(0);
    assert_eq!(figures(), before);
    trial.cli(&["stats", "--price-as", "half"]).says("leaves out 2 requests of deleted runs");
    assert_eq!(trial.listing(&["stats", "--price-as", "half"])["priced_as"][0]["actual"]["cost"], 1.0);

    // A deletion that is cut short has taken some events, and has left the run in the list.
    let cut = "CREATE TRIGGER cut BEFORE DELETE ON runs BEGIN SELECT raise(FAIL, 'cut'); END";
    trial.database().execute_batch(cut).unwrap();
    trial.cli(&["delete", &fork]).exited(1);
    assert_eq!(figures(), before);
    trial.database().execute_batch("DROP TRIGGER cut").unwrap();
    trial.cli(&["delete", &fork]).exited(0);
    assert_eq!(figures(), before);

    trial.write("../elsewhere/notes.txt", "");
    assert_eq!(trial.listing(&["stats", "-C", "../elsewhere"]), before[0]);
    assert_eq!(trial.listing(&["stats", "-C", "../elsewhere", "--here"])["rows"], json!([]));
}

#[test]
fn a_fork_that_is_cut_short_counts_nothing_and_can_only_be_deleted() {
    let trial = Trial::in_order([write("notes.txt", "1\n")]);
    trial.configure("model: {price: {input: 0, output: 100000}}\nmodels: {half: {price: {input: 0, output: 50000}}}");
    trial.run(&[]);
    let figures = || trial.listing(&["stats", "--price-as", "half"]);
    let before = figures();

    let cut = "CREATE TRIGGER cut BEFORE INSERT ON events WHEN new.body LIKE '%forked_from%'
               BEGIN SELECT raise(FAIL, 'cut'); END";
    trial.database().execute_batch(cut).unwrap();
    trial.cli(&["fork"]).exited(1);
    trial.database().execute_batch("DROP TRIGGER cut").unwrap();
    assert_eq!(figures(), before);

    let runs = trial.listing(&["runs"]);
    assert_eq!(runs[0]["status"], "interrupted");
    assert_eq!(runs[0]["usage"]["requests"], 0);
    let fork = runs[0]["id"].as_str().unwrap();
    trial.cli(&["resume", fork]).exited(1).says("half copied");
    trial.cli(&["blame", "notes.txt"]).exited(0);
    trial.cli(&["delete", fork]).exited(0);
    assert_eq!(figures(), before);
}

#[test]
fn the_counts_that_stay_hold_no_name_that_a_model_chose() {
    let trial = with_system("agents: {boss: {tools: [team]}}", |agent, step, _| match (agent, step) {
        ("boss", 0) => calls([("add_member", json!({"name": PRIVATE, "task": "Work."})), ("wait_agents", json!({}))]),
        _ => say("done"),
    });
    trial.run(&[]);
    trial.cli(&["stats", "--by", "agent"]).says(PRIVATE);

    trial.cli(&["delete", "--yes"]).exited(0);
    assert_gone(&trial, PRIVATE);
    trial.cli(&["stats", "--by", "agent"]).says("boss").says("(member)");
}

/// It needs user namespaces, as the other tests of the sandbox do.
#[cfg(all(target_os = "linux", feature = "system-tests"))]
mod sandbox {
    use super::*;

    #[test]
    fn the_private_folder_goes_with_the_last_run_of_its_workspace() {
        let leave = format!("mkdir $TMPDIR/closed; echo {PRIVATE} > $TMPDIR/closed/note; chmod a-w $TMPDIR/closed");
        let trial =
            Trial::new(Provider::new(move |request| if request.step() == 0 { shell(&leave) } else { say("done") }));
        let caches = trial.root.path().join(".cache");
        trial.run(&[]);
        trial.run(&[]);
        trial.cli(&["delete", "--yes"]).exited(0);
        assert_eq!(files_containing(&caches, PRIVATE).len(), 1);
        trial.cli(&["delete", "--yes"]).exited(0);
        assert_eq!(files_containing(&caches, PRIVATE).len(), 0);
    }

    #[test]
    fn a_full_disk_gets_its_room_back() {
        let trial = Trial::in_order([shell(&format!("yes {PRIVATE} | head -n 700000"))]);
        std::fs::create_dir_all(trial.home()).unwrap();
        let script = format!(
            r#"set -e
            mount -t tmpfs -o size=64m none "$LONGHAUL_HOME"
            "$0" run Go --approve all --set sandbox.mode=off >&2
            cat /dev/zero > "$LONGHAUL_HOME/ballast" || true
            "$0" runs >&2
            "$0" delete --yes >&2
            if grep -rl {PRIVATE} "$LONGHAUL_HOME" >&2; then exit 9; fi
            head -c 6000000 /dev/zero > "$LONGHAUL_HOME/more""#
        );
        trial.launch(trial.command("unshare").args(["-rm", "sh", "-c", &script, BINARY])).finish().exited(0);
    }
}
