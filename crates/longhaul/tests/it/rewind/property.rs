//! Any sequence of tool calls, commands, git operations and background jobs, mixed with the user's own edits and
//! commits, rewinds with nothing of the user's lost.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use fastrand::Rng;
use longhaul_testkit::{Provider, Reply, call, calls, say};
use parking_lot::Mutex;
use serde_json::json;

use super::helpers::*;
use crate::support::*;

const SEEDS: u64 = 12;
const THREADS: u64 = 2;
const TURNS: usize = 2;
const STEPS_IN_A_TURN: usize = 7;
/// Few, so that the user and the agent often meet in one file. `data` and `notes.md` are ignored.
const FILES: [&str; 7] = ["a.txt", "b.txt", "notes.md", "src/main.c", "src/deep/util.c", "data/rows.csv", "build/plan"];
const FOLDERS: [&str; 4] = ["src", "src/deep", "data", "build"];
const GIT_OPERATIONS: [&str; 8] = [
    "git add -A; git commit -qm LINE",
    "git stash -qu",
    "git stash -q; git stash clear",
    "git checkout -qb LINE",
    "git branch -m LINE",
    "git reset -q --hard",
    "git reset -q --hard HEAD~1",
    "git clean -fdxq -e gates",
];

/// What the user does while a command waits at its gate.
enum Meanwhile {
    /// Anything, to one of these files.
    Acts(Vec<&'static str>),
    Saves(&'static str),
}

/// Holds a command or a job until the test lets it go on.
struct Gate {
    /// The command makes this file when it has come to the gate.
    reached: String,
    /// The command waits for this file.
    opened: String,
    /// What the command's line writes to. A save to it during a short command cannot be told from the command's.
    target: &'static str,
}

impl Gate {
    fn new(line: &str, target: &'static str) -> Self {
        Self { reached: format!("gates/{line}.reached"), opened: format!("gates/{line}.opened"), target }
    }

    /// Shell that adds `line` to the target, and then waits.
    fn script(&self, line: &str) -> String {
        let Self { reached, opened, target } = self;
        format!("echo {line} >> {target}; echo > {reached}; until [ -e {opened} ]; do sleep 0.02; done")
    }
}

/// The user and the agent, who act at random.
struct Scenario {
    random: Rng,
    workspace: PathBuf,
    steps_left: usize,
    /// Whether all its commands count as long, and not as short.
    are_commands_long: bool,
    has_started_job: bool,
    command_gate: Option<(Gate, Meanwhile)>,
    job_gate: Option<Gate>,
    /// The lines that the user has written, and has not deleted again.
    user_lines: BTreeSet<String>,
    user_commits: Vec<String>,
    /// The files that the user has changed, or may have for all that a rewind can know.
    shared_files: BTreeSet<&'static str>,
    log: Vec<String>,
}

impl Scenario {
    fn new(seed: u64) -> Self {
        Self {
            random: Rng::with_seed(seed),
            workspace: PathBuf::new(),
            steps_left: 0,
            are_commands_long: seed.is_multiple_of(3),
            has_started_job: false,
            command_gate: None,
            job_gate: None,
            user_lines: BTreeSet::new(),
            user_commits: Vec::new(),
            shared_files: BTreeSet::new(),
            log: Vec::new(),
        }
    }

    fn set_up(&mut self, trial: &Trial) {
        self.workspace = trial.path("");
        set_short_command(trial, if self.are_commands_long { ALL_LONG } else { ALL_SHORT });
        trial.write(".gitignore", "data/\nnotes.md\ngates/\n");
        // The first two do not exist at the start.
        for name in &FILES[2..] {
            self.user_writes(name);
        }
        git_in(&self.workspace, "init -q -b main");
        for setting in ["user.name Run", "user.email run@example.com", "maintenance.auto false"] {
            git_in(&self.workspace, &format!("config {setting}"));
        }
        self.user_commits_all();
    }

    fn pick(&mut self, names: &[&'static str]) -> &'static str {
        names[self.random.usize(..names.len())]
    }

    fn one_in(&mut self, chances: usize) -> bool {
        self.random.usize(..chances) == 0
    }

    fn user_may_act(&mut self) {
        if self.one_in(3) {
            let name = self.pick(&FILES);
            self.user_acts(name);
        }
    }

    fn user_acts(&mut self, name: &'static str) {
        self.shared_files.insert(name);
        if self.one_in(5) {
            self.user_deletes(name);
        } else {
            self.user_writes(name);
        }
        if self.one_in(4) {
            self.user_commits_all();
        }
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

    fn user_deletes(&mut self, name: &str) {
        let path = self.workspace.join(name);
        let Ok(text) = std::fs::read_to_string(&path) else { return };
        for line in text.lines() {
            self.user_lines.remove(line);
        }
        std::fs::remove_file(path).unwrap();
        self.log.push(format!("the user deletes {name}"));
    }

    fn user_commits_all(&mut self) {
        git_in(&self.workspace, "add -A");
        git_in(&self.workspace, &format!("commit -q --allow-empty -m user-{}", self.log.len()));
        let id = git_in(&self.workspace, "rev-parse HEAD").trim().to_owned();
        self.log.push(format!("the user commits {id}"));
        self.user_commits.push(id);
    }

    fn open(&self, gate: &Gate) {
        std::fs::write(self.workspace.join(&gate.opened), "").unwrap();
    }

    /// If a foreground command has come to its gate, the user acts and then lets it go on.
    fn user_acts_during_command(&mut self) {
        let reached = self.command_gate.take_if(|(gate, _)| self.workspace.join(&gate.reached).exists());
        let Some((gate, meanwhile)) = reached else { return };
        match meanwhile {
            Meanwhile::Acts(names) => {
                let name = self.pick(&names);
                self.user_acts(name);
            }
            Meanwhile::Saves(name) => self.user_writes(name),
        }
        self.log.push("the command goes on".to_owned());
        self.open(&gate);
    }

    fn job_may_end(&mut self) {
        let Some(gate) = self.job_gate.take() else { return };
        // Until then, it could write to a file at the same moment as the user or the agent.
        wait_for("the job to reach its gate", || self.workspace.join(&gate.reached).exists());
        if self.steps_left == 0 || self.one_in(3) {
            self.log.push("the job may end".to_owned());
            self.open(&gate);
        } else {
            self.job_gate = Some(gate);
        }
    }

    fn next_reply(&mut self) -> Reply {
        self.job_may_end();
        self.user_may_act();
        if self.steps_left == 0 {
            return say("That is all.");
        }
        self.steps_left -= 1;

        let line = format!("agent-{}", self.log.len());
        match self.random.usize(..10) {
            0..3 => self.file_tool(&line),
            3..5 => self.file_command(&line),
            5..7 => self.git_command(&line),
            7 if self.job_gate.is_none() => self.job(&line),
            _ => self.gated_command(&line),
        }
    }

    fn file_tool(&mut self, line: &str) -> Reply {
        let file = self.pick(&FILES);
        let other = self.pick(&FILES);
        let folder = self.pick(&FOLDERS);
        let (tool, arguments) = match self.random.usize(..7) {
            0 => ("write_file", json!({"path": file, "content": format!("{line}\n")})),
            1 => ("write_file", json!({"path": file, "content": format!("{line}\n"), "append": true})),
            2 => ("delete_file", json!({"path": file})),
            3 => ("delete_file", json!({"path": folder})),
            4 => ("move_file", json!({"from": file, "to": other})),
            5 => ("copy_file", json!({"from": file, "to": other})),
            _ => ("edit_file", json!({"path": file, "edits": [{"old": "user-", "new": line, "all": true}]})),
        };
        self.log.push(format!("the agent calls {tool} with {arguments}"));
        if tool == "write_file" {
            calls([("read_file", json!({"paths": [file]})), (tool, arguments)])
        } else {
            call(tool, arguments)
        }
    }

    fn file_command(&mut self, line: &str) -> Reply {
        let file = self.pick(&FILES);
        let other = self.pick(&FILES);
        let folder = self.pick(&FOLDERS);
        let script = match self.random.usize(..7) {
            0 => format!("echo {line} > {file}"),
            1 => format!("echo {line} >> {file}"),
            2 => format!("mv {file} {other}"),
            3 => format!("rm {file}"),
            4 => format!("cp -r {folder} copy-{line}; rm -r {folder}"),
            5 => format!("sed -i.bak 1d {file}"),
            _ => format!("rm -r {folder}"),
        };
        self.command(&script, line)
    }

    fn git_command(&mut self, line: &str) -> Reply {
        let script = self.pick(&GIT_OPERATIONS).replace("LINE", line);
        self.command(&script, line)
    }

    /// A command during which the user acts.
    fn gated_command(&mut self, line: &str) -> Reply {
        let gate = Gate::new(line, self.pick(&FILES));
        let mut script = gate.script(line);
        let unnamed = self.pick(&FILES);
        let program = format!("; sh -c 'echo {line} >> {unnamed}; sleep 0.05'");
        let mut others = FILES.to_vec();
        others.retain(|name| *name != gate.target);

        let meanwhile = if self.are_commands_long {
            script += &program;
            if self.workspace.join(gate.target).is_file() && self.one_in(2) {
                Meanwhile::Saves(gate.target)
            } else {
                Meanwhile::Acts(others)
            }
        } else if !self.has_started_job && self.one_in(2) {
            // A save during a short program is safe if an earlier one shows that the user has the file open.
            script += &program;
            let name = self.pick(&others);
            // Files' times tick coarsely, and this save has to be later than the turn's start.
            std::thread::sleep(Duration::from_millis(50));
            self.shared_files.insert(name);
            self.user_writes(name);
            Meanwhile::Saves(name)
        } else {
            Meanwhile::Acts(others)
        };
        self.command_gate = Some((gate, meanwhile));
        self.command(&script, line)
    }

    fn job(&mut self, line: &str) -> Reply {
        let gate = Gate::new(line, self.pick(&FILES));
        let exit_code = self.random.u8(..2);
        let script = format!("{}; exit {exit_code}", gate.script(line));
        self.shared_files.insert(gate.target);
        self.has_started_job = true;
        self.job_gate = Some(gate);
        self.log.push(format!("the agent starts the job {script}"));
        call("shell", json!({"command": with_folders(&script), "background": true}))
    }

    fn command(&mut self, script: &str, line: &str) -> Reply {
        self.log.push(format!("the agent runs {script}"));
        // Each command prints something new, so that none counts as a loop.
        shell(&with_folders(&format!("{script}; echo {line}")))
    }
}

fn with_folders(script: &str) -> String {
    format!("mkdir -p src/deep data build gates; {script}")
}

fn play_turns(trial: &Trial, scenario: &Mutex<Scenario>) {
    for turn in 0..TURNS {
        scenario.lock().steps_left = STEPS_IN_A_TURN;
        let mut running = if turn == 0 { trial.start(&[]) } else { trial.spawn(&["send", "Go on.", "--json"]) };
        wait_for("the turn to end", || {
            scenario.lock().user_acts_during_command();
            running.has_exited()
        });
        // However the turn ends, it must rewind.
        let finished = running.finish();
        assert_eq!(finished.last()["type"], "run_finished", "{}", finished.err);
        scenario.lock().user_may_act();
    }
}

fn check(seed: u64) {
    let scenario = Arc::new(Mutex::new(Scenario::new(seed)));
    let agent = Arc::clone(&scenario);
    let trial = Trial::new(Provider::new(move |request| match request.purpose() {
        "act" => agent.lock().next_reply(),
        _ => say("Work is under way."),
    }));
    let workspace = trial.path("");
    scenario.lock().set_up(&trial);

    let at_start = tree(&workspace);
    play_turns(&trial, &scenario);
    let at_end = tree(&workspace);
    let rewound = rewind(&trial, "3");
    let now = tree(&workspace);

    let scenario = scenario.lock();
    let story = format!("seed {seed}:\n{}\n{rewound}", scenario.log.join("\n"));
    let lines: BTreeSet<&str> = now.values().flat_map(|text| text.lines()).collect();
    for line in &scenario.user_lines {
        assert!(lines.contains(line.as_str()), "{line} is lost in {story}");
    }
    let reachable = git_in(&workspace, "rev-list --all");
    for commit in &scenario.user_commits {
        assert!(reachable.contains(commit.as_str()), "commit {commit} is lost in {story}");
    }
    for name in FILES {
        // Where the author is uncertain, a new file stays.
        if !scenario.are_commands_long && !scenario.shared_files.contains(name) {
            let path = workspace.join(name);
            assert_eq!(now.get(&path), at_start.get(&path), "{name} in {story}");
        }
    }

    rewind(&trial, &rewound["undo"].to_string());
    assert_eq!(tree(&workspace), at_end, "undoing the rewind in {story}");
}

#[test]
fn any_mix_of_the_agent_s_and_the_user_s_work_rewinds_with_nothing_of_the_user_s_lost() {
    std::thread::scope(|scope| {
        for thread in 0..THREADS {
            scope.spawn(move || {
                for seed in (0..SEEDS).filter(|seed| seed % THREADS == thread) {
                    check(seed);
                }
            });
        }
    });
}
