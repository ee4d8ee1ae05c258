//! Turns records into the bytes of a trace file. The caller does the writing.

use std::{io, mem};

use crate::chunk::{ChunkHeader, FILE_MAGIC, MAX_CHUNK_LEN};
use crate::columns::{Columns, Gathered, MAX_NUMBERS};
use crate::{FORMAT_VERSION, Process, Record};

const TARGET_RECORDS_LEN: usize = 1 << 20;
const TARGET_NUMBERS: usize = 1 << 16;
const LEAST_FRAME_LEN: usize = 512;
const COMPRESSION_LEVEL: i32 = 1;

/// The bytes with which every file starts.
pub fn file_header() -> Vec<u8> {
    [&FILE_MAGIC[..], &FORMAT_VERSION.to_le_bytes()].concat()
}

/// Whether a segment of this many stored bytes should give way to a new one.
pub fn is_segment_full(bytes: usize, keys: usize, labels_and_bound_keys: usize) -> bool {
    // The next one defines its keys again, which must stay a small part of the file.
    let most_bytes = (4 << 20).max(400 * keys);
    // These bound the writer's memory where labels or bindings never repeat.
    bytes > most_bytes || keys > 250_000 || labels_and_bound_keys > 50_000
}

pub struct Encoder {
    compressor: zstd::bulk::Compressor<'static>,
    records: Vec<u8>,
    columns: Box<Columns<Gathered>>,
    opens_segment: bool,
    chunks: Vec<u8>,
}

impl Encoder {
    pub fn new() -> io::Result<Self> {
        Ok(Self {
            compressor: zstd::bulk::Compressor::new(COMPRESSION_LEVEL)?,
            records: Vec::new(),
            columns: Box::new(Columns::new(Gathered::default())),
            opens_segment: false,
            chunks: Vec::new(),
        })
    }

    /// Adds a record. A [`Process`] opens a new segment.
    pub fn push(&mut self, record: &Record) -> io::Result<()> {
        if matches!(record, Record::Process(Process { .. })) {
            self.close_chunk()?;
            self.opens_segment = true;
        }
        let (start, mut record) = (self.records.len(), record.clone());
        let counts = self.columns.side.counts();
        self.columns.take_from(&mut record);
        self.records =
            postcard::to_extend(&record, mem::take(&mut self.records)).map_err(io::Error::other)?;
        let numbers: usize = self.columns.side.counts().iter().sum();
        if self.records.len() > MAX_CHUNK_LEN / 4 || numbers > MAX_NUMBERS {
            self.records.truncate(start);
            self.columns.side.truncate(counts);
            // Its numbers have gone into the predictions.
            self.close_chunk()?;
            return Err(io::Error::other("a record is too large for a chunk"));
        }
        if self.records.len() >= TARGET_RECORDS_LEN || numbers >= TARGET_NUMBERS {
            self.close_chunk()?;
        }
        Ok(())
    }

    /// Returns whole chunks that hold every record added since the last call.
    pub fn take(&mut self) -> io::Result<Vec<u8>> {
        self.close_chunk()?;
        Ok(mem::take(&mut self.chunks))
    }

    fn close_chunk(&mut self) -> io::Result<()> {
        let columns = mem::replace(&mut *self.columns, Columns::new(Gathered::default()));
        if self.records.is_empty() {
            return Ok(());
        }
        let mut raw = [&(self.records.len() as u32).to_le_bytes(), &self.records[..]].concat();
        let planes = columns.side.pack(&mut raw);
        // Planes differ in which bytes are common, so each that is large gets a frame of its own.
        let (mut stored, mut start) = (Vec::new(), 0);
        for end in planes.into_iter().chain([raw.len()]) {
            if end - start >= LEAST_FRAME_LEN || end == raw.len() {
                stored.append(&mut self.compressor.compress(&raw[start..end])?);
                start = end;
            }
        }
        let header = ChunkHeader::describing(self.opens_segment, &stored, raw.len());
        self.chunks.extend_from_slice(header.words().as_flattened());
        self.chunks.extend_from_slice(&stored);
        self.records.clear();
        self.opens_segment = false;
        Ok(())
    }
}
