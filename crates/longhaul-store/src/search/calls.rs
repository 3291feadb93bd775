//! Finding the event that shows a matching line. A reply is indexed with its calls, but each call has its own events.

use longhaul_core::event::{Event, Question, Seq};
use longhaul_core::ids::RunId;

use crate::database::{Connection, Row, SqlResult, params, signed};
use crate::{journal, runs};

/// The event that shows line `number` of event `seq`, if that line belongs to a call that the run has come to.
pub(super) fn event_of_call(connection: &Connection, run: &str, seq: Seq, number: u64) -> SqlResult<Option<Seq>> {
    let Some(run) = runs::find_number(connection, &RunId::new(run))? else { return Ok(None) };
    let Some(record) = journal::read_records(connection, run, seq - 1, 1)?.pop() else { return Ok(None) };
    let Some(wanted) = record.event.call_at_line(number) else { return Ok(None) };
    let agent = record.agent.as_deref().unwrap_or_default();

    let sql = "SELECT seq, body FROM events WHERE run = ? AND seq > ? AND coalesce(agent, '') = ? ORDER BY seq LIMIT 8";
    let mut after = seq;
    loop {
        let page = connection.all(sql, params![run, signed(after), agent], read_event)?;
        if page.is_empty() {
            return Ok(None);
        }
        for (later, event) in page {
            match event {
                Event::ToolStarted { call, .. }
                | Event::ToolFinished { call, .. }
                | Event::Asked { call, question: Question::Ask { .. }, .. }
                    if call == wanted.id =>
                {
                    return Ok(Some(later));
                }
                // A provider may use a call's id again in its next reply.
                Event::Replied { .. } => return Ok(None),
                _ => after = later,
            }
        }
    }
}

fn read_event(row: &Row) -> SqlResult<(Seq, Event)> {
    Ok((row.unsigned(0)?, row.json(1).unwrap_or(Event::Unreadable)))
}
