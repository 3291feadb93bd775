//! MCP servers' tools, resources and prompts, as an agent is given them.

use std::collections::BTreeMap;
use std::sync::Arc;

use longhaul_core::assessment::Style;
use longhaul_core::event::Recovery;
use longhaul_core::message::{Arguments, ToolSpec, tools_tokens};
use longhaul_core::system::Toolset;
use longhaul_core::text;
use longhaul_core::text::page::{Span, page};
use longhaul_tools::mcp::{Offer, OfferedTool, Server, group_name};
use longhaul_tools::{Access, Failure, Outcome, Reach};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;

use super::{CallContext, CallResult, PlannedCall, ToolEntry, check_schema, non_blank};

const RESOURCES_TOOL: &str = "mcp_resources";
const PROMPTS_TOOL: &str = "mcp_prompts";

/// Servers are in the prompt from the start as far as they fit into this many tokens together.
const MAX_INLINE_TOKENS: u64 = 500;
/// A server with more than this is loaded tool by tool.
const MAX_GROUP_TOKENS: u64 = 8_000;
const MAX_ABOUT_CHARACTERS: usize = 160;

pub(super) fn tools() -> Vec<ToolEntry> {
    vec![ToolEntry::new(RESOURCES_TOOL, resources), ToolEntry::new(PROMPTS_TOOL, prompts)]
}

/// The servers that one agent has been given, with what they offered when its prompt was put together.
#[derive(Default)]
pub(crate) struct McpTools {
    servers: Vec<(Arc<Server>, Option<Arc<Offer>>)>,
}

impl McpTools {
    /// Adds to `toolset` the tools of those of `servers` that it names. `loaded` is what the agent has asked for.
    pub(crate) fn new(servers: &[Arc<Server>], toolset: &mut Toolset, loaded: &[String], style: Style) -> Self {
        let servers: Vec<_> = servers
            .iter()
            .filter(|server| toolset.uses_mcp_server(&group_name(&server.name)))
            .map(|server| (Arc::clone(server), server.offer()))
            .collect();

        let mut inline_room = if style.small_prompt { 0 } else { MAX_INLINE_TOKENS };
        for (server, offer) in &servers {
            if let Some(offer) = offer {
                add_tools(toolset, server, offer, loaded, &mut inline_room);
            }
        }
        Self { servers }
    }

    pub(crate) fn servers(&self) -> impl Iterator<Item = &Arc<Server>> {
        self.servers.iter().map(|(server, _)| server)
    }

    /// Whether each server still has the same offer. A server whose tools change makes a new one.
    pub(crate) fn is_current(&self) -> bool {
        self.servers.iter().all(|(server, earlier)| {
            let current = server.offer();
            current.as_ref().map(Arc::as_ptr) == earlier.as_ref().map(Arc::as_ptr)
        })
    }

    pub(super) fn entry(&self, name: &str) -> Option<ToolEntry> {
        let (_, tool) = self.tool(name)?;
        Some(ToolEntry::from_spec(tool.spec.clone(), plan_call))
    }

    pub(super) fn tool(&self, name: &str) -> Option<(&Arc<Server>, &OfferedTool)> {
        for (server, offer) in &self.servers {
            if let Some(offer) = offer
                && let Some(tool) = offer.tools.iter().find(|tool| tool.spec.name == name)
            {
                return Some((server, tool));
            }
        }
        None
    }

    /// The names of the servers that have resources or prompts, if `tool` is the one for those.
    pub(super) fn servers_for(&self, tool: &str) -> Vec<&str> {
        let mut names = Vec::new();
        for (server, offer) in &self.servers {
            let Some(offer) = offer else { continue };
            let is_offered = match tool {
                RESOURCES_TOOL => offer.has_resources,
                PROMPTS_TOOL => offer.has_prompts,
                _ => false,
            };
            if is_offered {
                names.push(server.name.as_str());
            }
        }
        names
    }
}

/// Adds one server's tools to `toolset`: to the prompt if they fit into `inline_room` or have been asked for, and
/// otherwise as a group to load on demand.
fn add_tools(toolset: &mut Toolset, server: &Server, offer: &Offer, loaded: &[String], inline_room: &mut u64) {
    let specs: Vec<ToolSpec> =
        offer.tools.iter().filter(|tool| toolset.has_mcp_tool(&tool.spec.name)).map(|tool| tool.spec.clone()).collect();
    let group = group_name(&server.name);
    let size = tools_tokens(&specs);
    let is_too_large = size > MAX_GROUP_TOKENS;

    let is_inline = size <= *inline_room;
    if is_inline {
        *inline_room -= size;
    }
    let is_all_in_prompt = is_inline || (!is_too_large && loaded.contains(&group));

    let mut in_prompt = Vec::new();
    let mut on_demand = Vec::new();
    for ToolSpec { name, .. } in specs {
        if is_all_in_prompt || toolset.mcp.contains(&name) || loaded.contains(&name) {
            in_prompt.push(name);
        } else {
            on_demand.push(name);
        }
    }
    let about = describe_group(server, &group, &on_demand);
    toolset.offer(group.clone(), about, on_demand, is_too_large);
    toolset.loaded.extend(in_prompt);

    let has_whole_server = toolset.has_mcp_tool(&group);
    if has_whole_server && offer.has_resources {
        toolset.loaded.insert(RESOURCES_TOOL.to_owned());
    }
    if has_whole_server && offer.has_prompts {
        toolset.loaded.insert(PROMPTS_TOOL.to_owned());
    }
}

