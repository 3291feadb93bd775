//! Opening a home, and backing it up.

use longhaul_engine::{Error, Runtime, Status, StoreError};

use crate::support::{Fixture, SAY_DONE, assert_completed, error_of, finish, open, strings};

#[tokio::test]
async fn a_missing_home_is_made() {
    let fixture = Fixture::new(SAY_DONE);
    let home = fixture.path("new").join("home");

    Runtime::open(&home).unwrap();

    assert!(home.is_dir());
}

#[tokio::test]
async fn a_mistake_in_the_stores_settings_names_its_file() {
    let fixture = Fixture::new(SAY_DONE);
    std::fs::write(fixture.home.join("config.yaml"), "store: {no_such_key: 1}\n").unwrap();

    let error = error_of(Runtime::open(&fixture.home));

    assert!(matches!(&error, Error::Setup(text) if text.contains("config.yaml")), "{error}");
}

#[tokio::test]
async fn open_with_takes_the_flags_of_the_store_and_ignores_the_others() {
    let fixture = Fixture::new(SAY_DONE);

    let error = error_of(Runtime::open_with(&fixture.home, &strings(&["store.connections=many"])));
    assert!(matches!(&error, Error::Setup(text) if text.contains("store.connections")), "{error}");

    Runtime::open_with(&fixture.home, &strings(&["approve=never heard of"])).unwrap();
}

#[tokio::test]
async fn runs_outlast_the_runtime_that_made_them() {
    let fixture = Fixture::new(SAY_DONE);
    let first = fixture.open();
    let run = fixture.run_to(Status::Completed, &first, &[]).await;
    let events = first.events(&run, 0).await.unwrap();
    first.close().await;
    drop(first);

    assert_eq!(fixture.open().events(&run, 0).await.unwrap(), events);
}

#[tokio::test]
async fn a_backup_is_a_home_in_which_runs_go_on() {
    let fixture = Fixture::new("replies: [{say: first}, {say: second}]");
    let runtime = fixture.open();
    let run = fixture.run_to(Status::Completed, &runtime, &[]).await;
    let events = runtime.events(&run, 0).await.unwrap();
    let folder = fixture.path("backup");

    let backup = runtime.back_up(&folder).await.unwrap();
    assert!(backup.files > 0 && backup.bytes > 0, "{backup:?}");

    let restored = open(&folder);
    assert_eq!(restored.events(&run, 0).await.unwrap(), events);
    assert_completed(&finish(restored.send(&run, "Go on.").await).await, "second");
    assert_eq!(runtime.events(&run, 0).await.unwrap(), events);
}

#[tokio::test]
async fn a_backup_needs_a_new_folder_outside_the_home() {
    let fixture = Fixture::new(SAY_DONE);
    let runtime = fixture.open();

    for folder in [fixture.workspace.clone(), fixture.home.join("backup")] {
        let error = error_of(runtime.back_up(&folder).await);
        assert!(matches!(error, Error::Store(StoreError::Unusable { .. })), "{error}");
    }
}
