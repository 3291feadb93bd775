//! Key files in the workspace: what commands see in their place, and what git does with that.

use longhaul_testkit::say;

use super::{Case, GIT, WHOLE_WORKSPACE, cases};
use crate::support::*;

#[test]
fn keys_anywhere_in_the_project_are_covered_or_masked() {
    for case in cases() {
        let trial = Trial::in_order([]);
        trial.write("api/.env", "DB_PASSWORD=PRIVATE-password\n");
        trial.write("ops/deploy", "-----BEGIN OPENSSH PRIVATE KEY-----\nPRIVATE-key-material\n");
        trial.write("web/.env", "DEBUG=1\n");
        let commands = [
            "cat api/.env ops/*",
            "cat api/.env ops/* | rev",
            "echo PORT=80 >> web/.env && cp -r api copy && cat copy/.env",
        ];
        let results = case.run(&trial, &commands.map(String::from), &[WHOLE_WORKSPACE]);
        assert!(!results[0].contains("PRIVATE-"), "{case:?}: {}", results[0]);
        assert_eq!(results[1].contains("-ETAVIRP"), case.mechanism == "landlock", "{case:?}: {}", results[1]);
        assert!(results[2].contains("[secret]") && results[2].ends_with("[exit 0]"), "{case:?}: {}", results[2]);
    }
}

/// Runs a line as the user, outside the sandbox.
fn by_user(trial: &Trial, line: &str) -> String {
    let output = trial.command("sh").args(["-c", line]).output().unwrap();
    assert!(output.status.success(), "{output:?}");
    String::from_utf8(output.stdout).unwrap()
}

#[test]
fn keys_filled_into_a_tracked_file_reach_neither_commands_nor_commits() {
    let setups = [
        ("namespaces", "git init -q && chmod +x api/.env"),
        ("bubblewrap", "git init -q --object-format=sha256 && git config index.version 4"),
    ];
    for (mechanism, setup) in setups {
        let trial = Trial::in_order([]);
        trial.write("a.txt", "first\n");
        trial.write("api/.env", "API_KEY=\n");
        trial.write(".env.test", "API_KEY=for-tests\n");
        by_user(&trial, &format!("{setup} && git add -A && {GIT} commit -qm first"));
        trial.write("api/.env", "DB_PW=PRIVATE\n");
        trial.write(".env.test", "API_KEY=for-tests\nPORT=80\n");

        let commands = [
            "cat api/.env .env.test | rev".to_owned(),
            format!("git add -A && {GIT} commit -qam second && git show --format= --name-only"),
            "echo x > a.txt && git reset -q --hard && echo x > a.txt && git checkout -q .".to_owned(),
            format!("echo x > a.txt && {GIT} stash -q && git checkout -qb topic && git status --short"),
        ];
        let results = Case { mechanism, user: None }.run(&trial, &commands, &[]);
        assert!(results[0].ends_with("=YEK_IPA\nstset-rof=YEK_IPA\n08=TROP\n[exit 0]"), "{results:?}");
        assert!(!results[0].contains("ETAVIRP"), "{results:?}");
        assert!(results[1].ends_with("as `reads`.]\n.env.test\n[exit 0]"), "{results:?}");
        assert_eq!(results[2..], ["[exit 0]", "[exit 0]"], "{mechanism}");

        assert_eq!(trial.read("api/.env"), "DB_PW=PRIVATE\n");
        assert_eq!(by_user(&trial, "git status --short && git show HEAD:api/.env"), " M api/.env\nAPI_KEY=\n");
    }
}

#[test]
fn what_a_command_writes_into_a_key_file_stays_in_place_until_the_user_adds_a_key() {
    let writing = "echo JWT_SECRET=test >> .env.test; echo API_KEY=made-up > .env";
    let reading = "cat .env.test .env | rev";
    let trial = Trial::in_order([shell(writing), say("done"), shell(reading), say("done"), shell(reading)]);
    trial.write(".env.test", "API_KEY=for-tests\n");
    by_user(&trial, &format!("git init -q && git add -A && {GIT} commit -qm first"));
    let run = ["run", "Go.", "--json", "--approve", "auto"];
    trial.cli(&run).ended("completed");

    trial.cli(&run).ended("completed");
    assert_eq!(trial.provider.result(2), "stset-rof=YEK_IPA\ntset=TERCES_TWJ\npu-edam=YEK_IPA\n[exit 0]");

    by_user(&trial, "echo DB_PW=PRIVATE | tee -a .env .env.test");
    trial.cli(&run).ended("completed");
    let read = trial.provider.result(4);
    assert!(read.contains("stset-rof") && !read.contains("ETAVIRP"), "{read}");
}

