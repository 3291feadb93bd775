//! `eval`: runs a suite's cases against a model, judges them, and compares the figures with a baseline.

mod answers;
mod checks;
mod report;
mod suite;
mod trial;

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};
use clap::Args;
use futures_util::{StreamExt, TryStreamExt};
use longhaul_engine::Runtime;

use self::answers::Answers;
use self::report::Report;
use self::suite::{Case, Suite};
use self::trial::{Trial, Verdict};
use crate::args::SettingFlags;
use crate::commands::Place;
use crate::view;

const REPORT_FILE: &str = "report.json";
/// Says what the folder's work is of. No case can have this name.
const ORDER_FILE: &str = "order.txt";
const EXIT_UNFINISHED: u8 = 3;

#[derive(Args)]
pub(crate) struct EvalFlags {
    /// A YAML file, or a built-in suite's name [default: list the built-in suites]
    suite: Option<String>,
    /// How often each case is tried
    #[arg(long, short = 'n', value_name = "N", default_value_t = 1, value_parser = clap::value_parser!(u32).range(1..=1000))]
    repeat: u32,
    /// How many trials run at once
    #[arg(long, short = 'j', value_name = "N", default_value_t = 4, value_parser = clap::value_parser!(u32).range(1..=256))]
    jobs: u32,
    /// Only this case; can be given again
    #[arg(long, value_name = "CASE")]
    only: Vec<String>,
    /// Where the trials' folders and report.json go [default: in the cache folder]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// Write the results as JUnit XML, too
    #[arg(long, value_name = "FILE")]
    junit: Option<PathBuf>,
    /// An earlier report; fail only if this is worse
    #[arg(long, value_name = "FILE")]
    baseline: Option<PathBuf>,
    /// By what share steps, tokens and cost may exceed the baseline's
    #[arg(long, value_name = "SHARE", default_value_t = 0.25)]
    tolerance: f64,
    /// Run no agent, and make sure that every check fails on the starting folder
    #[arg(long, conflicts_with_all = ["scripted", "baseline", "junit"])]
    untouched: bool,
    /// Play each case's script instead of asking a model
    #[arg(long)]
    scripted: bool,
    #[command(flatten)]
    settings: SettingFlags,
}

/// Where evals go by default.
fn cache_folder() -> PathBuf {
    dirs::cache_dir().unwrap_or_else(std::env::temp_dir).join("longhaul-evals")
}

/// Where the work of this `order` goes. An unfinished eval of the same order is taken up, and a finished one is not.
fn folder_for(order: &str, suite: &str, given: Option<PathBuf>) -> Result<PathBuf> {
    let usual = || {
        let top = cache_folder();
        (1..)
            .map(|number| top.join(format!("{suite}-{}-{number}", &order[..8])))
            .find(|folder| !folder.join(REPORT_FILE).exists())
    };
    let folder = std::path::absolute(given.or_else(usual).unwrap_or_default())?;
    let mark = folder.join(ORDER_FILE);
    ensure!(
        !folder.join(REPORT_FILE).exists(),
        "{} holds a finished eval. Name a new folder, or remove that one.",
        folder.display()
    );
    let is_empty = std::fs::read_dir(&folder).map_or(true, |mut entries| entries.next().is_none());
    ensure!(
        is_empty || std::fs::read_to_string(&mark).is_ok_and(|earlier| earlier == order),
        "{} holds other files, or the work of another suite, model or settings. Name a new folder.",
        folder.display()
    );
    std::fs::create_dir_all(&folder)
        .and_then(|()| std::fs::write(&mark, order))
        .with_context(|| format!("Cannot write to {}", folder.display()))?;
    Ok(folder)
}

