//! The options of InfiAgent's tools, and its tools for tasks, experience and the browser.

use longhaul_testkit::{Provider, Reply, Request, Site, call, page, say};
use serde_json::{Value, json};

use crate::many_agents::*;
use crate::support::*;
use crate::web::pixel;

/// Writes a library whose one agent has these tools, and returns the setting that chooses it.
fn library(trial: &Trial, tools: &str) -> String {
    let mut entries = json!({"alpha_agent": {"level": 1, "type": "llm_call_agent", "available_tool_level": 0}});
    for tool in tools.split_whitespace() {
        let properties = json!({"browser_id": {"type": "string"}});
        let parameters = json!({"type": "object", "properties": properties, "required": ["browser_id"]});
        entries[tool] = json!({"level": 0, "type": "tool_call_agent", "description": "A tool."});
        if tool.starts_with("browser_") {
            entries[tool]["parameters"] = parameters;
        }
    }
    trial.write("../Desk/level_0.yaml", json!({"tools": entries}).to_string());
    format!("system={}", trial.root.path().join("Desk").display())
}

fn command(line: &str) -> Reply {
    call("execute_command", json!({"command": line}))
}

#[test]
fn the_options_of_searches_reads_and_code_have_their_effect() {
    let trial = Trial::in_order([
        call("grep", json!({"pattern": "tea", "search_path": "notes", "recursive": false, "show_line_number": false})),
        call("grep", json!({"pattern": "tea", "search_path": "notes", "max_results": 1})),
        call("file_read", json!({"path": "old.txt", "encoding": "latin-1"})),
        call("execute_code", json!({"file_path": "where.py"})),
        call("execute_code", json!({"file_path": "where.py", "working_dir": "notes", "use_venv": false})),
        call("execute_command", json!({"command": until_exists("never"), "background": true})),
        call("manage_code_process", json!({"action": "list"})),
        call("paper_analyze_tool", json!({"paper_path": "notes/a.txt", "parse_save_path": "parsed.txt"})),
    ]);
    trial.write("notes/a.txt", "tea one\ntea two\n");
    trial.write("notes/deep/b.txt", "tea three\n");
    trial.write("old.txt", "é");
    trial.write("where.py", "import os\nprint(os.path.basename(os.getcwd()), 'PYTHONPATH' in os.environ)");
    trial
        .run(&[&library(&trial, "grep file_read execute_code execute_command manage_code_process paper_analyze_tool")]);
    let result = |step: usize| trial.provider.result(step);
    assert_eq!(result(0), "notes/a.txt:tea one\nnotes/a.txt:tea two\n");
    assert!(result(1).starts_with("notes/a.txt:1:tea one\n[there are more"), "{}", result(1));
    for (step, words) in [(2, "Ã©"), (3, "code_run True"), (4, "notes False"), (6, "-0: until"), (7, "under way")] {
        assert_has(&result(step), &[words]);
    }
    assert_has(&trial.read("parsed.txt"), &["tea two"]);
}

#[test]
fn papers_are_filtered_and_ordered_and_a_page_keeps_its_images_on_request() {
    let site = Site::new(|visit| match visit.path.as_str() {
        "/" => page("text/html", "<p>Ten yuan. <img alt=coin src=/coin.png></p>"),
        path if path.starts_with("/works") => Reply::json(200, &json!({"message": {"items": []}})),
        _ => page("application/atom+xml", "<feed/>"),
    });
    let trial = Trial::in_order([
        call("arxiv_search", json!({"query": "tea", "sort_by": "lastUpdatedDate", "sort_order": "ascending"})),
        call("google_scholar_search", json!({"query": "tea", "year_low": 2020, "year_high": 2022, "pages": 3})),
        call("crawl_page", json!({"url": site.url("/"), "save_path": "plain.md"})),
        call("crawl_page", json!({"url": site.url("/"), "save_path": "whole.md", "download_images": true})),
    ]);
    trial.run(&[
        &library(&trial, "arxiv_search google_scholar_search crawl_page"),
        &format!("web.allow_private={}", site.address),
        &format!("web.arxiv_url={}", site.url("")),
        &format!("web.crossref_url={}", site.url("")),
    ]);
    let visits = site.visits();
    assert_has(&visits[0].path, &["sortBy=lastUpdatedDate&sortOrder=ascending"]);
    assert_has(&visits[1].path, &["rows=30", "from-pub-date%3A2020%2Cuntil-pub-date%3A2022"]);
    assert_eq!(["plain.md", "whole.md"].map(|name| trial.read(name).contains("coin.png")), [false, true]);
    assert_has(&trial.read("plain.md"), &["Ten yuan."]);
}