#[test]
fn the_user_s_keys_do_not_become_a_command_s_own_by_being_moved() {
    let trial = Trial::in_order([shell("mv api web"), shell("rev */.env")]);
    trial.write("api/.env", "API_KEY=PRIVATE\n");
    trial.run(&["approve=auto"]);
    assert_eq!(trial.provider.result(1), "]terces[=YEK_IPA\n[exit 0]");
}

#[test]
fn git_in_a_script_passes_over_a_covered_file_and_the_model_learns_why_it_cannot_replace_one() {
    let trial = Trial::in_order([]);
    trial.write(".env", "API_KEY=\n");
    trial.write("undo.sh", "git reset -q --hard\n");
    by_user(&trial, &format!("git init -q && git add -A && {GIT} commit -qm first && git checkout -qb other"));
    by_user(&trial, &format!("echo PORT=80 >> .env && {GIT} commit -qam second && git checkout -q -"));
    trial.write(".env", "API_KEY=PRIVATE\n");

    let commands = ["sh undo.sh", "git merge other"].map(String::from);
    let results = Case { mechanism: "namespaces", user: None }.run(&trial, &commands, &[]);
    assert!(results[0].ends_with("give that path as `reads`.]\n[exit 0]"), "{results:?}");
    assert!(results[1].starts_with("[Git could not replace"), "{results:?}");
    assert_eq!(trial.read(".env"), "API_KEY=PRIVATE\n");
}

#[test]
fn a_masked_copy_is_not_committed_and_the_user_s_own_excludes_still_hold() {
    let trial = Trial::in_order([]);
    trial.write("../.gitconfig", "[core]\nexcludesFile = ~/ignore\n");
    trial.write("../ignore", "*.log");
    for name in [".env", "app [1]/.env", "a.log", "a.txt"] {
        trial.write(name, "API_KEY=PRIVATE\n");
    }
    let commands = ["git init -q && git add -A && git ls-files".to_owned()];
    let results = Case { mechanism: "namespaces", user: None }.run(&trial, &commands, &[]);
    assert_eq!(results, ["a.txt\n[exit 0]"]);
}

#[test]
fn landlock_asks_once_before_commands_that_could_read_keys() {
    let reading = "git diff --no-index /dev/null .env; git diff --no-index /dev/null customers/list";
    let trial = Trial::in_order([shell(reading), shell("touch first"), shell("touch second")]);
    trial.write(".env", "API_KEY=PRIVATE\n");
    trial.write("customers/list", "PRIVATE\n");
    trial.configure("hidden: [customers/]\nsandbox: {mechanism: landlock}");

    let waiting = trial.cli(&["run", "Go.", "--json", "--approve", "auto"]).ended("waiting");
    let asked = waiting.of_type("question")[0].clone();
    assert_eq!(asked["needs"], "read");
    assert!(asked.to_string().contains(r#"\".env\", \"customers\""#), "{asked}");
    assert!(!trial.path("first").exists());

    trial.cli(&["answer", "always"]).exited(0);
    assert!(trial.path("first").exists() && trial.path("second").exists());
    let read = trial.provider.result(0);
    assert_eq!(read.matches("Permission denied").count(), 2, "{read}");
}

#[test]
fn landlock_refuses_a_run_that_never_asks_only_once_there_is_a_key() {
    let trial = Trial::in_order([shell("echo API_KEY=made-up >> .env"), shell("touch second")]);
    trial.write(".env", "APP_NAME=MyShop\nAPI_URL=https://api.example.com/v2\nAUTH_ENABLED=true\n");
    trial.run(&["sandbox.mechanism=landlock"]);
    assert!(trial.read(".env").ends_with("made-up\n"));
    assert!(trial.provider.result(1).contains("add `.` to `sandbox.readable`"), "{}", trial.provider.result(1));
    assert!(!trial.path("second").exists());
}
