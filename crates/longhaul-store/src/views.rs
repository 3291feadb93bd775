//! Views of a run, each folded from where it was last left.

use longhaul_core::event::Seq;
use longhaul_core::ids::RunId;
use longhaul_core::views::View;

use crate::database::{Connection, READ, SYNCED, SqlResult, UNSYNCED, params, signed, to_json};
use crate::{Result, Store};

const REPLACE: &str = "INSERT INTO views VALUES (?1, ?2, ?3, ?4, ?5)
                       ON CONFLICT (run, name) DO UPDATE SET (version, seq, body) = (?3, ?4, ?5)";

impl Store {
    /// The view of all of run `id`'s events.
    pub async fn view<V: View>(&self, id: &RunId) -> Result<V> {
        let (start, mut view) = self.stored_view::<V>(id).await?;
        let seq = self.catch_up(id, start, &mut view).await?;
        if seq > start {
            // On a full disk, or if the run has just been deleted, the view is right all the same.
            let _ = self.store_view(id, seq, &view).await;
        }
        Ok(view)
    }

    /// Folds the events after `seq` into `view`, and returns the last one's number.
    pub async fn catch_up<V: View>(&self, id: &RunId, mut seq: Seq, view: &mut V) -> Result<Seq> {
        loop {
            let page = self.read(id, seq).await?;
            let Some(last) = page.last() else { return Ok(seq) };
            for record in &page {
                view.apply(record);
            }
            seq = last.seq;
        }
    }

    /// The view as it was last stored, and the last event that is in it.
    pub async fn stored_view<V: View>(&self, id: &RunId) -> Result<(Seq, V)> {
        let run = self.run_number(id).await?;
        self.database.run(READ, move |connection| read_view(connection, run)).await
    }

    /// Changes the stored view and its last event in one synced step, which no other process comes between.
    pub async fn change_view<V: View, T: Send + 'static>(
        &self,
        id: &RunId,
        change: impl Fn(&mut Seq, &mut V) -> T + Send + Sync + 'static,
    ) -> Result<T> {
        let run = self.run_number(id).await?;
        let transaction = move |connection: &Connection| {
            let lock = "INSERT INTO views VALUES (?1, ?2, ?3, 0, '') ON CONFLICT (run, name) DO UPDATE SET name = ?2";
            connection.execute(lock, params![run, V::NAME, V::VERSION])?;
            let (mut seq, mut view) = read_view::<V>(connection, run)?;
            let outcome = change(&mut seq, &mut view);
            connection.execute(REPLACE, params![run, V::NAME, V::VERSION, signed(seq), to_json(&view)])?;
            Ok(outcome)
        };
        self.database.run(SYNCED, transaction).await
    }

    pub async fn store_view<V: View>(&self, id: &RunId, seq: Seq, view: &V) -> Result<()> {
        let run = self.run_number(id).await?;
        let body = to_json(view);
        let replace = move |connection: &Connection| {
            connection.execute(REPLACE, params![run, V::NAME, V::VERSION, signed(seq), body])
        };
        self.database.run(UNSYNCED, replace).await?;
        Ok(())
    }
}

/// One that is missing, of another version or damaged starts afresh.
fn read_view<V: View>(connection: &Connection, run: i64) -> SqlResult<(Seq, V)> {
    let sql = "SELECT seq, body FROM views WHERE run = ? AND name = ? AND version = ?";
    let stored =
        connection.row(sql, params![run, V::NAME, V::VERSION], |row| Ok((row.unsigned(0)?, row.get::<String>(1)?)))?;
    if let Some((seq, body)) = stored
        && let Ok(view) = serde_json::from_str(&body)
    {
        return Ok((seq, view));
    }
    Ok((0, V::default()))
}