#[test]
fn images_and_sound_take_questions_references_and_counts() {
    let site = Site::new(|visit| {
        let image = base64::Engine::encode(&base64::prelude::BASE64_STANDARD, pixel());
        let body = if visit.path.contains("images") {
            json!({"data": [{"b64_json": image}]})
        } else {
            json!({"text": "你好"})
        };
        Reply::json(200, &body)
    });
    let trial = Trial::in_order([
        call("create_image", json!({"prompt": "Dots", "image_path": "a.png", "reference_images": ["dot.png"], "n": 2})),
        call("vision_tool", json!({"image_path": "dot.png", "question": "Which colour?", "save_path": "answer.md"})),
        call("audio_tool", json!({"audio_path": "talk.mp3", "question": "Which language?", "model": "m"})),
    ]);
    trial.write("dot.png", pixel());
    trial.write("talk.mp3", "AUDIO-BYTES");
    let model = json!({"id": "media-1", "base_url": site.url("/v1"), "api_key": "media-key-0123456789"});
    trial.configure(&json!({"models": {"m": model}, "roles": {"draw": "m"}}).to_string());
    trial.run(&[&library(&trial, "create_image vision_tool audio_tool")]);
    let paths: Vec<String> = site.visits().into_iter().map(|visit| visit.path).collect();
    assert_eq!(paths, ["/v1/images/edits", "/v1/images/edits", "/v1/audio/transcriptions"]);
    assert!(trial.path("a.png").exists());
    assert!(trial.path("a_2.png").exists());
    assert_has(&trial.read("answer.md"), &["Work is under way."]);
    assert_has(&trial.provider.result(2), &["Work is under way.", "你好"]);
    let requests = trial.provider.requests();
    let asked: String = requests.iter().filter(|request| request.purpose() != "act").map(Request::text).collect();
    assert_has(&asked, &["Which colour?", "Which language?", "你好"]);
}

#[test]
fn experiences_are_notes_and_earlier_rounds_are_runs() {
    let trial = Trial::new(Provider::new(|request| {
        let entry = || last(request).split("== ").nth(1).and_then(|rest| rest.split(' ').next()).unwrap_or_default();
        match request.step() {
            0 => call("write_experience", json!({"content": "Boil the water."})),
            1 => call("write_experience", json!({"content": "Warm the pot.", "scope": "global"})),
            2 | 4 => call("write_experience", json!({"operation": "list"})),
            3 => call("write_experience", json!({"operation": "delete", "entry_id": entry()})),
            5 => call("task_history_search", json!({"round_range": "-1"})),
            6 => call("task_history_search", json!({"round_range": "2", "keyword": "Brewed"})),
            7 => call("task_history_search", json!({"round_range": "1", "keyword": "Brewed"})),
            _ => say("Brewed it."),
        }
    }));
    let system = library(&trial, "write_experience task_history_search");
    trial.run(&[&system]);
    assert_has(&trial.provider.result(2), &["2 notes", "Boil the water.", "(the user's) ==\nWarm the pot."]);
    assert_has(&trial.provider.result(4), &["1 note.", "Warm the pot."]);
    trial.run(&[&system]);
    let second = trial.provider.steps().pop().unwrap();
    assert_has(second.results()[5], &["1. Do the work.", "completed: Brewed it."]);
    assert_has(second.results()[6], &["Nothing found"]);
    assert_has(second.results()[7], &["another run"]);
}

const TASK_TOOLS: &str =
    "start_background_task add_message list_task_ids task_share_context_path fresh execute_command file_read";

fn start_background(folder: &str, config: Value) -> Reply {
    call("start_background_task", json!({"task_id": folder, "user_input": "Count the sheep.", "config": config}))
}

/// Whether `request` is from the run that the test started, and not from one in the background.
fn is_first_run(request: &Request) -> bool {
    request.text().contains("Do the work.")
}

