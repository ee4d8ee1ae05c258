//! What an event is of, by name.

use gputime_trace::{Api, ClassId, Kind, Launch, QueueId, SizeClass, Subject, is_collective};

use crate::Counters;
use crate::scan::{Catalog, Scan};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Level {
    Submission,
    /// One whose commands have their own times.
    Pass,
    /// What the report has rows for: a command, or a pass or graph that is timed only whole.
    Command,
}

#[derive(Clone, Debug)]
pub struct Work {
    /// A small number that no other work in the segment has.
    pub key: usize,
    pub level: Level,
    pub api: Api,
    /// Absent for a submission.
    pub kind: Option<Kind>,
    /// As in the report.
    pub name: String,
    /// The mangled form of a name that was demangled.
    pub symbol: Option<String>,
    pub size: Option<SizeClass>,
    pub launch: Option<Launch>,
    /// Means per execution, from `record --counters`.
    pub counters: Option<Counters>,
    /// The steps of its label path, the outermost first.
    pub labels: Vec<String>,
    /// The pass or graph that it is, or is in.
    pub pass: Option<String>,
    /// That pass or graph has its time.
    pub is_timed_as_pass: bool,
    pub is_collective: bool,
    /// That of the submission which it is, or is in.
    pub class: ClassId,
    pub queue: QueueId,
    pub queue_name: String,
    pub device: String,
}

impl Work {
    /// Names are from the catalog of the whole file, as work can get its name late.
    pub(super) fn of(key: usize, scan: &Scan, whole: &Catalog) -> Self {
        let binding = &scan.bindings[key];
        let (queue, device) = (binding.key.queue, whole.device_of(binding.key.queue));
        let known_pass = binding.container.pass.map(|pass| &whole.passes.values[pass]);
        let is_opaque = known_pass.is_some_and(|pass| pass.opaque);
        let pass = binding.container.pass.map(|pass| whole.pass_name(pass));
        let site = match binding.key.subject {
            Subject::Command(site) => Some(&whole.sites[&site]),
            Subject::Pass | Subject::Submission => None,
        };
        let program = site.map(|site| whole.site_name(site.id));
        let name = program.map(|name| name.whole.clone()).or_else(|| pass.clone());
        Self {
            key,
            level: match binding.key.subject {
                Subject::Submission => Level::Submission,
                Subject::Pass if !is_opaque => Level::Pass,
                _ => Level::Command,
            },
            api: site.map_or(device.api, |site| site.api),
            kind: site.map(|site| site.kind).or(known_pass.map(|pass| pass.kind)),
            name: name.unwrap_or_else(|| "submission".into()),
            symbol: program.and_then(|name| name.symbol.clone()),
            size: site.map(|site| site.size),
            launch: site.and_then(|site| whole.launches.get(&site.id).cloned()),
            counters: site.and_then(|site| Counters::of(whole.counters.get(&site.id)?)),
            labels: scan
                .catalog
                .label_steps(binding.key.label)
                .into_iter()
                .map(Into::into)
                .collect(),
            pass,
            is_timed_as_pass: is_opaque && site.is_some(),
            is_collective: program.is_some_and(|name| is_collective(&name.whole)),
            class: binding.key.class,
            queue,
            queue_name: whole.queue_name(queue),
            device: device.name.clone(),
        }
    }
}
