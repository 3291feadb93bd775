//! An eval's figures: as a table, as JSON that is also a baseline, and as JUnit XML.

use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use indexmap::IndexMap;
use longhaul_core::text;
use quick_junit::{NonSuccessKind, TestCase, TestCaseStatus, TestSuite};
use serde::{Deserialize, Serialize};

use super::suite::Suite;
use super::trial::Verdict;
use crate::view::{self, humanize};

const FORMAT: u32 = 1;

#[derive(Serialize, Deserialize)]
pub(super) struct Report {
    format: u32,
    suite: String,
    model: String,
    /// Scripts played the model, so the figures say nothing of any model.
    scripted: bool,
    pub(super) total: Figures,
    cases: IndexMap<String, Figures>,
    pub(super) regressions: Vec<String>,
    trials: Vec<Verdict>,
}

/// The figures of one case, or of all. `steps` and the fields after it are means over the judged trials.
#[derive(Serialize, Deserialize)]
pub(super) struct Figures {
    pub(super) trials: usize,
    pub(super) passed: usize,
    pub(super) unfinished: usize,
    success_rate: Option<f64>,
    steps: f64,
    wasted_calls: f64,
    tokens: f64,
    cost: Option<f64>,
}

impl Figures {
    fn of<'a>(verdicts: impl Iterator<Item = &'a Verdict>) -> Self {
        let (judged, unfinished): (Vec<_>, Vec<_>) = verdicts.partition(|verdict| verdict.passed.is_some());
        let passed = judged.iter().filter(|verdict| verdict.passed == Some(true)).count();
        let success_rate = if judged.is_empty() { None } else { Some(passed as f64 / judged.len() as f64) };
        Self {
            trials: judged.len(),
            passed,
            unfinished: unfinished.len(),
            success_rate,
            steps: mean(&judged, |verdict| Some(verdict.steps as f64)).unwrap_or_default(),
            wasted_calls: mean(&judged, |verdict| Some(verdict.wasted_calls as f64)).unwrap_or_default(),
            tokens: mean(&judged, |verdict| Some(verdict.usage.tokens() as f64)).unwrap_or_default(),
            cost: mean(&judged, |verdict| verdict.usage.cost),
        }
    }

    fn table_row(&self, name: &str) -> Vec<String> {
        let mut passed = format!("{} of {}", self.passed, self.trials);
        if self.unfinished > 0 {
            passed += &format!(", {} stopped", self.unfinished);
        }
        vec![
            name.to_owned(),
            passed,
            format!("{:.1}", self.steps),
            format!("{:.1}", self.wasted_calls),
            humanize::tokens(self.tokens as u64),
            humanize::cost(self.cost),
        ]
    }
}

/// Zero for no trials, and `None` if the value of any trial is unknown.
fn mean(verdicts: &[&Verdict], value: fn(&Verdict) -> Option<f64>) -> Option<f64> {
    let mut sum: f64 = 0.0;
    for verdict in verdicts {
        sum += value(verdict)?;
    }
    Some(sum / verdicts.len().max(1) as f64)
}

/// A case that has judged trials both in this eval and in the baseline.
struct SharedCase<'a> {
    name: &'a str,
    current: &'a Figures,
    baseline: &'a Figures,
}

