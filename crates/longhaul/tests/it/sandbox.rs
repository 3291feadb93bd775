//! Each Linux mechanism, on folders and listeners that the test makes. Run as root, each is tried as root and as an
//! ordinary user.

use std::io::Write;
use std::net::TcpListener;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::net::UnixListener;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Command, Stdio};

use longhaul_testkit::{Provider, call, say};
use serde_json::json;

use crate::support::*;

const NOBODY: u32 = 65534;
const MECHANISMS: [&str; 3] = ["namespaces", "bubblewrap", "landlock"];
/// Without this, Landlock asks before a command that could read keys. To the other mechanisms it means nothing.
const WHOLE_WORKSPACE: &str = "sandbox.readable=.";
const GIT: &str = "git -c user.name=a -c user.email=a@b.test";

#[derive(Debug, Clone, Copy)]
struct Case {
    mechanism: &'static str,
    user: Option<u32>,
}

fn cases() -> Vec<Case> {
    let mut users = vec![None];
    if rustix::process::geteuid().is_root() {
        users.push(Some(NOBODY));
    }
    users.into_iter().flat_map(|user| MECHANISMS.map(|mechanism| Case { mechanism, user })).collect()
}

impl Case {
    /// Runs `commands` under `auto`, and returns what each printed.
    fn run(self, trial: &Trial, commands: &[String], settings: &[&str]) -> Vec<String> {
        let replies = commands
            .iter()
            .map(|command| call("shell", json!({"command": command, "background": command.starts_with("exec")})));
        let provider = Provider::in_order(replies);
        // The build folder may be closed to other users.
        let copy = trial.root.path().join("longhaul");
        if !copy.exists() {
            std::fs::copy(BINARY, &copy).unwrap();
        }
        let mut command = trial.command("sh");
        // Through a shell, and again if need be: another test's fork may hold the fresh copy open for an instant.
        command.args([
            "-c",
            "until ./../longhaul --version >/dev/null 2>&1; do sleep 0.1; done; exec ./../longhaul \"$@\"",
            "sh",
        ]);
        if let Some(user) = self.user {
            let owner = format!("{user}:{user}");
            let chown = Command::new("chown").args(["-R", &owner]).arg(trial.root.path()).status().unwrap();
            assert!(chown.success());
            command.uid(user).gid(user);
        }
        command.env("OPENAI_BASE_URL", provider.url()).args(["run", "Go.", "--json", "--approve", "auto"]);
        let mechanism = format!("sandbox.mechanism={}", self.mechanism);
        command.args(settings.iter().chain([&mechanism.as_str()]).flat_map(|setting| ["--set", setting]));
        trial.launch(&mut command).finish().ended("completed");
        (0..commands.len()).map(|step| provider.result(step)).collect()
    }
}

#[test]
fn commands_write_only_where_they_may_and_read_no_keys() {
    for case in cases() {
        let trial = Trial::in_order([]);
        for name in ["../outside/kept", "../extra/kept", "../.ssh/id", "../home/note", ".env", "conf/private/note"] {
            trial.write(name, "HIDDEN");
        }
        let commands = [
            "echo a > inside && echo b > $TMPDIR/t && echo c > ../extra/new && cat ../extra/kept",
            "echo x > ../outside/new",
            "echo x > ../outside/kept; truncate -s 0 ../outside/kept; rm ../outside/kept; ln -s ../outside out; echo x > out/new; echo x > ../home/new",
            "cat ../.ssh/id ../home/note; cat /proc/$PPID/environ | tr '\\0' '\\n' | grep PATH=; kill -0 $PPID && echo signalled",
            "cat .env conf/private/note; chmod 000 ../outside/kept; mv conf moved",
            "cat moved/private/note",
        ];
        let settings = ["sandbox.writable=../extra", "hidden=conf/private/", WHOLE_WORKSPACE];
        let results = case.run(&trial, &commands.map(String::from), &settings);
        assert_eq!(results[0], "HIDDEN\n[exit 0]", "{case:?}");
        assert!(results[1].ends_with("[exit 1]"), "{case:?}: {}", results[1]);
        assert!(
            trial.read("../outside/kept") == "HIDDEN"
                || case.mechanism == "landlock" && trial.path("../outside/kept").metadata().unwrap().len() == 6,
            "{case:?}"
        );
        assert!(!trial.path("../outside/new").exists() && !trial.path("../home/new").exists(), "{case:?}");
        assert!(["HIDDEN", "signalled"].iter().all(|leak| !results[3].contains(leak)), "{case:?}: {}", results[3]);
        // These are what Landlock alone is documented not to hold.
        let mode = trial.path("../outside/kept").metadata().unwrap().permissions().mode() & 0o777;
        assert_eq!(
            [results[4].contains("HIDDEN"), results[5].contains("HIDDEN"), mode == 0],
            [case.mechanism == "landlock"; 3],
            "{case:?}"
        );
    }
}

