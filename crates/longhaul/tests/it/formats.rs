//! What earlier releases have stored opens whole.

use longhaul_testkit::{Provider, say};

use crate::support::*;

/// `dump`, moved to the trial's workspace.
pub(crate) fn moved(trial: &Trial, dump: &str) -> String {
    let workspace = trial.path("").canonicalize().unwrap();
    dump.replace("/WORKSPACE", workspace.to_str().unwrap())
        .replace("WORKSPACE_HASH", &workspace_hash(trial))
        .replace("WORKSPACE_KEY", &workspace_key(trial))
}

fn workspace_hash(trial: &Trial) -> String {
    let workspace = trial.path("").canonicalize().unwrap();
    blake3::hash(workspace.as_os_str().as_encoded_bytes()).to_hex().to_string()
}

/// The name under which the home keeps what belongs to the trial's workspace.
fn workspace_key(trial: &Trial) -> String {
    workspace_hash(trial)[..16].to_owned()
}

fn restore(trial: &Trial, dump: &str) {
    trial.database().execute_batch(&moved(trial, dump)).unwrap();
}

/// The run has replaced the text of `notes.txt`, and waits to be allowed a command.
pub(crate) fn goes_on_and_rewinds(trial: &Trial) {
    trial.write("notes.txt", "new\n");
    assert!(trial.cli(&["show", "--json"]).exited(0).of_type("error").is_empty());
    trial.cli(&["search", "苹果"]).says("notes.txt");
    trial.cli(&["tasks"]).says("Count the pears");
    trial.cli(&["schedule"]).says("Count again.");
    trial.cli(&["answer", "yes", "--json", "--model", "openai:test"]).ended("completed");
    assert_eq!(trial.read("log"), "once\n");
    trial.cli(&["recap"]).exited(0).says("notes.txt");
    trial.cli(&["rewind", "--to", "3"]).exited(0);
    assert_eq!(trial.read("notes.txt"), "苹果 3\n");
    assert!(!trial.path("log").exists());
}

fn with_snapshots(journal: &str, snapshots: &str) -> Trial {
    let trial = Trial::in_order([]);
    restore(&trial, journal);
    // Otherwise the fixture's snapshots would be dropped for their age.
    trial.configure("snapshots: {keep_for: 3650d}");
    std::fs::create_dir(trial.home().join("snapshots")).unwrap();
    let path = trial.home().join(format!("snapshots/{}.db", workspace_key(&trial)));
    let files = rusqlite::Connection::open(path).unwrap();
    files.execute_batch(snapshots).unwrap();
    trial
}

fn with_snapshots_of_format_2() -> Trial {
    with_snapshots(include_str!("../fixtures/files-2-journal.sql"), include_str!("../fixtures/files-2.sql"))
}

#[test]
fn file_snapshots_of_format_3_open_with_their_journal() {
    let journal = include_str!("../fixtures/files-3-journal.sql");
    goes_on_and_rewinds(&with_snapshots(journal, include_str!("../fixtures/files-3.sql")));
}

#[test]
fn file_snapshots_of_format_2_open_with_their_journal() {
    goes_on_and_rewinds(&with_snapshots_of_format_2());
}

#[test]
fn what_snapshots_of_format_2_left_out_is_not_taken_for_new() {
    let trial = with_snapshots_of_format_2();
    let left_out = [".git/info/exclude", "ignored.csv", "api/.env"];
    for name in left_out {
        trial.write(name, "ignored.csv");
    }
    goes_on_and_rewinds(&trial);
    assert_eq!(left_out.map(|name| trial.read(name)), ["ignored.csv"; 3]);
}

#[test]
fn journals_of_formats_2_and_3_open_whole_and_their_teams_resume() {
    resumes_its_team(include_str!("../fixtures/format-2.sql"));
    resumes_its_team(include_str!("../fixtures/format-3.sql"));
}

fn resumes_its_team(dump: &str) {
    let trial = Trial::new(Provider::new(|_| say("done")));
    restore(&trial, dump);
    let run = &trial.cli(&["runs", "--json"]).last()[0];
    assert_eq!(run["system"], "team", "{run}");
    assert_eq!(run["questions"], 1, "{run}");
    trial.cli(&["stats", "--days", "3660", "--by", "agent"]).says("clerk");
    trial.cli(&["show"]).exited(0).says("There are 3.");
    trial.cli(&["tasks"]).says("Count the pears");
    trial.cli(&["schedule"]).says("Count again.");
    trial.cli(&["answer", "yes", "--json", "--model", "openai:test"]).ended("completed");
    assert_eq!(trial.read("total.txt"), "合计 3\n");
    assert!(!trial.path("apples.txt").exists());
}

#[test]
fn a_journal_of_format_1_opens_whole_and_resumes() {
    let trial = Trial::in_order([]);
    trial.write("notes.txt", "苹果 3\n");
    restore(&trial, include_str!("../fixtures/format-1.sql"));
    let stored: i64 = trial.database().query_row("SELECT count(*) FROM events", [], |row| row.get(0)).unwrap();
    let shown = trial.cli(&["show", "--json"]).exited(0);
    assert_eq!((shown.events().len() as i64, shown.of_type("error").len()), (stored, 0));
    trial.cli(&["search", "1234"]).says("1235");
    trial.cli(&["answer", "yes", "--json", "--model", "openai:test"]).ended("completed");
    assert_eq!(trial.read("total.txt"), "合计 3\n");
}

/// A small model has mended `app.json`, and waits for the answer to its question.
pub(crate) fn goes_on_with_its_small_model(trial: &Trial) {
    let shown = trial.cli(&["show", "--json"]).exited(0).says("gets the small prompt");
    assert!(shown.of_type("error").is_empty());
    shown.says("broke off").says("still has a syntax error").says("\"old\":\"verbose\"");
    trial.cli(&["search", "苹果"]).says("OK.");
    trial.cli(&["answer", "Nothing.", "--json", "--model", "openai:test"]).ended("completed");
    assert!(trial.provider.requests()[0].text().contains("Files in the folder at the start: app.json"));
}

#[test]
fn a_journal_of_format_4_opens_whole_and_resumes() {
    let trial = Trial::in_order([]);
    restore(&trial, include_str!("../fixtures/format-4.sql"));
    goes_on_with_its_small_model(&trial);
}

/// One run has been deleted. The other has been shown `notes.txt`, and waits to be allowed a command.
pub(crate) fn goes_on_with_its_attachment_and_all_spending(trial: &Trial) {
    let figures = trial.listing(&["stats", "--here", "--days", "3660"]);
    assert_eq!(figures["total"]["usage"]["cost"], 1.6);
    assert_eq!(trial.listing(&["runs"])[0]["usage"]["cost"], 0.8);

    assert!(trial.cli(&["show", "--json"]).exited(0).of_type("error").is_empty());
    trial.cli(&["search", "apples"]).says("Log the apples.");
    trial.cli(&["answer", "yes", "--json", "--model", "openai:test"]).ended("completed");
    assert_eq!(trial.read("log"), "once\n");
    // The file is not in this workspace, so its text can only have come from the journal.
    assert!(trial.provider.requests()[0].text().contains("苹果 3"));
}

#[test]
fn a_journal_of_format_5_opens_whole_and_resumes() {
    let trial = Trial::in_order([]);
    restore(&trial, include_str!("../fixtures/format-5.sql"));
    goes_on_with_its_attachment_and_all_spending(&trial);
}
