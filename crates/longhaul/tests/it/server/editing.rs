//! Changing schedules and systems, and asking what depends on a skill.

use serde_json::json;

use crate::support::*;

#[test]
fn a_changed_schedule_keeps_its_zone_and_its_pause_and_falls_back_on_the_servers_flags() {
    let trial = Trial::in_order([]);
    let server = trial.serve(&["--approve", "read-only"]);
    let new = json!({"task": "Count.", "at": "2099-01-31 09:00", "zone": "Asia/Shanghai", "approve": "auto"});
    let route = format!("/api/schedules/{}", server.post("/api/schedules", new).ok()["id"]);
    let change = |body| server.json("PATCH", &route, body);
    change(json!({"paused": true})).ok();

    let before = server.get(&route).ok();
    assert!(change(json!({"at": "2001-01-31"})).refused(400).contains("would never fire"));
    change(json!({"task": "Lost.", "scenario": "missing"})).refused(400);
    change(json!({"settings": {"web.api_key": KEY}})).refused(400);
    server.member("mei").json("PATCH", &route, json!({"task": "Mine."})).refused(404);
    assert_eq!(server.get(&route).ok(), before);

    change(json!({"at": "2099-02-01 08:00", "settings": {"approve": ""}, "revision": before["revision"]})).ok();
    let schedule = server.items("/api/schedules").remove(0);
    assert_eq!(schedule["when"], "at 2099-02-01 08:00 Asia/Shanghai");
    assert_eq!(schedule["paused"], true);
    assert_eq!(schedule["flags"], json!(["retry.base_delay=1ms", "approve=read-only"]));
}

#[test]
fn a_system_is_not_saved_with_a_mask_in_place_of_its_key_and_a_member_revises_only_their_own() {
    let trial = Trial::in_order([]);
    let source = format!("agents: {{clerk: {{prompt: 'Use {KEY}.'}}}}");
    trial.write("../home/systems/desk.yaml", &source);
    let server = trial.serve(&[]);
    let shown = server.get("/api/scenarios/desk").ok();

    let masked = json!({"source": shown["source"], "revision": shown["revision"]});
    assert!(server.json("PUT", "/api/scenarios/desk", masked).refused(400).contains("would lose that key"));
    let other = json!({"source": "agents: {clerk: {}}", "revision": shown["revision"]});
    server.member("mei").json("PUT", "/api/scenarios/desk", other).refused(409);
    assert_eq!(trial.read("../home/systems/desk.yaml"), source);
}

#[test]
fn the_admin_learns_only_how_many_members_depend_on_a_skill() {
    let trial = Trial::in_order([]);
    trial.write("../home/skills/sorting/SKILL.md", "---\nname: sorting\ndescription: Sorts.\n---\nSort well.");
    let server = trial.serve(&[]);
    server.member("jun");
    let system = json!({"source": "agents: {clerk: {skills: [sorting]}}"});
    server.member("mei").json("PUT", "/api/scenarios/private", system).ok();

    assert_eq!(
        server.get("/api/dependents?kind=skill&name=sorting").ok(),
        json!({"scenarios": [], "schedules": [], "default_scenario": false, "members": 1})
    );
}
