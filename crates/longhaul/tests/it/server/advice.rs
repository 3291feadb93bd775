//! The engine's advice reaches the console in the console's terms.

use std::path::{Path, PathBuf};

use longhaul_core::yaml;

/// What shows that a message speaks of the command line.
const SIGNS: [&str; 7] = ["`longhaul ", ": longhaul ", " --set ", " --model", " --system", " --agent", " --drop-"];

/// The engine's files whose messages only a terminal or a phone shows.
const NOT_FOR_THE_CONSOLE: [&str; 7] = [
    "admin/ask",
    "admin/phone",
    "admin/prices.rs",
    "admin/replay.rs",
    "api/reading.rs",
    "notify",
    // It tells the model, too, what fires a schedule.
    "tools/schedules.rs",
];

fn sources(folder: &Path) -> Vec<PathBuf> {
    let mut files = Vec::new();
    for entry in std::fs::read_dir(folder).unwrap() {
        let path = entry.unwrap().path();
        if path.is_dir() {
            files.extend(sources(&path));
        } else {
            files.push(path);
        }
    }
    files
}

/// The lines of code in `file`, with each string that is continued on one line.
fn code_lines(file: &Path) -> Vec<String> {
    let mut code = String::new();
    for line in std::fs::read_to_string(file).unwrap().lines().map(str::trim) {
        if let Some(start) = line.strip_suffix('\\') {
            code.push_str(start);
        } else if !line.starts_with("//") {
            code.push_str(line);
            code.push('\n');
        }
    }
    code.lines().map(|line| line.replace("\\n", "\n")).collect()
}

#[test]
fn all_advice_for_a_terminal_has_a_wording_for_the_console() {
    let crates = Path::new(env!("CARGO_MANIFEST_DIR")).join("..");
    let table = std::fs::read_to_string(crates.join("longhaul-server/data/advice.yaml")).unwrap();
    let phrases: Vec<(String, String)> = yaml::parse("advice.yaml", &table).unwrap();

    let engine = crates.join("longhaul-engine/src");
    let mut files = sources(&engine);
    files.retain(|file| !NOT_FOR_THE_CONSOLE.iter().any(|path| file.starts_with(engine.join(path))));
    files.extend(sources(&crates.join("longhaul-core/src")));

    let mut left = Vec::new();
    for mut line in files.iter().flat_map(|file| code_lines(file)) {
        for (phrase, _) in &phrases {
            let (start, _) = phrase.split_once('*').unwrap_or((phrase.as_str(), ""));
            line = line.replace(start, "");
        }
        if SIGNS.iter().any(|sign| line.contains(sign)) {
            left.push(line);
        }
    }
    assert!(left.is_empty(), "Add these to the server's data/advice.yaml: {left:#?}");
}
