//! Drawing images and transcribing sound, with the models that the settings name for them.

use std::sync::Arc;

use longhaul_core::event::{Event, Recovery, Spend};
use longhaul_core::ids::AgentKey;
use longhaul_core::message::Purpose;
use longhaul_core::settings::Profile;
use longhaul_core::text;
use longhaul_core::usage::Usage;
use longhaul_model::{GeneratedImage, Model, ModelError};
use longhaul_tools::{Access, Failure, Outcome, Workspace, fetch_bytes, media_type, save};
use schemars::JsonSchema;
use serde::Deserialize;

use super::reader::Reader;
use super::{CallContext, CallResult, PlannedCall, ToolEntry, check_length, edit_access, non_blank};
use crate::run::context::RunContext;
use crate::services::models::Models;

const MAX_PROMPT_TOKENS: u64 = 4_000;
const MAX_REFERENCES: usize = 16;
/// What OpenAI's API takes.
const MAX_AUDIO_BYTES: usize = 25 << 20;
/// How much of a transcript belongs in the prompt, and how much if it has been saved to a file.
const MAX_TRANSCRIPT_TOKENS: u64 = 3_000;
const MAX_PREVIEW_TOKENS: u64 = 300;

pub(super) fn tools() -> Vec<ToolEntry> {
    vec![ToolEntry::new("generate_image", draw), ToolEntry::new("transcribe_audio", transcribe)]
}

fn model_for_role(model: Option<&Profile>, role: &str) -> Result<Profile, Failure> {
    match model {
        Some(model) => Ok(model.clone()),
        None => Err(Failure(format!("No model is set up for that. Only the user can name one, in roles.{role}."))),
    }
}

/// One call of a media model. It owns what it needs, because its work runs after the [`CallContext`] is gone.
struct MediaCall {
    profile: Profile,
    models: Arc<Models>,
    run_context: Arc<RunContext>,
    agent_key: AgentKey,
    agent_name: String,
}

impl MediaCall {
    fn new(profile: Profile, call: &CallContext<'_>) -> Self {
        Self {
            profile,
            models: Arc::clone(&call.services.models),
            run_context: Arc::clone(call.run_context),
            agent_key: call.agent.key.clone(),
            agent_name: call.agent.name.to_owned(),
        }
    }

    async fn model(&self) -> Result<Arc<Model>, Failure> {
        self.models.get(&self.profile, &self.run_context.config).await.map_err(|error| self.failure(error))
    }

    fn failure(&self, error: ModelError) -> Failure {
        Failure(format!("{}: {error}", self.profile.name))
    }

    async fn save_image(&self, image: GeneratedImage, workspace: &Workspace, path: &str) -> Result<Outcome, Failure> {
        let bytes = match image {
            GeneratedImage::Bytes(bytes) => bytes,
            GeneratedImage::Url(url) => fetch_bytes(&self.run_context.config.settings.web, &url).await?,
        };
        let Some(kind) = media_type(&bytes) else {
            return Err(Failure(format!("{} returned something that is not an image.", self.profile.name)));
        };
        save(workspace, path, &bytes, format!("Saved {path}: {} bytes, {kind}.", bytes.len()))
    }

    /// The call's result. It records what the request cost, even if `outcome` is a failure.
    fn result(&self, purpose: Purpose, usage: Option<Usage>, outcome: Result<Outcome, Failure>) -> CallResult {
        let cost = usage.zip(self.profile.settings.price).map(|(usage, price)| price.of(&usage, false));
        let usage = Usage { requests: 1, cost, ..usage.unwrap_or_default() };
        let spend = Spend { model: self.profile.name.clone(), usage, ratio: None };
        let consulted = Event::Consulted { purpose, spend, answer: None };
        CallResult {
            outcome: outcome.unwrap_or_else(Outcome::from),
            events: vec![(self.agent_key.clone(), consulted)],
            ..CallResult::default()
        }
    }
}

/// Have an image model draw a picture. For a chart of data, write a script instead.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct GenerateImage {
    prompt: String,
    /// A new file, like figures/cover.png.
    path: String,
    /// Like 1024x1024.
    size: Option<String>,
    /// Image files to edit, combine or take a style from.
    #[serde(default)]
    references: Vec<String>,
}

