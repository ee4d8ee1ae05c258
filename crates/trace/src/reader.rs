//! Streams the records of one file, stepping over damage.

use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom};
use std::mem;

use crate::allowance::{Allowance, MAX_DEFINITION_LEN, is_streamed};
use crate::chunk::{CHUNK_MAGIC, ChunkHeader, FILE_HEADER_LEN, FILE_MAGIC};
use crate::columns::{Columns, Unpacked};
use crate::{FORMAT_VERSION, Record, file_header};

/// Each false start can cost a whole chunk's read, so the search for a sound segment is bounded.
const MAX_BAD_CHUNKS: u32 = 256;

#[derive(Debug, thiserror::Error)]
pub enum ReadError {
    #[error(transparent)]
    Io(#[from] io::Error),
    #[error("it is not a gputime trace file, or its first bytes are damaged")]
    NotATrace,
    #[error(
        "it has format version {0} and this gputime reads up to {FORMAT_VERSION}; \
         open it with a newer gputime"
    )]
    Newer(u32),
    #[error("it holds a kind of record that this gputime lacks; open it with a newer gputime")]
    NewerRecord,
    #[error("it claims {0}, which no recording does; record it again")]
    TooLarge(&'static str),
}

/// How sound the part of a file read so far is.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Integrity {
    /// The last record was [`Record::End`], with no cut chunk after it.
    pub ended: bool,
    /// The offset of the first damaged chunk. The rest of each damaged segment was skipped.
    pub damaged_at: Option<u64>,
}

enum Chunk {
    Sound {
        opens_segment: bool,
    },
    /// The file ends inside it, as after a crash or while it is being written.
    Cut,
    Bad,
    EndOfFile,
}

pub struct Reader<R> {
    input: BufReader<R>,
    decompressor: zstd::bulk::Decompressor<'static>,
    stored: Vec<u8>,
    /// The chunk, up to the end of its records.
    raw: Vec<u8>,
    raw_position: usize,
    columns: Box<Columns<Unpacked>>,
    chunk_offset: u64,
    allowance: Allowance,
    in_segment: bool,
    bad_chunks: u32,
    integrity: Integrity,
    is_following: bool,
}

impl<R: Read + Seek> Reader<R> {
    /// A file cut within its header, as a full disk leaves it, reads as empty and not ended.
    pub fn new(input: R) -> Result<Self, ReadError> {
        let mut input = BufReader::with_capacity(64 << 10, input);
        let mut header = Vec::new();
        (&mut input).take(FILE_HEADER_LEN as u64).read_to_end(&mut header)?;
        if !file_header().starts_with(&header) {
            let version = header.strip_prefix(&FILE_MAGIC).and_then(|rest| rest.try_into().ok());
            return Err(match version.map(u32::from_le_bytes) {
                Some(version) if version > FORMAT_VERSION => ReadError::Newer(version),
                _ => ReadError::NotATrace,
            });
        }
        Ok(Self {
            input,
            decompressor: zstd::bulk::Decompressor::new()?,
            stored: Vec::new(),
            raw: Vec::new(),
            raw_position: 0,
            columns: Box::new(Columns::new(Unpacked::default())),
            chunk_offset: 0,
            allowance: Allowance::default(),
            in_segment: false,
            bad_chunks: 0,
            integrity: Integrity::default(),
            is_following: false,
        })
    }

    /// For a file that is still being written: a cut chunk is read again by the next call.
    pub fn following(self) -> Self {
        Self { is_following: true, ..self }
    }

    /// Nothing before this offset will be read again.
    pub fn position(&self) -> u64 {
        self.chunk_offset
    }

    pub fn integrity(&self) -> Integrity {
        self.integrity
    }

    /// An error of the kind `InvalidData` refuses the file, and holds a [`ReadError`].
    pub fn next_record(&mut self) -> io::Result<Option<Record>> {
        loop {
            if self.raw_position == self.raw.len() && !self.load_chunk()? {
                return Ok(None);
            }
            match self.decode() {
                Ok(None) => self.skip_segment(),
                decoded => {
                    return decoded.map_err(|why| io::Error::new(io::ErrorKind::InvalidData, why));
                }
            }
        }
    }

