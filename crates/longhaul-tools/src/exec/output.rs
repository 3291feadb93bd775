//! Keeps a command's output, up to a cap, and past it only the end.

use std::collections::VecDeque;
use std::fs::File;
use std::io::{self, Write};

const MAX_BYTES: u64 = 64 << 20;
const TAIL_BYTES: usize = 64 << 10;

pub(super) struct Capture {
    /// `None` once closed.
    file: Option<File>,
    written: u64,
    /// The end of what did not go into the file.
    tail: VecDeque<u8>,
    lost: u64,
}

impl Capture {
    pub(super) fn new(file: File) -> Self {
        Self { file: Some(file), written: 0, tail: VecDeque::new(), lost: 0 }
    }

    /// Never fails: a command must not be held up because the disk is full.
    pub(super) fn append(&mut self, bytes: &[u8]) {
        let Some(file) = &mut self.file else { return };
        if self.written < MAX_BYTES && self.tail.is_empty() && file.write_all(bytes).is_ok() {
            self.written += bytes.len() as u64;
            return;
        }
        self.tail.extend(bytes);
        let excess = self.tail.len().saturating_sub(TAIL_BYTES);
        self.tail.drain(..excess);
        self.lost += excess as u64;
    }

    /// Writes the end, and returns how many bytes were not kept.
    pub(super) fn close(&mut self) -> u64 {
        let Some(mut file) = self.file.take() else { return self.lost };
        if self.write_tail(&mut file).is_err() {
            self.lost += self.tail.len() as u64;
        }
        self.lost
    }

    fn write_tail(&mut self, file: &mut File) -> io::Result<()> {
        if self.lost > 0 {
            let gap = format!("\n[… {} bytes were not kept …]\n", self.lost);
            file.write_all(gap.as_bytes())?;
        }
        file.write_all(self.tail.make_contiguous())
    }
}
