//! Submissions far longer than their like, which a sample would miss.
//!
//! One that the program waits for is always seen: by its markers if it has any, and otherwise by
//! the length of the wait. So each is a certain sample, and stands only for itself.

use gputime_trace::{Nanos, Record, SHORTEST_SPIKE, Sample, Timings};

use super::segment::Segment;
use super::walk::{self, OpenLabels};
use crate::submission::{Style, Submission};

const TIMES_THE_USUAL: f32 = 10.0;

/// Until markers have shown it, no length is a spike: the long ones alone would then be timed.
fn usual_ns(submission: &Submission) -> f32 {
    submission.class.span.history.duration_ns.get().unwrap_or(f32::INFINITY)
}

fn is_spike(duration_ns: f32, usual_ns: f32) -> bool {
    duration_ns >= f32::max(SHORTEST_SPIKE.0 as f32, TIMES_THE_USUAL * usual_ns)
}

/// Whether a submission of this length would have been timed even without markers.
pub fn is_certain(submission: &Submission, duration_ns: f32) -> bool {
    let watched = submission.queue.device.style == Style::Explicit
        && !submission.waits_on_semaphore
        && submission.queue.last_unblocked().is_some();
    watched && is_spike(duration_ns, usual_ns(submission))
}

/// Writes a sample if `unmarked` submissions, which all ran between `earliest` and `end`, took
/// far longer than usual. The one that usually takes longest gets the excess.
pub fn write_if_any(segment: &mut Segment, unmarked: &[&Submission], earliest: Nanos, end: Nanos) {
    let Some(longest) = unmarked.iter().max_by(|a, b| usual_ns(a).total_cmp(&usual_ns(b))) else {
        return;
    };
    // The queue may have idled between them, but not after the last was submitted.
    let start = unmarked.iter().map(|one| one.submitted).fold(earliest, Nanos::max);
    let all_usual_ns: f32 = unmarked.iter().copied().map(usual_ns).sum();
    if !is_spike(end.since(start).0 as f32, all_usual_ns) {
        return;
    }
    let duration = end.since(start).since(Nanos((all_usual_ns - usual_ns(longest)) as u64));
    longest.class.span.history.duration_ns.add(duration.0 as f32);
    let key = walk::walk(segment, longest, &OpenLabels::default(), drop).key;
    segment.push(Record::Timings(Timings {
        submitted: longest.submitted,
        frame: longest.frame,
        shared_probability: 1.0,
        origin: start,
        approximate_origin: false,
        samples: vec![Sample { key, start_delta_ns: 0, duration, probability: 1.0 }],
    }));
}
