//! `add` and `remove`, which `skills` and `systems` share.

use std::process::ExitCode;

use anyhow::Result;
use longhaul_engine::admin::{Config, Install, PackageKind};
use serde_json::json;

use crate::args::PackageAction;
use crate::context::CliContext;

pub(super) fn package(cli: &CliContext, config: &Config, kind: PackageKind, action: PackageAction) -> Result<ExitCode> {
    match action {
        PackageAction::Add { source, only, all, index, here, force } => {
            // The command line does not accept `--all` together with `--only`.
            let only = if all { Some("*".to_owned()) } else { only };
            let installed = config.install(kind, &Install { source, only, index, here, replace: force })?;
            let lines: Vec<String> = installed.iter().map(|path| format!("Installed {}", path.display())).collect();
            cli.acknowledge(&lines.join("\n"), &json!({"installed": installed}))
        }
        PackageAction::Remove { name, here } => {
            let removed = config.uninstall(kind, &name, here)?;
            cli.acknowledge(&format!("Removed {}", removed.display()), &json!({"removed": removed}))
        }
    }
}
