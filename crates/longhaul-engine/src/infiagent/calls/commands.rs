//! The tools that run commands and Python.

use longhaul_tools::{Failure, quoted};
use serde_json::json;

use super::{Call, Translation, Translator};

/// Where `pip_install` puts packages. It stands for InfiAgent's virtual environment.
const PACKAGES: &str = ".packages";
const CODE_FOLDER: &str = "code_run";

impl Call<'_> {
    /// `usual` is the folder to run in where the call names none. With one, the folder is made if it is missing.
    fn command(&self, command: &str, usual: Option<&str>) -> Translation {
        let folder = self.path("working_dir").or(usual.map(str::to_owned));
        let mut line = command.to_owned();
        if let Some(folder) = folder.filter(|folder| !["", "."].contains(&folder.as_str())) {
            let folder = quoted(&format!("./{folder}"));
            let making = if usual.is_some() { format!("mkdir -p {folder} && ") } else { String::new() };
            line = format!("{making}cd {folder} || exit\n{line}");
        }
        if let Some(file) = self.path("output_file") {
            let folder = quoted(&format!("./{}", file.rsplit_once('/').map_or("", |(folder, _)| folder)));
            line = format!("mkdir -p {folder} && (\n{line}\n) > {} 2>&1", quoted(&format!("./{file}")));
        }
        let background = self.given.is("background");
        Ok((
            "shell",
            json!({"command": line, "timeout": self.given.number("timeout").filter(|_| !background), "background": background}),
        ))
    }
}

pub(super) const TRANSLATORS: &[(&str, Translator)] = &[
    ("execute_command", |call| call.command(call.given.text("command").unwrap_or_default(), None)),
    ("execute_code", |call| {
        let whole = |path: &str| quoted(&call.workspace.root().join(path).to_string_lossy());
        let packages =
            if call.given.is_not("use_venv") { String::new() } else { format!("PYTHONPATH={} ", whole(PACKAGES)) };
        let file = whole(&call.path("file_path").unwrap_or_default());
        call.command(&format!("{packages}python3 {file}"), Some(CODE_FOLDER))
    }),
    ("pip_install", |call| {
        let packages = Vec::from_iter(call.given.list("packages").iter().map(|name| quoted(name))).join(" ");
        Ok((
            "shell",
            json!({"command": format!("python3 -m pip install --target {PACKAGES} -- {packages}"), "needs": "network", "timeout": call.given.number("timeout")}),
        ))
    }),
    ("manage_code_process", |call| match (call.given.text("action"), call.given.text("process_id")) {
        (Some("kill"), Some(id)) => Ok(("job", json!({"id": id, "action": "stop"}))),
        (Some("kill"), None) => Err(Failure("Not done: give a `process_id`; `list` shows them.".to_owned())),
        (_, Some(id)) => Ok(("job", json!({"id": id, "action": "peek"}))),
        (_, None) => Ok(("job", json!({"id": "", "action": "list"}))),
    }),
];
