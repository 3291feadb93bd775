//! What holds in both databases.

use std::path::Path;
use std::time::Duration;

use futures_util::future::join_all;
use longhaul_core::event::{EarlierRun, Event, InboxItem, Output, Record, Status};
use longhaul_core::ids::RunId;
use longhaul_core::views::View;
use longhaul_store::{Allowance, CredentialKind, Holder, NewTask, OWNER, Selection, Spent, StoreError};
use longhaul_store::{Erasure, Limits, Moment, Progress, Replacement, Scope, Snapshots};
use tempfile::TempDir;

use crate::support::*;

macro_rules! in_both {
    ($($name:ident,)*) => {
        mod sqlite {
            $(#[tokio::test] async fn $name() { super::$name(super::Home::sqlite()).await })*
        }
        #[cfg(all(unix, feature = "system-tests"))]
        mod postgres {
            $(#[tokio::test] async fn $name() { super::$name(super::Home::postgres()).await })*
        }
    };
}

in_both! {
    a_load_starts_from_the_snapshot_and_equals_the_whole_fold,
    taking_from_the_inbox_and_appending_happen_together_or_not_at_all,
    search_works_in_any_script_and_within_one_workspace,
    an_old_exact_phrase_beats_newer_scattered_words,
    a_match_in_a_large_output_comes_with_its_neighbours_across_parts,
    a_run_with_many_matches_hides_no_other_run,
    a_hit_names_its_words_as_they_are_written,
    a_run_has_one_writer,
    any_text_and_any_bytes_come_back,
    a_deleted_run_leaves_the_briefings_of_idle_and_live_runs,
    runs_are_listed_and_found_by_prefix,
    a_view_goes_on_from_where_it_was_stored,
    no_change_to_a_view_is_lost_among_many_at_once,
    each_task_is_claimed_by_one_of_many_and_only_when_it_is_ready,
    a_schedule_is_replaced_only_as_it_was_read,
    accounts_keep_their_credentials_spending_and_runs_apart,
    a_workspace_goes_back_to_a_snapshot,
}

async fn a_load_starts_from_the_snapshot_and_equals_the_whole_fold(home: Home) {
    let store = home.open();
    let mut run = Run::start(&store, "r1", "w").await;
    for number in 0..600 {
        run.commit(Event::notice(number.to_string()), number == 300, None).await.unwrap();
    }
    run.say("after").await;
    home.tamper("UPDATE events SET body = 'junk' WHERE seq = 100");
    let loaded = store.load(&RunId::new("r1")).await.unwrap();
    assert_eq!(loaded.state, run.state);
    assert!(loaded.damaged.is_empty());

    home.tamper("UPDATE snapshots SET version = 0");
    let refolded = store.load(&RunId::new("r1")).await.unwrap();
    assert_eq!(refolded.state.tree.root.window.said, run.state.tree.root.window.said);
    assert_eq!(refolded.damaged, [100]);
}

async fn taking_from_the_inbox_and_appending_happen_together_or_not_at_all(home: Home) {
    let store = home.open();
    let mut run = Run::start(&store, "r1", "w").await;
    store.post(&RunId::new("r1"), &InboxItem::Said { text: "hello".into(), sent: "now".into() }).await.unwrap();
    let number = store.inbox(&RunId::new("r1")).await.unwrap()[0].0;
    let event = said("hello");
    run.say("first").await;
    // The append fails, since the run has an event with this number already.
    run.state.seq = 0;
    assert!(run.commit(event.clone(), false, Some(number)).await.is_err());
    assert_eq!(store.inbox(&RunId::new("r1")).await.unwrap().len(), 1);
    run.state.seq = 2;
    run.commit(event, false, Some(number)).await.unwrap();
    assert!(store.inbox(&RunId::new("r1")).await.unwrap().is_empty());
    assert_eq!(store.read(&RunId::new("r1"), 2).await.unwrap().len(), 1);
}

async fn search_works_in_any_script_and_within_one_workspace(home: Home) {
    let store = home.open();
    let mut run = Run::start(&store, "r1", "w").await;
    let mut elsewhere = Run::start(&store, "r2", "other").await;
    let texts = [
        "程序正在运行中",
        "保险柜密码是QX-7741",
        "Café ＡＢＣ parse_config",
        "서울에서 만나요",
        "สวัสดีครับ",
        "Привет, мир",
    ];
    for text in texts {
        run.say(text).await;
    }
    elsewhere.say("运行 secret").await;
    let queries = [
        ("运行", 0),
        ("柜", 1),
        ("7741", 1),
        ("保险柜的密码是多少", 1),
        ("CAFÉ abc", 2),
        ("pars", 2),
        ("서울", 3),
        ("ครับ", 4),
        ("МИР", 5),
    ];
    for (query, expected) in queries {
        assert_eq!(found(&store, query).await, [texts[expected]], "{query}");
    }
    for query in ["secret", "\"* NEAR( OR", ""] {
        assert_eq!(found(&store, query).await, [""; 0], "{query}");
    }
}

async fn an_old_exact_phrase_beats_newer_scattered_words(home: Home) {
    let store = home.open();
    let mut run = Run::start(&store, "r1", "w").await;
    run.say("rule 7 is: pay ZEBRA").await;
    for number in 0..200 {
        run.say(&format!("a rule of note {number}, page 7")).await;
    }
    assert_eq!(found(&store, "rule 7").await[0], "rule 7 is: pay ZEBRA");
}

async fn a_match_in_a_large_output_comes_with_its_neighbours_across_parts(home: Home) {
    let store = home.open();
    let mut run = Run::start(&store, "r1", "w").await;
    let line = |number: usize| format!("row{number:04}{}", " ".repeat(56));
    let whole: String = (1..=2000).map(|number| line(number) + "\n").collect();
    run.journal.put_text("b", whole.clone()).await.unwrap();
    let output = Output { text: "head".into(), full: Some("b".into()), ..Output::default() };
    run.commit(Event::JobEnded { output }, false, None).await.unwrap();
    for number in [512, 513, 1500] {
        let hit = store.search("w".as_ref(), &format!("row{number:04}"), 1).await.unwrap().remove(0);
        let expected: Vec<String> = (number - 2..=number + 2).map(line).collect();
        assert_eq!(hit.line, number as u64 - 2);
        assert_eq!(hit.lines, expected);
    }
    assert_eq!(store.item(&RunId::new("r1"), 2).await.unwrap().unwrap().1, whole);
}

async fn a_run_with_many_matches_hides_no_other_run(home: Home) {
    let store = home.open();
    Run::start(&store, "r1", "other").await.say("heron").await;
    Run::start(&store, "r2", "w").await.say("heron").await;
    let mut busy = Run::start(&store, "r3", "w").await;
    for number in 0..130 {
        busy.say(&format!("heron {number}")).await;
    }
    busy.say("heron").await;
    busy.say("heron").await;

    let workspaces = store.workspaces().await.unwrap();
    for (query, complete) in [("heron", true), ("heron walrus", false)] {
        let hits = store.search_each_run(&workspaces, query, 3).await.unwrap();
        let mut runs: Vec<&str> = hits.iter().map(|hit| hit.run.as_str()).collect();
        runs.sort_unstable();
        assert_eq!(runs, ["r1", "r2", "r3"], "{query}");
        assert!(hits.iter().all(|hit| hit.complete == complete), "{query}");
    }
    assert_eq!(store.search_each_run(&workspaces, "heron", 500).await.unwrap().len(), 133);
    // An agent gets the latest matches, and the same lines only once.
    assert_eq!(found(&store, "heron").await[..2], ["heron", "heron 129"]);
}

async fn a_hit_names_its_words_as_they_are_written(home: Home) {
    let store = home.open();
    Run::start(&store, "r1", "w").await.say("Cafe\u{301} ＡＢＣ 的保险柜密码").await;
    let cases = [("café abc", ["Cafe\u{301}", "ＡＢＣ"].as_slice()), ("保险柜在哪里", ["保险柜"].as_slice())];
    for (query, words) in cases {
        let hit = store.search("w".as_ref(), query, 1).await.unwrap().remove(0);
        assert_eq!(hit.words, words, "{query}");
    }
}

async fn a_run_has_one_writer(home: Home) {
    let store = home.open();
    let other = home.open();
    let run = Run::start(&store, "r1", "w").await;
    for store in [&store, &other] {
        assert!(matches!(store.claim(&RunId::new("r1")).await, Err(StoreError::Busy(_))));
        assert_eq!(store.find("r").await.unwrap().status, Status::Running);
    }
    run.journal.release().await;
    assert_eq!(other.find("R1").await.unwrap().status, Status::Interrupted);
    drop(other.claim(&RunId::new("r1")).await.unwrap());
    assert!(store.claim(&RunId::new("r1")).await.is_ok());
}

async fn any_text_and_any_bytes_come_back(home: Home) {
    let store = home.open();
    let text = "NUL \0, '; DROP TABLE runs; -- ? $1 \\ 中文 😀";
    let mut run = Run::start(&store, "r1", "w").await;
    run.say(text).await;
    run.journal.put_text("text", text.repeat(5000)).await.unwrap();
    let all_bytes: Vec<u8> = (0..=255).collect();
    run.journal.put_bytes("bytes", all_bytes.clone()).await.unwrap();
    assert_eq!(store.record(&RunId::new("r1"), 2).await.unwrap().unwrap().event, said(text));
    assert_eq!(found(&store, "中文 \0 drop").await.len(), 1);

    let fork = Run::start(&store, "r2", "w").await;
    fork.journal.copy_blobs(&RunId::new("r1")).await.unwrap();
    run.journal.delete().await.unwrap();
    assert_eq!(store.blob(&RunId::new("r2"), "text").await.unwrap(), text.repeat(5000).as_bytes());
    assert_eq!(store.blob(&RunId::new("r2"), "bytes").await.unwrap(), all_bytes);
    assert!(matches!(store.find("r1").await, Err(StoreError::NoSuchRun(_))));
    assert!(found(&store, "中文").await.is_empty());
}

async fn a_deleted_run_leaves_the_briefings_of_idle_and_live_runs(home: Home) {
    let store = home.open();
    let briefing = |id: &str| EarlierRun {
        id: id.to_owned(),
        date: "today".into(),
        task: format!("the task of {id}"),
        status: "completed".into(),
        result: String::new(),
    };
    let deleted = Run::start(&store, "deleted", "w").await;
    let _kept = Run::start(&store, "kept", "w").await;
    let both = vec![briefing("kept"), briefing("deleted")];
    let mut idle = Run::start_after(&store, "idle", "a fork's folder", both.clone()).await;
    idle.commit(said("saved before"), true, None).await.unwrap();
    let mut live = Run::start_after(&store, "live", "w", both).await;

    deleted.journal.delete().await.unwrap();
    live.commit(said("saved after"), true, None).await.unwrap();
    for id in ["idle", "live"] {
        assert_eq!(store.load(&RunId::new(id)).await.unwrap().state.earlier_runs, [briefing("kept")]);
        let first = store.record(&RunId::new(id), 1).await.unwrap().unwrap().event;
        assert!(matches!(first, Event::RunStarted { earlier_runs, .. } if earlier_runs == [briefing("kept")]));
    }
    live.journal.drop_deleted(&mut live.state.earlier_runs).await.unwrap();
    assert_eq!(store.load(&RunId::new("live")).await.unwrap().state, live.state);
}

async fn runs_are_listed_and_found_by_prefix(home: Home) {
    let store = home.open();
    for (id, workspace) in [("ab1", "w"), ("ab2", "工作"), ("c3", "w")] {
        Run::start(&store, id, workspace).await;
    }
    let ids = async |selection, most| {
        let runs = store.runs(selection, most).await.unwrap();
        runs.into_iter().map(|run| run.id).collect::<Vec<String>>()
    };
    assert_eq!(ids(Selection::default(), 2).await, ["c3", "ab2"]);
    assert_eq!(ids(Selection { workspace: Some("w".into()), ..Selection::default() }, 9).await, ["c3", "ab1"]);
    let before = Some(store.find("ab2").await.unwrap().number);
    assert_eq!(ids(Selection { before, text: Some("T".into()), ..Selection::default() }, 9).await, ["ab1"]);
    assert!(ids(Selection { text: Some("%".into()), ..Selection::default() }, 9).await.is_empty());
    assert!(ids(Selection { with_questions: true, ..Selection::default() }, 9).await.is_empty());
    assert_eq!(store.workspaces().await.unwrap(), [Path::new("w"), Path::new("工作")]);
    assert!(matches!(store.find("ab").await, Err(StoreError::Ambiguous(_))));
}

#[derive(Default, serde::Serialize, serde::Deserialize)]
struct Sum(u64);

impl View for Sum {
    const NAME: &str = "sum";
    const VERSION: u32 = 1;
    fn apply(&mut self, record: &Record) {
        self.0 += record.seq;
    }
}

async fn no_change_to_a_view_is_lost_among_many_at_once(home: Home) {
    let stores = [home.open(), home.open(), home.open()];
    let _run = Run::start(&stores[0], "r1", "w").await;
    let id = RunId::new("r1");
    let changes = stores.iter().cycle().take(30).map(|store| store.change_view(&id, |_, sum: &mut Sum| sum.0 += 1));
    assert!(join_all(changes).await.iter().all(Result::is_ok));
    assert_eq!(stores[0].stored_view::<Sum>(&id).await.unwrap().1.0, 30);
}

async fn a_view_goes_on_from_where_it_was_stored(home: Home) {
    let store = home.open();
    let mut run = Run::start(&store, "r1", "w").await;
    for sum in [3, 6] {
        run.say("more").await;
        assert_eq!(store.view::<Sum>(&RunId::new("r1")).await.unwrap().0, sum);
        assert_eq!(store.stored_view::<Sum>(&RunId::new("r1")).await.unwrap().0, run.state.seq);
    }
}

async fn each_task_is_claimed_by_one_of_many_and_only_when_it_is_ready(home: Home) {
    let board = home.open().board("w".as_ref());
    for (title, after) in [("一", vec![]), ("二", vec![]), ("三", vec![1, 2]), ("一", vec![])] {
        let task = NewTask { title: title.into(), after, ..NewTask::default() };
        board.add_once(task, Some(title.into())).await.unwrap().unwrap();
    }
    let holder = |agent: usize| Holder { run: "r".into(), agent: agent.to_string() };
    let boards = [(); 6].map(|()| home.open().board("w".as_ref()));
    let claims = join_all(boards.iter().enumerate().map(|(agent, board)| board.claim(None, holder(agent)))).await;
    let mut claimed: Vec<u64> =
        claims.into_iter().filter_map(|claim| claim.unwrap().ok()).map(|task| task.id).collect();
    claimed.sort();
    assert_eq!(claimed, [1, 2]);
    assert_eq!(board.task(3).await.unwrap().unwrap().waits_for, [1, 2]);
    assert!(board.settle(1, true, "done".into(), Some(holder(9))).await.unwrap().is_err());
    board.settle_by_hand(1, true).await.unwrap().unwrap();
    assert_eq!(home.open().release_claims(&RunId::new("r"), None).await.unwrap()[0].id, 2);
    board.remove(2).await.unwrap().unwrap();
    assert_eq!(board.claim(None, holder(9)).await.unwrap().unwrap().title, "三");
    assert_eq!(board.tasks(false).await.unwrap().len(), 1);
}

async fn a_schedule_is_replaced_only_as_it_was_read(home: Home) {
    let store = home.open();
    let add = async |origin: &str| store.add_schedule("w".as_ref(), Some(origin.into()), &1).await.unwrap();
    assert_eq!([add("a").await, add("a").await, add("b").await], [1, 1, 2]);
    let mut first = store.schedule::<u8>(1).await.unwrap().unwrap();
    let mut second = first.clone();
    first.body = 2;
    second.body = 3;
    assert!(store.replace_schedule(&mut first).await.unwrap());
    assert!(!store.replace_schedule(&mut second).await.unwrap());
    store.remove_schedule(2).await.unwrap();
    let bodies: Vec<u8> = store.schedules::<u8>(None).await.unwrap().iter().map(|each| each.body).collect();
    assert_eq!(bodies, [2]);
    assert!(store.schedules::<u8>(Some("other".as_ref())).await.unwrap().is_empty());
    assert_eq!(add("c").await, 3);
}

async fn accounts_keep_their_credentials_spending_and_runs_apart(home: Home) {
    let store = home.open();
    let accounts = store.accounts().unwrap();
    let most = Allowance { cost: Some(1.5), tokens: None };
    let mei = accounts.add("Émile", "hash".into(), false, most).await.unwrap().unwrap();
    assert_eq!(accounts.add("éMILE", "hash".into(), false, most).await.unwrap(), None);
    assert!(!accounts.update(OWNER, |owner| owner.name = "ÉMILE".into()).await.unwrap());
    assert_eq!(accounts.named("émile").await.unwrap().unwrap().allowance, most);

    let token = accounts.add_credential(mei, CredentialKind::Token, "t".into(), "脚本").await.unwrap();
    accounts.add_credential(mei, CredentialKind::Login, "l".into(), "").await.unwrap();
    let holder = async |kind, hash| accounts.holder(kind, hash).await.unwrap().map(|account| account.id);
    assert_eq!([holder(CredentialKind::Token, "t").await, holder(CredentialKind::Login, "t").await], [Some(mei), None]);
    assert!(accounts.tokens(mei).await.unwrap()[0].last_used.is_some());
    assert!(!accounts.revoke_token(OWNER, token).await.unwrap());
    assert!(accounts.revoke_token(mei, token).await.unwrap());
    accounts.end_logins(mei, "").await.unwrap();
    assert_eq!(holder(CredentialKind::Login, "l").await, None);

    join_all([(); 8].map(|()| accounts.charge(mei, Spent { cost: 0.25, tokens: 10 }))).await;
    assert_eq!(accounts.spent(mei).await.unwrap(), Spent { cost: 2.0, tokens: 80 });
    accounts.mark_driven(mei, "r1", true).await.unwrap();
    accounts.open_registration(true).await.unwrap();
    assert_eq!(accounts.driven(mei).await.unwrap(), ["r1"]);
    assert!(accounts.is_registration_open().await.unwrap());

    let own = store.for_member(mei, &home.folder.path().join("mei")).unwrap();
    Run::start(&own, "r1", "w").await;
    assert!(own.find("r1").await.is_ok());
    assert!(store.find("r1").await.is_err());
    assert!(accounts.remove(mei).await.unwrap());
    assert_eq!(accounts.all().await.unwrap().len(), 1);
}

async fn a_workspace_goes_back_to_a_snapshot(home: Home) {
    let store = home.open();
    let work = move || {
        let root = TempDir::new().unwrap();
        let other = TempDir::new().unwrap();
        let limits = Limits { files: 100, bytes: 1 << 30, file_bytes: 1 << 30 };
        let take = |snapshots: &mut Snapshots, scope: &Scope| {
            snapshots.take("r1", scope, Moment::BeforeChange, &limits, &Progress::default()).unwrap().id
        };
        let mut snapshots = store.snapshots("a", root.path()).unwrap();
        let file = root.path().join("a/文件");
        let old_bytes: Vec<u8> = (0..200_000_u32).flat_map(u32::to_le_bytes).collect();
        std::fs::create_dir(root.path().join("a")).unwrap();
        std::fs::write(&file, &old_bytes).unwrap();
        let first = take(&mut snapshots, &Scope::Whole);
        std::fs::write(&file, b"\0new").unwrap();
        std::fs::write(root.path().join("a.txt"), "outside the scope").unwrap();
        let second = take(&mut snapshots, &Scope::of(["a".to_owned()]));
        take(&mut store.snapshots("b", other.path()).unwrap(), &Scope::Whole);

        let [change] = snapshots.changes(first, second).unwrap().try_into().unwrap();
        let replacement = Replacement::new(change.after.clone(), change.before.clone());
        assert!(snapshots.restore(root.path(), &[(change.path, replacement)].into()).unwrap().is_empty());
        assert!(std::fs::read(&file).unwrap() == old_bytes);

        snapshots.prune(Duration::from_secs(60), 1).unwrap();
        let kept: Vec<_> = snapshots.scopes().unwrap().into_keys().collect();
        assert_eq!(kept, [second]);
        assert_eq!(snapshots.content(&change.before.unwrap()).unwrap(), None);
        let new = change.after.unwrap();
        assert_eq!(snapshots.content(&new).unwrap().unwrap(), b"\0new");
        store.erase_snapshots("a", root.path(), &Erasure { run: "r1".to_owned(), ..Erasure::default() }).unwrap();
        assert_eq!(snapshots.content(&new).unwrap(), None);
    };
    tokio::task::spawn_blocking(work).await.unwrap();
}
