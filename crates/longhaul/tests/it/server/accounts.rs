//! Logins, tokens, registration, budgets, and requests from other sites.

use longhaul_testkit::{Provider, call};
use serde_json::{Value, json};

use super::client::*;
use crate::support::*;

#[test]
fn the_link_makes_the_owner_once_and_no_secret_is_stored() {
    let trial = Trial::in_order([]);
    let server = trial.serve(&[]);
    let visitor = server.anonymous();
    let code = server.setup_code.clone().unwrap();
    let set_up = |code: &str, password: &str| {
        visitor.post("/api/setup", json!({"code": code, "name": "小梅", "password": password}))
    };
    assert_eq!(
        visitor.get("/api/session").ok(),
        json!({"user": null, "needs_owner": true, "setup_open": true, "registration": false})
    );
    visitor.post("/api/login", json!({"name": "owner", "password": ""})).refused(401);
    set_up("guess", PASSWORD).refused(403);
    assert!(set_up(&code, "short").refused(400).contains("10"));
    let cookie = set_up(&code, PASSWORD).header("set-cookie").to_owned();
    assert!(cookie.contains("HttpOnly") && cookie.contains("SameSite=Strict") && !cookie.contains("Secure"));
    set_up(&code, PASSWORD).refused(403);

    let owner = visitor.log_in(" 小梅", PASSWORD);
    let token = owner.post("/api/tokens", json!({"name": "ci"})).ok();
    let stored = ["server.db", "server.db-wal"].map(|name| std::fs::read(trial.home().join(name)).unwrap()).concat();
    let stored = String::from_utf8_lossy(&stored);
    assert!(stored.contains("$argon2id$"));
    for secret in [PASSWORD, token["token"].as_str().unwrap(), &cookie[15..60]] {
        assert!(!stored.contains(secret));
    }
    drop(server);

    assert_eq!(trial.serve(&[]).setup_code, None);
    let server = trial.serve(&["--reset-owner"]);
    let before = server.log_in("小梅", PASSWORD);
    assert_eq!(server.get("/api/session").ok()["setup_open"], true);
    server.post("/api/setup", json!({"code": server.setup_code, "name": "mei", "password": "another password"})).ok();
    before.get("/api/runs").refused(401);
    server.with_token(token["token"].as_str().unwrap()).get("/api/runs").refused(401);
    assert_eq!(server.get("/api/session").ok()["setup_open"], false);
}

#[test]
fn every_route_needs_a_credential_but_those_that_get_one() {
    let trial = Trial::in_order([]);
    let server = trial.serve(&[]);
    let document = server.get("/docs/openapi.json").ok();
    let member = server.member("mei");
    let mut open = Vec::new();
    for (path, item) in document["paths"].as_object().unwrap() {
        for (method, operation) in item.as_object().unwrap() {
            let filled = path.replace("{id}", "1").replace("{name}", "a").replace("{seq}", "1");
            let ask = |client: &Client| client.json(&method.to_uppercase(), &filled, json!({}));
            if operation["security"].is_null() {
                open.push(path.as_str());
                continue;
            }
            ask(&server.anonymous()).refused(401);
            ask(&server.with_token("wrong")).refused(401);
            if operation["description"] == "Only for the admin." {
                ask(&member).refused(403);
            }
        }
    }
    open.sort();
    assert_eq!(open, ["/api/health", "/api/login", "/api/register", "/api/session", "/api/setup"]);
    for path in ["/docs", "/docs/openapi.json"] {
        server.anonymous().get(path).refused(401);
    }
    assert!(server.get("/docs").text().contains("/docs/openapi.json"));
    server.get("/console/..%2FCargo.toml").refused(404);
}

#[test]
fn other_sites_and_other_names_are_refused() {
    let trial = Trial::in_order([]);
    let server = trial.serve(&["--public-url", "https://agents.example"]);
    let member = server.member("mei");
    let make = |client: Client| client.post("/api/tokens", json!({"name": "x"}));
    make(member.with("origin", &server.url)).ok();
    make(member.with("origin", "https://agents.example").with("host", "agents.example")).ok();
    for origin in ["https://other.example", "null", "http://127.0.0.1:1", "http://agents.example"] {
        make(member.with("origin", origin)).refused(403);
    }
    member.with("sec-fetch-site", "same-site").get("/api/runs").refused(403);
    assert!(member.with("host", "other.example").get("/api/health").refused(403).contains("--public-url"));
    member.with("host", "localhost:1").get("/api/health").ok();
    let login = server
        .anonymous()
        .with("origin", "https://agents.example")
        .post("/api/login", json!({"name": "mei", "password": PASSWORD}));
    assert!(login.header("set-cookie").ends_with("; Secure"));
}

