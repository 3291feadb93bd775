//! `build_pdf`, with whatever the machine has: LaTeX, Pandoc or a browser.

use std::path::Path;
use std::sync::LazyLock;

use base64::prelude::{BASE64_STANDARD, Engine};
use indexmap::IndexSet;
use longhaul_core::event::{Effect, Recovery};
use longhaul_core::text;
use longhaul_documents::bibliography::citations;
use longhaul_documents::write;
use regex::Regex;
use schemars::JsonSchema;
use serde::Deserialize;

use super::office::picture;
use crate::builtin::files::{fingerprint, media_type, refuse_unread, save};
use crate::builtin::web::{find_browser, print};
use crate::exec::commands::quoted;
use crate::workspace::WorkspacePath;
use crate::{Access, Context, Failure, Outcome, Plan, Workspace};

/// Those that take Unicode and the system's fonts come first.
const ENGINES: [&str; 4] = ["xelatex", "lualatex", "pdflatex", "tectonic"];
/// What LaTeX leaves behind. The .bbl file stays, since journals ask for it.
const LITTER: [&str; 7] = ["aux", "bcf", "blg", "log", "out", "run.xml", "toc"];
const MOST_PROBLEMS: usize = 10;

pub fn latex_engine() -> Option<&'static str> {
    ENGINES.into_iter().find(|engine| which::which(engine).is_ok())
}

/// Build a PDF from a LaTeX or Markdown file. Runs BibTeX as needed.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct BuildPdf {
    /// A .tex or .md file.
    path: String,
    /// The PDF, if not beside it and under the same name.
    output: Option<String>,
    /// xelatex, lualatex, pdflatex or tectonic, if it matters.
    engine: Option<String>,
}

pub(super) fn build_pdf(BuildPdf { path, output, engine }: BuildPdf, context: &Context<'_>) -> Result<Plan, Failure> {
    let (source, text) = (context.workspace.target(&path)?, with_inputs(context.workspace, &path)?);
    let beside = Path::new(&source.name).with_extension("pdf").to_string_lossy().into_owned();
    let output = output.filter(|output| !output.is_empty());
    if output.as_ref().is_some_and(|output| !output.to_lowercase().ends_with(".pdf")) {
        return Err(Failure("Not done: `output` is a .pdf file.".to_owned()));
    }
    let pdf = context.workspace.target(output.as_ref().unwrap_or(&beside))?;
    // LaTeX always builds paper.pdf from paper.tex, so that one holds nothing of its own. Any other PDF may.
    let is_rebuild = pdf.name == beside && source.name.to_lowercase().ends_with(".tex");
    if !is_rebuild
        && !context.recovering
        && let Some(refusal) = refuse_unread(context, &pdf)?
    {
        return Ok(refusal);
    }
    // The steps run in the source's folder.
    let elsewhere =
        (pdf.name != beside).then(|| format!("./{}{}", "../".repeat(source.name.matches('/').count()), pdf.name));
    let installed = |name: String| {
        let found = ENGINES.into_iter().find(|known| *known == name && which::which(known).is_ok());
        found.ok_or_else(|| Failure(format!("Not done: {name} is not a LaTeX engine that is installed. Leave it out.")))
    };
    let chosen = engine.filter(|name| !name.is_empty()).map(installed).transpose()?;
    let part = |part: Option<&std::ffi::OsStr>| part.unwrap_or_default().to_string_lossy().into_owned();
    let (file, stem) =
        (quoted(&format!("./{}", part(source.path.file_name()))), format!("./{}", part(source.path.file_stem())));
    let (browser, engine) = (find_browser(context.web).ok(), chosen.or_else(latex_engine));
    let product = quoted(&elsewhere.clone().unwrap_or_else(|| format!("{stem}.pdf")));
    let steps = match (
        part(source.path.extension()).to_lowercase().as_str(),
        engine.filter(|_| which::which("pandoc").is_ok()),
    ) {
        ("tex", _) => {
            let has = |extension: &str| context.workspace.handle().exists(source.path.with_extension(extension));
            // Without an .aux file beside it, a log of the same name is not LaTeX's to overwrite.
            // Nor is the PDF beside it, if another was asked for.
            let is_taken = elsewhere.is_some() || (!has("aux") && LITTER.into_iter().any(has));
            latex_steps(&text, &file, &stem, &product, is_taken, chosen.or_else(|| hinted_engine(&text)).or(engine))?
        }
        ("md" | "markdown", Some(engine))
            if chosen.is_some() || browser.is_none() || write::has_math(&text) || text.contains("[@") =>
        {
            // LaTeX's own fonts have no Chinese, and leave it out without a word.
            let class = if text.contains(|letter| matches!(letter, '\u{3400}'..='\u{9FFF}')) {
                " -V documentclass=ctexart"
            } else {
                ""
            };
            vec![format!("pandoc {file} --citeproc --pdf-engine={engine} -V geometry:margin=25mm{class} -o {product}")]
        }
        ("md" | "markdown", _) if browser.is_some() => return print_markdown(&text, &source, pdf, context),
        ("md" | "markdown", _) => {
            return Err(Failure("Not done: that needs Chrome, Chromium or Edge, or else Pandoc with LaTeX. write_document needs nothing.".to_owned()));
        }
        _ => return Err(Failure("Not done: `path` is a .tex or a .md file.".to_owned())),
    };
    let folder = source.name.rsplit_once('/').map(|(folder, _)| format!("cd {}", quoted(&format!("./{folder}"))));
    let making =
        elsewhere.as_deref().and_then(|pdf| pdf.rsplit_once('/')).map(|(to, _)| format!("mkdir -p {}", quoted(to)));
    let command = Vec::from_iter(folder.into_iter().chain(making).chain(steps)).join(" && ");
    let mut plan = crate::exec::commands::plan(command, context)?;
    let work = plan.work;
    let workspace = context.workspace.clone();
    plan.work = Box::pin(async move { Ok(in_brief(work.await?, &workspace, pdf)) });
    Ok(plan)
}

