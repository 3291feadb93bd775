//! The server with real programs: nginx in front of it, and Schemathesis against it.

use std::io::{BufRead, BufReader};
use std::net::{Ipv4Addr, SocketAddr, TcpStream};
use std::time::{Duration, Instant};

use longhaul_testkit::{Reply, chunk, free_port};
use reqwest::blocking::RequestBuilder;
use reqwest::{Certificate, Method};
use serde_json::{Value, json};

use super::client::*;
use crate::support::*;

const NAME: &str = "agents.test";
/// More than the time between two keep-alive comments of a stream, and less than twice that.
const NGINX_TIMEOUT: Duration = Duration::from_secs(19);

/// A server behind `deploy/nginx.conf`, which has loopback ports, a self-signed certificate and a short timeout.
struct Proxied {
    server: Served,
    url: String,
    plain: SocketAddr,
    http: reqwest::blocking::Client,
    _nginx: Running,
}

impl Trial {
    /// `site` is the inside of an `http` block.
    pub(super) fn nginx(&self, site: &str) -> Running {
        let root = self.root.path().display();
        let paths = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"]
            .map(|name| format!("{name}_temp_path {root}/{name};"))
            .concat();
        let process = format!("daemon off; master_process off; pid {root}/pid;");
        self.write("nginx.conf", format!("{process} events {{}} http {{ access_log off; {paths}\n{site} }}"));
        let program = if std::fs::exists("/usr/sbin/nginx").unwrap() { "/usr/sbin/nginx" } else { "nginx" };
        self.launch(self.command(program).args(["-e", "stderr", "-c"]).arg(self.path("nginx.conf")))
    }
}

impl Proxied {
    fn start(trial: &Trial) -> Self {
        let root = trial.root.path().display();
        let plain = SocketAddr::from((Ipv4Addr::LOCALHOST, free_port()));
        let secure = SocketAddr::from((Ipv4Addr::LOCALHOST, free_port()));
        let url = format!("https://{NAME}:{}", secure.port());
        let server = trial.serve(&["--public-url", url.as_str()]);

        let request = format!(
            "req -x509 -newkey rsa:2048 -nodes -keyout privkey.pem -out fullchain.pem -subj /CN={NAME} \
             -addext subjectAltName=DNS:{NAME} -addext basicConstraints=critical,CA:FALSE"
        );
        trial
            .launch(trial.command("openssl").current_dir(trial.root.path()).args(request.split(' ')))
            .finish()
            .exited(0);
        let certificate = Certificate::from_pem(trial.read("../fullchain.pem").as_bytes()).unwrap();

        let mut site = include_str!("../../../../../deploy/nginx.conf").to_owned();
        for (shipped, own) in [
            ("server 127.0.0.1:7422;", String::new()),
            ("127.0.0.1:7420", server.url.replace("http://", "")),
            ("listen [::]", "# listen [::]".to_owned()),
            ("listen 80", format!("listen {plain}")),
            ("listen 443", format!("listen {secure}")),
            ("/etc/ssl/longhaul", root.to_string()),
            ("proxy_read_timeout 300s", format!("proxy_read_timeout {}s", NGINX_TIMEOUT.as_secs())),
        ] {
            assert!(site.contains(shipped), "deploy/nginx.conf has no {shipped}");
            site = site.replace(shipped, &own);
        }
        let nginx = trial.nginx(&site);
        wait_for("nginx", || TcpStream::connect(secure).is_ok());

        let http = reqwest::blocking::Client::builder()
            .no_proxy()
            .resolve(NAME, secure)
            .tls_certs_only([certificate])
            .redirect(reqwest::redirect::Policy::none())
            .timeout(MAX_WAIT)
            .build()
            .unwrap();
        Self { server, url, plain, http, _nginx: nginx }
    }

