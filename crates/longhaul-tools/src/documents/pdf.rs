//! `build_pdf`, with whatever the machine has: LaTeX, Pandoc or a browser.

use std::path::Path;
use std::sync::LazyLock;

use base64::prelude::{BASE64_STANDARD, Engine};
use indexmap::IndexSet;
use longhaul_core::event::{Effect, Recovery};
use longhaul_core::text;
use longhaul_documents::write;
use regex::Regex;
use schemars::JsonSchema;
use serde::Deserialize;

use super::office::picture;
use crate::files::{media_type, save};
use crate::web::{find_browser, print};
use crate::workspace::Place;
use crate::{Access, Context, Failure, Outcome, Plan};

/// Those that take Unicode and the system's fonts come first.
const ENGINES: [&str; 4] = ["xelatex", "lualatex", "pdflatex", "tectonic"];
const MOST_PROBLEMS: usize = 10;

pub fn latex_engine() -> Option<&'static str> {
    ENGINES.into_iter().find(|engine| which::which(engine).is_ok())
}

/// Build a PDF from a LaTeX or Markdown file, beside it and under the same name. Runs BibTeX as needed.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct BuildPdf {
    /// A .tex or .md file.
    path: String,
}

pub(super) fn build_pdf(BuildPdf { path }: BuildPdf, context: &Context<'_>) -> Result<Plan, Failure> {
    let (source, text) = (context.workspace.target(&path)?, context.workspace.read_text(&path)?);
    let pdf = context.workspace.target(&Path::new(&source.name).with_extension("pdf").to_string_lossy())?;
    let part = |part: Option<&std::ffi::OsStr>| part.unwrap_or_default().to_string_lossy().into_owned();
    let (file, stem) =
        (quoted(&format!("./{}", part(source.path.file_name()))), format!("./{}", part(source.path.file_stem())));
    let (browser, engine) = (find_browser(context.web).ok(), latex_engine());
    let steps = match (
        part(source.path.extension()).to_lowercase().as_str(),
        engine.filter(|_| which::which("pandoc").is_ok()),
    ) {
        ("tex", _) => latex_steps(&text, &file, &stem, engine)?,
        ("md" | "markdown", Some(engine)) if browser.is_none() || write::has_math(&text) || text.contains("[@") => {
            // LaTeX's own fonts have no Chinese, and leave it out without a word.
            let class = if text.contains(|letter| matches!(letter, '\u{3400}'..='\u{9FFF}')) {
                " -V documentclass=ctexart"
            } else {
                ""
            };
            vec![format!(
                "pandoc {file} --citeproc --pdf-engine={engine} -V geometry:margin=25mm{class} -o {}",
                quoted(&format!("{stem}.pdf"))
            )]
        }
        ("md" | "markdown", _) if browser.is_some() => return print_markdown(&text, &source, pdf, context),
        ("md" | "markdown", _) => {
            return Err(Failure("Not done: that needs Chrome, Chromium or Edge, or else Pandoc with LaTeX. write_document needs nothing.".to_owned()));
        }
        _ => return Err(Failure("Not done: `path` is a .tex or a .md file.".to_owned())),
    };
    let folder = source.name.rsplit_once('/').map(|(folder, _)| format!("cd {}", quoted(&format!("./{folder}"))));
    let mut plan = crate::commands::plan(Vec::from_iter(folder.into_iter().chain(steps)).join(" && "), context)?;
    let work = plan.work;
    plan.work = Box::pin(async move { Ok(in_brief(work.await?, pdf)) });
    Ok(plan)
}

