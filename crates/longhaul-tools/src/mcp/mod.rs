//! The client of the Model Context Protocol.

mod content;
mod names;
mod transport;

use std::collections::HashSet;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use indexmap::IndexMap;
use longhaul_core::message::{Arguments, ToolSpec};
use longhaul_core::secrets::Secrets;
use longhaul_core::settings::{McpServer, Span};
use longhaul_core::text;
use rmcp::ServiceError;
use rmcp::model::ListToolsRequest;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

pub use self::names::{group_name, tool_name};
use self::transport::{Client, Listener, without_addresses};
use crate::{Failure, Outcome};

pub use self::transport::expand;

const MOST_PAGES: usize = 200;
const DESCRIPTION_TOKENS: u64 = 1_000;
const FIRST_BACKOFF: Duration = Duration::from_millis(250);
const MOST_BACKOFF: Duration = Duration::from_secs(30);

/// What a server offers. It stays as it is while the server is down, so that the prompt does too.
#[derive(Debug, Default, PartialEq)]
pub struct Offer {
    pub tools: Vec<OfferedTool>,
    pub has_resources: bool,
    pub has_prompts: bool,
    pub protocol: String,
}

#[derive(Debug, PartialEq)]
pub struct OfferedTool {
    /// The server's own name for it.
    pub name: String,
    pub spec: ToolSpec,
    /// By the server's word.
    pub only_reads: bool,
}

/// One configured server. It is started when it is first needed, and again after it has died.
pub struct Server {
    pub name: String,
    pub settings: McpServer,
    pub workspace: PathBuf,
    secrets: Secrets,
    listener: Listener,
    line: tokio::sync::Mutex<Line>,
    offer: parking_lot::Mutex<Option<Arc<Offer>>>,
}

#[derive(Default)]
struct Line {
    client: Option<Arc<Client>>,
    /// Starts since it last answered a request, and when the next may be.
    starts: u32,
    not_before: Option<Instant>,
}

/// The kinds of thing that a server lists.
#[derive(Clone, Copy)]
enum List {
    Tools,
    Resources,
    Templates,
    Prompts,
}

impl Server {
    pub fn new(name: String, settings: McpServer, workspace: PathBuf, secrets: Secrets) -> Self {
        let (listener, line, offer) = Default::default();
        Self { name, settings, workspace, secrets, listener, line, offer }
    }

    /// `None` until it has answered once.
    pub fn offer(&self) -> Option<Arc<Offer>> {
        self.offer.lock().clone()
    }

    /// Whether it has said that its tools have changed, or has been started anew.
    pub fn is_stale(&self) -> bool {
        self.listener.is_stale.load(Ordering::Relaxed)
    }

    /// Reads its offer, unless that is known and current.
    pub async fn refresh(&self) -> Result<Arc<Offer>, Failure> {
        let was_stale = self.listener.is_stale.swap(false, Ordering::Relaxed);
        if let Some(offer) = self.offer().filter(|_| !was_stale) {
            return Ok(offer);
        }
        let client = self.client().await?;
        let info = client.peer_info().map(|info| (json!(info.capabilities), info.protocol_version.to_string()));
        let (abilities, protocol) = info.unwrap_or_default();
        let has = |ability: &str| !abilities[ability].is_null();
        let tool = |tool: Value| {
            let name = tool["name"].as_str()?.to_owned();
            let description =
                text::head(tool["description"].as_str().unwrap_or_default().trim(), DESCRIPTION_TOKENS).to_owned();
            let parameters = tool.get("inputSchema").filter(|schema| schema.is_object()).cloned();
            let parameters = parameters.unwrap_or_else(|| json!({"type": "object", "properties": {}}));
            let spec = ToolSpec { name: tool_name(&self.name, &name), description, parameters };
            Some(OfferedTool { name, spec, only_reads: tool["annotations"]["readOnlyHint"] == true })
        };
        let tools = if has("tools") {
            self.list(List::Tools).await?.into_iter().filter_map(tool).collect()
        } else {
            Vec::new()
        };
        let offer = Offer { tools, has_resources: has("resources"), has_prompts: has("prompts"), protocol };
        let mut known = self.offer.lock();
        known.take_if(|known| **known != offer);
        Ok(Arc::clone(known.get_or_insert_with(|| Arc::new(offer))))
    }

    async fn client(&self) -> Result<Arc<Client>, Failure> {
        let mut line = self.line.lock().await;
        if let Some(client) = line.client.as_ref().filter(|client| !client.is_closed() && !client.is_transport_closed())
        {
            return Ok(Arc::clone(client));
        }
        line.client = None;
        tokio::time::sleep(
            line.not_before.map_or(Duration::ZERO, |time| time.saturating_duration_since(Instant::now())),
        )
        .await;
        let (limit, connecting) = (
            self.settings.startup_timeout(),
            transport::connect(&self.settings, &self.workspace, &self.secrets, &self.listener),
        );
        let connected = tokio::time::timeout(limit, connecting)
            .await
            .unwrap_or_else(|_| Err(format!("it was silent for {} (startup_timeout)", Span(limit))));
        line.not_before =
            Some(Instant::now() + FIRST_BACKOFF.saturating_mul(1 << line.starts.min(16)).min(MOST_BACKOFF));
        line.starts += 1;
        let client = connected
            .map_err(|problem| self.failure(&format!("did not start: {problem}.{}", self.listener.last_words())))?;
        self.listener.is_stale.store(self.offer().is_some(), Ordering::Relaxed);
        Ok(Arc::clone(line.client.insert(Arc::new(client))))
    }

