//! What is done within a page: by the pointer, the keyboard or a script.

use std::time::Duration;

use longhaul_core::settings::Span;
use longhaul_core::text;
use serde_json::{Value, json};
use tokio::time::{Instant, sleep};

use super::call::{Call, no_target};
use super::chromium::Chromium;
use crate::Failure;

/// How long a selector's element may take to appear, unless the call says otherwise.
const DEFAULT_TIMEOUT: Duration = Duration::from_secs(5);
const POLL_INTERVAL: Duration = Duration::from_millis(100);
/// Pages follow a drag by its moves, and some ignore a single jump.
const DRAG_STEPS: u8 = 10;
const MAX_CLICKS: u8 = 3;
const EXCEPTION_CHARACTERS: usize = 400;

/// Fails if the script that gave this `reply` threw an exception.
fn check_exception(reply: &Value) -> Result<(), Failure> {
    let Some(details) = reply.get("exceptionDetails") else { return Ok(()) };
    let exception = &details["exception"];
    let problem = exception["description"].as_str().or(exception["value"].as_str()).or(details["text"].as_str());
    Err(Failure(format!("The page says: {}", text::brief(problem.unwrap_or_default(), EXCEPTION_CHARACTERS))))
}

/// The value of `script`, once any promise has resolved.
pub(super) async fn evaluate(chromium: &mut Chromium, script: &str) -> Result<Value, Failure> {
    let request = json!({"expression": script, "awaitPromise": true, "returnByValue": true, "userGesture": true});
    let mut reply = chromium.tab_command("Runtime.evaluate", request).await?;
    check_exception(&reply)?;
    Ok(reply["result"]["value"].take())
}

/// The element that `call` names, if it names one, as the `DOM` commands take it.
async fn element(chromium: &mut Chromium, call: &Call, timeout: Option<Duration>) -> Result<Option<Value>, Failure> {
    let Some(selector) = call.selector() else { return Ok(call.number.map(|number| json!({"backendNodeId": number}))) };
    let search =
        format!("[...document.querySelectorAll({})].find(one => one.getClientRects().length)", json!(selector));
    let start = Instant::now();
    let timeout = timeout.unwrap_or(DEFAULT_TIMEOUT);
    loop {
        let reply = match chromium.tab_command("Runtime.evaluate", json!({"expression": search})).await {
            Ok(reply) => reply,
            Err(problem) if chromium.is_dead || !chromium.has_current_tab() => return Err(problem),
            // The page is being replaced.
            Err(_) => Value::Null,
        };
        check_exception(&reply)?;
        if let Some(object) = reply["result"].get("objectId") {
            return Ok(Some(json!({"objectId": object})));
        }
        if start.elapsed() >= timeout {
            return Err(Failure(format!("Nothing visible matched {selector} within {}.", Span(timeout))));
        }
        sleep(POLL_INTERVAL).await;
    }
}

/// The middle of the element that `call` names, once that is in view, or else its own point.
async fn point(chromium: &mut Chromium, call: &Call, timeout: Option<Duration>) -> Result<Option<(f64, f64)>, Failure> {
    let Some(node) = element(chromium, call, timeout).await? else { return Ok(call.x.zip(call.y)) };
    chromium.tab_command("DOM.scrollIntoViewIfNeeded", node.clone()).await?;
    let reply = chromium.tab_command("DOM.getContentQuads", node).await?;
    match middle(&reply["quads"][0]) {
        Some(middle) => Ok(Some(middle)),
        None => Err(Failure("That control is not visible.".to_owned())),
    }
}

/// A `quad` lists the x and y of four corners. Its middle lies between the first and the third.
fn middle(quad: &Value) -> Option<(f64, f64)> {
    let x = quad[0].as_f64()?.midpoint(quad[4].as_f64()?);
    let y = quad[1].as_f64()?.midpoint(quad[5].as_f64()?);
    Some((x, y))
}