fn quoted(word: &str) -> String {
    format!("'{}'", word.replace('\'', r#"'"'"'"#))
}

fn latex_steps(text: &str, file: &str, stem: &str, usual: Option<&str>) -> Result<Vec<String>, Failure> {
    let hint = text.lines().take(5).find(|line| line.starts_with('%') && line.to_lowercase().contains("program"));
    let engine =
        ENGINES.into_iter().find(|engine| hint.is_some_and(|hint| hint.trim_end().ends_with(engine))).or(usual);
    let missing =
        || Failure("Not done: LaTeX is not installed. The user can install TeX Live, MiKTeX or Tectonic.".to_owned());
    let engine = engine.ok_or_else(missing)?;
    if engine == "tectonic" {
        return Ok(vec![format!("tectonic --untrusted {file}")]);
    }
    let pass = format!("{engine} -interaction=nonstopmode -halt-on-error -file-line-error -no-shell-escape {file}");
    let uses =
        |command: &str| text.lines().any(|line| line.split('%').next().is_some_and(|code| code.contains(command)));
    let sorter = match (uses("\\addbibresource"), uses("\\bibliography{")) {
        (true, _) if !uses("backend=bibtex") => Some("biber"),
        (false, false) => None,
        _ => Some("bibtex"),
    };
    let references = sorter.into_iter().flat_map(|sorter| [format!("{sorter} {}", quoted(stem)), pass.clone()]);
    // The .bbl file stays, since journals ask for it.
    let litter =
        ["aux", "bcf", "blg", "log", "out", "run.xml", "toc"].map(|extension| quoted(&format!("{stem}.{extension}")));
    Ok([pass.clone()]
        .into_iter()
        .chain(references)
        .chain([pass.clone(), format!("rm -f {}", litter.join(" "))])
        .collect())
}

/// Of thousands of lines, the errors; or else what the last pass still warns of.
fn in_brief(Outcome { text: log, is_error, .. }: Outcome, pdf: Place) -> Outcome {
    static PATTERNS: LazyLock<[Regex; 3]> = LazyLock::new(|| {
        [
            r"(?m)^(?:\S[^\n:]*\.\w+:\d+: |! |l\.\d+ |I couldn't |I found no |Repeated entry|I was expecting|ERROR|[eE]rror:? ).*",
            r"(?m)^.*(?:Warning: (?:Citation|Reference|Label) .*|Missing character.*|Overfull \\hbox \(\d{2,}.*)",
            r"Output written on [^(]*\((\d+\s+pages?)",
        ]
        .map(|pattern| Regex::new(pattern).expect("a valid pattern"))
    });
    let ([errors, warnings, written], last_pass) = (&*PATTERNS, log.rsplit("\nThis is ").next().unwrap_or_default());
    let found = |pattern: &Regex| {
        let lines: IndexSet<String> =
            pattern.find_iter(last_pass).map(|line| format!("\n{}", text::brief(line.as_str(), 200))).collect();
        String::from_iter(lines.into_iter().take(MOST_PROBLEMS))
    };
    if is_error {
        let problems = Some(found(errors))
            .filter(|found| !found.is_empty())
            .unwrap_or_else(|| format!("\n{}", text::tail(&log, 300)));
        return Failure(format!("{} was not built:{problems}", pdf.name)).into();
    }
    let pages =
        written.captures(last_pass).map(|found| format!(", {}", text::brief(&found[1], 20))).unwrap_or_default();
    Outcome::text(format!("Built {}{pages}.{}", pdf.name, found(warnings)))
        .with([Effect::Changed { path: pdf.name, hash: None }])
}

fn print_markdown(text: &str, source: &Place, pdf: Place, context: &Context<'_>) -> Result<Plan, Failure> {
    let embed = |path: &str| {
        let bytes = picture(context.workspace, &source.name, path)?;
        let kind = media_type(&bytes)
            .or(path.ends_with(".svg").then_some("image/svg+xml"))
            .ok_or(format!("{path} is not an image"))?;
        Ok(format!("data:{kind};base64,{}", BASE64_STANDARD.encode(bytes)))
    };
    let html = write::html(text, &embed).map_err(|problem: String| Failure(format!("Not done: {problem}")))?;
    let remark = if write::has_math(text) { " Its formulas are plain text, for lack of Pandoc and LaTeX." } else { "" };
    let (workspace, web, preview) =
        (context.workspace.clone(), context.web.clone(), format!("Build {} from {}.", pdf.name, source.name));
    let work = async move {
        let bytes = print(&web, &workspace, html).await?;
        save(&workspace, &pdf.name, &bytes, format!("Built {}.{remark}", pdf.name))
    };
    // Printing it again makes the same document.
    Ok(Plan { access: Access::Edit(Box::new(|| preview)), recovery: Recovery::Collect, work: Box::pin(work) })
}
