//! Files' contents, in content-defined chunks, so that a change stores only the chunks around it.

use std::collections::HashSet;
use std::io::{self, Read, Write};

use cap_std::fs::File;
use fastcdc::v2020::StreamCDC;

use super::{Attributes, Progress, Snapshots, Version, attributes};
use crate::database::{Connection, READ, SqlResult, UNSYNCED, params};
use crate::{Result, StoreError};

const SMALLEST_CHUNK: usize = 16 << 10;
const USUAL_CHUNK: usize = 64 << 10;
const LARGEST_CHUNK: usize = 256 << 10;
/// Chunks are written once this many bytes wait, so that no other writer is held up for long.
const BATCH_BYTES: usize = 4 << 20;
/// The most that [`Snapshots::content`] puts in memory.
const MAX_LOADED_BYTES: u64 = 20_000_000;

pub(super) fn hash_of(bytes: &[u8]) -> String {
    blake3::hash(bytes).to_hex().to_string()
}

/// Scrambles a chunk, or turns it back. Files hold keys, which must not turn up in a search of the home or in a
/// database's logs. It is no defence against someone who sets out to read the snapshots, as `rewind` does.
fn scramble(hash: &str, data: &mut [u8]) {
    let mut stream = vec![0; data.len()];
    blake3::Hasher::new_derive_key("longhaul file snapshots 3")
        .update(hash.as_bytes())
        .finalize_xof()
        .fill(&mut stream);
    for (byte, mask) in data.iter_mut().zip(stream) {
        *byte ^= mask;
    }
}

/// Stores the contents of a snapshot that is being taken.
pub(super) struct ContentWriter<'a> {
    snapshots: &'a Snapshots,
    progress: &'a Progress,
    /// Chunks that have yet to be written, by their hashes.
    waiting: Vec<(String, Vec<u8>)>,
    waiting_bytes: usize,
    /// Chunks that have been written, though no version refers to them yet.
    written: HashSet<String>,
    /// The contents of more than one chunk, each with its chunks' hashes.
    chunk_lists: Vec<(String, Vec<String>)>,
}

impl<'a> ContentWriter<'a> {
    pub(super) fn new(snapshots: &'a Snapshots, progress: &'a Progress) -> Self {
        Self {
            snapshots,
            progress,
            waiting: Vec::new(),
            waiting_bytes: 0,
            written: HashSet::new(),
            chunk_lists: Vec::new(),
        }
    }

    /// Takes in up to `size` bytes, and returns their hash. The inner error is that of reading `source`.
    pub(super) fn add(&mut self, source: impl Read, size: u64) -> Result<io::Result<String>> {
        let mut source = source.take(size);
        if size <= USUAL_CHUNK as u64 {
            let mut data = Vec::with_capacity(size as usize);
            return match source.read_to_end(&mut data) {
                Ok(_) => self.add_chunk(data).map(Ok),
                Err(error) => Ok(Err(error)),
            };
        }

        let mut whole = blake3::Hasher::new();
        let mut chunks = Vec::new();
        for chunk in StreamCDC::new(source, SMALLEST_CHUNK, USUAL_CHUNK, LARGEST_CHUNK) {
            let data = match chunk {
                Ok(chunk) => chunk.data,
                Err(error) => return Ok(Err(error.into())),
            };
            whole.update(&data);
            chunks.push(self.add_chunk(data)?);
        }
        if chunks.is_empty() {
            // It has been emptied since its size was read.
            self.add_chunk(Vec::new())?;
        }
        let hash = whole.finalize().to_hex().to_string();
        if chunks.len() > 1 {
            self.chunk_lists.push((hash.clone(), chunks));
        }
        Ok(Ok(hash))
    }

    /// Takes in a file's extended attributes, and returns their hash, which is empty if it has none.
    pub(super) fn add_attributes(&mut self, file: &File) -> Result<String> {
        let stored = attributes::read(file);
        if stored.is_empty() {
            return Ok(String::new());
        }
        self.queue_chunk(stored)
    }

    /// Takes in a chunk of a file's content, which counts towards the progress.
    fn add_chunk(&mut self, data: Vec<u8>) -> Result<String> {
        if self.progress.is_stopped() {
            let problem = "its snapshot was stopped.".to_owned();
            return Err(StoreError::Unusable { path: self.snapshots.root.clone(), problem });
        }
        self.progress.add_bytes(data.len() as u64);
        self.queue_chunk(data)
    }

    fn queue_chunk(&mut self, data: Vec<u8>) -> Result<String> {
        let hash = hash_of(&data);
        if self.written.contains(&hash) {
            return Ok(hash);
        }
        self.waiting_bytes += data.len();
        self.waiting.push((hash.clone(), data));
        if self.waiting_bytes >= BATCH_BYTES {
            self.snapshots.database.run_blocking(UNSYNCED, |connection| self.write_waiting(connection))?;
            self.written.extend(self.waiting.drain(..).map(|(hash, _)| hash));
            self.waiting_bytes = 0;
        }
        Ok(hash)
    }

