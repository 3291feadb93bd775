//! InfiAgent's tool calls as Longhaul's. Hooks, rules, approvals and the journal all see the translation.

use longhaul_core::event::Recovery;
use longhaul_core::message::Arguments;
use longhaul_core::settings::Secret;
use longhaul_tools::{Access, Failure, Outcome, Reach, Workspace, quoted, save};
use serde_json::{Value, json};

use crate::session::Session;
use crate::tools::{Done, Move, Occasion, Tool};

/// Arguments that Longhaul's tools lack: the file that gets the result, several calls' arguments in one, and line numbers.
const SAVE_AS: &str = "save_as";
const EACH: &str = "each";
const NUMBERED: &str = "numbered";
const MAKE_FOLDER: &str = "make_folder";

/// A call's arguments.
struct Given<'a>(&'a Arguments);

impl Given<'_> {
    fn get(&self, name: &str) -> Value {
        self.0.get(name).cloned().unwrap_or_default()
    }

    fn text(&self, name: &str) -> Option<&str> {
        self.0.get(name)?.as_str().filter(|text| !text.trim().is_empty())
    }

    fn number(&self, name: &str) -> Option<u64> {
        self.get(name).as_u64().or_else(|| self.text(name)?.parse().ok())
    }

    fn is(&self, name: &str) -> bool {
        self.get(name) == true || self.text(name).is_some_and(|text| text.eq_ignore_ascii_case("true"))
    }

    /// A list, which may also come as JSON text or as its only item.
    fn list(&self, name: &str) -> Vec<String> {
        let one = |text: &str| serde_json::from_str(text).unwrap_or_else(|_| vec![text.to_owned()]);
        self.text(name).map_or_else(|| serde_json::from_value(self.get(name)).unwrap_or_default(), one)
    }
}

/// A leading slash stands for the workspace, unless the path is that of a file in it.
fn relative(workspace: &Workspace, path: &str) -> String {
    let inside = std::path::Path::new(path).strip_prefix(workspace.root()).ok().and_then(|path| path.to_str());
    inside.unwrap_or(path).trim_start_matches('/').to_owned()
}

type Translation = Result<(&'static str, Value), Failure>;
type Translator = fn(&Call<'_>) -> Translation;

struct Call<'a> {
    given: Given<'a>,
    workspace: &'a Workspace,
}

impl Call<'_> {
    fn path(&self, name: &str) -> Option<String> {
        self.given.text(name).map(|path| relative(self.workspace, path))
    }

    fn paths(&self, name: &str) -> Vec<String> {
        self.given.list(name).iter().map(|path| relative(self.workspace, path)).collect()
    }

    fn get(&self, name: &str) -> Value {
        self.given.get(name)
    }

    fn command(&self, command: &str) -> Translation {
        let folder = self.path("working_dir").filter(|folder| !["", "."].contains(&folder.as_str()));
        let mut line = folder
            .map_or(command.to_owned(), |folder| format!("cd {} || exit\n{command}", quoted(&format!("./{folder}"))));
        if let Some(file) = self.path("output_file") {
            let folder = quoted(&format!("./{}", file.rsplit_once('/').map_or("", |(folder, _)| folder)));
            line = format!("mkdir -p {folder} && (\n{line}\n) > {} 2>&1", quoted(&format!("./{file}")));
        }
        let background = self.given.is("background");
        Ok((
            "shell",
            json!({"command": line, "timeout": self.given.number("timeout").filter(|_| !background), "background": background}),
        ))
    }

    fn papers(&self, index: &str) -> Translation {
        let count = self.given.number("max_results");
        Ok((
            "search_papers",
            json!({"query": self.get("query"), "index": index, "count": count, SAVE_AS: self.path("save_path")}),
        ))
    }

    fn bibliography(&self, action: &str, more: Value) -> Translation {
        let mut arguments = more;
        (arguments["path"], arguments["action"]) =
            (self.path("bib_path").unwrap_or("reference.bib".to_owned()).into(), action.into());
        Ok(("bibliography", arguments))
    }

    fn read(&self) -> Translation {
        let (first, last) = (self.given.number("start_line"), self.given.number("end_line"));
        let limit = last.map(|last| (last + 1).saturating_sub(first.unwrap_or(1)));
        let paths = [self.paths("path"), self.paths("file_path")].concat();
        let numbers = (paths.len() == 1 && self.get("show_line_numbers") != false).then_some(true);
        Ok(("read_file", json!({"paths": paths, "offset": first, "limit": limit, NUMBERED: numbers})))
    }

    fn write(&self) -> Translation {
        let (path, content) = (self.path("path"), self.get("content"));
        let Some((first, new)) = self.given.number("start_line").zip(content.as_str()) else {
            return Ok((
                "write_file",
                json!({"path": path, "content": content, "append": self.get("mode") == "append"}),
            ));
        };
        let old = self.workspace.read_text(path.as_deref().unwrap_or_default())?;
        let (lines, last) = (Vec::from_iter(old.split_inclusive('\n')), self.given.number("end_line").unwrap_or(first));
        if first == 0 || last < first || first > lines.len() as u64 || old.contains(Secret::MASK) {
            return Err(Failure(format!(
                "Not done: lines {first} to {last} cannot be replaced in a file of {} lines, or in one that holds a key.",
                lines.len()
            )));
        }
        let ending = if new.is_empty() || new.ends_with('\n') { "" } else { "\n" };
        let (before, after) =
            (lines[..first as usize - 1].concat(), lines[(last as usize).min(lines.len())..].concat());
        Ok(("write_file", json!({"path": path, "content": format!("{before}{new}{ending}{after}")})))
    }

    fn relocate(&self) -> Translation {
        let (sources, destination) = (self.paths("source"), self.path("destination").unwrap_or_default());
        let is_folder = sources.len() > 1 || destination.ends_with('/') || self.workspace.entries(&destination).is_ok();
        let one = |from: &String| {
            let name = from.trim_end_matches('/').rsplit('/').next().unwrap_or_default();
            json!({"from": from, "to": if is_folder { format!("./{}/{name}", destination.trim_end_matches('/')) } else { destination.clone() }})
        };
        let arguments =
            if let [only] = &sources[..] { one(only) } else { json!({EACH: Vec::from_iter(sources.iter().map(one))}) };
        Ok((if self.given.is("copy") { "copy_file" } else { "move_file" }, arguments))
    }

    fn conclude(&self) -> Translation {
        let result = ["output", "error_information"].into_iter().filter_map(|name| self.given.text(name));
        let status = match self.given.text("status") {
            Some("success") => "completed",
            Some("error") => "failed",
            _ => return Err(Failure("Not done: `status` is `success` or `error`.".to_owned())),
        };
        Ok(("finish", json!({"status": status, "result": Vec::from_iter(result).join("\n\n")})))
    }
}

