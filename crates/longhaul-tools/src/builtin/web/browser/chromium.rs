//! One headless Chromium with a fresh profile, and its tabs.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::time::Duration;

use longhaul_core::settings::Web;
use longhaul_core::text;
use serde_json::{Value, json};
use tokio::time::{Instant, timeout_at};

use super::gate::Gate;
use super::link::{Link, USUAL_PLACES};
use crate::{Failure, Workspace, command_environment};

const NAMES: [&str; 6] =
    ["chromium", "chromium-browser", "google-chrome", "google-chrome-stable", "chrome", "microsoft-edge"];
/// The browser's own services find no host. Pages go through the gate, which looks names up itself.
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
const QUIET: Duration = Duration::from_millis(400);
const MOST_SETTLING: Duration = Duration::from_secs(10);
/// The least and the most pixels along a page's side.
const SIDES: (u16, u16) = (200, 4000);

pub fn find_browser(web: &Web) -> Result<PathBuf, String> {
    if let Some(own) = &web.browser {
        return which::which(own).map_err(|_| format!("web.browser names {own}, which is not a program here."));
    }
    let found = NAMES.iter().chain(USUAL_PLACES).find_map(|name| which::which(name).ok());
    found
        .ok_or_else(|| "No Chrome, Chromium or Edge was found. Install one, or set web.browser to its path.".to_owned())
}

pub(super) struct Chromium {
    link: Link,
    /// The process, and the profile that is removed once that has ended.
    process: Option<(tokio::process::Child, tempfile::TempDir)>,
    gate: Gate,
    context: Value,
    sent: u64,
    /// The tab that is looked at, and the session with it.
    pub(super) tab: Option<(String, Value)>,
    /// Tabs, in the order that they were first seen.
    order: Vec<String>,
    /// The pages' width and height, where they are not the window's.
    size: Option<[u16; 2]>,
    loading: BTreeSet<String>,
    remarks: Vec<String>,
    pub(super) is_dead: bool,
}

impl Chromium {
    pub(super) async fn start(web: &Web, workspace: &Workspace) -> Result<Self, Failure> {
        let (program, failed) = (find_browser(web).map_err(Failure)?, |error: std::io::Error| {
            Failure(format!("The browser did not start: {error}"))
        });
        let profile = tempfile::Builder::new().prefix("longhaul-browser-").tempdir().map_err(failed)?;
        let log = std::fs::File::create(profile.path().join("log")).map_err(failed)?;
        let prepare = |command: &mut tokio::process::Command| {
            command
                .args(FLAGS)
                .arg(format!("--user-data-dir={}", profile.path().display()))
                .arg("about:blank")
                .stderr(log)
                .kill_on_drop(true);
            command.env_clear().envs(command_environment(std::env::vars_os(), &[], workspace.secrets()));
        };
        let ((child, link), log) =
            (Link::start(&program, profile.path(), prepare).await.map_err(failed)?, profile.path().join("log"));
        let (gate, (order, loading, remarks)) = (Gate::open(web.clone()).await.map_err(failed)?, Default::default());
        let proxy = json!({"proxyServer": format!("socks5://{}", gate.address), "proxyBypassList": "<-loopback>"});
        let mut browser = Self {
            link,
            process: Some((child, profile)),
            gate,
            context: Value::Null,
            sent: 0,
            tab: None,
            order,
            size: None,
            loading,
            remarks,
            is_dead: false,
        };
        let last_words = |_| {
            Failure(format!(
                "The browser did not start: {}",
                text::tail(&std::fs::read_to_string(&log).unwrap_or_default(), 150)
            ))
        };
        browser.context = browser
            .command(&Value::Null, "Target.createBrowserContext", proxy)
            .await
            .map_err(last_words)?["browserContextId"]
            .take();
        browser
            .command(
                &Value::Null,
                "Browser.setDownloadBehavior",
                json!({"behavior": "deny", "browserContextId": browser.context}),
            )
            .await?;
        Ok(browser)
    }

    async fn send(&mut self, session: &Value, method: &str, params: Value) -> Result<u64, Failure> {
        self.sent += 1;
        let mut message = json!({"id": self.sent, "method": method, "params": params});
        if !session.is_null() {
            message["sessionId"] = session.clone();
        }
        let sent = self.link.send(message.to_string()).await;
        sent.map(|()| self.sent).map_err(|_| self.died())
    }

    fn died(&mut self) -> Failure {
        self.is_dead = true;
        Failure("The browser has ended, and its pages are gone. Open the page again.".to_owned())
    }

    /// The next message, once whatever it tells of the page has been noted.
    async fn receive(&mut self) -> Result<Value, Failure> {
        let received = self.link.receive().await;
        let message: Value = serde_json::from_slice(&received.map_err(|_| self.died())?).unwrap_or_default();
        let (params, request) = (&message["params"], message["params"]["requestId"].to_string());
        match message["method"].as_str().unwrap_or_default() {
            "Network.requestWillBeSent" => self.loading.extend([request]),
            "Network.loadingFinished" | "Network.loadingFailed" => self.loading.retain(|other| *other != request),
            // Until it is answered, the page answers nothing else.
            "Page.javascriptDialogOpening" => {
                self.remarks.push(format!(
                    "A dialog was accepted: {}",
                    text::brief(params["message"].as_str().unwrap_or_default(), 200)
                ));
                self.send(&message["sessionId"], "Page.handleJavaScriptDialog", json!({"accept": true})).await?;
            }
            _ => {}
        }
        Ok(message)
    }