fn draw(
    GenerateImage { prompt, path, size, references }: GenerateImage,
    call: &CallContext<'_>,
) -> Result<PlannedCall, Failure> {
    let profile = model_for_role(call.models.draw.as_ref(), "draw")?;
    let prompt = check_length("prompt", prompt, MAX_PROMPT_TOKENS)?;
    let size = non_blank(size);
    let workspace = call.workspace()?.clone();
    if workspace.has(&path)? {
        return Err(Failure(format!("Not done: {path} exists already. Choose another name, or delete it.")));
    }
    let images = read_references(&workspace, &references)?;

    let sources = if references.is_empty() { String::new() } else { format!(" from {}", references.join(", ")) };
    let preview = format!("Have {} draw {path}{sources}:\n{prompt}", profile.name);
    let media = MediaCall::new(profile, call);
    // It is not repeated after a crash: it is paid for, and would come out differently.
    Ok(PlannedCall::new(edit_access(preview), Recovery::Report, async move {
        let model = media.model().await?;
        let drawn = model.draw(&media.agent_name, &prompt, size.as_deref(), images).await;
        let (image, usage) = drawn.map_err(|error| media.failure(error))?;
        let saved = media.save_image(image, &workspace, &path).await;
        Ok(media.result(Purpose::Draw, usage, saved))
    }))
}

/// The media type and the content of each of the images at `paths`.
fn read_references(workspace: &Workspace, paths: &[String]) -> Result<Vec<(&'static str, Vec<u8>)>, Failure> {
    if paths.len() > MAX_REFERENCES {
        return Err(Failure(format!("Give at most {MAX_REFERENCES} references.")));
    }
    let mut images = Vec::new();
    for path in paths {
        let bytes = workspace.read_bytes(path)?;
        let kind = media_type(&bytes).ok_or_else(|| Failure(format!("{path} is not an image.")))?;
        images.push((kind, bytes));
    }
    Ok(images)
}

/// Turn speech in an audio file into text.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct TranscribeAudio {
    path: String,
    /// Save the text to this new file, and show only its start. Best for a long recording.
    save_to: Option<String>,
    /// To be answered from all that is said.
    question: Option<String>,
    /// For translated calls: another of the settings' `models`.
    #[schemars(skip)]
    model: Option<String>,
}

/// The model that a call names. A server's member cannot choose one, and under a cost budget it must have a price.
fn named_model(name: &str, call: &CallContext<'_>) -> Result<Profile, Failure> {
    let config = &call.run_context.config;
    if config.membership.is_none()
        && config.settings.models.contains_key(name)
        && let Ok(model) = config.model(name)
        && (config.settings.budget.most_dollars().is_none() || model.settings.price.is_some())
    {
        return Ok(model);
    }
    Err(Failure(format!("{name} is not a model that can be chosen here. Leave `model` out.")))
}

fn transcribe(arguments: TranscribeAudio, call: &CallContext<'_>) -> Result<PlannedCall, Failure> {
    let TranscribeAudio { path, save_to, question, model } = arguments;
    let profile = match non_blank(model) {
        Some(name) => named_model(&name, call)?,
        None => model_for_role(call.models.transcribe.as_ref(), "transcribe")?,
    };
    let reading = match non_blank(question) {
        Some(question) => Some(Reader::new(question, call)?),
        None => None,
    };
    let (reader, requests) = reading.unzip();
    let workspace = call.workspace()?.clone();
    let audio = read_audio(&workspace, &path)?;

    let save_to = non_blank(save_to);
    let mut access = Access::Read;
    let mut recovery = Recovery::Repeat;
    if let Some(file) = &save_to {
        if workspace.has(file)? {
            return Err(Failure(format!("Not done: {file} exists already.")));
        }
        access = edit_access(format!("Have {} transcribe {path} into {file}.", profile.name));
        recovery = Recovery::Report;
    }

    let media = MediaCall::new(profile, call);
    let work = async move {
        let file_name = path.rsplit(['/', '\\']).next().unwrap_or_default();
        let model = media.model().await?;
        let transcribed = model.transcribe(&media.agent_name, file_name, audio).await;
        let (transcript, usage) = transcribed.map_err(|error| media.failure(error))?;

        let mut answer = String::new();
        if let Some(reader) = &reader {
            let answered = reader.answer_from_text(&transcript).await;
            answer = answered.unwrap_or_else(|Failure(problem)| format!("[{problem}]"));
            answer.push_str("\n\n");
        }
        let outcome = match save_to {
            None => Ok(Outcome { room: Some(MAX_TRANSCRIPT_TOKENS), ..Outcome::text(answer + &transcript) }),
            Some(file) => {
                let start = text::head(&transcript, MAX_PREVIEW_TOKENS);
                let summary = format!("{answer}Saved {file}. It begins:\n{start}");
                save(&workspace, &file, transcript.as_bytes(), summary)
            }
        };
        Ok(media.result(Purpose::Transcribe, usage, outcome))
    };
    Ok(PlannedCall { requests, ..PlannedCall::new(access, recovery, work) })
}

fn read_audio(workspace: &Workspace, path: &str) -> Result<Vec<u8>, Failure> {
    let audio = workspace.read_bytes(path)?;
    if audio.len() > MAX_AUDIO_BYTES {
        return Err(Failure(format!(
            "Not done: {path} is over {} MB. Split or compress it first, as with ffmpeg.",
            MAX_AUDIO_BYTES >> 20
        )));
    }
    Ok(audio)
}
