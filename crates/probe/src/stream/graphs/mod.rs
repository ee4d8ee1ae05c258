//! Graphs: what each instantiated one holds, and its twin.

mod captured;
mod lag;
mod lane;
mod launch;
mod plan;
mod state;
mod twin;

use std::cell::Cell;
use std::ffi::c_void;
use std::ptr;
use std::sync::Arc;

use gputime_measure::cuda::types::{TaggedNode, Variants};
use gputime_measure::stream::{Command, Exec, Graph, Node, NodeUpdate, Obstacle, Status};
use gputime_measure::sync::Mutex;
use gputime_trace::{HostCall, Nanos};
use rustc_hash::FxHashMap;

use super::call::Call;
use super::context::Context;
use super::recorder::Recorder;
use super::runtime::Runtime;
use crate::session::Session;
pub use captured::Captured;
pub use lane::Lane;
pub use plan::{Plan, Tally};
use state::State;
pub use twin::TwinRun;

/// The commands in all twins together. Those least lately launched give way.
const MAX_COMMANDS_IN_TWINS: usize = 50_000;

const COST_OF_A_CHANGE: Nanos = Nanos(400);

/// The APIs forbid using one graph on two threads at once, so no thread waits for a graph's lock.
#[derive(Default)]
pub struct Graphs(Mutex<FxHashMap<Exec, Arc<Mutex<State>>>>);

impl Graphs {
    fn get(&self, exec: Exec) -> Option<Arc<Mutex<State>>> {
        self.0.lock().get(&exec).cloned()
    }

    fn all(&self) -> Vec<(Exec, Arc<Mutex<State>>)> {
        self.0.lock().iter().map(|(&exec, state)| (exec, state.clone())).collect()
    }

    /// Drops the graphs of a context that is gone.
    pub fn forget(&self, context: &Context) {
        for (exec, state) in self.all() {
            if state.try_lock().is_some_and(|state| ptr::eq(&*state.context, context)) {
                self.0.lock().remove(&exec);
            }
        }
    }

    fn make_room_for(&self, commands: usize) {
        let all = self.all();
        let idle = all.iter().filter_map(|(_, state)| state.try_lock());
        let mut twinned: Vec<_> = idle.filter(|state| state.has_twin()).collect();
        twinned.sort_unstable_by_key(|state| std::cmp::Reverse(state.last_twin_launch));
        let mut held = commands;
        for state in twinned {
            held += state.commands.len();
            if held > MAX_COMMANDS_IN_TWINS {
                state.drop_twin();
            }
        }
    }
}

impl Call<'_> {
    pub fn instantiate(self, exec: Option<&Cell<Exec>>, graph: Graph, flags: u64) -> Status {
        self.recorded(|runtime, inside| {
            let status = self.time(runtime, inside, HostCall::Load, |_| None);
            let mut note = || {
                let exec = exec.filter(|_| status == 0)?.get();
                let (recorder, _) = inside.recorder(runtime.session)?;
                let context = runtime.context(runtime.driver.current_context().ok()?)?;
                let state =
                    charged(runtime.session, || State::new(context, recorder, graph, flags))?;
                let replaced = runtime.graphs.0.lock().insert(exec, Arc::new(Mutex::new(state)));
                Some(replaced)
            };
            runtime.session.guard(|| runtime.driver.unseen(|| drop(note())));
            status
        })
    }

    pub fn destroy_graph(self, exec: Exec) -> Status {
        self.recorded(|runtime, _| {
            // First, as another thread may be given the handle before this call returns.
            let state = runtime.graphs.0.lock().remove(&exec);
            runtime.session.guard(|| drop(state));
            self.pass()
        })
    }

    /// For a call that gives an instantiated graph all the parameters of another.
    pub fn update_graph(self, exec: Exec, graph: Graph) -> Status {
        self.change(exec, |state, recorder| {
            charged(recorder.session, || state.replace(recorder, graph))
        })
    }

    pub fn update_child(self, exec: Exec, node: Node, child: Graph) -> Status {
        self.change(exec, |state, recorder| {
            charged(recorder.session, || state.replace_child(recorder, node, child))
        })
    }

    /// `command` is run only if the call succeeds. Without `update` the twin cannot follow.
    pub fn update_node(
        self,
        (exec, node): (Exec, Node),
        command: impl FnOnce() -> Option<Command>,
        update: Option<NodeUpdate>,
    ) -> Status {
        self.change(exec, |state, recorder| match command() {
            // SAFETY: the driver has just accepted the same parameters.
            Some(command) => unsafe { state.update(recorder, node, &command, update) },
            None => state.retire(Obstacle::Changed),
        })
    }

    pub fn set_node<T>(
        self,
        node: (Exec, Node),
        to: Option<&T>,
        command: fn(&T) -> Command,
        update: fn(*const c_void) -> NodeUpdate,
    ) -> Status {
        self.update_node(node, || to.map(command), to.map(|to| update(ptr::from_ref(to).cast())))
    }

    pub fn set_tagged_node<K, C, F>(
        self,
        node: (Exec, Node),
        to: *const TaggedNode<()>,
        variants: Variants<K, C, F>,
    ) -> Status {
        // SAFETY: the driver is about to read the same.
        match unsafe { TaggedNode::child(to) } {
            Some(child) => self.update_child(node.0, node.1, child),
            None => {
                // SAFETY: as above.
                let command = || unsafe { TaggedNode::command(to, variants) };
                self.update_node(node, command, Some(NodeUpdate::Tagged(to.cast())))
            }
        }
    }

    pub fn enable_node(self, exec: Exec, node: Node, enabled: bool) -> Status {
        self.change(exec, |state, _| state.enable(node, enabled))
    }

    /// For a change that alters no command, and that the twin cannot follow.
    pub fn retire_twin(self, exec: Exec) -> Status {
        self.change(exec, |state, _| state.retire(Obstacle::Changed))
    }

    fn change(self, exec: Exec, follow: impl FnOnce(&mut State, &mut Recorder)) -> Status {
        self.recorded(|runtime: &'static Runtime, inside| {
            let status = self.pass();
            if let Some(state) = runtime.graphs.get(exec).filter(|_| status == 0) {
                let mut state = state.lock();
                let followed = inside.recorder(runtime.session).and_then(|(recorder, _)| {
                    runtime
                        .session
                        .guard(|| runtime.driver.keeping_error(|| follow(&mut state, recorder)))
                });
                state.changes += 1;
                // A twin that missed a change would compute the wrong thing.
                if followed.is_none() {
                    state.retire(Obstacle::Changed);
                }
            }
            status
        })
    }
}

/// A program may have a whole graph read on every step, which costs more than other changes.
fn charged<R>(session: &Session, read: impl FnOnce() -> R) -> R {
    let (start, result) = (session.now(), read());
    session.sampler.charge_host(session.now().since(start).since(COST_OF_A_CHANGE));
    result
}
