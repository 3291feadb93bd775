//! Translates the tools for documents, images and sound.

use std::path::Path;

use longhaul_tools::Failure;
use serde_json::{Value, json};

use super::{Call, Translation, Translator};
use crate::infiagent::extras::{EACH, QUESTION, SAVE_AS, SAVE_TEXT};
use crate::infiagent::model_name;

const MAX_DRAWINGS: u64 = 10;
const DEFAULT_BIBLIOGRAPHY: &str = "reference.bib";

pub(super) const TRANSLATORS: &[(&str, Translator)] = &[
    ("parse_document", parse_document),
    ("paper_analyze_tool", analyse_paper),
    ("image_read", |call| view_images(call, "image_paths", "query")),
    ("vision_tool", |call| view_images(call, "image_path", "question")),
    ("audio_tool", transcribe),
    ("create_image", draw),
    ("md_to_pdf", |call| build_pdf(call, call.path("source_path"))),
    ("tex_to_pdf", tex_to_pdf),
    ("md_to_docx", markdown_to_docx),
    ("images_to_ppt", images_to_slides),
    ("reference_list", |call| bibliography(call, "list", json!({}))),
    ("reference_add", |call| bibliography(call, "add", json!({"entries": call.given.list("entries").join("\n\n")}))),
    ("reference_delete", |call| bibliography(call, "delete", json!({"keys": call.given.list("keys")}))),
];

fn parse_document(call: &Call<'_>) -> Translation {
    Ok(("read_document", json!({"path": call.path("path"), SAVE_AS: call.path("save_path")})))
}

fn analyse_paper(call: &Call<'_>) -> Translation {
    let arguments = json!({
        "path": call.path("paper_path"),
        "question": call.given.text("question").unwrap_or("Summarise it."),
        SAVE_TEXT: call.path("parse_save_path"),
    });
    Ok(("ask_document", arguments))
}

/// InfiAgent has two tools for this, which differ in the names of their arguments.
fn view_images(call: &Call<'_>, paths_argument: &str, question_argument: &str) -> Translation {
    let arguments = json!({
        "paths": call.paths(paths_argument),
        QUESTION: call.given.text(question_argument).unwrap_or_default(),
        SAVE_AS: call.path("save_path"),
    });
    Ok(("read_file", arguments))
}

fn transcribe(call: &Call<'_>) -> Translation {
    let arguments = json!({
        "path": call.path("audio_path"),
        "question": call.given.text("question"),
        "model": call.given.text("model").map(model_name),
    });
    Ok(("transcribe_audio", arguments))
}

/// Each image is a request of its own, as many models draw only one.
fn draw(call: &Call<'_>) -> Translation {
    let path = call.path("image_path").unwrap_or_default();
    let count = call.given.number("n").unwrap_or(1);
    if count > MAX_DRAWINGS {
        return Err(Failure(format!("Not done: `n` is at most {MAX_DRAWINGS}.")));
    }
    if count <= 1 {
        return Ok(("generate_image", drawing_arguments(call, &path)));
    }
    let each: Vec<Value> = (1..=count).map(|number| drawing_arguments(call, &numbered_path(&path, number))).collect();
    Ok(("generate_image", json!({EACH: each})))
}

fn drawing_arguments(call: &Call<'_>, path: &str) -> Value {
    json!({
        "prompt": call.get("prompt"),
        "path": path,
        "size": call.get("size"),
        "references": call.paths("reference_images"),
    })
}

/// The first image of `a.png` is `a.png`, and the second is `a_2.png`.
fn numbered_path(path: &str, number: u64) -> String {
    if number == 1 {
        return path.to_owned();
    }
    let suffix_length = Path::new(path).extension().map_or(0, |extension| ".".len() + extension.len());
    let (stem, suffix) = path.split_at_checked(path.len() - suffix_length).unwrap_or((path, ""));
    format!("{stem}_{number}{suffix}")
}

fn build_pdf(call: &Call<'_>, source: Option<String>) -> Translation {
    let arguments = json!({"path": source, "output": call.path("output_path"), "engine": call.given.text("engine")});
    Ok(("build_pdf", arguments))
}

fn tex_to_pdf(call: &Call<'_>) -> Translation {
    let folder = call.path("project_dir").filter(|folder| !folder.is_empty());
    let parts: Vec<String> = [folder, call.path("main_file")].into_iter().flatten().collect();
    build_pdf(call, Some(parts.join("/")))
}

fn markdown_to_docx(call: &Call<'_>) -> Translation {
    let source = call.path("source_path");
    let beside_source = source.as_ref().map(|source| format!("{}.docx", source.trim_end_matches(".md")));
    let output = call.path("output_path").or(beside_source);
    Ok(("write_document", json!({"path": output, "source": source})))
}

fn images_to_slides(call: &Call<'_>) -> Translation {
    let slides: Vec<Value> = call.paths("image_paths").into_iter().map(|image| json!({"image": image})).collect();
    Ok(("write_slides", json!({"path": call.path("output_path"), "slides": slides})))
}

fn bibliography(call: &Call<'_>, action: &str, mut arguments: Value) -> Translation {
    let path = call.path("bib_path").unwrap_or_else(|| DEFAULT_BIBLIOGRAPHY.to_owned());
    arguments["path"] = json!(path);
    arguments["action"] = json!(action);
    Ok(("bibliography", arguments))
}
