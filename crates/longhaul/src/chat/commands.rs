//! The chat's slash commands.

use std::path::Path;

use anyhow::{Context, Result, bail};
use longhaul_core::event::Status as RunStatus;
use longhaul_core::text;
use longhaul_engine::admin::{self, Config};
use longhaul_engine::{Input, RunSummary};

use super::Chat;
use super::editor::Line;
use super::status::Status;
use super::terms::set_flag;
use crate::args::flags_to_repeat;
use crate::commands::{NO_CHANNEL, attendance_flag};
use crate::view::{self, humanize};

/// A Chinese input method may give the second.
pub(super) const SLASHES: [char; 2] = ['/', '／'];

pub(super) struct Command {
    pub(super) name: &'static str,
    /// In brackets if it may be left out.
    argument: &'static str,
    pub(super) summary: &'static str,
}

impl Command {
    pub(super) fn usage(&self) -> String {
        format!("{} {}", self.name, self.argument).trim_end().to_owned()
    }

    pub(super) fn needs_argument(&self) -> bool {
        !self.argument.is_empty() && !self.argument.starts_with('[')
    }
}

const fn command(name: &'static str, argument: &'static str, summary: &'static str) -> Command {
    Command { name, argument, summary }
}

pub(super) static COMMANDS: [Command; 19] = [
    command("/help", "", "list the commands and keys"),
    command("/resume", "[RUN]", "pick a run to take up"),
    command("/runs", "", "list this folder's runs"),
    command("/new", "", "start a new run with the next message"),
    command("/agents", "", "show the agents and their tools; @NAME turns to one"),
    command("/model", "[ID]", "pick another model"),
    command("/goal", "[TEXT|off]", "work until an auditor finds this to be true"),
    command("/plan", "[TASK|off]", "only read, until you have approved a plan"),
    command("/ask", "TEXT", "ask about this run, without steering it"),
    command("/recap", "", "show this run's receipt"),
    command("/diff", "", "show what this run has changed"),
    command("/undo", "", "take files and conversation back to before your last turn"),
    command("/checkpoint", "", "show the agent's latest account of its work"),
    command("/context", "[AGENT]", "show what fills the prompt, in tokens"),
    command("/cost", "", "show what this run has used"),
    command("/notify", "", "send a test message to each of your channels"),
    command("/reload", "", "read settings, AGENTS.md and the system afresh"),
    command("/skip", "", "pass over the open question"),
    command("/quit", "", "leave; the run can be resumed"),
];
const KEY_HELP: [(&str, &str); 8] = [
    ("@", "attach a file, or at the start turn to an agent"),
    ("!COMMAND", "run a command yourself, and show the agent its output"),
    ("Esc", "interrupt"),
    ("Shift+Tab", "change the approval mode"),
    ("Up", "take back queued messages, or browse your history"),
    ("Ctrl+R", "search your history"),
    ("Ctrl+J, Alt+Enter", "add a line"),
    ("Ctrl+D", "leave"),
];
const RUNS_LISTED: u64 = 20;
const TASK_CHARACTERS: usize = 40;
const MESSAGE_CHARACTERS: usize = 400;

/// What a command has to say after its wait.
pub(super) struct LateAnswer {
    markdown: String,
    footer: String,
}

pub(super) fn find(name: &str) -> Option<&'static Command> {
    COMMANDS.iter().find(|command| command.name == name)
}

fn nearest(name: &str) -> Option<&'static str> {
    text::nearest(name, COMMANDS.iter().map(|command| command.name))
}

/// A command's name in lower case, known or not, and its argument. `None` for a message, which may start with a path.
pub(super) fn parse(line: &str) -> Option<(String, &str)> {
    let rest = line.strip_prefix(SLASHES)?;
    let (word, argument) = rest.split_once(char::is_whitespace).unwrap_or((rest, ""));
    let name = format!("/{}", word.to_lowercase());
    let argument = argument.trim();

    // As in `/tmp is full`. But `/run the tests` is more likely a slip, although Linux has that folder.
    let names_folder = !word.is_empty() && !argument.is_empty() && Path::new("/").join(word).is_dir();
    let is_like_command = COMMANDS.iter().any(|command| command.name.starts_with(&name));
    if word.contains('/') || (names_folder && !is_like_command) { None } else { Some((name, argument)) }
}

