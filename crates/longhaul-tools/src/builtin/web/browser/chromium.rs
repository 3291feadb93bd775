//! One headless Chromium with a fresh profile, and its tabs.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::time::Duration;

use longhaul_core::settings::Web;
use longhaul_core::text;
use serde_json::{Value, json};
use tokio::time::{Instant, timeout_at};

use super::connection::{Connection, INSTALL_PATHS};
use super::proxy::Proxy;
use crate::exec::platform;
use crate::{Failure, Workspace, command_environment};

const NAMES: [&str; 6] =
    ["chromium", "chromium-browser", "google-chrome", "google-chrome-stable", "chrome", "microsoft-edge"];
/// The browser's own services find no host. Pages go through our proxy, which looks names up itself.
const FLAGS: [&str; 12] = [
    "--headless",
    "--no-first-run",
    "--disable-gpu",
    "--disable-quic",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-features=AutofillServerCommunication,OptimizationHints,Translate",
    "--force-webrtc-ip-handling-policy=disable_non_proxied_udp",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    "--no-proxy-server",
    "--use-mock-keychain",
    "--window-size=1280,900",
];
/// A page counts as settled when it has made no request for this long.
const QUIET_TIME: Duration = Duration::from_millis(400);
const SETTLE_TIMEOUT: Duration = Duration::from_secs(10);
const MIN_SIDE_PIXELS: u16 = 200;
const MAX_SIDE_PIXELS: u16 = 4000;
/// How much of the log's end is shown if the browser does not start.
const LOG_TAIL_TOKENS: u64 = 150;
const DIALOG_CHARACTERS: usize = 200;

pub fn find_browser(web: &Web) -> Result<PathBuf, String> {
    if let Some(own) = &web.browser {
        return which::which(own).map_err(|_| format!("web.browser names {own}, which is not a program here."));
    }
    let found = NAMES.iter().chain(INSTALL_PATHS).find_map(|name| which::which(name).ok());
    found
        .ok_or_else(|| "No Chrome, Chromium or Edge was found. Install one, or set web.browser to its path.".to_owned())
}

pub(super) struct Tab {
    pub(super) id: String,
    pub(super) title: String,
    pub(super) url: String,
}

/// The tab that commands go to.
struct CurrentTab {
    id: String,
    /// The id of the DevTools session with it.
    session: Value,
}

pub(super) struct Chromium {
    connection: Connection,
    /// The process, and the profile that is removed once that has ended.
    process: Option<(tokio::process::Child, tempfile::TempDir)>,
    proxy: Proxy,
    /// The id of the browser context, whose pages use the proxy.
    context: Value,
    last_message_id: u64,
    current: Option<CurrentTab>,
    /// The ids of all tabs, open or closed, in the order that they were first seen.
    seen_tabs: Vec<String>,
    /// The pages' width and height, where they are not the window's.
    size: Option<[u16; 2]>,
    /// The ids of the requests that have not finished.
    loading: BTreeSet<String>,
    remarks: Vec<String>,
    pub(super) is_dead: bool,
}

impl Chromium {
    pub(super) async fn start(web: &Web, workspace: &Workspace) -> Result<Self, Failure> {
        let program = find_browser(web).map_err(Failure)?;
        let failed = |error: std::io::Error| Failure(format!("The browser did not start: {error}"));
        let profile = tempfile::Builder::new().prefix("longhaul-browser-").tempdir().map_err(failed)?;
        let log_path = profile.path().join("log");
        let log = std::fs::File::create(&log_path).map_err(failed)?;

        let prepare = |command: &mut tokio::process::Command| {
            command
                .args(FLAGS)
                .arg(format!("--user-data-dir={}", profile.path().display()))
                .arg("about:blank")
                .stderr(log)
                .kill_on_drop(true);
            command.env_clear().envs(command_environment(std::env::vars_os(), &[], workspace.secrets()));
        };
        let (child, connection) = Connection::start(&program, profile.path(), prepare).await.map_err(failed)?;
        let proxy = Proxy::start(web.clone()).await.map_err(failed)?;

        let mut browser = Self {
            connection,
            process: Some((child, profile)),
            proxy,
            context: Value::Null,
            last_message_id: 0,
            current: None,
            seen_tabs: Vec::new(),
            size: None,
            loading: BTreeSet::new(),
            remarks: Vec::new(),
            is_dead: false,
        };
        browser.create_context(&log_path).await?;
        Ok(browser)
    }