#[test]
fn a_background_task_is_steered_keeps_its_makers_bounds_and_outlasts_its_turn() {
    let trial = Trial::new(Provider::new(|request| match (is_first_run(request), request.step()) {
        (true, 0) => start_background("../elsewhere", Value::Null),
        (true, 1) => start_background("sub", json!({"mcp_servers": []})),
        (true, 2) => start_background("sub", json!({"max_turns": 50})),
        (true, 3) => command(&until_exists("sub/began")),
        (true, 4) => call("add_message", json!({"task_id": "sub", "message": "Black ones too."})),
        (true, 5) => call("list_task_ids", json!({"only_running": true})),
        (true, 6) => call("task_share_context_path", json!({"task_id": "sub"})),
        (true, 7) => call("fresh", json!({"reason": "A new skill."})),
        (true, 8) => command("echo > sub/go"),
        (false, 0) => command("touch x"),
        (false, 1) => call("file_read", json!({"path": "secret.txt"})),
        (false, 2) => start_background("deeper", Value::Null),
        (false, 3) => command(&format!("echo > began; {}; sleep 1; echo late > late", until_exists("go"))),
        _ => say("done"),
    }));
    trial.write(".longhaul/config.yaml", "rules: {deny: [touch]}\nhidden: [sub/secret.txt]");
    trial.write("sub/secret.txt", "SECRET");
    trial.run(&[&library(&trial, TASK_TOOLS)]).says("Reloaded");

    let latest =
        |is_first: bool| trial.provider.steps().into_iter().rfind(|step| is_first_run(step) == is_first).unwrap();
    let maker = latest(true);
    let background = latest(false);
    let expected = ["never asks", "only the user", "Started run", "", "next step", "sub: running", "Count the sheep."];
    for (step, words) in expected.iter().enumerate() {
        assert_has(maker.results()[step], &[words]);
    }
    let expected = ["deny rule", "off limits", "in the background cannot"];
    for (step, words) in expected.iter().enumerate() {
        assert_has(background.results()[step], &[words]);
    }
    assert_has(&background.text(), &["not from the user]\nBlack ones too."]);
    assert_eq!(trial.read("sub/late"), "late\n");
    assert!(!trial.path("../elsewhere").exists());
}

#[test]
fn a_task_is_not_started_where_it_would_escape_its_makers_hooks_or_models_nor_without_end() {
    let start = |settings: &str, replies: Vec<Reply>| {
        let mut replies = replies.into_iter();
        let trial = Trial::new(Provider::new(move |request| match (is_first_run(request), request.step()) {
            (true, _) => replies.next().unwrap_or_else(|| say("done")),
            (false, 0) => call("human_in_loop", json!({"instruction": "May I?"})),
            _ => say("done"),
        }));
        trial.write(".longhaul/config.yaml", settings);
        trial.cli(&["trust"]).exited(0);
        let running = trial.start(&[&library(&trial, &format!("{TASK_TOOLS} human_in_loop"))]);
        (trial, running)
    };
    let results_at_end = |trial: &Trial, running: Running| {
        running.finish().ended("completed");
        assert_eq!(trial.provider.refusals(), [""; 0]);
        trial.provider.steps().into_iter().rfind(is_first_run).unwrap().results().join("\n")
    };
    for (settings, refusal) in
        [("hooks: {Stop: [{command: 'true'}]}", "own workspace"), ("tiers: {fast: other}", "other models")]
    {
        let (trial, running) = start(settings, vec![start_background("sub", Value::Null)]);
        assert_has(&results_at_end(&trial, running), &[refusal]);
    }

    let yes = call("add_message", json!({"task_id": "sub", "message": "yes", "resume_if_needed": true}));
    let (trial, running) = start("", vec![start_background("sub", Value::Null), command(&until_exists("asked")), yes]);
    wait_for("the background run", || trial.provider.steps().iter().any(|step| !is_first_run(step)));
    wait_for("its question", || trial.cli(&["-C", "sub", "questions", "--json"]).out.contains("May I?"));
    trial.write("asked", "");
    assert_has(&results_at_end(&trial, running), &["a person's answer"]);

    let trial = Trial::new(Provider::new(|request| match (is_first_run(request), request.step()) {
        (true, step @ 0..9) => start_background(&format!("sub{step}"), Value::Null),
        (true, 9) => command("for sub in sub*; do touch $sub/go; done"),
        (false, 0) => command(&until_exists("go")),
        _ => say("done"),
    }));
    trial.run(&[&library(&trial, TASK_TOOLS)]).says("8 runs are in the background already");
}

#[test]
fn another_workspace_needs_approval_even_in_auto() {
    let trial = Trial::new(Provider::new(|request| match (is_first_run(request), request.step()) {
        (true, 0) => start_background("../elsewhere", Value::Null),
        (true, 1) => call("add_message", json!({"task_id": "../elsewhere", "message": "Black ones too."})),
        _ => say("done"),
    }));
    trial.start(&[&library(&trial, TASK_TOOLS), "approve=auto"]).finish().ended("waiting").says("Start a run in");
    assert!(!trial.path("../elsewhere").exists());
    trial.cli(&["answer", "yes", "--json"]).ended("waiting").says("Send a message to");
    trial.cli(&["-C", "../elsewhere", "runs"]).says("Count the sheep.").says("completed");
}

#[test]
fn adding_a_library_points_to_the_flag_that_takes_it() {
    let trial = Trial::without_model();
    library(&trial, "file_read");
    trial.cli(&["systems", "add", "../Desk"]).exited(1).says("--system ../Desk");
}

#[cfg(feature = "system-tests")]
mod installed {
    use super::*;

