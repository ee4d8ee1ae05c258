//! The bytes round the records: the file's header and each chunk's.

pub const FILE_MAGIC: [u8; 8] = *b"gputime\0";
pub const FILE_HEADER_LEN: usize = FILE_MAGIC.len() + 4;

pub const CHUNK_MAGIC: [u8; 4] = *b"\xF7GTC";

/// The most that a chunk may hold, compressed or not. It bounds what a reader allocates.
pub const MAX_CHUNK_LEN: usize = 16 << 20;

const OPENS_SEGMENT: u32 = 1;

pub struct ChunkHeader {
    pub opens_segment: bool,
    pub stored_len: usize,
    pub raw_len: usize,
    checksum: u32,
}

impl ChunkHeader {
    pub const LEN: usize = 20;

    pub fn describing(opens_segment: bool, stored: &[u8], raw_len: usize) -> Self {
        let mut header = Self { opens_segment, stored_len: stored.len(), raw_len, checksum: 0 };
        header.checksum = header.checksum_with(stored);
        header
    }

    pub fn matches(&self, stored: &[u8]) -> bool {
        self.checksum == self.checksum_with(stored)
    }

    fn checksum_with(&self, stored: &[u8]) -> u32 {
        let mut hasher = crc32fast::Hasher::new();
        hasher.update(self.words()[..4].as_flattened());
        hasher.update(stored);
        hasher.finalize()
    }

    pub fn words(&self) -> [[u8; 4]; 5] {
        let flags = if self.opens_segment { OPENS_SEGMENT } else { 0 };
        [
            CHUNK_MAGIC,
            flags.to_le_bytes(),
            (self.stored_len as u32).to_le_bytes(),
            (self.raw_len as u32).to_le_bytes(),
            self.checksum.to_le_bytes(),
        ]
    }

    pub fn parse(words: [[u8; 4]; 5]) -> Option<Self> {
        let [_, flags, stored_len, raw_len, checksum] = words.map(u32::from_le_bytes);
        let (stored_len, raw_len) = (stored_len as usize, raw_len as usize);
        let plausible = words[0] == CHUNK_MAGIC
            && flags <= OPENS_SEGMENT
            && stored_len.max(raw_len) <= MAX_CHUNK_LEN;
        plausible.then_some(Self { opens_segment: flags != 0, stored_len, raw_len, checksum })
    }
}
