//! Finding a LaTeX engine, reading a document with its inputs, and the commands that build it.

use std::collections::HashSet;
use std::path::Path;
use std::sync::LazyLock;

use longhaul_documents::bibliography::citations;
use regex::Regex;

use crate::exec::environment::quoted;
use crate::workspace::WorkspacePath;
use crate::{Failure, Workspace};

/// Those that take Unicode and the system's fonts come first.
const ENGINES: [&str; 4] = ["xelatex", "lualatex", "pdflatex", "tectonic"];
/// The extensions of the files that are removed after a build. The .bbl file stays, since journals ask for it.
const TEMPORARY_EXTENSIONS: [&str; 7] = ["aux", "bcf", "blg", "log", "out", "run.xml", "toc"];
/// A comment that names the engine counts within this many lines from the top.
const HINT_LINES: usize = 5;

/// The best engine that is installed.
pub fn latex_engine() -> Option<&'static str> {
    ENGINES.into_iter().find(|engine| which::which(engine).is_ok())
}

pub(super) fn installed_engine(name: &str) -> Result<&'static str, Failure> {
    let found = ENGINES.into_iter().find(|known| *known == name && which::which(known).is_ok());
    found.ok_or_else(|| Failure(format!("Not done: {name} is not a LaTeX engine that is installed. Leave it out.")))
}

/// The engine that a comment such as `% !TeX program = xelatex` asks for.
pub(super) fn hinted_engine(text: &str) -> Option<&'static str> {
    let is_hint = |line: &&str| line.starts_with('%') && line.to_lowercase().contains("program");
    let hint = text.lines().take(HINT_LINES).find(is_hint)?;
    ENGINES.into_iter().find(|engine| hint.trim_end().ends_with(engine))
}

/// The text of `path`, followed by that of each file that LaTeX would read into it.
pub(super) fn with_inputs(workspace: &Workspace, path: &str) -> Result<String, Failure> {
    let main_text = workspace.read_text(path)?;
    if !path.to_lowercase().ends_with(".tex") {
        return Ok(main_text);
    }

    let folder = Path::new(path).parent().unwrap_or(Path::new(""));
    let mut texts = vec![main_text];
    let mut seen = HashSet::new();
    let mut next = 0;
    while next < texts.len() {
        let names = input_names(&texts[next]);
        for name in names {
            let file = folder.join(format!("{name}.tex"));
            let is_new = seen.insert(name);
            if is_new && let Ok(text) = workspace.read_text(&file.to_string_lossy()) {
                texts.push(text);
            }
        }
        next += 1;
    }
    Ok(texts.join("\n"))
}

/// The files that `text` reads in, without their extensions.
fn input_names(text: &str) -> Vec<String> {
    static INPUT: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"\\(?:input|include|subfile)\s*\{([^}]+)\}").expect("a valid pattern"));
    let inputs = lines_without_comments(text).flat_map(|line| INPUT.captures_iter(line));
    inputs.map(|found| found[1].trim().trim_end_matches(".tex").to_owned()).collect()
}

fn lines_without_comments(text: &str) -> impl Iterator<Item = &str> {
    text.lines().filter_map(|line| line.split('%').next())
}

/// Whether a file beside `source` is named like one of LaTeX's temporary files, but is not one. Without an .aux file,
/// a log of the same name must have come from somewhere else.
pub(super) fn would_overwrite_others(workspace: &Workspace, source: &WorkspacePath) -> bool {
    let exists = |extension: &str| workspace.handle().exists(source.path.with_extension(extension));
    !exists("aux") && TEMPORARY_EXTENSIONS.into_iter().any(exists)
}

/// The files of a build, unquoted. Their paths start at the source's folder, where the commands run.
pub(super) struct BuildFiles {
    pub(super) source: String,
    /// `source` without its extension.
    pub(super) stem: String,
    pub(super) pdf: String,
}

/// The commands that build the PDF. With `needs_other_name`, they build under a temporary name and move the result.
pub(super) fn build_steps(
    text: &str,
    files: &BuildFiles,
    needs_other_name: bool,
    engine: Option<&str>,
) -> Result<Vec<String>, Failure> {
    let Some(engine) = engine else {
        return Err(Failure(
            "Not done: LaTeX is not installed. The user can install TeX Live, MiKTeX or Tectonic.".to_owned(),
        ));
    };
    if engine == "tectonic" {
        return Ok(tectonic_steps(files));
    }

    let job = if needs_other_name { "./longhaul-build" } else { files.stem.as_str() };
    let naming = if needs_other_name { " -jobname=longhaul-build" } else { "" };
    let source = quoted(&files.source);
    let pass =
        format!("{engine} -interaction=nonstopmode -halt-on-error -file-line-error -no-shell-escape{naming} {source}");
    let bibliography = bibliography_program(text);

    let mut steps = vec![pass.clone()];
    if let Some(program) = bibliography {
        steps.push(format!("{program} {}", quoted(job)));
        steps.push(pass.clone());
    }
    steps.push(pass);

    let temporary_files = TEMPORARY_EXTENSIONS.map(|extension| quoted(&format!("{job}.{extension}")));
    steps.push(format!("rm -f {}", temporary_files.join(" ")));
    if needs_other_name {
        steps.push(format!("mv {job}.pdf {}", quoted(&files.pdf)));
        if bibliography.is_some() {
            steps.push(format!("mv {job}.bbl {}", quoted(&format!("{}.bbl", files.stem))));
        }
    }
    Ok(steps)
}

/// Tectonic runs all the passes itself, and cannot build under another name.
fn tectonic_steps(files: &BuildFiles) -> Vec<String> {
    let mut steps = vec![format!("tectonic --untrusted {}", quoted(&files.source))];
    let built = format!("{}.pdf", files.stem);
    if built != files.pdf {
        steps.push(format!("mv {} {}", quoted(&built), quoted(&files.pdf)));
    }
    steps
}

/// The program that makes the document's list of references, if it has one.
fn bibliography_program(text: &str) -> Option<&'static str> {
    let uses = |command: &str| lines_without_comments(text).any(|code| code.contains(command));
    if citations(text, true).is_empty() && !uses("\\nocite") {
        return None;
    }
    let uses_biblatex = uses("\\addbibresource");
    if uses_biblatex && !uses("backend=bibtex") {
        Some("biber")
    } else if uses_biblatex || uses("\\bibliography{") {
        Some("bibtex")
    } else {
        None
    }
}