const TRANSLATORS: &[(&str, Translator)] = &[
    ("final_output", |call| call.conclude()),
    ("human_in_loop", |call| Ok(("ask_user", json!({"question": call.get("instruction")})))),
    ("file_read", |call| call.read()),
    ("file_write", |call| call.write()),
    ("file_move", |call| call.relocate()),
    ("file_delete", |call| Ok(("delete_file", json!({"path": call.path("path")})))),
    ("dir_create", |call| Ok((MAKE_FOLDER, json!({"path": call.path("path")})))),
    ("dir_list", |call| {
        Ok(("list_files", json!({"path": call.path("path"), "glob": call.given.is("recursive").then_some("*")})))
    }),
    ("grep", |call| {
        let pattern = format!(
            "{}{}",
            if call.get("case_sensitive") == false { "(?i)" } else { "" },
            call.given.text("pattern").unwrap_or_default()
        );
        Ok((
            "grep",
            json!({"pattern": pattern, "path": call.path("search_path"), "glob": call.get("file_pattern"), "context": call.given.number("context_lines")}),
        ))
    }),
    ("execute_command", |call| call.command(call.given.text("command").unwrap_or_default())),
    ("execute_code", |call| {
        let file = call.workspace.root().join(call.path("file_path").unwrap_or_default());
        let packages = quoted(&call.workspace.root().join(".packages").to_string_lossy());
        call.command(&format!("PYTHONPATH={packages} python3 {}", quoted(&file.to_string_lossy())))
    }),
    ("pip_install", |call| {
        let packages = Vec::from_iter(call.given.list("packages").iter().map(|name| quoted(name))).join(" ");
        Ok((
            "shell",
            json!({"command": format!("python3 -m pip install --target .packages -- {packages}"), "needs": "network", "timeout": call.given.number("timeout")}),
        ))
    }),
    ("manage_code_process", |call| {
        let no_list =
            || Failure("Not done: give the `process_id` that the command returned when it started.".to_owned());
        Ok((
            "job",
            json!({"id": call.given.text("process_id").ok_or_else(no_list)?, "action": if call.get("action") == "kill" { "stop" } else { "peek" }}),
        ))
    }),
    ("web_search", |call| {
        Ok((
            "web_search",
            json!({"query": call.get("query"), "count": call.given.number("max_results"), SAVE_AS: call.path("save_path")}),
        ))
    }),
    ("arxiv_search", |call| call.papers("arxiv")),
    ("google_scholar_search", |call| call.papers("crossref")),
    ("crawl_page", |call| Ok(("fetch_page", json!({"url": call.get("url"), SAVE_AS: call.path("save_path")})))),
    ("file_download", |call| Ok(("download", json!({"url": call.get("url"), "path": call.path("save_path")})))),
    ("parse_document", |call| {
        Ok(("read_document", json!({"path": call.path("path"), SAVE_AS: call.path("save_path")})))
    }),
    ("paper_analyze_tool", |call| {
        Ok((
            "ask_document",
            json!({"path": call.path("paper_path"), "question": call.given.text("question").unwrap_or("What does it say?")}),
        ))
    }),
    ("image_read", |call| Ok(("read_file", json!({"paths": call.paths("image_paths")})))),
    ("vision_tool", |call| Ok(("read_file", json!({"paths": call.paths("image_path")})))),
    ("audio_tool", |call| Ok(("transcribe_audio", json!({"path": call.path("audio_path")})))),
    ("create_image", |call| {
        Ok((
            "generate_image",
            json!({"prompt": call.get("prompt"), "path": call.path("image_path"), "size": call.get("size")}),
        ))
    }),
    ("md_to_pdf", |call| Ok(("build_pdf", json!({"path": call.path("source_path")})))),
    ("tex_to_pdf", |call| {
        let parts = [call.path("project_dir").filter(|folder| !folder.is_empty()), call.path("main_file")];
        Ok(("build_pdf", json!({"path": Vec::from_iter(parts.into_iter().flatten()).join("/")})))
    }),
    ("md_to_docx", |call| {
        let beside = || Some(format!("{}.docx", call.path("source_path")?.trim_end_matches(".md")));
        Ok((
            "write_document",
            json!({"path": call.path("output_path").or_else(beside), "source": call.path("source_path")}),
        ))
    }),
    ("images_to_ppt", |call| {
        let slides = Vec::from_iter(call.paths("image_paths").into_iter().map(|image| json!({"image": image})));
        Ok(("write_slides", json!({"path": call.path("output_path"), "slides": slides})))
    }),
    ("reference_list", |call| call.bibliography("list", json!({}))),
    ("reference_add", |call| call.bibliography("add", json!({"entries": call.given.list("entries").join("\n\n")}))),
    ("reference_delete", |call| call.bibliography("delete", json!({"keys": call.given.list("keys")}))),
    ("load_skill", |call| Ok(("load_skill", json!({"name": call.get("skill_name")})))),
    ("offload_skill", |call| Ok(("unload_skill", json!({"name": call.get("skill_name")})))),
    ("task_history_search", |call| Ok(("recall", json!({"query": call.get("keyword")})))),
];

