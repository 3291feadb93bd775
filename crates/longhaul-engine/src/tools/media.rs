//! GeneratedImage images and transcribing sound, with the models that the settings name for them.

use std::sync::Arc;

use longhaul_core::event::{Event, Recovery, Spend};
use longhaul_core::message::Purpose;
use longhaul_core::settings::Profile;
use longhaul_core::usage::Usage;
use longhaul_model::{GeneratedImage, ModelError};
use longhaul_tools::{Access, Failure, Outcome};
use schemars::JsonSchema;
use serde::Deserialize;

use super::documents::Reader;
use super::{CallContext, CallResult, PlannedCall, ToolEntry, given, worded};

const PROMPT_TOKENS: u64 = 4_000;
const MAX_REFERENCES: usize = 16;
/// What OpenAI's API takes.
const MAX_AUDIO_BYTES: usize = 25 << 20;
const TRANSCRIPT_TOKENS: u64 = 3_000;

pub(super) fn tools() -> Vec<ToolEntry> {
    vec![ToolEntry::new("generate_image", draw), ToolEntry::new("transcribe_audio", transcribe)]
}

fn configured(model: Option<&Profile>, role: &str) -> Result<Profile, Failure> {
    model
        .cloned()
        .ok_or_else(|| Failure(format!("No model is set up for that. Only the user can name one, in roles.{role}.")))
}

fn refusal(model: &Profile) -> impl Fn(ModelError) -> Failure {
    move |error| Failure(format!("{}: {error}", model.name))
}

/// What the request cost counts, whatever becomes of its result.
fn paid(
    agent: String,
    purpose: Purpose,
    model: &Profile,
    usage: Option<Usage>,
    outcome: Result<Outcome, Failure>,
) -> CallResult {
    let cost = usage.zip(model.settings.price).map(|(usage, price)| price.of(&usage, false));
    let spend = Spend {
        model: model.name.clone(),
        usage: Usage { requests: 1, cost, ..usage.unwrap_or_default() },
        ratio: None,
    };
    CallResult {
        events: vec![(agent, Event::Consulted { purpose, spend, answer: None })],
        ..outcome.unwrap_or_else(Outcome::from).into()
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
    let (model, prompt) = (configured(call.models.artist.as_ref(), "draw")?, worded("prompt", prompt, PROMPT_TOKENS)?);
    let workspace = call.builtin.as_ref().map_err(Clone::clone)?.workspace.clone();
    if workspace.has(&path)? {
        return Err(Failure(format!("Not done: {path} exists already. Choose another name, or delete it.")));
    } else if references.len() > MAX_REFERENCES {
        return Err(Failure(format!("Give at most {MAX_REFERENCES} references.")));
    }
    let mut images = Vec::new();
    for reference in &references {
        let bytes = workspace.read_bytes(reference)?;
        let kind =
            longhaul_tools::media_type(&bytes).ok_or_else(|| Failure(format!("{reference} is not an image.")))?;
        images.push((kind, bytes));
    }
    let sources = if references.is_empty() { String::new() } else { format!(" from {}", references.join(", ")) };
    let preview = format!("Have {} draw {path}{sources}:\n{prompt}", model.name);
    let caller = call.agent.name.to_owned();
    let (models, run_context, agent) =
        (Arc::clone(&call.services.models), Arc::clone(call.run_context), call.agent.key.to_owned());
    // It is paid for, and would come out differently.
    Ok(PlannedCall::new(Access::Edit(Box::new(|| preview)), Recovery::Report, async move {
        let drawing = async {
            models.get(&model, &run_context.config).await?.draw(&caller, &prompt, given(size).as_deref(), images).await
        };
        let (drawing, usage) = drawing.await.map_err(refusal(&model))?;
        let bytes = match drawing {
            GeneratedImage::Bytes(bytes) => Ok(bytes),
            GeneratedImage::Url(url) => longhaul_tools::fetch_bytes(&run_context.config.settings.web, &url).await,
        };
        let saved = bytes.and_then(|bytes| match longhaul_tools::media_type(&bytes) {
            Some(kind) => {
                longhaul_tools::save(&workspace, &path, &bytes, format!("Saved {path}: {} bytes, {kind}.", bytes.len()))
            }
            None => Err(Failure(format!("{} returned something that is not an image.", model.name))),
        });
        Ok(paid(agent, Purpose::Draw, &model, usage, saved))
    }))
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

/// As with a system's own choice, a member keeps to the admin's, and a cost budget to known prices.
fn chosen(name: &str, call: &CallContext<'_>) -> Result<Profile, Failure> {
    let config = &call.run_context.config;
    let is_open = config.tenancy.is_none() && config.settings.models.contains_key(name);
    let is_countable =
        |model: &Profile| config.settings.budget.most_dollars().is_none() || model.settings.price.is_some();
    let model = config.model(name).ok().filter(|model| is_open && is_countable(model));
    model.ok_or_else(|| Failure(format!("{name} is not a model that can be chosen here. Leave `model` out.")))
}

fn transcribe(
    TranscribeAudio { path, save_to, question, model }: TranscribeAudio,
    call: &CallContext<'_>,
) -> Result<PlannedCall, Failure> {
    let model = match given(model) {
        Some(name) => chosen(&name, call)?,
        None => configured(call.models.listener.as_ref(), "transcribe")?,
    };
    let save_to = given(save_to);
    let (reader, requests) = given(question).map(|question| Reader::new(question, call)).transpose()?.unzip();
    let workspace = call.builtin.as_ref().map_err(Clone::clone)?.workspace.clone();
    let audio = workspace.read_bytes(&path)?;
    if audio.len() > MAX_AUDIO_BYTES {
        return Err(Failure(format!(
            "Not done: {path} is over {} MB. Split or compress it first, as with ffmpeg.",
            MAX_AUDIO_BYTES >> 20
        )));
    }
    let (access, recovery) = match &save_to {
        Some(file) if workspace.has(file)? => return Err(Failure(format!("Not done: {file} exists already."))),
        Some(file) => {
            let preview = format!("Have {} transcribe {path} into {file}.", model.name);
            (Access::Edit(Box::new(|| preview)), Recovery::Report)
        }
        None => (Access::Read, Recovery::Repeat),
    };
    let caller = call.agent.name.to_owned();
    let (models, run_context, agent) =
        (Arc::clone(&call.services.models), Arc::clone(call.run_context), call.agent.key.to_owned());
    let work = async move {
        let name = path.rsplit(['/', '\\']).next().unwrap_or_default();
        let listening = async { models.get(&model, &run_context.config).await?.transcribe(&caller, name, audio).await };
        let (text, usage) = listening.await.map_err(refusal(&model))?;
        let mut answer = String::new();
        if let Some(reader) = &reader {
            answer = reader.read_plain(&text).await.unwrap_or_else(|Failure(problem)| format!("[{problem}]")) + "\n\n";
        }
        let outcome = match save_to {
            None => Ok(Outcome { room: Some(TRANSCRIPT_TOKENS), ..Outcome::text(answer + &text) }),
            Some(file) => {
                let summary = format!(
                    "{answer}Saved {file}. It begins:\n{}",
                    longhaul_core::text::head(&text, TRANSCRIPT_TOKENS / 10)
                );
                longhaul_tools::save(&workspace, &file, text.as_bytes(), summary)
            }
        };
        Ok(paid(agent, Purpose::Transcribe, &model, usage, outcome))
    };
    Ok(PlannedCall { requests, ..PlannedCall::new(access, recovery, work) })
}