/// The text of `path`, followed by that of each file that LaTeX would read into it.
pub(super) fn with_inputs(workspace: &Workspace, path: &str) -> Result<String, Failure> {
    static INPUT: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"\\(?:input|include|subfile)\s*\{([^}]+)\}").expect("a valid pattern"));
    let (mut texts, mut known, folder) =
        (vec![workspace.read_text(path)?], IndexSet::new(), Path::new(path).parent().unwrap_or("".as_ref()));
    let mut at = 0;
    while let Some(text) = texts.get(at).filter(|_| path.to_lowercase().ends_with(".tex")) {
        let code = text.lines().filter_map(|line| line.split('%').next());
        let names = Vec::from_iter(
            code.flat_map(|line| INPUT.captures_iter(line))
                .map(|found| found[1].trim().trim_end_matches(".tex").to_owned()),
        );
        let read = |name: String| workspace.read_text(&folder.join(name + ".tex").to_string_lossy()).ok();
        texts.extend(names.into_iter().filter(|name| known.insert(name.clone())).filter_map(read));
        at += 1;
    }
    Ok(texts.join("\n"))
}

fn hinted_engine(text: &str) -> Option<&'static str> {
    let hint = text.lines().take(5).find(|line| line.starts_with('%') && line.to_lowercase().contains("program"))?;
    ENGINES.into_iter().find(|engine| hint.trim_end().ends_with(engine))
}

