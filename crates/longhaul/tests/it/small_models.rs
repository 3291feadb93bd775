//! Models that people run themselves: what is learnt from their servers, and the prompt that they get.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use longhaul_testkit::{Provider, Reply, Request, call, error, say};
use serde_json::{Value, json};

use crate::support::*;

/// `provider`, saying what llama.cpp says of a model of this size.
pub(crate) fn llama_cpp(provider: Provider, billions: u64, parses_calls: bool) -> Provider {
    provider.with_pages(move |path| match path {
        "/v1/models" => Some(json!({"data": [
            {"id": "file.gguf", "owned_by": "llamacpp", "meta": {"n_params": billions * 1_000_000_000}}
        ]})),
        "/props" => Some(json!({
            "chat_template_caps": {"supports_tool_calls": parses_calls},
            "default_generation_settings": {"n_ctx": 16384},
        })),
        _ => None,
    })
}

/// A 3B model whose server cannot parse calls.
pub(crate) fn small_model(replies: impl IntoIterator<Item = Reply>) -> Trial {
    Trial::new(llama_cpp(Provider::in_order(replies), 3, false))
}

/// A call in the form in which a small model writes it in text mode.
pub(crate) fn text_call(name: &str, arguments: Value) -> Reply {
    say(&json!({"thought": "This is next.", "name": name, "arguments": arguments}).to_string())
}

pub(crate) fn answer(text: &str) -> Reply {
    text_call("answer", json!({"text": text}))
}

/// The names that the reply's schema allows.
pub(crate) fn allowed_names(request: &Request) -> Vec<&str> {
    let schema = &request.body["response_format"]["json_schema"]["schema"];
    let choices = match schema["anyOf"].as_array() {
        Some(choices) => choices.as_slice(),
        None => std::slice::from_ref(schema),
    };
    choices.iter().filter_map(|choice| choice["properties"]["name"]["const"].as_str()).collect()
}

fn last_message(request: &Request) -> &str {
    &request.messages.last().unwrap().text
}

#[test]
fn a_small_model_gets_a_short_prompt_whatever_the_folder_holds() {
    let trial = small_model([answer("Paris.")]);
    for number in 0..300 {
        trial.write(&format!("folder-{}/report-{number}.txt", number % 60), "");
    }
    trial.write(".agents/skills/tax/SKILL.md", "---\nname: tax\ndescription: Fills in returns.\n---\nSo.");
    let run = trial.task("What is the capital of France?", &[]).ended("completed");
    assert_eq!(run.last()["result"], "Paris.");
    run.says("gets the small prompt, since it has 3.0 billion parameters").says("cannot parse its calls");

    let [request] = &trial.provider.requests()[..] else { panic!("a plain question takes one request") };
    assert!(request.tokens() < 650, "{} tokens: {}", request.tokens(), request.text());
    assert!(request.tools().is_empty());
    assert!(request.text().contains("folder-0/"));
    assert!(!request.text().contains("[Sent"));
    assert!(["read_file", "append_file", "shell", "answer"].iter().all(|name| allowed_names(request).contains(name)));
}

#[test]
fn the_flat_tools_do_the_work_of_the_full_ones() {
    let trial = small_model([
        text_call("read_file", json!({"path": "app.conf"})),
        text_call("edit_file", json!({"path": "app.conf", "old": "pool = 5", "new": "pool = 20"})),
        text_call("append_file", json!({"path": "app.conf", "text": "debug = no"})),
        text_call("append_file", json!({"path": "app.conf", "text": "debug = no"})),
        text_call("shell", json!({"command": "cp app.conf copy.conf"})),
        answer("The pool is 20."),
    ]);
    trial.write("app.conf", "pool = 5\n");
    trial.task("In app.conf, change the pool size to 20.", &[]).ended("completed");
    assert_eq!(trial.read("copy.conf"), "pool = 20\ndebug = no\n");

    let steps = trial.provider.steps();
    assert_eq!(allowed_names(&steps[0]), ["read_file"]);
    assert!(allowed_names(&steps[1]).contains(&"answer"));
    assert!(last_message(&steps[4]).contains("Not run again"));
    assert!(!allowed_names(&steps[4]).contains(&"append_file"));
    assert!(last_message(&steps[5]).contains("copy.conf now holds:\npool = 20"));
    assert!(steps.windows(2).all(|pair| pair[1].text().starts_with(&pair[0].text())), "the cache is kept");
}

