//! What the model is shown over a long run.

use longhaul_testkit::{Provider, Reply, Request, call, calls, chunk, say, sse};
use serde_json::json;

use crate::support::*;

const RULE: &str = "Never touch 财务.xlsx.";

/// Reads two notes a step, and finds its place in the prompt as a model would.
fn reader(steps: usize) -> impl FnMut(&Request) -> Reply {
    move |request| {
        // The names of the folder's files say nothing of how far it has come.
        let text = request.text();
        let listing = text.lines().find(|line| line.contains("Files in the folder")).unwrap_or("none");
        let done = highest_number_after(&text.replace(listing, ""), "note-");
        let next = json!({"paths": [format!("note-{}.txt", done + 1)]});
        match request.purpose() {
            "act" if done < steps => calls([("read_file", next), ("current_time", json!({}))]),
            _ => say(&format!("Read up to note-{done}.")),
        }
    }
}

fn with_notes(provider: Provider, steps: usize, size: usize) -> Trial {
    let trial = Trial::new(provider);
    for step in 1..=steps {
        trial.write(&format!("note-{step}.txt"), format!("保险柜 code{step}\n{}", "word\n".repeat(size / 5)));
    }
    trial
}

/// The first letter of each request's purpose: `a` for a step, `c` for a checkpoint and `p` for a plan.
fn purposes(trial: &Trial) -> String {
    trial.provider.requests().iter().map(|request| &request.purpose()[..1]).collect()
}

#[test]
fn a_long_run_stays_small_cached_and_true_to_its_instructions() {
    for api in ["chat", "responses", "anthropic"] {
        let trial = with_notes(Provider::new(reader(60)).with_window(9000), 60, 2000);
        trial.write("AGENTS.md", "\u{feff}Commit messages start with a verb.\r\n");
        let flags = ["--set", "model.context_window=9000", "--set", &format!("model.api={api}")];
        trial.cli(&[&["run", RULE, "--json"][..], &flags].concat()).ended("completed").says("up to note-60.");
        let requests = trial.provider.requests();
        assert!(trial.provider.refusals().is_empty());
        assert!(purposes(&trial).matches('c').count() > 5);
        assert!(requests[0].tokens() < 3000);
        for pair in requests.windows(2) {
            assert!(pair[1].text().contains(RULE));
            assert!(pair[1].messages[0].text.ends_with("start with a verb."));
            assert_eq!(pair[0].body["tools"], pair[1].body["tools"]);
            assert!(
                pair[0].purpose() == "checkpoint" || pair[1].text().starts_with(&pair[0].text()),
                "{api}: the cache was broken"
            );
        }
        assert!(!requests.last().unwrap().text().contains("code3\n"));
        trial.cli(&["search", "保险柜 code3"]).says("note-3.txt");
    }
}

#[test]
fn a_window_smaller_than_configured_is_learnt_from_the_overflow() {
    let trial = with_notes(Provider::new(reader(6)).with_window(5000), 6, 40_000);
    trial.start(&[]).finish().ended("completed").says("Working within 5000 tokens").says("up to note-6.");
    assert_eq!(trial.provider.refusals(), ["over the window"]);
}

#[test]
fn fixed_parts_that_leave_no_room_pause_the_run_before_anything_is_paid_for() {
    let trial = Trial::in_order([]);
    trial.write("AGENTS.md", "rule ".repeat(6000));
    trial.start(&["model.context_window=8000"]).finish().ended("paused").says("AGENTS.md 7500");
    assert_eq!(trial.provider.count(), 0);
    trial.write("AGENTS.md", "Be brief.");
    trial.resume(&[]).ended("completed").says("AGENTS.md");
}

#[test]
fn an_unusable_checkpoint_is_asked_for_again_and_then_done_without() {
    let cut = sse([chunk(json!({"content": "HALF A NOTE"}), Some("length"))]);
    let mut checkpoints = [say(" "), cut, say("GOOD"), read("a"), read("a"), read("a")].into_iter();
    let mut steps = reader(4);
    let provider = Provider::new(move |request| match request.purpose() {
        "act" => steps(request),
        _ => checkpoints.next().unwrap(),
    });
    let trial = with_notes(provider, 4, 10);
    trial.run(&["context.checkpoint_every=2"]);
    assert_eq!(purposes(&trial), "aacccaaccca");
    let requests = trial.provider.requests();
    assert_eq!([&requests[2].body["tool_choice"], &requests[3].body["tool_choice"]], [&json!(null), &json!("none")]);
    let last = requests[10].text();
    assert!(last.contains("GOOD"));
    assert!(last.contains("dropped with no checkpoint"));
    assert!(!last.contains("HALF A NOTE"));
}