/// By what share the sum of `value` over `cases` has risen, if it is known and that is more than `tolerance`.
fn rise(cases: &[SharedCase<'_>], tolerance: f64, value: fn(&Figures) -> Option<f64>) -> Option<f64> {
    let mut current: f64 = 0.0;
    let mut baseline: f64 = 0.0;
    for case in cases {
        current += value(case.current)?;
        baseline += value(case.baseline)?;
    }
    if baseline > 0.0 && current > baseline * (1.0 + tolerance) { Some(current / baseline - 1.0) } else { None }
}

impl Report {
    pub(super) fn new(suite: &Suite, model: String, scripted: bool, mut trials: Vec<Verdict>) -> Self {
        trials.sort_by_key(|verdict| {
            let case_index = suite.cases.iter().position(|case| case.name == verdict.case);
            (case_index, verdict.number)
        });

        let mut cases = IndexMap::new();
        for case in &suite.cases {
            let verdicts = trials.iter().filter(|verdict| verdict.case == case.name);
            cases.insert(case.name.clone(), Figures::of(verdicts));
        }
        let total = Figures::of(trials.iter());
        Self {
            format: FORMAT,
            suite: suite.name.clone(),
            model,
            scripted,
            total,
            cases,
            regressions: Vec::new(),
            trials,
        }
    }

    pub(super) fn read(file: &Path) -> Result<Self> {
        let bytes = std::fs::read(file).with_context(|| format!("Cannot read the baseline {}", file.display()))?;
        let (json, _) = text::decode(&bytes);
        let report: Self =
            serde_json::from_str(&json).with_context(|| format!("{} is not an eval's report", file.display()))?;
        ensure!(report.format <= FORMAT, "{} was written by a newer Longhaul. Upgrade to use it.", file.display());
        Ok(report)
    }

    /// The ways in which this is worse than `baseline`, over the cases that both have.
    pub(super) fn regressions_from(&self, baseline: &Self, tolerance: f64) -> Result<Vec<String>> {
        ensure!(self.scripted == baseline.scripted, "A scripted eval cannot be compared with one of a model.");
        let shared = self.shared_cases(baseline);
        ensure!(
            !shared.is_empty() || self.total.trials == 0,
            "The baseline, of the suite {}, has none of these cases.",
            baseline.suite
        );

        let mut regressions = Vec::new();
        for SharedCase { name, current, baseline } in &shared {
            if current.success_rate < baseline.success_rate {
                regressions.push(format!(
                    "{name} passed {} of {}, against {} of {}",
                    current.passed, current.trials, baseline.passed, baseline.trials
                ));
            }
        }

        let rises = [
            ("steps", rise(&shared, tolerance, |figures| Some(figures.steps))),
            ("tokens", rise(&shared, tolerance, |figures| Some(figures.tokens))),
            ("cost", rise(&shared, tolerance, |figures| figures.cost)),
        ];
        for (measure, share) in rises {
            let Some(share) = share else { continue };
            regressions.push(format!("{measure} rose by {}", humanize::percent(share)));
        }
        Ok(regressions)
    }

    fn shared_cases<'a>(&'a self, baseline_report: &'a Self) -> Vec<SharedCase<'a>> {
        let mut shared = Vec::new();
        for (name, current) in &self.cases {
            let Some(baseline) = baseline_report.cases.get(name) else { continue };
            if current.trials > 0 && baseline.trials > 0 {
                shared.push(SharedCase { name, current, baseline });
            }
        }
        shared
    }

    fn title(&self) -> String {
        if self.scripted {
            format!("{}, played by scripts, not a model", self.suite)
        } else {
            format!("{}, with {}", self.suite, self.model)
        }
    }

    pub(super) fn print(&self) -> Result<()> {
        view::print_text(&format!("{}. Steps, wasted calls, tokens and cost are a trial's mean.", self.title()))?;

        let mut rows: Vec<Vec<String>> = self.cases.iter().map(|(name, figures)| figures.table_row(name)).collect();
        rows.push(self.total.table_row("total"));
        view::print_table(&["CASE", "PASSED", "STEPS", "WASTED", "TOKENS", "COST"], rows)?;

        for regression in &self.regressions {
            view::print_text(&format!("Regression: {regression}."))?;
        }
        Ok(())
    }

    pub(super) fn junit(&self) -> Result<String> {
        let mut suite = TestSuite::new(self.title());
        for verdict in &self.trials {
            suite.add_test_case(self.junit_case(verdict));
        }
        if !self.regressions.is_empty() {
            suite.add_test_case(TestCase::new("baseline", non_success(NonSuccessKind::Failure, &self.regressions)));
        }

        let mut report = quick_junit::Report::new("longhaul eval");
        report.add_test_suite(suite);
        Ok(report.to_string()?)
    }

    fn junit_case(&self, verdict: &Verdict) -> TestCase {
        let status = match verdict.passed {
            Some(true) => TestCaseStatus::success(),
            Some(false) => non_success(NonSuccessKind::Failure, &verdict.failures),
            None => non_success(NonSuccessKind::Error, &verdict.failures),
        };
        let mut case = TestCase::new(format!("{} #{}", verdict.case, verdict.number), status);
        case.set_classname(self.suite.as_str());
        case.set_time(Duration::from_millis(verdict.elapsed_ms));
        case.add_property(("run", verdict.run.as_str()));
        case
    }
}

fn non_success(kind: NonSuccessKind, reasons: &[String]) -> TestCaseStatus {
    let mut status = TestCaseStatus::non_success(kind);
    status.set_message(reasons.join("; "));
    status
}
