//! One request to a model, outside any run.

use std::collections::HashMap;
use std::path::Path;

use longhaul_core::assessment::{Assessment, ServerReport};
use longhaul_core::message::{Message, Prompt, Purpose};
use longhaul_core::settings::Profile;
use longhaul_model::{Completion, Delta, Inspection, ModelError, Request};

use crate::run::context::RunContext;
use crate::services::models;
use crate::{Error, Result, Runtime};

pub(super) struct Response {
    pub(super) completion: Completion,
    /// In how many pieces it was streamed.
    pub(super) pieces: u64,
    /// What the server said of the model, and what had to be adapted for it. Each sentence has a space before it.
    pub(super) remarks: String,
}

/// Has the acting model answer `text`, outside any run.
pub async fn complete(runtime: &Runtime, workspace: &Path, flags: &[String], text: &str) -> Result<String> {
    let run_context = RunContext::prepare(&runtime.services.home, workspace, flags)?;
    let messages = vec![Message::user(run_context.checked_text(text)?)];
    let prompt = Prompt { system: "Answer plainly.".to_owned(), messages, ..Prompt::default() };
    let profile = run_context.config.acting_model()?;

    match request_once(runtime, &run_context, &profile, Purpose::Complete, &prompt).await {
        Ok(response) => Ok(response.completion.reply.text),
        Err(problem) => Err(Error::Setup(run_context.config.mask(problem))),
    }
}

/// Sends `prompt` without retries, except where the request has to be adapted for the server.
pub(super) async fn request_once(
    runtime: &Runtime,
    run_context: &RunContext,
    profile: &Profile,
    purpose: Purpose,
    prompt: &Prompt,
) -> Result<Response, String> {
    let report = match runtime.services.models.inspect(profile, &run_context.config).await {
        Inspection::Partial(report) | Inspection::Whole(report) => report,
        Inspection::Unanswered => ServerReport::default(),
    };
    let assessment = Assessment { report, ..Assessment::default() };
    let mut remarks = String::new();
    if report != ServerReport::default() {
        remarks = format!(" {}", assessment.explain(profile));
    }

    let caller = if purpose == Purpose::Probe { "doctor" } else { "program" };
    let capacity = assessment.capacity(profile);
    let images = HashMap::new();
    let request = Request {
        purpose,
        run: caller,
        agent: caller,
        step: 0,
        prompt,
        images: &images,
        style: assessment.style(profile),
        text_only: false,
        reply_room: capacity.reply_room(capacity.window),
    };

    let model = runtime.services.models.get(profile, &run_context.config).await.map_err(|error| error.to_string())?;
    let mut pieces = 0;
    let completion = loop {
        match model.complete(&request, &mut |_: Delta<'_>| pieces += 1).await {
            Ok(completion) => break completion,
            Err(ModelError::Adapted(adaptation)) => remarks.push_str(&format!(" {adaptation}")),
            Err(error) => return Err(format!("{}: {error}", profile.name)),
        }
    };

    if let Some(member_policy) = runtime.services.home.member_policy() {
        member_policy.charge(models::usage(profile, completion.usage, 0, &completion.reply));
    }
    Ok(Response { completion, pieces, remarks })
}
