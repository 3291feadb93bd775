//! Planning a translated call, which may ask for more than Longhaul's tool does.

use std::sync::LazyLock;

use longhaul_core::event::Recovery;
use longhaul_core::message::Arguments;
use longhaul_tools::{Access, Failure, Outcome, Reach, Workspace, load_document, save};
use regex::Regex;
use serde_json::Value;

use super::Given;
use crate::infiagent::tasks;
use crate::tools::{Done, Move, Occasion, Tool, Viewing};

/// A tool that only libraries have.
pub(super) const MAKE_FOLDER: &str = "make_folder";

// Arguments that Longhaul's tools lack.
/// A new file that gets the result.
pub(super) const SAVE_AS: &str = "save_as";
/// The same, but it may be there already.
pub(super) const SAVE_OVER: &str = "save_over";
/// A new file that gets the text of the document.
pub(super) const SAVE_TEXT: &str = "save_text";
/// Several calls' arguments in one.
pub(super) const EACH: &str = "each";
pub(super) const NUMBERED: &str = "numbered";
pub(super) const WITHOUT_IMAGES: &str = "without_images";
/// What is asked about the images that are read.
pub(super) const QUESTION: &str = "about_images";

pub(crate) fn plan(tool: &Tool, mut arguments: Arguments, occasion: &Occasion<'_>) -> Result<Move, Failure> {
    if [tasks::RELOAD, tasks::MESSAGE, tasks::START, tasks::SHOW, tasks::LIST].contains(&occasion.tool) {
        return tasks::plan(arguments, occasion);
    }
    let workspace = occasion.context.as_ref().map_err(Clone::clone)?.workspace.clone();
    let path = Given(&arguments).text("path").unwrap_or_default().to_owned();
    if occasion.tool == MAKE_FOLDER {
        let preview = format!("Make the folder {path}.");
        workspace.has(&path)?;
        let work = async move { workspace.make_folder(&path).map(|()| Outcome::text(format!("Made {path}.")).into()) };
        return Ok(Move::new(Access::Edit(Box::new(|| preview)), Recovery::Collect, work));
    } else if let Some(Value::Array(each)) = arguments.remove(EACH) {
        // What a hook has put beside them holds for each.
        let whole = |one: &Value| one.as_object().cloned().into_iter().flatten().chain(arguments.clone()).collect();
        let plans = each.iter().map(|one| tool.plan(whole(one), occasion));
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
        } else if !occasion.session.permits("write_file") {
            return Err(Failure("Not done: this run may not write files.".to_owned()));
        }
    }
    let mut plan = if occasion.tool == "read_document" && file.is_some() {
        // The file gets the whole text, where the tool would have kept to a page of it.
        let (workspace, path) = (workspace.clone(), path.clone());
        Move::read(async move { Ok(Outcome::text(load_document(&workspace, &path).await?.text(1))) })
    } else {
        tool.plan(arguments, occasion)?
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
        (Some(question), save_as) => then(plan, |done| Ok(Done { viewing: Viewing { question, save_as }, ..done })),
        (None, Some(file)) if save_text.is_some() => with_text_saved(plan, workspace, path, file),
        (None, Some(file)) => then(plan, move |done| {
            if done.outcome.is_error {
                return Ok(done);
            }
            let summary =
                format!("Saved as {file}. It begins:\n{}", longhaul_core::text::head(&done.outcome.text, 300));
            save(&workspace, &file, workspace.mask(done.outcome.text).as_bytes(), summary).map(Done::from)
        }),
        (None, None) => plan,
    })
}

/// `plan`, with `finish` applied to its result.
fn then(plan: Move, finish: impl FnOnce(Done) -> Result<Done, Failure> + Send + 'static) -> Move {
    let Move { access, recovery, work, inquiries } = plan;
    let work = async move {
        let done = work.await?;
        finish(done)
    };
    Move { inquiries, ..Move::new(access, recovery, work) }
}

/// `plan`, with the approval and the recovery of a call that also writes `file`.
fn saving(plan: Move, file: &str) -> Move {
    let saving = format!("Save the result as {file}.");
    let access = match plan.access {
        Access::Outside { subject, preview, is_allowed, .. } => {
            Access::Outside { subject, preview: format!("{preview}\n{saving}"), reach: Reach::Saves, is_allowed }
        }
        _ => Access::Edit(Box::new(|| saving)),
    };
    Move { access, recovery: Recovery::Report, work: plan.work, inquiries: plan.inquiries }
}

/// `plan`, which also saves the text of the document `path` as `file`.
fn with_text_saved(plan: Move, workspace: Workspace, path: String, file: String) -> Move {
    let Move { access, recovery, work, inquiries } = plan;
    let work = async move {
        let mut done = work.await?;
        let text = load_document(&workspace, &path).await?.text(1);
        let saved = save(&workspace, &file, workspace.mask(text).as_bytes(), String::new())?;
        done.outcome.text += &format!("\n[Its text is saved as {file}.]");
        done.outcome.effects.extend(saved.effects);
        Ok(done)
    };
    Move { inquiries, ..Move::new(access, recovery, work) }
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
fn in_a_row(plans: Vec<Move>) -> Result<Move, Failure> {
    let (mut previews, mut all_changes, mut works, mut is_verifiable) = (Vec::new(), Vec::new(), Vec::new(), true);
    for Move { access, recovery, work, .. } in plans {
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
    Ok(Move::new(Access::Edit(Box::new(preview)), recovery, async {
        let mut whole = Done::default();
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