/// `file` and `product` are quoted already.
fn latex_steps(
    text: &str,
    file: &str,
    stem: &str,
    product: &str,
    is_taken: bool,
    engine: Option<&str>,
) -> Result<Vec<String>, Failure> {
    let missing =
        || Failure("Not done: LaTeX is not installed. The user can install TeX Live, MiKTeX or Tectonic.".to_owned());
    let engine = engine.ok_or_else(missing)?;
    if engine == "tectonic" {
        // It has no other name to build under.
        let built = quoted(&format!("{stem}.pdf"));
        let moving = (built != product).then(|| format!("mv {built} {product}"));
        return Ok([format!("tectonic --untrusted {file}")].into_iter().chain(moving).collect());
    }
    let job = if is_taken { "./longhaul-build" } else { stem };
    let naming = if is_taken { " -jobname=longhaul-build" } else { "" };
    let pass =
        format!("{engine} -interaction=nonstopmode -halt-on-error -file-line-error -no-shell-escape{naming} {file}");
    let uses =
        |command: &str| text.lines().any(|line| line.split('%').next().is_some_and(|code| code.contains(command)));
    let sorter = match (uses("\\addbibresource"), uses("\\bibliography{")) {
        _ if citations(text, true).is_empty() && !uses("\\nocite") => None,
        (true, _) if !uses("backend=bibtex") => Some("biber"),
        (false, false) => None,
        _ => Some("bibtex"),
    };
    let references = sorter.into_iter().flat_map(|sorter| [format!("{sorter} {}", quoted(job)), pass.clone()]);
    let litter = LITTER.map(|extension| quoted(&format!("{job}.{extension}")));
    let list = sorter.map(|_| format!("mv {job}.bbl {}", quoted(&format!("{stem}.bbl"))));
    let moves = [format!("mv {job}.pdf {product}")].into_iter().chain(list).filter(|_| is_taken);
    Ok([pass.clone()]
        .into_iter()
        .chain(references)
        .chain([pass.clone(), format!("rm -f {}", litter.join(" "))])
        .chain(moves)
        .collect())
}

/// Of thousands of lines, the errors; or else what the last pass still warns of.
fn in_brief(Outcome { text: log, is_error, .. }: Outcome, workspace: &Workspace, pdf: WorkspacePath) -> Outcome {
    static PATTERNS: LazyLock<[Regex; 3]> = LazyLock::new(|| {
        [
            r"(?m)^(?:\S[^\n:]*\.\w+:\d+: |! |l\.\d+ |I couldn't |I found no |Repeated entry|I was expecting|ERROR|[eE]rror:? ).*",
            r"(?m)^.*(?:Warning: (?:Citation|Reference|Label) .*|Missing character.*|\[WARNING\].*|Overfull \\hbox \(\d{2,}.*)",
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
    let hash = fingerprint::of_place(workspace, &pdf).unwrap_or_default();
    Outcome::text(format!("Built {}{pages}.{}", pdf.name, found(warnings))).with([Effect::Changed {
        path: pdf.name,
        hash,
        based_on: None,
    }])
}

fn print_markdown(
    text: &str,
    source: &WorkspacePath,
    pdf: WorkspacePath,
    context: &Context<'_>,
) -> Result<Plan, Failure> {
    let embed = |path: &str| {
        let bytes = picture(context.workspace, &source.name, path)?;
        let kind = media_type(&bytes)
            .or(path.ends_with(".svg").then_some("image/svg+xml"))
            .ok_or(format!("{path} is not an image"))?;
        Ok(format!("data:{kind};base64,{}", BASE64_STANDARD.encode(bytes)))
    };
    let html = write::html(text, &embed).map_err(|problem: String| Failure(format!("Not done: {problem}")))?;
    let remark = if write::has_math(text) { " Its formulas are plain text, for lack of Pandoc and LaTeX." } else { "" };
    let verb = if context.workspace.has(&pdf.name)? { "Replace" } else { "Build" };
    let (workspace, web, preview) =
        (context.workspace.clone(), context.web.clone(), format!("{verb} {} from {}.", pdf.name, source.name));
    let work = async move {
        let bytes = print(&web, &workspace, html).await?;
        save(&workspace, &pdf.name, &bytes, format!("Built {}.{remark}", pdf.name))
    };
    // Printing it again makes the same document.
    Ok(Plan { access: Access::Edit(Box::new(|| preview)), recovery: Recovery::Collect, work: Box::pin(work) })
}
