//! One instantiated graph, kept in step with the program's changes to it.

use std::ptr;
use std::sync::Arc;

use gputime_measure::stream::{Blueprint, Command, Contents, Graph, Node, NodeUpdate, Obstacle};
use gputime_measure::sync::Mutex;
use gputime_trace::Nanos;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::captured::Origin;
use super::lag::Lag;
use super::lane::Lane;
use super::plan::Plan;
use super::twin::{Twin, TwinRun};
use crate::stream::context::Context;
use crate::stream::recorder::Recorder;
use crate::stream::sites::{Backoff, Key, StreamSite};
use crate::stream::tracing;

/// A graph that is replaced or destroyed within this many launches was not worth its clone.
const SHORT_LIFE: u64 = 64;

pub struct Held {
    /// The index of the node that is it or holds it.
    node: usize,
    site: &'static StreamSite,
    bytes: u64,
    origin: Origin,
}

pub struct State {
    pub context: Arc<Context>,
    flags: u64,
    /// The program names nodes by those of the graph that it instantiated, even after an update.
    indices: FxHashMap<Node, usize>,
    /// Sorted by node.
    pub commands: Vec<Held>,
    pub disabled: Vec<usize>,
    obstacle: Option<Obstacle>,
    /// Its contents come from another graph, whose nodes we can pair with the first only by order.
    replaced: bool,
    has_other_children: bool,
    pub twin: Option<Arc<Twin>>,
    clone_cost: Nanos,
    /// With whether CUPTI was timing when it was made.
    plan: Option<(Arc<Plan>, bool)>,
    /// Since its contents were last set.
    pub launches: u64,
    /// Since its last launch.
    pub changes: u64,
    pub lag: Lag,
    pub last_lane: Option<Lane>,
    /// The latest launch of the twin, and whether the graph has been launched since.
    pub last_run: Option<(Arc<TwinRun>, bool)>,
    pub last_twin_launch: Nanos,
    pub backoff: Backoff,
}

impl State {
    pub fn new(
        context: Arc<Context>,
        recorder: &mut Recorder,
        graph: Graph,
        flags: u64,
    ) -> Option<Self> {
        let contents = context.runtime.driver.contents(graph).ok()?;
        let mut state = Self {
            context,
            flags,
            indices: contents.nodes.iter().copied().zip(0..).collect(),
            commands: Vec::new(),
            disabled: Vec::new(),
            obstacle: None,
            replaced: false,
            has_other_children: false,
            twin: None,
            clone_cost: Nanos(0),
            plan: None,
            launches: 0,
            changes: 0,
            lag: Lag::default(),
            last_lane: None,
            last_run: None,
            last_twin_launch: Nanos(0),
            backoff: Backoff::default(),
        };
        state.set_contents(recorder, graph, &contents);
        Some(state)
    }

    fn hold(&self, recorder: &mut Recorder, node: usize, command: &Command) -> Held {
        let site = recorder.site(&self.context, Key::of(command, &self.context));
        Held { node, site, bytes: command.bytes(), origin: Origin::Launch }
    }

    fn set_contents(&mut self, recorder: &mut Recorder, graph: Graph, contents: &Contents) {
        let held = contents.commands.iter().map(|(node, one)| self.hold(recorder, *node, one));
        self.commands = held.collect();
        for (held, &node) in self.commands.iter_mut().zip(&contents.command_nodes) {
            held.origin = self.context.runtime.captured.origin(node, held.site);
        }
        self.obstacle = contents.obstacle.or(Blueprint::obstacle_in(self.flags));
        self.has_other_children = contents.has_other_children;
        (self.plan, self.launches, self.lag) = (None, 0, Lag::default());

        let runtime = self.context.runtime;
        let (session, start) = (runtime.session, runtime.session.now());
        if self.obstacle.is_none() && session.sampler.wasted_copies.allows(start) {
            match Blueprint::new(&runtime.driver, graph, contents, self.flags) {
                Ok(blueprint) => {
                    let (context, blueprint) = (self.context.clone(), Mutex::new(blueprint));
                    self.twin = Some(Arc::new(Twin { context, blueprint }));
                }
                Err(obstacle) => self.obstacle = Some(obstacle),
            }
            self.clone_cost = session.now().since(start);
        }
    }

    fn release_twin(&mut self) {
        if self.twin.take().is_some() && self.launches < SHORT_LIFE {
            let session = self.context.runtime.session;
            // Destroying a clone costs about half of what making it did.
            session.sampler.wasted_copies.spend(session.now(), Nanos(self.clone_cost.0 * 3 / 2));
        }
    }

    pub fn retire(&mut self, why: Obstacle) {
        self.release_twin();
        if self.obstacle.is_none() {
            (self.obstacle, self.plan) = (Some(why), None);
        }
    }

