//! How a driver waits: without the run's lock, so that other agents go on meanwhile.

use std::time::Duration;

use longhaul_core::decide;
use longhaul_core::event::Status;

use super::{Driver, Flow, Halt};

impl Driver {
    /// Waits for `work` while other agents go on. Halts if one of them has stopped this agent meanwhile.
    pub(super) async fn wait_unlocked<T>(&mut self, work: impl Future<Output = T>) -> Flow<T> {
        let output = self.shared.unlocked(work).await;

        let agent = self.shared.state().tree.agent(&self.key);
        let is_at_work = self.key.is_root() || agent.is_some_and(|agent| agent.is_at_work());
        let was_stopped_alone = self.stop.is_cancelled() && !self.shared.cancel.is_cancelled();
        if !is_at_work || was_stopped_alone || self.shared.store_error.is_some() {
            return Err(Halt::Gone);
        }
        Ok(output)
    }

    /// Like [`Self::wait_unlocked`], but drops `work` if the turn is cancelled or runs out of time first.
    pub(super) async fn wait_or_cancel<T>(&mut self, work: impl Future<Output = T>) -> Flow<T> {
        let stop = self.stop.clone();
        let out_of_time = self.out_of_time();
        let race = async {
            tokio::select! {
                biased;
                output = work => Ok(output),
                halt = stop.run_until_cancelled(out_of_time) => Err(halt.unwrap_or_else(Halt::cancelled)),
            }
        };
        self.wait_unlocked(race).await?
    }

    /// Waits for a command until the turn runs out of time. A cancellation is left to the command, which ends with
    /// what it had printed.
    pub(super) async fn wait_for_command<T>(&mut self, work: impl Future<Output = T>) -> Flow<T> {
        let out_of_time = self.out_of_time();
        let race = async {
            tokio::select! {
                biased;
                output = work => Ok(output),
                halt = out_of_time => Err(halt),
            }
        };
        let outcome = self.wait_unlocked(race).await?;
        if outcome.is_err() {
            self.notice("The command runs on until its own deadline; `resume` collects it.".to_owned()).await?;
        }
        outcome
    }

    /// What is left of the time budget, if there is one.
    pub(super) fn time_left(&self) -> Option<Duration> {
        let limit = self.shared.run_context.setup.settings.budget.time?;
        Some(limit.0.saturating_sub(self.shared.recorder.elapsed()))
    }

    /// Resolves when the time budget runs out, and never if there is none.
    fn out_of_time(&self) -> impl Future<Output = Halt> + use<> {
        let limit = self.shared.run_context.setup.settings.budget.time;
        let left = self.time_left();
        async move {
            let Some((limit, left)) = limit.zip(left) else { return std::future::pending().await };
            tokio::time::sleep(left).await;
            Halt::End(Status::BudgetExhausted, decide::budget_used_up_message("time", &limit.to_string()))
        }
    }
}