#[test]
fn the_other_tools_stay_within_reach() {
    let trial = small_model([
        text_call("load_tools", json!({"group": "more"})),
        text_call("current_time", json!({})),
        text_call("give_up", json!({"reason": "There is no second file."})),
    ]);
    assert_eq!(trial.task("Tidy up.", &[]).ended("failed").last()["result"], "There is no second file.");
    let steps = trial.provider.steps();
    assert!(steps[0].text().contains("documents|web|"));
    assert!(!allowed_names(&steps[0]).contains(&"current_time"));
    assert!(allowed_names(&steps[1]).contains(&"recall"));
    assert!(last_message(&steps[2]).contains("<result tool=\"current_time\">"));
}

#[test]
fn the_style_follows_the_server_s_report_unless_a_setting_overrides_it() {
    struct Case {
        billions: u64,
        parses_calls: bool,
        settings: &'static [&'static str],
        is_small: bool,
        in_text: bool,
    }
    let cases = [
        Case { billions: 3, parses_calls: true, settings: &[], is_small: true, in_text: true },
        Case { billions: 8, parses_calls: true, settings: &[], is_small: true, in_text: false },
        Case { billions: 120, parses_calls: true, settings: &[], is_small: false, in_text: false },
        Case { billions: 120, parses_calls: false, settings: &[], is_small: false, in_text: true },
        Case { billions: 3, parses_calls: true, settings: &["model.prompt=full"], is_small: false, in_text: false },
        Case { billions: 3, parses_calls: true, settings: &["model.tool_mode=native"], is_small: true, in_text: false },
        Case { billions: 120, parses_calls: true, settings: &["model.prompt=small"], is_small: true, in_text: false },
    ];
    for Case { billions, parses_calls, settings, is_small, in_text } in cases {
        let trial = Trial::new(llama_cpp(Provider::in_order([]), billions, parses_calls));
        trial.run(settings);
        let request = &trial.provider.requests()[0];
        let style = (request.tokens() < 800, request.tools().is_empty());
        assert_eq!(style, (is_small, in_text), "{billions}B {settings:?}: {} tokens", request.tokens());
    }
    // A gateway on this machine says nothing of its models.
    let gateway =
        Provider::in_order([]).with_pages(|_| Some(json!({"data": [{"id": "test-7b", "owned_by": "openai"}]})));
    let trial = Trial::new(gateway);
    assert!(trial.run(&[]).of_type("notice").is_empty());
    assert!(trial.provider.requests()[0].tools().contains(&"todo"));
}

#[test]
fn lm_studio_and_vllm_are_understood() {
    let lm_studio = |path: &str| match path {
        "/v1/models" => Some(json!({"data": [{"id": "test", "owned_by": "organization_owner"}, {"id": "other"}]})),
        "/api/v1/models" => Some(json!({"models": [
            {"key": "other", "params_string": "671B", "loaded_instances": []},
            {"key": "test", "params_string": "26B-A4B", "capabilities": {"trained_for_tool_use": true},
             "loaded_instances": [{"id": "test", "config": {"context_length": 12000}}]},
        ]})),
        _ => None,
    };
    Trial::new(Provider::in_order([]).with_pages(lm_studio)).run(&[]).says("26.0 billion").says("window of 12000");

    for (root, choice) in
        [("Qwen/Qwen2.5-14B-Instruct-1M", "14.0 billion"), ("Qwen/Qwen3-235B-A22B", "the full prompt")]
    {
        let listing = json!({"data": [{"id": "test", "owned_by": "vllm", "root": root, "max_model_len": 40960}]});
        let vllm = Provider::in_order([]).with_pages(move |_| Some(listing.clone()));
        Trial::new(vllm).run(&[]).says(choice).says("window of 40960");
    }
}

fn ollama(provider: Provider, window: u64) -> Provider {
    let mut running = json!([]);
    provider.with_pages(move |path| match path {
        "/v1/models" => Some(json!({"data": [{"id": "test:latest", "owned_by": "library"}]})),
        "/api/show" => Some(json!({"details": {"parameter_size": "8.2B"}, "capabilities": ["completion", "tools"]})),
        "/api/generate" => {
            running = json!([{"name": "test:latest", "context_length": window}]);
            Some(json!({"done": true}))
        }
        "/api/ps" => Some(json!({"models": running})),
        _ => None,
    })
}

#[test]
fn no_prompt_outgrows_the_window_that_ollama_has_loaded() {
    let reads = (0..8).map(|number| read(&format!("{number}.txt")));
    let trial = Trial::new(ollama(Provider::in_order(reads), 4096));
    for number in 0..8 {
        trial.write(&format!("{number}.txt"), format!("Line of file {number}.\n").repeat(2000));
    }
    trial.run(&["model.context_window=128000"]).says("window of 4096").says("OLLAMA_CONTEXT_LENGTH");
    for request in trial.provider.requests() {
        assert!(request.tokens() < 4096);
        assert!(request.text().contains("Do the work."));
    }

    let trial = Trial::new(ollama(Provider::in_order([]), 1024));
    trial.start(&[]).finish().ended("paused").says("leaves no room").says("OLLAMA_CONTEXT_LENGTH");
    assert_eq!(trial.provider.count(), 0);
}

