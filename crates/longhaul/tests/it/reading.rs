//! The one rule for what may be read, through file tools. `sandbox/` tries it on commands.

use longhaul_testkit::{call, say};
use serde_json::json;

use crate::support::*;

#[test]
fn a_file_in_the_user_s_home_is_one_question_which_always_remembers() {
    let list = call("list_files", json!({"path": "~/Documents"}));
    let search = call("grep", json!({"pattern": "owed", "path": "../Documents"}));
    let trial = Trial::in_order([list, read("~/Documents/tax.txt"), say("done"), search]);
    trial.write("../Documents/tax.txt", "owed: 12\n");
    trial.write("../Documents/.env", "owed=PRIVATE\n");

    let asked =
        trial.cli(&["run", "Go.", "--json", "--approve", "auto"]).ended("waiting").of_type("question")[0].clone();
    assert_eq!(asked["needs"], "read");
    assert!(asked["text"].as_str().unwrap().ends_with("Documents"));
    trial.cli(&["answer", "always"]).exited(0);
    assert!(trial.provider.result(1).contains("owed: 12"));

    trial.cli(&["run", "Again.", "--json"]).ended("completed");
    let found = trial.provider.result(3);
    assert!(found.contains("Documents/tax.txt"), "{found}");
    assert!(!found.contains("PRIVATE"), "{found}");
    trial.cli(&["trust", "--list"]).says("Documents");
}

#[test]
fn a_yes_opens_one_file_for_one_call() {
    let both = call("read_file", json!({"paths": ["../notes/a.txt", "../notes/b.txt"]}));
    let trial = Trial::in_order([both, read("../notes/a.txt")]);
    trial.write("../notes/a.txt", "FIRST");
    trial.write("../notes/b.txt", "SECOND");
    trial.cli(&["run", "Go.", "--json"]).ended("waiting");
    trial.cli(&["answer", "yes", "--json"]).ended("waiting");
    let result = trial.provider.result(0);
    assert!(result.contains("FIRST"), "{result}");
    assert!(!result.contains("SECOND"), "{result}");
}

#[test]
fn a_run_that_never_asks_is_refused_and_toolchains_need_no_question() {
    let trial =
        Trial::in_order([read("~/.bash_history"), read("~/.cargo/registry/lib.rs"), read("~/.cargo/credentials.toml")]);
    trial.write("../.bash_history", "PRIVATE");
    trial.write("../.cargo/registry/lib.rs", "pub fn sample() {}");
    trial.write("../.cargo/credentials.toml", "PRIVATE");
    trial.run(&[]);
    assert!(trial.provider.result(0).contains("sandbox.readable"));
    assert!(trial.provider.result(1).contains("pub fn sample"));
    assert!(!trial.provider.result(0).contains("PRIVATE"));
    assert!(!trial.provider.result(2).contains("PRIVATE"));
}

#[test]
fn no_setting_opens_keys_or_longhaul_s_own_variables() {
    let search = call("grep", json!({"pattern": "PRIVATE|PLAIN", "path": "~", "ignored": true}));
    let trial = Trial::in_order([search, read("/proc/self/environ"), read("~/.aws/credentials")]);
    trial.write("../.aws/credentials", "PRIVATE-1");
    trial.write("../home/note", "PRIVATE-2");
    trial.write("../letter.txt", "PLAIN-1");
    trial.run(&["sandbox.readable=/"]);
    assert!(trial.provider.result(0).contains("PLAIN-1"));
    let all: String = (0..3).map(|step| trial.provider.result(step)).collect();
    assert!(!all.contains("PRIVATE-"), "{all}");
    assert!(!all.contains("PATH="), "{all}");
}

#[test]
fn a_workspace_that_is_the_user_s_home_shows_documents_but_not_programs_data() {
    let mut trial = Trial::in_order([call("grep", json!({"pattern": "token", "ignored": true}))]);
    trial.variables.push(("HOME", trial.path("").to_string_lossy().into_owned()));
    for name in [".zsh_history", ".config/rclone/rclone.conf", "Library/Cookies/all"] {
        trial.write(name, "token PRIVATE");
    }
    trial.write("Documents/plan.txt", "token of thanks");
    trial.run(&[]);
    let found = trial.provider.result(0);
    assert!(found.contains("token of thanks"), "{found}");
    assert!(!found.contains("PRIVATE"), "{found}");
}

#[test]
fn keys_that_a_command_prints_are_masked_even_without_a_sandbox() {
    let trial = Trial::in_order([shell("cat api/.env deploy.pem")]);
    trial.write("api/.env", "PORT=3000\nDB_PASSWORD=hunter2\nexport CACHE='redis://app:PRIVATE@cache/0'\n");
    trial.write("deploy.pem", "-----BEGIN PRIVATE KEY-----\nPRIVATEbase64body\n-----END PRIVATE KEY-----\n");
    trial.run(&["sandbox.mode=off"]);
    let printed = trial.provider.result(0);
    assert!(printed.contains("PORT=3000"), "{printed}");
    assert!(["hunter2", "PRIVATE@", "base64body"].iter().all(|key| !printed.contains(key)), "{printed}");
}

#[test]
fn keys_in_git_s_history_and_in_its_remotes_are_masked() {
    let trial = Trial::in_order([shell("git log -p; git blame HEAD~ -- .env; git remote -v")]);
    trial.write(".env", "PORT=3000\nSTRIPE_KEY=PRIVATE-value\n");
    trial.write(
        "site.pem",
        "-----BEGIN PRIVATE KEY-----\nPRIVATE-first-line\nPRIVATE-second-line\n-----END PRIVATE KEY-----\n",
    );
    let commit = "git -c user.name=a -c user.email=a@b.test commit -qm a";
    let remote = "git remote add origin https://ci:PRIVATE-password@b.test/a";
    let history = format!("git init -q && git add -A && {commit} && git rm -q .env site.pem && {commit} && {remote}");
    assert!(trial.command("sh").args(["-c", &history]).status().unwrap().success());
    trial.run(&[]);
    let printed = trial.provider.result(0);
    assert!(printed.contains("+PORT=3000"), "{printed}");
    assert!(printed.contains("b.test/a"), "{printed}");
    assert!(!printed.contains("PRIVATE-"), "{printed}");
}

#[test]
fn a_settings_file_is_off_limits_only_if_it_has_a_login() {
    let trial = Trial::in_order([call("grep", json!({"pattern": "="}))]);
    trial.write("plain.env", "COLOUR=green\n");
    trial.write("prod.env", "DB_PASSWORD=PRIVATE\n");
    trial.write(".npmrc", "//registry.test/:_authToken=PRIVATE\n");
    trial.write(".aws/credentials", "id = PRIVATE\n");
    trial.run(&[]);
    let found = trial.provider.result(0);
    assert!(found.contains("green"), "{found}");
    assert!(!found.contains("PRIVATE"), "{found}");
}
