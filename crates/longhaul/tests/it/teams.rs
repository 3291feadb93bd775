//! Members, their messages, the task board and worktrees.

use longhaul_testkit::{Reply, call, calls, say};
use serde_json::json;

use crate::many_agents::*;
use crate::support::*;

const LEAD: &str = "agents: {boss: {tools: [read, edit, shell, team, tasks]}}";

fn message(to: &str, text: &str) -> Reply {
    call("send_message", json!({"to": to, "text": text}))
}

fn claim() -> Reply {
    call("claim_task", json!({}))
}

fn complete() -> Reply {
    call("complete_task", json!({"result": "TASK-RESULT"}))
}

/// Adds these members, and waits for them.
fn add_members(names: &[&str]) -> Reply {
    let additions = names.iter().map(|name| ("add_member", json!({"name": name, "task": format!("Work, {name}.")})));
    calls(additions.chain([("wait_agents", json!({}))]))
}

#[test]
fn members_keep_their_context_across_messages_and_turns_until_they_are_shut_down() {
    let trial = with_system(LEAD, |agent, step, request| match (agent, step) {
        ("boss", 0) => add_members(&["ann", "bo"]),
        ("boss", 2) => calls([("send_message", json!({"to": "ann", "text": "ASK-BO"})), ("wait_agents", json!({}))]),
        ("boss", 3) => {
            calls([("stop_agent", json!({"id": "bo"})), ("send_message", json!({"to": "bo", "text": "Hello?"}))])
        }
        ("boss", _) => say(&request.results().join("\n")),
        ("ann", 1) => message("bo", "FROM-ANN"),
        _ => say(&format!("{agent}-REPORT-{step}")),
    });
    assert_has(&trial.run(&[]).result(), &["ann-REPORT-0", "bo-REPORT-0"]);
    let second = trial.cli(&["send", "NEW-RULE", "--json"]).ended("completed");
    assert_has(&second.result(), &["ann-REPORT-2", "bo-REPORT-1", "bo has been shut down", "You have: [ann]"]);
    assert_has(&trial.shown("ann"), &["Work, ann.", "ann-REPORT-0", "NEW-RULE", "[Message from boss]\nASK-BO"]);
    assert_has(&trial.shown("bo"), &["[Message from ann]\nFROM-ANN"]);
    assert_eq!(trial.provider.refusals(), [""; 0]);
}

#[test]
fn a_member_changes_nothing_until_the_lead_approves_its_plan() {
    let review = |approve: bool| {
        calls([
            ("review_plan", json!({"member": "ann", "approve": approve, "feedback": "KEEP-IT-SMALL"})),
            ("wait_agents", json!({})),
        ])
    };
    let trial = with_system(LEAD, move |agent, step, request| match (agent, step) {
        ("boss", 0) => calls([
            ("add_member", json!({"name": "ann", "task": "Fix it.", "plan_first": true})),
            ("wait_agents", json!({})),
        ]),
        ("boss", 1 | 2) => review(step == 2),
        ("ann", 0 | 2 | 4) => write(&format!("{step}.txt"), "x"),
        ("ann", 1 | 3) => call("propose_plan", json!({"plan": format!("PLAN-{step}")})),
        _ => say(&request.results().join("\n")),
    });
    assert_has(
        &trial.run(&[]).result(),
        &["PLAN-1", "PLAN-3", "until your lead approves", "turned your plan down. Propose another. KEEP-IT-SMALL"],
    );
    assert_eq!(["0.txt", "2.txt", "4.txt"].map(|name| trial.path(name).exists()), [false, false, true]);
}

#[test]
fn the_board_outlasts_runs_and_each_task_is_claimed_once_even_by_several_processes() {
    let trial = with_system(LEAD, |agent, step, request| match (agent, last(request)) {
        ("boss", _) if step == 0 => add_members(&["ann", "bo"]),
        ("boss", _) | (_, "No task is ready.") => say("done"),
        (_, result) if result.contains("[claimed") => {
            let number = result.split('.').next().unwrap();
            call("write_file", json!({"path": format!("{number}.done"), "content": "x", "append": true}))
        }
        (_, result) if result.contains(".done") => complete(),
        _ => claim(),
    });
    for number in 1..=12 {
        trial.cli(&["tasks", "add", &format!("任务 {number}")]).exited(0);
    }
    trial.cli(&["tasks", "add", "Last", "--after", "1,12"]).exited(0).says("Task 13");
    trial.cli(&["tasks", "add", "Never", "--after", "99"]).exited(1).says("no task 99");
    trial.cli(&["tasks"]).says("13  blocked  1, 12");
    for running in [trial.start(&[]), trial.start(&[])] {
        running.finish().ended("completed");
    }
    for number in 1..=13 {
        assert_eq!(trial.read(&format!("{number}.done")), "x", "task {number}");
    }
    assert!(trial.provider.steps().iter().any(|step| last(step).contains("It follows task 12 (任务 12): TASK-RESULT")));
    assert_eq!(
        (trial.listing(&["tasks"]), trial.listing(&["tasks", "list", "--all"])[12]["status"].clone()),
        (json!([]), json!("done"))
    );
}

