//! Local models under the server.

use std::os::unix::fs::PermissionsExt;

use serde_json::json;

use crate::support::*;

#[test]
fn other_runs_go_on_while_a_local_model_loads() {
    let mut trial = Trial::in_order([]);
    // It never gets ready, and ends with the server that it is tethered to.
    trial.write("../bin/llama-server", "#!/bin/sh\necho started > loading; exec sleep 600\n");
    let bin = trial.root.path().join("bin");
    std::fs::set_permissions(bin.join("llama-server"), std::fs::Permissions::from_mode(0o755)).unwrap();
    trial.variables.push(("PATH", format!("{}:{}", bin.display(), std::env::var("PATH").unwrap())));
    trial.write("big.gguf", "GGUF");

    let server = trial.serve(&[]);
    let loading = server.start(json!({"model": "local:big.gguf"}));
    trial.wait_for_file("loading");
    server.stopped(&server.start(json!({})), "completed");
    assert_eq!(server.get(&loading).ok()["status"], "running");
}