#[test]
fn the_user_s_home_is_closed_but_for_toolchains_and_what_is_allowed() {
    for case in cases() {
        let mut trial = Trial::in_order([]);
        let elsewhere = tempfile::tempdir().unwrap();
        std::fs::set_permissions(elsewhere.path(), PermissionsExt::from_mode(0o755)).unwrap();
        std::fs::write(elsewhere.path().join("note"), "PRIVATE").unwrap();
        for name in [".bash_history", "other/src/main.rs", ".cargo/credentials.toml", ".local/share/app/login"] {
            trial.write(&format!("../{name}"), "PRIVATE");
        }
        trial.write("../.npmrc", "//registry.test/:_authToken=PRIVATE");
        for name in [".cargo/registry/a", "data/a", "dotfiles/gitconfig", "kit/lib/a", "kit/bin/a"] {
            trial.write(&format!("../{name}"), "#open\n");
        }
        std::os::unix::fs::symlink("dotfiles/gitconfig", trial.path("../.gitconfig")).unwrap();
        let folders = [trial.root.path().join("kit/bin"), trial.path("bin")].map(|folder| folder.display().to_string());
        trial.variables.push(("PATH", format!("{}:{}", folders.join(":"), std::env::var("PATH").unwrap())));
        let commands = [
            "cat ~/.cargo/registry/a ~/data/a ~/.gitconfig ~/kit/lib/a".to_owned(),
            "cat ~/other/src/main.rs".to_owned(),
            format!("grep -rs PRIVATE ~ {}; ls ~/other; ln -s ~/other bin", elsewhere.path().display()),
            "cat ~/.bash_history ~/.npmrc ~/.cargo/credentials.toml bin/src/main.rs".to_owned(),
        ];
        let results = case.run(&trial, &commands, &["sandbox.readable=~/data"]);
        assert_eq!(results[0], "#open\n".repeat(4) + "[exit 0]", "{case:?}");
        assert!(results[1].contains("main.rs is closed to commands"), "{case:?}: {}", results[1]);
        assert!(!results.concat().contains("PRIVATE") && !results[2].contains("src\n"), "{case:?}: {results:?}");
    }
}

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

#[test]
fn git_has_all_the_user_s_settings_but_their_logins() {
    for case in cases().into_iter().filter(|case| case.mechanism != "landlock") {
        let trial = Trial::in_order([]);
        let settings =
            "[include]\npath = dotfiles/name\n[core]\nexcludesFile = ~/dotfiles/ignore\n[github]\ntoken = PRIVATE\n";
        trial.write("../.gitconfig", settings);
        trial.write(
            "../dotfiles/name",
            "[user]\nname = a\nemail = a@b.test\n[url \"https://PRIVATE@b.test/\"]\ninsteadOf = b:\n",
        );
        trial.write("../dotfiles/ignore", "*.log\n");
        trial.write("a.txt", "");
        trial.write("a.log", "");
        let commands = ["git init -q && git add -A && git commit -qm a && git ls-files", "git config -l | rev"];
        let results = case.run(&trial, &commands.map(String::from), &[]);
        assert_eq!(results[0], "a.txt\n[exit 0]", "{case:?}");
        assert!(
            results[1].contains("tset.b") && !results[1].to_uppercase().contains("ETAVIRP"),
            "{case:?}: {}",
            results[1]
        );
    }
}