    /// As the console's page would send it.
    fn request(&self, method: Method, path: &str) -> RequestBuilder {
        self.http.request(method, format!("{}{path}", self.url)).header("origin", self.url.as_str())
    }

    fn post(&self, path: &str, body: Value) -> RequestBuilder {
        self.request(Method::POST, path).header("content-type", "application/json").body(body.to_string())
    }
}

fn answer_to(request: RequestBuilder) -> Answer {
    let response = request.send().unwrap();
    let status = response.status().as_u16();
    let headers = response.headers().clone();
    Answer { status, headers, bytes: response.bytes().unwrap().to_vec() }
}

#[test]
fn streams_pass_through_nginx_as_they_come_and_outlast_its_timeout() {
    // The start of the reply has to come through although the rest never comes.
    let start = format!("data: {}\n\n", chunk(json!({"content": "一"}), None)).into_bytes();
    let trial = Trial::in_order([Reply::stream(vec![(Duration::ZERO, start), (Duration::from_secs(600), vec![])])]);
    let proxied = Proxied::start(&trial);
    let server = &proxied.server;
    let run = server.start(json!({}));
    let response = proxied.request(Method::GET, &format!("{run}/events")).bearer_auth(TOKEN).send().unwrap();
    let mut stream = Events(BufReader::new(response).lines());
    assert_eq!(stream.until("delta").pop().unwrap()["text"], "一");
    assert_eq!(server.get(&run).ok()["status"], "running");
    server.post(&format!("{run}/cancel"), json!({})).ok();
    let mut events = stream.until("run_finished");

    // Only the keep-alive comments stop nginx from closing the stream while nothing happens.
    let past_timeout = Instant::now() + NGINX_TIMEOUT;
    let mut keep_alives = 0;
    while keep_alives < 2 || Instant::now() < past_timeout {
        let line = stream.0.next().expect("the stream to stay open").unwrap();
        if line == ":" {
            keep_alives += 1;
        }
    }

    answer_to(proxied.post(&format!("{run}/send"), json!({"text": "More."})).bearer_auth(TOKEN)).ok();
    events.extend(stream.until("run_finished"));
    let last_seq = server.get(&run).ok()["last_seq"].as_u64().unwrap();
    assert_eq!(seqs(&events), (4..=last_seq).collect::<Vec<_>>());
    // For an nginx that buffers, as it does by default.
    assert_eq!(server.get(&format!("{run}/events?until_stopped=true")).header("x-accel-buffering"), "no");
}

#[test]
fn nginx_redirects_to_https_and_passes_logins_and_the_largest_upload() {
    let trial = Trial::in_order([]);
    let proxied = Proxied::start(&trial);
    let moved = answer_to(proxied.http.get(format!("http://{}/docs?a=1", proxied.plain)));
    assert_eq!((moved.status, moved.header("location")), (308, "https://127.0.0.1/docs?a=1"));

    let code = proxied.server.setup_code.as_deref().unwrap();
    answer_to(proxied.post("/api/setup", json!({"code": code, "name": "ada", "password": PASSWORD}))).ok();
    let login = answer_to(proxied.post("/api/login", json!({"name": "ada", "password": PASSWORD})));
    assert!(login.header("set-cookie").ends_with("; Secure"));
    let cookie = login.header("set-cookie").split(';').next().unwrap();

    let upload = proxied.request(Method::PUT, "/api/files/content?path=large.bin").header("cookie", cookie);
    answer_to(upload.body(vec![0_u8; 64 << 20])).ok();
    assert_eq!(std::fs::metadata(trial.path("large.bin")).unwrap().len(), 64 << 20);
}

