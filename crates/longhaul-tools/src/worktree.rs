//! A task's own git worktree.
//!
//! Git runs hooks and filters that agents can write to, so it is run as any command is: supervised, in the sandbox.

use std::path::Path;

use crate::exec::sandbox::Rights;
use crate::{Failure, Jobs, Launch, Outcome, Sandbox, Workspace};

const SCRIPT: &str = include_str!("../data/worktree.sh");
/// What the script says when nothing is left in the worktree that the merge did not take.
const IS_SPENT: &str = "\nThe worktree is removed.\n";

pub struct Worktree<'a> {
    /// The main one.
    pub workspace: &'a Workspace,
    pub sandbox: &'a Sandbox,
    pub jobs: &'a Jobs,
    pub task: u64,
}

impl Worktree<'_> {
    /// From the top of the workspace.
    pub fn folder(task: u64) -> String {
        format!(".worktrees/task-{task}")
    }

    pub fn branch(task: u64) -> String {
        format!("longhaul/task-{task}")
    }

    pub fn check(workspace: &Workspace) -> Result<(), Failure> {
        let problem = || Failure("A worktree needs the workspace to be the top folder of a git repository.".to_owned());
        workspace.root().join(".git").is_dir().then_some(()).ok_or_else(problem)
    }

    /// Makes it, unless it is there. `job` names the command within its run.
    pub async fn open(&self, job: &str) -> Result<(), Failure> {
        self.run(job, "open", Vec::new()).await.map(drop)
    }

    /// Commits what is in it, and merges that into the main folder. Whatever goes wrong, the work stays on its branch.
    pub async fn merge(&self, job: &str, message: &str) -> Result<String, Failure> {
        let folder = self.workspace.root().join(Self::folder(self.task));
        // In the sandbox a hidden file looks empty, and must not be committed so.
        let exclude = |path: &Path| Some(format!(":(exclude,literal){}", path.strip_prefix(&folder).ok()?.to_str()?));
        let hidden = self.workspace.hidden_paths().into_iter().filter_map(|path| exclude(&path));
        self.run(job, "merge", std::iter::once(message.to_owned()).chain(hidden).collect()).await
    }

    /// Removes it, if what [`Self::merge`] `said` allows that. The sandbox would not let git do so.
    pub fn clear_away(&self, said: &str) {
        if said.contains(IS_SPENT) {
            for folder in [Self::folder(self.task), format!(".git/worktrees/task-{}", self.task)] {
                let _ = self.workspace.handle().remove_dir_all(folder);
            }
        }
    }

    async fn run(&self, job: &str, action: &str, more: Vec<String>) -> Result<String, Failure> {
        Self::check(self.workspace)?;
        let program =
            which::which("git").map_err(|_| Failure("A worktree needs git, which is not installed.".to_owned()))?;
        // An alias is run by the shell that comes with git, which is the same on every platform.
        let alias = format!("alias.longhaul=!{}", SCRIPT.trim_end());
        let arguments = ["-c", &alias, "longhaul", action, &Self::folder(self.task), &Self::branch(self.task)];
        let launch = Launch {
            program,
            arguments: arguments.into_iter().map(str::to_owned).chain(more).collect(),
            variables: Vec::new(),
            folder: self.workspace.root().to_owned(),
            deadline: self.jobs.default_deadline(false),
            tethered: false,
            watched: Vec::new(),
        };
        let launch = match self.sandbox.mechanism() {
            Err(_) if !self.sandbox.is_sealed() => launch,
            _ => self
                .sandbox
                .confine(launch, Rights::default(), &self.workspace.private(), self.jobs.folder())
                .map_err(Failure)?,
        };
        self.jobs.allow(job)?;
        self.jobs.wait(job, &mut self.jobs.start(job, Ok(launch)).await?).await;
        let Outcome { text, is_error, .. } = self.jobs.report(job).await;
        if is_error { Err(Failure(text)) } else { Ok(text.trim_end_matches("[exit 0]").to_owned()) }
    }
}
