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
use crate::view::{self, figures};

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

/// From `steps` on, the mean of a trial.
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
        let mean = |value: fn(&Verdict) -> Option<f64>| {
            Some(judged.iter().map(|verdict| value(verdict)).sum::<Option<f64>>()? / judged.len().max(1) as f64 + 0.0)
        };
        let passed = judged.iter().filter(|verdict| verdict.passed == Some(true)).count();
        Self {
            trials: judged.len(),
            passed,
            unfinished: unfinished.len(),
            success_rate: (!judged.is_empty()).then(|| passed as f64 / judged.len() as f64),
            steps: mean(|verdict| Some(verdict.steps as f64)).unwrap_or_default(),
            wasted_calls: mean(|verdict| Some(verdict.wasted_calls as f64)).unwrap_or_default(),
            tokens: mean(|verdict| Some(verdict.usage.tokens() as f64)).unwrap_or_default(),
            cost: mean(|verdict| verdict.usage.cost),
        }
    }

    fn cells(&self, name: &str) -> Vec<String> {
        let (passed, tokens) = (format!("{} of {}", self.passed, self.trials), figures::tokens(self.tokens as u64));
        let stopped = if self.unfinished > 0 { format!(", {} stopped", self.unfinished) } else { String::new() };
        vec![
            name.to_owned(),
            passed + &stopped,
            format!("{:.1}", self.steps),
            format!("{:.1}", self.wasted_calls),
            tokens,
            figures::cost(self.cost),
        ]
    }
}

impl Report {
    pub(super) fn new(suite: &Suite, model: String, scripted: bool, mut trials: Vec<Verdict>) -> Self {
        trials.sort_by_key(|verdict| (suite.cases.iter().position(|case| case.name == verdict.case), verdict.number));
        let cases = suite
            .cases
            .iter()
            .map(|case| (case.name.clone(), Figures::of(trials.iter().filter(|verdict| verdict.case == case.name))));
        let (cases, total) = (cases.collect(), Figures::of(trials.iter()));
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
        let report: Self = serde_json::from_str(&text::decode(&bytes).0)
            .with_context(|| format!("{} is not an eval's report", file.display()))?;
        ensure!(report.format <= FORMAT, "{} was written by a newer Longhaul. Upgrade to use it.", file.display());
        Ok(report)
    }

    /// In what this is worse, over the cases that both have.
    pub(super) fn compare(&self, baseline: &Self, tolerance: f64) -> Result<Vec<String>> {
        ensure!(self.scripted == baseline.scripted, "A scripted eval cannot be compared with one of a model.");
        let judged = self.cases.iter().filter(|(_, now)| now.trials > 0);
        let shared = Vec::from_iter(
            judged
                .filter_map(|(name, now)| Some((name, now, baseline.cases.get(name).filter(|then| then.trials > 0)?))),
        );
        ensure!(
            !shared.is_empty() || self.total.trials == 0,
            "The baseline, of the suite {}, has none of these cases.",
            baseline.suite
        );
        let fallen = shared.iter().filter(|(_, now, then)| now.success_rate < then.success_rate);
        let mut worse = Vec::from_iter(fallen.map(|(name, now, then)| {
            format!("{name} passed {} of {}, against {} of {}", now.passed, now.trials, then.passed, then.trials)
        }));
        let mut measure = |what: &str, value: fn(&Figures) -> Option<f64>| {
            let sums = shared
                .iter()
                .try_fold((0.0, 0.0), |(now, then), (_, own, other)| Some((now + value(own)?, then + value(other)?)));
            let risen = sums.filter(|(now, then)| *then > 0.0 && *now > then * (1.0 + tolerance));
            worse.extend(risen.map(|(now, then)| format!("{what} rose by {:.0}%", (now / then - 1.0) * 100.0)));
        };
        measure("steps", |figures| Some(figures.steps));
        measure("tokens", |figures| Some(figures.tokens));
        measure("cost", |figures| figures.cost);
        Ok(worse)
    }

    fn player(&self) -> String {
        if self.scripted { "played by scripts, not a model".to_owned() } else { format!("with {}", self.model) }
    }

    pub(super) fn print(&self) -> Result<()> {
        view::print_text(&format!(
            "{}, {}. Steps, wasted calls, tokens and cost are a trial's mean.",
            self.suite,
            self.player()
        ))?;
        let rows = self.cases.iter().map(|(name, figures)| figures.cells(name)).chain([self.total.cells("total")]);
        view::print_table(&["CASE", "PASSED", "STEPS", "WASTED", "TOKENS", "COST"], rows.collect())?;
        self.regressions.iter().try_for_each(|regression| view::print_text(&format!("Regression: {regression}.")))
    }

    pub(super) fn junit(&self) -> Result<String> {
        let bad = |kind: NonSuccessKind, message: String| {
            let mut status = TestCaseStatus::non_success(kind);
            status.set_message(message);
            status
        };
        let trial = |verdict: &Verdict| {
            let status = match verdict.passed {
                Some(true) => TestCaseStatus::success(),
                Some(false) => bad(NonSuccessKind::Failure, verdict.failures.join("; ")),
                None => bad(NonSuccessKind::Error, verdict.failures.join("; ")),
            };
            let mut case = TestCase::new(format!("{} #{}", verdict.case, verdict.number), status);
            case.set_classname(self.suite.as_str()).set_time(Duration::from_millis(verdict.elapsed_ms));
            case.add_property(("run", verdict.run.as_str()));
            case
        };
        let regression = (!self.regressions.is_empty())
            .then(|| TestCase::new("baseline", bad(NonSuccessKind::Failure, self.regressions.join("; "))));
        let (mut suite, mut report) =
            (TestSuite::new(format!("{}, {}", self.suite, self.player())), quick_junit::Report::new("longhaul eval"));
        suite.add_test_cases(self.trials.iter().map(trial).chain(regression));
        Ok(report.add_test_suite(suite).to_string()?)
    }
}
