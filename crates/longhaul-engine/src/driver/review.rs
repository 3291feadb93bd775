//! Whether the agent's "done" counts: the output schema, the `until` command and the `Stop` hooks must all agree.

use longhaul_core::event::{Event, Recovery};
use longhaul_core::settings::{Approve, HookPoint};
use longhaul_tools::{Context, Failure, Outcome};
use serde_json::{Value, json};

use super::{Driver, Flow, cancelled};
use crate::tools::CallResult;

fn misfit(schema: &Value, result: &str) -> Option<String> {
    let check = || {
        let value: Value = serde_json::from_str(result).map_err(|error| format!("it is not JSON: {error}"))?;
        let (schemas, index) = crate::schema::compile(schema)?;
        schemas.validate(&value, index).map_err(|error| format!("{error:#}"))
    };
    check().err().map(|problem| format!("Your answer must be only JSON that fits the schema, but {problem}"))
}

impl Driver {
    /// `key` names this review within the run, so that a check that was running at a crash is collected.
    pub(super) async fn review(&mut self, key: &str, result: &str) -> Flow {
        let mut objection =
            self.resources.run_context.setup.output_schema.as_ref().and_then(|schema| misfit(schema, result));
        if let Some(command) = self.resources.run_context.setup.settings.until.clone().filter(|_| objection.is_none()) {
            self.notice(format!("Checking: {command}")).await?;
            let only_reads = self.resources.run_context.setup.settings.approve == Approve::ReadOnly;
            let work = self.context(key, false, 0).map(|context| {
                longhaul_tools::check(&command, context.jobs.default_deadline(true), &Context { only_reads, ..context })
            });
            let outcome =
                self.perform(&Recovery::Collect, async { work?.await.map(CallResult::from) }, None).await?.outcome;
            if self.stop.is_cancelled() {
                self.shared.jobs.sweep(|id| id != key);
                return Err(cancelled());
            }
            objection = outcome
                .is_error
                .then(|| format!("The user's check `{command}` must pass, but gave:\n{}", outcome.text));
        }
        if objection.is_none() {
            let input = json!({"result": result});
            objection = self.wait_or_cancel(self.hook(HookPoint::Stop, input)).await?.err();
        }
        let objection = match objection {
            Some(text) => Some(self.bound(Outcome::from(Failure(text)), self.fit().result_room(1)).await?),
            None => None,
        };
        Ok(self.record(Event::Reviewed { objection }).await?)
    }
}
