//! Counts a command that its thread has given before, in a few cache lines.
//!
//! Between two launches a Python program leaves nothing of ours in the caches, so every line and
//! page that a hook touches costs the run. A thread's table has a counter for each command that it
//! repeats, under a hash of all that decides the command's row. The log says what a counter means.

use std::cell::Cell;
use std::ptr;
use std::sync::Arc;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicU32, AtomicU64};

use gputime_measure::stream::{Command, End, Kernel, Shape, Stream, Transfer};

use super::runtime::Slot;

use super::thread::Inside;
use crate::sampler::Draw;

pub const COUNTERS: usize = 512;

/// With more in use, searches grow long, and the table is emptied.
const MAX_BOUND: usize = COUNTERS * 3 / 4;

/// Unless samples are rare, draws are made this far ahead at most, so that a new rate soon takes effect.
pub const MOST_AHEAD: u32 = 256;

/// Rises whenever threads must look again at the frame, their handles, or the like.
static EPOCH: AtomicU64 = AtomicU64::new(1);

/// How often memory has been given back, so that its addresses may be of another kind.
static FREES: AtomicU64 = AtomicU64::new(0);

pub fn note_free() {
    FREES.fetch_add(1, Relaxed);
}

pub fn epoch() -> u64 {
    EPOCH.load(Acquire)
}

pub fn advance_epoch() {
    EPOCH.fetch_add(1, AcqRel);
}

/// Only its thread writes it.
#[derive(Default)]
#[repr(C, align(16))]
struct Counter {
    /// Zero while it is free.
    key: AtomicU64,
    /// It is never reset, and it wraps.
    count: AtomicU32,
    /// Commands are untimed until the count is this.
    until: AtomicU32,
}

#[repr(C)]
pub struct Table {
    total: AtomicU64,
    counters: [Counter; COUNTERS],
}

/// Some counters as they stood at one time.
pub struct Snapshot {
    /// Of all the counters.
    pub total: u64,
    pub counts: Vec<(u16, u32)>,
}

impl Table {
    pub fn total(&self) -> u64 {
        self.total.load(Acquire)
    }

    pub fn snapshot(&self, indices: impl Iterator<Item = u16>) -> Snapshot {
        let total = self.total();
        let read = |index| (index, self.counters[usize::from(index)].count.load(Acquire));
        Snapshot { total, counts: indices.map(read).collect() }
    }

    /// The counter that has the key, or else the free one where it would go.
    #[inline(always)]
    fn search(&self, key: u64) -> Result<usize, usize> {
        let mut index = (key >> 32) as usize % COUNTERS;
        loop {
            match self.counters[index].key.load(Relaxed) {
                0 => return Err(index),
                found if found == key => return Ok(index),
                _ => index = (index + 1) % COUNTERS,
            }
        }
    }
}

/// All that the quick path needs of its thread.
pub struct Local {
    /// The table may be used while this is the epoch.
    epoch: Cell<u64>,
    table: Cell<*const Table>,
    /// A hash of the open ranges.
    label: Cell<u64>,
}

impl Local {
    pub const fn new() -> Self {
        Self { epoch: Cell::new(0), table: Cell::new(ptr::null()), label: Cell::new(0) }
    }

    pub fn label(&self) -> u64 {
        self.label.get()
    }

    pub fn set_label(&self, hash: u64) {
        self.label.set(hash);
    }

    pub fn close(&self) {
        self.epoch.set(0);
    }

    /// `None` for a command that must always take the long way.
    #[inline(always)]
    pub fn key(&self, api: &Slot, stream: Stream, command: &Command) -> Option<u64> {
        let what = match *command {
            Command::Kernel(Kernel::Either(_), _) => return None,
            Command::Kernel(kernel, Shape { grid: [x, y, z], block: [i, j, k], shared_bytes }) => {
                [kernel.handle().0 as u64, pair(x, y), pair(z, i), pair(j, k), shared_bytes.into()]
            }
            Command::Fill { bytes } => [1, bytes, 0, 0, 0],
            Command::Copy(Transfer { from, to, bytes }) => {
                [2, bytes, region(from)?, region(to)?, 0]
            }
        };
        let context = if stream.is_implicit() { api.current_context()? } else { 0 };
        let api = (ptr::from_ref(api).addr() as u64) << 16;
        let [a, b, c, d, e] = what;
        let what = mix::<1>(a, b) ^ mix::<2>(c, d);
        Some(mix::<3>(what ^ self.label.get(), mix::<0>(stream.0 as u64, context ^ api) ^ e) | 1)
    }

    /// From the numbers that say where a command goes, what it is, and its size.
    #[inline(always)]
    pub fn key_of_pairs(
        &self,
        [queue, what]: [u64; 2],
        pairs: impl Iterator<Item = [u64; 2]>,
    ) -> u64 {
        let start = mix::<0>(queue ^ self.label.get(), what);
        pairs.fold(start, |key, [a, b]| mix::<1>(key ^ a, b)) | 1
    }
}

#[inline(always)]
fn pair(low: u32, high: u32) -> u64 {
    u64::from(low) | u64::from(high) << 32
}

/// A number for the kind of memory at one end of a copy.
#[inline(always)]
fn region(end: End) -> Option<u64> {
    /// Drivers never put two kinds of memory in one such aligned range of addresses.
    const RANGE_BITS: u32 = 16;
    match end {
        End::Device => Some(0),
        End::OtherDevice => Some(1),
        End::Host(_) => Some(2),
        End::Anywhere(address) => Some(mix::<0>(address as u64 >> RANGE_BITS, FREES.load(Relaxed))),
        End::Various => None,
    }
}

