//! What every API shares for `record --counters`.

mod book;
mod only;
mod progress;
mod request;
mod rounds;
mod scheme;

use gputime_measure::counters::{Entry, Plan, Value};
use gputime_trace::{Api, Nanos, Reading, Topic};

use crate::session::Session;
pub use book::{Book, Key};
pub use progress::Turn;
pub use request::Request;
pub use scheme::{Group, Scheme};

/// `values` are what [`Plan::evaluate`] gave. A counter that has none is left out.
pub fn readings(session: &Session, plan: &Plan, values: &[Option<Value>]) -> Vec<Reading> {
    note_skipped(session, plan);
    let reading = |(entry, value): (&Entry, &Option<Value>)| {
        let (name, unit) = (entry.counter.name.clone(), entry.counter.unit.clone());
        Some(Reading { name, unit, value: (*value)?.as_f64() })
    };
    plan.counters().iter().zip(values).filter_map(reading).collect()
}

pub fn note_skipped(session: &Session, plan: &Plan) {
    for entry in plan.counters() {
        if let Some(why) = &entry.skipped {
            session.note_no_counters(format!("`{}` was skipped: {why}", entry.counter.name));
        }
    }
}

/// For an API that the program has begun to use.
pub fn note_if_unsupported(session: &Session, api: Api) {
    if matches!(api, Api::OpenCl | Api::Hip) && Request::get().is_some() {
        let name = api.name();
        session.note_no_counters(format!(
            "{name} has none, so it is only timed; use the vendor's tool"
        ));
    }
}

/// Why a command that was due for counters had none.
pub const OWN_QUERY_IS_OPEN: &str =
    "some commands ran inside the program's own statistics queries; switch those off";

impl Session {
    pub fn note_counters_took(&self, since: Nanos) {
        self.notice(Topic::CountersTook, self.now().since(since).0);
    }

    /// The reason, which should have the remedy, is noted once however often it is given.
    pub fn note_no_counters(&self, reason: impl Into<String>) {
        let reason = reason.into();
        let is_new = self.counter_remarks.lock().insert(reason.clone());
        self.notice(Topic::NoCounters(reason), is_new.into());
    }
}
