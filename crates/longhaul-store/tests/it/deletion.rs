//! What a deletion leaves in SQLite's files.

use std::path::{Path, PathBuf};

use longhaul_core::event::InboxItem;
use longhaul_core::ids::RunId;
use longhaul_store::StoreError;

use crate::support::*;

fn files(folder: &Path) -> Vec<PathBuf> {
    let mut found = Vec::new();
    for entry in std::fs::read_dir(folder).unwrap() {
        let path = entry.unwrap().path();
        if path.is_dir() {
            found.extend(files(&path));
        } else {
            found.push(path);
        }
    }
    found
}

#[track_caller]
fn assert_gone(home: &Home, word: &str) {
    for file in files(home.folder.path()) {
        let bytes = std::fs::read(&file).unwrap();
        assert!(!String::from_utf8_lossy(&bytes).contains(word), "{word} is in {file:?}");
    }
}

fn journal_bytes(home: &Home) -> u64 {
    home.folder.path().join("journal.db").metadata().unwrap().len()
}

#[tokio::test]
async fn runs_that_share_pages_are_erased_one_by_one_while_another_connection_is_open() {
    let home = Home::sqlite();
    let store = home.open();
    let other = home.open();
    let mut random = fastrand::Rng::with_seed(1);
    let word = |number: usize| format!("zanzibar{number}ian ");
    let mut runs = Vec::new();
    for number in 0..12 {
        runs.push((number, Run::start(&store, &format!("r{number:02}"), "w").await));
    }
    for _ in 0..1200 {
        let (number, run) = &mut runs[random.usize(..12)];
        run.commit(said(&word(*number).repeat(random.usize(1..200))), random.u8(..20) == 0, None).await.unwrap();
    }
    random.shuffle(&mut runs);
    for (number, run) in runs {
        let id = run.journal.id().clone();
        store.post(&id, &InboxItem::Said { text: word(number), sent: String::new() }).await.unwrap();
        assert!(!found(&other, &word(number)).await.is_empty());
        run.journal.delete().await.unwrap();
        assert!(matches!(other.find(&id).await, Err(StoreError::NoSuchRun(_))));
        assert_gone(&home, word(number).trim());
    }
    assert!(journal_bytes(&home) < 200_000);
}

#[tokio::test]
async fn a_journal_that_an_earlier_release_wrote_is_erased_and_shrinks() {
    let home = Home::sqlite();
    let store = home.open();
    let run = Run::start(&store, "r1", "w").await;
    run.journal.put_text("output", "zanzibarian\n".repeat(300_000)).await.unwrap();
    drop(Run::start(&store, "r2", "w").await);
    drop(run);
    drop(store);
    // It could not shrink, and left what it had replaced in free pages.
    home.tamper("PRAGMA auto_vacuum = NONE; VACUUM; DELETE FROM blobs WHERE part > 50; PRAGMA user_version = 3");
    home.tamper("DROP TABLE deleted_runs");
    std::fs::write(home.folder.path().join("search-1.db"), "zanzibarian").unwrap();

    let store = home.open();
    store.claim(&RunId::new("r1")).await.unwrap().delete().await.unwrap();
    assert_gone(&home, "zanzibarian");
    assert!(journal_bytes(&home) < 200_000);
    assert_eq!(store.load(&RunId::new("r2")).await.unwrap().state.seq, 1);
}

#[tokio::test]
async fn a_deletion_that_was_cut_short_is_finished_by_the_next() {
    let home = Home::sqlite();
    let store = home.open();
    let mut run = Run::start(&store, "r1", "w").await;
    run.say("zanzibarian").await;
    home.tamper("CREATE TRIGGER cut BEFORE DELETE ON events WHEN old.seq = 2 BEGIN SELECT raise(FAIL, 'cut'); END");
    assert!(run.journal.delete().await.is_err());
    assert!(store.find("r1").await.unwrap().task.contains("delete it again"));
    assert!(matches!(store.load(&RunId::new("r1")).await, Err(StoreError::HalfDeleted(_))));
    assert!(found(&store, "zanzibarian").await.is_empty());

    home.tamper("DROP TRIGGER cut");
    store.claim(&RunId::new("r1")).await.unwrap().delete().await.unwrap();
    assert_gone(&home, "zanzibarian");
}
