//! `mcp serve`: systems as MCP tools, so that another agent can hand long work over and come back for it.

use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail, ensure};
use longhaul_core::text::is_name;
use longhaul_engine::events::{Event, Kind};
use longhaul_engine::{Continue, Input, RunSummary, Runtime, Status};
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, Implementation, ListToolsResult, PaginatedRequestParams,
    ServerCapabilities, ServerConfig, Tool,
};
use rmcp::service::RequestContext;
use rmcp::{ErrorData, RoleServer, ServerHandler, ServiceExt};
use serde::Deserialize;
use serde_json::{Map, Value, json};
use tokio::time::Instant;

use super::is_agent_question;
use crate::args::flags_to_repeat;
use crate::context::CliContext;

const POLL: Duration = Duration::from_millis(100);
/// Most clients give up on a call after a minute.
const DEFAULT_WAIT_SECONDS: f64 = 45.0;
const MAX_WAIT_SECONDS: f64 = 3600.0;

/// A tool that acts on a run which a system's tool has started.
struct RunTool {
    name: &'static str,
    description: &'static str,
    required: &'static [&'static str],
}

const RUN_TOOLS: [RunTool; 3] = [
    RunTool { name: "check_run", description: "Wait for a run, and get its status and result.", required: &["run"] },
    RunTool {
        name: "send_to_run",
        description: "Steer a run, answer its question, or give it more to do.",
        required: &["run", "text"],
    },
    RunTool { name: "cancel_run", description: "Stop a run and its commands.", required: &["run"] },
];

/// The arguments of any of the tools.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Arguments {
    task: Option<String>,
    run: Option<String>,
    text: Option<String>,
    wait_seconds: Option<f64>,
}

struct Server {
    runtime: Runtime,
    workspace: PathBuf,
    flags: Vec<String>,
}

pub(crate) async fn serve(cli: &CliContext, flags: Vec<String>) -> Result<ExitCode> {
    let runtime = cli.runtime()?;
    let workspace = cli.config(&flags)?.open_workspace()?.root().to_owned();
    let server = Server { runtime: runtime.clone(), workspace, flags };

    let session = server.serve(rmcp::transport::stdio()).await.context("The client did not begin an MCP session")?;
    let served = session.waiting().await;
    runtime.halt().await;
    runtime.close().await;
    served?;
    Ok(ExitCode::SUCCESS)
}

fn is_run_tool(name: &str) -> bool {
    RUN_TOOLS.iter().any(|tool| tool.name == name)
}

/// A tool with the `required` string arguments, and `wait_seconds`.
fn declare_tool(name: &str, description: &str, required: &[&str]) -> Tool {
    let mut properties = Map::new();
    for argument in required {
        properties.insert((*argument).to_owned(), json!({"type": "string"}));
    }
    let wait =
        json!({"type": "number", "description": "How long to wait for it to stop. Defaults to 45; at most 3600."});
    properties.insert("wait_seconds".to_owned(), wait);

    let schema = json!({"type": "object", "properties": properties, "required": required});
    Tool::new(name.to_owned(), description.to_owned(), schema.as_object().cloned().unwrap_or_default())
}

fn question_text(question: &Event) -> &str {
    match &question.kind {
        Kind::Question { text, .. } => text,
        _ => "",
    }
}

impl Server {
    /// The name and description of each system that loads and can be a tool.
    fn systems(&self) -> Result<Vec<(String, String)>> {
        let config = self.runtime.config(&self.workspace, &self.flags)?;
        let mut systems = Vec::new();
        for name in config.systems().into_keys() {
            if !is_name(&name) || is_run_tool(&name) {
                continue;
            }
            let Ok(system) = config.system(Some(&name)) else { continue };
            systems.push((name, system.description));
        }
        Ok(systems)
    }

    /// The caller has been given one workspace, and cannot reach the runs of another.
    async fn find_run(&self, id: &str) -> Result<RunSummary> {
        match self.runtime.find(&self.workspace, Some(id)).await {
            Ok(run) if run.workspace == self.workspace => Ok(run),
            _ => bail!("There is no run {id} in this workspace."),
        }
    }

    /// Every tool acts, waits for its run to stop, and reports how that stands.
    async fn call(&self, tool: &str, arguments: Value) -> Result<Value> {
        let arguments: Arguments = serde_json::from_value(arguments).context("The arguments do not fit")?;
        let seconds = arguments.wait_seconds.unwrap_or(DEFAULT_WAIT_SECONDS);
        ensure!((0.0..=MAX_WAIT_SECONDS).contains(&seconds), "`wait_seconds` is from 0 to {MAX_WAIT_SECONDS}.");

        let id = if is_run_tool(tool) {
            self.act_on_run(tool, arguments).await?
        } else {
            self.start_run(tool, arguments.task).await?
        };
        let run = self.wait_for(&id, Duration::from_secs_f64(seconds)).await?;
        self.describe(&run).await
    }

