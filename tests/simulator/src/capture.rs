//! Stream capture, and the calls that spoil it.

use std::cell::Cell;

use gputime_driver_abi::cuda::{GLOBAL_CAPTURE, RELAXED_CAPTURE};

use crate::entry::{Call, Out};
use crate::graph::{Edge, Graph, PLAIN_EDGE, PROGRAMMATIC_EDGE, Work};
use crate::stream::{Role, thread_id};
use crate::*;

pub struct Capture {
    pub context: Handle,
    origin: Handle,
    graph: Handle,
    mode: u32,
    thread: libc::pid_t,
    spoiled: bool,
}

/// A place in a capture: the nodes that the next one follows.
#[derive(Clone)]
pub struct Frontier {
    pub capture: Handle,
    nodes: Vec<Handle>,
}

thread_local! {
    static THREAD_MODE: Cell<u32> = const { Cell::new(GLOBAL_CAPTURE) };
}

impl Call {
    /// Invalidates these captures, and fails if there are any.
    pub fn spoil(&mut self, captures: &[Handle], error: Error) -> Result {
        for &capture in captures {
            self.captures.get(capture)?.spoiled = true;
        }
        require(captures.is_empty(), error)
    }

    pub fn spoil_captures(&mut self, hit: impl Fn(&Capture) -> bool, error: Error) -> Result {
        let captures = self.captures.all(hit);
        self.spoil(&captures, error)
    }

    /// For the calls that CUDA's documentation names "potentially unsafe".
    pub fn forbid_in_capture(&mut self) -> Result {
        let mode = THREAD_MODE.get();
        let forbids = |capture: &Capture| {
            let own = capture.thread == thread_id() && capture.mode != RELAXED_CAPTURE;
            mode != RELAXED_CAPTURE && (own || [mode, capture.mode] == [GLOBAL_CAPTURE; 2])
        };
        self.spoil_captures(forbids, Error::CaptureUnsupported)
    }

    /// For a call that cannot be captured.
    pub fn refuse_capture(&mut self, stream: Handle) -> Result {
        let capture = self.capture_of(stream);
        self.spoil(capture.as_slice(), Error::CaptureUnsupported)
    }

    fn capture_of(&mut self, stream: Handle) -> Option<Handle> {
        Some(self.streams.get(stream).ok()?.capture.as_ref()?.capture)
    }

    /// The captures that work on this stream would have to wait for.
    pub fn implicit_captures(&mut self, stream: Handle) -> Result<Vec<Handle>> {
        Ok(self.partners(stream)?.into_iter().filter_map(|other| self.capture_of(other)).collect())
    }

    /// Adds a node if the stream is capturing, and says whether it is.
    pub fn capture(&mut self, stream: Handle, work: &Work, dependent: bool) -> Result<bool> {
        let Some(frontier) = self.streams.get(stream)?.capture.clone() else { return Ok(false) };
        let &mut Capture { graph, spoiled, .. } = self.captures.get(frontier.capture)?;
        require(!spoiled, Error::CaptureInvalidated)?;
        let to = self.add_node(graph, work.clone(), &[])?;
        for &from in &frontier.nodes {
            let programmatic = dependent && matches!(self.nodes.get(from)?.work, Work::Kernel(_));
            let data = if programmatic { PROGRAMMATIC_EDGE } else { PLAIN_EDGE };
            self.graphs.get(graph)?.edges.push(Edge { from, to, data });
        }
        self.streams.get(stream)?.capture = Some(Frontier { nodes: vec![to], ..frontier });
        Ok(true)
    }

    pub fn join_capture(
        &mut self,
        stream: Handle,
        Frontier { capture, nodes }: Frontier,
    ) -> Result {
        let empty = Frontier { capture, nodes: Vec::new() };
        let own = self.streams.get(stream)?.capture.get_or_insert(empty);
        require(own.capture == capture, Error::CaptureIsolation)?;
        own.nodes.retain(|node| !nodes.contains(node));
        own.nodes.extend(nodes);
        Ok(())
    }
}

exports! {
    call;
    fn cuThreadExchangeStreamCaptureMode(mode: &mut u32) {
        *mode = THREAD_MODE.replace(*mode);
    }
    fn cuStreamBeginCapture_v2 | cuStreamBeginCapture_v2_ptsz(stream: Handle, mode: u32) {
        let origin = call.resolve(stream)?;
        require(call.streams.get(origin)?.role != Role::Legacy, Error::CaptureUnsupported)?;
        require(call.capture_of(origin).is_none(), Error::IllegalState)?;
        let (context, thread) = (call.streams.get(origin)?.context, thread_id());
        let graph = call.graphs.add(Graph::default());
        let capture = call.captures.add(Capture { context, origin, graph, mode, thread, spoiled: false });
        call.join_capture(origin, Frontier { capture, nodes: Vec::new() })?;
    }
    fn cuStreamEndCapture | cuStreamEndCapture_ptsz(stream: Handle, graph: Out<Handle>) {
        let stream = call.resolve(stream)?;
        let handle = call.capture_of(stream).ok_or(Error::IllegalState)?;
        require(call.captures.get(handle)?.origin == stream, Error::CaptureUnmatched)?;
        let capture = call.captures.remove(handle)?;
        let last = call.streams.get(stream)?.capture.take().map_or(Vec::new(), |at| at.nodes);
        let Graph { nodes, edges } = call.graphs.get(capture.graph)?;
        let is_joined = |node| last.contains(node) || edges.iter().any(|edge| edge.from == *node);
        let fault = match nodes.iter().all(is_joined) {
            _ if capture.spoiled => Some(Error::CaptureInvalidated),
            all_joined => (!all_joined).then_some(Error::CaptureUnjoined),
        };
        let leave = |place: &mut Option<Frontier>| drop(place.take_if(|at| at.capture == handle));
        call.streams.values().for_each(|stream| leave(&mut stream.capture));
        call.events.values().for_each(|event| leave(&mut event.captured));
        if let Some(fault) = fault {
            graph.set(0);
            return call.destroy_graph(capture.graph).and(Err(fault));
        }
        graph.set(capture.graph);
    }
    fn cuStreamGetCaptureInfo_v2(
        stream: Handle, status: Out<u32>, _id: usize, _graph: usize, ends: Out<usize>, count: Out<usize>
    ) {
        let stream = call.resolve(stream)?;
        let frontier = call.streams.get(stream)?.capture.as_ref();
        status.set(frontier.is_some().into());
        ends.set(frontier.map_or(0, |at| at.nodes.as_ptr().expose_provenance()));
        count.set(frontier.map_or(0, |at| at.nodes.len()));
    }
    fn cuStreamIsCapturing | cuStreamIsCapturing_ptsz(stream: Handle, status: Out<u32>) {
        let stream = call.resolve(stream)?;
        require(call.implicit_captures(stream)?.is_empty(), Error::CaptureImplicit)?;
        status.set(match call.capture_of(stream) {
            Some(capture) => 1 + u32::from(call.captures.get(capture)?.spoiled),
            None => 0,
        });
    }
}
