//! `trust`, and the same question before a run.

use std::path::Path;
use std::process::ExitCode;

use anyhow::Result;
use longhaul_core::event::Consent;
use longhaul_engine::Config;
use serde_json::json;

use super::Place;
use crate::view;

fn listed(items: &[String]) -> String {
    items.iter().map(|item| format!("\n  {item}")).collect()
}

pub(super) fn trust(place: &Place, list: bool, revoke: bool) -> Result<ExitCode> {
    place.runtime()?;
    let config = place.config(&[])?;
    let (untrusted, grants) = (config.untrusted(), config.grants());
    if revoke {
        config.revoke()?;
        return place.acknowledge(
            "This folder is no longer trusted, and nothing is allowed in it for good.",
            &json!({"revoked": true}),
        );
    } else if !list {
        config.trust()?;
        let text = match untrusted {
            [] => "Nothing in this folder's settings is waiting for trust.".to_owned(),
            _ => format!("These are now in force, until they change:{}", listed(untrusted)),
        };
        return place.acknowledge(&text, &json!({"trusted": untrusted}));
    } else if place.json {
        return place.acknowledge("", &json!({"untrusted": untrusted, "granted": grants}));
    }
    let network = Vec::from_iter(grants.network.then(|| "yes".to_owned()));
    let sections = [
        ("Waiting for trust", untrusted),
        ("Trusted", &grants.trusted),
        ("Commands allowed", &grants.commands),
        ("Prefixes allowed", &grants.prefixes),
        ("Allowed outside the sandbox", &grants.unconfined),
        ("Sites and MCP tools allowed", &grants.outside),
        ("Reading allowed", &grants.readable),
        ("Network allowed", &network),
    ];
    for (title, items) in sections {
        view::print_text(&format!("{title}:{}", if items.is_empty() { " none".to_owned() } else { listed(items) }))?;
    }
    Ok(ExitCode::SUCCESS)
}

/// Asks whether to trust the folder, if its settings need that and there is someone to ask.
pub(crate) async fn offer_trust(place: &Place) -> Result<()> {
    offer_trust_in(place, &place.workspace).await
}

/// The same for a run's workspace, which may be another folder.
pub(super) async fn offer_trust_in(place: &Place, workspace: &Path) -> Result<()> {
    if !view::can_ask() || place.is_detached {
        return Ok(());
    }
    let config = Config::load(&place.home, workspace, &[place.with_deployment(&[])])?;
    if !config.awaits_answer() {
        return Ok(());
    }
    view::remark(&format!(
        "This folder's own settings would choose where your text goes, start programs or widen rights:{}\n\
         Say yes if they are yours, or you know who wrote them. Either answer holds until they change.",
        listed(config.untrusted())
    ));
    let answer = view::read_line("Trust them? yes or no:").await;
    match answer.and_then(|answer| Consent::parse(&answer)) {
        Some(Consent::Yes) => config.trust()?,
        Some(Consent::No(_)) => config.decline()?,
        _ => {}
    }
    Ok(())
}
