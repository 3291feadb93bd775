//! `--model local:…`: a `llama-server` that lives exactly as long as this process needs it.

use std::fmt::Display;
use std::io;
use std::net::{Ipv4Addr, TcpListener};
use std::path::{Path, PathBuf};
use std::time::Duration;

use ignore::WalkBuilder;
use jiff::Timestamp;
use longhaul_core::settings::{Address, Profile, Secret, Span};
use longhaul_core::text;
use longhaul_model::{Model, ModelError};
use longhaul_tools::{Jobs, Launch, Tether};
use schemars::JsonSchema;
use serde::Serialize;

const READY_POLL: Duration = Duration::from_millis(100);
/// For this long, another process may still be starting a server, so its job's files are not cleared away.
const STARTUP_SECONDS: i64 = 60;
/// How much of its log is shown when a server fails to start.
const MAX_LOG_TOKENS: u64 = 200;
const MAX_SEARCH_DEPTH: usize = 5;
const MAX_MODEL_FILES: usize = 200;

pub(crate) struct LocalServer {
    jobs: Jobs,
    /// Its job's id: the second at which it began, and its port.
    id: String,
    _tether: Option<Tether>,
}

/// What this machine has for `local:`.
#[derive(Debug, Clone, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct LocalModels {
    /// Whether llama.cpp's server is installed.
    pub llama_server: bool,
    pub files: Vec<ModelFile>,
}

#[derive(Debug, Clone, Serialize, JsonSchema)]
pub struct ModelFile {
    pub path: String,
    pub bytes: u64,
}

/// Looks for GGUF files in `models` in Longhaul's `home`, and where llama.cpp, Hugging Face and LM Studio keep theirs.
pub fn local_models(home: &Path) -> LocalModels {
    let user = std::env::home_dir().unwrap_or_default();
    let folders = [
        home.join("models"),
        dirs::cache_dir().unwrap_or_default().join("llama.cpp"),
        user.join(".cache/huggingface/hub"),
        user.join(".lmstudio/models"),
        user.join("models"),
    ];
    let entries = folders.iter().flat_map(|folder| {
        WalkBuilder::new(folder).standard_filters(false).max_depth(Some(MAX_SEARCH_DEPTH)).build().flatten()
    });
    let files = entries.filter_map(|entry| model_file(&entry)).take(MAX_MODEL_FILES).collect();
    LocalModels { llama_server: program().is_ok(), files }
}

/// `None` unless `entry` is a file that `llama-server` can be started on.
fn model_file(entry: &ignore::DirEntry) -> Option<ModelFile> {
    let name = entry.file_name().to_string_lossy().to_lowercase();
    let is_vision_projector = name.contains("mmproj");
    let is_later_part = name.contains("-of-0") && !name.contains("-00001-of-");
    if !name.ends_with(".gguf") || is_vision_projector || is_later_part {
        return None;
    }
    let path = entry.path().to_str()?.to_owned();
    let bytes = entry.path().metadata().ok()?.len();
    Some(ModelFile { path, bytes })
}

/// The path of `llama-server`, or advice on installing it.
pub(crate) fn program() -> Result<PathBuf, String> {
    which::which("llama-server").map_err(|_| {
        "Local models need llama.cpp's `llama-server` on the PATH. Install it with `brew install llama.cpp`, \
         `winget install llama.cpp` or `conda install -c conda-forge llama.cpp`, or take a build from \
         https://github.com/ggml-org/llama.cpp/releases."
            .to_owned()
    })
}