impl Chat {
    pub(super) async fn run_command(&mut self, name: &str, argument: &str, line: &Line) -> Result<()> {
        if !argument.is_empty() && find(name).is_some_and(|command| command.argument.is_empty()) {
            bail!("{name} takes no more words, so nothing was done. Up brings the line back.");
        }
        match name {
            "/help" => self.help(),
            "/resume" if argument.is_empty() => {
                self.require_idle()?;
                self.pick_run().await?;
            }
            "/resume" => self.resume(argument).await?,
            "/runs" => self.list_runs().await?,
            "/new" => self.new_run().await?,
            "/agents" => self.show_agents().await?,
            "/model" if argument.is_empty() => self.pick_model()?,
            "/model" => self.change_model(argument).await?,
            "/goal" => self.goal(argument, line).await?,
            "/plan" => self.plan(argument, line).await?,
            "/ask" => self.ask_aside(argument)?,
            "/recap" => self.show_receipt().await?,
            "/diff" => self.show_diff().await?,
            "/undo" => self.undo().await?,
            "/checkpoint" => self.show_checkpoint().await?,
            "/context" => self.show_context(argument).await?,
            "/cost" => self.show_cost().await?,
            "/notify" => self.try_channels()?,
            "/reload" => self.reload().await?,
            "/skip" => self.skip_question(line).await?,
            "/quit" => self.is_leaving = true,
            _ => bail!(
                "There is no command {name}. Did you mean {}? To send that as a message, start it with a space.",
                nearest(name).unwrap_or("/help")
            ),
        }
        Ok(())
    }

    fn help(&mut self) {
        let commands = COMMANDS.iter().map(|command| format!("{:<18} {}\n", command.usage(), command.summary));
        let keys = KEY_HELP.iter().map(|(key, what)| format!("\n{key:<18} {what}"));
        self.transcript.print_plain(&commands.chain(keys).collect::<String>());
    }

    pub(super) async fn resume(&mut self, named: &str) -> Result<()> {
        self.require_idle()?;
        let run = self.cli.find_run(&self.runtime, Some(named)).await?;
        self.next_request.flags.extend(attendance_flag(&self.runtime, &run).await?);
        if self.run.as_ref() != Some(&run.id) {
            self.switch_run(Some(&run)).await;
            self.transcript.print_dim(&format!("Run {}, {}: {}", run.id, run.status.name(), run.task));
            self.recall_last_message(&run.id).await?;
        }

        if run.status == RunStatus::Running {
            bail!("Another process is driving this run. What you type reaches it; `longhaul watch` follows it.");
        }
        self.send(Input::Nothing).await
    }

    /// `None` stands for the run that the next message will start.
    async fn switch_run(&mut self, run: Option<&RunSummary>) {
        self.run = run.map(|run| run.id.clone());
        self.run_has_flags = false;
        self.status = run.map_or_else(Status::default, |run| Status::of_run(run.steps, run.usage));
        self.questions.clear();
        self.calls.clear();
        self.transcript.switch_run();
        self.refresh_standing().await;
    }

    async fn recall_last_message(&mut self, run: &str) -> Result<()> {
        let Some(seq) = self.status.standing.as_ref().and_then(|standing| standing.last_message) else { return Ok(()) };
        if let Some(message) = self.runtime.text(run, seq).await? {
            self.transcript.print_typed(&text::brief(&message, MESSAGE_CHARACTERS));
        }
        Ok(())
    }

    async fn list_runs(&mut self) -> Result<()> {
        let runs = self.runtime.runs(Some(&self.cli.workspace), RUNS_LISTED).await?;
        if runs.is_empty() {
            self.transcript.print_plain("No runs yet.");
        } else {
            let lines: Vec<String> = runs.iter().map(run_line).collect();
            self.transcript.print_plain(&lines.join("\n"));
        }
        Ok(())
    }

    async fn new_run(&mut self) -> Result<()> {
        self.require_idle()?;
        self.switch_run(None).await;
        self.transcript.print_dim("Your next message starts a new run.");
        Ok(())
    }

    async fn show_agents(&mut self) -> Result<()> {
        let system = self.system().await?;
        self.transcript.print_plain(&view::system_tree(&system));
        Ok(())
    }

    pub(super) async fn change_model(&mut self, id: &str) -> Result<()> {
        let choice = format!("model.id={id}");
        // As a layer of its own, so that the old model's address and key do not go along to another provider.
        let layers = [self.flags.clone(), vec![choice.clone()]];
        let model = Config::load(&self.cli.home, &self.cli.workspace, &layers)?.acting_model()?;
        if self.drive.is_some() {
            self.runtime.reload(&self.current_run()?, std::slice::from_ref(&choice)).await?;
        }

        // The chat's flags are a single layer, so its other `model.*` flags stay only if they give that same model.
        let mut flags = self.flags.clone();
        set_flag(&mut flags, "model.id", id);
        let gives_same_model =
            self.cli.config(&flags).is_ok_and(|config| config.acting_model().is_ok_and(|other| other == model));
        if !gives_same_model {
            flags.retain(|flag| !flag.starts_with("model."));
            flags.push(choice);
        }
        self.flags = flags;
        self.transcript.print_plain(&format!("The model is {}.", model.name));
        self.read_standing().await
    }

