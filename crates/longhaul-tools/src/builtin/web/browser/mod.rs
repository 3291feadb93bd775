//! `browser`: an installed Chromium, for pages that need one.

mod call;
mod chromium;
mod gate;
mod input;
mod link;
mod outline;

use std::sync::Arc;

use base64::prelude::{BASE64_STANDARD, Engine};
use longhaul_core::event::Recovery;
use longhaul_core::page::{Span, page};
use longhaul_core::settings::Web;
use longhaul_core::text;
use parking_lot::MutexGuard;
use serde_json::{Value, json};
use url::Url;

use self::call::{Action, Call};
pub use self::chromium::find_browser;
use self::chromium::{Chromium, no_page};
use super::{PAGE_TOKENS, access, address, http};
use crate::{Access, Context, Failure, Outcome, Picture, Plan, Reach, Workspace};

const MOST_TABS: usize = 20;

/// One agent's browser. It starts when it is first used, and ends when the last clone is dropped.
#[derive(Clone, Default)]
pub struct Browser {
    running: Arc<tokio::sync::Mutex<Option<Chromium>>>,
    /// The address and the text of the page as it was last shown, which is what an approval is about.
    shown: Arc<parking_lot::Mutex<Option<(Url, String)>>>,
}

pub(super) fn browser(call: Call, context: &Context<'_>) -> Result<Plan, Failure> {
    let call = call.without_placeholders();
    let (browser, web, workspace) = (context.browser.clone(), context.web.clone(), context.workspace.clone());
    // With it, the page that is to be opened or acted on.
    let (access, recovery, url) = match (call.action, &call.url) {
        (Action::Open | Action::NewTab, Some(url)) => {
            let url = address::parse(url)?;
            (access(&web, &url, Reach::Reads, format!("Open {url} in a browser")), Recovery::Repeat, Some(url))
        }
        (Action::Open, None) => return Err(Failure("This action needs a `url`.".to_owned())),
        // A click may have sent a form, so it is never made twice.
        (Action::Click | Action::Type | Action::Drag | Action::Script, _) => {
            let (site, page) = browser.shown().clone().ok_or_else(no_page)?;
            (call.acting(&web, &site, &page)?, Recovery::Report, Some(site))
        }
        _ => (Access::Read, Recovery::Repeat, None),
    };
    let room = PAGE_TOKENS.min(context.room / 2);
    let work = async move {
        let mut running = browser.running.lock().await;
        running.take_if(|chromium| chromium.is_dead);
        if call.action == Action::Quit {
            *running = None;
            *browser.shown() = None;
            return Ok(Outcome::text("The browser is closed."));
        }
        let act = async {
            if running.is_none() && matches!(call.action, Action::Open | Action::NewTab | Action::Start) {
                *running = Some(Chromium::start(&web, &workspace).await?);
            }
            let chromium = running.as_mut().ok_or_else(no_page)?;
            match act(chromium, &call, url).await? {
                // The next action is approved for the page that is then in front.
                Some(outcome) if matches!(call.action, Action::CloseTab | Action::Script) => {
                    let _ = browser.look(chromium, &call).await;
                    Ok(outcome)
                }
                Some(outcome) => Ok(outcome),
                None => browser.show(chromium, &call, room).await,
            }
        };
        http::within(web.timeout.0 + call.duration().unwrap_or_default(), act).await
    };
    Ok(Plan { access, recovery, work: Box::pin(work) })
}

/// `None` if the result is the page.
async fn act(chromium: &mut Chromium, call: &Call, url: Option<Url>) -> Result<Option<Outcome>, Failure> {
    let before = chromium.tabs().await?;
    // A selector or a point would fit whatever site the page has since gone to.
    if let Some(site) = url.as_ref().filter(|_| !matches!(call.action, Action::Open | Action::NewTab)) {
        let now = before.iter().find(|[id, ..]| chromium.is_current(id)).and_then(|[.., url]| Url::parse(url).ok());
        if now.is_none_or(|now| now.origin() != site.origin()) {
            return Err(Failure(format!("Not done: the page has left {site} since you saw it. Read it again.")));
        }
    }
    match call.action {
        Action::NewTab if before.len() >= MOST_TABS => {
            return Err(Failure(format!("{MOST_TABS} tabs are open. Close some.")));
        }
        Action::Open | Action::NewTab | Action::Start => open(chromium, call, url).await?,
        Action::Click => input::click(chromium, call).await?,
        Action::Type => input::type_into(chromium, call).await?,
        Action::Hover => input::hover(chromium, call).await?,
        Action::Drag => input::drag(chromium, call).await?,
        Action::Scroll => input::scroll(chromium, call).await?,
        Action::Wait => input::wait(chromium, call).await?,
        Action::Script => {
            let value = input::evaluate(chromium, &call.text).await?;
            chromium.settle().await?;
            return Ok(Some(Outcome { room: Some(PAGE_TOKENS), ..Outcome::text(value.to_string()) }));
        }
        Action::Back => drop(chromium.page("Runtime.evaluate", json!({"expression": "history.back()"})).await?),
        Action::Read | Action::Quit => return Ok(None),
        Action::Screenshot => {
            let pictures = vec![screenshot(chromium).await?];
            return Ok(Some(Outcome { pictures, ..Outcome::text("[the visible part of the page]") }));
        }
        Action::SwitchTab => {
            let tab = chosen_tab(chromium, call, &before)?;
            chromium.look_at(&tab).await?;
        }
        Action::CloseTab | Action::Tabs => {
            if call.action == Action::CloseTab {
                let tab = call.number.map(|_| chosen_tab(chromium, call, &before)).transpose()?;
                chromium.close_tab(tab).await?;
            }
            let tabs = chromium.tabs().await?;
            return Ok(Some(Outcome::text(listing(chromium, call, &tabs))));
        }
    }
    chromium.settle().await?;
    // A click that opens a tab leads there, as it does for a person.
    if let Some([opened, ..]) = chromium.tabs().await?.get(before.len()).filter(|_| call.action == Action::Click) {
        chromium.look_at(opened).await?;
        chromium.settle().await?;
    }
    Ok(None)
}