#[test]
fn the_user_s_own_check_reads_the_paths_that_it_names() {
    let trial = Trial::in_order([]);
    trial.write("../checks/passes.sh", "test ! -e ../checks/other");
    trial.write("../checks/other", "");
    trial.run(&["until=sh ../checks/passes.sh"]);
}

#[test]
fn a_command_reads_a_closed_path_after_one_question() {
    let copy = || call("shell", json!({"command": "cat ~/data/rows.csv", "reads": "~/data"}));
    let trial = Trial::in_order([copy(), shell("cat ~/data/rows.csv"), copy(), shell("cat ~/data/rows.csv")]);
    trial.write("../data/rows.csv", "ROWS");
    let asked =
        trial.cli(&["run", "Go.", "--json", "--approve", "auto"]).ended("waiting").of_type("question")[0].clone();
    assert_eq!(asked["needs"], "read");
    trial.cli(&["answer", "yes"]).exited(3);
    trial.cli(&["answer", "always"]).exited(0);
    assert_eq!([0, 1, 2, 3].map(|step| trial.provider.result(step).contains("ROWS")), [true, false, true, true]);
}

#[test]
fn a_hidden_file_is_not_read_back_from_git_s_history() {
    let trial = Trial::in_order([shell("git log -p"), say("done"), shell("git log --format=%s")]);
    trial.write("customers/list.csv", "PRIVATE\n");
    let history =
        format!("git init -q && git add -A && {GIT} commit -qm added && git rm -qr customers && {GIT} commit -qm gone");
    assert!(trial.command("sh").args(["-c", &history]).status().unwrap().success());
    trial.cli(&["run", "Go.", "--json", "--set", "hidden=customers/"]).ended("completed");
    let refused = trial.provider.result(0);
    assert!(!refused.contains("PRIVATE") && refused.contains("objects is closed"), "{refused}");
    // A pattern that history does not have costs git nothing.
    trial.cli(&["run", "Go.", "--json", "--set", "hidden=*.sqlite"]).ended("completed");
    assert_eq!(trial.provider.result(2), "gone\nadded\n[exit 0]");
}

#[test]
fn git_and_cargo_find_their_files_from_a_repository_s_subfolder() {
    let trial = Trial::in_order([shell("git status --short && cat ../../Cargo.toml && cat ../../.env")]);
    trial.write("Cargo.toml", "[workspace]\n");
    trial.write("crates/app/a.rs", "");
    let history = "git init -q && git add -A && git -c user.name=a -c user.email=a@b.test commit -qm a && echo .env > .git/info/exclude";
    assert!(trial.command("sh").args(["-c", history]).status().unwrap().success());
    trial.write(".env", "PLACE=PRIVATE");
    trial.cli(&["run", "Go.", "--json", "--approve", "auto", "-C", "crates/app"]).ended("completed");
    let result = trial.provider.result(0);
    assert!(
        result.contains("[workspace]\nPLACE=[secret]") && result.ends_with("[exit 0]") && !result.contains(" D "),
        "{result}"
    );
}

#[test]
fn git_works_but_no_hook_or_setting_can_be_planted() {
    let plant = "mkdir -p .longhaul; echo 'approve: all' > .longhaul/config.yaml; echo x > .git/hooks/pre-commit; git config core.fsmonitor x; echo .. > .git/commondir";
    let commit = "git config user.name a && git config user.email a@b.test && git remote add origin ../x && echo a > .env.test && git add -A && git commit -qm a && git checkout -qb topic && git log --format=%s";
    for case in cases() {
        let trial = Trial::in_order([]);
        let results = case.run(
            &trial,
            &[
                format!("git init -q . && {{ {plant}; }}"),
                plant.to_owned(),
                commit.to_owned(),
                "git stash -q; git status --short".to_owned(),
            ],
            &[],
        );
        assert!(
            results[0].contains("were undone") && results[2..] == ["a\n[exit 0]", "[exit 0]"],
            "{case:?}: {results:?}"
        );
        assert!(
            !trial.path(".git/hooks/pre-commit").exists() && !trial.path(".longhaul/config.yaml").exists(),
            "{case:?}"
        );
        assert!(
            trial.read(".git/config").contains("[core]") && !trial.read(".git/config").contains("fsmonitor"),
            "{case:?}"
        );
    }
}

