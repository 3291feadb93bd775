//! What time does to logins and budgets. The tests make the stored rows older.

use serde_json::json;

use super::client::*;
use crate::support::*;

fn change_accounts(trial: &Trial, sql: &str) {
    let database = rusqlite::Connection::open(trial.home().join("server.db")).unwrap();
    database.busy_timeout(MAX_WAIT).unwrap();
    database.execute_batch(sql).unwrap();
}

fn age_credentials(trial: &Trial, days: u32) {
    let seconds = days * 24 * 60 * 60;
    let sql = format!("UPDATE credentials SET created = created - {seconds}, last_used = last_used - {seconds}");
    change_accounts(trial, &sql);
}

#[test]
fn a_login_ends_with_its_stream_after_30_days_without_use_and_a_token_does_not() {
    let trial = Trial::in_order([]);
    let server = trial.serve(&[]);
    let laptop = server.member("mei");
    let phone = server.log_in("mei", PASSWORD);
    let token = laptop.post("/api/tokens", json!({"name": "script"})).ok();
    let run = laptop.start(json!({}));
    laptop.stopped(&run, "completed");

    for _ in 0..2 {
        age_credentials(&trial, 29);
        laptop.get(&run).ok();
    }
    phone.get(&run).refused(401);

    let mut stream = laptop.events(&format!("{run}/events"));
    stream.until("run_finished");
    age_credentials(&trial, 31);
    assert_eq!(stream.next(), None);
    laptop.get(&run).refused(401);
    assert_eq!(laptop.get("/api/session").ok()["user"], json!(null));
    server.with_token(token["token"].as_str().unwrap()).get(&run).ok();
    server.log_in("mei", PASSWORD).get(&run).ok();
}

#[test]
fn a_new_month_gives_a_member_the_whole_budget_again() {
    let trial = Trial::in_order([]);
    let server = trial.serve(&[]);
    let mei = server.member("mei");
    server.json("PATCH", "/api/users/2", json!({"budget": {"tokens": 1}})).ok();
    mei.stopped(&mei.start(json!({})), "completed");
    let run = mei.start(json!({}));
    mei.stopped(&run, "budget_exhausted");
    // A server remembers the month's sum, so the rows are changed while there is none.
    server.process.terminate();
    server.process.finish().exited(0);
    change_accounts(&trial, "UPDATE spending SET month = strftime('%Y-%m', month || '-01', '-1 month')");

    let server = trial.serve(&[]);
    let mei = server.log_in("mei", PASSWORD);
    let spent = || mei.get("/api/session").ok()["user"]["spent"]["tokens"].as_u64().unwrap();
    assert_eq!(spent(), 0);
    mei.post(&format!("{run}/resume"), json!({})).ok();
    let usage = mei.stopped(&run, "completed")["usage"].clone();
    poll("the charge", || spent() > 0);
    assert_eq!(spent(), usage["input_tokens"].as_u64().unwrap() + usage["output_tokens"].as_u64().unwrap());
    mei.stopped(&mei.start(json!({})), "budget_exhausted");
    assert_eq!(trial.provider.count(), 2);
}