    pub fn replace(&mut self, recorder: &mut Recorder, graph: Graph) {
        self.release_twin();
        self.replaced = true;
        match self.context.runtime.driver.contents(graph) {
            Ok(contents) => self.set_contents(recorder, graph, &contents),
            Err(error) => self.retire(error.into()),
        }
        if !self.disabled.is_empty() {
            self.retire(Obstacle::Changed);
        }
    }

    fn commands_of(&self, node: usize) -> std::ops::Range<usize> {
        let before = |end| self.commands.partition_point(|held| held.node < end);
        before(node)..before(node + 1)
    }

    pub fn replace_child(&mut self, recorder: &mut Recorder, node: Node, child: Graph) {
        let driver = &self.context.runtime.driver;
        let Some((index, contents)) = self.index_of(node).zip(driver.contents(child).ok()) else {
            return self.retire(Obstacle::Changed);
        };
        let place = self.commands_of(index);
        let twin = self.twin.as_ref().filter(|_| self.lag.must_follow(index, self.launches));
        let followed = twin.is_none_or(|twin| {
            !self.has_other_children
                && contents.obstacle.is_none()
                && place.len() == contents.commands.len()
                && driver.is_chain(child, &contents.nodes, &contents.command_nodes)
                && twin.blueprint.lock().replace_child(driver, place.start, &contents).is_ok()
        });
        // The twin's commands are found by their places among ours.
        if !followed || place.len() != contents.commands.len() {
            self.retire(Obstacle::Changed);
        }
        self.set_commands(recorder, index, contents.commands.iter().map(|(_, command)| command));
    }

    /// Most changes are to addresses alone, and leave the plan as it is.
    fn set_commands<'a>(
        &mut self,
        recorder: &mut Recorder,
        node: usize,
        to: impl Iterator<Item = &'a Command>,
    ) {
        let new: SmallVec<[Held; 4]> = to.map(|one| self.hold(recorder, node, one)).collect();
        let (place, identity) =
            (self.commands_of(node), |held: &Held| (ptr::from_ref(held.site), held.bytes));
        if !self.commands[place.clone()].iter().map(identity).eq(new.iter().map(identity)) {
            self.commands.splice(place, new);
            self.plan = None;
        }
    }

    /// The index of a node that the program is changing, if the twin can follow there.
    fn index_of(&mut self, node: Node) -> Option<usize> {
        let index = self.indices.get(&node).copied();
        if index.is_none() || self.replaced {
            self.retire(Obstacle::Changed);
        }
        index
    }

    /// # Safety
    /// The update's parameters must be valid.
    pub unsafe fn update(
        &mut self,
        recorder: &mut Recorder,
        node: Node,
        command: &Command,
        update: Option<NodeUpdate>,
    ) {
        let Some(index) = self.index_of(node) else { return };
        self.set_commands(recorder, index, [command].into_iter());
        let driver = &self.context.runtime.driver;
        // SAFETY: the caller vouches for the update.
        let follow = |twin: &Twin, to| unsafe { twin.blueprint.lock().update(driver, index, to) };
        let twin = self.twin.as_ref().filter(|_| self.lag.must_follow(index, self.launches));
        let followed = twin.is_none_or(|twin| update.is_some_and(|to| follow(twin, to).is_ok()));
        if !followed {
            self.retire(Obstacle::Changed);
        }
    }

    pub fn enable(&mut self, node: Node, enabled: bool) {
        let Some(index) = self.index_of(node) else { return };
        match (self.disabled.binary_search(&index), enabled) {
            (Ok(place), true) => drop(self.disabled.remove(place)),
            (Err(place), false) => self.disabled.insert(place, index),
            _ => return,
        }
        self.plan = None;
    }

    /// For its next launch.
    pub fn plan(&mut self) -> Arc<Plan> {
        // While graphs come and go, those that have no clone are timed through those that do.
        if self.twin.is_none() && self.launches == SHORT_LIFE || self.lag.is_hopeless() {
            self.retire(Obstacle::Changed);
        }
        let traced = tracing::traces(self.context.runtime);
        if let Some((plan, _)) = self.plan.as_ref().filter(|(_, then)| *then == traced) {
            return plan.clone();
        }
        let enabled = |held: &Held| self.disabled.binary_search(&held.node).is_err();
        let nodes = self
            .commands
            .iter()
            .map(|held| enabled(held).then_some((held.site, held.bytes, held.origin)));
        let catalog = &self.context.runtime.session.catalog;
        let plan = Arc::new(Plan::new(catalog, nodes, self.obstacle.filter(|_| !traced)));
        self.plan.insert((plan, traced)).0.clone()
    }

    pub fn has_twin(&self) -> bool {
        self.twin.as_ref().is_some_and(|twin| twin.blueprint.lock().has_twin())
    }

    pub fn drop_twin(&self) {
        let driver = &self.context.runtime.driver;
        if let Some(twin) = &self.twin {
            self.context.if_alive(|| twin.blueprint.lock().drop_twin(driver));
        }
    }
}

impl Drop for State {
    fn drop(&mut self) {
        self.release_twin();
    }
}