/// The arguments that choose the model. Its `name` is a file, or `OWNER/NAME[:QUANTISATION]` on Hugging Face.
pub(crate) fn model_arguments(name: &str, workspace: &Path) -> Result<[String; 2], String> {
    let file = workspace.join(name);
    let is_repository = name.split('/').count() == 2 && name.starts_with(|letter: char| letter.is_ascii_alphanumeric());
    if file.is_file() {
        Ok(["--model".to_owned(), file.to_string_lossy().into_owned()])
    } else if is_repository && !name.to_lowercase().ends_with(".gguf") {
        Ok(["--hf-repo".to_owned(), name.to_owned()])
    } else {
        Err(format!(
            "There is no model file {}. After `local:`, name a GGUF file or a hub repository as OWNER/NAME.",
            file.display()
        ))
    }
}

/// How to start a server for the model `name`, which answers on `port` to those who know `key`.
fn server_launch(name: &str, profile: &Profile, workspace: &Path, port: u16, key: &str) -> Result<Launch, String> {
    let port = port.to_string();
    let window = profile.capacity().window.to_string();
    let options =
        ["--host", "127.0.0.1", "--port", &port, "--ctx-size", &window, "--parallel", "1", "--jinja", "--no-webui"];
    let mut arguments = model_arguments(name, workspace)?.to_vec();
    arguments.extend(options.map(String::from));

    let mut variables = Vec::new();
    if let Ok(token) = std::env::var("HF_TOKEN") {
        variables.push(("HF_TOKEN".to_owned(), token));
    }
    variables.push(("LLAMA_API_KEY".to_owned(), key.to_owned()));

    Ok(Launch {
        program: program()?,
        arguments,
        variables,
        folder: workspace.to_owned(),
        deadline: Span::LONGEST.0,
        tethered: true,
        ..Launch::default()
    })
}

fn free_port() -> io::Result<u16> {
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
    Ok(listener.local_addr()?.port())
}

/// Whether the server with this job's `id` began only just before the second `now`.
fn may_be_starting(id: &str, now: i64) -> bool {
    let began = id.split('-').next().unwrap_or(id);
    began.parse::<i64>().is_ok_and(|began| now - began < STARTUP_SECONDS)
}

fn did_not_start(problem: impl Display) -> ModelError {
    ModelError::NeedsOperator(format!("llama-server did not start: {problem}"))
}

impl LocalServer {
    /// Starts a server for the model `name`, and waits while it downloads and loads that.
    pub(crate) async fn start(
        jobs: Jobs,
        name: &str,
        profile: &Profile,
        workspace: &Path,
    ) -> Result<(Self, Model), ModelError> {
        let port = free_port().map_err(did_not_start)?;
        // Without a key, any program or web page on this machine could use the server.
        let key = uuid::Uuid::new_v4().simple().to_string();
        let launch = server_launch(name, profile, workspace, port, &key).map_err(ModelError::NeedsOperator)?;

        let address = Address::try_from(format!("http://127.0.0.1:{port}/v1")).map_err(did_not_start)?;
        let mut profile = profile.clone();
        profile.settings.api_key = Secret::try_from(key).ok();
        let model = Model::at(address, profile)?;

        let now = Timestamp::now().as_second();
        jobs.sweep(|id| may_be_starting(id, now));
        let id = format!("{now}-{port}");
        jobs.allow(&id).map_err(did_not_start)?;
        let tether = jobs.start(&id, Ok(launch)).await.map_err(did_not_start)?;

        let server = Self { jobs, id, _tether: tether };
        server.wait_until_ready(&model).await?;
        Ok((server, model))
    }

    async fn wait_until_ready(&self, model: &Model) -> Result<(), ModelError> {
        while !model.is_ready().await {
            if !self.is_alive() {
                let log = self.jobs.report(&self.id).await.text;
                return Err(did_not_start(format!("its last words were:\n{}", text::tail(&log, MAX_LOG_TOKENS))));
            }
            tokio::time::sleep(READY_POLL).await;
        }
        Ok(())
    }

    pub(crate) fn is_alive(&self) -> bool {
        !self.jobs.has_ended(&self.id)
    }

    pub(crate) async fn stop(&self) {
        self.jobs.stop(&self.id).await;
        self.jobs.sweep(|id| id != self.id);
    }
}
