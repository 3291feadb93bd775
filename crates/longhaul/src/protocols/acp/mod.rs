//! `acp`: the Agent Client Protocol, with the `_longhaul` extension that the Python package uses.

mod editor;
mod program;
mod session;

use std::collections::HashMap;
use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::Arc;

use agent_client_protocol::v1::{ConnectionTo, Responder};
use agent_client_protocol::{Agent, Client, Error, Stdio, UntypedMessage};
use anyhow::{Context, Result};
use longhaul_engine::{Runtime, Selection, new_run_id};
use parking_lot::Mutex;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use tokio_util::task::TaskTracker;

use self::session::{Opening, Session};
use crate::commands::Place;

const SESSIONS_PER_PAGE: usize = 100;

/// The program at the other end.
#[derive(Clone)]
struct Peer(ConnectionTo<Client>);

impl Peer {
    /// One that has gone misses nothing: all is in the journal.
    fn notify(&self, method: &str, params: Value) {
        let _ = self.0.send_notification(UntypedMessage { method: method.to_owned(), params });
    }

    /// `None` if it has gone.
    async fn request(&self, method: &str, params: Value) -> Option<Result<Value, String>> {
        match self.0.send_request(UntypedMessage { method: method.to_owned(), params }).block_task().await {
            Err(error)
                if agent_client_protocol::is_incoming_transport_closed(&error) || self.0.termination().is_some() =>
            {
                None
            }
            answer => Some(answer.map_err(|error| error.message)),
        }
    }
}

struct Connection {
    runtime: Runtime,
    flags: Vec<String>,
    sessions: Mutex<HashMap<String, Arc<Session>>>,
    /// The prompts that go on when the client has gone.
    detached: TaskTracker,
}

fn parsed<T: DeserializeOwned>(params: Value) -> Result<T> {
    serde_json::from_value(params).context("The parameters are not valid")
}

pub(crate) async fn serve(place: &Place, flags: Vec<String>) -> Result<ExitCode> {
    let connection = Arc::new(Connection {
        runtime: place.runtime()?,
        flags,
        sessions: Mutex::default(),
        detached: TaskTracker::new(),
    });
    let (for_requests, for_notifications) = (Arc::clone(&connection), Arc::clone(&connection));
    let on_request = async move |request: UntypedMessage, responder: Responder, client: ConnectionTo<Client>| {
        let (connection, session) = (Arc::clone(&for_requests), for_requests.session(&request.params).ok());
        // Taken here, in the order of arrival, so that a cancellation right behind its prompt finds it.
        let turn = session.as_ref().filter(|_| request.method == "session/prompt").map(|session| session.turn());
        let work = async move {
            let answer = connection.answer(Peer(client), request, turn).await;
            let _ = responder.respond_with_result(match answer {
                Ok(Some(result)) => Ok(result),
                Ok(None) => Err(Error::method_not_found()),
                Err(error) => Err(Error::new(i32::from(Error::invalid_params().code), format!("{error:#}"))),
            });
        };
        if session.is_some_and(|session| session.is_detached()) {
            for_requests.detached.spawn(work)
        } else {
            tokio::spawn(work)
        };
        Ok(())
    };
    let on_notification = async move |notification: UntypedMessage, _: ConnectionTo<Client>| {
        if notification.method == "session/cancel" {
            for_notifications.session(&notification.params).iter().for_each(|session| session.cancel());
        }
        Ok(())
    };
    let served = Agent
        .v1()
        .name("longhaul")
        .on_receive_request(on_request, agent_client_protocol::on_receive_request!())
        .on_receive_notification(on_notification, agent_client_protocol::on_receive_notification!())
        .connect_to(Stdio::new())
        .await;
    connection.detached.close();
    connection.detached.wait().await;
    connection.runtime.halt().await;
    connection.runtime.close().await;
    served.map(|()| ExitCode::SUCCESS).map_err(|error| anyhow::anyhow!("The connection failed: {}", error.message))
}

