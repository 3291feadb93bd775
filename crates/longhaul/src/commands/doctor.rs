//! `doctor`.

use std::process::ExitCode;

use anyhow::Result;
use console::style;
use longhaul_engine::{Level, Runtime};

use super::Place;
use crate::view::{self, safe};

pub(crate) async fn doctor(place: &Place, flags: &[String], online: bool) -> Result<ExitCode> {
    let findings = Runtime::examine(&place.home, &place.workspace, &place.with_deployment(flags), online).await;
    if place.json {
        view::print_json(&findings)?;
    }
    for finding in findings.iter().filter(|_| !place.json) {
        let level = match finding.level {
            Level::Ok => style("ok").green(),
            Level::Note => style("note").yellow(),
            Level::Problem => style("problem").red().bold(),
        };
        view::print_line(&format!("{level:<8} {:<17} {}", finding.topic, safe(&finding.text)))?;
    }
    Ok(if findings.iter().any(|finding| finding.level == Level::Problem) {
        ExitCode::FAILURE
    } else {
        ExitCode::SUCCESS
    })
}
