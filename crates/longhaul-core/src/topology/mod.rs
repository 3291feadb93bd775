//! Topologies: fixed ways for agents to work together.
//!
//! Each is a pure function that is played from its start whenever one of its agents has finished. A step is found by
//! its structural key, such as `round-2/critic`: one that is done gives its report at once, and any other stops the
//! function with [`Pending`]. So a topology has no state of its own to lose.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

pub use self::plan::check_plan;
use crate::event::{Addressed, Answer, Assignment, Event, PlannedTask, Question, Status, TaskStatus, Tie};
use crate::ids::ROOT;
use crate::settings::Count;
use crate::state::{Report, RunState};
use crate::system::{Fault, System};
use crate::templates::template;

mod blackboard;
mod debate;
mod pipeline;
mod plan;
mod supervisor;
mod vote;

/// The tokens of other agents' results that one step is handed. `recall` has the rest.
const MATERIAL_TOKENS: u64 = 24_000;
const MAX_REPEATS: u64 = 50;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Topology {
    Pipeline(pipeline::Pipeline),
    Supervisor(supervisor::Supervisor),
    Debate(debate::Debate),
    Vote(vote::Vote),
    Blackboard(blackboard::Blackboard),
}

/// What a topology's file provides.
trait Shape {
    /// Each agent that it names, with the place in the file that does.
    fn agents(&self) -> Vec<(String, &str)>;
    /// What is wrong with it, apart from agents that do not exist.
    fn faults(&self) -> Vec<Fault>;
    /// One line for people.
    fn outline(&self) -> String;
    fn play<'a>(&'a self, conductor: &mut Conductor<'a>) -> Result<(Status, String), Pending>;
}

impl Topology {
    fn shape(&self) -> &dyn Shape {
        match self {
            Self::Pipeline(shape) => shape,
            Self::Supervisor(shape) => shape,
            Self::Debate(shape) => shape,
            Self::Vote(shape) => shape,
            Self::Blackboard(shape) => shape,
        }
    }

    pub fn outline(&self) -> String {
        self.shape().outline()
    }

    /// The agents that it runs.
    pub fn agents(&self) -> Vec<&str> {
        self.shape().agents().into_iter().map(|(_, name)| name).collect()
    }

    pub(crate) fn faults(&self, system: &System) -> Vec<Fault> {
        let missing = self.shape().agents().into_iter().filter_map(|(path, name)| system.missing_agent(path, name));
        let faults = missing.chain(self.shape().faults());
        faults.map(|fault| Fault { path: format!("topology/{}", fault.path), ..fault }).collect()
    }

    /// What to record now. It is empty while the topology waits.
    pub(crate) fn advance(&self, run: &RunState) -> Vec<Addressed> {
        let mut conductor = Conductor { run, events: Vec::new() };
        if let Ok((status, result)) = self.shape().play(&mut conductor) {
            conductor.events.push((ROOT.to_owned(), Event::Concluded { status, result }));
        }
        conductor.events
    }
}

/// The topology cannot go on until a step has finished, or a person has answered.
struct Pending;

/// What a topology plays on.
struct Conductor<'a> {
    run: &'a RunState,
    events: Vec<Addressed>,
}

impl<'a> Conductor<'a> {
    fn whole_key(&self, key: &str) -> String {
        format!("{}/{key}", self.run.tree.progress.passes + 1)
    }

    /// The report of step `key`. If that has not begun, `agent` is started on the assignment.
    fn step(&mut self, key: &str, agent: &str, assign: impl FnOnce() -> Assignment) -> Result<&'a Report, Pending> {
        let (tree, key) = (&self.run.tree, self.whole_key(key));
        if let Some(report) = tree.report(ROOT, &key) {
            return Ok(report);
        }
        if !tree.delegates.contains_key(&key) {
            let mut assignment = assign();
            assignment.continues = assignment.continues.map(|earlier| self.whole_key(&earlier));
            if assignment.title.is_empty() {
                assignment.title = key.split_once('/').map_or("", |(_, step)| step).replace(&format!("/{agent}"), "");
            }
            if let Some(objection) = tree.root.last_objection().filter(|_| assignment.continues.is_none()) {
                assignment.material += &format!("\n\n{}", template("again", &json!({"objection": objection})));
            }
            self.events.push(Assignment { tie: Tie::Step, ..assignment }.start(&key, agent));
        }
        Err(Pending)
    }

    /// A person's answer to `text`.
    fn gate(&mut self, key: &str, text: impl FnOnce() -> String) -> Result<&'a Answer, Pending> {
        let call = self.whole_key(key);
        match self.run.tree.progress.gates.get(&call) {
            Some((_, Some(answer))) => return Ok(answer),
            Some((asked, None)) if asked.is_in_view(self.run) => {}
            _ => self.events.push((ROOT.to_owned(), Event::Asked { call, question: Question::Gate { text: text() } })),
        }
        Err(Pending)
    }

    /// Says where a task stands, if that is news.
    fn announce(&mut self, task: &PlannedTask, status: TaskStatus) {
        if self.run.tree.progress.tasks.get(&task.id).is_none_or(|known| (&known.0, known.1) != (task, status)) {
            self.events.push((ROOT.to_owned(), Event::TaskUpdated { task: task.clone(), status, on_board: false }));
        }
    }
}

/// A step whose task is the prompt `name`, and which is handed `results`, each under its heading.
fn brief(name: &str, values: &Value, results: &[(String, &Report)]) -> Assignment {
    Assignment { task: template(name, values), material: material(results), ..Assignment::default() }
}

fn material(results: &[(String, &Report)]) -> String {
    let room = MATERIAL_TOKENS / results.len().max(1) as u64;
    let section = |(heading, report): &(String, &Report)| {
        let remark = if report.succeeded() { String::new() } else { format!(" ({})", report.status.name()) };
        format!("== {heading}{remark} ==\n{}", report.body(room))
    };
    Vec::from_iter(results.iter().map(section)).join("\n\n")
}

/// The topology's result is this step's.
fn outcome(report: &Report) -> (Status, String) {
    if report.succeeded() {
        return (Status::Completed, report.result.clone());
    }
    (Status::Failed, format!("{} did not finish. {}", report.name, report.result))
}

/// The places and names of a list of agents.
fn listed<'a>(key: &'a str, names: &'a [String]) -> impl Iterator<Item = (String, &'a str)> {
    names.iter().enumerate().map(move |(index, name)| (format!("{key}/{index}"), name.as_str()))
}

/// A list of agents must have at least `least`, and none twice.
fn list_fault(key: &str, names: &[&str], least: usize) -> Option<Fault> {
    if names.len() < least {
        return Some(Fault::new(key, format!("`{key}` needs at least {}", crate::text::count(least as u64, "agent"))));
    }
    let twice = (0..names.len()).find(|at| names[..*at].contains(&names[*at]))?;
    Some(Fault::new(key, format!("`{}` is listed twice", names[twice])))
}

fn count_fault(path: &str, count: Option<u64>) -> Option<Fault> {
    count.filter(|count| *count > MAX_REPEATS).map(|_| Fault::new(path, format!("this is at most {MAX_REPEATS}")))
}

fn rounds(given: Option<Count>) -> u64 {
    given.map_or(3, Count::get)
}
