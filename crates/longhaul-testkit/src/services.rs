//! A real PostgreSQL, PgBouncer and Temporal on loopback. `scripts/test.sh` installs them, and puts them on the path.

use std::net::{Ipv4Addr, TcpListener, TcpStream, UdpSocket};
use std::os::unix::fs::{MetadataExt, PermissionsExt, chown};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use tempfile::TempDir;

/// The id of the user and the group `nobody`.
const NOBODY: u32 = 65_534;
const START_TIMEOUT: Duration = Duration::from_secs(120);

/// These are below the range from which systems hand out ports to programs that ask for any.
const MIN_PORT: u16 = 20_000;
const MAX_PORT: u16 = 32_000;

/// Holding a port for UDP tells other tests, in any process, that the same port is taken for TCP.
static RESERVATIONS: Mutex<Vec<UdpSocket>> = Mutex::new(Vec::new());

/// A port that stays free until a service starts on it, and while that service is stopped.
pub fn free_port() -> u16 {
    // Processes begin at different ports, since one that was in use a moment ago may not be ready for a new server.
    let skipped = std::process::id() as usize % 100 * 100;
    for port in (MIN_PORT..MAX_PORT).skip(skipped) {
        let Ok(reservation) = UdpSocket::bind((Ipv4Addr::LOCALHOST, port)) else { continue };
        if TcpListener::bind((Ipv4Addr::LOCALHOST, port)).is_ok() {
            RESERVATIONS.lock().push(reservation);
            return port;
        }
    }
    panic!("no port from {MIN_PORT} to {MAX_PORT} is free");
}

/// Its standard output, or its standard error if it fails.
fn run(command: &mut Command) -> Result<String, String> {
    let output = command.stdin(Stdio::null()).output().unwrap_or_else(|error| panic!("{command:?}: {error}"));
    let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).trim().to_owned();
    if output.status.success() { Ok(text(&output.stdout)) } else { Err(text(&output.stderr)) }
}

fn kill(process: &mut Child) {
    if process.kill().is_ok() {
        let _ = process.wait();
    }
}

pub struct Postgres {
    pub port: u16,
    folder: TempDir,
    /// Whom to run it as, since PostgreSQL refuses to run as root.
    user: Option<u32>,
}

impl Postgres {
    pub const PASSWORD: &str = "pg-secret-0123456789";

    pub fn new() -> Self {
        let folder = TempDir::new().expect("a scratch folder");
        let is_root = folder.path().metadata().is_ok_and(|own| own.uid() == 0);
        let user = if is_root { Some(NOBODY) } else { None };
        chown(folder.path(), user, user).expect("a folder to give away");

        let postgres = Self { port: free_port(), folder, user };
        postgres.give("password", Self::PASSWORD.as_bytes());
        let flags = "data --username longhaul --pwfile password --auth scram-sha-256 --encoding UTF8 --no-locale -N";
        run(postgres.program("initdb").args(flags.split(' '))).expect("initdb");
        postgres.start("");
        postgres
    }

    fn program(&self, name: &str) -> Command {
        let mut command = Command::new(name);
        command.current_dir(self.folder.path()).env("PGDATA", "data");
        if let Some(user) = self.user {
            command.uid(user).gid(user);
        }
        command
    }

    /// Writes a file that only the server may read.
    pub fn give(&self, name: &str, content: &[u8]) -> PathBuf {
        let path = self.folder.path().join(name);
        std::fs::write(&path, content).expect("a scratch file");
        std::fs::set_permissions(&path, std::fs::Permissions::from_mode(0o600)).expect("a mode");
        chown(&path, self.user, self.user).expect("a file to give away");
        path
    }

    /// `settings` are such as `-c ssl=on`.
    pub fn start(&self, settings: &str) {
        // Tests kill processes, and never the machine, so nothing has to reach the disk.
        let options = format!("-h 127.0.0.1 -p {} -k '' -c fsync=off {settings}", self.port);
        run(self.program("pg_ctl").args(["start", "--log", "log", "--options", &options])).expect("pg_ctl start");
    }

    /// Stops it as a crash would: the next start has to recover.
    pub fn stop(&self) {
        let _ = run(self.program("pg_ctl").args(["stop", "--mode", "immediate"]));
    }

    pub fn url(&self) -> String {
        format!("postgres://longhaul:{}@127.0.0.1:{}/postgres", Self::PASSWORD, self.port)
    }

