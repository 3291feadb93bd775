//! `--model local:…`: a `llama-server` that lives exactly as long as this process needs it.

use std::net::{Ipv4Addr, TcpListener};
use std::path::{Path, PathBuf};
use std::time::Duration;

use jiff::Timestamp;
use longhaul_core::settings::{Address, Profile, Secret, Span};
use longhaul_core::text;
use longhaul_model::{Model, ModelError};
use longhaul_tools::{Jobs, Launch, Tether};
use schemars::JsonSchema;
use serde::Serialize;

const POLL: Duration = Duration::from_millis(100);
/// The files of a server that began less than this many seconds ago may belong to one that is just starting.
const SETTLED_SECONDS: i64 = 60;

pub(crate) struct LocalServer {
    jobs: Jobs,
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
    let theirs = [user.join(".cache/huggingface/hub"), user.join(".lmstudio/models"), user.join("models")];
    let folders =
        [home.join("models"), dirs::cache_dir().unwrap_or_default().join("llama.cpp")].into_iter().chain(theirs);
    let walk = |folder: PathBuf| ignore::WalkBuilder::new(folder).standard_filters(false).max_depth(Some(5)).build();
    let model = |entry: ignore::DirEntry| {
        let name = entry.file_name().to_string_lossy().to_lowercase();
        // The others are a vision model's projector, and the later parts of a split model.
        let is_later_part = name.contains("-of-0") && !name.contains("-00001-of-");
        let is_model = name.ends_with(".gguf") && !name.contains("mmproj") && !is_later_part;
        Some(ModelFile {
            path: entry.path().to_str().filter(|_| is_model)?.to_owned(),
            bytes: entry.path().metadata().ok()?.len(),
        })
    };
    LocalModels {
        llama_server: program().is_ok(),
        files: folders.flat_map(walk).flatten().filter_map(model).take(200).collect(),
    }
}

pub(crate) fn program() -> Result<PathBuf, String> {
    which::which("llama-server").map_err(|_| {
        "Local models need llama.cpp's `llama-server` on the PATH. Install it with `brew install llama.cpp`, \
         `winget install llama.cpp` or `conda install -c conda-forge llama.cpp`, or take a build from \
         https://github.com/ggml-org/llama.cpp/releases."
            .to_owned()
    })
}

/// The arguments that name the model: a file, or `OWNER/NAME[:QUANTISATION]` on Hugging Face.
pub(crate) fn model_arguments(what: &str, workspace: &Path) -> Result<[String; 2], String> {
    let file = workspace.join(what);
    let is_repository = what.split('/').count() == 2 && what.starts_with(|letter: char| letter.is_ascii_alphanumeric());
    if file.is_file() {
        Ok(["--model".to_owned(), file.to_string_lossy().into_owned()])
    } else if is_repository && !what.to_lowercase().ends_with(".gguf") {
        Ok(["--hf-repo".to_owned(), what.to_owned()])
    } else {
        Err(format!(
            "There is no model file {}. After `local:`, name a GGUF file or a hub repository as OWNER/NAME.",
            file.display()
        ))
    }
}

impl LocalServer {
    /// Starts the server, and waits while it downloads and loads the model.
    pub(crate) async fn start(
        jobs: Jobs,
        what: &str,
        profile: &Profile,
        workspace: &Path,
    ) -> Result<(Self, Model), ModelError> {
        let failed = |problem: &dyn std::fmt::Display| {
            ModelError::NeedsOperator(format!("llama-server did not start: {problem}"))
        };
        let probe = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).and_then(|listener| listener.local_addr());
        let port = probe.map_err(|error| failed(&error))?.port().to_string();
        // Otherwise any program, or any web page, on this machine could use it.
        let key = uuid::Uuid::new_v4().simple().to_string();
        let window = profile.capacity().window.to_string();
        let fixed =
            ["--host", "127.0.0.1", "--port", &port, "--ctx-size", &window, "--parallel", "1", "--jinja", "--no-webui"];
        let model_arguments = model_arguments(what, workspace).map_err(ModelError::NeedsOperator)?;
        let hub_token = std::env::var("HF_TOKEN").ok().map(|token| ("HF_TOKEN".to_owned(), token));
        let launch = Launch {
            program: program().map_err(ModelError::NeedsOperator)?,
            arguments: model_arguments.into_iter().chain(fixed.map(String::from)).collect(),
            variables: hub_token.into_iter().chain([("LLAMA_API_KEY".to_owned(), key.clone())]).collect(),
            folder: workspace.to_owned(),
            deadline: Span::LONGEST.0,
            tethered: true,
            ..Launch::default()
        };
        let address = Address::try_from(format!("http://127.0.0.1:{port}/v1")).map_err(|problem| failed(&problem))?;
        let mut profile = profile.clone();
        profile.settings.api_key = Secret::try_from(key).ok();
        let model = Model::at(address, profile)?;

        let now = Timestamp::now().as_second();
        jobs.sweep(|id| {
            id.split('-')
                .next()
                .and_then(|began| began.parse::<i64>().ok())
                .is_some_and(|began| now - began < SETTLED_SECONDS)
        });
        let id = format!("{now}-{port}");
        jobs.allow(&id).map_err(|failure| failed(&failure))?;
        let tether = jobs.start(&id, Ok(launch)).await.map_err(|failure| failed(&failure))?;
        let server = Self { jobs, id, _tether: tether };
        while !model.is_ready().await {
            if !server.is_alive() {
                let log = server.jobs.report(&server.id).await.text;
                return Err(failed(&format!("its last words were:\n{}", text::tail(&log, 200))));
            }
            tokio::time::sleep(POLL).await;
        }
        Ok((server, model))
    }

    pub(crate) fn is_alive(&self) -> bool {
        !self.jobs.has_ended(&self.id)
    }

    pub(crate) async fn stop(&self) {
        self.jobs.stop(&self.id).await;
        self.jobs.sweep(|id| id != self.id);
    }
}
