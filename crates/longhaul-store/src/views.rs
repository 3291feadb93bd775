//! Views of a run, each folded from where it was last left.

use longhaul_core::event::Seq;
use longhaul_core::views::View;
use rusqlite::{Connection, OptionalExtension, Row};

use crate::database::{signed, write};
use crate::journal::json;
use crate::{Result, Store};

impl Store {
    /// The view of all of run `id`'s events.
    pub async fn view<V: View>(&self, id: &str) -> Result<V> {
        let (start, mut view) = self.stored_view::<V>(id).await?;
        let mut seq = start;
        while let page @ [.., last] = &self.read(id, seq).await?[..] {
            page.iter().for_each(|record| view.apply(record));
            seq = last.seq;
        }
        if seq > start {
            // On a full disk, or if the run has just been deleted, the view is right all the same.
            let _ = self.store_view(id, seq, &view).await;
        }
        Ok(view)
    }

    /// The view as it was last stored, and the last event that is in it.
    pub async fn stored_view<V: View>(&self, id: &str) -> Result<(Seq, V)> {
        let values = (self.number(id).await?, V::NAME, V::VERSION);
        let stored = move |connection: &mut Connection| {
            let sql = "SELECT seq, body FROM views WHERE run = ? AND name = ? AND version = ?";
            let row = |row: &Row| Ok((row.get::<_, i64>(0)?.unsigned_abs(), row.get::<_, String>(1)?));
            connection.prepare_cached(sql)?.query_row(values, row).optional()
        };
        let stored = self.journal.with(stored).await?;
        Ok(stored.and_then(|(seq, body)| Some((seq, serde_json::from_str(&body).ok()?))).unwrap_or_default())
    }

    pub async fn store_view<V: View>(&self, id: &str, seq: Seq, view: &V) -> Result<()> {
        let row = (self.number(id).await?, V::NAME, V::VERSION, signed(seq), json(view));
        let replace =
            |transaction: &rusqlite::Transaction| transaction.execute("REPLACE INTO views VALUES (?, ?, ?, ?, ?)", row);
        self.journal.with(|connection| write(connection, false, replace).map(drop)).await
    }
}
