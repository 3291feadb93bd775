//! `eval`: runs a suite's cases against a model, judges them, and compares the figures with a baseline.

mod answers;
mod case;
mod checks;
mod files;
mod report;
mod suite;
mod trial;

use std::path::Path;
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};
use futures_util::{StreamExt, TryStreamExt};
use longhaul_engine::{Runtime, admin};
use serde_json::json;

use self::answers::Answers;
use self::files::{REPORT_FILE, write_atomically};
use self::report::Report;
use self::suite::Suite;
use self::trial::{Trial, Verdict};
use crate::args::EvalFlags;
use crate::context::CliContext;
use crate::{exit, view};

pub(crate) async fn eval(cli: &CliContext, args: EvalFlags) -> Result<ExitCode> {
    let Some(named) = &args.suite else {
        suite::list(cli.json)?;
        return Ok(ExitCode::SUCCESS);
    };
    let suite = Suite::load(named, &args.only)?;
    ensure!(args.tolerance >= 0.0, "--tolerance is a share, such as 0.25.");
    let runtime = cli.runtime()?;

    // A case that cannot start is found here, before anything is paid for.
    let mut case_inputs = Vec::new();
    for case in &suite.cases {
        let inputs =
            case.check_inputs(&runtime, args.scripted).with_context(|| format!("{named}, case {}", case.name))?;
        case_inputs.push(inputs);
    }
    if args.untouched {
        return check_untouched(cli, &runtime, &suite).await;
    }

    let mut flags = args.settings.into_flags();
    let baseline = args.baseline.as_deref().map(Report::read).transpose()?;
    let model = if args.scripted { "scripts".to_owned() } else { carry_model(cli, &runtime, &mut flags)? };
    let is_scripted = args.scripted || model.starts_with("script:");

    let settings = cli.config(&flags)?.settings();
    let inputs = json!([suite.source, case_inputs, model, settings]);
    let fingerprint = blake3::hash(inputs.to_string().as_bytes()).to_hex();
    let folder = files::prepare_folder(&fingerprint, &suite.name, args.out)?;
    let _lock = files::lock_folder(&folder)?;
    view::remark(&format!("The trials are in {}. If this stops, the same command carries on.", folder.display()));

    // Reports are hidden too, since they quote what the failed checks expected.
    let reports = args.baseline.iter().chain(&args.junit);
    let answer_files = suite.answer_files.iter().chain(reports).cloned().collect();
    let answers = Answers::new(answer_files, &folder, files::cache_folder());

    let trials = plan_trials(&runtime, &suite, &answers, &folder, args.repeat)?;
    let verdicts = run_trials(trials, &flags, args.scripted, args.jobs).await;
    runtime.halt().await;
    runtime.close().await;

    let mut report = Report::new(&suite, model, is_scripted, verdicts?);
    if let Some(baseline) = &baseline {
        report.regressions = report.regressions_from(baseline, args.tolerance)?;
    }
    if let Some(file) = &args.junit {
        write_atomically(file, &report.junit()?)?;
    }
    publish(cli, &report, &folder, baseline.is_some())
}

/// Adds this folder's model to `flags`, since a trial's own folder lacks this one's settings. Returns its name.
fn carry_model(cli: &CliContext, runtime: &Runtime, flags: &mut Vec<String>) -> Result<String> {
    let name = cli.config(flags)?.acting_model()?.name;
    let carried = admin::inherited_model_flag(runtime, &cli.workspace, &cli.home, flags)?;
    if let Some(flag) = carried {
        flags.push(flag);
    }
    Ok(name)
}

fn plan_trials<'a>(
    runtime: &'a Runtime,
    suite: &'a Suite,
    answers: &'a Answers,
    eval_folder: &Path,
    repeat: u32,
) -> Result<Vec<Trial<'a>>> {
    let mut trials = Vec::new();
    for number in 1..=repeat {
        for case in &suite.cases {
            let folder = eval_folder.join(&case.name).join(number.to_string());
            // Made now, so that it can be hidden from the trials that start before it.
            std::fs::create_dir_all(&folder).with_context(|| format!("Cannot make {}", folder.display()))?;
            trials.push(Trial { runtime, case, number, folder, answers });
        }
    }
    Ok(trials)
}

async fn run_trials(trials: Vec<Trial<'_>>, flags: &[String], is_scripted: bool, jobs: u32) -> Result<Vec<Verdict>> {
    let running = futures_util::stream::iter(trials).map(|trial| run_trial(trial, flags, is_scripted));
    running.buffer_unordered(jobs as usize).try_collect().await
}

async fn run_trial(trial: Trial<'_>, flags: &[String], is_scripted: bool) -> Result<Verdict> {
    let verdict = trial.run(flags, is_scripted).await.with_context(|| format!("Case {}", trial.case.name))?;
    view::remark(&verdict.summary());
    Ok(verdict)
}

/// Prints the report, and saves it if the eval is finished.
fn publish(cli: &CliContext, report: &Report, folder: &Path, has_baseline: bool) -> Result<ExitCode> {
    if cli.json {
        view::print_json(report)?;
    } else {
        report.print()?;
    }
    if report.total.unfinished > 0 {
        view::remark(
            "The provider stopped some trials, which count as neither passed nor failed. The same command resumes them.",
        );
        return Ok(ExitCode::from(exit::STOPPED));
    }

    let file = folder.join(REPORT_FILE);
    write_atomically(&file, &serde_json::to_string_pretty(report)?)?;
    view::remark(&format!("To compare a later eval with this one: --baseline \"{}\"", file.display()));

    let is_good = if has_baseline { report.regressions.is_empty() } else { report.total.passed == report.total.trials };
    Ok(exit::success_if(is_good))
}

/// Runs every check on its case's starting files. A check that passes before any work is done proves nothing.
async fn check_untouched(cli: &CliContext, runtime: &Runtime, suite: &Suite) -> Result<ExitCode> {
    let mut passing = Vec::new();
    let mut count = 0;
    for case in &suite.cases {
        for check in &case.checks {
            let folder = tempfile::tempdir()?;
            case.write_files(folder.path())?;
            let config = runtime.config(folder.path(), &case.flags())?;
            let failure = check.failure(runtime, &config, None).await?;
            if failure.is_none() {
                passing.push(format!("{}: {check}", case.name));
            }
            count += 1;
        }
    }

    if cli.json {
        view::print_json(&json!({"checks": count, "pass_untouched": passing}))?;
    } else if passing.is_empty() {
        view::print_text(&format!("All {count} checks fail on untouched work, as they should."))?;
    } else {
        view::print_text(&format!("These checks pass on untouched work:{}", view::indented_list(&passing)))?;
    }
    Ok(exit::success_if(passing.is_empty()))
}