/// The arguments that have no effect here. They are left out of what the model is shown, so that it does not rely on them.
const WITHOUT_EFFECT: &[(&str, &[&str])] = &[
    ("file_read", &["encoding"]),
    ("grep", &["recursive", "max_results", "show_line_number"]),
    ("execute_code", &["use_venv"]),
    ("arxiv_search", &["sort_by", "sort_order"]),
    ("google_scholar_search", &["year_low", "year_high", "pages"]),
    ("crawl_page", &["download_images"]),
    ("paper_analyze_tool", &["parse_save_path"]),
    ("image_read", &["query", "save_path"]),
    ("vision_tool", &["question", "save_path"]),
    ("audio_tool", &["question", "model"]),
    ("create_image", &["reference_images", "n"]),
    ("md_to_pdf", &["output_path", "engine"]),
    ("tex_to_pdf", &["output_path", "engine"]),
    ("task_history_search", &["round_range"]),
];

pub(super) fn without_effect(tool: &str) -> &'static [&'static str] {
    WITHOUT_EFFECT.iter().find(|(name, _)| *name == tool).map_or(&[], |(_, arguments)| arguments)
}

/// Whether `allowed_tools` lets an agent use `tool`, a translation or one of Longhaul's own.
pub(crate) fn is_permitted(session: &Session, tool: &str) -> bool {
    session.permits(if tool == MAKE_FOLDER { "write_file" } else { tool })
}

pub(crate) fn is_translated(tool: &str) -> bool {
    TRANSLATORS.iter().any(|(name, _)| *name == tool)
}

