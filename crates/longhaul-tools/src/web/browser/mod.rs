//! `browser`: an installed Chromium, for pages that need one.

mod chromium;
mod gate;
mod link;
mod outline;

use std::sync::{Arc, PoisonError};

use base64::prelude::{BASE64_STANDARD, Engine};
use longhaul_core::event::Recovery;
use longhaul_core::page::{Span, page};
use longhaul_core::settings::Web;
use longhaul_core::text;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};
use url::Url;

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
    shown: Arc<std::sync::Mutex<Option<(Url, String)>>>,
}

/// Use a real browser, for pages that need scripts, clicks or forms. The page comes as text, in which links and
/// controls have numbers.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Call {
    action: Action,
    /// To open.
    url: Option<String>,
    /// The number to click or type into, or of the tab to switch to.
    number: Option<u64>,
    /// To type. It replaces what is there, or picks a list's option.
    #[serde(default)]
    text: String,
    /// Press Enter after typing.
    #[serde(default)]
    submit: bool,
    /// To read: the first line.
    offset: Option<usize>,
}

#[derive(Clone, Copy, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Action {
    Open,
    Read,
    Click,
    Type,
    Back,
    Screenshot,
    NewTab,
    Tabs,
    SwitchTab,
    CloseTab,
}

pub(super) fn browser(call: Call, context: &Context<'_>) -> Result<Plan, Failure> {
    let (browser, web, workspace) = (context.browser.clone(), context.web.clone(), context.workspace.clone());
    let number = || call.number.ok_or_else(|| Failure("This action needs a `number`.".to_owned()));
    let mut url = None;
    let (access, recovery) = match call.action {
        Action::Open | Action::NewTab => {
            let url = url.insert(address::parse(
                call.url.as_deref().ok_or_else(|| Failure("This action needs a `url`.".to_owned()))?,
            )?);
            (access(&web, url, Reach::Reads, format!("Open {url} in a browser")), Recovery::Repeat)
        }
        // A click may have sent a form, so it is never made twice.
        Action::Click | Action::Type => {
            let (shown, mark) =
                (browser.shown.lock().unwrap_or_else(PoisonError::into_inner), format!("[{} ", number()?));
            let (site, page) = shown.as_ref().ok_or_else(no_page)?;
            let control = page.find(&mark).and_then(|at| page[at..].split_inclusive(']').next());
            let control = control.ok_or_else(|| {
                Failure(format!(
                    "The page as you last saw it has no control {}. Read it again.",
                    mark.trim_matches(['[', ' '])
                ))
            })?;
            let then = if call.submit { ", and press Enter" } else { "" };
            let what = if call.action == Action::Click {
                format!("Click {control}")
            } else {
                format!("Type {:?} into {control}{then}", call.text)
            };
            (
                access(
                    &web,
                    site,
                    Reach::Acts,
                    format!(
                        "{what}\non {site}\nThe page closes when the process ends, so only `always` helps after that."
                    ),
                ),
                Recovery::Report,
            )
        }
        Action::SwitchTab => number().map(|_| (Access::Read, Recovery::Repeat))?,
        Action::Read | Action::Back | Action::Screenshot | Action::Tabs | Action::CloseTab => {
            (Access::Read, Recovery::Repeat)
        }
    };
    let room = PAGE_TOKENS.min(context.room / 2);
    let work = async move {
        let mut running = browser.running.lock().await;
        running.take_if(|chromium| chromium.is_dead);
        let act = async {
            if running.is_none() && url.is_some() {
                *running = Some(Chromium::start(&web, &workspace).await?);
            }
            let chromium = running.as_mut().ok_or_else(no_page)?;
            match act(chromium, &call, url).await? {
                Some(outcome) => Ok(outcome),
                None => browser.show(chromium, call.offset, room).await,
            }
        };
        http::within(web.timeout.0, act).await
    };
    Ok(Plan { access, recovery, work: Box::pin(work) })
}

