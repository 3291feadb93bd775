//! Any sequence of tool calls and commands, mixed with the user's own edits, rewinds with nothing of the user's lost.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use fastrand::Rng;
use longhaul_testkit::{Provider, Reply, call, calls, say};
use parking_lot::Mutex;
use serde_json::json;

use crate::support::*;

const SEEDS: u64 = 12;
const TURNS: usize = 2;
const STEPS_IN_A_TURN: usize = 7;
/// Few, so that the user and the agent often meet in one file. `data` and `notes.md` are ignored.
const FILES: [&str; 7] = ["a.txt", "b.txt", "notes.md", "src/main.c", "src/deep/util.c", "data/rows.csv", "build/plan"];
const FOLDERS: [&str; 4] = ["src", "src/deep", "data", "build"];

/// The user and the agent, who take turns at random.
struct Game {
    random: Rng,
    workspace: PathBuf,
    steps_left: usize,
    /// The lines that the user has written, and has not deleted again.
    user_lines: BTreeSet<String>,
    touched_by_user: BTreeSet<&'static str>,
    log: Vec<String>,
}

impl Game {
    fn pick(&mut self, names: &[&'static str]) -> &'static str {
        names[self.random.usize(..names.len())]
    }

    fn user_writes(&mut self, name: &str) {
        let path = self.workspace.join(name);
        let line = format!("user-{}", self.log.len());
        let old = std::fs::read_to_string(&path).unwrap_or_default();
        let new = if self.random.bool() { format!("{line}\n{old}") } else { format!("{old}{line}\n") };
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, new).unwrap();
        self.log.push(format!("the user adds {line} to {name}"));
        self.user_lines.insert(line);
    }

    fn user_may_edit(&mut self) {
        if self.random.usize(..3) > 0 {
            return;
        }
        let name = self.pick(&FILES);
        self.touched_by_user.insert(name);
        if self.random.usize(..5) > 0 {
            return self.user_writes(name);
        }
        let path = self.workspace.join(name);
        let Ok(text) = std::fs::read_to_string(&path) else { return };
        self.user_lines.retain(|line| !text.lines().any(|own| own == line));
        std::fs::remove_file(path).unwrap();
        self.log.push(format!("the user deletes {name}"));
    }

    fn next_step(&mut self) -> Reply {
        self.user_may_edit();
        if self.steps_left == 0 {
            return say("That is all.");
        }
        self.steps_left -= 1;
        let file = self.pick(&FILES);
        let other = self.pick(&FILES);
        let folder = self.pick(&FOLDERS);
        let line = format!("agent-{}", self.log.len());
        let kind = self.random.usize(..14);
        self.log.push(format!("the agent takes step {kind} on {file}, {other} or {folder}"));
        // Each command prints something new, so that none counts as a loop.
        let command = |command: String| shell(&format!("mkdir -p src/deep data build; {command}; echo {line}"));
        let write = |append: bool| {
            let arguments = json!({"path": file, "content": format!("{line}\n"), "append": append});
            calls([("read_file", json!({"paths": [file]})), ("write_file", arguments)])
        };
        match kind {
            0 => write(false),
            1 => write(true),
            2 => call("delete_file", json!({"path": file})),
            3 => call("delete_file", json!({"path": folder})),
            4 => call("move_file", json!({"from": file, "to": other})),
            5 => call("copy_file", json!({"from": file, "to": other})),
            6 => command(format!("echo {line} > {file}")),
            7 => command(format!("echo {line} >> {file}")),
            8 => command(format!("mv {file} {other}")),
            9 => command(format!("rm {file}")),
            10 => call("edit_file", json!({"path": file, "edits": [{"old": "user-", "new": line, "all": true}]})),
            11 => command(format!("cp -r {folder} copy-{line}; rm -r {folder}")),
            12 => command(format!("sed -i.bak 1d {file}")),
            _ => command(format!("rm -r {folder}")),
        }
    }
}

/// Every file below `folder`, with its text.
fn tree(folder: &Path) -> BTreeMap<PathBuf, String> {
    let mut files = BTreeMap::new();
    for entry in std::fs::read_dir(folder).unwrap() {
        let path = entry.unwrap().path();
        if path.is_dir() {
            files.extend(tree(&path));
        } else {
            let text = std::fs::read_to_string(&path).unwrap();
            files.insert(path, text);
        }
    }
    files
}

fn play(seed: u64) {
    let game = Arc::new(Mutex::new(Game {
        random: Rng::with_seed(seed),
        workspace: PathBuf::new(),
        steps_left: 0,
        user_lines: BTreeSet::new(),
        touched_by_user: BTreeSet::new(),
        log: Vec::new(),
    }));
    let shared = Arc::clone(&game);
    let trial = Trial::new(Provider::new(move |request| match request.purpose() {
        "act" => shared.lock().next_step(),
        _ => say("Work is under way."),
    }));
    game.lock().workspace = trial.path("");
    trial.write(".gitignore", "data/\nnotes.md\n");
    // The first two do not exist at the start.
    for name in &FILES[2..] {
        game.lock().user_writes(name);
    }
    let at_start = tree(&trial.path(""));

    for turn in 0..TURNS {
        game.lock().steps_left = STEPS_IN_A_TURN;
        // However the turn ends, it must rewind.
        let finished = if turn == 0 { trial.start(&[]).finish() } else { trial.cli(&["send", "Go on.", "--json"]) };
        assert_eq!(finished.last()["type"], "run_finished", "{}", finished.err);
        game.lock().user_may_edit();
    }
    let at_end = tree(&trial.path(""));
    let rewound = trial.cli(&["rewind", "--to", "3", "--json"]).exited(0).last();

    let game = game.lock();
    let story = format!("seed {seed}:\n{}\n{rewound}", game.log.join("\n"));
    let now = tree(&trial.path(""));
    for line in &game.user_lines {
        assert!(now.values().flat_map(|text| text.lines()).any(|own| own == line), "{line} is lost in {story}");
    }
    for name in FILES.iter().filter(|name| !game.touched_by_user.contains(*name)) {
        assert_eq!(now.get(&trial.path(name)), at_start.get(&trial.path(name)), "{name} in {story}");
    }
    trial.cli(&["rewind", "--to", &rewound["undo"].to_string()]).exited(0);
    assert_eq!(tree(&trial.path("")), at_end, "undoing the rewind in {story}");
}

#[test]
fn any_mix_of_the_agent_s_and_the_user_s_edits_rewinds_with_nothing_of_the_user_s_lost() {
    for seed in 0..SEEDS {
        play(seed);
    }
}
