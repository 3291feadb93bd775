//! TLS to PostgreSQL, and to Temporal behind an nginx that demands what a hosted one does.

use std::net::TcpStream;

use longhaul_testkit::free_port;

use super::*;

/// Writes `ca.pem`, and `server` and `client` as `.pem` and `.key`, above the workspace. Returns that folder.
fn issue_certificates(trial: &Trial) -> String {
    let leaf = "-CA ca.pem -CAkey ca.key -addext basicConstraints=CA:FALSE -addext subjectAltName=IP:127.0.0.1";
    for (name, more) in [("ca", "-days 2"), ("server", leaf), ("client", leaf)] {
        let request =
            format!("req -x509 -newkey rsa:2048 -nodes -keyout {name}.key -out {name}.pem -subj /CN={name} {more}");
        let mut openssl = trial.command("openssl");
        trial.launch(openssl.current_dir(trial.root.path()).args(request.split(' '))).finish().exited(0);
    }
    trial.root.path().display().to_string()
}

#[test]
fn postgres_is_reached_over_tls_only_with_a_certificate_that_is_trusted() {
    let postgres = Postgres::new();
    let trial = Trial::in_order([]);
    let root = issue_certificates(&trial);
    let with = |query: &str| format!("store.url={}?{query}", postgres.url());
    let trusting = with(&format!("sslmode=verify-full&sslrootcert={root}/ca.pem"));
    trial.start(&[&trusting]).finish().exited(1).says("does not support TLS");

    let [certificate, key] = ["server.pem", "server.key"]
        .map(|name| postgres.give(name, trial.read(&format!("../{name}")).as_bytes()).display().to_string());
    let rules = postgres.give("hba.conf", b"hostssl all all 127.0.0.1/32 scram-sha-256\n");
    postgres.stop();
    postgres.start(&format!("-l -c ssl_cert_file={certificate} -c ssl_key_file={key} -c hba_file={}", rules.display()));
    trial.run(&[&trusting]);
    trial.start(&[&with("sslmode=require")]).finish().exited(1).says("certificate");
    trial.start(&[&with("sslmode=disable")]).finish().exited(1).says("no encryption");
}

#[test]
fn a_worker_reaches_temporal_with_tls_a_client_certificate_and_an_api_key() {
    let cluster = Cluster::new(Trial::in_order([]));
    let trial = &cluster.trial;
    let key = "temporal-key-0123456789";
    let root = issue_certificates(trial);
    let port = free_port();
    let site = format!(
        "server {{ listen 127.0.0.1:{port} ssl http2; ssl_certificate {root}/server.pem; ssl_certificate_key {root}/server.key;
         ssl_client_certificate {root}/ca.pem; ssl_verify_client on;
         location / {{ if ($http_authorization != 'Bearer {key}') {{ return 401; }} grpc_pass 127.0.0.1:{}; }} }}",
        cluster.temporal.port
    );
    let _nginx = trial.nginx(&site);
    wait_for("nginx", || TcpStream::connect(("127.0.0.1", port)).is_ok());
    trial.configure(&format!(
        "cluster: {{ca_cert: {root}/ca.pem, client_cert: {root}/client.pem, client_key: {root}/client.key}}"
    ));
    let worker = |key: &str| {
        let mut command = cluster.command("only", &[]);
        command.env("LONGHAUL_TEMPORAL", format!("https://127.0.0.1:{port}")).env("LONGHAUL_TEMPORAL_API_KEY", key);
        command
    };
    let refused = trial.launch(&mut worker("wrong-key-0123456789"));
    wait_for("the refusal", || refused.remarks().contains("Waiting for Temporal"));
    assert!(!refused.remarks().contains("wrong-key"));
    trial.launch(&mut cluster.command("plain", &[])).finish().exited(1).says("needs TLS");
    let _worker = cluster.launch(&mut worker(key));
    trial.run(&[]);
}
