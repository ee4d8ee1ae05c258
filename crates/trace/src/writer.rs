//! Turns records into the bytes of a trace file. The caller does the writing.

use std::io;

use crate::chunk::{ChunkHeader, FILE_MAGIC, MAX_CHUNK_LEN};
use crate::{FORMAT_VERSION, Process, Record};

const TARGET_CHUNK_LEN: usize = 1 << 20;
const COMPRESSION_LEVEL: i32 = 1;

/// The bytes with which every file starts.
pub fn file_header() -> Vec<u8> {
    [&FILE_MAGIC[..], &FORMAT_VERSION.to_le_bytes()].concat()
}

pub struct Encoder {
    compressor: zstd::bulk::Compressor<'static>,
    raw: Vec<u8>,
    raw_opens_segment: bool,
    chunks: Vec<u8>,
}

impl Encoder {
    pub fn new() -> io::Result<Self> {
        Ok(Self {
            compressor: zstd::bulk::Compressor::new(COMPRESSION_LEVEL)?,
            raw: Vec::new(),
            raw_opens_segment: false,
            chunks: Vec::new(),
        })
    }

    /// Adds a record. A [`Process`] opens a new segment.
    pub fn push(&mut self, record: &Record) -> io::Result<()> {
        if matches!(record, Record::Process(Process { .. })) {
            self.close_chunk()?;
            self.raw_opens_segment = true;
        }
        let start = self.raw.len();
        self.raw =
            postcard::to_extend(record, std::mem::take(&mut self.raw)).map_err(io::Error::other)?;
        if self.raw.len() > MAX_CHUNK_LEN / 2 {
            self.raw.truncate(start);
            return Err(io::Error::other("a record is too large for a chunk"));
        }
        if self.raw.len() >= TARGET_CHUNK_LEN {
            self.close_chunk()?;
        }
        Ok(())
    }

    /// Returns whole chunks that hold every record added since the last call.
    pub fn take(&mut self) -> io::Result<Vec<u8>> {
        self.close_chunk()?;
        Ok(std::mem::take(&mut self.chunks))
    }

    fn close_chunk(&mut self) -> io::Result<()> {
        if self.raw.is_empty() {
            return Ok(());
        }
        let stored = self.compressor.compress(&self.raw)?;
        let header = ChunkHeader::describing(self.raw_opens_segment, &stored, self.raw.len());
        self.chunks.extend_from_slice(header.words().as_flattened());
        self.chunks.extend_from_slice(&stored);
        self.raw.clear();
        self.raw_opens_segment = false;
        Ok(())
    }
}