    fn failure(&self, what: &str) -> Failure {
        Failure(self.secrets.mask(format!("The MCP server {} {what}", self.name)))
    }

    /// Sends one request, and never a second time.
    async fn request<P: DeserializeOwned, R: serde::Serialize, F: Future<Output = Result<R, ServiceError>>>(
        &self,
        params: Value,
        send: impl FnOnce(Arc<Client>, P) -> F,
    ) -> Result<Value, Failure> {
        let params = serde_json::from_value(params).map_err(|error| Failure(format!("Not sent: {error}.")))?;
        let (client, limit) = (self.client().await?, self.settings.timeout());
        match tokio::time::timeout(limit, send(Arc::clone(&client), params)).await {
            Ok(Ok(result)) => Ok(json!(result)),
            Ok(Err(ServiceError::McpError(error))) => Err(self.failure(&format!("refused: {}", error.message))),
            Ok(Err(error @ (ServiceError::TransportClosed | ServiceError::TransportSend(_)))) => {
                self.line.lock().await.client.take_if(|own| Arc::ptr_eq(own, &client));
                let (problem, last_words) = (without_addresses(&error.to_string()), self.listener.last_words());
                Err(self.failure(&format!("went away during the call ({problem}), so the outcome is unknown. The next call starts it again.{last_words}")))
            }
            Ok(Err(error)) => Err(self.failure(&format!(
                "gave no usable answer, so the outcome is unknown: {}",
                without_addresses(&error.to_string())
            ))),
            Err(_) => Err(self.failure(&format!(
                "did not answer within {}, so the outcome is unknown. It was told to stop.",
                Span(limit)
            ))),
        }
    }

    /// Every page, each item once, and no further than a cursor that has come before.
    async fn list(&self, kind: List) -> Result<Vec<Value>, Failure> {
        let (mut items, mut cursors, mut params) = (IndexMap::new(), HashSet::new(), json!({}));
        while cursors.len() < MOST_PAGES {
            let (page, field, key) = match kind {
                List::Tools => {
                    // Read as plain JSON, so that one malformed tool does not take the others with it.
                    let list = async |client: Arc<Client>, at| {
                        client.send_request(ListToolsRequest::with_param(at).into()).await
                    };
                    (self.request(params, list).await?, "tools", "name")
                }
                List::Prompts => (
                    self.request(params, async |client, at| client.list_prompts(Some(at)).await).await?,
                    "prompts",
                    "name",
                ),
                List::Resources => (
                    self.request(params, async |client, at| client.list_resources(Some(at)).await).await?,
                    "resources",
                    "uri",
                ),
                List::Templates => (
                    self.request(params, async |client, at| client.list_resource_templates(Some(at)).await).await?,
                    "resourceTemplates",
                    "uriTemplate",
                ),
            };
            items
                .extend(page[field].as_array().into_iter().flatten().map(|item| (item[key].to_string(), item.clone())));
            match page["nextCursor"].as_str() {
                Some(cursor) if cursors.insert(cursor.to_owned()) => params = json!({"cursor": cursor}),
                _ => break,
            }
        }
        Ok(items.into_values().collect())
    }

    pub async fn call(&self, tool: &str, arguments: Arguments) -> Result<Outcome, Failure> {
        let result = self
            .request(json!({"name": tool, "arguments": arguments}), async |client, call| client.call_tool(call).await)
            .await?;
        self.line.lock().await.starts = 0;
        content::outcome(result).await
    }

    /// A line for each resource and each template of resources.
    pub async fn resources(&self) -> Result<Vec<String>, Failure> {
        let (plain, templates) =
            (self.list(List::Resources).await?, self.list(List::Templates).await.unwrap_or_default());
        Ok(plain
            .iter()
            .chain(&templates)
            .map(|item| described(item.get("uri").unwrap_or(&item["uriTemplate"]), "", item))
            .collect())
    }

    pub async fn resource(&self, uri: &str) -> Result<Outcome, Failure> {
        let result = self.request(json!({"uri": uri}), async |client, which| client.read_resource(which).await).await?;
        content::outcome(result).await
    }

    /// A line for each prompt, with its arguments.
    pub async fn prompts(&self) -> Result<Vec<String>, Failure> {
        let line = |prompt: &Value| {
            let arguments =
                prompt["arguments"].as_array().into_iter().flatten().filter_map(|argument| argument["name"].as_str());
            described(&prompt["name"], &format!("({})", Vec::from_iter(arguments).join(", ")), prompt)
        };
        Ok(self.list(List::Prompts).await?.iter().map(line).collect())
    }

    pub async fn prompt(&self, name: &str, arguments: Value) -> Result<Outcome, Failure> {
        let params = json!({"name": name, "arguments": arguments});
        let result = self.request(params, async |client, which| client.get_prompt(which).await).await?;
        content::outcome(result).await
    }

    /// Closes its input, and ends it if it does not end by itself.
    pub async fn close(&self) {
        if let Some(client) = self.line.lock().await.client.take().and_then(Arc::into_inner) {
            let _ = client.cancel().await;
        }
    }
}

fn described(name: &Value, more: &str, item: &Value) -> String {
    let description = text::brief(item["description"].as_str().unwrap_or_default(), 200);
    format!("{}{more}: {description}", name.as_str().unwrap_or_default()).trim_end_matches([':', ' ']).to_owned()
}