    /// Returns the new run's id.
    async fn start_run(&self, system: &str, task: Option<String>) -> Result<String> {
        let is_known = self.systems()?.iter().any(|(name, _)| name == system);
        ensure!(is_known, "There is no tool {system}.");
        let task = task.context("`task` is missing.")?;

        let mut flags = self.flags.clone();
        flags.push(format!("system={system}"));
        let drive = self.runtime.start(&self.workspace, &task, &flags).await?;
        Ok(drive.run().to_owned())
    }

    /// Returns the run's whole id.
    async fn act_on_run(&self, tool: &str, arguments: Arguments) -> Result<String> {
        let named = arguments.run.context("`run` is missing.")?;
        let run = self.find_run(&named).await?;
        match tool {
            "cancel_run" => {
                self.runtime.cancel(&run.id).await?;
            }
            "check_run" if run.status == Status::Interrupted => self.resume(&run.id, Input::Nothing).await?,
            "send_to_run" => {
                let text = arguments.text.context("`text` is missing.")?;
                self.send(&run, text).await?;
            }
            _ => {}
        }
        Ok(run.id)
    }

    /// The text answers an agent's question, or else is a message. It never answers an approval.
    async fn send(&self, run: &RunSummary, text: String) -> Result<()> {
        let questions = self.runtime.questions(&run.id).await?;
        let input = match questions.iter().find(|question| is_agent_question(question)) {
            Some(question) => Input::Answer { text, to: question.seq },
            None if run.status == Status::Waiting => bail!(
                "It waits for a person's approval, which they give with `longhaul answer {} yes` or in the console.",
                run.id
            ),
            None => Input::Message(text),
        };
        self.resume(&run.id, input).await
    }

    async fn resume(&self, run: &str, input: Input) -> Result<()> {
        let request = Continue::new(input).with_flags(flags_to_repeat(&self.flags));
        self.runtime.resume(run, request).await?;
        Ok(())
    }

    /// Returns the run once it has stopped, or as it is when the time is up.
    async fn wait_for(&self, id: &str, timeout: Duration) -> Result<RunSummary> {
        let deadline = Instant::now() + timeout;
        loop {
            let run = self.find_run(id).await?;
            if run.status != Status::Running || Instant::now() >= deadline {
                return Ok(run);
            }
            tokio::time::sleep(POLL).await;
        }
    }

    async fn describe(&self, run: &RunSummary) -> Result<Value> {
        let from_last_event = self.runtime.events(&run.id, run.last_seq - 1).await?;
        let result = match from_last_event.first() {
            Some(Event { kind: Kind::RunFinished(ending), .. }) => ending.result.as_str(),
            _ => "",
        };

        let questions = self.runtime.questions(&run.id).await?;
        let next = match run.status {
            Status::Running => "It is at work. Come back with check_run.",
            Status::Waiting if questions.iter().any(is_agent_question) => "Answer its question with send_to_run.",
            Status::Waiting => {
                "It waits for a person's approval, which you cannot give. Tell the user, then use check_run."
            }
            _ => "send_to_run gives it more to do.",
        };
        let question_texts: Vec<&str> = questions.iter().map(question_text).collect();
        Ok(json!({
            "run": run.id,
            "next": next,
            "status": run.status,
            "result": result,
            "steps": run.steps,
            "questions": question_texts,
        }))
    }
}

impl ServerHandler for Server {
    fn get_info(&self) -> ServerConfig {
        let instructions = "Each system starts a run that may work for hours. \
                            While its status is `running`, come back with check_run.";
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
            .with_server_info(Implementation::new("longhaul", env!("CARGO_PKG_VERSION")))
            .with_instructions(instructions)
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        let systems = self.systems().map_err(|error| ErrorData::internal_error(error.to_string(), None))?;
        let mut tools = Vec::new();
        for (name, description) in systems {
            tools.push(declare_tool(&name, &format!("Start a run on a task. {description}"), &["task"]));
        }
        for tool in RUN_TOOLS {
            tools.push(declare_tool(tool.name, tool.description, tool.required));
        }
        Ok(ListToolsResult::with_all_items(tools))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let arguments = Value::Object(request.arguments.unwrap_or_default());
        // A caller that stops waiting leaves the run at work.
        let outcome = context.ct.run_until_cancelled(self.call(&request.name, arguments)).await;
        let outcome = outcome.unwrap_or_else(|| Err(anyhow!("The call was cancelled.")));

        let result = match outcome {
            Ok(state) if state["status"] == "failed" || state["status"] == "gave_up" => {
                CallToolResult::structured_error(state)
            }
            Ok(state) => CallToolResult::structured(state),
            Err(error) => CallToolResult::structured_error(json!({"error": format!("{error:#}")})),
        };
        Ok(CallToolResponse::from(result))
    }
}
