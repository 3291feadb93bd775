//! The chat's slash commands.

use std::time::Instant;

use anyhow::{Context, Result, bail};
use longhaul_core::event::Status;
use longhaul_core::text;
use longhaul_engine::Input;

use super::Chat;
use crate::view::{self, figures};

pub(super) const COMMANDS: [(&str, &str); 13] = [
    ("/help", "this list"),
    ("/resume", "[RUN]  take up this run, the latest, or the one named"),
    ("/runs", "list this folder's runs"),
    ("/new", "start a new run with the next message"),
    ("/agents", "show the agents and their tools; @NAME turns to one"),
    ("/model", "[ID]  show the model, or change it"),
    ("/diff", "show what this run has changed"),
    ("/undo", "take files and conversation back to before your last turn"),
    ("/checkpoint", "show the agent's latest account of its work"),
    ("/cost", "show what this run has used"),
    ("/reload", "read settings, AGENTS.md and the system afresh"),
    ("/skip", "pass over the open question"),
    ("/quit", "leave; the run can be resumed"),
];
const KEYS: &str = "Type while it works to steer it. Tab completes commands and paths. Alt+Enter adds a line.\n\
                    Ctrl+R searches your history. Ctrl+C cancels the turn. Ctrl+D leaves.";
const RUNS_LISTED: u64 = 20;

/// A command's name and its argument. A message may start with a path, as in `/tmp is full`.
pub(super) fn parse(line: &str) -> Option<(&str, &str)> {
    let (name, argument) = line.split_once(char::is_whitespace).unwrap_or((line, ""));
    let is_word = name.strip_prefix('/')?.chars().all(|letter| letter.is_ascii_alphabetic());
    (COMMANDS.iter().any(|(known, _)| *known == name) || (is_word && argument.is_empty()))
        .then_some((name, argument.trim()))
}

impl Chat {
    fn current_run(&self) -> Result<String> {
        self.run.clone().context("There is no run yet. Type a task, or /resume the latest.")
    }

    pub(super) fn require_rest(&self) -> Result<()> {
        if self.drive.is_some() { bail!("The agent is at work. Ctrl+C cancels the turn.") } else { Ok(()) }
    }

    pub(super) async fn command(&mut self, name: &str, argument: &str, typed_at: Instant) -> Result<()> {
        match name {
            "/help" => {
                let lines: String = COMMANDS.iter().map(|(name, what)| format!("{name:<12} {what}\n")).collect();
                self.transcript.plain(&format!("{lines}\n{KEYS}"));
            }
            "/resume" => self.resume(argument).await?,
            "/runs" => {
                let runs = self.runtime.runs(Some(&self.place.workspace), RUNS_LISTED).await?;
                let line = |run: &longhaul_engine::RunSummary| {
                    format!(
                        "{}  {:<16} {}  {}",
                        run.id,
                        run.status.name(),
                        figures::local_time(run.updated),
                        text::brief(&run.task, 40)
                    )
                };
                self.transcript.plain(&if runs.is_empty() {
                    "No runs yet.".to_owned()
                } else {
                    runs.iter().map(line).collect::<Vec<_>>().join("\n")
                });
            }
            "/new" => {
                self.require_rest()?;
                self.run = None;
                self.transcript.switch_run(0, Default::default());
                self.transcript.aside("Your next message starts a new run.");
            }
            "/agents" => self.transcript.plain(&view::system_tree(&self.system().await?)),
            "/model" => self.model(argument).await?,
            "/diff" => {
                let diffs = self.runtime.diff(&self.current_run()?, 1).await?;
                let patches: String = diffs.iter().map(|diff| diff.patch.as_str()).collect();
                if diffs.is_empty() {
                    self.transcript.aside("This run has changed no files.")
                } else {
                    self.transcript.print(&view::coloured_diff(&console::Style::new(), &patches))
                }
            }
            "/undo" => {
                self.require_rest()?;
                let run = self.current_run()?;
                let to = self.runtime.last_turn(&run).await?.context("There is no turn left to undo.")?;
                let rewind = self.runtime.rewind(&run, to).await?;
                self.transcript.forget_question();
                self.transcript.plain(&view::describe_rewind(&run, to, &rewind));
            }
            "/checkpoint" => match self.runtime.checkpoint(&self.current_run()?).await? {
                text if text.is_empty() => self.transcript.aside("There is no checkpoint yet."),
                text => self.transcript.markdown(&text),
            },
            "/cost" => {
                let run = self.runtime.find(&self.place.workspace, Some(&self.current_run()?)).await?;
                self.transcript.plain(&format!("{} · {}", text::count(run.steps, "step"), figures::usage(&run.usage)));
            }
            "/reload" if self.drive.is_some() => self.runtime.reload(&self.current_run()?, &[]).await?,
            "/reload" => {
                self.show_model()?;
                self.next.reload_system = true;
                self.transcript.aside("The next turn reads the settings afresh.");
            }
            "/skip" => {
                let question =
                    self.question_seen_at(typed_at).context("No question was open when you began that line.")?;
                let text =
                    if question.is_approval { "no" } else { "I am skipping this question. Use your own judgement." };
                self.give(Input::Answer { text: text.to_owned(), to: Some(question.seq) }).await?;
            }
            _ => bail!(
                "There is no command {name}. Did you mean {}?",
                text::nearest(name, COMMANDS.map(|(name, _)| name)).unwrap_or("/help")
            ),
        }
        Ok(())
    }

    async fn resume(&mut self, named: &str) -> Result<()> {
        self.require_rest()?;
        let run = self
            .runtime
            .find(&self.place.workspace, Some(named).filter(|named| !named.is_empty()).or(self.run.as_deref()))
            .await?;
        if self.run.as_ref() != Some(&run.id) {
            self.transcript.switch_run(run.steps, run.usage);
            self.transcript.aside(&format!("Run {}, {}: {}", run.id, run.status.name(), run.task));
            (self.run, self.run_has_flags) = (Some(run.id), false);
        }
        if run.status == Status::Running {
            bail!("Another process is driving this run. What you type reaches it; `longhaul watch` follows it.");
        }
        self.give(Input::Nothing).await
    }

    async fn model(&mut self, id: &str) -> Result<()> {
        if !id.is_empty() {
            let choice = vec![format!("model.id={id}")];
            // In layers, so that the old model's address and key do not go along to another provider.
            let config = longhaul_engine::Config::load(
                &self.place.home,
                &self.place.workspace,
                &[self.flags.clone(), choice.clone()],
            )?;
            let model = config.acting_model()?;
            if self.drive.is_some() {
                self.runtime.reload(&self.current_run()?, &choice).await?;
            }
            let others = self.flags.iter().filter(|flag| !flag.starts_with("model.id="));
            let same_model = [others.cloned().collect(), choice.clone()].concat();
            let keeps_server = self
                .place
                .config(&same_model)
                .is_ok_and(|config| config.acting_model().is_ok_and(|other| other == model));
            self.flags = if keeps_server {
                same_model
            } else {
                [Vec::from_iter(self.flags.drain(..).filter(|flag| !flag.starts_with("model."))), choice].concat()
            };
            self.show_model()?;
        }
        self.transcript.plain(&format!("The model is {}.", self.config()?.acting_model()?.name));
        Ok(())
    }
}