/// `None` if the result is the page.
async fn act(chromium: &mut Chromium, call: &Call, url: Option<Url>) -> Result<Option<Outcome>, Failure> {
    let (node, before) = (json!({"backendNodeId": call.number}), chromium.tabs().await?);
    match call.action {
        Action::NewTab if before.len() >= MOST_TABS => {
            return Err(Failure(format!("{MOST_TABS} tabs are open. Close some.")));
        }
        Action::Open | Action::NewTab => {
            if call.action == Action::NewTab || chromium.tab.is_none() {
                chromium.new_tab().await?;
            }
            if let Some(problem) = chromium.page("Page.navigate", json!({"url": url.as_ref().map(Url::as_str)})).await?
                ["errorText"]
                .as_str()
            {
                return Err(Failure(format!("{}The page did not open: {problem}.", chromium.remarks())));
            }
        }
        Action::Click => click(chromium, node).await?,
        Action::Type => type_into(chromium, node, &call.text, call.submit).await?,
        Action::Back => drop(chromium.page("Runtime.evaluate", json!({"expression": "history.back()"})).await?),
        Action::Read => return Ok(None),
        Action::Screenshot => {
            let bytes =
                decoded(&chromium.page("Page.captureScreenshot", json!({"format": "jpeg", "quality": 80})).await?)?;
            let pictures = vec![Picture { media_type: "image/jpeg", bytes }];
            return Ok(Some(Outcome { pictures, ..Outcome::text("[the visible part of the page]") }));
        }
        Action::SwitchTab => {
            let tab = call.number.and_then(|number| before.get(usize::try_from(number).ok()?.checked_sub(1)?));
            chromium
                .look_at(&tab.ok_or_else(|| Failure(format!("The tabs are numbered 1 to {}.", before.len())))?[0])
                .await?;
        }
        Action::CloseTab | Action::Tabs => {
            if call.action == Action::CloseTab {
                chromium.close_tab().await?;
            }
            let (tabs, current) = (chromium.tabs().await?, chromium.tab.as_ref().map(|(id, _)| id));
            let line = |(number, [id, title, url]): (usize, &[String; 3])| {
                format!("{number}. {title} ({url}){}\n", if Some(id) == current { ", current" } else { "" })
            };
            return Ok(Some(Outcome::text(format!(
                "{}:\n{}",
                text::count(tabs.len() as u64, "tab"),
                String::from_iter((1..).zip(&tabs).map(line))
            ))));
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

async fn click(chromium: &mut Chromium, node: Value) -> Result<(), Failure> {
    chromium.page("DOM.scrollIntoViewIfNeeded", node.clone()).await?;
    let corners = chromium.page("DOM.getContentQuads", node).await?["quads"][0].take();
    let middle = |first: usize| Some(corners[first].as_f64()?.midpoint(corners[first + 4].as_f64()?));
    let (x, y) = middle(0).zip(middle(1)).ok_or_else(|| Failure("That control is not visible.".to_owned()))?;
    for kind in ["mousePressed", "mouseReleased"] {
        chromium
            .page("Input.dispatchMouseEvent", json!({"type": kind, "x": x, "y": y, "button": "left", "clickCount": 1}))
            .await?;
    }
    Ok(())
}

async fn type_into(chromium: &mut Chromium, node: Value, text: &str, submit: bool) -> Result<(), Failure> {
    chromium.page("DOM.focus", node.clone()).await?;
    if chromium.page("DOM.describeNode", node).await?["node"]["nodeName"] == "SELECT" {
        for letter in text.chars() {
            chromium.page("Input.dispatchKeyEvent", json!({"type": "char", "text": letter})).await?;
        }
    } else {
        chromium
            .page("Input.dispatchKeyEvent", json!({"type": "keyDown", "commands": ["selectAll", "deleteBackward"]}))
            .await?;
        chromium.page("Input.insertText", json!({"text": text})).await?;
    }
    for kind in ["keyDown", "keyUp"].into_iter().filter(|_| submit) {
        chromium
            .page(
                "Input.dispatchKeyEvent",
                json!({"type": kind, "key": "Enter", "code": "Enter", "text": "\r", "windowsVirtualKeyCode": 13}),
            )
            .await?;
    }
    Ok(())
}

fn decoded(reply: &Value) -> Result<Vec<u8>, Failure> {
    BASE64_STANDARD
        .decode(reply["data"].as_str().unwrap_or_default())
        .map_err(|error| Failure(format!("The browser's reply is garbled: {error}")))
}

impl Browser {
    async fn show(&self, chromium: &mut Chromium, offset: Option<usize>, room: u64) -> Result<Outcome, Failure> {
        let tree = chromium.page("Accessibility.getFullAXTree", json!({})).await?;
        let (tabs, text) =
            (chromium.tabs().await?, outline::outline(tree["nodes"].as_array().map_or(&[], Vec::as_slice)));
        let current =
            tabs.iter().position(|[id, ..]| Some(id) == chromium.tab.as_ref().map(|(id, _)| id)).ok_or_else(no_page)?;
        let ([_, title, url], shown) = (&tabs[current], page(&text, Span { offset, ..Span::default() }, room));
        *self.shown.lock().unwrap_or_else(PoisonError::into_inner) = Url::parse(url).ok().map(|url| (url, text));
        let heading = format!(
            "== {} ({}), tab {} of {} ==",
            text::brief(title, 120),
            text::brief(url, 300),
            current + 1,
            tabs.len()
        );
        Ok(Outcome::text(format!("{heading}\n{}{shown}", chromium.remarks())))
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
