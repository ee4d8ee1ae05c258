//! Launches a graph: as it is, between a pair of markers, or as its twin.

use std::ptr;
use std::sync::Arc;

use gputime_measure::stream::{Exec, Status, Stream};
use gputime_trace::{LossCause, Nanos};

use super::COST_OF_A_CHANGE;
use super::lane::Lane;
use super::plan::Plan;
use super::state::State;
use super::twin::{Twin, TwinRun};
use crate::sampler::Rate;
use crate::stream::call::{Call, may_mark, select_unless_capturing};
use crate::stream::context::{Context, StreamInfo};
use crate::stream::log::Entry;
use crate::stream::marker::Marker;
use crate::stream::recorder::Recorder;
use crate::stream::runtime::Runtime;
use crate::stream::sample::{Approach, Method, Opened, Sample};
use crate::stream::tracing;

/// The most that launching one node costs the host. A longer launch was held up by the GPU.
const MAX_LAUNCH_NS_PER_NODE: u64 = 3000;

struct Marked {
    opened: Opened,
    /// With which the launch was drawn to be timed whole.
    probability: Option<f32>,
    twin: Option<(Arc<Twin>, f32)>,
    /// What bringing the twin up to date cost.
    upkeep: Nanos,
}

struct Begun {
    plan: Arc<Plan>,
    lane: Lane,
    marked: Option<Marked>,
}

impl Call<'_> {
    pub fn launch_graph(self, exec: Exec, stream: Stream) -> Status {
        self.recorded(|runtime, inside| {
            let (session, stream) = (runtime.session, self.resolve(stream));
            session.guard(|| runtime.before_work());
            runtime.pause_counters_for_graph();
            let Some((recorder, ranges)) = inside.recorder(session) else { return self.pass() };
            let Some(state) = runtime.graphs.get(exec) else {
                let (status, what) = (self.pass(), "launches of a graph that could not be read");
                session.lose(LossCause::Unhooked(what.into()), u64::from(status == 0));
                return status;
            };
            let (mut state, time) = (state.lock(), session.now());
            let begun = session.guard(|| begin(runtime, recorder, &mut state, stream)).flatten();
            let Some(Begun { plan, lane, mut marked }) = begun else { return self.pass() };

            let as_twin =
                marked.as_ref().and_then(|marked| marked.twin.as_ref()).map(|(twin, _)| {
                    runtime.driver.unseen(|| twin.blueprint.lock().launch(&runtime.driver, stream))
                });
            if let (Some(Err(error)), Some(marked)) = (as_twin, &mut marked) {
                marked.twin = None;
                state.retire(error.into());
            }
            let status = if as_twin == Some(Ok(())) { 0 } else { self.pass() };

            if let (0, Some((_, followed))) = (status, &mut state.last_run) {
                *followed = true;
            }
            session.guard(|| {
                let sample = marked.and_then(|marked| close(marked, &mut state, &plan, status));
                if status != 0 {
                    return;
                }
                (state.launches, state.last_lane) = (state.launches + 1, Some(lane));
                recorder.log.push(Entry::Time(time));
                ranges.log_if_changed(&mut recorder.log);
                let (ends_frame, class) = (plan.ends_frame, plan.class);
                recorder.log.push(Entry::Graph(plan));
                match sample {
                    Some(sample) => recorder.log_marker(Marker::Pair(sample.into()), &class.span),
                    None => tracing::end_call(runtime, recorder),
                }
                if ends_frame {
                    session.end_frame();
                }
            });
            status
        })
    }
}

fn begin(
    runtime: &'static Runtime,
    recorder: &mut Recorder,
    state: &mut State,
    stream: Stream,
) -> Option<Begun> {
    let info = select_unless_capturing(runtime, recorder, stream)?;
    let (plan, lane) = (state.plan(), Lane::of(stream, info, recorder.thread));
    // The driver keeps launches of one graph in order, and knows nothing of its twin.
    let same_lane = state.last_lane.is_none_or(|last| last == lane);
    if let Some((run, false)) = &state.last_run
        && !same_lane
    {
        runtime.driver.unseen(|| run.precede(stream));
    }
    let changes = std::mem::take(&mut state.changes);
    if changes > 0 {
        runtime.session.sampler.charge_host(Nanos(changes * COST_OF_A_CHANGE.0));
    }
    let mut marked = None;
    let phase = recorder.moment.phase;
    if !tracing::begin_call(runtime, phase) && phase.records() && plan.commands > 0 {
        marked = mark(recorder, state, &plan, info, stream, same_lane);
    }
    Some(Begun { plan, lane, marked })
}

