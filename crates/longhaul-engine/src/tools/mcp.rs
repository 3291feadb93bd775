//! MCP servers' tools, resources and prompts, as an agent is given them.

use std::collections::BTreeMap;
use std::sync::Arc;

use longhaul_core::assessment::Style;
use longhaul_core::event::Recovery;
use longhaul_core::message::{Arguments, tools_tokens};
use longhaul_core::system::Toolset;
use longhaul_core::text;
use longhaul_core::text::page::{Span, page};
use longhaul_tools::mcp::{Offer, OfferedTool, Server, group_name};
use longhaul_tools::{Access, Failure, Outcome, Reach};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;

use super::{CallContext, CallResult, PlannedCall, ToolEntry, check_fit, given};

/// Servers are in the prompt from the start as far as they fit into this many tokens together.
const INLINE_TOKENS: u64 = 500;
/// A server with more than this is loaded tool by tool.
const GROUP_TOKENS: u64 = 8_000;
const ABOUT_CHARACTERS: usize = 160;

pub(super) fn tools() -> Vec<ToolEntry> {
    vec![ToolEntry::new("mcp_resources", resources), ToolEntry::new("mcp_prompts", prompts)]
}

/// The servers that one agent has been given, with what they offered when its prompt was put together.
#[derive(Default)]
pub(crate) struct McpTools {
    servers: Vec<(Arc<Server>, Option<Arc<Offer>>)>,
}

impl McpTools {
    /// Adds to `toolset` the tools of those of `servers` that it names. `loaded` is what the agent has asked for.
    pub(crate) fn new(servers: &[Arc<Server>], toolset: &mut Toolset, loaded: &[String], style: Style) -> Self {
        let own = servers.iter().filter(|server| toolset.reaches(&group_name(&server.name)));
        let servers = Vec::from_iter(own.map(|server| (Arc::clone(server), server.offer())));
        let mut left = if style.small_prompt { 0 } else { INLINE_TOKENS };
        for (server, offer) in servers.iter().filter_map(|(server, offer)| Some((server, offer.as_ref()?))) {
            let specs = Vec::from_iter(
                offer.tools.iter().map(|tool| tool.spec.clone()).filter(|spec| toolset.is_given(&spec.name)),
            );
            let (group, size) = (group_name(&server.name), tools_tokens(&specs));
            let is_inline = left.checked_sub(size).map(|rest| left = rest).is_some();
            let is_loaded = |name: &String| {
                is_inline
                    || toolset.mcp.contains(name)
                    || loaded.contains(name)
                    || (size <= GROUP_TOKENS && loaded.contains(&group))
            };
            let (present, waiting): (Vec<_>, Vec<_>) = specs.into_iter().map(|spec| spec.name).partition(is_loaded);
            let short = Vec::from_iter(waiting.iter().map(|name| &name[group.len() + 2..])).join(", ");
            let about = format!(
                "{} of the MCP server {}: {}",
                text::count(waiting.len() as u64, "tool"),
                server.name,
                text::brief(&short, ABOUT_CHARACTERS)
            );
            toolset.offer(group.clone(), about, waiting, size > GROUP_TOKENS);
            let extras = [(offer.has_resources, "mcp_resources"), (offer.has_prompts, "mcp_prompts")];
            let extras = Vec::from_iter(
                extras.into_iter().filter(|(has, _)| *has && toolset.is_given(&group)).map(|(_, name)| name.to_owned()),
            );
            toolset.loaded.extend(present.into_iter().chain(extras));
        }
        Self { servers }
    }

    pub(crate) fn servers(&self) -> impl Iterator<Item = &Arc<Server>> {
        self.servers.iter().map(|(server, _)| server)
    }

    pub(crate) fn is_current(&self) -> bool {
        self.servers
            .iter()
            .all(|(server, offer)| server.offer().as_ref().map(Arc::as_ptr) == offer.as_ref().map(Arc::as_ptr))
    }

