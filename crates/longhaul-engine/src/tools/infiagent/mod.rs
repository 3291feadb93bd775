//! The entries for an InfiAgent library's tools. A translated call may ask for more than Longhaul's own tool does.

mod bounds;
mod tasks;

use std::sync::LazyLock;

use longhaul_core::event::Recovery;
use longhaul_core::message::{Arguments, REFLECTION, ToolCall, ToolSpec};
use longhaul_tools::{Access, Failure, Outcome, Reach, Workspace, load_document, save};
use regex::Regex;
use serde_json::{Value, json};

use super::registry::ToolEntry;
use super::{CallContext, CallResult, PlannedCall, Viewing};
use crate::infiagent::extras::{
    EACH, LIST, MAKE_FOLDER, MESSAGE, NUMBERED, QUESTION, RELOAD, SAVE_AS, SAVE_OVER, SAVE_TEXT, SHOW, START,
    WITHOUT_IMAGES,
};
use crate::infiagent::{Given, is_translated, translate};
use crate::run::context::RunContext;

/// Whether calls of `tool` are in InfiAgent's terms. A program's own tool of that name gets them as they are.
pub(super) fn claims(run_context: &RunContext, tool: &str) -> bool {
    run_context.setup.system.foreign_tool(tool).is_some() && !run_context.config.extensions.tools.contains_key(tool)
}

/// Whether an agent may have the library's `tool`, or `None` if that is not one of InfiAgent's own.
pub(super) fn offers(run_context: &RunContext, tool: &str) -> Option<bool> {
    if !claims(run_context, tool) || !is_translated(tool) {
        return None;
    }
    match translate(tool, &Arguments::default(), &run_context.workspace) {
        Ok((ours, _)) => Some(is_permitted(run_context, &ours)),
        // Its arguments decide what it becomes, so each call is checked instead.
        Err(_) => Some(true),
    }
}

/// Whether `allowed_tools` lets an agent use `tool`, a translation or one of Longhaul's own.
pub(super) fn is_permitted(run_context: &RunContext, tool: &str) -> bool {
    // Those that only libraries have count as their nearest kin.
    run_context.permits(match tool {
        MAKE_FOLDER => "write_file",
        RELOAD | MESSAGE | START => "create_schedule",
        SHOW | LIST => "list_schedules",
        other => other,
    })
}

/// Puts `call` in Longhaul's terms.
pub(super) fn rewrite(call: &mut ToolCall, workspace: &Workspace) -> Result<(), Failure> {
    let (name, mut arguments) = translate(&call.name, &call.arguments, workspace)?;
    arguments.extend(call.arguments.remove_entry(REFLECTION));
    call.name = name;
    call.arguments = arguments;
    Ok(())
}

/// The entry for a rewritten call of `tool`. It has no entry `underneath` if only libraries have that tool.
pub(super) fn entry(tool: &str, underneath: Option<ToolEntry>) -> ToolEntry {
    let Some(tool) = underneath else {
        let spec =
            ToolSpec { name: tool.to_owned(), description: String::new(), parameters: json!({"type": "object"}) };
        return ToolEntry::from_spec(spec, plan_extra_tool);
    };
    ToolEntry::from_spec(tool.spec().clone(), move |arguments, call| plan(&tool, arguments, call))
}

fn plan_extra_tool(arguments: Arguments, call: &CallContext<'_>) -> Result<PlannedCall, Failure> {
    if call.tool != MAKE_FOLDER {
        return tasks::plan(arguments, call);
    }
    let workspace = call.builtin.as_ref().map_err(Clone::clone)?.workspace.clone();
    let path = Given(&arguments).text("path").unwrap_or_default().to_owned();
    let preview = format!("Make the folder {path}.");
    workspace.has(&path)?;
    let work = async move { workspace.make_folder(&path).map(|()| Outcome::text(format!("Made {path}.")).into()) };
    Ok(PlannedCall::new(Access::Edit(Box::new(|| preview)), Recovery::Collect, work))
}

fn plan(tool: &ToolEntry, mut arguments: Arguments, call: &CallContext<'_>) -> Result<PlannedCall, Failure> {
    let workspace = call.builtin.as_ref().map_err(Clone::clone)?.workspace.clone();
    let path = Given(&arguments).text("path").unwrap_or_default().to_owned();
    if let Some(Value::Array(each)) = arguments.remove(EACH) {
        // What a hook has put beside them holds for each.
        let whole = |one: &Value| one.as_object().cloned().into_iter().flatten().chain(arguments.clone()).collect();
        let plans = each.iter().map(|one| tool.plan(whole(one), call));
        return in_a_row(plans.collect::<Result<_, _>>()?);
    }
    let first = Given(&arguments).number("offset").unwrap_or(1).max(1);
    let [is_numbered, is_plain] = [NUMBERED, WITHOUT_IMAGES].map(|name| arguments.remove(name).is_some());
    let [save_as, save_over, save_text, question] = [SAVE_AS, SAVE_OVER, SAVE_TEXT, QUESTION]
        .map(|name| arguments.remove(name).and_then(|value| value.as_str().map(str::to_owned)));
    let file = save_as.as_ref().or(save_over.as_ref()).or(save_text.as_ref()).cloned();
    if let Some(file) = &file {
        if workspace.has(file)? && save_over.is_none() {
            return Err(Failure(format!("Not done: {file} exists already. Choose another name.")));
        } else if !call.run_context.permits("write_file") {
            return Err(Failure("Not done: this run may not write files.".to_owned()));
        }
    }
    let mut plan = if call.tool == "read_document" && file.is_some() {
        // The file gets the whole text, where the tool would have kept to a page of it.
        let (workspace, path) = (workspace.clone(), path.clone());
        PlannedCall::read(async move { Ok(Outcome::text(load_document(&workspace, &path).await?.text(1))) })
    } else {
        tool.plan(arguments, call)?
    };
    if is_numbered {
        plan = then(plan, move |done| Ok(numbered(done.outcome, first).into()));
    } else if is_plain {
        plan = then(plan, |done| Ok(without_images(done.outcome).into()));
    }
    if let Some(file) = &file {
        plan = saving(plan, file);
    }
    Ok(match (question, file) {
        (Some(question), save_as) => {
            then(plan, |done| Ok(CallResult { viewing: Viewing { question, save_as }, ..done }))
        }
        (None, Some(file)) if save_text.is_some() => with_text_saved(plan, workspace, path, file),
        (None, Some(file)) => then(plan, move |done| {
            if done.outcome.is_error {
                return Ok(done);
            }
            let summary =
                format!("Saved as {file}. It begins:\n{}", longhaul_core::text::head(&done.outcome.text, 300));
            save(&workspace, &file, workspace.mask(done.outcome.text).as_bytes(), summary).map(CallResult::from)
        }),
        (None, None) => plan,
    })
}