/// Folds a wide product, as the best quick hashes do. The constants are digits of pi.
#[inline(always)]
fn mix<const ROUND: usize>(a: u64, b: u64) -> u64 {
    const SALTS: [[u64; 2]; 4] = [
        [0x243f_6a88_85a3_08d3, 0x1319_8a2e_0370_7344],
        [0xa409_3822_299f_31d0, 0x082e_fa98_ec4e_6c89],
        [0x4528_21e6_38d0_1377, 0xbe54_66cf_34e9_0c6c],
        [0xc0ac_29b7_c97c_50dd, 0x3f84_d5b5_b547_0917],
    ];
    let product = u128::from(a ^ SALTS[ROUND][0]) * u128::from(b ^ SALTS[ROUND][1]);
    product as u64 ^ (product >> 64) as u64
}

/// A command that has a counter.
pub struct Hit {
    pub inside: Inside,
    table: *const Table,
    pub index: usize,
}

impl Hit {
    #[inline(always)]
    pub fn find(key: impl FnOnce(&Local) -> Option<u64>) -> Option<Self> {
        let inside = Inside::enter_if_known()?;
        let local = inside.quick();
        if local.epoch.get() != epoch() {
            return None;
        }
        let table = local.table.get();
        // SAFETY: the epoch is zero unless the table is this thread's live one.
        let index = unsafe { &*table }.search(key(local)?).ok()?;
        Some(Self { inside, table, index })
    }

    #[inline(always)]
    fn parts(&self) -> (&'static Table, &'static Counter) {
        // SAFETY: the table belongs to the thread's state, and is used only while `inside` holds it.
        let table = unsafe { &*self.table };
        (table, &table.counters[self.index % COUNTERS])
    }

    #[inline(always)]
    pub fn is_untimed(&self) -> bool {
        let (_, counter) = self.parts();
        counter.count.load(Relaxed) != counter.until.load(Relaxed)
    }

    /// Raises the counter when it is called.
    #[inline(always)]
    pub fn counter(&self) -> impl FnOnce() + use<> {
        let (table, counter) = self.parts();
        move || {
            counter.count.store(counter.count.load(Relaxed).wrapping_add(1), Release);
            table.total.store(table.total.load(Relaxed) + 1, Release);
        }
    }
}

/// A thread's table, as the long way sees it.
pub struct Counters {
    pub table: Arc<Table>,
    bound: Vec<u16>,
    /// For each counter, the draw of the command that follows its untimed ones, if that is timed.
    then: Vec<Option<Draw>>,
}

impl Counters {
    pub fn new() -> Self {
        let counters = std::array::from_fn(|_| Counter::default());
        let table = Arc::new(Table { total: AtomicU64::new(0), counters });
        Self { table, bound: Vec::new(), then: vec![None; COUNTERS] }
    }

    pub fn open(&self, local: &Local, epoch: u64) {
        local.table.set(Arc::as_ptr(&self.table));
        local.epoch.set(epoch);
    }

    pub fn snapshot(&self) -> Snapshot {
        self.table.snapshot(self.bound.iter().copied())
    }

    pub fn is_full(&self) -> bool {
        self.bound.len() >= MAX_BOUND
    }

    /// A snapshot must be in the log first. Draws have no memory, so unused ones can be dropped.
    pub fn clear(&mut self) {
        for index in self.bound.drain(..).map(usize::from) {
            self.table.counters[index].key.store(0, Relaxed);
            self.then[index] = None;
        }
    }

    /// The outcome of the next command's draw, if it was made in advance.
    pub fn take_draw(&mut self, key: u64) -> Option<Option<Draw>> {
        let index = self.table.search(key).ok()?;
        let Counter { count, until, .. } = &self.table.counters[index];
        if count.load(Relaxed) == until.load(Relaxed) {
            return self.then[index].take().map(Some);
        }
        until.store(until.load(Relaxed).wrapping_sub(1), Relaxed);
        Some(None)
    }

    /// Sees that the key has a counter, and draws left. Returns the counter's index if it is new.
    pub fn arm(
        &mut self,
        key: u64,
        draw_ahead: impl FnOnce() -> (u32, Option<Draw>),
    ) -> Option<u16> {
        let found = self.table.search(key);
        let (Ok(index) | Err(index)) = found;
        let Counter { key: held, count, until } = &self.table.counters[index];
        let is_spent = count.load(Relaxed) == until.load(Relaxed) && self.then[index].is_none();
        if found.is_err() || is_spent {
            let (untimed, then) = draw_ahead();
            until.store(count.load(Relaxed).wrapping_add(untimed), Relaxed);
            self.then[index] = then;
        }
        held.store(key, Relaxed);
        self.bound.extend(found.err().map(|index| index as u16));
        found.err().map(|index| index as u16)
    }
}

#[cfg(test)]
mod tests {
    use gputime_measure::stream::Function;
    use gputime_trace::Api;
    use rustc_hash::FxHashSet;

    use super::*;

    #[test]
    fn launches_that_differ_in_one_small_number_have_different_keys() {
        let (api, local, mut keys) = (Slot::new(Api::Cuda), Local::new(), FxHashSet::default());
        for (field, step) in (0..10).flat_map(|field| (1..20_000).map(move |step| (field, step))) {
            let mut numbers = [1; 10];
            numbers[field] += step;
            let [function, stream, label, x, y, z, i, j, k, shared_bytes] = numbers;
            let kernel = Kernel::Handle(Function(function as usize * 64));
            let command =
                Command::Kernel(kernel, Shape { grid: [x, y, z], block: [i, j, k], shared_bytes });
            local.set_label(xxhash_rust::xxh3::xxh3_64(&label.to_le_bytes()));
            assert!(keys.insert(local.key(&api, Stream(stream as usize * 64), &command).unwrap()));
        }
    }
}
