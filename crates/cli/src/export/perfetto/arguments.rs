//! What a slice says of its work, beyond its times.

use gputime_analysis::events::{Level, Timed, Work};
use gputime_trace::{Api, Launch};
use prost::Message;

use super::proto::{DebugAnnotation, TrackEvent, Value};
use super::writer::Writer;

/// The fields that all its slices have, encoded.
pub fn of_work(out: &mut Writer, work: &Work) -> Vec<u8> {
    let category = match work.level {
        Level::Submission => "submission",
        Level::Pass => "pass",
        Level::Command => "command",
    };
    let mut event = out.named(category, &work.name);
    let kind = work.kind.filter(|_| work.level == Level::Command);
    let texts = [
        ("kind", kind.map(|kind| kind.name().to_owned())),
        ("label", (!work.labels.is_empty()).then(|| work.labels.join("/"))),
        ("pass", work.pass.clone().filter(|pass| *pass != work.name)),
    ];
    let shape = work.launch.iter().flat_map(|launch| shape(launch, work.api));
    for (name, text) in texts.into_iter().chain(shape) {
        event.annotations.extend(text.map(|text| out.text_argument(name, &text)));
    }
    if let Some(counters) = &work.counters {
        let means = counters.0.iter().map(|mean| out.argument(&mean.name, Value::Real(mean.value)));
        let dict_entries = means.collect();
        event.annotations.push(DebugAnnotation { dict_entries, ..out.argument("counters", None) });
    }
    event.encode_to_vec()
}

/// Absent where the launch stands for several shapes.
fn shape(launch: &Launch, api: Api) -> [(&'static str, Option<String>); 2] {
    let text = |[x, y, z]: [u64; 3]| (!launch.varies && x > 0).then(|| format!("{x}x{y}x{z}"));
    let [grid, block] =
        if api == Api::OpenCl { ["global_size", "local_size"] } else { ["grid", "block"] };
    [(grid, text(launch.grid)), (block, text(launch.block.map(u64::from)))]
}

pub fn of_sample(out: &mut Writer, timed: &Timed) -> TrackEvent {
    let all = [
        ("frame", Some(Value::Whole(timed.frame))),
        ("weight", (!timed.is_certain).then_some(Value::Real(timed.weight))),
        ("executions", (timed.executions != 1).then_some(Value::Whole(timed.executions.into()))),
        ("approximate_start", timed.has_approximate_start.then_some(Value::Flag(true))),
    ];
    let given = all.into_iter().filter_map(|(name, value)| Some(out.argument(name, value?)));
    TrackEvent { annotations: given.collect(), ..TrackEvent::default() }
}