#[test]
fn wrong_passwords_are_throttled_by_address_and_name() {
    let trial = Trial::in_order([]);
    let server = trial.serve(&["--public-url", "https://agents.example"]);
    server.member("mei");
    let attempt = |from: &str, name: &str, password: &str| {
        server.anonymous().with("x-forwarded-for", from).post("/api/login", json!({"name": name, "password": password}))
    };
    for name in ["mei", "MEI", " mei", "ｍｅｉ", "Mei"] {
        attempt("192.0.2.1", name, "wrong").refused(401);
    }
    let refusal = attempt("192.0.2.9, 192.0.2.1", "mei", PASSWORD);
    assert!(refusal.refused(429).contains("seconds") && refusal.header("retry-after").parse::<u8>().is_ok());
    for _ in 0..7 {
        attempt("192.0.2.2", "mei", PASSWORD).ok();
    }
}

#[test]
fn tokens_logins_and_their_streams_end_when_they_are_taken_back() {
    let trial = Trial::in_order([]);
    let server = trial.serve(&[]);
    let laptop = server.member("mei");
    let phone = server.log_in("mei", PASSWORD);
    let token = laptop.post("/api/tokens", json!({"name": "script"})).ok();
    let script = server.with_token(token["token"].as_str().unwrap());
    let path = format!("/api/tokens/{}", token["id"]);
    let mut stream = script.events(&format!("{}/events", script.start(json!({}))));
    stream.until("run_finished");
    server.send("DELETE", &path, "").refused(404);
    laptop.send("DELETE", &path, "").ok();
    script.get("/api/runs").refused(401);
    assert_eq!(stream.next(), None);

    laptop.post("/api/password", json!({"current": "wrong", "new": "a new password"})).refused(403);
    laptop.post("/api/password", json!({"current": PASSWORD, "new": "a new password"})).ok();
    phone.get("/api/runs").refused(401);
    laptop.send("POST", "/api/logout", "").ok();
    laptop.get("/api/runs").refused(401);
}

#[test]
fn a_new_password_revokes_its_user_s_tokens_unless_they_are_kept() {
    let trial = Trial::in_order([]);
    let server = trial.serve(&[]);
    let script_of = |user: &Client| {
        let token = user.post("/api/tokens", json!({"name": "script"})).ok();
        server.with_token(token["token"].as_str().unwrap())
    };
    let mei = server.member("mei");
    let script = script_of(&mei);
    let other_user = script_of(&server.member("li"));

    mei.post("/api/password", json!({"current": "wrong", "new": "a new password"})).refused(403);
    mei.post("/api/password", json!({"current": PASSWORD, "new": "short"})).refused(400);
    mei.post("/api/password", json!({"current": PASSWORD, "new": "a new password", "keep_tokens": true})).ok();
    script.get("/api/runs").ok();

    mei.post("/api/password", json!({"current": "a new password", "new": PASSWORD})).ok();
    script.get("/api/runs").refused(401);
    assert!(mei.items("/api/tokens").is_empty());

    let script = script_of(&mei);
    script.post("/api/password", json!({"current": PASSWORD, "new": "a new password"})).ok();
    script.get("/api/runs").refused(401);
    other_user.get("/api/runs").ok();
}

#[test]
fn registration_is_the_admin_s_to_open_and_gives_no_keys() {
    let trial = Trial::in_order([]);
    let server = trial.serve(&[]);
    let register = |name: &str| server.anonymous().post("/api/register", json!({"name": name, "password": PASSWORD}));
    register("mei").refused(403);
    server.json("PUT", "/api/registration", json!({"open": true})).ok();
    let user = register("mei").ok();
    assert_eq!([&user["admin"], &user["server_keys"]], [false, false]);
    register("MEI").refused(409);

    let mei = server.log_in("mei", PASSWORD);
    mei.stopped(&mei.start(json!({})), "completed");
    mei.json("PATCH", "/api/settings", json!({"set": {"model.api_key": "sk-mei-0123456789abcdef"}})).ok();
    mei.stopped(&mei.start(json!({})), "completed");
    let keys: Vec<_> =
        trial.provider.requests().iter().map(|request| request.headers.get("authorization").cloned()).collect();
    assert_eq!(keys, [None, Some("Bearer sk-mei-0123456789abcdef".to_owned())]);
}

