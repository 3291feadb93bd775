//! What a run has changed and saved, going back in it, and deleting it.

use longhaul_engine::events::{Kind, Seq};
use longhaul_engine::{Error, Runtime, Status, StoreError};

use crate::support::{Fixture, SAY_DONE, assert_completed, error_of, finish};

const TWO_TURNS: &str = r#"
replies:
  - calls: [{tool: write_file, arguments: {path: plan.txt, content: "one\n"}}]
  - say: first
  - calls:
      - {tool: edit_file, arguments: {path: plan.txt, edits: [{old: one, new: two}]}}
      - {tool: write_file, arguments: {path: extra.txt, content: "more\n"}}
  - say: second
"#;

/// Plays [`TWO_TURNS`]. Returns the run's id, and where its second turn begins.
async fn run_two_turns(fixture: &Fixture, runtime: &Runtime) -> (String, Seq) {
    let run = fixture.run_to(Status::Completed, runtime, &["approve=auto"]).await;
    let end_of_first = runtime.find(&fixture.workspace, Some(&run)).await.unwrap().last_seq;
    assert_completed(&finish(runtime.send(&run, "Go on.").await).await, "second");
    (run, end_of_first + 1)
}

#[tokio::test]
async fn diff_shows_what_has_changed_from_an_event_on() {
    let fixture = Fixture::new(TWO_TURNS);
    let runtime = fixture.open();
    let (run, second_turn) = run_two_turns(&fixture, &runtime).await;

    let whole = runtime.diff(&run, 1).await.unwrap();
    let changes: Vec<(&str, &str)> = whole.iter().map(|file| (file.path.as_str(), file.change)).collect();
    assert_eq!(changes, [("extra.txt", "added"), ("plan.txt", "added")]);

    let latest = runtime.diff(&run, second_turn).await.unwrap();
    assert_eq!(latest[1].change, "changed");
    assert_eq!(latest[1].patch, "--- a/plan.txt\n+++ b/plan.txt\n@@ -1 +1 @@\n-one\n+two\n");
}

#[tokio::test]
async fn rewind_takes_back_the_files_and_the_conversation() {
    let fixture = Fixture::new(TWO_TURNS);
    let runtime = fixture.open();
    let (run, second_turn) = run_two_turns(&fixture, &runtime).await;
    std::fs::write(fixture.workspace.join("mine.txt"), "the user's").unwrap();
    assert_eq!(runtime.last_turn(&run).await.unwrap(), Some(second_turn));

    let rewind = runtime.rewind(&run, second_turn).await.unwrap();

    assert_eq!(rewind.restored, ["extra.txt", "plan.txt"]);
    assert_eq!(fixture.read("plan.txt").unwrap(), "one\n");
    assert_eq!(fixture.read("extra.txt"), None);
    assert_eq!(fixture.read("mine.txt").unwrap(), "the user's");
    assert!(runtime.last_turn(&run).await.unwrap().unwrap() < second_turn);
    // The script has no third turn, so this passes only if the second is played again.
    assert_completed(&finish(runtime.send(&run, "Once more.").await).await, "second");
}

#[tokio::test]
async fn a_rewind_can_be_undone() {
    let fixture = Fixture::new(TWO_TURNS);
    let runtime = fixture.open();
    let (run, second_turn) = run_two_turns(&fixture, &runtime).await;
    let rewind = runtime.rewind(&run, second_turn).await.unwrap();

    runtime.rewind(&run, rewind.undo).await.unwrap();

    assert_eq!(fixture.read("plan.txt").unwrap(), "two\n");
    assert_eq!(fixture.read("extra.txt").unwrap(), "more\n");
    assert_eq!(runtime.last_turn(&run).await.unwrap(), Some(second_turn));
}

#[tokio::test]
async fn rewind_and_fork_need_an_event_of_the_run() {
    let fixture = Fixture::new(SAY_DONE);
    let runtime = fixture.open();
    let run = fixture.run_to(Status::Completed, &runtime, &[]).await;

    for seq in [1, 1_000] {
        let errors = [error_of(runtime.rewind(&run, seq).await), error_of(runtime.fork(&run, Some(seq), None).await)];
        for error in errors {
            assert!(matches!(&error, Error::Input(text) if text.starts_with("Choose an event from 2")), "{error}");
        }
    }
}