/// What the agent is told about `tools` before it loads them. Each is named `GROUP__TOOL`.
fn describe_group(server: &Server, group: &str, tools: &[String]) -> String {
    let prefix_length = group.len() + "__".len();
    let short_names: Vec<&str> = tools.iter().map(|name| &name[prefix_length..]).collect();
    format!(
        "{} of the MCP server {}: {}",
        text::count(tools.len() as u64, "tool"),
        server.name,
        text::brief(&short_names.join(", "), MAX_ABOUT_CHARACTERS)
    )
}

/// Whether the server's `allow` setting covers `name`, which is the server's own name for a tool.
fn is_allowed(server: &Server, name: &str) -> bool {
    server.settings.allow.iter().any(|allowed| allowed == "*" || allowed == name)
}

fn plan_call(arguments: Arguments, call: &CallContext<'_>) -> Result<PlannedCall, Failure> {
    let Some((server, tool)) = call.tools.mcp.tool(call.tool) else {
        return Err(Failure("Its server no longer offers that tool.".to_owned()));
    };
    check_schema(&arguments, &tool.spec)?;

    let access = Access::Outside {
        subject: tool.spec.name.clone(),
        preview: format!("Call {} on the MCP server {}:\n{:#}", tool.name, server.name, json!(arguments)),
        reach: if tool.only_reads { Reach::Reads } else { Reach::Acts },
        is_allowed: is_allowed(server, &tool.name),
    };
    let recovery = if tool.only_reads { Recovery::Repeat } else { Recovery::Report };
    let server = Arc::clone(server);
    let name = tool.name.clone();
    Ok(PlannedCall::new(access, recovery, async move { server.call(&name, arguments).await.map(CallResult::from) }))
}

/// The server `name`, if the agent has been given all of it and it has `what`: resources or prompts.
fn find_server(call: &CallContext<'_>, name: &str, what: &str) -> Result<Arc<Server>, Failure> {
    let candidates = call.tools.mcp.servers_for(call.tool);
    if candidates.contains(&name)
        && call.tools.toolset.has_mcp_tool(&group_name(name))
        && let Some(server) = call.tools.mcp.servers().find(|server| server.name == name)
    {
        return Ok(Arc::clone(server));
    }
    Err(Failure(format!("The servers that have {what} are: {}.", candidates.join(", "))))
}

/// The access that it takes to get `item`, one of the server's resources or prompts. Listing them needs no approval.
fn item_access(server: &Server, what: &str, item: &str) -> Access {
    Access::Outside {
        subject: format!("{} {what}", group_name(&server.name)),
        preview: format!("Get {item} from the MCP server {}", server.name),
        reach: Reach::Reads,
        is_allowed: is_allowed(server, what),
    }
}

fn listing(lines: Vec<String>, offset: Option<usize>, room: u64) -> Outcome {
    Outcome::text(page(&lines.join("\n"), Span { offset, ..Span::default() }, room / 2))
}

/// List an MCP server's resources, or read one.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Resources {
    server: String,
    uri: Option<String>,
    offset: Option<usize>,
}

fn resources(Resources { server, uri, offset }: Resources, call: &CallContext<'_>) -> Result<PlannedCall, Failure> {
    let server = find_server(call, &server, "resources")?;
    let Some(uri) = non_blank(uri) else {
        let room = call.room;
        return Ok(PlannedCall::read(async move { Ok(listing(server.resources().await?, offset, room)) }));
    };

    let access = item_access(&server, "resources", &uri);
    let planned = PlannedCall::read(async move { server.resource(&uri).await });
    Ok(PlannedCall { access, ..planned })
}

/// List an MCP server's prompts, or get one.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Prompts {
    server: String,
    name: Option<String>,
    #[serde(default)]
    arguments: BTreeMap<String, String>,
    offset: Option<usize>,
}

fn prompts(
    Prompts { server, name, arguments, offset }: Prompts,
    call: &CallContext<'_>,
) -> Result<PlannedCall, Failure> {
    let server = find_server(call, &server, "prompts")?;
    let Some(name) = non_blank(name) else {
        let room = call.room;
        return Ok(PlannedCall::read(async move { Ok(listing(server.prompts().await?, offset, room)) }));
    };

    let arguments = json!(arguments);
    let access = item_access(&server, "prompts", &format!("the prompt {name} {arguments}"));
    let planned = PlannedCall::read(async move { server.prompt(&name, arguments).await });
    Ok(PlannedCall { access, ..planned })
}