#[test]
fn a_budget_stops_a_member_s_runs_and_outlasts_deleting_them() {
    let trial =
        Trial::new(Provider::new(|request| call("calculate", json!({"expression": request.step().to_string()}))));
    let server = trial.serve(&[]);
    let mei = server.member("mei");
    let allow = |server: &Served, budget: Value| server.json("PATCH", "/api/users/2", json!({"budget": budget})).ok();
    allow(&server, json!({"cost": 5}));
    let refused = mei.stopped(&mei.start(json!({})), "budget_exhausted");
    assert!(refused["result"].as_str().unwrap().contains("price is unknown"));
    assert_eq!(trial.provider.count(), 0);

    allow(&server, json!({"tokens": 1}));
    let run = mei.start(json!({"budget": {"tokens": 1_000_000}}));
    let usage = mei.stopped(&run, "budget_exhausted")["usage"].clone();
    mei.send("DELETE", &run, "").ok();
    server.process.terminate();
    server.process.finish().exited(0);

    let server = trial.serve(&[]);
    let mei = server.log_in("mei", PASSWORD);
    let run = mei.start(json!({}));
    let spent = usage["input_tokens"].as_u64().unwrap() + 10;
    mei.stopped(&run, "budget_exhausted");
    assert_eq!(trial.provider.count(), 1);
    let user = allow(&server, json!({"tokens": spent + 1}));
    assert_eq!(user["spent"]["tokens"], spent);
    mei.post(&format!("{run}/resume"), json!({})).ok();
    mei.stopped(&run, "budget_exhausted");
    assert_eq!(trial.provider.count(), 2);
}

#[test]
fn disabling_a_user_stops_their_runs_and_deleting_removes_their_files() {
    let trial = Trial::in_order([longhaul_testkit::say("late").after(std::time::Duration::from_secs(600))]);
    let server = trial.serve(&[]);
    let mei = server.member("mei");
    let run = mei.start(json!({}));
    wait_for("the request", || trial.provider.count() == 1);
    server.json("PATCH", "/api/users/2", json!({"disabled": true})).ok();
    mei.get(&run).refused(401);
    server.anonymous().post("/api/login", json!({"name": "mei", "password": PASSWORD})).refused(403);
    server.json("PATCH", "/api/users/2", json!({"disabled": false})).ok();
    server.log_in("mei", PASSWORD).stopped(&run, "cancelled");

    server.send("DELETE", "/api/users/1", "").refused(403);
    server.send("DELETE", "/api/users/2", "").ok();
    assert!(!trial.home().join("users/2").exists());
    assert!(server.member("mei").items("/api/runs").is_empty());
}

#[test]
fn accounts_of_formats_1_and_2_open_whole_and_newer_ones_are_refused() {
    opens_whole_unless_newer(include_str!("../../fixtures/accounts-1.sql"));
    opens_whole_unless_newer(include_str!("../../fixtures/accounts-2.sql"));
}

fn opens_whole_unless_newer(dump: &str) {
    let trial = Trial::in_order([]);
    std::fs::create_dir(trial.home()).unwrap();
    let database = rusqlite::Connection::open(trial.home().join("server.db")).unwrap();
    database.execute_batch(dump).unwrap();
    let server = trial.serve(&[]);
    let mei = server.log_in("小梅", PASSWORD);
    assert_eq!(mei.get("/api/session").ok()["user"]["budget"], json!({"cost": 5.0, "tokens": null}));
    assert_eq!(mei.items("/api/tokens")[0]["name"], "script");
    drop(server);
    database.pragma_update(None, "user_version", 99).unwrap();
    trial.cli(&["serve", "--port", "0"]).exited(1).says("newer Longhaul");
}

#[test]
fn a_member_pays_for_a_dropped_reply_and_never_at_another_model_s_price() {
    let trial = Trial::in_order([slowly(&["Once "; 600], std::time::Duration::from_millis(100))]);
    let server = trial.serve(&["--set", "model.price={input: 1, output: 1}"]);
    let mei = server.member("mei");
    server.json("PATCH", "/api/users/2", json!({"budget": {"cost": 5}})).ok();
    let refused = mei.stopped(&mei.start(json!({"model": "dear-1"})), "budget_exhausted");
    assert!(refused["result"].as_str().unwrap().contains("price is unknown"));

    let run = mei.start(json!({}));
    mei.events(&format!("{run}/events")).until("delta");
    mei.post(&format!("{run}/cancel"), json!({})).ok();
    poll("the charge", || server.items("/api/users")[1]["spent"]["cost"].as_f64() > Some(0.001));

    let token = mei.post("/api/tokens", json!({"name": "script"})).ok();
    server.json("PATCH", "/api/users/2", json!({"password": "a new password"})).ok();
    server.with_token(token["token"].as_str().unwrap()).get("/api/runs").refused(401);
}
