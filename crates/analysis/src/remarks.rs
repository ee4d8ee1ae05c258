//! What a trace says of itself, for commands that make no report of it.

use std::collections::BTreeSet;

use gputime_trace::{Loss, LossCause, Notice, Record, Topic};
use rustc_hash::FxHashMap;

use crate::hints::{describe_loss, describe_notice};
use crate::scan::add;

#[derive(Default)]
pub struct Remarks {
    losses: FxHashMap<LossCause, u64>,
    notices: FxHashMap<Topic, u64>,
    untimed_queues: BTreeSet<String>,
    recorded_frames: u64,
    has_work: bool,
    pub is_cut_short: bool,
}

impl Remarks {
    pub fn take(&mut self, record: &Record) {
        match record {
            Record::Loss(Loss { cause, count }) => {
                add(self.losses.entry(cause.clone()).or_default(), *count)
            }
            Record::Notice(Notice { topic, count }) => {
                add(self.notices.entry(topic.clone()).or_default(), *count)
            }
            Record::Queue(queue) => self.untimed_queues.extend(queue.untimed.clone()),
            Record::Frames(frames) => add(&mut self.recorded_frames, frames.ends.len() as u64),
            // A process writes nothing until it has submitted work.
            Record::Process(_) => self.has_work = true,
            _ => {}
        }
    }

    pub fn count(&self, topic: &Topic) -> u64 {
        self.notices.get(topic).copied().unwrap_or(0)
    }

    pub fn has_work(&self) -> bool {
        self.has_work
    }

    /// All that ended, whether they were recorded or not.
    pub fn frames(&self) -> u64 {
        self.recorded_frames.saturating_add(self.count(&Topic::SkippedFrames))
    }

    /// A line for each reason that something is missing.
    pub fn warnings(&self) -> Vec<String> {
        let losses = self.losses.iter().map(|(cause, &count)| describe_loss(cause, count));
        let losses = losses.map(|loss| format!("{} {}; {}", loss.count, loss.cause, loss.remedy));
        let is_warning = |topic: &Topic| {
            matches!(topic, Topic::Untimed(_) | Topic::WholeGraphs(_) | Topic::NoCapture(_))
        };
        let notices = self.notices.iter().filter(|(topic, _)| is_warning(topic));
        let notices = notices.map(|(topic, &count)| describe_notice(topic, count, false).text);
        let queues =
            self.untimed_queues.iter().map(|reason| format!("a queue has no times: {reason}"));
        let cut = self.is_cut_short.then(|| {
            "a process was killed or its trace is cut short, so its last work may be missing".into()
        });
        losses
            .chain(notices)
            .chain(queues)
            .chain(cut)
            .collect::<BTreeSet<_>>()
            .into_iter()
            .collect()
    }
}
