//! Reading a run's records, and folding them into its state.

use std::ops::Range;

use jiff::Timestamp;
use longhaul_core::event::{Event, Record, Seq};
use longhaul_core::ids::{AgentKey, RunId, split_label};
use longhaul_core::state::{AgentState, AgentTree, FOLD_VERSION, RunState};

use crate::database::{Connection, READ, Row, SqlResult, params, signed};
use crate::{Result, Store, StoreError, runs};

/// Records read at a time, so that memory does not depend on a run's length.
const PAGE: usize = 256;

pub struct Loaded {
    pub state: RunState,
    /// The records since the last snapshot that could not be read.
    pub damaged: Vec<Seq>,
}

impl Store {
    /// The run's state, folded from its last snapshot on.
    pub async fn load(&self, id: &RunId) -> Result<Loaded> {
        let number = self.run_number(id).await?;
        let mut state = self.database.run(READ, move |connection| read_saved_state(connection, number)).await?;
        let mut damaged = Vec::new();
        // A fork saves no state before it is whole.
        let mut copied_before = None;
        loop {
            let after = state.as_ref().map_or(0, |state| state.seq);
            let records =
                self.database.run(READ, move |connection| read_records(connection, number, after, PAGE)).await?;
            let mut unfolded = records.iter();
            if state.is_none() {
                state = unfolded.next().and_then(RunState::start);
                copied_before = records.first().and_then(|first| first.event.copied_before());
            }
            let Some(mut folded) = state else { return Err(self.explain_missing_start(id).await) };

            for record in unfolded {
                if let Event::Rewound { to, .. } = record.event {
                    folded.tree = self.tree_before(id, to).await?;
                }
                folded.apply(record);
                if record.event == Event::Unreadable {
                    damaged.push(record.seq);
                }
            }
            if records.len() < PAGE {
                // Driving it on would repeat calls that its source has made.
                if copied_before.is_some_and(|end| folded.seq < end) {
                    return Err(StoreError::HalfCopied(id.to_string()));
                }
                return Ok(Loaded { state: folded, damaged });
            }
            state = Some(folded);
        }
    }

    /// The error for a run whose first record is gone or cannot be read.
    async fn explain_missing_start(&self, id: &RunId) -> StoreError {
        match self.is_half_deleted(id).await {
            Ok(true) => StoreError::HalfDeleted(id.to_string()),
            Ok(false) => StoreError::Damaged {
                path: self.database.location(),
                problem: format!("run {id} has lost its first record; `show` and `search` still read the others"),
            },
            Err(error) => error,
        }
    }

    /// The next few records after `after`. None are left when it is empty.
    pub async fn read(&self, id: &RunId, after: Seq) -> Result<Vec<Record>> {
        let id = id.clone();
        let read = move |connection: &Connection| match runs::find_number(connection, &id)? {
            Some(number) => read_records(connection, number, after, PAGE),
            None => Err(StoreError::NoSuchRun(id.to_string()).into()),
        };
        self.database.run(READ, read).await
    }

    pub async fn record(&self, id: &RunId, seq: Seq) -> Result<Option<Record>> {
        let number = self.run_number(id).await?;
        let after = seq.saturating_sub(1);
        let found = self.database.run(READ, move |connection| read_records(connection, number, after, 1)).await?;
        Ok(found.into_iter().find(|record| record.seq == seq))
    }

    /// The name of the agent with this key, and the fold of its own events, which the run's state no longer holds.
    pub async fn agent(&self, id: &RunId, key: &AgentKey) -> Result<Option<(String, AgentState)>> {
        let number = self.run_number(id).await?;
        let label_suffix = format!("@{key}");
        self.database.run(READ, move |connection| fold_agent(connection, number, &label_suffix)).await
    }

    /// The agents as they were just before event `end`: the fold of the events that no rewind had undone by then.
    pub async fn tree_before(&self, id: &RunId, end: Seq) -> Result<AgentTree> {
        let number = self.run_number(id).await?;
        self.database.run(READ, move |connection| fold_agents_before(connection, number, end)).await
    }

