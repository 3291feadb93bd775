//! The models in use. A connection, what its server has taught, and a local server all outlast one turn.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

use longhaul_core::assessment::ServerReport;
use longhaul_core::message::Reply;
use longhaul_core::settings::{Cache, Dialect, Profile, Source};
use longhaul_core::usage::Usage;
use longhaul_model::{Inspection, Model, ModelError};
use tokio::sync::Mutex;

use crate::config::read_text;
use crate::local::{self, LocalServer};
use crate::session::Session;
use crate::{Error, Result};

const MOST_OPEN: usize = 256;

pub(crate) struct Models {
    home: PathBuf,
    open: Mutex<Vec<Open>>,
    /// The servers that have had nothing to say of a model, such as gateways. They are not asked again.
    silent: parking_lot::Mutex<Vec<Source>>,
}

struct Open {
    profile: Profile,
    /// For a script, its file and when that was last changed: one name means another file in another workspace.
    file: Option<(PathBuf, SystemTime)>,
    model: Arc<Model>,
    server: Option<LocalServer>,
}

/// Finds what is wrong with a model that needs a file or a program, without starting anything.
pub(crate) fn check(profile: &Profile, workspace: &Path) -> Result<()> {
    match &profile.source {
        Source::Server(_) => Ok(()),
        Source::Script(file) => script(file, workspace).map(drop).map_err(|error| Error::Setup(error.to_string())),
        Source::Local(what) => {
            local::program().and_then(|_| local::model_arguments(what, workspace)).map(drop).map_err(Error::Setup)
        }
    }
}

fn script(name: &str, workspace: &Path) -> std::result::Result<Model, ModelError> {
    if let Some(source) = crate::demo::script(name) {
        return Model::scripted(name, source);
    }
    let file = workspace.join(name);
    let source = read_text(&file).map_err(|error| ModelError::Script(error.to_string()))?;
    Model::scripted(&file.file_name().unwrap_or_default().to_string_lossy(), &source)
}

impl Models {
    pub(crate) fn new(home: &Path) -> Self {
        Self { home: home.to_owned(), open: Mutex::default(), silent: parking_lot::Mutex::default() }
    }

    pub(crate) async fn get(
        &self,
        profile: &Profile,
        session: &Session,
    ) -> std::result::Result<Arc<Model>, ModelError> {
        let mut open = self.open.lock().await;
        // A local server that has died is started again.
        open.retain(|entry| entry.server.as_ref().is_none_or(LocalServer::is_alive));
        let workspace = session.workspace.root();
        let file = if let Source::Script(name) = &profile.source { Some(workspace.join(name)) } else { None };
        let file = file
            .and_then(|file| file.metadata().and_then(|metadata| metadata.modified()).ok().map(|time| (file, time)));
        if let Some(entry) = open.iter().find(|entry| entry.profile == *profile && entry.file == file) {
            return Ok(Arc::clone(&entry.model));
        }
        // A server sees many keys and settings come and go.
        if open.len() >= MOST_OPEN {
            open.retain(|entry| entry.server.is_some() || Arc::strong_count(&entry.model) > 1);
        }
        let (model, server) = match &profile.source {
            Source::Server(address) => (Model::at(address.clone(), profile.clone())?, None),
            Source::Script(file) => (script(file, workspace)?, None),
            Source::Local(what) => {
                let (server, model) = Box::pin(LocalServer::start(
                    session.config.jobs(self.home.join("servers")),
                    what,
                    profile,
                    workspace,
                ))
                .await?;
                (model, Some(server))
            }
        };
        let model = Arc::new(model);
        open.push(Open { profile: profile.clone(), file, model: Arc::clone(&model), server });
        Ok(model)
    }

    /// What the model's server says of it.
    pub(crate) async fn inspect(&self, profile: &Profile, session: &Session) -> Inspection {
        let silent = Inspection::Whole(ServerReport::default());
        let is_hosted = profile.settings.dialect.unwrap_or_default() != Dialect::Generic;
        if is_hosted || self.silent.lock().contains(&profile.source) {
            return silent;
        }
        let Ok(model) = self.get(profile, session).await else { return Inspection::Unanswered };
        let inspection = model.inspect().await;
        let mut known = self.silent.lock();
        if inspection == silent && known.len() < MOST_OPEN {
            known.push(profile.source.clone());
        }
        inspection
    }

    pub(crate) async fn close(&self) {
        for server in std::mem::take(&mut *self.open.lock().await).into_iter().filter_map(|entry| entry.server) {
            server.stop().await;
        }
    }
}

/// What a request used and cost: as reported, or as estimated where the server kept quiet.
pub(crate) fn usage(profile: &Profile, reported: Option<Usage>, prompt_tokens: u64, reply: &Reply) -> Usage {
    let estimated = || Usage {
        requests: 1,
        input_tokens: prompt_tokens,
        output_tokens: reply.tokens(),
        cost: None,
        ..Usage::default()
    };
    priced(profile, reported.unwrap_or_else(estimated))
}

pub(crate) fn priced(profile: &Profile, usage: Usage) -> Usage {
    Usage {
        cost: usage
            .cost
            .or_else(|| Some(profile.settings.price?.of(&usage, profile.settings.cache == Some(Cache::OneHour)))),
        ..usage
    }
}
