//! The entry points that CUDA and HIP have in common.

use std::ffi::{c_char, c_int, c_void};
use std::ptr::NonNull;

use super::surface::ArrayDescriptor;
use super::{Event, Exec, Function, Graph, Node, Stream};
use crate::IpcHandle;

/// What a driver's call returns. Zero is success.
pub type Status = c_int;

/// Finds a driver's function by its exported name.
pub type Lookup<'a> = &'a dyn Fn(&str) -> Option<NonNull<c_void>>;

/// A call that failed. These codes are the same in both APIs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Error(pub Status);

impl Error {
    /// The process is exiting.
    pub const SHUT_DOWN: Self = Self(4);
    pub const NOT_READY: Self = Self(600);
    /// Also for a function that the driver does not have.
    pub const NOT_SUPPORTED: Self = Self(801);
}

/// A function that we call, described so that it can be checked against the vendor's header.
pub struct EntryPoint {
    /// One for each column of its table.
    pub names: &'static [&'static str],
    pub argument_sizes: &'static [usize],
}

macro_rules! entry_points {
    ($table:ident, $list:ident {
        $($field:ident = $($name:literal)|+ ($($arg:ident: $type:ty),*);)*
    }) => {
        pub(crate) struct $table {
            $($field: Option<unsafe extern "C" fn($($type),*) -> $crate::stream::Status>,)*
        }

        pub const $list: &[$crate::stream::EntryPoint] = &[$($crate::stream::EntryPoint {
            names: &[$($name),+],
            argument_sizes: &[$(size_of::<$type>()),*],
        }),*];

        impl $table {
            /// # Safety
            /// As for `Driver::new`.
            pub(crate) unsafe fn load(lookup: $crate::stream::Lookup, column: usize) -> Self {
                Self {$($field: lookup([$($name),+][column]).map(|address| {
                    // SAFETY: the caller vouches that the name has its documented type.
                    unsafe {
                        std::mem::transmute::<
                            std::ptr::NonNull<std::ffi::c_void>,
                            unsafe extern "C" fn($($type),*) -> $crate::stream::Status,
                        >(address)
                    }
                }),)*}
            }

            $(#[inline]
            #[allow(clippy::too_many_arguments, reason = "they are the driver's")]
            pub(crate) fn $field(&self, $($arg: $type),*) -> Result<(), $crate::stream::Error> {
                let call = self.$field.ok_or($crate::stream::Error::NOT_SUPPORTED)?;
                // SAFETY: whoever loaded the table vouches for the handles that it is given.
                match unsafe { call($($arg),*) } {
                    0 => Ok(()),
                    status => Err($crate::stream::Error(status)),
                }
            })*
        }
    };
}
pub(crate) use entry_points;

/// As [`entry_points`], for functions that return no status. One that is missing does nothing.
/// A function with one name has it in every column.
macro_rules! plain_entry_points {
    ($table:ident, $list:ident {
        $($field:ident = $($name:literal)|+ ($($arg:ident: $type:ty),*) $(-> $result:ty)?;)*
    }) => {
        pub(crate) struct $table {
            $($field: Option<unsafe extern "C" fn($($type),*) $(-> $result)?>,)*
        }

        pub const $list: &[$crate::stream::EntryPoint] = &[$($crate::stream::EntryPoint {
            names: &[$($name),+],
            argument_sizes: &[$(size_of::<$type>()),*],
        }),*];

        impl $table {
            /// # Safety
            /// As for `Driver::new`.
            pub(crate) unsafe fn load(lookup: $crate::stream::Lookup, column: usize) -> Self {
                let find = |names: &[&str]| lookup(names[column.min(names.len() - 1)]);
                Self {$($field: find(&[$($name),+]).map(|address| {
                    // SAFETY: the caller vouches that the name has its documented type.
                    unsafe {
                        std::mem::transmute::<
                            std::ptr::NonNull<std::ffi::c_void>,
                            unsafe extern "C" fn($($type),*) $(-> $result)?,
                        >(address)
                    }
                }),)*}
            }

            $(#[inline]
            pub(crate) fn $field(&self, $($arg: $type),*) $(-> $result)? {
                // SAFETY: each caller gives room for what the function writes.
                self.$field.map(|call| unsafe { call($($arg),*) }).unwrap_or_default()
            })*
        }
    };
}
pub(crate) use plain_entry_points;