    #[test]
    fn a_pdf_is_built_where_and_with_what_was_asked() {
        let trial = Trial::in_order([
            call(
                "tex_to_pdf",
                json!({"project_dir": "src", "main_file": "a.tex", "output_path": "out/a.pdf", "engine": "pdflatex"}),
            ),
            call("md_to_pdf", json!({"source_path": "src/b.md", "output_path": "out/b.pdf"})),
        ]);
        trial.write("src/a.tex", "\\documentclass{article}\\begin{document}Tea\\end{document}");
        trial.write("src/a.pdf", "mine");
        trial.write("src/b.md", "# Cake");
        trial.run(&[&library(&trial, "tex_to_pdf md_to_pdf")]);
        assert!(trial.path("out/a.pdf").exists());
        assert!(trial.path("out/b.pdf").exists());
        assert_eq!(trial.read("src/a.pdf"), "mine");
    }

    const PAGE: &str = "<title>Pad</title><input id=who value=old><p id=log></p>
        <div id=pad style='position:fixed;left:300px;top:200px;width:300px;height:200px'></div><div style='height:5000px'></div>
        <script>
        for (const kind of ['mouseover', 'dblclick', 'mouseup']) pad.addEventListener(kind, event => log.textContent += ` ${kind}@${event.clientX}`);
        setTimeout(() => log.insertAdjacentHTML('beforebegin', '<button id=late onclick=\"document.title = who.value\">Late</button>'), 1500)
        </script>";

    #[test]
    fn the_browser_tools_work_by_selector_point_script_and_page_id() {
        let site = Site::new(|_| page("text/html", PAGE));
        let inner = Site::new(|_| page("text/plain", "INNER"));
        let probe = format!("() => fetch('{}').catch(() => 'kept out')", inner.url("/"));
        let steps = [
            ("browser_launch", json!({"width": 900, "height": 600}), "page_0"),
            ("browser_navigate", json!({"url": site.url("/")}), "== Pad"),
            ("browser_type", json!({"selector": "#who", "text": "er", "clear_first": false}), "older"),
            ("browser_wait", json!({"wait_type": "selector", "selector": "#late"}), "button: Late"),
            ("browser_click", json!({"selector": "#late"}), "== older"),
            ("browser_click", json!({"selector": "#none", "timeout": 200}), "Nothing visible matched #none"),
            ("browser_hover", json!({"selector": "#pad", "duration_ms": 10}), "mouseover@450"),
            ("browser_drag_and_drop", json!({"from_x": 310, "from_y": 220, "to_x": 500, "to_y": 220}), "mouseup@500"),
            ("browser_mouse_click_coords", json!({"x": 320, "y": 220, "click_count": 2}), "dblclick@320"),
            ("browser_scroll", json!({"delta_y": 500}), "page_0"),
            ("browser_execute_js", json!({"script": "() => [innerWidth, scrollY];", "save_result": true}), "[900,500]"),
            ("browser_execute_js", json!({"script": probe}), "kept out"),
            ("browser_new_page", json!({}), "page_1"),
            ("browser_switch_page", json!({"page_id": "page_0"}), "== older"),
            ("browser_snapshot", json!({"include_html": true}), "<title>older</title>"),
            ("browser_close_page", json!({"page_id": "page_0"}), "1 tab:\npage_1."),
            ("browser_close", json!({}), "closed"),
            ("browser_list_pages", json!({}), "No page is open"),
        ];
        let trial = Trial::in_order(steps.iter().map(|(tool, arguments, _)| call(tool, arguments.clone())));
        let tools: Vec<&str> = steps.iter().map(|(tool, ..)| *tool).collect();
        trial.run(&[&library(&trial, &tools.join(" ")), &format!("web.allow_private={}", site.address)]);
        for (step, (_, _, words)) in steps.iter().enumerate() {
            assert_has(&trial.provider.result(step), &[words]);
        }
        assert_eq!(trial.read("temp/browser/js_result.json"), "[900,500]");
        assert!(inner.visits().is_empty());
        assert!(!trial.provider.steps()[0].body["tools"].to_string().contains("browser_id"));
    }

    #[test]
    fn a_script_needs_approval_even_on_an_allowed_host() {
        let site = Site::new(|_| page("text/html", PAGE));
        let trial = Trial::in_order([
            call("browser_navigate", json!({"url": site.url("/")})),
            call("browser_click", json!({"selector": "#who"})),
            call("browser_execute_js", json!({"script": "() => 1"})),
        ]);
        let system = library(&trial, "browser_navigate browser_click browser_execute_js");
        let running = trial.start(&[&system, "approve=auto", "web.allow=127.0.0.1", "web.allow_private=127.0.0.1"]);
        running.finish().ended("waiting").says("Run this script");
    }
}
