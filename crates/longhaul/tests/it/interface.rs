//! What programs are written against. An addition is recorded with `UPDATE_SNAPSHOTS=1 cargo test snapshot`. Anything
//! that the diff then takes away or renames is a break.

use longhaul_engine::{events, schemars};

use crate::support::*;

#[track_caller]
pub(crate) fn assert_snapshot(file: &str, now: &str) {
    let path = format!("{}/../../{file}", env!("CARGO_MANIFEST_DIR"));
    if std::env::var_os("UPDATE_SNAPSHOTS").is_some() {
        std::fs::write(&path, now).unwrap();
    }
    let recorded = std::fs::read_to_string(&path).unwrap();
    let difference = recorded.lines().zip(now.lines()).find(|(recorded, now)| recorded != now);
    assert!(recorded == now, "{file} differs, first in {difference:?}. Read the top of interface.rs.");
}

/// The help of `command`, followed by that of every command below it.
fn help(trial: &Trial, command: &[&str]) -> String {
    let own_help = trial.cli(&[command, &["--help"]].concat()).exited(0).out;
    let command_line = [&["longhaul"], command].concat().join(" ");
    let mut text = format!("$ {command_line} --help\n{own_help}\n");

    let listed = own_help.lines().skip_while(|line| *line != "Commands:").skip(1).take_while(|line| !line.is_empty());
    let names = listed.filter_map(|line| line.strip_prefix("  ")?.split(' ').next());
    for name in names.filter(|name| !["", "help"].contains(name)) {
        text.push_str(&help(trial, &[command, &[name]].concat()));
    }
    text
}

#[test]
fn the_commands_and_flags_match_their_snapshot() {
    assert_snapshot("crates/longhaul/tests/fixtures/help.txt", &help(&Trial::without_model(), &[]));
}

#[test]
fn the_settings_and_their_defaults_match_their_snapshot() {
    let defaults = longhaul_core::settings::Settings::default();
    assert_snapshot("crates/longhaul/tests/fixtures/settings.json", &format!("{:#}\n", serde_json::json!(defaults)));
}

#[test]
fn the_events_match_their_snapshot() {
    let generator = schemars::generate::SchemaSettings::default().for_serialize().into_generator();
    let schema = generator.into_root_schema_for::<events::Event>();
    assert_snapshot("docs/event.schema.json", &format!("{:#}\n", schema.as_value()));
}
