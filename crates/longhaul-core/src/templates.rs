//! The wording of the prompts, which is in `data/prompts`.

use std::sync::LazyLock;

use minijinja::Environment;
use minijinja::syntax::SyntaxConfig;
use minijinja::value::Serde;
use serde_json::Value;

macro_rules! templates {
    ($($name:literal),*) => { &[$(($name, include_str!(concat!("../data/prompts/", $name, ".md")))),*] };
}

/// Each prompt's path and text.
const SOURCES: &[(&str, &str)] = templates![
    "answered",
    "approved_plan",
    "attached",
    "checkpoint",
    "circling",
    "damaged",
    "discarded",
    "duties",
    "estimate",
    "late_answer",
    "memo",
    "objection",
    "only_add",
    "opening",
    "plan",
    "planned",
    "probe",
    "reading",
    "recognition",
    "repeated",
    "report",
    "rewound",
    "sandbox",
    "side_question",
    "side_record",
    "small_checkpoint",
    "small_system",
    "small_text_mode",
    "stale_todos",
    "system",
    "text_mode",
    "unfinished",
    "unsupported",
    "vision",
    "withdrawn",
    "working_set",
    "agents/digest",
    "agents/handback",
    "agents/helper",
    "agents/judging",
    "agents/memory",
    "agents/partial",
    "agents/relayed",
    "agents/surroundings",
    "agents/task",
    "agents/undecided",
    "goal/audited",
    "goal/auditing",
    "goal/auditor",
    "goal/goal_failed",
    "goal/goal_unknown",
    "goal/goal_unmet",
    "goal/work_record",
    "topology/again",
    "topology/concluding",
    "topology/debate",
    "topology/deciding",
    "topology/pipeline",
    "topology/planning",
    "topology/proposing",
    "topology/unplanned",
    "topology/vote",
    "topology/working"
];

static TEMPLATES: LazyLock<Environment<'static>> = LazyLock::new(|| {
    let mut templates = Environment::new();
    let syntax = SyntaxConfig::builder().trim_blocks(true).build().expect("default delimiters are valid");
    templates.set_syntax(syntax);
    for (path, source) in SOURCES {
        let name = path.rsplit('/').next().unwrap_or(path);
        templates.add_template(name, source).expect("built-in prompts are valid");
    }
    templates
});

/// Fills in one of the prompts under `data/prompts`, by its file's name without the folder. Values are inserted as they
/// are, and never expanded again.
pub fn template(name: &str, values: &Value) -> String {
    let filled = TEMPLATES.get_template(name).and_then(|template| template.render(Serde(values)));
    filled.expect("built-in prompts render").trim().to_owned()
}
