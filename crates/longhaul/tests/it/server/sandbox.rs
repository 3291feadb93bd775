//! What a member's commands can and cannot do.

use longhaul_testkit::call;
use serde_json::json;

use crate::support::*;

#[test]
fn a_member_s_commands_work_and_find_nothing_of_anybody_else_s() {
    let others =
        "../../../2 ../../home ../../../../server.db ../../../../../'工作 space' ../../../../../elsewhere /etc/shadow";
    let mut trial = Trial::in_order([
        shell(
            "git init -q . && echo 好 > a.txt && git add a.txt && git commit -qm a && git ls-files | sort && perl -e 'print 6 * 7'",
        ),
        shell(&format!("ls -d {others} 2>/dev/null; echo none")),
        shell("env; cat /proc/[0-9]*/environ /proc/[0-9]*/cmdline | tr '\\0' ' '"),
        call("shell", json!({"command": "touch left", "needs": "no_sandbox"})),
        call("shell", json!({"command": "touch left", "needs": "network"})),
        call("load_skill", json!({"name": "greet"})),
        shell(
            "sh ../../cache/longhaul-skills/*/greet/greet.sh; cat ../../../../../tools/note; touch ../made ../../../../../tools/made",
        ),
    ]);
    trial.variables.push(("DATABASE_URL", "OWNER-DATA".to_owned()));
    trial.write("../elsewhere/file", "");
    trial.write("../home/skills/greet/SKILL.md", "---\nname: greet\ndescription: Greets.\n---\nRun greet.sh.");
    trial.write("../home/skills/greet/greet.sh", "echo hello");
    trial.write("../tools/note", "shared");
    let server = trial.serve(&["--set", &format!("sandbox.readable={}", trial.root.path().join("tools").display())]);
    server.member("mei").items("/api/files");
    let jun = server.member("jun");
    jun.stopped(&jun.start(json!({"approve": "auto"})), "completed");

    let result = |step: usize| trial.provider.result(step);
    assert!(result(0).starts_with("a.txt\n42"), "{}", result(0));
    assert!(result(1).starts_with("none"), "{}", result(1));
    assert!(
        result(2).contains("PATH=") && !result(2).contains("OWNER-DATA") && !result(2).contains("--port"),
        "{}",
        result(2)
    );
    assert!(result(3).contains("sealed") && result(4).contains("sealed"));
    assert!(result(6).contains("hello\nshared"), "{}", result(6));
    assert_eq!(jun.items("/api/workspaces").len(), 1);
    assert!(!trial.path("../tools/made").exists());
}

#[test]
fn the_home_and_the_admin_s_workspace_stay_hidden_within_a_readable_folder() {
    let trial = Trial::in_order([shell("cd ../../../../..; ls -A tools home 工作* home/users")]);
    trial.write("SECRET", "");
    trial.write("../tools/note", "");
    let server = trial.serve(&["--set", &format!("sandbox.readable={}", trial.root.path().display())]);
    server.member("mei").items("/api/files");
    let jun = server.member("jun");
    jun.stopped(&jun.start(json!({})), "completed");
    let seen = trial.provider.result(0);
    assert!(seen.contains("home:\nusers\n\nhome/users:\n3\n\ntools:\nnote") && !seen.contains("SECRET"), "{seen}");
}

#[test]
fn a_link_named_git_does_not_turn_the_guard_on_another_repository() {
    let trial = Trial::in_order([shell("ln -s ../other/.git .git")]);
    trial.write("../other/.git/hooks/pre-commit", "theirs");
    trial.run(&[]);
    assert!(trial.path(".git").is_symlink());
    assert_eq!(trial.read("../other/.git/hooks/pre-commit"), "theirs");
}
