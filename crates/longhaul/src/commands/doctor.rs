//! `doctor`: checks the set-up, and prints what it finds.

use std::process::ExitCode;

use anyhow::Result;
use console::style;
use longhaul_engine::admin::{self, Finding, Level};

use crate::context::CliContext;
use crate::exit;
use crate::view::{self, sanitize};

pub(crate) async fn doctor(cli: &CliContext, flags: &[String], online: bool) -> Result<ExitCode> {
    let flags = cli.with_deployment(flags);
    let findings = admin::diagnose(&cli.home, &cli.workspace, &flags, online).await;
    if cli.json {
        view::print_json(&findings)?;
    } else {
        for finding in &findings {
            view::print_line(&finding_line(finding))?;
        }
    }
    Ok(exit::success_if(findings.iter().all(|finding| finding.level != Level::Problem)))
}

fn finding_line(finding: &Finding) -> String {
    let level = match finding.level {
        Level::Ok => style("ok").green(),
        Level::Note => style("note").yellow(),
        Level::Problem => style("problem").red().bold(),
    };
    format!("{level:<8} {:<17} {}", finding.topic, sanitize(&finding.text))
}
