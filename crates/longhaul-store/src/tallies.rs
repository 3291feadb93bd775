//! What runs have cost and done. A deleted run leaves its counts behind, since the money was spent all the same.

use std::collections::BTreeMap;
use std::path::PathBuf;

use jiff::Timestamp;
use longhaul_core::ids::RunId;
use longhaul_core::views::Tally;

use crate::database::{Connection, READ, Row, SqlResult, params};
use crate::{Result, Selection, Store, StoreError};

impl Store {
    /// One for each run that was active from `since` on, deleted or not, in one workspace or in all.
    pub async fn tallies(&self, workspace: Option<PathBuf>, since: Timestamp) -> Result<Vec<Tally>> {
        let workspace_hash = workspace.as_ref().map(|path| hash_path(&path.to_string_lossy()));
        let selection = Selection { workspace, updated_since: Some(since), ..Selection::default() };

        let mut by_number = BTreeMap::new();
        for run in self.runs(selection, u64::MAX).await? {
            match self.view::<Tally>(&RunId::new(run.id)).await {
                Ok(tally) => {
                    by_number.insert(run.number, tally);
                }
                // It has just been deleted.
                Err(StoreError::NoSuchRun(_)) => {}
                Err(error) => return Err(error),
            }
        }

        // These are read last, and replace the others: a run whose deletion has begun is listed, but has lost events.
        let sql = "SELECT number, tally FROM deleted_runs
                   WHERE (CAST(?1 AS TEXT) IS NULL OR workspace = ?1) AND updated >= ?2";
        let since = since.as_millisecond();
        let read = move |connection: &Connection| connection.all(sql, params![workspace_hash, since], read_deleted);
        let deleted = self.database.run(READ, read).await?;
        by_number.extend(deleted);
        Ok(by_number.into_values().collect())
    }

    /// What is to stay of run `id` once it is deleted. Nothing is written, since the disk may be full.
    pub(crate) async fn tally_to_keep(&self, id: &RunId) -> Result<Tally> {
        let (start, mut tally) = self.stored_view::<Tally>(id).await?;
        self.catch_up(id, start, &mut tally).await?;
        Ok(tally.without_words())
    }
}

/// Keeps the JSON `tally` for run `number`. One that an earlier attempt has kept stays, since it saw all the events.
pub(crate) fn keep(connection: &Connection, number: i64, tally: &str) -> SqlResult<()> {
    let workspace: Option<String> = connection.value("SELECT workspace FROM runs WHERE number = ?", params![number])?;
    let Some(workspace) = workspace else { return Ok(()) };
    let sql = "INSERT INTO deleted_runs SELECT number, ?2, updated, ?3 FROM runs WHERE number = ?1
               ON CONFLICT DO NOTHING";
    connection.execute(sql, params![number, hash_path(&workspace), tally])?;
    Ok(())
}

/// A deleted run's number and tally. A damaged one counts nothing.
fn read_deleted(row: &Row) -> SqlResult<(i64, Tally)> {
    Ok((row.get("number")?, row.json("tally").unwrap_or_default()))
}

/// A folder's name can say what the work was about, so only its hash stays.
fn hash_path(path: &str) -> String {
    blake3::hash(path.as_bytes()).to_hex().to_string()
}
