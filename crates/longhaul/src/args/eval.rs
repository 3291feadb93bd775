//! The flags of `eval`.

use std::path::PathBuf;

use clap::Args;

use super::SettingFlags;

#[derive(Args)]
pub(crate) struct EvalFlags {
    /// A YAML file, or a built-in suite's name [default: list the built-in suites]
    pub(crate) suite: Option<String>,
    /// How often each case is tried
    #[arg(long, short = 'n', value_name = "N", default_value_t = 1, value_parser = clap::value_parser!(u32).range(1..=1000))]
    pub(crate) repeat: u32,
    /// How many trials run at once
    #[arg(long, short = 'j', value_name = "N", default_value_t = 4, value_parser = clap::value_parser!(u32).range(1..=256))]
    pub(crate) jobs: u32,
    /// Only this case; can be given again
    #[arg(long, value_name = "CASE")]
    pub(crate) only: Vec<String>,
    /// Where the trials' folders and report.json go [default: in the cache folder]
    #[arg(long, value_name = "DIR")]
    pub(crate) out: Option<PathBuf>,
    /// Write the results as JUnit XML, too
    #[arg(long, value_name = "FILE")]
    pub(crate) junit: Option<PathBuf>,
    /// An earlier report; fail only if this is worse
    #[arg(long, value_name = "FILE")]
    pub(crate) baseline: Option<PathBuf>,
    /// By what share steps, tokens and cost may exceed the baseline's
    #[arg(long, value_name = "SHARE", default_value_t = 0.25)]
    pub(crate) tolerance: f64,
    /// Run no agent, and make sure that every check fails on the starting folder
    #[arg(long, conflicts_with_all = ["scripted", "baseline", "junit"])]
    pub(crate) untouched: bool,
    /// Play each case's script instead of asking a model
    #[arg(long)]
    pub(crate) scripted: bool,
    #[command(flatten)]
    pub(crate) settings: SettingFlags,
}