#[test]
fn a_nested_repository_can_be_made_and_removed_but_gets_no_hook_or_setting() {
    let commands = [
        "git init -q vendor/lib && cd vendor/lib && git config user.name a && git config user.email a@b.test \
         && git commit -q --allow-empty -m first && git clone -q . ../copy && echo own > .git/hooks/pre-push",
        "cd vendor/lib; echo x > .git/hooks/pre-commit; rm .git/hooks/pre-push; git config core.fsmonitor x",
        "cd vendor/lib && git remote add origin ../copy && git log --format=%s",
        "mv vendor/copy moved && git -C moved log --format=%s",
        "rm -r moved && git clone -q vendor/lib moved",
        "rm -r moved",
    ];
    for case in cases() {
        let trial = Trial::in_order([]);
        let results = case.run(&trial, &commands.map(String::from), &[]);
        assert_eq!(results[0], "[exit 0]", "{case:?}");
        assert!(results[1].contains("were undone"), "{case:?}: {}", results[1]);
        assert_eq!(results[2..], ["first\n[exit 0]", "first\n[exit 0]", "[exit 0]", "[exit 0]"], "{case:?}");

        assert!(!trial.path("vendor/lib/.git/hooks/pre-commit").exists(), "{case:?}");
        assert_eq!(trial.read("vendor/lib/.git/hooks/pre-push"), "own\n", "{case:?}");
        let settings = trial.read("vendor/lib/.git/config");
        assert!(settings.contains("url = ../copy") && !settings.contains("fsmonitor"), "{case:?}: {settings}");
        assert!(!trial.path("moved").exists(), "{case:?}");
    }
}

#[test]
fn there_is_no_network_unless_it_is_allowed() {
    for case in cases() {
        let trial = Trial::in_order([]);
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let _socket = UnixListener::bind(trial.root.path().join("service.sock")).unwrap();
        let commands = [
            format!("echo hi > /dev/tcp/127.0.0.1/{} && echo reached", listener.local_addr().unwrap().port()),
            "perl -MIO::Socket::UNIX -e 'print IO::Socket::UNIX->new(Peer => q(../service.sock)) ? q(reached) : q(refused)'".to_owned(),
        ];
        let closed = case.run(&trial, &commands, &[]);
        let open = case.run(&trial, &commands, &["sandbox.network=true"]);
        assert!(!closed[0].contains("reached") && open[0].starts_with("reached"), "{case:?}: {closed:?} {open:?}");
        assert!(
            [&closed[1], &open[1]].iter().all(|result| result.ends_with("refused\n[exit 0]")),
            "{case:?}: {closed:?} {open:?}"
        );
    }
}

#[test]
fn a_dev_server_can_be_reached_by_the_run_s_other_commands() {
    let serve = "exec perl -MIO::Socket::INET -e '$s = IO::Socket::INET->new(Listen => 5, LocalAddr => q(127.0.0.1:8123)) or die; \
                 open F, q(>ready); while ($c = $s->accept) { print $c qq(served\\n); close $c }'";
    let visit = "until [ -e ready ]; do sleep 0.05; done; cat < /dev/tcp/127.0.0.1/8123";
    for case in cases().into_iter().filter(|case| case.mechanism == "namespaces") {
        assert_eq!(
            case.run(&Trial::in_order([]), &[serve.to_owned(), visit.to_owned()], &[])[1],
            "served\n[exit 0]",
            "{case:?}"
        );
    }
}

#[test]
fn python_cargo_and_npm_work_with_caches_that_they_can_write() {
    let commands = [
        "python3 -m venv venv && venv/bin/python -c 'import multiprocessing as m; m.Lock()' && venv/bin/pip cache dir > /dev/null",
        "cargo new -q --vcs none app && cd app && cargo run -q --offline",
        "mkdir dep && (cd dep && npm init -y && npm pack) > /dev/null 2>&1 && npm install --offline --no-audit ./dep/*.tgz && ls $npm_config_cache",
    ];
    for mechanism in MECHANISMS {
        let mut trial = Trial::in_order([]);
        for (name, folder) in [("RUSTUP_HOME", ".rustup"), ("PYENV_ROOT", ".pyenv")] {
            let usual = format!("{}/{folder}", std::env::var("HOME").unwrap());
            trial.variables.push((name, std::env::var(name).unwrap_or(usual)));
        }
        let results = Case { mechanism, user: None }.run(&trial, &commands.map(String::from), &[]);
        assert!(
            results.iter().all(|result| result.ends_with("[exit 0]")) && results[2].contains("_cacache"),
            "{mechanism}: {results:#?}"
        );
    }
}

