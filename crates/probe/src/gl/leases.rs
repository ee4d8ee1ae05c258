//! Draws that were made in advance, which the quick path uses up.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicPtr, AtomicU32, AtomicU64};
use std::{mem, ptr};

use gputime_trace::{Nanos, SizeClass};
use smallvec::SmallVec;

use super::programs::Share;
use crate::catalog::Site;
use crate::sampler::{Dice, Draw, Rate};
use crate::session::Session;
use crate::stream::quick::MOST_AHEAD;

/// A lease that is used up before rates can have changed is followed by a longer one.
const QUICKLY_USED: Nanos = Nanos(20_000_000);
const LONGEST_LEASE: u32 = 16_384;

const SLOTS: usize = 512;

/// For each size of one program's commands, how many more are untimed. Only the context's thread
/// writes them.
pub struct Remaining(pub [AtomicU32; SizeClass::COUNT]);

struct Lease {
    site: &'static Site,
    /// What remained of it when its commands were last counted.
    left: u32,
    /// The draw of the command after its last, if that is timed.
    then: Option<Draw>,
    length: u32,
    granted: Nanos,
}

/// The leases of one program, or of one fixed operation.
struct Row {
    remaining: Box<Remaining>,
    leases: SmallVec<[Lease; 2]>,
}

#[derive(Default)]
struct Slot {
    program: AtomicU32,
    row: AtomicU32,
    remaining: AtomicPtr<Remaining>,
}

/// Lets the quick path go from one program's draws to another's. A lock would cost more than the
/// draws: it waits for the driver's write-combined stores. Only the context's thread writes it.
pub struct Switchboard {
    share: Arc<Share>,
    generation: AtomicU64,
    /// A bit for each slot whose row may have been used since it was counted.
    touched: [AtomicU64; SLOTS / 64],
    slots: [Slot; SLOTS],
}

impl Switchboard {
    #[inline(always)]
    pub fn switch(&self, program: u32) -> Option<*const Remaining> {
        let index = program as usize % SLOTS;
        let (slot, word) = (&self.slots[index], &self.touched[index / 64]);
        let is_known = program != 0 && slot.program.load(Relaxed) == program;
        (is_known && self.generation.load(Relaxed) == self.share.generation()).then(|| {
            word.store(word.load(Relaxed) | 1 << (index % 64), Relaxed);
            slot.remaining.load(Relaxed).cast_const()
        })
    }
}

pub struct Leases {
    rows: Vec<Row>,
    /// The row of the last command that took the long way.
    active: Option<usize>,
    board: Box<Switchboard>,
}

impl Leases {
    pub fn new(share: Arc<Share>) -> Self {
        let (generation, touched) = Default::default();
        let board = Switchboard {
            share,
            generation,
            touched,
            slots: std::array::from_fn(|_| Slot::default()),
        };
        Self { rows: Vec::new(), active: None, board: Box::new(board) }
    }

    pub fn new_row(&mut self) -> usize {
        let remaining = Box::new(Remaining([const { AtomicU32::new(0) }; SizeClass::COUNT]));
        self.rows.push(Row { remaining, leases: SmallVec::new() });
        self.rows.len() - 1
    }

    /// Gives what has been used of each lease. Unless `is_closed`, the quick path may be in use.
    pub fn settle(&mut self, is_closed: bool, mut count: impl FnMut(&'static Site, u64)) {
        let mut settle_row = |row: usize| {
            let Row { remaining, leases } = &mut self.rows[row];
            for Lease { site, left, .. } in leases {
                let now = remaining.0[site.record.size.index()].load(Relaxed);
                if let used @ 1.. = mem::replace(left, now) - now {
                    count(site, used.into());
                }
            }
        };
        self.active.into_iter().for_each(&mut settle_row);
        for (word, slots) in self.board.touched.iter().zip(self.board.slots.chunks(64)) {
            let mut bits = word.load(Relaxed);
            if is_closed && bits != 0 {
                word.store(0, Relaxed);
            }
            while bits != 0 {
                settle_row(slots[bits.trailing_zeros() as usize].row.load(Relaxed) as usize);
                bits &= bits - 1;
            }
        }
        self.active = self.active.filter(|_| !is_closed);
    }

    /// Whether to time a command. Later ones of its site are drawn with it. It must be settled.
    pub fn draw(
        &mut self,
        session: &Session,
        row: usize,
        (site, rate): (&'static Site, &Rate),
        dice: &mut Dice,
    ) -> Option<Draw> {
        self.active = Some(row);
        let Row { remaining, leases } = &mut self.rows[row];
        let index =
            leases.iter().position(|lease| ptr::eq(lease.site, site)).unwrap_or_else(|| {
                leases.push(Lease { site, left: 0, then: None, length: 0, granted: Nanos(0) });
                leases.len() - 1
            });
        let lease = &mut leases[index];
        if lease.left == 0 && lease.then.is_none() {
            let now = session.now();
            let was_quick = now.since(mem::replace(&mut lease.granted, now)) < QUICKLY_USED;
            let most = if was_quick { 2 * lease.length } else { lease.length / 2 };
            lease.length = most.clamp(MOST_AHEAD, LONGEST_LEASE);
            (lease.left, lease.then) = dice.roll_ahead(rate, lease.length);
        }
        let draw = if lease.left == 0 { lease.then.take() } else { None };
        lease.left = lease.left.saturating_sub(1);
        remaining.0[site.record.size.index()].store(lease.left, Relaxed);
        draw
    }

    /// For draws that were made against other rates. It must be settled.
    pub fn revoke(&mut self) {
        for Row { remaining, leases } in &mut self.rows {
            leases
                .drain(..)
                .for_each(|lease| remaining.0[lease.site.record.size.index()].store(0, Relaxed));
        }
    }

    pub fn remaining(&self, row: usize) -> *const Remaining {
        &raw const *self.rows[row].remaining
    }

    pub fn board(&self) -> *const Switchboard {
        &raw const *self.board
    }

    /// The row holds a program's draws, as of a generation of the shared programs. It must be settled.
    pub fn connect(&mut self, program: u32, row: usize, generation: u64) {
        let board = &self.board;
        if board.generation.load(Relaxed) != generation {
            board.slots.iter().for_each(|slot| slot.program.store(0, Relaxed));
            board.generation.store(generation, Relaxed);
        }
        let slot = &board.slots[program as usize % SLOTS];
        slot.program.store(program, Relaxed);
        slot.row.store(row as u32, Relaxed);
        slot.remaining.store(self.remaining(row).cast_mut(), Relaxed);
    }
}