#[test]
fn a_checkpoint_carries_what_the_runtime_knows_and_the_user_s_answers() {
    let time = || call("current_time", json!({}));
    let todos = call("todo", json!({"items": [{"text": "Proofread"}]}));
    let trial = Trial::in_order([
        call("ask_user", json!({"question": "Which currency?"})),
        todos,
        write("draft.md", "DRAFT TEXT"),
        time(),
        time(),
        time(),
    ]);
    trial.start(&["context.checkpoint_every=6"]).finish().ended("waiting").says("Which currency?");
    trial.cli(&["answer", "欧元 only", "--json"]).ended("completed");
    let prompt = trial.provider.steps()[6].text();
    for fact in ["Do the work.", "欧元 only", "Work is under way.", "[ ] Proofread", "lines=\"1-1\">\nDRAFT TEXT"] {
        assert!(prompt.contains(fact), "no {fact:?} in {prompt}");
    }
}

#[test]
fn a_long_message_sent_in_mid_turn_is_never_left_to_a_checkpoint() {
    let trial = with_notes(Provider::new(reader(12)), 12, 2000);
    trial.start(&["model.context_window=16000", "budget.requests=10"]).finish().ended("budget_exhausted");
    let message = "Mind this. ".repeat(2500);
    trial.cli(&["send", &message, "--json", "--set", "budget.requests="]).ended("completed");
    assert!(trial.provider.requests()[10..].iter().all(|request| request.text().contains(&message)));
}

#[test]
fn stale_to_dos_are_brought_up_and_open_ones_earn_one_reminder() {
    let sums = (0..10).map(|number| call("calculate", json!({"expression": number.to_string()})));
    let trial = Trial::in_order([call("todo", json!({"items": [{"text": "Proofread"}]}))].into_iter().chain(sums));
    trial.run(&[]);
    let steps: Vec<String> = trial.provider.steps().iter().map(Request::text).collect();
    assert!(!steps[10].contains("has not changed"));
    assert!(steps[11].contains("has not changed for 10 steps"));
    assert_eq!(steps.len(), 13);
    assert!(steps[12].contains("This to-do is open: Proofread"));
}

#[test]
fn the_plan_cadence_plans_each_turn_and_goes_on_if_it_cannot() {
    let trial = with_notes(Provider::new(reader(2)), 2, 10);
    trial.run(&["context.cadence=plan"]);
    trial.cli(&["send", "More.", "--json"]).ended("completed");
    assert_eq!(purposes(&trial), "paaapa");
    assert!(trial.provider.steps()[0].text().contains("Your plan:\n\nRead up to note-0."));

    let mut steps = reader(2);
    let provider = Provider::new(move |request| match request.purpose() {
        "plan" => say(""),
        _ => steps(request),
    });
    let unwilling = with_notes(provider, 2, 10);
    unwilling.run(&["context.cadence=plan", "context.checkpoint_every=2"]);
    assert_eq!(purposes(&unwilling), "pppaaca");
}

#[test]
fn the_react_cadence_wants_a_reflection_with_each_action() {
    let trial = Trial::in_order([
        call("calculate", json!({"expression": "6*7"})),
        call("calculate", json!({"reflection": "I need it.", "expression": "6*7"})),
    ]);
    trial.run(&["context.cadence=react"]);
    assert!(trial.provider.result(0).contains("needs a `reflection`"));
    assert_eq!(trial.provider.result(1), "42");
    assert_eq!(
        trial.provider.steps()[0].body["tools"][0]["function"]["parameters"]["required"],
        json!(["reflection", "paths"])
    );
}

#[test]
fn a_new_run_hears_of_the_last_few_and_recalls_the_rest() {
    let trial =
        Trial::in_order([say("密码是 QX-7741"), say("SECOND RESULT"), call("recall", json!({"query": "密码"}))]);
    for _ in 0..3 {
        trial.run(&["context.recent_runs=1"]);
    }
    let opening = trial.provider.steps()[2].text();
    assert!(opening.contains("completed: Do the work. → SECOND RESULT"));
    assert!(!opening.contains("QX-7741"));
    assert!(trial.provider.result(2).contains("another run ==\n密码是 QX-7741"));
}