pub(crate) async fn eval(place: &Place, given: EvalFlags) -> Result<ExitCode> {
    let Some(named) = &given.suite else { return suite::list(place.json).map(|()| ExitCode::SUCCESS) };
    let suite = Suite::load(named, &given.only)?;
    ensure!(given.tolerance >= 0.0, "--tolerance is a share, such as 0.25.");
    let runtime = place.runtime()?;
    // Before anything is paid for.
    let prepare =
        |case: &Case| case.ready(&runtime, given.scripted).with_context(|| format!("{named}, case {}", case.name));
    let cases = suite.cases.iter().map(prepare).collect::<Result<Vec<_>>>()?;
    if given.untouched {
        return untouched(place, &runtime, &suite).await;
    }
    let (mut flags, baseline) = (given.settings.into_flags(), given.baseline.as_deref().map(Report::read).transpose()?);
    let mut model = "scripts".to_owned();
    if !given.scripted {
        model = place.config(&flags)?.acting_model()?.name;
        // Each trial has a folder of its own, which lacks this one's settings.
        flags.extend(runtime.carried_model(&place.workspace, &place.home, &flags)?);
    }
    let (is_scripted, settings) = (given.scripted || model.starts_with("script:"), place.config(&flags)?.settings());
    let order = blake3::hash(serde_json::json!([suite.source, cases, model, settings]).to_string().as_bytes()).to_hex();
    let folder = folder_for(&order, &suite.name, given.out)?;
    let busy = std::fs::File::open(folder.join(ORDER_FILE))?;
    busy.try_lock().ok().with_context(|| format!("Another eval is at work in {}.", folder.display()))?;
    view::remark(&format!("The trials are in {}. If this stops, the same command carries on.", folder.display()));

    // A report quotes what the failed checks expected.
    let reports = given.baseline.iter().chain(&given.junit);
    let answer_files = suite.answer_files.iter().chain(reports).cloned().collect();
    let answers = Answers::new(answer_files, &folder, cache_folder());
    let mut trials = Vec::new();
    for number in 1..=given.repeat {
        for case in &suite.cases {
            let own = folder.join(&case.name).join(number.to_string());
            // Made now, so that it can be hidden from the trials that start before it.
            std::fs::create_dir_all(&own).with_context(|| format!("Cannot make {}", own.display()))?;
            trials.push(Trial { runtime: &runtime, case, number, folder: own, answers: &answers });
        }
    }
    let try_one = async |trial: Trial<'_>| {
        let verdict = trial.run(&flags, given.scripted).await.with_context(|| format!("Case {}", trial.case.name))?;
        view::remark(&verdict.line());
        Ok::<Verdict, anyhow::Error>(verdict)
    };
    let verdicts =
        futures_util::stream::iter(trials).map(try_one).buffer_unordered(given.jobs as usize).try_collect().await;
    runtime.halt().await;
    runtime.close().await;

    let mut report = Report::new(&suite, model, is_scripted, verdicts?);
    report.regressions =
        baseline.as_ref().map(|baseline| report.compare(baseline, given.tolerance)).transpose()?.unwrap_or_default();
    if let Some(file) = &given.junit {
        write(file, &report.junit()?)?;
    }
    if place.json {
        view::print_json(&report)?
    } else {
        report.print()?
    }
    if report.total.unfinished > 0 {
        view::remark(
            "The provider stopped some trials, which count as neither passed nor failed. The same command resumes them.",
        );
        return Ok(ExitCode::from(EXIT_UNFINISHED));
    }
    write(&folder.join(REPORT_FILE), &serde_json::to_string_pretty(&report)?)?;
    view::remark(&format!(
        "To compare a later eval with this one: --baseline \"{}\"",
        folder.join(REPORT_FILE).display()
    ));
    let is_good =
        if baseline.is_some() { report.regressions.is_empty() } else { report.total.passed == report.total.trials };
    Ok(if is_good { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

fn write(file: &Path, content: &str) -> Result<()> {
    let folder = file.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
    let write = || {
        std::fs::create_dir_all(folder)?;
        let staged = tempfile::NamedTempFile::new_in(folder)?;
        std::fs::write(&staged, content)?;
        staged.persist(file).map(drop).map_err(|error| error.error)
    };
    write().with_context(|| format!("Cannot write {}", file.display()))
}

/// A check that passes before any work is done proves nothing.
async fn untouched(place: &Place, runtime: &Runtime, suite: &Suite) -> Result<ExitCode> {
    let (mut idle, mut count) = (Vec::new(), 0);
    for case in &suite.cases {
        for check in &case.checks {
            let folder = tempfile::tempdir()?;
            case.lay_out(folder.path())?;
            count += 1;
            if check.failure(runtime, &runtime.config(folder.path(), &case.flags())?, None).await?.is_none() {
                idle.push(format!("{}: {check}", case.name));
            }
        }
    }
    match &idle[..] {
        _ if place.json => view::print_json(&serde_json::json!({"checks": count, "pass_untouched": idle}))?,
        [] => view::print_text(&format!("All {count} checks fail on untouched work, as they should."))?,
        _ => view::print_text(&format!("These checks pass on untouched work:\n  {}", idle.join("\n  ")))?,
    }
    Ok(if idle.is_empty() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}