    /// Makes the context for all tabs, which sends their connections through the proxy and allows no downloads.
    async fn create_context(&mut self, log_path: &Path) -> Result<(), Failure> {
        let proxy_server = format!("socks5://{}", self.proxy.address);
        let options = json!({"proxyServer": proxy_server, "proxyBypassList": "<-loopback>"});
        // This is the first command, so a failure means that the browser did not come up. Its log says why.
        let Ok(mut created) = self.browser_command("Target.createBrowserContext", options).await else {
            let log = std::fs::read_to_string(log_path).unwrap_or_default();
            return Err(Failure(format!("The browser did not start: {}", text::tail(&log, LOG_TAIL_TOKENS))));
        };
        self.context = created["browserContextId"].take();

        let behavior = json!({"behavior": "deny", "browserContextId": self.context});
        self.browser_command("Browser.setDownloadBehavior", behavior).await?;
        Ok(())
    }

    /// Returns the id of the message.
    async fn send(&mut self, session: &Value, method: &str, params: Value) -> Result<u64, Failure> {
        self.last_message_id += 1;
        let mut message = json!({"id": self.last_message_id, "method": method, "params": params});
        if !session.is_null() {
            message["sessionId"] = session.clone();
        }
        if self.connection.send(message.to_string()).await.is_err() {
            return Err(self.mark_dead());
        }
        Ok(self.last_message_id)
    }

    fn mark_dead(&mut self) -> Failure {
        self.is_dead = true;
        Failure("The browser has ended, and its pages are gone. Open the page again.".to_owned())
    }

    /// The next message. On the way, this tracks the page's requests and accepts its dialogs.
    async fn receive(&mut self) -> Result<Value, Failure> {
        let Ok(bytes) = self.connection.receive().await else { return Err(self.mark_dead()) };
        let message: Value = serde_json::from_slice(&bytes).unwrap_or_default();
        let params = &message["params"];
        match message["method"].as_str().unwrap_or_default() {
            "Network.requestWillBeSent" => {
                self.loading.insert(params["requestId"].to_string());
            }
            "Network.loadingFinished" | "Network.loadingFailed" => {
                self.loading.remove(&params["requestId"].to_string());
            }
            // Until it is answered, the page answers nothing else.
            "Page.javascriptDialogOpening" => {
                let dialog = text::brief(params["message"].as_str().unwrap_or_default(), DIALOG_CHARACTERS);
                self.remarks.push(format!("A dialog was accepted: {dialog}"));
                self.send(&message["sessionId"], "Page.handleJavaScriptDialog", json!({"accept": true})).await?;
            }
            _ => {}
        }
        Ok(message)
    }

    /// Sends a command, and waits for its result.
    async fn command(&mut self, session: &Value, method: &str, params: Value) -> Result<Value, Failure> {
        let id = self.send(session, method, params).await?;
        loop {
            let mut message = self.receive().await?;
            if message["id"] != id {
                continue;
            }
            if let Some(problem) = message["error"]["message"].as_str() {
                return Err(Failure(format!("The browser says: {problem}.")));
            }
            return Ok(message["result"].take());
        }
    }

    /// A command to the browser as a whole.
    async fn browser_command(&mut self, method: &str, params: Value) -> Result<Value, Failure> {
        self.command(&Value::Null, method, params).await
    }

    /// A command to the current tab.
    pub(super) async fn tab_command(&mut self, method: &str, params: Value) -> Result<Value, Failure> {
        let session = self.current.as_ref().ok_or_else(no_page)?.session.clone();
        self.command(&session, method, params).await
    }

    /// Waits until the requests that an action has set off have finished, and the page has been quiet for a moment.
    pub(super) async fn settle(&mut self) -> Result<(), Failure> {
        let end = Instant::now() + SETTLE_TIMEOUT;
        let mut last_activity = Instant::now();
        loop {
            let deadline = if self.loading.is_empty() { end.min(last_activity + QUIET_TIME) } else { end };
            let Ok(received) = timeout_at(deadline, self.receive()).await else { break };
            let message = received?;
            let method = message["method"].as_str().unwrap_or_default();
            if method.starts_with("Network.loading") || method.starts_with("Page.") {
                last_activity = Instant::now();
            }
        }
        // Some requests never end, and must not hold up every later action.
        self.loading.clear();
        Ok(())
    }

