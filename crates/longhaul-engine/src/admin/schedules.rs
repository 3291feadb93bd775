//! Reading a schedule as it was given, and changing it.

use crate::schedule::editing::{self, ScheduleChange, ScheduleDefinition};
use crate::{Result, Runtime};

pub async fn schedule_definition(runtime: &Runtime, id: u64) -> Result<ScheduleDefinition> {
    editing::schedule_definition(&runtime.services, id).await
}

/// A run that the schedule has started goes on as it was.
pub async fn edit_schedule(runtime: &Runtime, id: u64, change: &ScheduleChange) -> Result<()> {
    editing::edit_schedule(&runtime.services, id, change).await
}
