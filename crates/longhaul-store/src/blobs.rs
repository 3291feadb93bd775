//! What is too large for an event: whole outputs, and images. Text is stored in parts, so that a search reads only
//! the part that it found.

use crate::database::{Link, READ, Row, Sql, UNSYNCED, params, signed};
use crate::{Journal, Result, Store};

const PART_BYTES: usize = 32 << 10;

pub(crate) struct Part {
    pub(crate) first_line: u64,
    pub(crate) text: String,
}

/// Splits after a line if it can, and else after a word, so that no word is lost to the index.
fn parts(mut rest: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        let most = &rest[..rest.floor_char_boundary(PART_BYTES)];
        let last_break = most
            .rfind('\n')
            .or_else(|| most.rfind(|letter: char| letter.is_ascii() && !letter.is_ascii_alphanumeric()));
        let end = last_break.filter(|_| most.len() < rest.len()).map_or(most.len(), |at| at + 1);
        let (part, after) = rest.split_at(end);
        rest = after;
        (!part.is_empty()).then_some(part)
    })
}

impl Journal {
    /// Stores `text` as blob `id`, in place of any that a crashed attempt left.
    pub async fn put_text(&self, id: &str, text: String) -> Result<()> {
        self.put(id, move |insert| {
            let mut line = 1;
            for part in parts(&text) {
                insert(line, part.as_bytes())?;
                line += part.matches('\n').count() as u64;
            }
            Ok(())
        })
        .await
    }

    pub async fn put_bytes(&self, id: &str, bytes: Vec<u8>) -> Result<()> {
        self.put(id, move |insert| insert(0, &bytes)).await
    }

    /// Copies the blobs of run `source`, for a fork of it.
    pub async fn copy_blobs(&self, source: &str) -> Result<()> {
        let (run, source) = (self.number, self.store().number(source).await?);
        let sql =
            "INSERT INTO blobs SELECT ?, id, part, first_line, data FROM blobs WHERE run = ? ON CONFLICT DO NOTHING";
        self.store().journal.with(UNSYNCED, move |link| link.execute(sql, params![run, source]).map(drop)).await
    }

    async fn put(
        &self,
        id: &str,
        fill: impl Fn(&mut dyn FnMut(u64, &[u8]) -> Sql<()>) -> Sql<()> + Send + 'static,
    ) -> Result<()> {
        let (run, id, lease) = (self.number, id.to_owned(), self.lease.clone());
        let replace = move |link: &Link| {
            lease.as_ref().map(|lease| lease.check(link)).transpose()?;
            link.execute("DELETE FROM blobs WHERE run = ? AND id = ?", params![run, id])?;
            let mut part = -1_i64;
            fill(&mut |line, data| {
                part += 1;
                link.execute("INSERT INTO blobs VALUES (?, ?, ?, ?, ?)", params![run, id, part, signed(line), data])
                    .map(drop)
            })
        };
        self.store().journal.with(UNSYNCED, replace).await
    }
}

impl Store {
    pub async fn blob(&self, run: &str, id: &str) -> Result<Vec<u8>> {
        let (run, id) = (self.number(run).await?, id.to_owned());
        let read = move |link: &Link| {
            let mut whole = Vec::new();
            link.each("SELECT data FROM blobs WHERE run = ? AND id = ? ORDER BY part", params![run, id], |row| {
                whole.extend_from_slice(row.cell(0)?.as_bytes()?);
                Ok(())
            })?;
            Ok(whole)
        };
        self.journal.with(READ, read).await
    }
}

pub(crate) fn part(link: &Link, run: i64, id: &str, part: i64) -> Sql<Option<Part>> {
    let read = |row: &Row| {
        Ok(Part { first_line: row.count(0)?, text: String::from_utf8_lossy(row.cell(1)?.as_bytes()?).into_owned() })
    };
    link.row("SELECT first_line, data FROM blobs WHERE run = ? AND id = ? AND part = ?", params![run, id, part], read)
}
