//! Finds out whether a model with no price runs on this machine, so that the default spending limit leaves it out.

use std::sync::Arc;

use longhaul_core::event::Event;
use longhaul_core::message::Purpose;
use longhaul_core::settings::{Address, Profile, Source};
use longhaul_model::Inspection;

use super::{Driver, Flow};

impl Driver {
    /// Covers what [`Driver::assess`] does not: the models of other roles, and one that a reload has moved.
    pub(super) async fn locate(&mut self, model: &Profile) -> Flow {
        let Source::Server(address) = &model.source else { return Ok(()) };
        let located_at = self.shared.model_addresses.get(&model.name);
        if model.settings.price.is_some() || located_at == Some(address) {
            return Ok(());
        }

        let is_acting = self.model_for(Purpose::Act).is_some_and(|acting| acting.name == model.name);
        let was_assessed = is_acting && located_at.is_none();
        if !was_assessed {
            let Some(is_on_this_machine) = self.is_on_this_machine(model, address).await? else { return Ok(()) };
            self.record_location(model, is_on_this_machine).await?;
        }
        self.shared.model_addresses.insert(model.name.clone(), address.clone());
        Ok(())
    }

    /// A loopback address alone does not tell, since it may be a proxy's. `None` if the server does not answer.
    async fn is_on_this_machine(&mut self, model: &Profile, address: &Address) -> Flow<Option<bool>> {
        if !address.is_loopback() {
            return Ok(Some(false));
        }
        let models = Arc::clone(&self.shared.services.models);
        let run_context = Arc::clone(&self.resources.run_context);
        match self.wait_or_cancel(models.inspect(model, &run_context.config)).await? {
            Inspection::Unanswered => Ok(None),
            Inspection::Partial(report) | Inspection::Whole(report) => Ok(Some(report.is_on_this_machine)),
        }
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
