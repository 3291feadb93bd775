//! The server with real programs: nginx in front of it, and Schemathesis against it.

use std::net::{TcpListener, TcpStream};
use std::time::{Duration, Instant};

use serde_json::json;

use super::client::*;
use crate::support::*;

#[test]
fn streams_pass_through_nginx_as_they_come_and_outlast_its_timeout() {
    let trial = Trial::in_order([slowly(&["一", "二", "三"], Duration::from_secs(1))]);
    let (server, root) = (trial.serve(&[]), trial.root.path().display());
    let address = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
    let paths = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"]
        .map(|name| format!("{name}_temp_path {root}/{name};"))
        .concat();
    // Buffering is left on, as it is by default.
    let site =
        format!("server {{ listen {address}; location / {{ proxy_pass {}; proxy_read_timeout 13s; }} }}", server.url);
    trial.write(
        "nginx.conf",
        format!(
            "daemon off; master_process off; pid {root}/pid; events {{}} http {{ access_log off; {paths} {site} }}"
        ),
    );
    let nginx = Some("/usr/sbin/nginx").filter(|path| std::fs::exists(path).unwrap()).unwrap_or("nginx");
    let _nginx = trial.launch(trial.command(nginx).args(["-e", "stderr", "-c"]).arg(trial.path("nginx.conf")));
    wait_for("nginx", || TcpStream::connect(address).is_ok());

    let mut client = server.clone();
    client.url = format!("http://{address}");
    let run = client.start(json!({}));
    let mut stream = client.events(&format!("{run}/events"));
    assert_eq!(stream.until("delta").pop().unwrap()["text"], "一");
    assert_eq!(client.get(&run).ok()["status"], "running");
    let mut events = stream.until("run_finished");
    let quiet = Instant::now();
    assert_eq!(stream.0.by_ref().map(Result::unwrap).filter(|line| line == ":").take(2).count(), 2);
    assert!(quiet.elapsed() > Duration::from_secs(13));
    client.post(&format!("{run}/send"), json!({"text": "More."})).ok();
    events.extend(stream.until("run_finished"));
    assert_eq!(seqs(&events), Vec::from_iter(4..=client.get(&run).ok()["last_seq"].as_u64().unwrap()));
}

/// A member's requests can reach nothing but their own folder. The admin's can, so only the harmless ones are made.
#[test]
fn schemathesis_finds_no_server_error_and_no_answer_that_the_document_does_not_describe() {
    let trial = Trial::in_order([]);
    let presets = ["ollama", "vllm", "lmstudio", "llamacpp"]
        .map(|name| format!("{name}: {{base_url: '{}'}}", trial.provider.url()));
    trial.write("../home/models.yaml", format!("providers: {{{}}}", presets.join(", ")));
    let server = trial.serve(&[]);
    let mei = server.member("mei");
    let run =
        format!("/api/runs/{}", mei.post("/api/demos", json!({"scenario": "cowork"})).ok()["run_id"].as_str().unwrap());
    mei.stopped(&run, "completed");
    let token = mei.post("/api/tokens", json!({"name": "fuzz"})).ok();
    trial.write("openapi.json", server.get("/docs/openapi.json").bytes);
    let (id, file) = (run.rsplit('/').next().unwrap(), "notes.md");
    mei.send("PUT", &format!("/api/files/content?path={file}"), "# Notes").ok();
    let known = [
        ("^/api/runs/.*/", format!("id = '{id}', until_stopped = true")),
        ("^/api/files/preview", format!("path = '{file}'")),
    ];
    let known = known.map(|(paths, values)| {
        format!("[[operations]]\ninclude-path-regex = '{paths}'\nparameters = {{ {values} }}\n")
    });
    trial.write("schemathesis.toml", known.concat());

    let admin_s = "^(.*_users?|set_registration|(list|save|delete)_mcp_servers?|list_folders|find_local_models|examine|get_metrics|revoke_token)$";
    for (token, choice) in
        [(token["token"].as_str().unwrap(), "--exclude-operation-id-regex"), (TOKEN, "--include-operation-id-regex")]
    {
        let mut fuzz = trial.command(format!("{}/bin/schemathesis", std::env::var("LONGHAUL_TEST_VENV").unwrap()));
        fuzz.args([
            "run",
            "openapi.json",
            "--url",
            &server.url,
            "-H",
            &format!("Authorization: Bearer {token}"),
            choice,
            admin_s,
        ]);
        fuzz.args(["--checks", "not_a_server_error,response_schema_conformance", "--phases", "coverage,fuzzing"]);
        fuzz.args(["--seed", "6", "--max-examples", "25", "--suppress-health-check", "all"]);
        let finished = trial.launch(&mut fuzz).finish();
        assert_eq!(finished.code, Some(0), "{}{}", finished.out, finished.err);
    }
    assert!(!server.get("/metrics").text().contains("status=\"5"));
}
