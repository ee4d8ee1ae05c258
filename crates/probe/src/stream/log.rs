//! What one thread did, in order. Writing an entry takes no lock.

use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use gputime_trace::{HostCall, Nanos, Thread};
use rtrb::{Consumer, Producer, RingBuffer};

use super::context::StreamInfo;
use super::graphs::Plan;
use super::marker::Marker;
use super::opencl::QueueRow;
use super::quick::{Snapshot, Table};
use super::ranges::Label;

use super::sites::StreamSite;
use crate::bindings::KeptSet;
use crate::frames::Moment;
use crate::sampler::Rate;
use crate::session::Session;
use crate::stacks::Taken;

/// A ring that fills is followed by a larger one.
const FIRST_RING: usize = 256;
const LARGEST_RING: usize = 1 << 16;

/// Bounds memory when the collector is held up, as by a stalled disk.
const MAX_ENTRIES: usize = 1 << 23;
static ENTRIES: AtomicUsize = AtomicUsize::new(0);

/// The most that one call writes, and the entry that leads to the next ring.
const ROOM_FOR_A_CALL: usize = 20;

#[derive(Clone, Copy)]
pub enum AnyStream {
    /// Of CUDA or HIP.
    Compute(&'static StreamInfo),
    OpenCl(&'static QueueRow),
}

pub enum Entry {
    /// These four hold until the next of their kind.
    Time(Nanos),
    Moment(Moment),
    Stream(AnyStream),
    Label(Option<Arc<Label>>),
    /// These two are of the command that follows, the second only if it has a row.
    Bytes(u64),
    Invocations(u64),
    Command(&'static StreamSite),
    Graph(Arc<Plan>),
    /// Of the call that the next `Timed`, `Traced` or `Repeated` is for.
    Stack(Taken),
    /// These two are of the command or graph before: its markers, or CUPTI's number for the call.
    Timed(Marker),
    Traced(u32),
    /// What the kernel before had bound.
    Arguments(KeptSet),
    /// From now on, the counter with this index counts commands like the one before.
    Bind(u16),
    /// The counters, as they stood before the entries that follow.
    Counted(Box<Snapshot>),
    /// A command like a counter's, that CUPTI times and the counter does not count.
    Repeated {
        counter: u16,
        correlation: u32,
        time: Nanos,
    },
    /// A call that has just returned.
    Host(HostCall, Nanos),
    /// All that the stream, or every stream, was given before that call has finished.
    Finished {
        every_stream: bool,
        /// The total of the counters.
        counted: u64,
    },
    Next(Box<Ring>),
}

pub struct Ring(Consumer<Entry>);

impl Drop for Ring {
    fn drop(&mut self) {
        ENTRIES.fetch_sub(self.0.buffer().capacity(), Relaxed);
    }
}

fn new_ring(capacity: usize) -> (Producer<Entry>, Ring) {
    ENTRIES.fetch_add(capacity, Relaxed);
    let (producer, consumer) = RingBuffer::new(capacity);
    (producer, Ring(consumer))
}

pub struct Writer {
    ring: Producer<Entry>,
    /// At least this much is free. Asking the ring would read the collector's cache line.
    room: usize,
}

pub struct Reader {
    pub thread: Thread,
    pub table: Arc<Table>,
    ring: Ring,
}

pub fn open(thread: Thread, table: Arc<Table>) -> (Writer, Reader) {
    let (producer, ring) = new_ring(FIRST_RING);
    (Writer { ring: producer, room: FIRST_RING }, Reader { thread, table, ring })
}

impl Writer {
    /// Returns whether there is room for one call's entries.
    #[inline]
    pub fn reserve(&mut self) -> bool {
        self.room >= ROOM_FOR_A_CALL || self.make_room()
    }

    #[cold]
    fn make_room(&mut self) -> bool {
        self.room = self.ring.slots();
        if self.room < ROOM_FOR_A_CALL && ENTRIES.load(Relaxed) < MAX_ENTRIES {
            let capacity = (self.ring.buffer().capacity() * 2).min(LARGEST_RING);
            let (producer, ring) = new_ring(capacity);
            self.push(Entry::Next(Box::new(ring)));
            (self.ring, self.room) = (producer, capacity);
        }
        self.room >= ROOM_FOR_A_CALL
    }

    #[inline]
    pub fn push(&mut self, entry: Entry) {
        self.room -= 1;
        let _ = self.ring.push(entry);
    }

    /// Of a timed call that has returned, with its markers closed and its gate open.
    pub fn push_stack(&mut self, session: &Session, rate: &Rate) {
        session.stack_of_sample(rate).into_iter().for_each(|stack| self.push(Entry::Stack(stack)));
    }
}

impl Reader {
    /// Visits what has been written so far. Returns false once the thread has gone.
    pub fn drain(&mut self, mut visit: impl FnMut(Entry)) -> bool {
        loop {
            let consumer = &mut self.ring.0;
            let abandoned = consumer.is_abandoned();
            // The ring's own check does not order the last entries before it.
            std::sync::atomic::fence(std::sync::atomic::Ordering::Acquire);
            let mut next = None;
            for entry in consumer.read_chunk(consumer.slots()).into_iter().flatten() {
                match entry {
                    Entry::Next(ring) => next = Some(*ring),
                    entry => visit(entry),
                }
            }
            match next {
                Some(ring) => self.ring = ring,
                None => return !abandoned,
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use gputime_trace::ThreadId;

    use super::*;
    use crate::stream::quick::Counters;

    #[test]
    fn entries_come_once_and_in_order_through_ever_larger_rings() {
        const WRITTEN: u64 = 500_000;
        let (mut writer, mut reader) =
            open(Thread { id: ThreadId(1), name: String::new() }, Counters::new().table);
        let writing = std::thread::spawn(move || {
            for number in 0..WRITTEN {
                assert!(writer.reserve());
                writer.push(Entry::Bytes(number));
            }
        });
        let mut read = 0;
        while reader.drain(|entry| {
            assert!(matches!(entry, Entry::Bytes(number) if number == read));
            read += 1;
        }) {
            std::thread::sleep(std::time::Duration::from_micros(100));
        }
        writing.join().unwrap();
        assert_eq!(read, WRITTEN);
    }
}