#[test]
fn a_model_that_is_loaded_on_first_use_is_asked_about_again() {
    let is_loaded = Arc::new(AtomicBool::new(false));
    let shared_is_loaded = Arc::clone(&is_loaded);
    let provider = Provider::new(move |_| {
        let was_loaded = shared_is_loaded.swap(true, Ordering::SeqCst);
        if was_loaded { say("done") } else { error(503, "", "Loading") }
    });
    let provider = provider.with_pages(move |path| match path {
        "/api/ps" if is_loaded.load(Ordering::SeqCst) => {
            Some(json!({"models": [{"name": "test", "context_length": 8000}]}))
        }
        "/api/ps" => Some(json!({"models": []})),
        _ => None,
    });
    let trial = Trial::new(provider);
    trial.run(&[]).says("its window is small");
    assert!(trial.provider.requests()[1].tokens() < 800);
}

#[test]
fn a_small_model_s_checkpoint_is_held_to_an_answer() {
    let provider = Provider::new(|request| match request.purpose() {
        "checkpoint" => answer("I have read a.txt and b.txt."),
        _ if request.text().contains("I have read") => answer("Both are empty."),
        _ => text_call("read_file", json!({"path": if request.step() == 0 { "a.txt" } else { "b.txt" }})),
    });
    let trial = Trial::new(llama_cpp(provider, 3, false));
    trial.write("a.txt", "");
    trial.write("b.txt", "");
    let run = trial.run(&["context.checkpoint_every=2"]);
    assert_eq!(run.of_type("checkpoint")[0]["text"], "I have read a.txt and b.txt.");
    assert_eq!(allowed_names(&trial.provider.requests()[2]), ["answer"]);
}