entry_points!(Calls, SHARED_ENTRY_POINTS {
    initialise = "cuInit" | "hipInit" (flags: u32);
    device_count = "cuDeviceGetCount" | "hipGetDeviceCount" (count: &mut c_int);
    driver_version = "cuDriverGetVersion" | "hipRuntimeGetVersion" (version: &mut c_int);
    current_device = "cuCtxGetDevice" | "hipGetDevice" (device: &mut c_int);
    device_name = "cuDeviceGetName" | "hipDeviceGetName"
        (name: *mut c_char, size: c_int, device: c_int);
    device_uuid = "cuDeviceGetUuid" | "hipDeviceGetUuid" (uuid: &mut [u8; 16], device: c_int);
    device_attribute = "cuDeviceGetAttribute" | "hipDeviceGetAttribute"
        (value: &mut c_int, attribute: c_int, device: c_int);

    function_attribute = "cuFuncGetAttribute" | "hipFuncGetAttribute"
        (value: &mut c_int, attribute: c_int, function: Function);
    resident_blocks = "cuOccupancyMaxActiveBlocksPerMultiprocessor"
        | "hipModuleOccupancyMaxActiveBlocksPerMultiprocessor"
        (blocks: &mut c_int, function: Function, threads: c_int, shared: usize);

    allocate = "cuMemAlloc_v2" | "hipMalloc" (address: &mut usize, bytes: usize);
    free = "cuMemFree_v2" | "hipFree" (address: usize);
    set_bytes = "cuMemsetD8Async" | "hipMemsetD8Async"
        (address: usize, value: u8, count: usize, stream: Stream);
    address_range = "cuMemGetAddressRange_v2" | "hipMemGetAddressRange"
        (base: &mut usize, bytes: &mut usize, address: usize);
    array_descriptor = "cuArray3DGetDescriptor_v2" | "hipArray3DGetDescriptor"
        (descriptor: &mut ArrayDescriptor, array: usize);
    host_register = "cuMemHostRegister_v2" | "hipHostRegister"
        (memory: *mut c_void, size: usize, flags: u32);
    device_address = "cuMemHostGetDevicePointer_v2" | "hipHostGetDevicePointer"
        (address: &mut usize, memory: *mut c_void, flags: u32);

    stream_create = "cuStreamCreate" | "hipStreamCreateWithFlags" (stream: &mut Stream, flags: u32);
    capture_status = "cuStreamIsCapturing" | "hipStreamIsCapturing"
        (stream: Stream, status: &mut c_int);
    capture_info = "cuStreamGetCaptureInfo_v2" | "hipStreamGetCaptureInfo_v2"
        (stream: Stream, status: &mut c_int, id: &mut u64, graph: &mut Graph,
            ends: &mut *const Node, count: &mut usize);
    exchange_capture_mode = "cuThreadExchangeStreamCaptureMode"
        | "hipThreadExchangeStreamCaptureMode" (mode: &mut c_int);
    stream_wait_event = "cuStreamWaitEvent" | "hipStreamWaitEvent"
        (stream: Stream, event: Event, flags: u32);

    event_create = "cuEventCreate" | "hipEventCreateWithFlags" (event: &mut Event, flags: u32);
    event_destroy = "cuEventDestroy_v2" | "hipEventDestroy" (event: Event);
    event_record = "cuEventRecord" | "hipEventRecord" (event: Event, stream: Stream);
    event_query = "cuEventQuery" | "hipEventQuery" (event: Event);
    event_elapsed = "cuEventElapsedTime" | "hipEventElapsedTime"
        (ms: &mut f32, from: Event, to: Event);
    event_ipc_handle = "cuIpcGetEventHandle" | "hipIpcGetEventHandle"
        (handle: &mut IpcHandle, event: Event);
    event_open = "cuIpcOpenEventHandle" | "hipIpcOpenEventHandle"
        (event: &mut Event, handle: IpcHandle);

    graph_clone = "cuGraphClone" | "hipGraphClone" (clone: &mut Graph, graph: Graph);
    graph_destroy = "cuGraphDestroy" | "hipGraphDestroy" (graph: Graph);
    graph_nodes = "cuGraphGetNodes" | "hipGraphGetNodes"
        (graph: Graph, nodes: *mut Node, count: &mut usize);
    graph_edges = "cuGraphGetEdges" | "hipGraphGetEdges"
        (graph: Graph, from: *mut Node, to: *mut Node, count: &mut usize);
    add_edges = "cuGraphAddDependencies" | "hipGraphAddDependencies"
        (graph: Graph, from: *const Node, to: *const Node, count: usize);
    remove_edges = "cuGraphRemoveDependencies" | "hipGraphRemoveDependencies"
        (graph: Graph, from: *const Node, to: *const Node, count: usize);
    add_event_node = "cuGraphAddEventRecordNode" | "hipGraphAddEventRecordNode"
        (node: &mut Node, graph: Graph, after: *const Node, count: usize, event: Event);
    node_type = "cuGraphNodeGetType" | "hipGraphNodeGetType" (node: Node, kind: &mut c_int);
    node_in_clone = "cuGraphNodeFindInClone" | "hipGraphNodeFindInClone"
        (found: &mut Node, node: Node, clone: Graph);
    child_graph = "cuGraphChildGraphNodeGetGraph" | "hipGraphChildGraphNodeGetGraph"
        (node: Node, graph: &mut Graph);
    instantiate = "cuGraphInstantiateWithFlags" | "hipGraphInstantiateWithFlags"
        (exec: &mut Exec, graph: Graph, flags: u64);
    exec_upload = "cuGraphUpload" | "hipGraphUpload" (exec: Exec, stream: Stream);
    exec_launch = "cuGraphLaunch" | "hipGraphLaunch" (exec: Exec, stream: Stream);
    exec_update = "cuGraphExecUpdate" | "hipGraphExecUpdate"
        (exec: Exec, graph: Graph, culprit: &mut Node, result: &mut c_int);
    exec_enable_node = "cuGraphNodeSetEnabled" | "hipGraphNodeSetEnabled"
        (exec: Exec, node: Node, enabled: u32);
    exec_destroy = "cuGraphExecDestroy" | "hipGraphExecDestroy" (exec: Exec);
});