    pub fn query(&self, sql: &str) -> String {
        run(Command::new("psql").args([&self.url(), "-XqAt", "--command", sql])).expect("psql")
    }

    pub fn restore(&self, dump: &Path) {
        run(Command::new("psql").args([&self.url(), "-Xq", "-v", "ON_ERROR_STOP=1", "--file"]).arg(dump))
            .expect("psql");
    }
}

impl Default for Postgres {
    fn default() -> Self {
        Self::new()
    }
}

impl Drop for Postgres {
    fn drop(&mut self) {
        self.stop();
    }
}

/// A PgBouncer in front of a [`Postgres`].
pub struct PgBouncer {
    port: u16,
    process: Child,
}

impl PgBouncer {
    /// `mode` is `session` or `transaction`.
    pub fn new(postgres: &Postgres, mode: &str) -> Self {
        let port = free_port();
        let settings = [
            "[databases]".to_owned(),
            format!("postgres = host=127.0.0.1 port={} user=longhaul password={}", postgres.port, Postgres::PASSWORD),
            "[pgbouncer]".to_owned(),
            "listen_addr = 127.0.0.1".to_owned(),
            format!("listen_port = {port}"),
            "unix_socket_dir =".to_owned(),
            "auth_type = any".to_owned(),
            format!("pool_mode = {mode}\n"),
        ];
        let file = postgres.give(&format!("pgbouncer-{port}.ini"), settings.join("\n").as_bytes());
        let process = postgres.program("pgbouncer").arg(file).stdout(Stdio::null()).stderr(Stdio::null()).spawn();
        let bouncer = Self { port, process: process.expect("`pgbouncer` on the path") };

        let start = Instant::now();
        while TcpStream::connect((Ipv4Addr::LOCALHOST, port)).is_err() {
            assert!(start.elapsed() < START_TIMEOUT, "PgBouncer has not started");
            std::thread::sleep(Duration::from_millis(20));
        }
        bouncer
    }

    pub fn url(&self) -> String {
        format!("postgres://longhaul@127.0.0.1:{}/postgres", self.port)
    }
}

impl Drop for PgBouncer {
    fn drop(&mut self) {
        kill(&mut self.process);
    }
}

pub struct Temporal {
    pub port: u16,
    folder: TempDir,
    process: Option<Child>,
}

impl Temporal {
    pub fn new() -> Self {
        let mut temporal = Self { port: free_port(), folder: TempDir::new().expect("a scratch folder"), process: None };
        temporal.start();
        temporal
    }

    fn program(&self) -> Command {
        let mut command = Command::new("temporal");
        command.current_dir(self.folder.path()).env("HOME", self.folder.path());
        command
    }

    pub fn start(&mut self) {
        let flags = format!("server start-dev --headless --ip 127.0.0.1 --port {} --db-filename state.db", self.port);
        let process = self.program().args(flags.split(' ')).stdout(Stdio::null()).stderr(Stdio::null()).spawn();
        self.process = Some(process.expect("`temporal` on the path"));

        let start = Instant::now();
        // Its client takes far more time to start than a connection does.
        while std::net::TcpStream::connect(("127.0.0.1", self.port)).is_err() && start.elapsed() < START_TIMEOUT {
            std::thread::sleep(Duration::from_millis(100));
        }
        while let Err(problem) = self.ask("workflow count") {
            assert!(start.elapsed() < START_TIMEOUT, "Temporal has not started: {problem}");
            std::thread::sleep(Duration::from_millis(200));
        }
    }

    /// `kill -9`. Its data stays.
    pub fn stop(&mut self) {
        if let Some(mut process) = self.process.take() {
            kill(&mut process);
        }
    }

    pub fn url(&self) -> String {
        format!("http://127.0.0.1:{}", self.port)
    }

    /// Runs a command of its client, such as `workflow list`.
    pub fn ask(&self, words: &str) -> Result<serde_json::Value, String> {
        let flags = format!("{words} --address 127.0.0.1:{} --output json", self.port);
        let output = run(self.program().args(flags.split(' ')))?;
        serde_json::from_str(&output).map_err(|error| error.to_string())
    }
}

impl Default for Temporal {
    fn default() -> Self {
        Self::new()
    }
}

impl Drop for Temporal {
    fn drop(&mut self) {
        self.stop();
    }
}
