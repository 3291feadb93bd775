//! Lists of tools as JSON. Writing one costs as much as all the messages do, and it is the same at every step.

use std::ops::RangeBounds;
use std::sync::{Arc, Weak};

use longhaul_core::message::ToolSpec;
use longhaul_core::settings::Api;
use parking_lot::Mutex;
use serde_json::Value;
use serde_json::value::{RawValue, to_raw_value};

use super::{Outgoing, anthropic, chat, responses};
use crate::lessons::Feature;
use crate::schema;

/// The lists that are in use with one server.
#[derive(Default)]
pub(crate) struct ToolLists(Mutex<Vec<List>>);

struct List {
    tools: Weak<[ToolSpec]>,
    form: Form,
    written: Option<Arc<RawValue>>,
}

/// All that a written list depends on, besides its tools.
#[derive(Clone, Copy, PartialEq)]
struct Form {
    api: Api,
    eager: bool,
    /// How many tools the server had refused. None is ever taken back.
    refused: usize,
    /// How many of the last tools go among the messages instead.
    appended: usize,
}

impl ToolLists {
    /// `None` if there are no tools to send.
    pub(super) fn written(&self, out: &Outgoing) -> Option<Arc<RawValue>> {
        let tools = Arc::downgrade(&out.prompt.tools);
        let form = Form {
            api: out.api(),
            eager: out.uses(Feature::EagerInput),
            refused: out.lessons.dropped_tools.len(),
            appended: appended_names(out, ..).len(),
        };
        let mut lists = self.0.lock();
        if let Some(list) = lists.iter().find(|list| list.tools.ptr_eq(&tools) && list.form == form) {
            return list.written.clone();
        }
        let listed = out.prompt.tools.len().saturating_sub(form.appended);
        let list = write(out, out.prompt.tools.iter().take(listed));
        let written: Option<Arc<RawValue>> =
            if list.is_empty() { None } else { to_raw_value(&list).ok().map(Arc::from) };
        lists.retain(|list| list.tools.strong_count() > 0 && list.form.refused == form.refused);
        lists.push(List { tools, form, written: written.clone() });
        written
    }
}

/// The tools that go among the messages, of those that were loaded after a number of messages within `after`.
pub(super) fn appended(out: &Outgoing, after: impl RangeBounds<usize>) -> Vec<Value> {
    let names = appended_names(out, after);
    write(out, out.prompt.tools.iter().filter(|tool| names.contains(&tool.name.as_str())))
}

pub(super) fn appended_names<'a>(out: &Outgoing<'a>, after: impl RangeBounds<usize>) -> Vec<&'a str> {
    if !out.uses(Feature::ToolAdditions) {
        return Vec::new();
    }
    let additions = out.prompt.additions.iter().filter(|addition| after.contains(&addition.after));
    additions.flat_map(|addition| &addition.tools).map(String::as_str).collect()
}

fn write<'t>(out: &Outgoing, tools: impl Iterator<Item = &'t ToolSpec>) -> Vec<Value> {
    let write_one = |tool: &ToolSpec| {
        let schema = schema::adapt(&tool.parameters, out.dialect());
        match out.api() {
            Api::Chat => chat::tool(tool, &schema),
            Api::Responses => responses::tool(tool, &schema),
            Api::Anthropic => anthropic::tool(out, tool, &schema),
        }
    };
    tools.filter(|tool| !out.lessons.dropped_tools.contains(&tool.name)).map(write_one).collect()
}