async fn open(chromium: &mut Chromium, call: &Call, url: Option<Url>) -> Result<(), Failure> {
    if call.action == Action::NewTab || chromium.tab.is_none() {
        chromium.new_tab().await?;
    }
    chromium.resize(call.size).await?;
    let Some(url) = url else { return Ok(()) };
    let reply = chromium.page("Page.navigate", json!({"url": url.as_str()})).await?;
    match reply["errorText"].as_str() {
        Some(problem) => Err(Failure(format!("{}The page did not open: {problem}.", chromium.remarks()))),
        None => Ok(()),
    }
}

/// The number by which `call` knows the tab `id`, which is at `index` among those that are open.
fn tab_number(chromium: &Chromium, call: &Call, index: usize, id: &str) -> u64 {
    (if call.tab_prefix.is_some() { chromium.rank(id) } else { index + 1 }) as u64
}

fn chosen_tab(chromium: &Chromium, call: &Call, tabs: &[[String; 3]]) -> Result<String, Failure> {
    let mut ids = tabs.iter().map(|[id, ..]| id).enumerate();
    let found = ids.find(|(index, id)| call.number == Some(tab_number(chromium, call, *index, id)));
    found.map(|(_, id)| id.clone()).ok_or_else(|| Failure(format!("Choose one of {}", listing(chromium, call, tabs))))
}

fn listing(chromium: &Chromium, call: &Call, tabs: &[[String; 3]]) -> String {
    let prefix = call.tab_prefix.as_deref().unwrap_or_default();
    let line = |(index, [id, title, url]): (usize, &[String; 3])| {
        let mark = if chromium.is_current(id) { ", current" } else { "" };
        format!("{prefix}{}. {title} ({url}){mark}\n", tab_number(chromium, call, index, id))
    };
    format!("{}:\n{}", text::count(tabs.len() as u64, "tab"), String::from_iter(tabs.iter().enumerate().map(line)))
}

async fn screenshot(chromium: &mut Chromium) -> Result<Picture, Failure> {
    let reply = chromium.page("Page.captureScreenshot", json!({"format": "jpeg", "quality": 80})).await?;
    Ok(Picture { media_type: "image/jpeg", bytes: decoded(&reply)? })
}

fn decoded(reply: &Value) -> Result<Vec<u8>, Failure> {
    BASE64_STANDARD
        .decode(reply["data"].as_str().unwrap_or_default())
        .map_err(|error| Failure(format!("The browser's reply is garbled: {error}")))
}

impl Browser {
    fn shown(&self) -> MutexGuard<'_, Option<(Url, String)>> {
        self.shown.lock()
    }

    /// The heading and the text of the page, which then counts as shown.
    async fn look(&self, chromium: &mut Chromium, call: &Call) -> Result<(String, String), Failure> {
        let tree = chromium.page("Accessibility.getFullAXTree", json!({})).await?;
        let (tabs, text) =
            (chromium.tabs().await?, outline::outline(tree["nodes"].as_array().map_or(&[], Vec::as_slice)));
        let current = tabs.iter().position(|[id, ..]| chromium.is_current(id)).ok_or_else(no_page)?;
        let [id, title, url] = &tabs[current];
        *self.shown() = Url::parse(url).ok().map(|url| (url, text.clone()));
        let tab = match &call.tab_prefix {
            Some(prefix) => format!("{prefix}{}", chromium.rank(id)),
            None => format!("tab {} of {}", current + 1, tabs.len()),
        };
        Ok((format!("== {} ({}), {tab} ==", text::brief(title, 120), text::brief(url, 300)), text))
    }

    async fn show(&self, chromium: &mut Chromium, call: &Call, room: u64) -> Result<Outcome, Failure> {
        let (heading, text) = self.look(chromium, call).await?;
        let shown = page(&text, Span { offset: call.offset, ..Span::default() }, room);
        let mut outcome = Outcome::text(format!("{heading}\n{}{shown}", chromium.remarks()));
        if call.html {
            let source = input::evaluate(chromium, "document.documentElement.outerHTML").await?;
            outcome.text += &format!("== HTML ==\n{}", source.as_str().unwrap_or_default());
        }
        if call.picture {
            outcome.pictures.push(screenshot(chromium).await?);
        }
        Ok(outcome)
    }
}

/// `html` as a PDF, from a browser of its own.
pub(crate) async fn print(web: &Web, workspace: &Workspace, html: String) -> Result<Vec<u8>, Failure> {
    let print = async {
        let mut chromium = Chromium::start(web, workspace).await?;
        chromium.new_tab().await?;
        let frame = chromium.page("Page.getFrameTree", json!({})).await?["frameTree"]["frame"]["id"].take();
        chromium.page("Page.setDocumentContent", json!({"frameId": frame, "html": html})).await?;
        chromium.settle().await?;
        decoded(
            &chromium
                .page(
                    "Page.printToPDF",
                    json!({"preferCSSPageSize": true, "printBackground": true, "generateDocumentOutline": true}),
                )
                .await?,
        )
    };
    http::within(web.timeout.0, print).await
}
