//! Finds out whether a model with no price runs on this machine, so that the default spending limit leaves it out.

use std::sync::Arc;

use longhaul_core::event::Event;
use longhaul_core::message::Purpose;
use longhaul_core::settings::{Profile, Source};
use longhaul_model::Inspection;

use super::{Driver, Flow};

impl Driver {
    /// Covers what [`Driver::assess`] does not: the models of other roles, and one that a reload has moved.
    pub(super) async fn locate(&mut self, model: &Profile) -> Flow {
        let Source::Server(address) = &model.source else { return Ok(()) };
        let located_at = self.shared.located.get(&model.name);
        if model.settings.price.is_some() || located_at == Some(address) {
            return Ok(());
        }
        let is_acting = self.model_for(Purpose::Act).is_some_and(|actor| actor.name == model.name);
        let was_assessed = is_acting && located_at.is_none();
        if !was_assessed {
            let mut is_on_this_machine = false;
            if address.is_loopback() {
                let models = Arc::clone(&self.shared.services.models);
                let run_context = Arc::clone(&self.resources.run_context);
                is_on_this_machine = match self.wait_or_cancel(models.inspect(model, &run_context.config)).await? {
                    Inspection::Unanswered => return Ok(()),
                    Inspection::Partial(report) | Inspection::Whole(report) => report.is_on_this_machine,
                };
            }
            self.record_location(model, is_on_this_machine).await?;
        }
        self.shared.located.insert(model.name.clone(), address.clone());
        Ok(())
    }

    /// The rest of the assessment stays as it is, since the prompt has been made to fit it.
    async fn record_location(&mut self, model: &Profile, is_on_this_machine: bool) -> Flow {
        let mut assessment = self.shared.state().assessment(&model.name);
        if assessment.report.is_on_this_machine == is_on_this_machine {
            return Ok(());
        }
        assessment.report.is_on_this_machine = is_on_this_machine;
        let text = if is_on_this_machine {
            format!("{} runs on this machine, so it does not count towards the spending limit.", model.name)
        } else {
            format!("{} is served from elsewhere now, so it counts towards the spending limit.", model.name)
        };
        Ok(self.record(Event::Assessed { model: model.name.clone(), assessment, text }).await?)
    }
}
