//! Drawing images and transcribing sound, with the models that the settings name for them.

use std::sync::Arc;

use longhaul_core::event::{Event, Recovery, Spend};
use longhaul_core::message::Purpose;
use longhaul_core::settings::Profile;
use longhaul_core::usage::Usage;
use longhaul_model::{Drawing, ModelError};
use longhaul_tools::{Access, Failure, Outcome};
use schemars::JsonSchema;
use serde::Deserialize;

use super::{Done, Move, Occasion, Tool, given, worded};

const PROMPT_TOKENS: u64 = 4_000;
/// What OpenAI's API takes.
const MOST_AUDIO_BYTES: usize = 25 << 20;
const TRANSCRIPT_TOKENS: u64 = 3_000;

pub(super) fn tools() -> Vec<Tool> {
    vec![Tool::new("generate_image", draw), Tool::new("transcribe_audio", transcribe)]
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
) -> Done {
    let cost = usage.zip(model.settings.price).map(|(usage, price)| price.of(&usage, false));
    let spend = Spend {
        model: model.name.clone(),
        usage: Usage { requests: 1, cost, ..usage.unwrap_or_default() },
        ratio: None,
    };
    Done {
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
}

fn draw(GenerateImage { prompt, path, size }: GenerateImage, occasion: &Occasion<'_>) -> Result<Move, Failure> {
    let (model, prompt) =
        (configured(occasion.cast.artist.as_ref(), "draw")?, worded("prompt", prompt, PROMPT_TOKENS)?);
    let workspace = occasion.context.as_ref().map_err(Clone::clone)?.workspace.clone();
    if workspace.has(&path)? {
        return Err(Failure(format!("Not done: {path} exists already. Choose another name, or delete it.")));
    }
    let preview = format!("Have {} draw {path}:\n{prompt}", model.name);
    let caller = occasion.seat.name.to_owned();
    let (models, session, agent) =
        (Arc::clone(&occasion.runtime.models), Arc::clone(occasion.session), occasion.seat.key.to_owned());
    // It is paid for, and would come out differently.
    Ok(Move::new(Access::Edit(Box::new(|| preview)), Recovery::Report, async move {
        let drawing =
            async { models.get(&model, &session).await?.draw(&caller, &prompt, given(size).as_deref()).await };
        let (drawing, usage) = drawing.await.map_err(refusal(&model))?;
        let bytes = match drawing {
            Drawing::Bytes(bytes) => Ok(bytes),
            Drawing::At(url) => longhaul_tools::fetch_bytes(&session.config.settings.web, &url).await,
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
}

fn transcribe(TranscribeAudio { path, save_to }: TranscribeAudio, occasion: &Occasion<'_>) -> Result<Move, Failure> {
    let (model, save_to) = (configured(occasion.cast.listener.as_ref(), "transcribe")?, given(save_to));
    let workspace = occasion.context.as_ref().map_err(Clone::clone)?.workspace.clone();
    let audio = workspace.read_bytes(&path)?;
    if audio.len() > MOST_AUDIO_BYTES {
        return Err(Failure(format!(
            "Not done: {path} is over {} MB. Split or compress it first, as with ffmpeg.",
            MOST_AUDIO_BYTES >> 20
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
    let caller = occasion.seat.name.to_owned();
    let (models, session, agent) =
        (Arc::clone(&occasion.runtime.models), Arc::clone(occasion.session), occasion.seat.key.to_owned());
    Ok(Move::new(access, recovery, async move {
        let name = path.rsplit(['/', '\\']).next().unwrap_or_default();
        let listening = async { models.get(&model, &session).await?.transcribe(&caller, name, audio).await };
        let (text, usage) = listening.await.map_err(refusal(&model))?;
        let outcome = match save_to {
            None => Ok(Outcome { room: Some(TRANSCRIPT_TOKENS), ..Outcome::text(text) }),
            Some(file) => {
                let summary =
                    format!("Saved {file}. It begins:\n{}", longhaul_core::text::head(&text, TRANSCRIPT_TOKENS / 10));
                longhaul_tools::save(&workspace, &file, text.as_bytes(), summary)
            }
        };
        Ok(paid(agent, Purpose::Transcribe, &model, usage, outcome))
    }))
}
