//! Finds out what the acting model can carry: from its server, and from how it behaves.

use std::sync::Arc;

use longhaul_core::assessment::{Assessment, ServerReport};
use longhaul_core::event::Event;
use longhaul_core::message::Purpose;
use longhaul_core::settings::{Capacity, Profile, Source};
use longhaul_model::Inspection;

use super::{Driver, Flow};

/// A server that loads a model on first use is asked again after its first answer is recorded, once more after
/// the first request, and no further.
const MAX_INSPECTIONS: u32 = 3;

impl Driver {
    /// The model's size, with the window that its server really gives it.
    pub(super) fn capacity(&self, model: &Profile) -> Capacity {
        self.shared.state().assessment(&model.name).capacity(model)
    }

    /// Records what has been learnt of the acting model. Returns whether a prompt made before is out of date: because
    /// of that, or because the run went on while the server was asked.
    pub(super) async fn assess(&mut self) -> Flow<bool> {
        let Some(model) = self.model_for(Purpose::Act) else { return Ok(false) };
        if matches!(model.source, Source::Script(_)) {
            return Ok(false);
        }
        let model = model.clone();
        let woken_at = self.agent().state.woken_at;
        let report = self.inspect(&model).await?;

        let earlier = self.shared.state().assessment(&model.name);
        let mut assessment = match report {
            // Another model is served under the same name now, or the server has been set up anew.
            Some(report) if report != earlier.report => Assessment { report, ..Assessment::default() },
            _ => earlier,
        };
        let agent = self.agent().state;
        assessment.writes_calls_as_text |= agent.writes_calls_as_text(model.is_known());
        assessment.overclaims |= agent.overclaims() && !model.is_known();

        let is_unchanged = assessment.report == earlier.report && assessment.style(&model) == earlier.style(&model);
        if is_unchanged {
            // Another agent may have recorded an assessment, or woken this one, while the server was asked.
            let has_new_style = self.shared.style(&self.resources.models.acting) != self.resources.style;
            let was_woken = self.agent().state.woken_at != woken_at;
            return Ok(has_new_style || was_woken);
        }
        let text = assessment.explain(&model);
        self.record(Event::Assessed { model: model.name, assessment, text }).await?;
        Ok(true)
    }

    /// `None` if the server has been asked in this turn already, or does not answer. The request that follows then
    /// meets the same trouble, and deals with it.
    async fn inspect(&mut self, model: &Profile) -> Flow<Option<ServerReport>> {
        let inspections = self.shared.inspections.get(&model.name).copied().unwrap_or(0);
        if inspections >= MAX_INSPECTIONS {
            return Ok(None);
        }

        let models = Arc::clone(&self.shared.services.models);
        let run_context = Arc::clone(&self.resources.run_context);
        let inspection = Box::pin(models.inspect(model, &run_context.config));
        let (report, inspections) = match self.wait_or_cancel(inspection).await? {
            Inspection::Unanswered => return Ok(None),
            Inspection::Partial(report) => (report, inspections + 1),
            Inspection::Whole(report) => (report, MAX_INSPECTIONS),
        };
        self.shared.inspections.insert(model.name.clone(), inspections);
        Ok(Some(report))
    }
}
