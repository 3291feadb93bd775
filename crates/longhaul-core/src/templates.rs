//! The wording of the prompts, which is in `data/prompts`.

use std::sync::LazyLock;

use minijinja::Environment;
use minijinja::syntax::SyntaxConfig;
use minijinja::value::Serde;
use serde_json::Value;

macro_rules! templates {
    ($($name:literal),*) => { &[$(($name, include_str!(concat!("../data/prompts/", $name, ".md")))),*] };
}

const SOURCES: &[(&str, &str)] = templates![
    "answered",
    "circling",
    "estimate",
    "objection",
    "reading",
    "report",
    "rewound",
    "checkpoint",
    "damaged",
    "duties",
    "only_add",
    "repeated",
    "small_checkpoint",
    "small_system",
    "small_text_mode",
    "unsupported",
    "discarded",
    "memo",
    "opening",
    "plan",
    "planned",
    "probe",
    "stale_todos",
    "system",
    "text_mode",
    "unfinished",
    "vision",
    "withdrawn",
    "crew/digest",
    "crew/handback",
    "crew/helper",
    "crew/judging",
    "crew/memory",
    "crew/partial",
    "crew/relayed",
    "crew/surroundings",
    "crew/task",
    "crew/undecided",
    "topology/again",
    "topology/concluding",
    "topology/debate",
    "topology/deciding",
    "topology/pipeline",
    "topology/planning",
    "topology/unplanned",
    "topology/vote",
    "topology/working"
];

static TEMPLATES: LazyLock<Environment<'static>> = LazyLock::new(|| {
    let mut templates = Environment::new();
    templates.set_syntax(SyntaxConfig::builder().trim_blocks(true).build().expect("default delimiters are valid"));
    for (path, source) in SOURCES {
        let name = path.rsplit('/').next().unwrap_or(path);
        templates.add_template(name, source).expect("built-in prompts are valid");
    }
    templates
});

/// Fills in one of the prompts under `data/prompts`, by its file's name. Values are inserted as they are, never expanded again.
pub fn template(name: &str, values: &Value) -> String {
    let filled = TEMPLATES.get_template(name).and_then(|template| template.render(Serde(values)));
    filled.expect("built-in prompts render").trim().to_owned()
}