/// Longhaul's tool and arguments for a call of one of a library's tools, or else of one of its agents.
pub(crate) fn translate(
    tool: &str,
    arguments: &Arguments,
    workspace: &Workspace,
) -> Result<(String, Arguments), Failure> {
    let call = Call { given: Given(arguments), workspace };
    let (tool, translated) = match TRANSLATORS.iter().find(|(name, _)| *name == tool) {
        Some((_, translator)) => translator(&call)?,
        None => (tool, json!({"task": call.get("task_input")})),
    };
    let given = translated.as_object().cloned().into_iter().flatten().filter(|(_, value)| !value.is_null());
    Ok((tool.to_owned(), given.collect()))
}

/// The plan of a translated call.
pub(crate) fn plan(tool: &Tool, mut arguments: Arguments, occasion: &Occasion<'_>) -> Result<Move, Failure> {
    let workspace = occasion.context.as_ref().map_err(Clone::clone)?.workspace.clone();
    if occasion.tool == MAKE_FOLDER {
        let path = Given(&arguments).text("path").unwrap_or_default().to_owned();
        let preview = format!("Make the folder {path}.");
        workspace.has(&path)?;
        let work = async move { workspace.make_folder(&path).map(|()| Outcome::text(format!("Made {path}.")).into()) };
        return Ok(Move::new(Access::Edit(Box::new(|| preview)), Recovery::Collect, work));
    } else if let Some(Value::Array(each)) = arguments.remove(EACH) {
        let plans = each.iter().map(|one| tool.plan(one.as_object().cloned().unwrap_or_default(), occasion));
        return in_a_row(plans.collect::<Result<_, _>>()?);
    }
    if arguments.remove(NUMBERED).is_some() {
        let first = Given(&arguments).number("offset").unwrap_or(1).max(1);
        let plan = tool.plan(arguments, occasion)?;
        return Ok(Move {
            work: Box::pin(async move { Ok(numbered(plan.work.await?.outcome, first).into()) }),
            ..plan
        });
    }
    let Some(Value::String(path)) = arguments.remove(SAVE_AS) else { return tool.plan(arguments, occasion) };
    if workspace.has(&path)? {
        return Err(Failure(format!("Not done: {path} exists already. Choose another name.")));
    } else if !occasion.session.permits("write_file") {
        return Err(Failure("Not done: this run may not write files.".to_owned()));
    }
    // The file gets the whole result, where the tool would have kept to a page of it.
    let Move { access, work, .. } = match (occasion.tool, Given(&arguments).text("path").map(str::to_owned)) {
        ("read_document", Some(source)) => {
            let workspace = workspace.clone();
            Move::read(
                async move { Ok(Outcome::text(longhaul_tools::load_document(&workspace, &source).await?.text(1))) },
            )
        }
        _ => tool.plan(arguments, occasion)?,
    };
    let saving = format!("Save the result as {path}.");
    let access = match access {
        Access::Outside { subject, preview, is_allowed, .. } => {
            Access::Outside { subject, preview: format!("{preview}\n{saving}"), reach: Reach::Saves, is_allowed }
        }
        _ => Access::Edit(Box::new(|| saving)),
    };
    Ok(Move::new(access, Recovery::Report, async move {
        let Done { outcome, .. } = work.await?;
        if outcome.is_error {
            return Ok(outcome.into());
        }
        let summary = format!("Saved as {path}. It begins:\n{}", longhaul_core::text::head(&outcome.text, 300));
        save(&workspace, &path, workspace.mask(outcome.text).as_bytes(), summary).map(Done::from)
    }))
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
    let (mut previews, mut all_changes, mut works) = (Vec::new(), Vec::new(), Vec::new());
    for Move { access, recovery, work, .. } in plans {
        if let (Access::Edit(preview), Recovery::Verify { changes }) = (access, recovery) {
            previews.push(preview);
            all_changes.extend(changes);
            works.push(work);
        }
    }
    if works.is_empty() {
        return Err(Failure("Not done: `source` names no file.".to_owned()));
    }
    let preview = move || Vec::from_iter(previews.into_iter().map(|preview| preview())).join("\n");
    Ok(Move::new(Access::Edit(Box::new(preview)), Recovery::Verify { changes: all_changes }, async {
        let mut whole = Outcome::default();
        for work in works {
            let part = work.await.map_or_else(Outcome::from, |done| done.outcome);
            whole.text += &format!("{}\n", part.text);
            whole.is_error |= part.is_error;
            whole.effects.extend(part.effects);
        }
        Ok(whole.into())
    }))
}