#[test]
fn a_task_goes_back_on_the_board_when_its_agent_ends_or_its_run_is_deleted() {
    let trial = with_system(LEAD, |_, step, _| match step {
        0 => calls([("create_task", json!({"title": "First"})), ("claim_task", json!({}))]),
        _ => say("done"),
    });
    let updates = trial.run(&[]).of_type("task_update");
    let statuses: Vec<_> = updates.iter().map(|event| &event["status"]).collect();
    assert_eq!(statuses, ["open", "claimed", "open"]);
    assert_has(&trial.shown("boss"), &["You have claimed task 1"]);
    trial.start(&["budget.requests=1"]).finish().ended("budget_exhausted");
    assert_eq!(trial.listing(&["tasks"])[0]["status"], "claimed");
    trial.cli(&["delete", "--yes"]).exited(0);
    assert_eq!(trial.listing(&["tasks"])[0]["status"], "open");
    trial.run(&["approve=read-only"]);
    assert_eq!(trial.listing(&["tasks"]).as_array().unwrap().len(), 2);
}

/// Makes the workspace a git repository, and adds so many tasks that each get a worktree.
pub(crate) fn repository(trial: &Trial, tasks: usize) {
    trial.write("shared.txt", "base\n");
    trial.write(".gitignore", "*.log\n");
    for command in ["init -q", "add -A", "commit -qm Start"] {
        trial.git(command);
    }
    for number in 1..=tasks {
        trial.cli(&["tasks", "add", &format!("Change {number}"), "--worktree"]).exited(0);
    }
}

#[test]
fn a_conflict_between_worktrees_is_reported_and_resolved_there_and_no_work_is_dropped() {
    let trial = with_system(LEAD, |agent, step, request| match (agent, step) {
        ("boss", 0) => add_members(&["ann", "bo"]),
        ("boss", _) => say("done"),
        (_, 0) => call("claim_task", json!({"id": if agent == "ann" { 1 } else { 2 }})),
        ("ann", 1) => shell(&format!("echo ann > shared.txt; {}", until_exists("../task-2/bo.txt"))),
        ("bo", 1) => shell(
            "echo bo > shared.txt; echo bo > bo.txt; echo kept > run.log; until grep -q ann ../../shared.txt; do sleep 0.02; done",
        ),
        (_, 2) | ("bo", 3 | 6) => complete(),
        ("bo", 4) => calls([
            ("read_file", json!({"paths": ["shared.txt"]})),
            ("shell", json!({"command": "cat ../../shared.txt"})),
        ]),
        ("bo", 5) => write("shared.txt", "ann and bo\n"),
        _ => say(last(request)),
    });
    repository(&trial, 2);
    trial.run(&[]);
    let told = trial.steps_of("bo").pop().unwrap();
    assert_has(told.results()[2], &["Not merged", "conflicts with newer work in these files:\nshared.txt"]);
    assert_has(told.results()[3], &["still have conflict markers"]);
    assert_has(told.results()[4], &["<<<<<<<"]);
    assert_eq!(told.results()[5], "ann\n[exit 0]");
    assert_eq!(
        [trial.read("shared.txt"), trial.read("bo.txt"), trial.read(".worktrees/task-2/run.log")],
        ["ann and bo\n", "bo\n", "kept\n"]
    );
    assert!(!trial.path(".worktrees/task-1").exists());
    assert!(!trial.git("worktree list").contains("task-1"));
    assert!(!trial.git("branch").contains("task-1"));
    assert_eq!((trial.git("status --porcelain"), trial.listing(&["tasks"])), (String::new(), json!([])));
}

#[test]
fn a_merge_spares_the_user_s_uncommitted_changes_and_a_later_run_finds_the_work() {
    let trial = with_system(LEAD, |_, step, request| {
        let is_first_run = !request.text().contains("Earlier runs");
        match step {
            0 => claim(),
            1 if is_first_run => shell("echo agent > shared.txt"),
            2 if is_first_run => complete(),
            1 => complete(),
            _ => say(last(request)),
        }
    });
    repository(&trial, 1);
    trial.write("shared.txt", "the user's\n");
    assert_has(&trial.run(&[]).result(), &["cannot take the merge", "committed on longhaul/task-1"]);
    assert_eq!(trial.read("shared.txt"), "the user's\n");
    trial.git("checkout -q shared.txt");
    trial.start(&["approve=ask"]).finish().ended("waiting").says("merge it into the branch");
    trial.cli(&["answer", "yes", "--json"]).ended("completed");
    assert_eq!(trial.read("shared.txt"), "agent\n");
}