    /// The ranges of the run's events that no rewind has undone, oldest first. The last begins with the latest rewind.
    pub async fn not_rewound(&self, id: &RunId) -> Result<Vec<Range<Seq>>> {
        let number = self.run_number(id).await?;
        self.database.run(READ, move |connection| ranges_not_rewound(connection, number, Seq::MAX)).await
    }
}

/// `None` also if it is damaged, or was saved by another version of the fold.
fn read_saved_state(connection: &Connection, run: i64) -> SqlResult<Option<RunState>> {
    let sql = "SELECT state FROM snapshots WHERE run = ? AND version = ?";
    let saved = connection.row(sql, params![run, FOLD_VERSION], |row| Ok(row.json::<RunState>(0)))?;
    Ok(saved.flatten())
}

fn fold_agent(connection: &Connection, run: i64, label_suffix: &str) -> SqlResult<Option<(String, AgentState)>> {
    let ranges = ranges_not_rewound(connection, run, Seq::MAX)?;
    let sql = "SELECT seq, agent, body FROM events
               WHERE run = ?1 AND substr(agent, length(agent) + 1 - length(CAST(?2 AS TEXT))) = ?2 ORDER BY seq";
    let mut found: Option<(String, AgentState)> = None;
    connection.for_each_row(sql, params![run, label_suffix], |row| {
        let seq = row.unsigned(0)?;
        if !ranges.iter().any(|range| range.contains(&seq)) {
            return Ok(());
        }
        let (name, _) = split_label(row.cell(1)?.as_str()?);
        let event = row.json(2).unwrap_or(Event::Unreadable);
        let (_, state) = found.get_or_insert_with(|| (name.to_owned(), AgentState::default()));
        state.apply(seq, &event);
        Ok(())
    })?;
    Ok(found)
}

fn fold_agents_before(connection: &Connection, run: i64, end: Seq) -> SqlResult<AgentTree> {
    let mut agents = AgentTree::default();
    for range in ranges_not_rewound(connection, run, end)? {
        for after in (range.start - 1..range.end).step_by(PAGE) {
            for record in read_records(connection, run, after, PAGE)? {
                if record.seq < range.end {
                    agents.apply(&record);
                }
            }
        }
    }
    Ok(agents)
}

/// The ranges of a run's events before `end` that no rewind had undone by then, oldest first.
fn ranges_not_rewound(connection: &Connection, run: i64, mut end: Seq) -> SqlResult<Vec<Range<Seq>>> {
    let sql = r#"SELECT seq, body FROM events WHERE run = ? AND body LIKE '{"type":"rewound"%' ORDER BY seq DESC"#;
    let rewinds = connection.all(sql, params![run], |row| Ok((row.unsigned(0)?, row.json::<Event>(1))))?;

    let mut ranges = Vec::new();
    for (seq, event) in rewinds {
        if let Some(Event::Rewound { to, .. }) = event
            && seq < end
        {
            ranges.push(seq..end);
            end = to;
        }
    }
    ranges.push(1..end);
    ranges.reverse();
    Ok(ranges)
}

/// Up to `most` records that follow `after`, of the run with the number `run`.
pub(crate) fn read_records(connection: &Connection, run: i64, after: Seq, most: usize) -> SqlResult<Vec<Record>> {
    let sql = "SELECT seq, time, agent, body FROM events WHERE run = ? AND seq > ? ORDER BY seq LIMIT ?";
    connection.all(sql, params![run, signed(after), signed(most as u64)], read_record)
}

fn read_record(row: &Row) -> SqlResult<Record> {
    Ok(Record {
        seq: row.unsigned(0)?,
        time: Timestamp::from_millisecond(row.get(1)?).unwrap_or_default(),
        agent: row.get(2).unwrap_or_default(),
        // One damaged record must not take the rest of its run with it.
        event: row.json(3).unwrap_or(Event::Unreadable),
    })
}
