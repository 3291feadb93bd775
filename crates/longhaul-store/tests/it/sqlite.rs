//! What is particular to SQLite's files.

use std::time::Duration;

use longhaul_core::event::Status;
use longhaul_core::ids::RunId;
use longhaul_store::Store;
use tempfile::TempDir;

use crate::support::*;

#[tokio::test]
async fn a_lock_file_that_stays_behind_holds_nothing() {
    let home = Home::sqlite();
    let store = home.open();
    drop(Run::start(&store, "r1", "w").await);
    std::fs::write(home.folder.path().join("locks/r1"), std::process::id().to_string()).unwrap();
    assert_eq!(store.find("r1").await.unwrap().status, Status::Interrupted);
    assert!(store.claim(&RunId::new("r1")).await.is_ok());
}

#[tokio::test]
async fn the_first_search_removes_the_index_of_earlier_releases() {
    let home = Home::sqlite();
    let former = home.folder.path().join("search-1.db");
    std::fs::write(&former, "old words").unwrap();
    let store = home.open();
    Run::start(&store, "r1", "w").await.say("zanzibarian").await;
    assert_eq!(found(&store, "zanzibarian").await, ["zanzibarian"]);
    assert!(!former.exists());
}

#[test]
fn a_reserve_that_was_left_short_is_filled() {
    let home = Home::sqlite();
    let reserve = home.folder.path().join("cache/reserve");
    std::fs::create_dir(home.folder.path().join("cache")).unwrap();
    std::fs::write(&reserve, "a start").unwrap();
    let _store = home.open();
    // Another thread fills it.
    for _ in 0..6000 {
        if reserve.metadata().unwrap().len() >= 2 << 20 {
            break;
        }
        std::thread::sleep(Duration::from_millis(10));
    }
    assert_eq!(reserve.metadata().unwrap().len(), 2 << 20);
}

#[test]
fn a_newer_or_damaged_database_is_refused_and_left_alone() {
    let home = TempDir::new().unwrap();
    let path = home.path().join("journal.db");
    rusqlite::Connection::open(&path).unwrap().pragma_update(None, "user_version", 99).unwrap();
    for (bytes, expected) in [(std::fs::read(&path).unwrap(), "newer Longhaul"), (vec![7; 8192], "is damaged")] {
        std::fs::write(&path, &bytes).unwrap();
        assert!(Store::open(home.path()).err().unwrap().to_string().contains(expected));
        assert_eq!(std::fs::read(&path).unwrap(), bytes);
    }
}

#[test]
fn a_mistaken_address_is_explained_without_its_password() {
    for (url, expected) in [
        ("mysql://u:hunter2@localhost/d", "postgres://USER"),
        ("postgres://u:hunter2@localhost:port/d", "port"),
        ("postgres://u:hunter2@localhost/d?sslmode=maybe", "verify-full"),
        ("postgres://u:hunter2@localhost/d?sslrootcert=missing.pem", "not a PEM file"),
    ] {
        let problem = Home::sqlite().open_at(url).err().unwrap().to_string();
        assert!(problem.contains(expected), "{problem}");
        assert!(!problem.contains("hunter2"), "{problem}");
    }
}