#[test]
fn behind_nginx_a_login_stays_on_https_and_serves_only_the_console_s_own_pages() {
    let trial = Trial::in_order([]);
    let proxied = Proxied::start(&trial);
    let mei = proxied.server.member("mei");
    let run = mei.start(json!({}));
    // Unlike a page, a program sends no Origin, and neither does an EventSource.
    let plain = |method: Method, path: &str| proxied.http.request(method, format!("{}{path}", proxied.url));

    let credentials = json!({"name": "mei", "password": PASSWORD}).to_string();
    let login =
        answer_to(plain(Method::POST, "/api/login").header("content-type", "application/json").body(credentials));
    assert!(login.header("set-cookie").ends_with("; Secure"));
    assert!(login.header("strict-transport-security").starts_with("max-age="));
    let cookie = login.header("set-cookie").split(';').next().unwrap();

    let events = plain(Method::GET, &format!("{run}/events")).header("cookie", cookie);
    let response = events.header("sec-fetch-site", "same-origin").send().unwrap();
    let mut stream = Events(BufReader::new(response).lines());
    assert_eq!(stream.until("run_finished").pop().unwrap()["status"], "completed");

    let log_out_from =
        |origin: &str| answer_to(plain(Method::POST, "/api/logout").header("cookie", cookie).header("origin", origin));
    for origin in [format!("http://{NAME}"), format!("https://{NAME}:1"), "https://other.test".to_owned()] {
        log_out_from(&origin).refused(403);
    }
    let embedded = plain(Method::GET, &run).header("cookie", cookie).header("sec-fetch-site", "cross-site");
    answer_to(embedded).refused(403);

    assert!(log_out_from(&proxied.url).header("set-cookie").ends_with("Max-Age=0; Secure"));
    assert_eq!(stream.next(), None);
    answer_to(plain(Method::GET, &run).header("cookie", cookie)).refused(401);
}

/// A member's requests can reach nothing but their own folder. The admin's can, so only the harmless ones are made.
#[test]
fn schemathesis_finds_no_server_error_and_no_answer_that_the_document_does_not_describe() {
    // The demo's task asks for a report, so a bare "done" would not complete it.
    let trial = Trial::in_order([write("report.md", "# Bills")]);
    let presets = ["ollama", "vllm", "lmstudio", "llamacpp"]
        .map(|name| format!("{name}: {{base_url: '{}'}}", trial.provider.url()));
    trial.write("../home/models.yaml", format!("providers: {{{}}}", presets.join(", ")));
    let server = trial.serve(&[]);
    let mei = server.member("mei");
    let run = run_path(&mei.post("/api/demos", json!({"scenario": "cowork"})).ok()["run_id"]);
    mei.stopped(&run, "completed");
    let token = mei.post("/api/tokens", json!({"name": "fuzz"})).ok();
    trial.write("openapi.json", server.get("/docs/openapi.json").bytes);
    let id = run.rsplit('/').next().unwrap();
    let file = "notes.md";
    mei.send("PUT", &format!("/api/files/content?path={file}"), "# Notes").ok();
    let known = [
        ("^/api/runs/.*/", format!("id = '{id}', until_stopped = true")),
        ("^/api/files/preview", format!("path = '{file}'")),
    ];
    let known = known.map(|(paths, values)| {
        format!("[[operations]]\ninclude-path-regex = '{paths}'\nparameters = {{ {values} }}\n")
    });
    trial.write("schemathesis.toml", known.concat());

    let admin_operations = "^(.*_users?|set_registration|(list|save|delete)_mcp_servers?|list_folders|find_local_models|examine|get_metrics|revoke_token)$";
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
            admin_operations,
        ]);
        fuzz.args(["--checks", "not_a_server_error,response_schema_conformance", "--phases", "coverage,fuzzing"]);
        fuzz.args(["--seed", "6", "--max-examples", "15", "--suppress-health-check", "all"]);
        fuzz.args(["--request-timeout", &MAX_WAIT.as_secs().to_string()]);
        let finished = trial.launch(&mut fuzz).finish();
        assert_eq!(finished.code, Some(0), "{}{}", finished.out, finished.err);
    }
    assert!(!server.get("/metrics").text().contains("status=\"5"));
}
