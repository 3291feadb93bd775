//! Translates the `browser_*` tools into actions of `browser`.

use serde_json::{Value, json};

use super::{Call, Translation, Translator};
use crate::infiagent::extras::SAVE_OVER;

/// InfiAgent's tabs are `page_0`, `page_1` and so on.
const TAB_PREFIX: &str = "page_";
/// No tab has this number, so the agent is shown those that there are.
const NO_SUCH_TAB: u64 = u32::MAX as u64;
const SCRIPT_RESULT_FILE: &str = "temp/browser/js_result.json";

const DEFAULT_WIDTH: u64 = 1280;
const DEFAULT_HEIGHT: u64 = 800;
const DEFAULT_WAIT_SECONDS: f64 = 30.0;
const DEFAULT_HOVER_SECONDS: f64 = 1.0;

pub(super) const TRANSLATORS: &[(&str, Translator)] = &[
    ("browser_launch", launch),
    ("browser_close", |_| browser("quit", json!({}))),
    ("browser_navigate", |call| browser("open", json!({"url": call.get("url")}))),
    ("browser_snapshot", snapshot),
    ("browser_new_page", |_| browser("new_tab", json!({}))),
    ("browser_list_pages", |_| browser("tabs", json!({}))),
    ("browser_switch_page", |call| on_tab(call, "switch_tab")),
    ("browser_close_page", |call| on_tab(call, "close_tab")),
    ("browser_click", |call| at_target(call, "click", json!({"seconds": seconds(call, "timeout")}))),
    ("browser_type", type_text),
    ("browser_wait", wait),
    ("browser_scroll", scroll),
    ("browser_execute_js", execute_script),
    ("browser_mouse_move", |call| at_target(call, "hover", json!({}))),
    ("browser_hover", hover),
    ("browser_mouse_click_coords", click_at_point),
    ("browser_drag_and_drop", drag),
];

fn browser(action: &str, mut arguments: Value) -> Translation {
    arguments["action"] = json!(action);
    arguments["tab_prefix"] = json!(TAB_PREFIX);
    Ok(("browser", arguments))
}

/// An action at the call's selector or point.
fn at_target(call: &Call<'_>, action: &str, mut arguments: Value) -> Translation {
    arguments["selector"] = json!(call.given.text("selector"));
    arguments["x"] = json!(call.given.float("x"));
    arguments["y"] = json!(call.given.float("y"));
    browser(action, arguments)
}

/// An action on the tab that the call gives by its number or its name.
fn on_tab(call: &Call<'_>, action: &str) -> Translation {
    let name = call.given.text("page_id").unwrap_or_default();
    let number_in_name = name.trim().trim_start_matches(TAB_PREFIX).parse::<u64>().ok();
    let number = call.given.number("page_id").or(number_in_name).unwrap_or(NO_SUCH_TAB);
    browser(action, json!({"number": number}))
}

/// The argument `name`, which is in milliseconds, in seconds.
fn seconds(call: &Call<'_>, name: &str) -> Option<f64> {
    call.given.float(name).map(|milliseconds| milliseconds / 1000.0)
}

fn launch(call: &Call<'_>) -> Translation {
    let width = call.given.number("width").unwrap_or(DEFAULT_WIDTH);
    let height = call.given.number("height").unwrap_or(DEFAULT_HEIGHT);
    browser("start", json!({"size": [width, height]}))
}

fn snapshot(call: &Call<'_>) -> Translation {
    browser("read", json!({"picture": true, "html": call.given.is_true("include_html")}))
}

fn type_text(call: &Call<'_>) -> Translation {
    at_target(call, "type", json!({"text": call.get("text"), "append": call.given.is_false("clear_first")}))
}

fn wait(call: &Call<'_>) -> Translation {
    match call.given.text("wait_type") {
        Some("timeout") => browser("wait", json!({"seconds": seconds(call, "milliseconds")})),
        Some("navigation") => browser("wait", json!({})),
        _ => at_target(call, "wait", json!({"seconds": seconds(call, "timeout").unwrap_or(DEFAULT_WAIT_SECONDS)})),
    }
}

fn scroll(call: &Call<'_>) -> Translation {
    at_target(call, "scroll", json!({"dx": call.given.float("delta_x"), "dy": call.given.float("delta_y")}))
}

fn execute_script(call: &Call<'_>) -> Translation {
    // It is given as a function to call, or as a plain expression.
    let source = call.given.text("script").unwrap_or_default().trim().trim_end_matches(';');
    let script = format!("(it => typeof it === 'function' ? it() : it)(\n{source}\n)");

    let mut arguments = json!({"text": script});
    if call.given.is_true("save_result") {
        arguments[SAVE_OVER] = json!(SCRIPT_RESULT_FILE);
    }
    browser("script", arguments)
}

fn hover(call: &Call<'_>) -> Translation {
    let duration = seconds(call, "duration_ms").unwrap_or(DEFAULT_HOVER_SECONDS);
    at_target(call, "hover", json!({"seconds": duration}))
}

fn click_at_point(call: &Call<'_>) -> Translation {
    at_target(call, "click", json!({"button": call.given.text("button"), "clicks": call.given.number("click_count")}))
}

fn drag(call: &Call<'_>) -> Translation {
    let x = call.given.float("from_x");
    let y = call.given.float("from_y");
    let dx = distance(x, call.given.float("to_x"));
    let dy = distance(y, call.given.float("to_y"));
    browser("drag", json!({"x": x, "y": y, "dx": dx, "dy": dy}))
}

fn distance(from: Option<f64>, to: Option<f64>) -> Option<f64> {
    Some(to? - from?)
}
