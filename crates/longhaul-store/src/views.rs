//! Views of a run, each folded from where it was last left.

use longhaul_core::views::View;
use rusqlite::{Connection, OptionalExtension, Row};

use crate::database::{blocking, signed, write};
use crate::journal::{PAGE, json, read};
use crate::{Result, Store};

impl Store {
    /// The view of all of run `id`'s events.
    pub async fn view<V: View>(&self, id: &str) -> Result<V> {
        let (run, journal) = (self.number(id).await?, self.journal.clone());
        let stored = move |connection: &mut Connection| {
            let sql = "SELECT seq, body FROM views WHERE run = ? AND name = ? AND version = ?";
            let row = |row: &Row| Ok((row.get::<_, i64>(0)?.unsigned_abs(), row.get::<_, String>(1)?));
            connection.prepare_cached(sql)?.query_row((run, V::NAME, V::VERSION), row).optional()
        };
        blocking(move || {
            let stored = journal.with_here(stored)?;
            let (start, mut view): (_, V) =
                stored.and_then(|(seq, body)| Some((seq, serde_json::from_str(&body).ok()?))).unwrap_or_default();
            let mut seq = start;
            // The connection is let go between pages, so that live runs are not held up.
            while let page @ [.., last] = &journal.with_here(|connection| read(connection, run, seq, PAGE))?[..] {
                page.iter().for_each(|record| view.apply(record));
                seq = last.seq;
                std::thread::yield_now();
            }
            if seq > start {
                let row = (run, V::NAME, V::VERSION, signed(seq), json(&view));
                // On a full disk, or if the run has just been deleted, the view is right all the same.
                let _ = journal.with_here(|connection| {
                    write(connection, false, |transaction| {
                        transaction.execute("REPLACE INTO views VALUES (?, ?, ?, ?, ?)", row)
                    })
                });
            }
            Ok(view)
        })
        .await
    }
}