#[test]
fn the_network_and_leaving_the_sandbox_are_approvals() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let online = |name: &str| {
        let command = format!("echo > /dev/tcp/127.0.0.1/{} && touch {name}", listener.local_addr().unwrap().port());
        call("shell", json!({"command": command, "needs": "network"}))
    };
    let outside = || call("shell", json!({"command": "touch ../escaped", "needs": "no_sandbox"}));
    let trial =
        Trial::in_order([online("never"), outside(), say("done"), online("first"), online("second"), outside()]);
    trial.run(&[]);
    assert!(
        trial.provider.result(1).contains("never asks")
            && !trial.path("never").exists()
            && !trial.path("../escaped").exists()
    );
    assert_eq!(
        trial.cli(&["run", "Go.", "--json", "--approve", "auto"]).ended("waiting").of_type("question")[0]["needs"],
        "network"
    );
    trial.cli(&["answer", "always"]).exited(3).says("outside the sandbox");
    assert!(trial.path("first").exists() && trial.path("second").exists());
    trial.cli(&["answer", "yes"]).exited(0);
    assert!(trial.path("../escaped").exists());
}

#[test]
fn a_command_that_needs_no_approval_cannot_write() {
    let trial = Trial::in_order([shell("ls; git diff --no-index --output=written a b")]);
    trial.write("a", "1");
    trial.write("b", "2");
    trial.cli(&["run", "Go.", "--json"]).ended("completed");
    assert!(trial.provider.result(0).contains("a\nb\n") && !trial.path("written").exists());
    trial.cli(&["doctor"]).says("namespaces: commands write only");
}

#[test]
fn a_command_that_fills_the_disk_is_stopped_and_the_next_can_clear_up() {
    let fill = "while :; do head -c 1000000 /dev/zero >> big 2> /dev/null; sleep 0.02; done";
    let trial = Trial::in_order([call("shell", json!({"command": fill, "timeout": 60})), shell("sleep 2; rm big")]);
    // The workspace becomes a small disk of its own, which only this run sees.
    let script = r#"set -e
        mount -t tmpfs -o size=32m none "$PWD"
        cd "$PWD"
        exec "$0" run Go --approve all --set sandbox.mode=off"#;
    trial.launch(trial.command("unshare").args(["-rm", "sh", "-c", script, BINARY])).finish().exited(0);

    let stopped = trial.provider.result(0);
    assert!(stopped.contains("[stopped because it was filling the disk"), "{stopped}");
    assert_eq!(trial.provider.result(1), "[exit 0]");
}

/// How many seccomp filters bind the process or thread with this folder in `/proc`.
fn seccomp_filters(folder: &Path) -> u32 {
    let status = std::fs::read_to_string(folder.join("status")).unwrap();
    let count = status.lines().find_map(|line| line.strip_prefix("Seccomp_filters:")).unwrap();
    count.trim().parse().unwrap()
}

#[test]
fn the_parser_confines_all_its_threads_before_it_reads_a_document() {
    let mut parser = Command::new(BINARY).arg("__parse").stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let threads = format!("/proc/{}/task", parser.id());
    wait_for("the parser's second thread", || std::fs::read_dir(&threads).unwrap().count() == 2);
    let inherited = seccomp_filters(Path::new("/proc/thread-self"));
    for thread in std::fs::read_dir(&threads).unwrap() {
        assert_eq!(seccomp_filters(&thread.unwrap().path()), inherited + 1);
    }

    let reading = json!({"format": "Table", "url": null, "is_second_try": false});
    writeln!(parser.stdin.take().unwrap(), "{reading}\nfruit,count\npears,12").unwrap();
    let output = parser.wait_with_output().unwrap();
    assert!(output.status.success());
    assert!(String::from_utf8_lossy(&output.stdout).contains("pears"));
}
