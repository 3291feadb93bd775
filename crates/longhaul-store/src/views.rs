//! Views of a run, each folded from where it was last left.

use longhaul_core::event::Seq;
use longhaul_core::views::View;

use crate::database::{Link, READ, UNSYNCED, params, signed};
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
        let run = self.number(id).await?;
        let stored = move |link: &Link| {
            let sql = "SELECT seq, body FROM views WHERE run = ? AND name = ? AND version = ?";
            link.row(sql, params![run, V::NAME, V::VERSION], |row| Ok((row.count(0)?, row.get::<String>(1)?)))
        };
        let stored = self.journal.with(READ, stored).await?;
        Ok(stored.and_then(|(seq, body)| Some((seq, serde_json::from_str(&body).ok()?))).unwrap_or_default())
    }

    pub async fn store_view<V: View>(&self, id: &str, seq: Seq, view: &V) -> Result<()> {
        let (run, body) = (self.number(id).await?, json(view));
        let sql = "INSERT INTO views VALUES (?1, ?2, ?3, ?4, ?5)
                   ON CONFLICT (run, name) DO UPDATE SET (version, seq, body) = (?3, ?4, ?5)";
        let replace = move |link: &Link| link.execute(sql, params![run, V::NAME, V::VERSION, signed(seq), body]);
        self.journal.with(UNSYNCED, replace).await.map(drop)
    }
}