    /// The open tabs, in the order that they were first seen.
    pub(super) async fn tabs(&mut self) -> Result<Vec<Tab>, Failure> {
        let reply = self.browser_command("Target.getTargets", json!({})).await?;
        let mut tabs = Vec::new();
        for target in reply["targetInfos"].as_array().into_iter().flatten() {
            if target["type"] != "page" || target["browserContextId"] != self.context {
                continue;
            }
            let field = |name: &str| target[name].as_str().unwrap_or_default().to_owned();
            let tab = Tab { id: field("targetId"), title: field("title"), url: field("url") };
            if !self.seen_tabs.contains(&tab.id) {
                self.seen_tabs.push(tab.id.clone());
            }
            tabs.push(tab);
        }
        tabs.sort_by_key(|tab| self.rank(&tab.id));
        Ok(tabs)
    }

    pub(super) async fn new_tab(&mut self) -> Result<(), Failure> {
        let options = json!({"url": "about:blank", "browserContextId": self.context});
        let created = self.browser_command("Target.createTarget", options).await?;
        self.switch_to(created["targetId"].as_str().unwrap_or_default()).await
    }

    /// Makes `tab` the current one.
    pub(super) async fn switch_to(&mut self, tab: &str) -> Result<(), Failure> {
        if let Some(old) = self.current.take() {
            let _ = self.browser_command("Target.detachFromTarget", json!({"sessionId": old.session})).await;
        }
        let options = json!({"targetId": tab, "flatten": true});
        let mut attached = self.browser_command("Target.attachToTarget", options).await?;
        self.current = Some(CurrentTab { id: tab.to_owned(), session: attached["sessionId"].take() });
        for method in ["Page.enable", "Network.enable", "Page.bringToFront"] {
            self.tab_command(method, json!({})).await?;
        }
        self.resize(None).await
    }

    /// Gives the tab this size, or else the last one that was given: a size ends with the session.
    pub(super) async fn resize(&mut self, size: Option<[u16; 2]>) -> Result<(), Failure> {
        if let Some(size) = size {
            self.size = Some(size.map(|side| side.clamp(MIN_SIDE_PIXELS, MAX_SIDE_PIXELS)));
        }
        let Some([width, height]) = self.size else { return Ok(()) };
        let metrics = json!({"width": width, "height": height, "deviceScaleFactor": 1, "mobile": false});
        self.tab_command("Emulation.setDeviceMetricsOverride", metrics).await?;
        Ok(())
    }

    pub(super) fn has_current_tab(&self) -> bool {
        self.current.is_some()
    }

    pub(super) fn is_current(&self, tab: &str) -> bool {
        self.current.as_ref().is_some_and(|current| current.id == tab)
    }

    /// How many tabs, open or closed, were seen before this one.
    pub(super) fn rank(&self, tab: &str) -> usize {
        self.seen_tabs.iter().take_while(|seen| *seen != tab).count()
    }

    /// Closes `tab`, or else the current one. If that leaves none current, the last tab becomes so.
    pub(super) async fn close_tab(&mut self, tab: Option<String>) -> Result<(), Failure> {
        let closed = match tab {
            Some(tab) => tab,
            None => self.current.as_ref().ok_or_else(no_page)?.id.clone(),
        };
        if self.is_current(&closed) {
            self.current = None;
        }
        self.browser_command("Target.closeTarget", json!({"targetId": closed})).await?;
        self.settle().await?;

        let tabs = self.tabs().await?;
        if !self.has_current_tab()
            && let Some(last) = tabs.iter().rfind(|tab| tab.id != closed)
        {
            self.switch_to(&last.id).await?;
        }
        Ok(())
    }

    /// A line for each dialog and each refused connection since the last call of this.
    pub(super) fn take_remarks(&mut self) -> String {
        self.remarks.drain(..).chain(self.proxy.take_refusals()).map(|remark| format!("[{remark}]\n")).collect()
    }
}

pub(super) fn no_page() -> Failure {
    Failure("No page is open: pages do not outlast the process that drives the run. Open one first.".to_owned())
}

impl Drop for Chromium {
    fn drop(&mut self) {
        if let Some((mut child, profile)) = self.process.take() {
            // Its child processes would write to the profile again after it was removed.
            if let Some(id) = child.id() {
                platform::end_group(id);
            }
            let _ = child.start_kill();
            drop(profile);
        }
    }
}
