//! The fields that we use of the messages in Perfetto's `perfetto_trace.proto`.

use prost::{Message, Oneof};

/// The field of `Trace` that holds its packets.
pub const PACKET_FIELD: u32 = 1;

pub const STATE_CLEARED: u32 = 1;
pub const NEEDS_STATE: u32 = 2;

pub const SLICE_BEGIN: u32 = 1;
pub const SLICE_END: u32 = 2;
pub const INSTANT: u32 = 3;
pub const COUNTER: u32 = 4;

pub const REALTIME: u32 = 1;
pub const BOOTTIME: u32 = 6;

pub const EXPLICIT_ORDER: u32 = 3;

#[derive(Message)]
pub struct TracePacket {
    #[prost(message, optional, boxed, tag = "6")]
    pub clock_snapshot: Option<Box<ClockSnapshot>>,
    /// On the boot clock.
    #[prost(uint64, optional, tag = "8")]
    pub timestamp: Option<u64>,
    #[prost(uint32, tag = "10")]
    pub sequence_id: u32,
    /// Encoded [`TrackEvent`]s, which a reader merges into one.
    #[prost(bytes, tag = "11")]
    pub track_event: Vec<u8>,
    #[prost(message, optional, boxed, tag = "12")]
    pub interned_data: Option<Box<InternedData>>,
    #[prost(uint32, tag = "13")]
    pub sequence_flags: u32,
    #[prost(message, optional, boxed, tag = "60")]
    pub track_descriptor: Option<Box<TrackDescriptor>>,
}

#[derive(Message)]
pub struct ClockSnapshot {
    #[prost(message, repeated, tag = "1")]
    pub clocks: Vec<Clock>,
}

#[derive(Message)]
pub struct Clock {
    #[prost(uint32, tag = "1")]
    pub clock_id: u32,
    #[prost(uint64, required, tag = "2")]
    pub timestamp: u64,
}

#[derive(Message)]
pub struct TrackEvent {
    #[prost(uint64, tag = "3")]
    pub category_iid: u64,
    #[prost(message, repeated, tag = "4")]
    pub annotations: Vec<DebugAnnotation>,
    #[prost(uint32, tag = "9")]
    pub kind: u32,
    #[prost(uint64, tag = "10")]
    pub name_iid: u64,
    #[prost(uint64, tag = "11")]
    pub track_uuid: u64,
    #[prost(string, tag = "23")]
    pub name: String,
    #[prost(double, optional, tag = "44")]
    pub counter_value: Option<f64>,
    #[prost(fixed64, optional, tag = "47")]
    pub flow_id: Option<u64>,
    #[prost(fixed64, optional, tag = "48")]
    pub terminating_flow_id: Option<u64>,
}

#[derive(Message)]
pub struct DebugAnnotation {
    #[prost(uint64, tag = "1")]
    pub name_iid: u64,
    #[prost(oneof = "Value", tags = "2, 3, 5, 17")]
    pub value: Option<Value>,
    #[prost(message, repeated, tag = "11")]
    pub dict_entries: Vec<DebugAnnotation>,
}

#[derive(Oneof)]
pub enum Value {
    #[prost(bool, tag = "2")]
    Flag(bool),
    #[prost(uint64, tag = "3")]
    Whole(u64),
    #[prost(double, tag = "5")]
    Real(f64),
    /// The id of an interned string.
    #[prost(uint64, tag = "17")]
    Text(u64),
}

#[derive(Message)]
pub struct InternedData {
    #[prost(message, repeated, tag = "1")]
    pub categories: Vec<Interned>,
    #[prost(message, repeated, tag = "2")]
    pub event_names: Vec<Interned>,
    #[prost(message, repeated, tag = "3")]
    pub annotation_names: Vec<Interned>,
    #[prost(message, repeated, tag = "29")]
    pub annotation_values: Vec<Interned>,
}

#[derive(Message)]
pub struct Interned {
    #[prost(uint64, tag = "1")]
    pub iid: u64,
    #[prost(string, required, tag = "2")]
    pub text: String,
}

#[derive(Message)]
pub struct TrackDescriptor {
    #[prost(uint64, tag = "1")]
    pub uuid: u64,
    #[prost(string, tag = "2")]
    pub name: String,
    #[prost(message, optional, tag = "3")]
    pub process: Option<ProcessDescriptor>,
    #[prost(uint64, tag = "5")]
    pub parent_uuid: u64,
    #[prost(message, optional, tag = "8")]
    pub counter: Option<CounterDescriptor>,
    #[prost(uint32, tag = "11")]
    pub child_ordering: u32,
    #[prost(int32, tag = "12")]
    pub sibling_order_rank: i32,
}

#[derive(Message)]
pub struct ProcessDescriptor {
    #[prost(int32, required, tag = "1")]
    pub pid: i32,
    #[prost(string, tag = "6")]
    pub process_name: String,
}

#[derive(Message)]
pub struct CounterDescriptor {
    #[prost(string, tag = "6")]
    pub unit_name: String,
}