#[test]
fn what_is_learnt_of_a_model_outlasts_the_process() {
    let tagged = say("<tool_call>\n{\"name\": \"shell\", \"arguments\": {\"command\": \"touch first\"}}\n</tool_call>");
    let in_format =
        say(r#"{"say": "", "calls": [{"tool": "write_file", "arguments": {"path": "a", "content": "42"}}]}"#);
    let trial = Trial::in_order([tagged, in_format]);
    trial.start(&["approve=ask"]).finish().ended("waiting").says("its calls have arrived as text");
    trial.cli(&["answer", "yes", "--json"]).ended("completed");
    assert_eq!(trial.read("a"), "42");
    assert!(!trial.path("first").exists());
    let in_text: Vec<_> = trial.provider.steps().iter().map(|step| step.tools().is_empty()).collect();
    assert_eq!(in_text, [false, true, true]);
}

#[test]
fn every_agent_starts_knowing_the_folder_but_not_what_is_hidden() {
    let trial = Trial::in_order([write("new.txt", ""), call("spawn_agent", json!({"task": "Look around."}))]);
    for name in ["notes/plan.md", ".env", "private/diary.txt"] {
        trial.write(name, "");
    }
    trial.configure("hidden: [private]");
    trial.run(&[]);
    let openings: Vec<_> = trial.provider.steps().into_iter().map(|step| step.messages[1].text.clone()).collect();
    assert!(openings[0].contains("at the start: notes/plan.md</runtime>"));
    assert_eq!(openings[1], openings[0]);
    assert!(openings[2].contains("at the start: new.txt, notes/plan.md</runtime>"), "{}", openings[2]);
}

#[test]
fn native_tools_are_fewer_and_the_rest_can_still_be_called() {
    let trial = Trial::new(llama_cpp(Provider::in_order([call("grep", json!({"pattern": "x"}))]), 8, true));
    for number in 0..100 {
        trial.write(&format!("report-{number}.txt"), "");
    }
    trial.run(&[]);
    let first = &trial.provider.requests()[0];
    assert_eq!(first.tools(), ["read_file", "edit_file", "write_file", "shell", "load_tools", "give_up"]);
    assert!(first.tokens() < 750, "{}", first.tokens());
    assert!(trial.provider.result(0).contains("No matches"));
}

#[test]
fn a_tool_that_fails_twice_alike_is_left_out_of_the_next_steps() {
    let look = || text_call("read_file", json!({"path": "a.txt"}));
    let miss = || text_call("edit_file", json!({"path": "a.txt", "old": "absent", "new": "x"}));
    let trial = small_model([look(), miss(), look(), miss(), look()]);
    trial.write("a.txt", "text\n");
    trial.run(&[]);
    let may_edit: Vec<_> =
        trial.provider.steps().iter().map(|step| allowed_names(step).contains(&"edit_file")).collect();
    assert_eq!(may_edit, [true, true, true, true, false, false]);
}

#[test]
fn a_small_model_s_own_reasoning_is_off_unless_it_is_asked_for_or_that_is_refused() {
    let thinks = |request: &Request| request.body["chat_template_kwargs"]["enable_thinking"] != false;
    let trial = small_model([error(400, "", "Unknown field: chat_template_kwargs")]);
    trial.run(&[]);
    let thinking: Vec<bool> = trial.provider.requests().iter().map(thinks).collect();
    assert_eq!(thinking, [false, true]);

    let trial = small_model([]);
    trial.run(&["model.reasoning=true"]);
    assert!(thinks(&trial.provider.requests()[0]));
}

#[test]
fn a_model_that_has_only_looked_is_sent_back_to_the_tools_that_change_files() {
    let edit = text_call("edit_file", json!({"path": "/made/up/app.conf", "old": "5", "new": "20"}));
    let trial = small_model([
        text_call("read_file", json!({"path": "/app.conf"})),
        answer("It is 20 now."),
        edit,
        answer("It is 20."),
    ]);
    trial.write("app.conf", "pool = 5\n");
    trial.task("In app.conf, change the pool size to 20.", &[]).ended("completed");
    assert_eq!(trial.read("app.conf"), "pool = 20\n");
    let steps = trial.provider.steps();
    assert_eq!(
        ["edit_file", "give_up", "read_file"].map(|tool| allowed_names(&steps[2]).contains(&tool)),
        [true, true, false]
    );
}

#[test]
fn an_edit_that_removes_a_word_is_refused_once_where_the_task_only_adds() {
    let replace = || text_call("edit_file", json!({"path": "list.txt", "old": "pears", "new": "figs"}));
    let look = || text_call("read_file", json!({"path": "list.txt"}));
    let add = text_call("append_file", json!({"path": "list.txt", "text": "figs"}));
    for (last, expected) in [(add, "pears\nfigs\n"), (replace(), "figs\n")] {
        let trial = small_model([look(), replace(), last, answer("It is there.")]);
        trial.write("list.txt", "pears\n");
        trial.task("Add figs to list.txt.", &[]).ended("completed").says("that would remove `pears`");
        assert_eq!(trial.read("list.txt"), expected);
    }
}

#[test]
fn the_source_of_a_new_file_cannot_be_edited_before_that_is_made() {
    let save = text_call("write_file", json!({"path": "top.txt", "content": "one"}));
    let trial = small_model([text_call("read_file", json!({"path": "all.txt"})), save, answer("Saved.")]);
    trial.write("all.txt", "one\ntwo\n");
    trial.task("Save the first line of all.txt to top.txt.", &[]).ended("completed");
    let may_edit: Vec<_> =
        trial.provider.steps().iter().map(|step| allowed_names(step).contains(&"edit_file")).collect();
    assert_eq!(may_edit, [false, false, true]);
}

#[test]
fn an_answer_about_two_files_is_sent_back_if_one_is_unread() {
    let look = |path: &str| text_call("read_file", json!({"path": path}));
    let trial = small_model([look("Old.txt"), answer("a"), look("New.txt"), answer("b")]);
    trial.write("Old.txt", "a\nb\n");
    trial.write("New.txt", "a\n");
    let run = trial.task("Which line of old.txt is not in new.txt?", &[]).ended("completed");
    assert_eq!(run.result(), "b");
    assert!(last_message(&trial.provider.steps()[2]).contains("You have not read New.txt"));
}

#[test]
fn stray_quotes_are_forgiven_and_an_edit_of_the_name_is_sent_to_move_file() {
    let edit = |old: &str, new: &str| text_call("edit_file", json!({"path": "a.txt", "old": old, "new": new}));
    let trial =
        small_model([text_call("read_file", json!({"path": "a.txt"})), edit("a.txt", "b.txt"), edit("'teh'", "'the'")]);
    trial.write("a.txt", "teh end\n");
    trial.run(&[]).says("use move_file");
    assert_eq!(trial.read("a.txt"), "the end\n");
}

#[test]
fn a_model_that_looks_in_circles_has_to_do_something_else() {
    let search = || text_call("grep", json!({"pattern": "error"}));
    let look = || text_call("read_file", json!({"path": "a.txt"}));
    let edit = text_call("edit_file", json!({"path": "a.txt", "old": "teh", "new": "the"}));
    let trial = small_model([look(), search(), look(), edit, answer("It is right now.")]);
    trial.write("a.txt", "teh end\n");
    trial.task("Fix the mistake in a.txt.", &[]).ended("completed");
    let may_search: Vec<_> = trial.provider.steps().iter().map(|step| allowed_names(step).contains(&"grep")).collect();
    assert_eq!(may_search, [false, true, true, false, true]);
}
