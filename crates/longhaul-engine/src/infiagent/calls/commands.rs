//! Translates the tools that run commands and Python.

use longhaul_tools::{Failure, quoted};
use serde_json::json;

use super::{Call, Translation, Translator};

/// Where `pip_install` puts packages. It stands for InfiAgent's virtual environment.
const PACKAGES: &str = ".packages";
/// Where `execute_code` runs, unless the call names a folder.
const CODE_FOLDER: &str = "code_run";

pub(super) const TRANSLATORS: &[(&str, Translator)] = &[
    ("execute_command", execute_command),
    ("execute_code", execute_code),
    ("pip_install", pip_install),
    ("manage_code_process", manage_process),
];

/// Runs `command` in the call's `working_dir`, and sends its output to the call's `output_file`.
///
/// A tool that has a `default_folder` also makes the folder that it runs in.
fn shell(call: &Call<'_>, command: &str, default_folder: Option<&str>) -> Translation {
    let mut line = command.to_owned();

    let working_dir = call.path("working_dir");
    let folder = working_dir.as_deref().or(default_folder).unwrap_or_default();
    if !matches!(folder, "" | ".") {
        let folder = quoted(&format!("./{folder}"));
        line = format!("cd {folder} || exit\n{line}");
        if default_folder.is_some() {
            line = format!("mkdir -p {folder} && {line}");
        }
    }

    if let Some(file) = call.path("output_file") {
        let (parent, _) = file.rsplit_once('/').unwrap_or_default();
        let parent = quoted(&format!("./{parent}"));
        let file = quoted(&format!("./{file}"));
        line = format!("mkdir -p {parent} && (\n{line}\n) > {file} 2>&1");
    }

    let background = call.given.is_true("background");
    let timeout = if background { None } else { call.given.number("timeout") };
    Ok(("shell", json!({"command": line, "timeout": timeout, "background": background})))
}

fn execute_command(call: &Call<'_>) -> Translation {
    shell(call, call.given.text("command").unwrap_or_default(), None)
}

fn execute_code(call: &Call<'_>) -> Translation {
    let file = call.path("file_path").unwrap_or_default();
    let mut command = format!("python3 {}", quoted_full_path(call, &file));
    if !call.given.is_false("use_venv") {
        command = format!("PYTHONPATH={} {command}", quoted_full_path(call, PACKAGES));
    }
    shell(call, &command, Some(CODE_FOLDER))
}

fn quoted_full_path(call: &Call<'_>, path: &str) -> String {
    quoted(&call.workspace.root().join(path).to_string_lossy())
}

fn pip_install(call: &Call<'_>) -> Translation {
    let packages: Vec<String> = call.given.list("packages").iter().map(|name| quoted(name)).collect();
    let command = format!("python3 -m pip install --target {PACKAGES} -- {}", packages.join(" "));
    Ok(("shell", json!({"command": command, "needs": "network", "timeout": call.given.number("timeout")})))
}

fn manage_process(call: &Call<'_>) -> Translation {
    let kills = call.given.text("action") == Some("kill");
    match call.given.text("process_id") {
        Some(id) if kills => Ok(("job", json!({"id": id, "action": "stop"}))),
        Some(id) => Ok(("job", json!({"id": id, "action": "peek"}))),
        None if kills => Err(Failure("Not done: give a `process_id`; `list` shows them.".to_owned())),
        None => Ok(("job", json!({"id": "", "action": "list"}))),
    }
}