    async fn command(&mut self, session: &Value, method: &str, params: Value) -> Result<Value, Failure> {
        let id = self.send(session, method, params).await?;
        loop {
            let mut message = self.receive().await?;
            if message["id"] == id {
                return message["error"]["message"]
                    .as_str()
                    .map(|problem| Failure(format!("The browser says: {problem}.")))
                    .map_or(Ok(message["result"].take()), Err);
            }
        }
    }

    /// A command to the tab that is looked at.
    pub(super) async fn page(&mut self, method: &str, params: Value) -> Result<Value, Failure> {
        let (_, session) = self.tab.clone().ok_or_else(no_page)?;
        self.command(&session, method, params).await
    }

    /// Waits for what an action has set off.
    pub(super) async fn settle(&mut self) -> Result<(), Failure> {
        let (end, mut active) = (Instant::now() + MOST_SETTLING, Instant::now());
        while let Ok(message) =
            timeout_at(if self.loading.is_empty() { end.min(active + QUIET) } else { end }, self.receive()).await
        {
            if message?["method"]
                .as_str()
                .is_some_and(|method| method.starts_with("Network.loading") || method.starts_with("Page."))
            {
                active = Instant::now();
            }
        }
        // Some never end, and must not hold up every later action.
        self.loading.clear();
        Ok(())
    }

    /// Each tab's id, title and address.
    pub(super) async fn tabs(&mut self) -> Result<Vec<[String; 3]>, Failure> {
        let all = self.command(&Value::Null, "Target.getTargets", json!({})).await?;
        let own = all["targetInfos"]
            .as_array()
            .into_iter()
            .flatten()
            .filter(|target| target["type"] == "page" && target["browserContextId"] == self.context);
        let mut tabs = Vec::from_iter(own.map(|target| {
            ["targetId", "title", "url"].map(|field| target[field].as_str().unwrap_or_default().to_owned())
        }));
        self.order.extend(Vec::from_iter(tabs.iter().map(|[id, ..]| id.clone()).filter(|id| !self.order.contains(id))));
        tabs.sort_by_key(|[id, ..]| self.order.iter().position(|known| known == id));
        Ok(tabs)
    }

    pub(super) async fn new_tab(&mut self) -> Result<(), Failure> {
        let made = self
            .command(
                &Value::Null,
                "Target.createTarget",
                json!({"url": "about:blank", "browserContextId": self.context}),
            )
            .await?;
        self.look_at(made["targetId"].as_str().unwrap_or_default()).await
    }

    pub(super) async fn look_at(&mut self, tab: &str) -> Result<(), Failure> {
        if let Some((_, old)) = self.tab.take() {
            let _ = self.command(&Value::Null, "Target.detachFromTarget", json!({"sessionId": old})).await;
        }
        let mut attached =
            self.command(&Value::Null, "Target.attachToTarget", json!({"targetId": tab, "flatten": true})).await?;
        self.tab = Some((tab.to_owned(), attached["sessionId"].take()));
        for method in ["Page.enable", "Network.enable", "Page.bringToFront"] {
            self.page(method, json!({})).await?;
        }
        self.resize(None).await
    }

    /// Gives the tab this size, or else the last one that was given: a size ends with the session.
    pub(super) async fn resize(&mut self, size: Option<[u16; 2]>) -> Result<(), Failure> {
        self.size = size.map(|size| size.map(|side| side.clamp(SIDES.0, SIDES.1))).or(self.size);
        let Some([width, height]) = self.size else { return Ok(()) };
        let metrics = json!({"width": width, "height": height, "deviceScaleFactor": 1, "mobile": false});
        self.page("Emulation.setDeviceMetricsOverride", metrics).await.map(drop)
    }

    pub(super) fn is_current(&self, tab: &str) -> bool {
        self.tab.as_ref().is_some_and(|(id, _)| id == tab)
    }

    /// How many tabs, open or closed, were seen before this one.
    pub(super) fn rank(&self, tab: &str) -> usize {
        self.order.iter().take_while(|known| *known != tab).count()
    }

    /// Closes `tab`, or else the one that is looked at.
    pub(super) async fn close_tab(&mut self, tab: Option<String>) -> Result<(), Failure> {
        let closed = tab.or_else(|| self.tab.clone().map(|(id, _)| id)).ok_or_else(no_page)?;
        self.tab.take_if(|(id, _)| *id == closed);
        self.command(&Value::Null, "Target.closeTarget", json!({"targetId": closed})).await?;
        self.settle().await?;
        match self.tabs().await?.iter().rfind(|[id, ..]| *id != closed) {
            Some([id, ..]) if self.tab.is_none() => self.look_at(id).await,
            _ => Ok(()),
        }
    }

    /// What has happened beside the page's content since the last look.
    pub(super) fn remarks(&mut self) -> String {
        self.remarks.drain(..).chain(self.gate.refusals()).map(|remark| format!("[{remark}]\n")).collect()
    }
}

pub(super) fn no_page() -> Failure {
    Failure("No page is open: pages do not outlast the process that drives the run. Open one first.".to_owned())
}

impl Drop for Chromium {
    fn drop(&mut self) {
        if let Some((mut child, profile)) = self.process.take() {
            // Its helpers would write to the profile again after it was removed.
            child.id().into_iter().for_each(crate::exec::commands::platform::end_group);
            let _ = child.start_kill();
            drop(profile);
        }
    }
}
