//! What a run does when its provider misbehaves, and which model gets which request.

use std::io::{self, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::time::Duration;

use longhaul_testkit::{Provider, Reply, call, chunk, error, say, sse};
use serde_json::json;

use crate::support::*;

fn outage() -> Reply {
    error(503, "", "Down")
}

/// Settings that define the model `name` on `provider`, with `more` keys.
fn named_model(name: &str, provider: &Provider, more: &str) -> String {
    format!("models: {{{name}: {{base_url: '{}', api_key: {name}-key, {more}}}}}\n", provider.url())
}

#[test]
fn half_replies_and_bad_calls_are_never_acted_on_and_never_poison_the_history() {
    let touch = |finish| {
        let function = json!({"name": "shell", "arguments": "{\"command\": \"touch wrong\"}"});
        chunk(json!({"tool_calls": [{"id": "c0", "function": function}]}), finish)
    };
    let without_arguments = || {
        sse([chunk(
            json!({"tool_calls": [{"id": "c0", "function": {"name": "current_time", "arguments": ""}}]}),
            Some("stop"),
        )])
    };
    let broken =
        Reply::Model { text: String::new(), calls: vec![("shell".into(), "{\"command\": \"touch wrong".into())] };
    let trial = Trial::in_order([
        sse([touch(None)]),
        sse([touch(Some("length"))]),
        broken,
        call("nothing", json!({})),
        without_arguments(),
        without_arguments(),
    ]);
    trial.run(&[]);
    let last = trial.provider.steps().pop().unwrap().text();
    assert!(["written in parts", "not valid JSON", "no tool named nothing"].iter().all(|told| last.contains(told)));
    assert!(!trial.path("wrong").exists());
}

#[test]
fn empty_replies_are_capped() {
    let trial = Trial::new(Provider::new(|_| say("")));
    trial.start(&[]).finish().ended("paused").says("were empty");
    assert_eq!(trial.provider.count(), 4);
}

#[test]
fn retry_after_is_obeyed_visibly_and_can_be_cancelled() {
    let limited = |seconds| error(429, "", "Slow down").with_header("retry-after", seconds);
    let trial = Trial::in_order([limited("1"), limited("600")]);
    let running = trial.start(&[]);
    wait_for("the long wait", || {
        trial.provider.count() == 2 && trial.cli(&["show"]).out.contains("Trying again in 10m")
    });
    running.interrupt();
    running.finish().ended("cancelled");
    let requests = trial.provider.requests();
    assert!(requests[1].arrived - requests[0].arrived >= Duration::from_secs(1));
}

#[test]
fn a_fallback_stands_in_until_a_checkpoint_and_marks_the_run() {
    let spare = Provider::in_order([call("current_time", json!({}))]);
    let trial = Trial::in_order([outage(), say("from the first")]);
    trial.configure(&(named_model("spare", &spare, "api: anthropic") + "fallback: [spare]"));
    let last = trial.run(&["retry.give_up_after=0", "context.checkpoint_every=1"]).last();
    assert_eq!([&last["degraded"], &last["result"]], [&json!(true), &json!("from the first")]);
    assert_eq!((spare.count(), spare.requests()[0].headers["x-api-key"].as_str()), (2, "spare-key"));
}

#[test]
fn an_outage_or_a_usage_limit_pauses_the_run_or_is_waited_out() {
    let limit = || error(429, "usage_limit_reached", "Come back at five");
    let trial = Trial::in_order([outage(), limit(), outage(), limit(), say("at last")]);
    trial.start(&["retry.give_up_after=0", "retry.max_delay=10ms"]).finish().ended("paused").says("retry.wait=true");
    trial.resume(&[]).ended("paused").says("Come back at five");
    assert_eq!(trial.resume(&["--set", "retry.wait=true"]).ended("completed").last()["degraded"], false);
}

#[test]
fn a_refused_key_pauses_at_once_and_is_not_repeated_to_the_user() {
    let trial = Trial::in_order([error(401, "", &format!("Incorrect API key provided: {KEY}"))]);
    let paused = trial.start(&["retry.wait=true"]).finish().ended("paused").says("refuses the key");
    assert_eq!(trial.provider.count(), 1);
    assert!(!paused.out.contains(KEY));
}

#[test]
fn a_safety_stop_pauses_the_run_with_no_retry_and_no_fallback() {
    let spare = Provider::in_order([]);
    let trial = Trial::in_order([error(403, "misalignment_policy_violation", "Stopped for review.")]);
    trial.configure(&(named_model("spare", &spare, "") + "fallback: [spare]"));
    let paused = trial.start(&["retry.wait=true"]).finish().ended("paused").says("Stopped for review");
    assert_eq!([trial.provider.count(), spare.count()], [1, 0]);
    assert!(!paused.out.contains("--model"), "{}", paused.out);
    assert!(!paused.out.contains("refuses the key"), "{}", paused.out);
}

#[test]
fn claude_is_asked_for_as_much_as_it_can_write_and_the_window_has_left() {
    let body = |api: &str, window: &str| {
        let trial = Trial::in_order([]);
        trial.run(&["model.id=claude-opus-5", api, window]);
        trial.provider.steps().remove(0).body
    };
    assert_eq!(body("model.api=anthropic", "model.context_window=1M")["max_tokens"], 128_000);
    let within_window = body("model.api=anthropic", "model.context_window=100k")["max_tokens"].as_u64().unwrap();
    assert!((50_000..100_000).contains(&within_window), "{within_window}");
    assert_eq!(body("model.api=chat", "model.context_window=1M").get("max_tokens"), None);
}

/// Takes one SOCKS5 request for a name, and joins the client to `server` whatever the name is.
fn relay_socks(mut client: TcpStream, server: &str) -> io::Result<()> {
    let mut greeting = [0_u8; 2];
    client.read_exact(&mut greeting)?;
    client.read_exact(&mut vec![0; usize::from(greeting[1])])?;
    client.write_all(&[5, 0])?;
    let mut request = [0_u8; 5];
    client.read_exact(&mut request)?;
    client.read_exact(&mut vec![0; usize::from(request[4]) + 2])?;
    client.write_all(&[5, 0, 0, 1, 0, 0, 0, 0, 0, 0])?;
    let mut server = TcpStream::connect(server)?;
    let mut from_client = client.try_clone()?;
    let mut to_server = server.try_clone()?;
    std::thread::spawn(move || io::copy(&mut from_client, &mut to_server));
    io::copy(&mut server, &mut client)?;
    client.shutdown(std::net::Shutdown::Write)
}

#[test]
fn a_provider_is_reached_through_a_socks_proxy() {
    let mut trial = Trial::in_order([say("through")]);
    let server = trial.provider.url().trim_start_matches("http://").trim_end_matches("/v1").to_owned();
    let proxy = TcpListener::bind("127.0.0.1:0").unwrap();
    trial.variables.retain(|(name, _)| *name != "OPENAI_BASE_URL");
    trial.variables.push(("OPENAI_BASE_URL", "http://model.invalid/v1".to_owned()));
    trial.variables.push(("ALL_PROXY", format!("socks5h://{}", proxy.local_addr().unwrap())));
    std::thread::spawn(move || {
        for client in proxy.incoming().flatten() {
            let _ = relay_socks(client, &server);
        }
    });
    assert_eq!(trial.run(&["retry.give_up_after=0"]).last()["result"], "through");
}

#[test]
fn a_script_never_stands_in_for_a_model() {
    let trial = Trial::in_order([]);
    trial.write("s.yaml", "replies: [{say: hi}]");
    trial.start(&["fallback=script:s.yaml"]).finish().exited(1).says("never stands in");
    trial.run(&["model.id=script:s.yaml"]).says("is a script, not a model");
    trial.cli(&["send", "More.", "--json"]).ended("failed").says("has run out");
}

#[test]
fn content_that_is_refused_can_be_taken_out_of_the_prompt() {
    let trial = Trial::new(Provider::new(|request| {
        let text = request.text();
        if text.contains("MARKER") {
            error(400, "content_filter", "Rejected")
        } else if text.contains("out of view") {
            say("done")
        } else {
            read("news.txt")
        }
    }));
    trial.write("news.txt", "MARKER");
    trial.start(&[]).finish().ended("paused").says("--drop-last");
    assert_eq!(trial.provider.count(), 2);
    trial.resume(&["--drop-last", "1"]).ended("completed");
}

#[test]
fn a_server_that_silently_cuts_the_prompt_is_noticed_and_not_believed() {
    let trial = Trial::in_order([sse([
        chunk(json!({"content": "hi"}), Some("stop")),
        json!({"usage": {"prompt_tokens": 2051}}),
    ])]);
    trial.cli(&["run", &"word ".repeat(16_000), "--json"]).ended("completed").says("cutting the prompt");
    assert_eq!(
        trial.database().query_row("SELECT count(*) FROM events WHERE body LIKE '%\"ratio\"%'", [], |row| row.get(0)),
        Ok(0)
    );
}

#[test]
fn reasoning_is_sent_back_after_a_resume_and_a_checkpoint() {
    let call =
        json!({"reasoning_content": "Think.", "tool_calls": [{"id": "c1", "function": {"name": "current_time"}}]});
    let trial = Trial::in_order([sse([chunk(call, Some("tool_calls"))])]);
    trial.start(&["budget.requests=1", "context.checkpoint_every=1"]).finish().ended("budget_exhausted");
    trial.resume(&["--set", "budget.requests=9"]).ended("completed");
    let requests = trial.provider.requests();
    assert_eq!(requests.len(), 3);
    assert!(requests[1..].iter().all(|request| request.body["messages"][2]["reasoning_content"] == "Think."));
}

#[test]
fn checkpoints_and_images_go_to_their_own_models() {
    let helper = Provider::new(|request| say(&format!("A {} answer", request.purpose())));
    let trial = Trial::in_order([read("dot.gif")]);
    trial.write("dot.gif", b"GIF89a\x01\0\x01\0\x80\0\0\0\0\0\xff\xff\xff,\0\0\0\0\x01\0\x01\0\0\x02\x02D\x01\0;");
    trial.configure(
        &(named_model("helper", &helper, "") + "tiers: {fast: helper}\nroles: {checkpoint: fast, vision: helper}"),
    );
    assert_eq!(trial.run(&["context.checkpoint_every=1"]).last()["usage"]["requests"], 4);
    assert!(helper.requests()[0].body.to_string().contains("data:image/gif;base64,R0lG"));
    let last = trial.provider.requests().pop().unwrap();
    assert!(last.text().contains("A vision answer"));
    assert!(last.text().contains("A checkpoint answer"));
    assert!(!last.body.to_string().contains("R0lG"));
}

#[test]
fn every_budget_stops_the_run_and_a_cost_budget_needs_a_price() {
    let trial = Trial::new(Provider::new(|request| {
        call("calculate", json!({"expression": request.messages.len().to_string()}))
    }));
    trial.start(&["budget.cost=1"]).finish().exited(1).says("cannot hold");
    assert_eq!(
        trial.start(&["budget.tokens=100"]).finish().ended("budget_exhausted").last()["usage"]["cost"],
        json!(null)
    );
    let priced = trial
        .start(&["budget.cost=$2.50", "model.price.input=0", "model.price.output=100000"])
        .finish()
        .ended("budget_exhausted");
    assert_eq!([&priced.last()["usage"]["requests"], &priced.last()["usage"]["cost"]], [&json!(3), &json!(3.0)]);

    let slow = Trial::new(Provider::new(|request| match request.step() {
        0 => shell("echo once >> log; until [ -e go ]; do sleep 0.02; done; echo late"),
        _ => say("done"),
    }));
    let mut seconds = 2;
    slow.start(&[&format!("budget.time={seconds}s")]).finish().ended("budget_exhausted");
    // On a busy machine the time may run out before the command has begun.
    while !slow.path("log").exists() {
        seconds *= 2;
        slow.resume(&["--set", &format!("budget.time={seconds}s")]).ended("budget_exhausted");
    }
    slow.write("go", "");
    slow.resume(&["--set", "budget.time=1h"]).ended("completed");
    assert_eq!(slow.read("log"), "once\n");
    assert_eq!(slow.provider.steps().pop().unwrap().results(), ["late\n[exit 0]"]);
}

#[test]
fn a_resume_that_has_lost_its_server_s_address_goes_nowhere_else() {
    let mut trial = Trial::in_order([error(402, "", "Pay")]);
    trial.start(&[]).finish().ended("paused");
    // Without a key, not even a mistake here could reach the preset's address.
    trial.variables.retain(|(name, _)| *name == "OPENAI_MODEL");
    trial.resume(&[]).exited(1).says("which is not set now");
}