fn mark(
    recorder: &mut Recorder,
    state: &mut State,
    plan: &Plan,
    info: &'static StreamInfo,
    stream: Stream,
    same_lane: bool,
) -> Option<Marked> {
    let (context, class) = (&*info.context, plan.class);
    let (runtime, sampler) = (context.runtime, &context.runtime.session.sampler);
    let [twin_rate, span_rate] = [&class.twin, &class.span].map(|own| recorder.rate(own));
    let rules = runtime.session.rows_in(recorder.moment.phase);
    // A launch is a submission, so its nodes need no times in the coarsest modes.
    let wants_nodes = rules.is_none_or(|rules| rules.grain().is_inside_batches());
    let eligible =
        wants_nodes && same_lane && twin_is_free(state, context, twin_rate, rules.is_some());
    class.twin_chances.note(eligible);
    if eligible {
        sampler.arrived(&class.twin, 1);
    }
    let twin_draw = state.lag.draw(|| recorder.dice.roll(twin_rate)).filter(|_| eligible);
    let whole_draw = recorder.dice.roll(span_rate);
    if twin_draw.is_none() && whole_draw.is_none() {
        return None;
    }
    runtime.driver.unseen(|| {
        if !may_mark(runtime, stream) {
            return None;
        }
        let mut upkeep = Nanos(0);
        let twin = twin_draw.and_then(|draw| {
            let twin = prepare_twin(state, stream, &mut upkeep)?;
            sampler.took(twin_rate);
            Some((twin, draw.probability * class.twin_chances.take_eligible_part()))
        });
        whole_draw.inspect(|_| sampler.took(span_rate));
        let collective = plan.tallies.iter().any(|tally| tally.site.operation.is_collective);
        let method = Method::for_queued_work(runtime, collective, &state.backoff);
        let approach =
            Approach { method, extra_ns: context.device.extras.kernel_ns, is_kernel: false };
        let began = runtime.session.now();
        let opened = Opened::new(context, stream, approach, began, recorder.samples)?;
        recorder.samples += 1;
        Some(Marked { opened, probability: whole_draw.map(|draw| draw.probability), twin, upkeep })
    })
}

fn twin_is_free(state: &State, context: &Context, rate: &Rate, at_any_cost: bool) -> bool {
    let Some(twin) = state.twin.as_ref().filter(|twin| ptr::eq(&*twin.context, context)) else {
        return false;
    };
    let (runtime, session) = (context.runtime, context.runtime.session);
    match &state.last_run {
        Some((run, _)) if Arc::ptr_eq(&run.twin, twin) && !run.is_read() => {
            // Where every launch is wanted, the next cannot wait for the collector.
            rate.probability() >= 1.0 && runtime.reading_events(|| run.read().is_ok()) == Some(true)
        }
        _ => {
            state.has_twin() || at_any_cost || session.sampler.building_twins.allows(session.now())
        }
    }
}

fn prepare_twin(state: &mut State, stream: Stream, upkeep: &mut Nanos) -> Option<Arc<Twin>> {
    let (twin, runtime) = (state.twin.clone()?, state.context.runtime);
    let (session, start, is_new) = (runtime.session, runtime.session.now(), !state.has_twin());
    if is_new {
        runtime.graphs.make_room_for(state.commands.len());
    }
    let prepare = || twin.blueprint.lock().prepare(&runtime.driver, stream, &state.disabled);
    let prepared = runtime.driver.within(state.context.handle, prepare);
    state.last_twin_launch = session.now();
    let cost = state.last_twin_launch.since(start);
    if is_new {
        session.sampler.charge_host(cost);
        session.sampler.building_twins.spend(start, cost);
    } else {
        *upkeep = cost;
    }
    let prepared = prepared.map_err(Into::into).and_then(|prepared| prepared);
    prepared.map_err(|why| state.retire(why)).ok().map(|()| twin)
}

fn close(marked: Marked, state: &mut State, plan: &Plan, status: Status) -> Option<Sample> {
    let Marked { opened, probability, twin, upkeep } = marked;
    // The GPU could have started while the launch was still being made.
    let delay = opened.gated_for().min(Nanos(plan.commands * MAX_LAUNCH_NS_PER_NODE));
    let mut sample = opened.close(status, &state.backoff)?;
    (sample.probability, sample.host_cost.0) =
        (probability, sample.host_cost.0 + delay.0 + upkeep.0);
    sample.twin = twin.map(|(twin, chance)| Arc::new(TwinRun::new(twin, sample.pair, chance)));
    if let Some(run) = &sample.twin {
        state.last_run = Some((run.clone(), false));
    }
    Some(sample)
}