    fn ask_aside(&mut self, question: &str) -> Result<()> {
        let run = self.current_run()?;
        let runtime = self.runtime.clone();
        let question = question.to_owned();
        let flags = flags_to_repeat(&self.flags);
        self.slow_commands.spawn(async move {
            let answer = admin::ask(&runtime, &run, &question, &flags).await?;
            Ok(LateAnswer { footer: view::side_answer_footer(&answer), markdown: answer.text })
        });
        self.transcript.print_dim("The answer will follow. The agent sees neither.");
        Ok(())
    }

    fn try_channels(&mut self) -> Result<()> {
        let config = self.config()?;
        self.slow_commands.spawn(async move {
            let outcomes = admin::try_channels(&config).await?;
            if outcomes.is_empty() {
                bail!(NO_CHANNEL);
            }
            let lines =
                outcomes.iter().map(|(name, problem)| format!("- {name}: {}\n", problem.as_deref().unwrap_or("sent")));
            let footer = "Questions and finished turns are sent there.".to_owned();
            Ok(LateAnswer { markdown: lines.collect(), footer })
        });
        Ok(())
    }

    pub(super) fn show_late_answer(&mut self, answer: &LateAnswer) {
        self.transcript.print_markdown(&answer.markdown);
        self.transcript.print_dim(&answer.footer);
    }

    async fn show_receipt(&mut self) -> Result<()> {
        let receipt = self.runtime.receipt(&self.current_run()?).await?;
        self.transcript.print(&view::describe_receipt(&console::Style::new(), &receipt));
        Ok(())
    }

    async fn show_diff(&mut self) -> Result<()> {
        let diffs = self.runtime.diff(&self.current_run()?, 1).await?;
        if diffs.is_empty() {
            self.transcript.print_dim("This run has changed no files.");
        } else {
            let patches: String = diffs.iter().map(|diff| diff.patch.as_str()).collect();
            self.transcript.print(&view::coloured_diff(&console::Style::new(), &patches));
        }
        Ok(())
    }

    async fn undo(&mut self) -> Result<()> {
        self.require_idle()?;
        let run = self.current_run()?;
        let to = self.runtime.last_turn(&run).await?.context("There is no turn left to undo.")?;
        let rewind = self.runtime.rewind(&run, to).await?;
        self.questions.clear();
        self.refresh_standing().await;
        self.transcript.print_plain(&view::describe_rewind(&run, to, &rewind));
        Ok(())
    }

    async fn show_checkpoint(&mut self) -> Result<()> {
        let checkpoint = self.runtime.checkpoint(&self.current_run()?).await?;
        if checkpoint.is_empty() {
            self.transcript.print_dim("There is no checkpoint yet.");
        } else {
            self.transcript.print_markdown(&checkpoint);
        }
        Ok(())
    }

    async fn show_context(&mut self, named: &str) -> Result<()> {
        let agent = if named.is_empty() { None } else { Some(named.trim_start_matches('@')) };
        let report = admin::context(&self.runtime, &self.current_run()?, agent, &self.flags_to_continue()).await?;
        self.transcript.print(&view::describe_context(&report));
        Ok(())
    }

    async fn show_cost(&mut self) -> Result<()> {
        let id = self.current_run()?;
        let run = self.cli.find_run(&self.runtime, Some(&id)).await?;
        self.transcript.print_plain(&format!("{} · {}", text::count(run.steps, "step"), humanize::usage(&run.usage)));
        Ok(())
    }

    async fn reload(&mut self) -> Result<()> {
        if self.drive.is_some() {
            self.runtime.reload(&self.current_run()?, &[]).await?;
        } else {
            self.read_standing().await?;
            self.next_request.reload_system = true;
            self.transcript.print_dim("The next turn reads the settings afresh.");
        }
        Ok(())
    }

    async fn skip_question(&mut self, line: &Line) -> Result<()> {
        let question = self.questions.first.as_ref().filter(|question| question.shown_at < line.started);
        let is_approval = question.context("No question was open when you began that line.")?.is_approval();
        let text = if is_approval { "no" } else { "I am skipping this question. Use your own judgement." };
        self.answer(text.to_owned()).await
    }
}

fn run_line(run: &RunSummary) -> String {
    let updated = humanize::local_time(run.updated);
    let task = text::brief(&run.task, TASK_CHARACTERS);
    format!("{}  {:<16} {updated}  {task}", run.id, run.status.name())
}
