//! Lists of tools as JSON. Writing one costs as much as all the messages do, and it is the same at every step.

use std::sync::{Arc, Weak};

use longhaul_core::message::ToolSpec;
use longhaul_core::settings::Api;
use parking_lot::Mutex;
use serde_json::value::{RawValue, to_raw_value};

use super::{Outgoing, anthropic, chat, responses};
use crate::schema;

/// The lists that are in use with one server.
#[derive(Default)]
pub(crate) struct ToolLists(Mutex<Vec<List>>);

struct List {
    tools: Weak<[ToolSpec]>,
    /// How many tools the server had refused. None is ever taken back.
    refused: usize,
    written: Option<Arc<RawValue>>,
}

impl ToolLists {
    /// `None` if there are no tools to send.
    pub(super) fn written(&self, out: &Outgoing) -> Option<Arc<RawValue>> {
        let (tools, refused) = (Arc::downgrade(&out.prompt.tools), out.lessons.dropped_tools.len());
        let mut lists = self.0.lock();
        if let Some(list) = lists.iter().find(|list| list.tools.ptr_eq(&tools) && list.refused == refused) {
            return list.written.clone();
        }
        let written = write(out);
        lists.retain(|list| list.tools.strong_count() > 0 && list.refused == refused);
        lists.push(List { tools, refused, written: written.clone() });
        written
    }
}

fn write(out: &Outgoing) -> Option<Arc<RawValue>> {
    let write_one = match out.profile.api() {
        Api::Chat => chat::tool,
        Api::Responses => responses::tool,
        Api::Anthropic => anthropic::tool,
    };
    let kept = out.prompt.tools.iter().filter(|tool| !out.lessons.dropped_tools.contains(&tool.name));
    let tools = Vec::from_iter(kept.map(|tool| write_one(tool, &schema::adapt(&tool.parameters, out.dialect()))));
    to_raw_value(&tools).ok().filter(|_| !tools.is_empty()).map(Arc::from)
}