/// `plan`, with `finish` applied to its result.
fn then(
    plan: PlannedCall,
    finish: impl FnOnce(CallResult) -> Result<CallResult, Failure> + Send + 'static,
) -> PlannedCall {
    let PlannedCall { access, recovery, work, requests } = plan;
    let work = async move {
        let done = work.await?;
        finish(done)
    };
    PlannedCall { requests, ..PlannedCall::new(access, recovery, work) }
}

/// `plan`, with the approval and the recovery of a call that also writes `file`.
fn saving(plan: PlannedCall, file: &str) -> PlannedCall {
    let saving = format!("Save the result as {file}.");
    let access = match plan.access {
        Access::Outside { subject, preview, is_allowed, .. } => {
            Access::Outside { subject, preview: format!("{preview}\n{saving}"), reach: Reach::Saves, is_allowed }
        }
        _ => Access::Edit(Box::new(|| saving)),
    };
    PlannedCall { access, recovery: Recovery::Report, work: plan.work, requests: plan.requests }
}

/// `plan`, which also saves the text of the document `path` as `file`.
fn with_text_saved(plan: PlannedCall, workspace: Workspace, path: String, file: String) -> PlannedCall {
    let PlannedCall { access, recovery, work, requests } = plan;
    let work = async move {
        let mut done = work.await?;
        let text = load_document(&workspace, &path).await?.text(1);
        let saved = save(&workspace, &file, workspace.mask(text).as_bytes(), String::new())?;
        done.outcome.text += &format!("\n[Its text is saved as {file}.]");
        done.outcome.effects.extend(saved.effects);
        Ok(done)
    };
    PlannedCall { requests, ..PlannedCall::new(access, recovery, work) }
}

fn without_images(mut outcome: Outcome) -> Outcome {
    static IMAGE: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"!\[(?:\\.|[^\]\\\n])*\]\((?:\\.|[^)\\\n])*\)").expect("a valid pattern"));
    outcome.text = IMAGE.replace_all(&outcome.text, "").into_owned();
    outcome
}

/// `file_write` replaces lines by their numbers. The reader's heading and its remarks in brackets get none.
fn numbered(mut outcome: Outcome, first: u64) -> Outcome {
    let is_remark =
        |line: &str| ["[lines ", "[read as ", "[empty]", "[offset "].iter().any(|start| line.starts_with(start));
    if !outcome.is_error && outcome.pictures.is_empty() {
        let (count, mut numbers) = (outcome.text.lines().count(), first..);
        let is_framing = |index, line| index == 0 || ((index == 1 || index + 1 == count) && is_remark(line));
        let line = |(index, line)| match is_framing(index, line) {
            true => format!("{line}\n"),
            false => format!("{}\t{line}\n", numbers.next().unwrap_or_default()),
        };
        outcome.text = outcome.text.lines().enumerate().map(line).collect();
    }
    outcome
}

/// Changes to files, as one call.
fn in_a_row(plans: Vec<PlannedCall>) -> Result<PlannedCall, Failure> {
    let (mut previews, mut all_changes, mut works, mut is_verifiable) = (Vec::new(), Vec::new(), Vec::new(), true);
    for PlannedCall { access, recovery, work, .. } in plans {
        let Access::Edit(preview) = access else { continue };
        previews.push(preview);
        works.push(work);
        match recovery {
            Recovery::Verify { changes } => all_changes.extend(changes),
            _ => is_verifiable = false,
        }
    }
    if works.is_empty() {
        return Err(Failure("Not done: `source` names no file.".to_owned()));
    }
    let preview = move || Vec::from_iter(previews.into_iter().map(|preview| preview())).join("\n");
    let recovery = if is_verifiable { Recovery::Verify { changes: all_changes } } else { Recovery::Report };
    Ok(PlannedCall::new(Access::Edit(Box::new(preview)), recovery, async {
        let mut whole = CallResult::default();
        for work in works {
            let part = work.await.unwrap_or_else(|failure| Outcome::from(failure).into());
            whole.outcome.text += &format!("{}\n", part.outcome.text);
            whole.outcome.is_error |= part.outcome.is_error;
            whole.outcome.effects.extend(part.outcome.effects);
            whole.events.extend(part.events);
        }
        Ok(whole)
    }))
}
