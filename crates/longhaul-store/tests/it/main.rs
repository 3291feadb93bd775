//! The store on real SQLite files.

use longhaul_core::event::{Event, Mail, Output, Record, Setup, Status};
use longhaul_core::state::RunState;
use longhaul_core::system::System;
use longhaul_store::{Commit, Journal, Store, StoreError};
use tempfile::TempDir;

struct Run {
    journal: Journal,
    state: RunState,
}

fn record(seq: u64, event: Event) -> Record {
    Record { seq, time: jiff::Timestamp::UNIX_EPOCH, agent: None, event }
}

fn said(text: &str) -> Event {
    Event::Said { text: text.to_owned(), sent: "now".to_owned() }
}

impl Run {
    async fn start(store: &Store, id: &str, workspace: &str) -> Self {
        let (settings, system) = (Default::default(), System::cowork());
        let setup = Box::new(Setup {
            extensions: Vec::new(),
            settings,
            flags: vec![],
            system,
            instructions: String::new(),
            platform: String::new(),
            model: "m".into(),
            output_schema: None,
            skills: Default::default(),
        });
        let first =
            record(1, Event::RunStarted { workspace: workspace.into(), task: "t".into(), setup, earlier_runs: vec![] });
        let state = RunState::start(&first).unwrap();
        Self { journal: store.create(id, "t", &[first], &state).await.unwrap(), state }
    }

    async fn commit(&mut self, event: Event, snapshot: bool, taken: Option<i64>) -> Result<(), StoreError> {
        let records = [record(self.state.seq + 1, event)];
        self.state.apply(&records[0]);
        self.journal.append(Commit { records: &records, state: &self.state, synced: false, snapshot, taken }).await
    }

    async fn say(&mut self, text: &str) {
        self.commit(said(text), false, None).await.unwrap();
    }
}

fn open() -> (TempDir, Store) {
    let home = TempDir::new().unwrap();
    let store = Store::open(home.path()).unwrap();
    (home, store)
}

async fn found(store: &Store, query: &str) -> Vec<String> {
    store.search("w".as_ref(), query, 10).await.unwrap().into_iter().map(|hit| hit.lines.join("|")).collect()
}

#[tokio::test]
async fn a_load_starts_from_the_snapshot_and_equals_the_whole_fold() {
    let (home, store) = open();
    let mut run = Run::start(&store, "r1", "w").await;
    for number in 0..600 {
        run.commit(Event::Notice { text: number.to_string() }, number == 300, None).await.unwrap();
    }
    run.say("after").await;
    let raw = rusqlite::Connection::open(home.path().join("journal.db")).unwrap();
    raw.execute("UPDATE events SET body = 'junk' WHERE seq = 100", []).unwrap();
    let loaded = store.load("r1").await.unwrap();
    assert_eq!((&loaded.state, loaded.damaged), (&run.state, vec![]));

    raw.execute("UPDATE snapshots SET version = 0", []).unwrap();
    let refolded = store.load("r1").await.unwrap();
    assert_eq!((refolded.state.crew.root.window.said, refolded.damaged), (run.state.crew.root.window.said, vec![100]));
}

#[tokio::test]
async fn a_run_has_one_writer_whatever_its_lock_file_says() {
    let (home, store) = open();
    let run = Run::start(&store, "r1", "w").await;
    assert!(matches!(store.claim("r1").await, Err(StoreError::Busy(_))));
    assert_eq!(store.find("r").await.unwrap().status, Status::Running);
    drop(run);
    std::fs::write(home.path().join("locks/r1"), std::process::id().to_string()).unwrap();
    assert_eq!(store.find("R1").await.unwrap().status, Status::Interrupted);
    assert!(store.claim("r1").await.is_ok());
}

#[tokio::test]
async fn taking_from_the_inbox_and_appending_happen_together_or_not_at_all() {
    let (_home, store) = open();
    let mut run = Run::start(&store, "r1", "w").await;
    store.post("r1", &Mail::Said { text: "hello".into(), sent: "now".into() }).await.unwrap();
    let (number, event) = (store.inbox("r1").await.unwrap()[0].0, said("hello"));
    run.state.seq = 0;
    assert!(run.commit(event.clone(), false, Some(number)).await.is_err());
    assert_eq!(store.inbox("r1").await.unwrap().len(), 1);
    run.commit(event, false, Some(number)).await.unwrap();
    assert_eq!((store.inbox("r1").await.unwrap().len(), store.read("r1", 1).await.unwrap().len()), (0, 1));
}

#[tokio::test]
async fn search_works_in_any_script_and_within_one_workspace() {
    let (_home, store) = open();
    let (mut run, mut elsewhere) = (Run::start(&store, "r1", "w").await, Run::start(&store, "r2", "other").await);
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

#[tokio::test]
async fn an_old_exact_phrase_beats_newer_scattered_words() {
    let (_home, store) = open();
    let mut run = Run::start(&store, "r1", "w").await;
    run.say("rule 7 is: pay ZEBRA").await;
    for number in 0..200 {
        run.say(&format!("a rule of note {number}, page 7")).await;
    }
    assert_eq!(found(&store, "rule 7").await[0], "rule 7 is: pay ZEBRA");
}

#[tokio::test]
async fn a_match_in_a_large_output_comes_with_its_neighbours_across_parts() {
    let (_home, store) = open();
    let mut run = Run::start(&store, "r1", "w").await;
    let line = |number: usize| format!("row{number:04}{}", " ".repeat(56));
    let whole: String = (1..=2000).map(|number| line(number) + "\n").collect();
    run.journal.put_text("b", whole.clone()).await.unwrap();
    run.commit(
        Event::JobEnded { output: Output { text: "head".into(), full: Some("b".into()), ..Output::default() } },
        false,
        None,
    )
    .await
    .unwrap();
    for number in [512, 513, 1500] {
        let hit = store.search("w".as_ref(), &format!("row{number:04}"), 1).await.unwrap().remove(0);
        assert_eq!((hit.line, hit.lines), (number as u64 - 2, (number - 2..=number + 2).map(line).collect()));
    }
    assert_eq!(store.item("r1", 2).await.unwrap().unwrap().1, whole);
}

#[tokio::test]
async fn a_deleted_run_leaves_no_word_on_the_disk() {
    let (home, store) = open();
    let mut run = Run::start(&store, "r1", "w").await;
    run.say("zanzibarian").await;
    assert_eq!(found(&store, "zanzibarian").await.len(), 1);
    run.journal.delete().await.unwrap();
    assert!(matches!(store.find("r1").await, Err(StoreError::NoSuchRun(_))));
    for file in std::fs::read_dir(home.path()).unwrap().map(|entry| entry.unwrap().path()).filter(|path| path.is_file())
    {
        assert!(!String::from_utf8_lossy(&std::fs::read(&file).unwrap()).contains("zanzibarian"), "{file:?}");
    }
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