    pub(super) fn entry(&self, name: &str) -> Option<ToolEntry> {
        let (_, tool) = self.tool(name)?;
        Some(ToolEntry::from_spec(tool.spec.clone(), plan_call))
    }

    pub(super) fn tool(&self, name: &str) -> Option<(&Arc<Server>, &OfferedTool)> {
        self.servers.iter().find_map(|(server, offer)| {
            Some((server, offer.as_ref()?.tools.iter().find(|tool| tool.spec.name == name)?))
        })
    }

    /// The names of the servers that offer what `tool` is for.
    pub(crate) fn offering(&self, tool: &str) -> Vec<&str> {
        let offers = |offer: &Arc<Offer>| {
            (tool == "mcp_resources" && offer.has_resources) || (tool == "mcp_prompts" && offer.has_prompts)
        };
        self.servers
            .iter()
            .filter(|(_, offer)| offer.as_ref().is_some_and(offers))
            .map(|(server, _)| server.name.as_str())
            .collect()
    }
}

fn access(server: &Server, own_name: &str, subject: String, preview: String, reach: Reach) -> Access {
    let is_allowed = server.settings.allow.iter().any(|allowed| allowed == "*" || allowed == own_name);
    Access::Outside { subject, preview, reach, is_allowed }
}

fn plan_call(arguments: Arguments, call: &CallContext<'_>) -> Result<PlannedCall, Failure> {
    let (server, tool) =
        call.tools.mcp.tool(call.tool).ok_or_else(|| Failure("Its server no longer offers that tool.".to_owned()))?;
    check_fit(&arguments, &tool.spec)?;
    let (reach, recovery) =
        if tool.only_reads { (Reach::Reads, Recovery::Repeat) } else { (Reach::Acts, Recovery::Report) };
    let preview = format!("Call {} on the MCP server {}:\n{:#}", tool.name, server.name, json!(arguments));
    let (access, server, name) =
        (access(server, &tool.name, tool.spec.name.clone(), preview, reach), Arc::clone(server), tool.name.clone());
    Ok(PlannedCall::new(access, recovery, async move { server.call(&name, arguments).await.map(CallResult::from) }))
}

/// The plan of listing `what` a server has, or of getting `one` of them.
fn look<F: Future<Output = Result<Outcome, Failure>> + Send + 'static>(
    call: &CallContext<'_>,
    server: &str,
    what: &str,
    one: Option<String>,
    work: impl FnOnce(Arc<Server>) -> F,
) -> Result<PlannedCall, Failure> {
    let (offering, group) = (call.tools.mcp.offering(call.tool), group_name(server));
    let found = call
        .tools
        .mcp
        .servers()
        .find(|own| own.name == server && offering.contains(&server) && call.tools.toolset.is_given(&group));
    let server = found.ok_or_else(|| Failure(format!("The servers that have {what} are: {}.", offering.join(", "))))?;
    let read = |one: String| {
        access(
            server,
            what,
            format!("{group} {what}"),
            format!("Get {one} from the MCP server {}", server.name),
            Reach::Reads,
        )
    };
    Ok(PlannedCall { access: one.map_or(Access::Read, read), ..PlannedCall::read(work(Arc::clone(server))) })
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
    let (uri, room) = (given(uri), call.room);
    look(call, &server, "resources", uri.clone(), async move |server| match uri {
        Some(uri) => server.resource(&uri).await,
        None => Ok(listing(server.resources().await?, offset, room)),
    })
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
    let (name, arguments, room) = (given(name), json!(arguments), call.room);
    look(
        call,
        &server,
        "prompts",
        name.as_ref().map(|name| format!("the prompt {name} {arguments}")),
        async move |server| match name {
            Some(name) => server.prompt(&name, arguments).await,
            None => Ok(listing(server.prompts().await?, offset, room)),
        },
    )
}
