//! Skills and memory.

use longhaul_testkit::{call, calls, say};
use serde_json::json;

use crate::many_agents::*;
use crate::support::*;

fn skill(name: &str, body: &str) -> String {
    format!("---\nname: {name}\ndescription: ABOUT-{name}\n---\n{body}\n")
}

#[test]
fn a_loaded_skill_lasts_across_checkpoints_until_it_is_unloaded() {
    let sums =
        |from: usize| (from..from + 6).map(|number| call("calculate", json!({"expression": number.to_string()})));
    let named = |tool: &str| [call(tool, json!({"name": "sorting"}))];
    let trial =
        Trial::in_order(named("load_skill").into_iter().chain(sums(0)).chain(named("unload_skill")).chain(sums(6)));
    trial.write(".agents/skills/sorting/SKILL.md", skill("sorting", "BODY-TEXT"));
    trial.write("../.agents/skills/sorting/SKILL.md", skill("sorting", "HIDDEN-BODY"));
    trial.write("../.agents/skills/shared/SKILL.md", skill("shared", ""));
    trial.run(&["context.checkpoint_every=2"]).says("has the same name");
    assert_has(&trial.provider.steps()[0].text(), &["- sorting: ABOUT-sorting", "- shared: ABOUT-shared"]);
    let copies: Vec<_> = trial.provider.steps().iter().map(|step| step.text().matches("BODY-TEXT").count()).collect();
    assert_eq!((copies[0], &copies[1..8], copies[14]), (0, &[1; 7][..], 0));
}

#[test]
fn a_skill_in_the_home_can_be_read_and_its_scripts_run_in_the_sandbox() {
    let trial = with_system("agents: {chief: {tools: [read, edit, shell], skills: [sorting]}}", |_, step, request| {
        let loaded = request.results().first().copied().unwrap_or_default();
        let from_folder = loaded.split("its folder, ").nth(1).unwrap_or_default();
        let folder = from_folder.split(',').next().unwrap();
        match step {
            0 => call("load_skill", json!({"name": "sorting"})),
            1 => calls([
                (
                    "read_file",
                    json!({"paths": [format!("{folder}/references/rules.md"), format!("{folder}/../../../../home/config.yaml")]}),
                ),
                ("grep", json!({"pattern": "RULE", "path": folder})),
                ("shell", json!({"command": format!("sh '{folder}/scripts/run.sh'")})),
                ("write_file", json!({"path": format!("{folder}/new"), "content": "x"})),
                ("load_skill", json!({"name": "other"})),
            ]),
            _ => say(&request.results().join("\n")),
        }
    });
    trial.write("../home/skills/sorting/SKILL.md", skill("sorting", "Run scripts/run.sh."));
    trial.write("../home/skills/sorting/references/rules.md", "RULE-TEXT");
    trial.write("../home/skills/sorting/scripts/run.sh", "echo RAN-$((1 + 1)) | tee ran");
    trial.write("../home/skills/other/SKILL.md", skill("other", ""));
    let result = trial.run(&[]).result();
    assert_has(
        &result,
        &[
            "It holds references/rules.md, scripts/run.sh",
            "==\nRULE-TEXT",
            "references/rules.md:1:RULE-TEXT",
            "RAN-2",
            "You have no skill other",
        ],
    );
    assert_eq!(result.matches("is outside the workspace").count(), 2, "{result}");
    assert!(!trial.shown("chief").contains("ABOUT-other"), "{result}");
}

#[test]
fn front_matter_is_read_as_people_write_it_and_a_skipped_skill_says_why() {
    let trial = Trial::without_model();
    let forms = [
        ("colon", "description: Reports: build and check them"),
        ("folded", "description: >\n  Reports: build and\n  check them"),
        ("literal", "description: |-\n  Reports: build and check them\nlicense: MIT"),
        ("quoted", "Description: 'Reports: build and check them'\nmetadata: {version: 1.0}"),
        ("mixed", "description: >-\n  Reports: build\n  and check them\ncompatibility: Needs: git"),
    ];
    for (name, front) in forms {
        trial.write(
            &format!(".agents/skills/{name}/skill.md"),
            format!("\u{feff}\n---\nname: {name}\n{front}\n--- \nBody").replace('\n', "\r\n"),
        );
    }
    trial.write(".agents/skills/mute/SKILL.md", "---\nname: mute\n---\nBody");
    trial.write(".agents/skills/bare/SKILL.md", "# Only a heading");
    trial.write(".agents/skills/empty/notes.md", "");
    let listed = trial.listing(&["skills"]);
    let descriptions: Vec<_> = listed["skills"].as_array().unwrap().iter().map(|skill| &skill["description"]).collect();
    assert_eq!(descriptions, ["Reports: build and check them"; 5]);
    trial
        .cli(&["skills"])
        .says("mute: it has no `description`")
        .says("does not start with front matter")
        .says("it has no SKILL.md");
    trial.cli(&["skills", "check", "colon"]).exited(0).says("not valid YAML (SKILL.md, line 3");
    trial.cli(&["skills", "check"]).exited(1).says("folded: no problems");
}

