//! What is particular to PostgreSQL.

use std::time::Duration;

use longhaul_core::event::InboxItem;
use longhaul_core::ids::RunId;
use longhaul_store::{Interest, Listener, Signal, StoreError};
use longhaul_testkit::{PgBouncer, Postgres};

use crate::support::*;

/// Skips `Reconnected`, which a new connection sends too.
async fn next_signal(listener: &mut Listener) -> Signal {
    loop {
        match listener.next().await {
            Signal::Reconnected => {}
            signal => return signal,
        }
    }
}

#[tokio::test]
async fn a_writer_whose_run_was_claimed_can_store_nothing_more() {
    let home = Home::postgres();
    let store = home.open();
    let other = home.open();
    let mut run = Run::start(&store, "r1", "w").await;
    // As the server sees a process that has been silent.
    home.tamper("UPDATE runs SET holder = 7");
    let _successor = other.claim(&RunId::new("r1")).await.unwrap();
    assert!(matches!(run.commit(said("late"), false, None).await, Err(StoreError::Superseded(_))));
    assert!(matches!(run.journal.put_text("b", "late".into()).await, Err(StoreError::Superseded(_))));
    run.journal.release().await;
    assert_eq!(store.find("r1").await.unwrap().last_seq, 1);
    assert!(matches!(store.claim(&RunId::new("r1")).await, Err(StoreError::Busy(_))));
}

#[tokio::test]
async fn readers_are_woken_by_events_inbox_items_and_deltas_of_any_length() {
    let home = Home::postgres();
    let store = home.open();
    let other = home.open();
    let mut run = Run::start(&store, "r1", "w").await;
    let _present = Run::start(&other, "r2", "w").await;
    let mut reader = other.listen(&RunId::new("r1"), Interest::Deltas);
    let mut driver = store.listen(&RunId::new("r1"), Interest::Inbox);
    other.tidy().await;
    // After the request for deltas, so that one has arrived too.
    other.post(&RunId::new("r1"), &InboxItem::Cancel).await.unwrap();
    assert_eq!(next_signal(&mut driver).await, Signal::InboxItem);

    let text = "\u{1}长".repeat(5000);
    let mut heard = String::new();
    store.relay(&RunId::new("r1"), "agent", "2", &text, false);
    run.say("stored").await;
    let last = loop {
        match next_signal(&mut reader).await {
            Signal::Delta(delta) => heard += &delta.text,
            other => break other,
        }
    };
    assert!(heard == text, "{last:?} after {} bytes", heard.len());
    assert_eq!(last, Signal::Stored(2));
}

#[tokio::test]
async fn a_writer_waits_out_a_restart() {
    let home = Home::postgres();
    let store = home.open();
    let postgres = home.postgres.as_ref().unwrap();
    let mut run = Run::start(&store, "r1", "w").await;
    postgres.stop();
    tokio::join!(run.say("during"), async {
        tokio::time::sleep(Duration::from_secs(1)).await;
        postgres.start("");
    });
    assert_eq!(home.open().load(&RunId::new("r1")).await.unwrap().state, run.state);
}

#[tokio::test]
async fn a_newer_format_a_wrong_password_and_a_stopped_server_are_named() {
    let home = Home::postgres();
    let postgres = home.postgres.as_ref().unwrap();
    let problem = async |url: &str| home.open_at(url).unwrap().check().await.unwrap_err().to_string();
    home.open().check().await.unwrap();
    home.tamper("UPDATE formats SET version = 99");
    assert!(problem(&postgres.url()).await.contains("newer Longhaul"));
    assert_eq!(postgres.query("SELECT min(version) FROM longhaul.formats"), "99");
    assert!(problem(&postgres.url().replace("secret", "wrong")).await.contains("password authentication failed"));
    postgres.stop();
    let unreachable = problem(&postgres.url()).await;
    assert!(unreachable.contains("Cannot reach"), "{unreachable}");
    assert!(!unreachable.contains(Postgres::PASSWORD), "{unreachable}");
}

#[tokio::test]
async fn a_pooler_that_shares_sessions_is_refused_before_anything_is_stored() {
    let home = Home::postgres();
    let postgres = home.postgres.as_ref().unwrap();
    let bouncer = PgBouncer::new(postgres, "transaction");
    let store = home.open_at(&bouncer.url()).unwrap();
    let member = store.for_member(2, &home.folder.path().join("member")).unwrap();
    for store in [store, member] {
        let problem = store.workspaces().await.unwrap_err().to_string();
        assert!(problem.contains("pool_mode = session"), "{problem}");
    }
    assert_eq!(postgres.query("SELECT count(*) FROM pg_namespace WHERE nspname LIKE 'longhaul%'"), "0");
}

#[tokio::test]
async fn members_stay_apart_behind_a_pooler_that_keeps_sessions() {
    let home = Home::postgres();
    let postgres = home.postgres.as_ref().unwrap();
    let bouncer = PgBouncer::new(postgres, "session");
    let store = home.open_at(&bouncer.url()).unwrap();
    let work = async |member: u64| {
        let own = store.for_member(member, &home.folder.path().join(member.to_string())).unwrap();
        let mut run = Run::start(&own, "r1", "w").await;
        let words = format!("from {member}");
        for _ in 0..20 {
            run.say(&words).await;
            assert_eq!(own.record(&RunId::new("r1"), run.state.seq).await.unwrap().unwrap().event, said(&words));
        }
        run.journal.release().await;
    };
    futures_util::future::join3(work(2), work(3), work(4)).await;
    for member in [2, 3, 4] {
        let sql = format!("SELECT count(*) FROM longhaul_user_{member}.events WHERE body LIKE '%from {member}%'");
        assert_eq!(postgres.query(&sql), "20");
    }
}