#[derive(Deserialize)]
struct Listing {
    cwd: Option<PathBuf>,
    cursor: Option<String>,
}

#[derive(Deserialize)]
struct Completion {
    cwd: PathBuf,
    #[serde(default)]
    settings: Vec<String>,
    text: String,
}

impl Connection {
    fn session(&self, params: &Value) -> Result<Arc<Session>> {
        let id = params["sessionId"].as_str().unwrap_or_default();
        self.sessions.lock().get(id).cloned().with_context(|| format!("Session {id} is not open. Load it first."))
    }

    fn open(&self, peer: Peer, id: &str, opening: Opening) -> Result<Arc<Session>> {
        let session = Arc::new(Session::open(&self.runtime, peer, id, &self.flags, opening)?);
        self.sessions.lock().insert(id.to_owned(), Arc::clone(&session));
        Ok(session)
    }

    /// `None` for a method that there is not.
    async fn answer(
        &self,
        peer: Peer,
        request: UntypedMessage,
        turn: Option<tokio_util::sync::CancellationToken>,
    ) -> Result<Option<Value>> {
        let UntypedMessage { method, params } = request;
        Ok(Some(match method.as_str() {
            "initialize" => json!({
                "protocolVersion": 1,
                "agentInfo": {"name": "longhaul", "title": "Longhaul", "version": env!("CARGO_PKG_VERSION")},
                "agentCapabilities": {
                    "loadSession": true,
                    "promptCapabilities": {"embeddedContext": true},
                    "mcpCapabilities": {"http": true},
                    "sessionCapabilities": {"list": {}},
                    "_meta": {"longhaul": {"version": 1}},
                },
                "authMethods": [],
            }),
            "session/new" => {
                let id = new_run_id();
                json!({"sessionId": id, "modes": self.open(peer, &id, parsed(params)?)?.modes().await?})
            }
            "session/load" => {
                let run =
                    self.runtime.find("".as_ref(), Some(params["sessionId"].as_str().unwrap_or_default())).await?;
                anyhow::ensure!(params["sessionId"] == run.id, "Give the whole of the run's id, {}.", run.id);
                let session = self.open(peer, &run.id, Opening { cwd: run.workspace, ..parsed(params)? })?;
                session.replay().await?;
                json!({"modes": session.modes().await?})
            }
            "session/list" => self.list(parsed(if params.is_null() { json!({}) } else { params })?).await?,
            "session/set_mode" => self
                .session(&params)?
                .set_mode(params["modeId"].as_str().unwrap_or_default())
                .await
                .map(|()| json!({}))?,
            "session/prompt" => self.session(&params)?.prompt(parsed(params)?, &turn.unwrap_or_default()).await?,
            "_longhaul/complete" => {
                let Completion { cwd, settings, text } = parsed(params)?;
                json!({"text": self.runtime.complete(&cwd, &[self.flags.clone(), settings].concat(), &text).await?})
            }
            _ => return Ok(None),
        }))
    }

    async fn list(&self, Listing { cwd, cursor }: Listing) -> Result<Value> {
        let workspace =
            cwd.map(|cwd| self.runtime.config(&cwd, &[]).and_then(|config| config.open_workspace())).transpose()?;
        let before = cursor.map(|cursor| cursor.parse()).transpose().context("That is no cursor of this list")?;
        let selection = Selection {
            workspace: workspace.map(|workspace| workspace.root().to_owned()),
            before,
            ..Selection::default()
        };
        let runs = self.runtime.select(selection, SESSIONS_PER_PAGE as u64).await?;
        let sessions = runs
            .iter()
            .map(|run| json!({"sessionId": run.id, "cwd": run.workspace, "title": run.task, "updatedAt": run.updated}));
        Ok(
            json!({"sessions": Value::from_iter(sessions), "nextCursor": runs.get(SESSIONS_PER_PAGE - 1).map(|last| last.number.to_string())}),
        )
    }
}