async fn mouse(chromium: &mut Chromium, kind: &str, (x, y): (f64, f64), mut event: Value) -> Result<(), Failure> {
    event["type"] = json!(kind);
    event["x"] = json!(x);
    event["y"] = json!(y);
    chromium.tab_command("Input.dispatchMouseEvent", event).await?;
    Ok(())
}

pub(super) async fn click(chromium: &mut Chromium, call: &Call) -> Result<(), Failure> {
    let at = point(chromium, call, call.duration()).await?.ok_or_else(no_target)?;
    let button = call.button.as_deref().unwrap_or("left");
    for count in 1..=call.clicks.unwrap_or(1).clamp(1, MAX_CLICKS) {
        for kind in ["mousePressed", "mouseReleased"] {
            mouse(chromium, kind, at, json!({"button": button, "clickCount": count})).await?;
        }
    }
    Ok(())
}

pub(super) async fn hover(chromium: &mut Chromium, call: &Call) -> Result<(), Failure> {
    let at = point(chromium, call, None).await?.ok_or_else(no_target)?;
    mouse(chromium, "mouseMoved", at, json!({})).await?;
    sleep(call.duration().unwrap_or_default()).await;
    Ok(())
}

pub(super) async fn drag(chromium: &mut Chromium, call: &Call) -> Result<(), Failure> {
    let (x, y) = point(chromium, call, call.duration()).await?.ok_or_else(no_target)?;
    mouse(chromium, "mouseMoved", (x, y), json!({})).await?;
    mouse(chromium, "mousePressed", (x, y), json!({"button": "left", "clickCount": 1})).await?;
    for step in 1..=DRAG_STEPS {
        let share = f64::from(step) / f64::from(DRAG_STEPS);
        let at = (x + call.dx * share, y + call.dy * share);
        mouse(chromium, "mouseMoved", at, json!({"button": "left", "buttons": 1})).await?;
    }
    mouse(chromium, "mouseReleased", (x + call.dx, y + call.dy), json!({"button": "left", "clickCount": 1})).await
}

/// Turns the wheel over the target, or over the middle of the page.
pub(super) async fn scroll(chromium: &mut Chromium, call: &Call) -> Result<(), Failure> {
    let aimed = point(chromium, call, call.duration()).await?;
    let metrics = chromium.tab_command("Page.getLayoutMetrics", json!({})).await?;
    let view = &metrics["cssVisualViewport"];
    let half = |side: &str| view[side].as_f64().unwrap_or_default() / 2.0;
    let at = aimed.unwrap_or((half("clientWidth"), half("clientHeight")));
    mouse(chromium, "mouseWheel", at, json!({"deltaX": call.dx, "deltaY": call.dy})).await
}

pub(super) async fn wait(chromium: &mut Chromium, call: &Call) -> Result<(), Failure> {
    if call.selector().is_none() {
        sleep(call.duration().unwrap_or_default()).await;
    }
    element(chromium, call, call.duration()).await?;
    Ok(())
}

pub(super) async fn type_into(chromium: &mut Chromium, call: &Call) -> Result<(), Failure> {
    let node = element(chromium, call, call.duration()).await?.ok_or_else(no_target)?;
    chromium.tab_command("DOM.focus", node.clone()).await?;
    let description = chromium.tab_command("DOM.describeNode", node).await?;
    if description["node"]["nodeName"] == "SELECT" {
        for letter in call.text.chars() {
            chromium.tab_command("Input.dispatchKeyEvent", json!({"type": "char", "text": letter})).await?;
        }
    } else {
        let commands =
            if call.append { json!(["moveToEndOfDocument"]) } else { json!(["selectAll", "deleteBackward"]) };
        chromium.tab_command("Input.dispatchKeyEvent", json!({"type": "keyDown", "commands": commands})).await?;
        chromium.tab_command("Input.insertText", json!({"text": call.text})).await?;
    }
    if call.submit {
        for kind in ["keyDown", "keyUp"] {
            let enter =
                json!({"type": kind, "key": "Enter", "code": "Enter", "text": "\r", "windowsVirtualKeyCode": 13});
            chromium.tab_command("Input.dispatchKeyEvent", enter).await?;
        }
    }
    Ok(())
}
