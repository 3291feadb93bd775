//! The tools for documents, images and sound.

use std::path::Path;

use longhaul_tools::Failure;
use serde_json::{Value, json};

use super::{Call, Translation, Translator};
use crate::infiagent::extras::{EACH, QUESTION, SAVE_AS, SAVE_TEXT};
use crate::infiagent::model_name;

const MAX_DRAWINGS: u64 = 10;

impl Call<'_> {
    fn bibliography(&self, action: &str, more: Value) -> Translation {
        let mut arguments = more;
        (arguments["path"], arguments["action"]) =
            (self.path("bib_path").unwrap_or("reference.bib".to_owned()).into(), action.into());
        Ok(("bibliography", arguments))
    }

    fn view(&self, paths: &str, question: &str) -> Translation {
        let question = self.given.text(question).unwrap_or_default();
        Ok(("read_file", json!({"paths": self.paths(paths), QUESTION: question, SAVE_AS: self.path("save_path")})))
    }

    /// The second image of `a.png` is `a_2.png`. Each is a request of its own, as many models draw only one.
    fn draw(&self) -> Translation {
        let (path, count) = (self.path("image_path").unwrap_or_default(), self.given.number("n").unwrap_or(1));
        if count > MAX_DRAWINGS {
            return Err(Failure(format!("Not done: `n` is at most {MAX_DRAWINGS}.")));
        }
        let extension = Path::new(&path).extension().map_or(0, |extension| extension.len() + 1);
        let (stem, extension) = path.split_at_checked(path.len() - extension).unwrap_or((path.as_str(), ""));
        let one = |number: u64| {
            let path = if number == 1 { path.clone() } else { format!("{stem}_{number}{extension}") };
            json!({"prompt": self.get("prompt"), "path": path, "size": self.get("size"), "references": self.paths("reference_images")})
        };
        Ok(("generate_image", if count > 1 { json!({EACH: Vec::from_iter((1..=count).map(one))}) } else { one(1) }))
    }

    fn pdf(&self, source: Option<String>) -> Translation {
        Ok((
            "build_pdf",
            json!({"path": source, "output": self.path("output_path"), "engine": self.given.text("engine")}),
        ))
    }
}

pub(super) const TRANSLATORS: &[(&str, Translator)] = &[
    ("parse_document", |call| {
        Ok(("read_document", json!({"path": call.path("path"), SAVE_AS: call.path("save_path")})))
    }),
    ("paper_analyze_tool", |call| {
        let question = call.given.text("question").unwrap_or("Summarise it.");
        Ok((
            "ask_document",
            json!({"path": call.path("paper_path"), "question": question, SAVE_TEXT: call.path("parse_save_path")}),
        ))
    }),
    ("image_read", |call| call.view("image_paths", "query")),
    ("vision_tool", |call| call.view("image_path", "question")),
    ("audio_tool", |call| {
        let (question, model) = (call.given.text("question"), call.given.text("model").map(model_name));
        Ok(("transcribe_audio", json!({"path": call.path("audio_path"), "question": question, "model": model})))
    }),
    ("create_image", |call| call.draw()),
    ("md_to_pdf", |call| call.pdf(call.path("source_path"))),
    ("tex_to_pdf", |call| {
        let parts = [call.path("project_dir").filter(|folder| !folder.is_empty()), call.path("main_file")];
        call.pdf(Some(Vec::from_iter(parts.into_iter().flatten()).join("/")))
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
];
