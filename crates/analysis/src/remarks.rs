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
            _ => {}
        }
    }

    pub fn count(&self, topic: &Topic) -> u64 {
        self.notices.get(topic).copied().unwrap_or(0)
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
        losses.chain(notices).chain(queues).collect::<BTreeSet<_>>().into_iter().collect()
    }
}
