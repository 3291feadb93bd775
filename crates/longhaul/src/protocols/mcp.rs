//! `mcp serve`: systems as MCP tools, so that another agent can hand long work over and come back for it.

use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use longhaul_core::system::is_name;
use longhaul_engine::events::{Event, Kind, QuestionKind};
use longhaul_engine::{Continue, Input, RunSummary, Runtime, Status};
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, Implementation, ListToolsResult, PaginatedRequestParams,
    ServerCapabilities, ServerConfig, Tool,
};
use rmcp::service::RequestContext;
use rmcp::{ErrorData, RoleServer, ServerHandler, ServiceExt};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::commands::{Place, may_need_repeating};

const POLL: Duration = Duration::from_millis(100);
/// Most clients give up on a call after a minute.
const USUAL_WAIT_SECONDS: f64 = 45.0;
const LONGEST_WAIT_SECONDS: f64 = 3600.0;
const OWN_TOOLS: [(&str, &str, &[&str]); 3] = [
    ("check_run", "Wait for a run, and get its status and result.", &["run"]),
    ("send_to_run", "Steer a run, answer its question, or give it more to do.", &["run", "text"]),
    ("cancel_run", "Stop a run and its commands.", &["run"]),
];

struct Desk {
    runtime: Runtime,
    workspace: PathBuf,
    flags: Vec<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Arguments {
    task: Option<String>,
    run: Option<String>,
    text: Option<String>,
    wait_seconds: Option<f64>,
}

pub(crate) async fn serve(place: &Place, flags: Vec<String>) -> Result<ExitCode> {
    let (runtime, workspace) = (place.runtime()?, place.config(&flags)?.open_workspace()?.root().to_owned());
    let desk = Desk { runtime: runtime.clone(), workspace, flags };
    let served =
        desk.serve(rmcp::transport::stdio()).await.context("The client did not begin an MCP session")?.waiting().await;
    runtime.halt().await;
    runtime.close().await;
    Ok(served.map(|_| ExitCode::SUCCESS)?)
}

fn tool(name: &str, description: &str, required: &[&str]) -> Tool {
    let wait =
        json!({"type": "number", "description": "How long to wait for it to stop. Defaults to 45; at most 3600."});
    let properties = required.iter().map(|name| (*name, json!({"type": "string"}))).chain([("wait_seconds", wait)]);
    let schema = json!({"type": "object", "properties": Value::from_iter(properties), "required": required});
    Tool::new(name.to_owned(), description.to_owned(), schema.as_object().cloned().unwrap_or_default())
}

impl Desk {
    /// Each usable system's name and description.
    fn systems(&self) -> Result<Vec<(String, String)>> {
        let config = self.runtime.config(&self.workspace, &self.flags)?;
        let names =
            config.systems().into_keys().filter(|name| is_name(name) && OWN_TOOLS.iter().all(|(own, ..)| own != name));
        Ok(names.filter_map(|name| Some((name.clone(), config.system(Some(&name)).ok()?.description))).collect())
    }

    /// The caller has been given one workspace, and reaches no other's runs.
    async fn find(&self, run: Option<&str>) -> Result<RunSummary> {
        let id = run.context("`run` is missing.")?;
        let found =
            self.runtime.find(&self.workspace, Some(id)).await.ok().filter(|run| run.workspace == self.workspace);
        found.with_context(|| format!("There is no run {id} in this workspace."))
    }

    async fn continue_with(&self, run: &str, input: Input) -> Result<()> {
        let flags = self.flags.iter().filter(|flag| may_need_repeating(flag)).cloned().collect();
        Ok(self.runtime.resume(run, Continue::new(input).with_flags(flags)).await.map(drop)?)
    }

