//! The segment being written: its records, and the definitions that it holds so far.
//!
//! Labels, passes and keys are numbered per segment. Starting a new one forgets them all, so
//! labels that never repeat cost no memory.

use std::sync::Arc;
use std::{io, mem, ptr};

use gputime_trace::*;
use rustc_hash::{FxHashMap, FxHashSet};

use super::marker_cost::Estimate;
use super::stacks;
use crate::bindings::KeptSet;
use crate::catalog::{self, PassSite};
use crate::inbox::CountersBySite;
use crate::submission;

/// Where in a submission something stands.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Place {
    pub queue: QueueId,
    pub class: ClassId,
    pub label: Option<LabelId>,
    pub pass: Option<PassId>,
}

/// A pass site's address, the labels open round the pass, its first program, and its opacity.
type PassKey = (usize, Option<LabelId>, Option<ProgramId>, bool);

#[derive(Default)]
struct Definitions {
    devices: FxHashSet<DeviceId>,
    queues: FxHashMap<QueueId, Queue>,
    traits: FxHashSet<QueueId>,
    programs: FxHashSet<ProgramId>,
    sites: FxHashSet<SiteId>,
    /// Sites whose newest counters it holds.
    counters: FxHashSet<SiteId>,
    threads: FxHashMap<ThreadId, String>,
    marker_costs: FxHashMap<(QueueId, bool), Estimate>,
    labels: FxHashMap<Option<LabelId>, FxHashMap<Arc<[u8]>, LabelId>>,
    label_texts: Vec<Arc<[u8]>>,
    passes: FxHashMap<PassKey, PassId>,
    keys: FxHashMap<(Subject, Place), KeyId>,
    /// The revision of each.
    binding_sets: FxHashMap<BindingSetId, u32>,
    bound_keys: FxHashMap<(KeyId, Option<BindingSetId>), KeyId>,
    stacks: stacks::Defined,
}

/// Encoded records, ready to be written.
pub struct Batch {
    pub bytes: Vec<u8>,
    pub records: u64,
    /// Some of them count or time work.
    pub has_work: bool,
}

pub struct Segment {
    process: Process,
    origin: Origin,
    encoder: Encoder,
    defined: Definitions,
    /// Every segment gets them, since a flight recorder drops the earlier ones.
    counters: CountersBySite,
    opened: bool,
    bytes: usize,
    untaken_records: u64,
    has_work: bool,
    /// Records that could not be encoded, and why the last one could not.
    pub refused: Option<(u64, io::Error)>,
}

impl Segment {
    pub fn new(process: Process, origin: Origin) -> io::Result<Self> {
        Ok(Self {
            process,
            origin,
            encoder: Encoder::new()?,
            defined: Definitions::default(),
            counters: CountersBySite::default(),
            opened: false,
            bytes: 0,
            untaken_records: 0,
            has_work: false,
            refused: None,
        })
    }

    pub fn is_full(&self) -> bool {
        let Definitions { keys, bound_keys, label_texts, .. } = &self.defined;
        gputime_trace::is_segment_full(self.bytes, keys.len(), bound_keys.len() + label_texts.len())
    }

    /// Every id handed out so far becomes void.
    pub fn start_next(&mut self) {
        (self.defined, self.opened, self.bytes) = (Definitions::default(), false, 0);
    }

    pub fn push(&mut self, record: Record) {
        self.has_work |=
            matches!(record, Record::Counts(_) | Record::Timings(_) | Record::Runs(..));
        if !mem::replace(&mut self.opened, true) {
            self.push(Record::Process(self.process.clone()));
            self.push(Record::Origin(self.origin));
        }
        self.untaken_records += 1;
        if let Err(error) = self.encoder.push(&record) {
            self.refuse(1, error);
        }
    }

    fn refuse(&mut self, records: u64, error: io::Error) {
        let earlier = self.refused.take().map_or(0, |(count, _)| count);
        self.refused = Some((earlier + records, error));
    }

    pub fn take(&mut self) -> Batch {
        let records = mem::take(&mut self.untaken_records);
        let bytes = self.encoder.take().map_err(|error| self.refuse(records, error));
        let bytes = bytes.unwrap_or_default();
        self.bytes += bytes.len();
        Batch { bytes, records, has_work: mem::take(&mut self.has_work) }
    }

    pub fn defined_stacks(&mut self) -> &mut stacks::Defined {
        &mut self.defined.stacks
    }

    pub fn queue(&mut self, queue: &submission::Queue) -> QueueId {
        self.define_queue(&queue.device.record, &queue.record.lock())
    }

    pub fn define_queue(&mut self, device: &Device, record: &Queue) -> QueueId {
        if self.defined.devices.insert(device.id) {
            self.push(Record::Device(device.clone()));
        }
        if self.defined.queues.get(&record.id) != Some(record) {
            self.defined.queues.insert(record.id, record.clone());
            self.push(Record::Queue(record.clone()));
        }
        record.id
    }

