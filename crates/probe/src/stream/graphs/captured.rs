//! Where the program gave a capturing stream each node.

use std::ptr;

use gputime_measure::stream::{Command, Node, Stream};
use gputime_measure::sync::Mutex;
use rustc_hash::FxHashMap;

use crate::stacks::{Recorded, Taken};
use crate::stream::recorder::Recorder;
use crate::stream::runtime::Runtime;
use crate::stream::sites::{Key, StreamSite};

/// We do not see nodes destroyed, so all are forgotten past this many.
const MAX_NODES: usize = 1 << 18;

#[derive(Clone, Copy)]
pub enum Origin {
    /// The stack is absent if its draw failed.
    Captured(Option<Taken>),
    /// It was added or changed by hand, or is a copy. The graph's launch stands in.
    Launch,
}

impl Origin {
    pub fn stack(self, of_launch: Option<Taken>) -> Option<Taken> {
        if let Self::Captured(stack) = self { stack } else { of_launch }
    }
}

#[derive(Default)]
pub struct Captured(Mutex<FxHashMap<Node, (&'static StreamSite, Option<Taken>)>>);

impl Captured {
    /// For a command that the stream has just been given, if it is capturing.
    pub fn note(
        &self,
        runtime: &'static Runtime,
        recorder: &mut Recorder,
        stream: Stream,
        command: &Command,
    ) -> Option<()> {
        let (session, driver) = (runtime.session, &runtime.driver);
        session.stacks.as_ref()?;
        let (node, context) = driver.unseen(|| {
            let node = driver.last_captured(stream)?;
            Some((node, runtime.context(driver.context_of(stream).ok()?)?))
        })?;
        let site = recorder.site(&context, Key::of(command, &context));
        let drawn = session.draw_recorded(Recorded::Graph);
        let stack = drawn.and_then(|halvings| session.stack_of_recorded(Recorded::Graph, halvings));
        let mut nodes = self.0.lock();
        if nodes.len() == MAX_NODES {
            nodes.clear();
        }
        nodes.insert(node, (site, stack));
        Some(())
    }

    /// The site shows whether the handle still means the same node.
    pub fn origin(&self, node: Node, site: &StreamSite) -> Origin {
        let known = self.0.lock().get(&node).copied();
        let known = known.filter(|(captured, _)| ptr::eq(captured.site.program, site.site.program));
        known.map_or(Origin::Launch, |(_, stack)| Origin::Captured(stack))
    }
}