    async fn act(&self, tool: &str, Arguments { task, run, text, .. }: Arguments) -> Result<String> {
        if !OWN_TOOLS.iter().any(|(own, ..)| *own == tool) {
            ensure!(self.systems()?.iter().any(|(name, _)| name == tool), "There is no tool {tool}.");
            let flags = [self.flags.clone(), vec![format!("system={tool}")]].concat();
            return Ok(self
                .runtime
                .start(&self.workspace, &task.context("`task` is missing.")?, &flags)
                .await?
                .run()
                .to_owned());
        }
        let RunSummary { id, status, .. } = self.find(run.as_deref()).await?;
        match tool {
            "cancel_run" => drop(self.runtime.cancel(&id).await?),
            "check_run" if status == Status::Interrupted => self.continue_with(&id, Input::Nothing).await?,
            "check_run" => {}
            _ => {
                let (text, questions) = (text.context("`text` is missing.")?, self.runtime.questions(&id).await?);
                let input = match questions
                    .iter()
                    .find(|question| matches!(question.kind, Kind::Question { kind: QuestionKind::Ask, .. }))
                {
                    Some(question) => Input::Answer { text, to: question.seq },
                    None if status == Status::Waiting => bail!(
                        "It waits for a person's approval, which they give with `longhaul answer {id} yes` or in the console."
                    ),
                    None => Input::Message(text),
                };
                self.continue_with(&id, input).await?;
            }
        }
        Ok(id)
    }

    async fn call(&self, tool: &str, arguments: Value) -> Result<Value> {
        let arguments: Arguments = serde_json::from_value(arguments).context("The arguments do not fit")?;
        let seconds = arguments.wait_seconds.unwrap_or(USUAL_WAIT_SECONDS);
        ensure!((0.0..=LONGEST_WAIT_SECONDS).contains(&seconds), "`wait_seconds` is from 0 to {LONGEST_WAIT_SECONDS}.");
        let (id, deadline) =
            (self.act(tool, arguments).await?, tokio::time::Instant::now() + Duration::from_secs_f64(seconds));
        let mut run = self.find(Some(&id)).await?;
        while run.status == Status::Running && tokio::time::Instant::now() < deadline {
            tokio::time::sleep(POLL).await;
            run = self.find(Some(&id)).await?;
        }
        let last = self.runtime.events(&id, run.last_seq - 1).await?.into_iter().next().map(|event| event.kind);
        let result = if let Some(Kind::RunFinished(ending)) = last { ending.result } else { String::new() };
        let text = |question: Event| json!(question)["text"].as_str().unwrap_or_default().to_owned();
        let questions = self.runtime.questions(&id).await?;
        let is_asked =
            questions.iter().any(|question| matches!(question.kind, Kind::Question { kind: QuestionKind::Ask, .. }));
        let questions = Vec::from_iter(questions.into_iter().map(text));
        let next = match run.status {
            Status::Running => "It is at work. Come back with check_run.",
            Status::Waiting if is_asked => "Answer its question with send_to_run.",
            Status::Waiting => {
                "It waits for a person's approval, which you cannot give. Tell the user, then use check_run."
            }
            _ => "send_to_run gives it more to do.",
        };
        Ok(
            json!({"run": id, "next": next, "status": run.status, "result": result, "steps": run.steps, "questions": questions}),
        )
    }
}

impl ServerHandler for Desk {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
            .with_server_info(Implementation::new("longhaul", env!("CARGO_PKG_VERSION")))
            .with_instructions("Each system starts a run that may work for hours. While its status is `running`, come back with check_run.")
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        let systems = self.systems().map_err(|error| ErrorData::internal_error(error.to_string(), None))?;
        let systems =
            systems.iter().map(|(name, about)| tool(name, &format!("Start a run on a task. {about}"), &["task"]));
        Ok(ListToolsResult::with_all_items(
            systems.chain(OWN_TOOLS.map(|(name, about, required)| tool(name, about, required))).collect(),
        ))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        // A caller that stops waiting leaves the run at work.
        let outcome = context
            .ct
            .run_until_cancelled(self.call(&request.name, request.arguments.unwrap_or_default().into()))
            .await;
        Ok(CallToolResponse::from(match outcome.context("The call was cancelled.").flatten() {
            Ok(state) if state["status"] == "failed" || state["status"] == "gave_up" => {
                CallToolResult::structured_error(state)
            }
            Ok(state) => CallToolResult::structured(state),
            Err(error) => CallToolResult::structured_error(json!({"error": format!("{error:#}")})),
        }))
    }
}