    pub fn define_traits(&mut self, traits: QueueTraits) {
        if self.defined.traits.insert(traits.queue) {
            self.push(Record::QueueTraits(traits));
        }
    }

    pub fn name_thread(&mut self, thread: Thread) {
        if self.defined.threads.get(&thread.id) != Some(&thread.name) {
            self.defined.threads.insert(thread.id, thread.name.clone());
            self.push(Record::Thread(thread));
        }
    }

    pub fn marker_cost(&mut self, queue: QueueId, in_pass: bool, estimate: Estimate) {
        if self.defined.marker_costs.insert((queue, in_pass), estimate) != Some(estimate) {
            let Estimate { cost_ns, uncertainty_ns } = estimate;
            self.push(Record::MarkerCost(MarkerCost { queue, in_pass, cost_ns, uncertainty_ns }));
        }
    }

    pub fn program(&mut self, program: &catalog::Program) -> ProgramId {
        if self.defined.programs.insert(program.id) {
            self.push(Record::Program(program.record()));
            program.executables().into_iter().for_each(|all| self.push(Record::Executables(all)));
        }
        program.id
    }

    pub fn redefine(&mut self, program: &catalog::Program) {
        self.defined.programs.remove(&program.id);
        self.program(program);
    }

    pub fn label(&mut self, parent: Option<LabelId>, text: &[u8]) -> LabelId {
        let siblings = self.defined.labels.entry(parent).or_default();
        if let Some(&id) = siblings.get(text) {
            return id;
        }
        let (id, shared) =
            (LabelId(self.defined.label_texts.len() as u32), Arc::<[u8]>::from(text));
        siblings.insert(shared.clone(), id);
        self.defined.label_texts.push(shared);
        self.push(Record::Label(Label { id, parent, text: String::from_utf8_lossy(text).into() }));
        id
    }

    pub fn label_text(&self, id: LabelId) -> Arc<[u8]> {
        self.defined.label_texts[id.0 as usize].clone()
    }

    pub fn pass(
        &mut self,
        site: &'static PassSite,
        label: Option<LabelId>,
        first_program: Option<&catalog::Program>,
        opaque: bool,
    ) -> PassId {
        let first_program = first_program.map(|program| self.program(program));
        let key = (ptr::from_ref(site).addr(), label, first_program, opaque);
        let next = PassId(self.defined.passes.len() as u32);
        let id = *self.defined.passes.entry(key).or_insert(next);
        if id == next {
            let (name, width, height) = (site.name.clone(), site.width, site.height);
            self.push(Record::Pass(Pass { id, name, label, width, height, first_program, opaque }));
        }
        id
    }

    fn define_site(&mut self, site: &catalog::Site) {
        if self.defined.sites.insert(site.record.id) {
            self.program(site.program);
            self.push(Record::Site(site.record.clone()));
            site.launch.iter().for_each(|launch| self.push(Record::Launch(launch.clone())));
        }
    }

    pub fn update_counters(&mut self, newer: CountersBySite) {
        newer.keys().for_each(|site| _ = self.defined.counters.remove(site));
        self.counters.extend(newer);
    }

    pub fn write_counters(&mut self) {
        let all = mem::take(&mut self.counters);
        for (&id, (site, variants)) in &all {
            if self.defined.counters.insert(id) {
                self.define_site(site);
                self.push(Record::Counters(SiteCounters { site: id, variants: variants.clone() }));
            }
        }
        self.counters = all;
    }

    pub fn command_key(&mut self, site: &catalog::Site, place: Place) -> KeyId {
        let subject = Subject::Command(site.record.id);
        if let Some(&id) = self.defined.keys.get(&(subject, place)) {
            return id;
        }
        self.define_site(site);
        self.key(subject, place)
    }

    pub fn bound_key(&mut self, commands: KeyId, set: KeptSet) -> KeyId {
        if let Some((set, revision)) = set.map(|set| (set, set.revision()))
            && self.defined.binding_sets.insert(set.id, revision) != Some(revision)
        {
            self.push(Record::Bindings(Bindings::Set(set.id, set.record())));
        }
        let (set, next) = (set.map(|set| set.id), KeyId(self.defined.bound_keys.len() as u32));
        let id = *self.defined.bound_keys.entry((commands, set)).or_insert(next);
        if id == next {
            self.push(Record::Bindings(Bindings::Key { id, commands, set }));
        }
        id
    }

    pub fn key(&mut self, subject: Subject, place: Place) -> KeyId {
        let next = KeyId(self.defined.keys.len() as u32);
        let id = *self.defined.keys.entry((subject, place)).or_insert(next);
        if id == next {
            let Place { queue, class, label, pass } = place;
            self.push(Record::Key(Key { id, subject, queue, class, label, pass }));
        }
        id
    }
}