    /// `None` for bytes that are no record.
    fn decode(&mut self) -> Result<Option<Record>, ReadError> {
        let rest = &self.raw[self.raw_position..];
        // A list of empty texts takes 24 times its length, so it is stopped while it is read.
        let is_limited = rest.len() > MAX_DEFINITION_LEN && !starts_streamed_record(rest);
        let bytes = if is_limited { &rest[..MAX_DEFINITION_LEN] } else { rest };
        let (mut record, length) = match postcard::take_from_bytes::<Record>(bytes) {
            Ok((record, after)) => (record, bytes.len() - after.len()),
            Err(postcard::Error::DeserializeUnexpectedEnd) if is_limited => {
                return Err(ReadError::TooLarge("a definition of over 2 MiB"));
            }
            // Its checksum is right, so this is a variant that was added since.
            Err(postcard::Error::SerdeDeCustom) => return Err(ReadError::NewerRecord),
            Err(_) => return Ok(None),
        };
        if self.columns.fill(&mut record).is_none() {
            return Ok(None);
        }
        self.allowance.charge(&record, length, self.chunk_offset + self.stored.len() as u64)?;
        self.raw_position += length;
        self.integrity.ended = matches!(record, Record::End);
        Ok(Some(record))
    }

    /// Marks the current segment as damaged and passes over the rest of it. For callers that
    /// find its records inconsistent.
    pub fn skip_segment(&mut self) {
        self.integrity.damaged_at.get_or_insert(self.chunk_offset);
        self.raw_position = self.raw.len();
        self.in_segment = false;
    }

    fn load_chunk(&mut self) -> io::Result<bool> {
        // A chunk that runs past the end is damage only if something sound follows its start.
        let mut cut_at = None;
        while self.bad_chunks < MAX_BAD_CHUNKS {
            self.chunk_offset = self.input.stream_position()?;
            let chunk = self.read_chunk()?;
            self.raw_position = self.raw.len();
            match chunk {
                Chunk::EndOfFile => return Ok(false),
                Chunk::Cut if self.is_following => {
                    return self.input.seek(SeekFrom::Start(self.chunk_offset)).map(|_| false);
                }
                Chunk::Sound { opens_segment } => {
                    self.integrity.damaged_at = self.integrity.damaged_at.or(cut_at);
                    self.in_segment |= opens_segment;
                    if self.in_segment {
                        self.raw_position = size_of::<u32>();
                        return Ok(true);
                    }
                    self.skip_segment();
                    continue;
                }
                Chunk::Bad if cut_at.is_none() => self.skip_segment(),
                Chunk::Bad | Chunk::Cut => {
                    cut_at.get_or_insert(self.chunk_offset);
                    self.in_segment = false;
                    self.integrity.ended = false;
                }
            }
            self.bad_chunks += 1;
            self.seek_next_magic()?;
        }
        Ok(false)
    }

    fn read_chunk(&mut self) -> io::Result<Chunk> {
        if self.input.fill_buf()?.is_empty() {
            return Ok(Chunk::EndOfFile);
        }
        if !self.read_stored(ChunkHeader::LEN)? {
            return Ok(Chunk::Cut);
        }
        let words = self.stored.as_chunks().0.try_into().ok();
        let Some(header) = words.and_then(ChunkHeader::parse) else {
            return Ok(Chunk::Bad);
        };
        if !self.read_stored(header.stored_len)? {
            return Ok(Chunk::Cut);
        }
        self.raw.clear();
        self.raw.reserve_exact(header.raw_len);
        let sound = header.matches(&self.stored)
            && self.decompressor.decompress_to_buffer(&self.stored, &mut self.raw).is_ok()
            && self.raw.len() == header.raw_len
            && self.split_off_columns().is_some();
        Ok(if sound { Chunk::Sound { opens_segment: header.opens_segment } } else { Chunk::Bad })
    }

    fn split_off_columns(&mut self) -> Option<()> {
        let (length, rest) = self.raw.split_first_chunk()?;
        let columns = rest.get(u32::from_le_bytes(*length) as usize..)?;
        *self.columns = Columns::new(mem::take(&mut self.columns.side).read(columns)?);
        self.raw.truncate(self.raw.len() - columns.len());
        Some(())
    }

    fn read_stored(&mut self, len: usize) -> io::Result<bool> {
        self.stored.clear();
        Ok((&mut self.input).take(len as u64).read_to_end(&mut self.stored)? == len)
    }

    fn seek_next_magic(&mut self) -> io::Result<()> {
        self.input.seek(SeekFrom::Start(self.chunk_offset + 1))?;
        let mut window = [0; CHUNK_MAGIC.len()];
        for byte in (&mut self.input).bytes() {
            window.rotate_left(1);
            window[CHUNK_MAGIC.len() - 1] = byte?;
            if window == CHUNK_MAGIC {
                return self.input.seek_relative(-(CHUNK_MAGIC.len() as i64));
            }
        }
        Ok(())
    }
}

/// The first byte is the variant, and zeroes after it make an empty record of that variant.
fn starts_streamed_record(bytes: &[u8]) -> bool {
    let mut empty = [0; 64];
    empty[0] = bytes[0];
    postcard::from_bytes(&empty).is_ok_and(|record| is_streamed(&record))
}
