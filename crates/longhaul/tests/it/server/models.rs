//! Choosing models through the settings: each keeps its address and key, and a member is left those they can use.

use longhaul_testkit::Provider;
use serde_json::{Value, json};

use super::client::*;
use crate::support::*;

fn set(client: &Client, values: Value) -> Answer {
    client.json("PATCH", "/api/settings", json!({"set": values}))
}

/// Completes a run, and gives the id and the key of its first request to `provider`.
fn sent(client: &Client, options: Value, provider: &Provider) -> String {
    let earlier = provider.count();
    client.stopped(&client.start(options), "completed");
    let request = provider.requests().into_iter().nth(earlier).expect("a request to this provider");
    let key = request.headers.get("authorization").map_or("no key", |key| key.trim_start_matches("Bearer "));
    format!("{} with {key}", request.body["model"].as_str().unwrap())
}

#[test]
fn a_new_default_model_leaves_the_old_one_its_address_and_key() {
    let trial = Trial::without_model();
    let own = &trial.provider;
    let preset = Provider::in_order([]);
    trial.configure(&format!(
        "# Mine.\nmodel:\n  id: big\n  base_url: {}\n  api_key: own-0123456789\n  price: {{input: 1, output: 2.5}}\n\
         tiers:\n  fast: small\nproviders:\n  deepseek:\n    base_url: {}\n",
        own.url(),
        preset.url()
    ));
    let server = trial.serve(&[]);

    set(&server, json!({"model.id": "deepseek:chat", "providers.deepseek.api_key": "preset-0123456789"})).ok();
    assert_eq!(sent(&server, json!({}), &preset), "chat with preset-0123456789");
    assert_eq!(sent(&server, json!({"model": "fast"}), own), "small with own-0123456789");
    assert!(trial.read("../home/config.yaml").starts_with("# Mine.\n"));

    let usable = server.get("/api/models").ok()["usable"].clone();
    let mut names = usable.as_array().unwrap().iter().filter_map(Value::as_str);
    let old_default = names.find(|name| name.ends_with(":big")).unwrap();
    trial.cli(&["config", "set", "model.id", old_default]).exited(0);
    assert_eq!(sent(&server, json!({}), own), "big with own-0123456789");
}

#[test]
fn a_name_that_leads_to_no_model_is_not_saved() {
    let trial = Trial::without_model();
    let server = trial.serve(&[]);
    for values in [
        json!({"tiers.fast": "antropic:claude-haiku-5-5"}),
        json!({"fallback": ["deepseek", "antropic:claude-haiku-5-5"]}),
        json!({"roles.read": "antropic:claude-haiku-5-5"}),
    ] {
        assert!(set(&server, values).refused(400).contains("there is no model antropic:"));
    }
    assert_eq!(server.get("/api/settings").ok()["yaml"], "");

    // The key may come later.
    set(&server, json!({"tiers.fast": "anthropic:claude-haiku-5-5"})).ok();
    assert_eq!(server.get("/api/models").ok()["usable"], json!([]));
}

#[test]
fn a_member_is_left_only_those_of_the_admin_s_choices_that_they_can_use() {
    let trial = Trial::without_model();
    let keyed = Provider::in_order([]);
    let settings = json!({
        "providers": {
            "deepseek": {"base_url": trial.provider.url()},
            "open": {"base_url": trial.provider.url()},
            "lab": {"base_url": keyed.url(), "api_key": "lab-0123456789"},
        },
        "models": {"paid": {"id": "lab:paid", "key_env": "LAB_KEY", "api_key": "paid-0123456789"}},
        "tiers": {"fast": "lab:small", "strong": "paid"},
        "roles": {"act": "open:large", "checkpoint": "paid"},
        "subagent_model": "paid",
        "fallback": ["paid", "open:backup"],
    });
    trial.configure(&settings.to_string());
    let server = trial.serve(&[]);
    server.post("/api/users", json!({"name": "bo", "password": PASSWORD, "server_keys": false})).ok();
    let bo = server.log_in("bo", PASSWORD);
    assert_eq!(sent(&bo, json!({}), &trial.provider), "large with no key");

    set(&bo, json!({"model.id": "deepseek:chat", "providers.deepseek.api_key": "bo-0123456789"})).ok();
    for options in [json!({}), json!({"model": "fast"}), json!({"model": "strong"})] {
        assert_eq!(sent(&bo, options, &trial.provider), "chat with bo-0123456789");
    }
    let shown = bo.get("/api/settings").ok();
    let fallback = shown["entries"].as_array().unwrap().iter().find(|entry| entry["key"] == "fallback").unwrap();
    assert_eq!(fallback["value"], json!(["open:backup"]));

    // A choice of their own is not dropped in silence.
    set(&bo, json!({"fallback": ["paid"]})).ok();
    assert!(bo.post("/api/runs", json!({"task": "Do the work."})).text().contains("needs a key"));
    assert_eq!(keyed.count(), 0);
}

#[test]
fn all_that_the_old_server_needs_moves_with_it_whatever_named_its_model() {
    for naming in ["  id: big\n", "tiers:\n  default: big\n"] {
        let trial = Trial::without_model();
        trial.configure(&format!(
            "roles:\n  act: fast\nmodel:\n  base_url: {}\n  api_key: '0123'\n  headers: {{X-A.b: c}}\n  \
             extra_body: {{user: '1', top_p: null}}\n{naming}",
            trial.provider.url()
        ));
        trial.cli(&["config", "set", "model.id", "deepseek"]).exited(0);
        let settings = trial.cli(&["config", "--json"]).last();
        assert_eq!(settings["roles.act"]["value"], "fast");
        assert_eq!(settings["model.base_url"]["value"], Value::Null);

        let server = trial.serve(&[]);
        let usable = server.get("/api/models").ok()["usable"].clone();
        let mut names = usable.as_array().unwrap().iter().filter_map(Value::as_str);
        set(&server, json!({"roles.act": "", "model.id": names.find(|name| name.ends_with(":big")).unwrap()})).ok();
        assert_eq!(sent(&server, json!({}), &trial.provider), "big with 0123");
        let request = trial.provider.requests().into_iter().next().unwrap();
        assert_eq!(request.headers["x-a.b"], "c");
        assert_eq!(request.body["user"], "1");
    }
}

#[test]
fn a_key_whose_address_is_set_elsewhere_is_kept_and_sent_nowhere() {
    for old in ["model:\n  id: big\n  api_key: own-0123456789\n", "model:\n  api_key: own-0123456789\n"] {
        let trial = Trial::without_model();
        trial.configure(old);
        let server = trial.serve(&[]);
        set(&server, json!({"model.id": "deepseek:chat", "model.base_url": "", "model.api_key": ""})).ok();
        assert!(trial.read("../home/config.yaml").contains("own-0123456789"));
        assert_eq!(server.get("/api/models").ok()["usable"], json!([]));
    }
}

#[test]
fn an_address_and_an_id_are_set_one_after_the_other_in_either_order() {
    for old in ["", "model:\n  id: deepseek\n"] {
        for keys in [["model.base_url", "model.id"], ["model.id", "model.base_url"]] {
            let trial = Trial::without_model();
            trial.configure(old);
            let address = trial.provider.url();
            for key in keys {
                let value = if key == "model.id" { "big" } else { address.as_str() };
                trial.cli(&["config", "set", key, value]).exited(0);
            }
            assert_eq!(sent(&trial.serve(&[]), json!({}), &trial.provider), "big with no key");
        }
    }
}
