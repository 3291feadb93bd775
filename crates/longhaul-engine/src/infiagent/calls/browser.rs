//! The `browser_*` tools, as actions of `browser`.

use serde_json::{Value, json};

use super::{Call, Translation, Translator};
use crate::infiagent::extras::SAVE_OVER;

/// InfiAgent's tabs are `page_0`, `page_1` and so on.
const TAB_PREFIX: &str = "page_";
const SCRIPT_RESULT: &str = "temp/browser/js_result.json";

fn browser(action: &str, mut arguments: Value) -> Translation {
    (arguments["action"], arguments["tab_prefix"]) = (action.into(), TAB_PREFIX.into());
    Ok(("browser", arguments))
}

impl Call<'_> {
    fn seconds(&self, milliseconds: &str) -> Option<f64> {
        self.given.real(milliseconds).map(|milliseconds| milliseconds / 1000.0)
    }

    /// An action at the call's selector or point.
    fn aimed(&self, action: &str, mut more: Value) -> Translation {
        more["selector"] = json!(self.given.text("selector"));
        (more["x"], more["y"]) = (json!(self.given.real("x")), json!(self.given.real("y")));
        browser(action, more)
    }

    fn on_tab(&self, action: &str) -> Translation {
        let named = self.given.text("page_id").and_then(|id| id.trim().trim_start_matches(TAB_PREFIX).parse().ok());
        // No tab has the last number, so the agent is shown those that there are.
        browser(action, json!({"number": self.given.number("page_id").or(named).unwrap_or(u32::MAX.into())}))
    }
}

pub(super) const TRANSLATORS: &[(&str, Translator)] = &[
    ("browser_launch", |call| {
        let size = [call.given.number("width").unwrap_or(1280), call.given.number("height").unwrap_or(800)];
        browser("start", json!({"size": size}))
    }),
    ("browser_close", |_| browser("quit", json!({}))),
    ("browser_navigate", |call| browser("open", json!({"url": call.get("url")}))),
    ("browser_snapshot", |call| browser("read", json!({"picture": true, "html": call.given.is("include_html")}))),
    ("browser_new_page", |_| browser("new_tab", json!({}))),
    ("browser_list_pages", |_| browser("tabs", json!({}))),
    ("browser_switch_page", |call| call.on_tab("switch_tab")),
    ("browser_close_page", |call| call.on_tab("close_tab")),
    ("browser_click", |call| call.aimed("click", json!({"seconds": call.seconds("timeout")}))),
    ("browser_type", |call| {
        call.aimed("type", json!({"text": call.get("text"), "append": call.given.is_not("clear_first")}))
    }),
    ("browser_wait", |call| match call.given.text("wait_type") {
        Some("timeout") => browser("wait", json!({"seconds": call.seconds("milliseconds")})),
        Some("navigation") => browser("wait", json!({})),
        _ => call.aimed("wait", json!({"seconds": call.seconds("timeout").unwrap_or(30.0)})),
    }),
    ("browser_scroll", |call| {
        call.aimed("scroll", json!({"dx": call.given.real("delta_x"), "dy": call.given.real("delta_y")}))
    }),
    ("browser_execute_js", |call| {
        // It is given as a function to call, or as a plain expression.
        let source = call.given.text("script").unwrap_or_default().trim().trim_end_matches(';');
        let script = format!("(it => typeof it === 'function' ? it() : it)(\n{source}\n)");
        browser("script", json!({"text": script, SAVE_OVER: call.given.is("save_result").then_some(SCRIPT_RESULT)}))
    }),
    ("browser_mouse_move", |call| call.aimed("hover", json!({}))),
    ("browser_hover", |call| call.aimed("hover", json!({"seconds": call.seconds("duration_ms").unwrap_or(1.0)}))),
    ("browser_mouse_click_coords", |call| {
        call.aimed("click", json!({"button": call.given.text("button"), "clicks": call.given.number("click_count")}))
    }),
    ("browser_drag_and_drop", |call| {
        let [x, y, to_x, to_y] = ["from_x", "from_y", "to_x", "to_y"].map(|name| call.given.real(name));
        let distance = |from: Option<f64>, to: Option<f64>| Some(to? - from?);
        browser("drag", json!({"x": x, "y": y, "dx": distance(x, to_x), "dy": distance(y, to_y)}))
    }),
];