#[tokio::test]
async fn a_fork_goes_on_by_itself_in_the_same_workspace() {
    let fixture = Fixture::new("replies: [{say: first}, {say: second}]");
    let runtime = fixture.open();
    let run = fixture.run_to(Status::Completed, &runtime, &[]).await;
    let events = runtime.events(&run, 0).await.unwrap();

    let fork = runtime.fork(&run, None, None).await.unwrap();

    assert_completed(&finish(runtime.send(&fork, "Go on.").await).await, "second");
    assert_eq!(runtime.find(&fixture.workspace, None).await.unwrap().id, fork);
    assert_eq!(runtime.events(&run, 0).await.unwrap(), events);
}

#[tokio::test]
async fn a_fork_into_a_new_folder_gets_the_files_as_they_were() {
    let fixture = Fixture::new(TWO_TURNS);
    let runtime = fixture.open();
    let (run, second_turn) = run_two_turns(&fixture, &runtime).await;
    let folder = fixture.path("copy");

    let fork = runtime.fork(&run, Some(second_turn), Some(&folder)).await.unwrap();

    assert_eq!(runtime.find(&folder, None).await.unwrap().id, fork);
    assert_eq!(std::fs::read_to_string(folder.join("plan.txt")).unwrap(), "one\n");
    assert!(!folder.join("extra.txt").exists());
    assert_eq!(fixture.read("plan.txt").unwrap(), "two\n");

    let error = error_of(runtime.fork(&run, None, Some(&folder)).await);
    assert!(matches!(&error, Error::Input(text) if text.contains("is not empty")), "{error}");
}

#[tokio::test]
async fn artifacts_lists_the_latest_versions_and_artifact_reads_any() {
    let script = "
replies:
  - calls: [{tool: save_artifact, arguments: {name: report.md, content: draft}}]
  - calls: [{tool: save_artifact, arguments: {name: report.md, content: final}}]
  - say: done
";
    let fixture = Fixture::new(script);
    let runtime = fixture.open();
    let run = fixture.run_to(Status::Completed, &runtime, &[]).await;
    let mut versions = runtime.events(&run, 0).await.unwrap();
    versions.retain(|event| matches!(event.kind, Kind::Artifact { .. }));
    assert_eq!(versions.len(), 2);

    assert_eq!(runtime.artifacts(&run).await.unwrap(), &versions[1..]);

    for (version, expected) in versions.iter().zip(["draft", "final"]) {
        let Kind::Artifact { id, .. } = &version.kind else { unreachable!() };
        let (name, content) = runtime.artifact(id).await.unwrap();
        assert_eq!(name, "report.md");
        assert_eq!(content, expected.as_bytes());
    }
}

#[tokio::test]
async fn a_missing_artifact_is_not_found() {
    let fixture = Fixture::new(SAY_DONE);
    let runtime = fixture.open();
    let run = fixture.run_to(Status::Completed, &runtime, &[]).await;

    for id in ["report.md".to_owned(), "0123456789ab-7".to_owned(), format!("{run}-1"), format!("{run}-1000")] {
        let error = error_of(runtime.artifact(&id).await);
        assert!(matches!(error, Error::NotFound(_)), "{id}: {error}");
    }
}

#[tokio::test]
async fn delete_erases_one_run_and_keeps_the_workspaces_files() {
    let fixture = Fixture::new(TWO_TURNS);
    let runtime = fixture.open();
    let kept = fixture.run_to(Status::Waiting, &runtime, &["approve=ask"]).await;
    let (deleted, _) = run_two_turns(&fixture, &runtime).await;
    assert!(!runtime.search(&fixture.workspace, "second", 10).await.unwrap().is_empty());

    runtime.delete(&deleted).await.unwrap();

    let error = error_of(runtime.events(&deleted, 0).await);
    assert!(matches!(error, Error::Store(StoreError::NoSuchRun(_))), "{error}");
    let runs = runtime.runs(None, 10).await.unwrap();
    let ids: Vec<String> = runs.into_iter().map(|run| run.id).collect();
    assert_eq!(ids, [kept]);
    assert!(runtime.search(&fixture.workspace, "second", 10).await.unwrap().is_empty());
    assert_eq!(fixture.read("plan.txt").unwrap(), "two\n");
}