    fn has_chunk(&self, connection: &Connection, hash: &str) -> SqlResult<bool> {
        let sql = "SELECT hash FROM file_chunks WHERE folder = ? AND hash = ?";
        let found: Option<String> = connection.value(sql, params![self.snapshots.key, hash])?;
        Ok(found.is_some())
    }

    fn write_waiting(&self, connection: &Connection) -> SqlResult<()> {
        // Without the lock, two snapshots that wrote the same chunks in different orders would deadlock.
        connection.advisory_lock(&self.snapshots.key)?;
        for (hash, data) in &self.waiting {
            if !self.has_chunk(connection, hash)? {
                let mut data = data.clone();
                scramble(hash, &mut data);
                let sql = "INSERT INTO file_chunks (folder, hash, data) VALUES (?, ?, ?)";
                connection.execute(sql, params![self.snapshots.key, hash, data])?;
            }
        }
        Ok(())
    }

    /// Writes the rest, in the snapshot's own transaction. False if a chunk was dropped as unused in the meantime.
    pub(super) fn finish(&self, connection: &Connection) -> SqlResult<bool> {
        for hash in &self.written {
            if !self.has_chunk(connection, hash)? {
                return Ok(false);
            }
        }
        self.write_waiting(connection)?;

        let key = &self.snapshots.key;
        for (content, chunks) in &self.chunk_lists {
            let first = "SELECT chunk FROM file_parts WHERE folder = ? AND content = ? AND number = 0";
            if connection.value::<String>(first, params![key, content])?.is_some() {
                continue;
            }
            for (number, chunk) in (0_i64..).zip(chunks) {
                let sql = "INSERT INTO file_parts (folder, content, number, chunk) VALUES (?, ?, ?, ?)";
                connection.execute(sql, params![key, content, number, chunk])?;
            }
        }
        Ok(true)
    }
}

impl Snapshots {
    /// A file's bytes or a link's target. `None` if it is not covered, or is too large to hold in memory.
    pub fn content(&self, version: &Version) -> Result<Option<Vec<u8>>> {
        let is_too_large = version.size().is_some_and(|size| size > MAX_LOADED_BYTES);
        if version.is_folder() || !version.is_covered() || is_too_large {
            return Ok(None);
        }
        let mut bytes = Vec::new();
        match self.copy_content(version, &mut bytes)? {
            Ok(()) => Ok(Some(bytes)),
            Err(_) => Ok(None),
        }
    }

    /// Writes a covered version to `target`, a chunk at a time. The inner error is of this file alone.
    pub(super) fn copy_content(&self, version: &Version, target: &mut impl Write) -> Result<io::Result<()>> {
        let sql = "SELECT chunk FROM file_parts WHERE folder = ? AND content = ? ORDER BY number";
        let mut chunks: Vec<String> = self
            .database
            .run_blocking(READ, |connection| connection.all(sql, params![self.key, version.hash], |row| row.get(0)))?;
        if chunks.is_empty() {
            chunks.push(version.hash.clone());
        }

        for hash in chunks {
            let Some(data) = self.chunk(&hash)? else {
                return Ok(Err(io::Error::other("its content is no longer in the snapshots")));
            };
            if hash_of(&data) != hash {
                let problem = "a file's content is not as it was stored".to_owned();
                return Err(StoreError::Damaged { path: self.database.location(), problem });
            }
            if let Err(error) = target.write_all(&data) {
                return Ok(Err(error));
            }
        }
        Ok(Ok(()))
    }

    /// The extended attributes of `version`. Any that are lost or damaged are left out.
    pub fn attributes(&self, version: &Version) -> Result<Attributes> {
        if !version.attributes.is_empty()
            && let Some(stored) = self.chunk(&version.attributes)?
            && hash_of(&stored) == version.attributes
        {
            return Ok(attributes::parse(&stored));
        }
        Ok(Attributes::new())
    }

    fn chunk(&self, hash: &str) -> Result<Option<Vec<u8>>> {
        self.database.run_blocking(READ, |connection| {
            let sql = "SELECT data FROM file_chunks WHERE folder = ? AND hash = ?";
            if let Some(mut data) = connection.value::<Vec<u8>>(sql, params![self.key, hash])? {
                scramble(hash, &mut data);
                return Ok(Some(data));
            }
            // Before format 3, contents were stored whole.
            connection.value("SELECT data FROM file_contents WHERE folder = ? AND hash = ?", params![self.key, hash])
        })
    }
}
