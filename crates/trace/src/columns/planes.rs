//! Columns as bytes: the lowest byte of every number, then the next, as far as any has one.

use std::mem;

use super::{COLUMNS, Column, Side};

/// In one chunk. Zeroes take no room, so this bounds what a reader allocates.
pub const MAX_NUMBERS: usize = 1 << 20;

/// The numbers that have been taken out of records.
#[derive(Default)]
pub struct Gathered([Vec<u64>; COLUMNS]);

impl Gathered {
    pub fn counts(&self) -> [usize; COLUMNS] {
        self.0.each_ref().map(Vec::len)
    }

    pub fn truncate(&mut self, counts: [usize; COLUMNS]) {
        self.0.iter_mut().zip(counts).for_each(|(numbers, count)| numbers.truncate(count));
    }

    /// Appends them to `raw`, and returns where each plane starts.
    pub fn pack(&self, raw: &mut Vec<u8>) -> Vec<usize> {
        let mut starts = Vec::new();
        let shapes = self.0.each_ref().map(|numbers| {
            let bits = u64::BITS - numbers.iter().fold(0, |all, it| all | it).leading_zeros();
            (numbers.len(), bits.div_ceil(8) as u8)
        });
        *raw = postcard::to_extend(&shapes, mem::take(raw)).expect("numbers can be encoded");
        for (numbers, (_, width)) in self.0.iter().zip(shapes) {
            for plane in 0..width {
                starts.push(raw.len());
                raw.extend(numbers.iter().map(|number| (number >> (8 * plane)) as u8));
            }
        }
        starts
    }
}

impl Side for Gathered {
    fn exchange(&mut self, column: Column, value: &mut u64, predicted: Option<u64>) -> u64 {
        let zigzag = |off: u64| (off << 1) ^ ((off as i64 >> 63) as u64);
        let stored = predicted.map_or(*value, |predicted| zigzag(value.wrapping_sub(predicted)));
        self.0[column as usize].push(stored);
        mem::take(value)
    }

    fn open<T: Clone>(&mut self, list: &mut Vec<T>, _: Column, _: T) {
        self.exchange(Column::Length, &mut (list.len() as u64), None);
    }

    fn close<T>(&mut self, list: &mut Vec<T>) {
        list.clear();
    }
}

/// The numbers that have yet to be put back into records.
#[derive(Default)]
pub struct Unpacked {
    numbers: Vec<u64>,
    next: [usize; COLUMNS],
    ends: [usize; COLUMNS],
    ran_out: bool,
}

impl Unpacked {
    /// Reads what [`Gathered::pack`] wrote, into the memory of the chunk before.
    pub fn read(self, bytes: &[u8]) -> Option<Self> {
        let (shapes, mut bytes) = postcard::take_from_bytes::<[(u32, u8); COLUMNS]>(bytes).ok()?;
        let mut new = Self { numbers: self.numbers, ..Self::default() };
        new.numbers.clear();
        for (column, (count, width)) in shapes.into_iter().enumerate() {
            let start = new.numbers.len();
            let end =
                Some(start + count as usize).filter(|&end| end <= MAX_NUMBERS && width <= 8)?;
            (new.next[column], new.ends[column]) = (start, end);
            new.numbers.resize(end, 0);
            for plane in 0..width {
                let plane_bytes = bytes.split_off(..count as usize)?;
                for (number, &byte) in new.numbers[start..].iter_mut().zip(plane_bytes) {
                    *number |= u64::from(byte) << (8 * plane);
                }
            }
        }
        Some(new)
    }

    /// Whether every number that was asked for was there. Asking once is quicker than for each.
    pub fn sufficed(&self) -> bool {
        !self.ran_out
            && self.next.iter().zip(&self.ends).fold(true, |all, (at, end)| all & (at <= end))
    }
}

impl Side for Unpacked {
    #[inline]
    fn exchange(&mut self, column: Column, value: &mut u64, predicted: Option<u64>) -> u64 {
        let next = self.next[column as usize];
        self.next[column as usize] = next + 1;
        let stored = self.numbers.get(next).copied().unwrap_or(0);
        let off = (stored >> 1) ^ (stored & 1).wrapping_neg();
        *value = predicted.map_or(stored, |predicted| predicted.wrapping_add(off));
        *value
    }

    fn open<T: Clone>(&mut self, list: &mut Vec<T>, items: Column, blank: T) {
        let length = self.exchange(Column::Length, &mut 0, None) as usize;
        let left = self.ends[items as usize].saturating_sub(self.next[items as usize]);
        self.ran_out |= length > left;
        *list = vec![blank; length.min(left)];
    }

    fn close<T>(&mut self, _: &mut Vec<T>) {}
}
