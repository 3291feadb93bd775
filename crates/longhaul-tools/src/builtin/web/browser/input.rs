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
const USUAL_PATIENCE: Duration = Duration::from_secs(5);
const LOOK_EVERY: Duration = Duration::from_millis(100);
/// Pages follow a drag by its moves, and some ignore a single jump.
const DRAG_STEPS: u8 = 10;

fn thrown(reply: &Value) -> Result<(), Failure> {
    let Some(details) = reply.get("exceptionDetails") else { return Ok(()) };
    let exception = &details["exception"];
    let problem = exception["description"].as_str().or(exception["value"].as_str()).or(details["text"].as_str());
    Err(Failure(format!("The page says: {}", text::brief(problem.unwrap_or_default(), 400))))
}

/// The value of `script`, once any promise has been kept.
pub(super) async fn evaluate(chromium: &mut Chromium, script: &str) -> Result<Value, Failure> {
    let request = json!({"expression": script, "awaitPromise": true, "returnByValue": true, "userGesture": true});
    let mut reply = chromium.page("Runtime.evaluate", request).await?;
    thrown(&reply)?;
    Ok(reply["result"]["value"].take())
}

/// The element that `call` names, if it names one, as the `DOM` commands take it.
async fn element(chromium: &mut Chromium, call: &Call, patience: Option<Duration>) -> Result<Option<Value>, Failure> {
    let Some(selector) = call.selector() else { return Ok(call.number.map(|number| json!({"backendNodeId": number}))) };
    let search =
        format!("[...document.querySelectorAll({})].find(one => one.getClientRects().length)", json!(selector));
    let (start, patience) = (Instant::now(), patience.unwrap_or(USUAL_PATIENCE));
    loop {
        let reply = match chromium.page("Runtime.evaluate", json!({"expression": search})).await {
            Ok(reply) => reply,
            Err(problem) if chromium.is_dead || chromium.tab.is_none() => return Err(problem),
            // The page is being replaced.
            Err(_) => Value::Null,
        };
        thrown(&reply)?;
        if let Some(object) = reply["result"].get("objectId") {
            return Ok(Some(json!({"objectId": object})));
        } else if start.elapsed() >= patience {
            return Err(Failure(format!("Nothing visible matched {selector} within {}.", Span(patience))));
        }
        sleep(LOOK_EVERY).await;
    }
}

/// The middle of the element that `call` names, once that is in view, or else its own point.
async fn point(
    chromium: &mut Chromium,
    call: &Call,
    patience: Option<Duration>,
) -> Result<Option<(f64, f64)>, Failure> {
    let Some(node) = element(chromium, call, patience).await? else { return Ok(call.x.zip(call.y)) };
    chromium.page("DOM.scrollIntoViewIfNeeded", node.clone()).await?;
    let corners = chromium.page("DOM.getContentQuads", node).await?["quads"][0].take();
    let middle = |first: usize| Some(corners[first].as_f64()?.midpoint(corners[first + 4].as_f64()?));
    middle(0).zip(middle(1)).map(Some).ok_or_else(|| Failure("That control is not visible.".to_owned()))
}

async fn mouse(chromium: &mut Chromium, kind: &str, (x, y): (f64, f64), mut event: Value) -> Result<(), Failure> {
    (event["type"], event["x"], event["y"]) = (json!(kind), json!(x), json!(y));
    chromium.page("Input.dispatchMouseEvent", event).await.map(drop)
}

pub(super) async fn click(chromium: &mut Chromium, call: &Call) -> Result<(), Failure> {
    let at = point(chromium, call, call.duration()).await?.ok_or_else(no_target)?;
    let button = call.button.as_deref().unwrap_or("left");
    for count in 1..=call.clicks.unwrap_or(1).clamp(1, 3) {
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
    let view = chromium.page("Page.getLayoutMetrics", json!({})).await?["cssVisualViewport"].take();
    let half = |side: &str| view[side].as_f64().unwrap_or_default() / 2.0;
    let at = aimed.unwrap_or((half("clientWidth"), half("clientHeight")));
    mouse(chromium, "mouseWheel", at, json!({"deltaX": call.dx, "deltaY": call.dy})).await
}

pub(super) async fn wait(chromium: &mut Chromium, call: &Call) -> Result<(), Failure> {
    if call.selector().is_none() {
        sleep(call.duration().unwrap_or_default()).await;
    }
    element(chromium, call, call.duration()).await.map(drop)
}

pub(super) async fn type_into(chromium: &mut Chromium, call: &Call) -> Result<(), Failure> {
    let node = element(chromium, call, call.duration()).await?.ok_or_else(no_target)?;
    chromium.page("DOM.focus", node.clone()).await?;
    if chromium.page("DOM.describeNode", node).await?["node"]["nodeName"] == "SELECT" {
        for letter in call.text.chars() {
            chromium.page("Input.dispatchKeyEvent", json!({"type": "char", "text": letter})).await?;
        }
    } else {
        let commands =
            if call.append { json!(["moveToEndOfDocument"]) } else { json!(["selectAll", "deleteBackward"]) };
        chromium.page("Input.dispatchKeyEvent", json!({"type": "keyDown", "commands": commands})).await?;
        chromium.page("Input.insertText", json!({"text": call.text})).await?;
    }
    if call.submit {
        for kind in ["keyDown", "keyUp"] {
            let enter =
                json!({"type": kind, "key": "Enter", "code": "Enter", "text": "\r", "windowsVirtualKeyCode": 13});
            chromium.page("Input.dispatchKeyEvent", enter).await?;
        }
    }
    Ok(())
}
