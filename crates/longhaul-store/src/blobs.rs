//! What is too large for an event: whole outputs, and images. Text is stored in parts, so that a search reads only
//! the part that it found.

use longhaul_core::ids::RunId;

use crate::database::{Connection, READ, SqlResult, UNSYNCED, params, signed};
use crate::{Journal, Result, Store};

const PART_BYTES: usize = 32 << 10;

pub(crate) struct Part {
    pub(crate) first_line: u64,
    pub(crate) text: String,
}

/// The start of `text` that makes one part. It ends after a line if it can, and else after a word, so that no word is
/// lost to the index.
fn first_part(text: &str) -> &str {
    if text.len() <= PART_BYTES {
        return text;
    }
    let longest = &text[..text.floor_char_boundary(PART_BYTES)];
    let is_separator = |letter: char| letter.is_ascii() && !letter.is_ascii_alphanumeric();
    match longest.rfind('\n').or_else(|| longest.rfind(is_separator)) {
        Some(last_break) => &longest[..=last_break],
        None => longest,
    }
}

impl Journal {
    /// Stores `text` as blob `id`, in place of any that a crashed attempt left.
    pub async fn put_text(&self, id: &str, text: String) -> Result<()> {
        self.put(id, move |insert| {
            let mut line = 1;
            let mut rest = text.as_str();
            while !rest.is_empty() {
                let part = first_part(rest);
                insert(line, part.as_bytes())?;
                line += part.matches('\n').count() as u64;
                rest = &rest[part.len()..];
            }
            Ok(())
        })
        .await
    }

    pub async fn put_bytes(&self, id: &str, bytes: Vec<u8>) -> Result<()> {
        self.put(id, move |insert| insert(0, &bytes)).await
    }

    /// Copies the blobs of run `source`, for a fork of it.
    pub async fn copy_blobs(&self, source: &RunId) -> Result<()> {
        let run = self.number;
        let source = self.store().run_number(source).await?;
        let sql =
            "INSERT INTO blobs SELECT ?, id, part, first_line, data FROM blobs WHERE run = ? ON CONFLICT DO NOTHING";
        self.store().database.run(UNSYNCED, move |connection| connection.execute(sql, params![run, source])).await?;
        Ok(())
    }

    /// Replaces blob `id`. `fill` is given a function to call with each part's first line number and bytes.
    async fn put(
        &self,
        id: &str,
        fill: impl Fn(&mut dyn FnMut(u64, &[u8]) -> SqlResult<()>) -> SqlResult<()> + Send + 'static,
    ) -> Result<()> {
        let run = self.number;
        let id = id.to_owned();
        let lease = self.lease.clone();
        let replace = move |connection: &Connection| {
            if let Some(lease) = &lease {
                lease.check(connection)?;
            }
            connection.execute("DELETE FROM blobs WHERE run = ? AND id = ?", params![run, id])?;

            let mut part = 0_i64;
            fill(&mut |line, data| {
                let sql = "INSERT INTO blobs VALUES (?, ?, ?, ?, ?)";
                connection.execute(sql, params![run, id, part, signed(line), data])?;
                part += 1;
                Ok(())
            })
        };
        self.store().database.run(UNSYNCED, replace).await
    }
}

impl Store {
    pub async fn blob(&self, run: &RunId, id: &str) -> Result<Vec<u8>> {
        let run = self.run_number(run).await?;
        let id = id.to_owned();
        let read = move |connection: &Connection| {
            let mut whole = Vec::new();
            let sql = "SELECT data FROM blobs WHERE run = ? AND id = ? ORDER BY part";
            connection.for_each_row(sql, params![run, id], |row| {
                whole.extend_from_slice(row.cell(0)?.as_bytes()?);
                Ok(())
            })?;
            Ok(whole)
        };
        self.database.run(READ, read).await
    }
}

pub(crate) fn read_part(connection: &Connection, run: i64, id: &str, part: i64) -> SqlResult<Option<Part>> {
    let sql = "SELECT first_line, data FROM blobs WHERE run = ? AND id = ? AND part = ?";
    connection.row(sql, params![run, id, part], |row| {
        let first_line = row.unsigned(0)?;
        let text = String::from_utf8_lossy(row.cell(1)?.as_bytes()?).into_owned();
        Ok(Part { first_line, text })
    })
}