#[test]
fn a_worktree_needs_a_repository_and_cannot_be_swapped_for_a_link() {
    let trial = with_system(LEAD, |_, step, request| match step {
        0 => claim(),
        1 => read("secret.txt"),
        _ => say(&request.results().join("\n")),
    });
    trial.cli(&["tasks", "add", "Change", "--worktree"]).exited(1).says("top of a git repository");
    repository(&trial, 1);
    std::fs::rename(trial.path(".git"), trial.path("../git")).unwrap();
    assert_has(&trial.run(&[]).result(), &["top folder of a git repository"]);
    std::fs::rename(trial.path("../git"), trial.path(".git")).unwrap();
    trial.start(&["budget.requests=1"]).finish().ended("budget_exhausted");
    trial.write("../outside/secret.txt", "OUTSIDE");
    std::fs::remove_dir_all(trial.path(".worktrees/task-1")).unwrap();
    std::os::unix::fs::symlink(trial.path("../outside"), trial.path(".worktrees/task-1")).unwrap();
    let result = trial.resume(&["--set", "budget.requests="]).ended("completed").result();
    assert!(result.contains("worktree of task 1 is gone"), "{result}");
    assert!(!result.contains("OUTSIDE"), "{result}");
}

#[test]
fn no_merge_loses_a_nested_repository_a_binary_conflict_or_the_branch_that_the_task_began_on() {
    let trial = with_system(LEAD, |_, step, request| match step {
        0 => claim(),
        1 => shell(
            "printf 'mine\\0' > x.bin; git init -q lib; echo w > lib/w; git -C lib add w; git -C lib -c user.name=t -c user.email=t@t commit -qm w",
        ),
        2 | 4..=6 | 8 => complete(),
        3 => shell("mv lib/.git \"$(mktemp -d)\""),
        7 => shell("mv x.bin.theirs x.bin"),
        _ => say(&request.results().join("\n")),
    });
    repository(&trial, 1);
    trial.git("checkout -qb feature");
    trial.start(&["budget.requests=2"]).finish().ended("budget_exhausted");
    trial.write("x.bin", "theirs\0");
    for command in ["add x.bin", "commit -qm Binary", "checkout -qb elsewhere"] {
        trial.git(command);
    }
    trial.resume(&["--set", "budget.requests=5"]).ended("budget_exhausted");
    trial.cli(&["tasks", "show", "1"]).says(".worktrees/task-1, on the branch longhaul/task-1");
    trial.git("checkout -q feature");
    let result = trial.resume(&["--set", "budget.requests="]).ended("completed").result();
    assert_has(
        &result,
        &[
            "repositories of their own",
            "began on feature",
            "the newer version is x.bin.theirs",
            "or a .theirs file beside them",
            "Task 1 is done",
        ],
    );
    assert_eq!([trial.read("x.bin"), trial.read("lib/w")], ["theirs\0", "w\n"]);
}

#[test]
fn a_member_that_wakes_to_more_messages_than_fit_goes_on() {
    let mut boss_steps = 0;
    let trial = with_system(LEAD, move |agent, _, request| {
        if agent == "boss" {
            boss_steps += 1;
        }
        match (agent, boss_steps) {
            ("boss", 1) => add_members(&["ann"]),
            ("boss", _) if request.messages.last().unwrap().text.contains("WAKE") => {
                calls([("send_message", json!({"to": "ann", "text": "Go."})), ("wait_agents", json!({}))])
            }
            _ => say("done"),
        }
    });
    trial.run(&["model.context_window=32000"]);
    for number in 0..8 {
        trial.cli(&["send", &format!("{number} {}", "word ".repeat(2800)), "--json"]).ended("completed");
    }
    trial.cli(&["send", "WAKE", "--json"]).ended("completed");
    assert_has(&trial.shown("ann"), &["Go."]);
}

#[test]
fn a_lead_hears_the_user_while_its_forks_fill_every_place() {
    let mut count = 0;
    let trial = with_system("agents: {boss: {tools: [agents, calculate]}}", move |agent, step, request| {
        count += 1;
        match (agent, step) {
            ("boss", 0) => {
                calls([("spawn_agent", json!({"task": "Count.", "background": true})), ("wait_agents", json!({}))])
            }
            ("boss", _) => say(&request.text().contains("STOP-IT").to_string()),
            _ => {
                call("calculate", json!({"expression": count.to_string()})).after(std::time::Duration::from_millis(10))
            }
        }
    });
    let running = trial.start(&["concurrency=1"]);
    wait_for("the fork", || trial.provider.count() > 2);
    trial.cli(&["send", "STOP-IT"]).exited(0);
    assert_eq!(running.finish().ended("completed").result(), "true");
}
