//! The flags of `mla`, which are those of InfiAgent's command line.

use std::path::PathBuf;

use clap::{Args, Subcommand};

#[derive(Args)]
pub(crate) struct MlaFlags {
    #[command(subcommand)]
    pub(crate) action: Option<MlaAction>,
    /// The workspace; it is made if it is missing
    #[arg(long = "task_id", value_name = "DIR")]
    pub(crate) task_id: Option<PathBuf>,
    /// The task; the same again, or /resume, continues an unfinished run
    #[arg(long = "user_input", value_name = "TEXT", allow_hyphen_values = true)]
    pub(crate) user_input: Option<String>,
    /// A library in the data root's agent_library, or one of Longhaul's systems
    #[arg(long = "agent_system", value_name = "NAME", default_value = "Researcher")]
    pub(crate) agent_system: String,
    #[arg(long = "agent_name", value_name = "NAME", default_value = "alpha_agent")]
    pub(crate) agent_name: String,
    /// Print events as JSON Lines, and read responses from standard input
    #[arg(long)]
    pub(crate) jsonl: bool,
    /// Open the chat
    #[arg(long)]
    pub(crate) cli: bool,
    /// Start a new run even if the last is unfinished
    #[arg(long)]
    pub(crate) force_new: bool,
    /// Whether tools run without asking, within the sandbox and the rules [default: true with --jsonl]
    #[arg(long, value_name = "true|false", value_parser = clap::builder::BoolishValueParser::new())]
    pub(crate) auto_mode: Option<bool>,
    /// Print the settings
    #[arg(long)]
    pub(crate) config_show: bool,
    /// Change one of Longhaul's settings; api_key and base_url are the default model's
    #[arg(long, num_args = 2, value_names = ["KEY", "VALUE"])]
    pub(crate) config_set: Vec<String>,
    /// Check the set-up, with one request to the model
    #[arg(long)]
    pub(crate) test: bool,
    /// A file, or a folder with system-add.md, whose text is added to the task
    #[arg(long, value_name = "PATH")]
    pub(crate) system_add_path: Option<PathBuf>,
    /// Above 0, an outage of the provider is waited out
    #[arg(long, value_name = "N", default_value_t = 0)]
    pub(crate) auto_resume_attempts: u32,
    // These three are accepted so that existing scripts run, and have no effect.
    #[arg(long, hide = true)]
    auto_resume_delay_sec: Option<String>,
    #[arg(long, hide = true)]
    config_file: Option<String>,
    #[arg(long, hide = true)]
    direct_tools: bool,
}

#[derive(Subcommand)]
pub(crate) enum MlaAction {
    /// Answer a question
    Respond { hil_id: String, text: String },
}
