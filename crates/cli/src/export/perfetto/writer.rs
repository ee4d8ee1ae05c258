//! One sequence of packets, with its ids and interned strings.

use std::io::{self, Write};

use prost::Message;
use rustc_hash::FxHashMap;

use super::proto::*;
use crate::print::inert;

/// Perfetto's times are signed, so none may pass this.
const LATEST_NS: u64 = i64::MAX as u64;

#[derive(Clone, Copy)]
pub enum Table {
    Categories,
    EventNames,
    ArgumentNames,
    ArgumentValues,
}

pub struct Writer<'a> {
    out: &'a mut dyn Write,
    /// The next one. It gathers the strings that are new.
    packet: TracePacket,
    encoded: Vec<u8>,
    tables: [FxHashMap<String, u64>; 4],
    last_id: u64,
    pub slices: u64,
}

impl<'a> Writer<'a> {
    /// Ids start from `seed`, to stay clear of those of any trace that this one is joined to.
    pub fn new(out: &'a mut dyn Write, seed: u64) -> Self {
        // These widths take 4 and 6 bytes.
        let (sequence_id, last_id) = ((seed >> 37) as u32 | 1 << 27, seed % (1 << 41));
        let packet = TracePacket { sequence_id, ..TracePacket::default() };
        Self { out, packet, encoded: Vec::new(), tables: Default::default(), last_id, slices: 0 }
    }

    /// For a track or a flow.
    pub fn new_id(&mut self) -> u64 {
        self.last_id += 1;
        self.last_id
    }

    /// Every id from [`Self::intern`] becomes void.
    pub fn forget_strings(&mut self) -> io::Result<()> {
        self.tables.iter_mut().for_each(FxHashMap::clear);
        self.send(STATE_CLEARED)
    }

    /// Control codes are spelled out: a NUL would split a cell of the processor's answers.
    pub fn intern(&mut self, table: Table, text: &str) -> u64 {
        let ids = &mut self.tables[table as usize];
        if let Some(&iid) = ids.get(text) {
            return iid;
        }
        let iid = ids.len() as u64 + 1;
        ids.insert(text.to_owned(), iid);
        let new = self.packet.interned_data.get_or_insert_default();
        let list = match table {
            Table::Categories => &mut new.categories,
            Table::EventNames => &mut new.event_names,
            Table::ArgumentNames => &mut new.annotation_names,
            Table::ArgumentValues => &mut new.annotation_values,
        };
        list.push(Interned { iid, text: inert(text) });
        iid
    }

    /// The start of an event.
    pub fn named(&mut self, category: &str, name: &str) -> TrackEvent {
        let category_iid = self.intern(Table::Categories, category);
        let name_iid = self.intern(Table::EventNames, name);
        TrackEvent { category_iid, name_iid, ..TrackEvent::default() }
    }

    pub fn argument(&mut self, name: &str, value: impl Into<Option<Value>>) -> DebugAnnotation {
        let name_iid = self.intern(Table::ArgumentNames, name);
        DebugAnnotation { name_iid, value: value.into(), dict_entries: Vec::new() }
    }

    pub fn text_argument(&mut self, name: &str, text: &str) -> DebugAnnotation {
        let iid = self.intern(Table::ArgumentValues, text);
        self.argument(name, Value::Text(iid))
    }

    pub fn clocks(&mut self, boot_ns: u64, unix_ns: u64) -> io::Result<()> {
        let clock = |(clock_id, ns): (u32, u64)| Clock { clock_id, timestamp: ns.min(LATEST_NS) };
        let clocks = [(BOOTTIME, boot_ns), (REALTIME, unix_ns)].map(clock).into();
        self.packet.clock_snapshot = Some(Box::new(ClockSnapshot { clocks }));
        self.send(0)
    }

    /// Returns the track's id.
    pub fn track(&mut self, track: TrackDescriptor) -> io::Result<u64> {
        let (uuid, name) = (self.new_id(), inert(&track.name));
        self.packet.track_descriptor = Some(Box::new(TrackDescriptor { uuid, name, ..track }));
        self.send(0).map(|()| uuid)
    }

    /// `shared` is an encoded event with further fields.
    pub fn event(&mut self, ns: u64, event: &TrackEvent, shared: &[u8]) -> io::Result<()> {
        let is_slice = matches!(event.kind, SLICE_BEGIN | INSTANT);
        self.slices += u64::from(is_slice);
        self.packet.timestamp = Some(ns.min(LATEST_NS));
        self.packet.track_event.extend_from_slice(shared);
        event.encode(&mut self.packet.track_event)?;
        self.send(if is_slice { NEEDS_STATE } else { 0 })
    }

    pub fn end_slice(&mut self, ns: u64, track_uuid: u64) -> io::Result<()> {
        self.event(ns, &TrackEvent { kind: SLICE_END, track_uuid, ..TrackEvent::default() }, &[])
    }

    pub fn counter_value(&mut self, ns: u64, track_uuid: u64, value: f64) -> io::Result<()> {
        let counter_value = Some(value);
        let event = TrackEvent { kind: COUNTER, track_uuid, counter_value, ..Default::default() };
        self.event(ns, &event, &[])
    }

    fn send(&mut self, flags: u32) -> io::Result<()> {
        let Self { packet, encoded, .. } = self;
        packet.sequence_flags = flags;
        encoded.clear();
        prost::encoding::message::encode(PACKET_FIELD, packet, encoded);
        let sequence_id = packet.sequence_id;
        packet.clear();
        packet.sequence_id = sequence_id;
        self.out.write_all(encoded)
    }
}