#[test]
fn skills_and_systems_install_from_a_folder_a_zip_a_repository_or_an_index() {
    let trial = Trial::without_model();
    for name in ["one", "two", "three"] {
        trial.write(&format!("shop/skills/{name}/SKILL.md"), skill(name, ""));
    }
    trial.write("shop/teams/desk/system.yaml", "include: [a.md]\nagents: {a: {}}");
    trial.write("shop/teams/desk/a.md", "Text");
    trial.write("shop/index.yaml", "third: skills/three\nescape: ../..");
    std::os::unix::fs::symlink("SKILL.md", trial.path("shop/skills/one/link")).unwrap();
    for command in ["init -q shop", "-C shop add -A", "-C shop commit -qm Shop"] {
        trial.git(command);
    }
    let shop = format!("file://{}", trial.path("shop").display());
    let zip = |name: &str, entry: &str| {
        let mut archive = zip::ZipWriter::new(std::fs::File::create(trial.path(name)).unwrap());
        archive.start_file(entry, zip::write::SimpleFileOptions::default()).unwrap();
        std::io::Write::write_all(&mut archive, skill("zipped", "").as_bytes()).unwrap();
    };
    zip("good.zip", "outer\\zipped\\SKILL.md");
    zip("bad.zip", "../SKILL.md");
    let add = |arguments: &[&str]| trial.cli(&[&["skills", "add"], arguments].concat());
    add(&["shop/skills/one"]).exited(0);
    add(&[&format!("{shop}#skills/one")]).exited(1).says("--force");
    add(&[&shop]).exited(1).says("one, three, two");
    add(&["good.zip", "--here"]).exited(0);
    add(&["bad.zip"]).exited(1).says("leads out of the folder");
    add(&["two"]).exited(1).says("--index");
    trial.configure(&format!("index: {}", json!(shop)));
    for name in ["two", "third"] {
        add(&[name]).exited(0);
    }
    add(&["escape"]).exited(1).says("has no ../..");
    add(&[&shop, "--all", "--force"]).exited(0);
    trial.cli(&["systems", "add", "desk"]).exited(0);
    trial.cli(&["systems", "check", "desk"]).exited(0);
    trial.cli(&["skills", "remove", "zipped"]).exited(1).says("add --here");
    trial.cli(&["skills", "remove", "../systems"]).exited(1);
    trial.cli(&["skills", "remove", "two"]).exited(0);
    let listed = trial.listing(&["skills"]);
    let names: Vec<_> = listed["skills"].as_array().unwrap().iter().map(|skill| &skill["name"]).collect();
    assert_eq!(names, ["one", "three", "zipped"]);
    assert!(trial.home().join("skills/one/link").symlink_metadata().unwrap().is_file());
    std::os::unix::fs::symlink("../../index.yaml", trial.path("shop/skills/one/out")).unwrap();
    add(&["shop/skills/one", "--force"]).exited(1).says("out is a link");
    trial.cli(&["systems", "remove", "desk"]).exited(0);
}

#[test]
fn notes_are_files_that_are_found_by_title_read_on_demand_and_written_with_approval() {
    let note = |name: &str, content: &str, scope: &str| {
        call("write_memory", json!({"name": name, "content": content, "scope": scope}))
    };
    let search = |query: &str| call("search_memory", json!({"query": query}));
    let trial = Trial::in_order([
        note("发票规则", "# 发票按月归档\nNOTE-BODY", "workspace"),
        note("tone", "# Answers stay short", "user"),
        note("../escape", "x", "workspace"),
        search("归档 answers"),
        search("euros"),
        call("read_memory", json!({"name": "发票规则"})),
        note("发票规则", "", "workspace"),
    ]);
    trial.write(".agents/memory/Money.MD", "\u{feff}\r\n# Currency\r\nAmounts are in euros.\r\n");
    trial.start(&["approve=ask"]).finish().ended("waiting").says("+NOTE-BODY");
    trial.cli(&["answer", "auto", "--json"]).ended("waiting").says("for all your workspaces");
    trial.cli(&["answer", "yes", "--json"]).ended("completed");
    assert_eq!(trial.read("../home/memory/tone.md"), "# Answers stay short\n");
    assert_has(&trial.provider.result(2), &["plain file name"]);
    assert_eq!(trial.provider.result(3), "发票规则: 发票按月归档\ntone (the user's): Answers stay short\n");
    assert_has(&trial.provider.result(4), &["the text of these", "Money: Currency"]);
    assert!(trial.provider.result(5).contains("NOTE-BODY"));
    assert!(!trial.path(".agents/memory/发票规则.md").exists());
}

#[test]
fn a_note_that_a_person_has_edited_is_replaced_only_once_it_is_read_again() {
    for (scope, file) in [("workspace", ".agents/memory/n.md"), ("user", "../home/memory/n.md")] {
        let read = || call("read_memory", json!({"name": "n"}));
        let write = |text: &str| call("write_memory", json!({"name": "n", "content": text, "scope": scope}));
        let trial = Trial::in_order([read(), write("one"), read(), write("two"), write("three")]);
        trial.write(file, "old");
        trial.start(&["budget.requests=1"]).finish().ended("budget_exhausted");
        trial.write(file, "edited");
        trial.resume(&["--set", "budget.requests="]).ended("completed");
        assert!(trial.provider.result(1).contains("has changed"));
        assert!(trial.provider.result(2).contains("edited"));
        assert_eq!(trial.read(file), "three\n");
    }
}
