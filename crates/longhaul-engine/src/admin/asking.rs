//! One request to a model, outside any run.

use std::collections::HashMap;
use std::path::Path;

use longhaul_core::assessment::{Assessment, ServerReport};
use longhaul_core::message::{Message, Prompt, Purpose};
use longhaul_core::settings::Profile;
use longhaul_model::{Completion, Delta, Inspection, ModelError, Request};

use crate::Runtime;
use crate::run::context::RunContext;
use crate::services::models;

/// Has the acting model answer `text`, outside any run.
pub async fn complete(runtime: &Runtime, workspace: &Path, flags: &[String], text: &str) -> crate::Result<String> {
    let run_context = RunContext::prepare(&runtime.services.home, workspace, flags)?;
    let (system, messages) = ("Answer plainly.".to_owned(), vec![Message::user(run_context.words(text)?)]);
    let (profile, prompt) = (run_context.config.acting_model()?, Prompt { system, messages, ..Prompt::default() });
    let asked = ask_once(runtime, &run_context, &profile, Purpose::Complete, &prompt).await;
    Ok(asked.map_err(|problem| crate::Error::Setup(run_context.config.mask(problem)))?.0.reply.text)
}

/// Returns the reply, in how many pieces it came, and what had to be adapted for the server.
pub(crate) async fn ask_once(
    runtime: &Runtime,
    run_context: &RunContext,
    profile: &Profile,
    purpose: Purpose,
    prompt: &Prompt,
) -> Result<(Completion, u64, String), String> {
    let report = match runtime.services.models.inspect(profile, &run_context.config).await {
        Inspection::Partial(report) | Inspection::Whole(report) => report,
        Inspection::Unanswered => ServerReport::default(),
    };
    let assessment = Assessment { report, ..Assessment::default() };
    let style = assessment.style(profile);
    let (images, capacity) = (HashMap::new(), assessment.capacity(profile));
    let (name, reply_room) =
        (if purpose == Purpose::Probe { "doctor" } else { "program" }, capacity.reply_room(capacity.window));
    let request = Request {
        purpose,
        run: name,
        agent: name,
        step: 0,
        prompt,
        images: &images,
        style,
        text_only: false,
        reply_room,
    };
    let model = runtime.services.models.get(profile, &run_context.config).await.map_err(|error| error.to_string())?;
    let (mut pieces, mut lessons) = (0, String::new());
    if report != ServerReport::default() {
        lessons = format!(" {}", assessment.explain(profile));
    }
    let completion = loop {
        match model.complete(&request, &mut |_: Delta<'_>| pieces += 1).await {
            Err(ModelError::Adapted(lesson)) => lessons.push_str(&format!(" {lesson}")),
            settled => break settled.map_err(|error| format!("{}: {error}", profile.name))?,
        }
    };
    if let Some(terms) = runtime.services.home.terms() {
        terms.charge(models::usage(profile, completion.usage, 0, &completion.reply));
    }
    Ok((completion, pieces, lessons))
}
