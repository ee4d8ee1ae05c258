//! Tells the sampler what one submission's samples took and cost.

use gputime_trace::{MarkerCost, Nanos};

use super::timings::Measured;
use super::walk::{Item, Role};
use crate::submission::{Bracket, Submission};

/// Until a site is seen to run untimed, up to this much of its duration, and a small fraction of
/// the rest, is taken to overlap its neighbours. Longer commands tend to fill the GPU alone.
const PRIOR_OVERLAP_NS: f32 = 25_000.0;
const PRIOR_OVERLAP_FRACTION: f32 = 0.005;

/// A marker in a pass is charged at least this much of its cost, however well a draw hides it.
const LEAST_SHOWING: f32 = 0.25;

/// Updates what the sampler knows of each site. Returns the GPU time that the markers added.
pub fn learn(
    submission: &Submission,
    bracket: &Bracket,
    inner: &[Measured],
    untimed: &[Item],
    span_ns: f32,
    marker_ns: [f32; 2],
) -> Nanos {
    let (class, queue) = (submission.class, submission.queue.record.lock().id);
    let per_command = submission.queue.device.markers.per_command;
    let bracket_gpu_ns = bracket.gpu_cost_in_markers * marker_ns[0];
    let bracket_ns = bracket.host_cost.map_or(0.0, |host_cost| {
        class.span.history.host_cost_ns.add_resisting_spikes(host_cost.0 as f32);
        bracket_gpu_ns + class.span.history.host_cost_ns.get().unwrap_or(0.0)
    });
    // A bracket that was not drawn is the fault of the markers inside it.
    let drawn = bracket.probability;
    let bracket_part_ns = if drawn.is_some() { 0.0 } else { bracket_ns / inner.len() as f32 };

    let (mut added_ns, mut passes_ns, mut timed_ns) = (0.0, 0.0, 0.0);
    for one in inner {
        let (history, marker_ns) = (&one.rate.history, marker_ns[usize::from(one.in_pass())]);
        let markers =
            MarkerCost { queue, in_pass: one.in_pass(), cost_ns: marker_ns, uncertainty_ns: 0.0 };
        let duration_ns = markers.correct(Nanos(one.duration_ns as u64)).0.max(0.0) as f32;
        let mut cost_ns = if one.borrowed_marker { marker_ns } else { 2.0 * marker_ns };
        if let Some(Role::Command { unfenced_sides, in_pass }) = one.role {
            if in_pass {
                cost_ns *= (marker_ns / one.duration_ns.max(1.0) as f32).clamp(LEAST_SHOWING, 1.0);
            } else if !one.borrowed_marker {
                cost_ns = per_command * marker_ns;
            }
            let hidden_ns = match history.overlap.get() {
                Some(overlap) => overlap * duration_ns,
                None => duration_ns.min(PRIOR_OVERLAP_NS + PRIOR_OVERLAP_FRACTION * duration_ns),
            };
            timed_ns += duration_ns + cost_ns;
            cost_ns += f32::from(unfenced_sides) * hidden_ns;
            history.unfenced.add(f32::from(unfenced_sides.min(1)));
        } else if one.with_submission {
            passes_ns += cost_ns;
        }
        if one.run.is_none() {
            history.duration_ns.add(duration_ns);
            history.cost_ns.add(cost_ns + bracket_part_ns);
        }
        added_ns += cost_ns;
    }
    if drawn.is_some() {
        class.span.history.cost_ns.add(bracket_gpu_ns + passes_ns);
    }
    if bracket.host_cost.is_some() {
        class.span.history.duration_ns.add(span_ns);
        class.twin.history.duration_ns.add(span_ns);
        learn_overlap(untimed, span_ns - timed_ns, timed_ns);
    }
    Nanos((added_ns.min(span_ns) + bracket_gpu_ns) as u64)
}

/// Untimed commands that took less time together than they do alone must have overlapped.
fn learn_overlap(untimed: &[Item], together_ns: f32, timed_ns: f32) {
    let commands = || untimed.iter().filter(|item| item.role != Role::Pass);
    let alone_ns =
        |item: &Item| item.count as f32 * item.rate.history.duration_ns.get().unwrap_or(0.0);
    let unfenced = |item: &Item| item.rate.history.unfenced.get().unwrap_or(0.0);
    let all_ns: f32 = commands().map(alone_ns).sum();
    let unfenced_ns: f32 = commands().map(|item| alone_ns(item) * unfenced(item)).sum();
    // Where they are a small part of the span, the difference is noise.
    if unfenced_ns <= f32::max(2.0 * timed_ns, 0.02 * together_ns) {
        return;
    }
    let overlap = ((all_ns - together_ns) / unfenced_ns).clamp(0.0, 1.0);
    for item in commands().filter(|item| unfenced(item) > 0.0) {
        item.rate.history.overlap.add(overlap);
    }
}
