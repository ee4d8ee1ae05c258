//! What the ids of one file stand for.

use std::hash::Hash;
use std::sync::Arc;

use gputime_trace::*;
use indexmap::IndexSet;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::Inconsistent;
use crate::names::{ProgramName, given, queue_name};

/// Steps of a label path beyond this many, counted from the innermost, are dropped.
const MAX_LABEL_DEPTH: usize = 256;

/// Gives equal values one index.
#[derive(Debug)]
pub struct Interner<T> {
    pub values: IndexSet<T, FxBuildHasher>,
}

impl<T> Default for Interner<T> {
    fn default() -> Self {
        Self { values: IndexSet::default() }
    }
}

impl<T: Eq + Hash> Interner<T> {
    pub fn find(&self, value: &T) -> Option<usize> {
        self.values.get_index_of(value)
    }

    pub fn intern(&mut self, value: T) -> usize {
        self.values.insert_full(value).0
    }
}

/// What passes have in common when they can be expected to take the same time.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct PassShape {
    pub width: u32,
    pub height: u32,
    pub first_program: Option<ProgramId>,
}

/// A pass as it is known across segments.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct KnownPass {
    title: Option<String>,
    pub shape: PassShape,
    pub opaque: bool,
    /// `Pass`, or `Graph` on a stream.
    pub kind: Kind,
}

#[derive(Default)]
pub struct Catalog {
    pub devices: FxHashMap<DeviceId, Device>,
    pub queues: FxHashMap<QueueId, Queue>,
    pub sites: FxHashMap<SiteId, Site>,
    pub launches: FxHashMap<SiteId, Launch>,
    pub counters: FxHashMap<SiteId, Vec<Variant>>,
    /// Of the programs that have any.
    pub shaders: FxHashMap<ProgramId, Vec<Shader>>,
    pub executables: FxHashMap<ProgramId, Arc<[Executable]>>,
    pub passes: Interner<KnownPass>,
    pub paths: Interner<String>,
    /// The program gave a label, or a debug name to a pipeline.
    pub names_its_work: bool,
    program_names: FxHashMap<ProgramId, ProgramName>,
    threads: FxHashMap<ThreadId, String>,
    segment_labels: Vec<Label>,
    segment_passes: Vec<usize>,
}

pub fn require(holds: bool) -> Result<(), Inconsistent> {
    holds.then_some(()).ok_or(Inconsistent)
}

impl Catalog {
    pub fn start_segment(&mut self) {
        self.segment_labels.clear();
        self.segment_passes.clear();
    }

    pub fn define_queue(&mut self, queue: Queue) -> Result<(), Inconsistent> {
        require(self.devices.contains_key(&queue.device))?;
        self.queues.insert(queue.id, queue);
        Ok(())
    }

    pub fn define_program(&mut self, program: &Program) {
        self.names_its_work |= given(&program.name).is_some() && !program.shaders.is_empty();
        // Each segment defines its programs again, and demangling is dear.
        let known = self.program_names.get(&program.id);
        let as_given = known.map(|name| name.symbol.as_ref().unwrap_or(&name.whole));
        if as_given.is_none() || as_given != program.name.as_ref() {
            self.program_names.insert(program.id, ProgramName::of(program));
        }
        if !program.shaders.is_empty() {
            self.shaders.entry(program.id).or_default().clone_from(&program.shaders);
        }
    }

    pub fn define_executables(&mut self, record: Executables) -> Result<(), Inconsistent> {
        require(self.program_names.contains_key(&record.program))?;
        self.executables.insert(record.program, record.executables.into());
        Ok(())
    }

    pub fn define_site(&mut self, site: Site) -> Result<(), Inconsistent> {
        require(self.program_names.contains_key(&site.program))?;
        self.sites.insert(site.id, site);
        Ok(())
    }

    pub fn define_launch(&mut self, launch: Launch) -> Result<(), Inconsistent> {
        require(self.sites.contains_key(&launch.site))?;
        require(launch.occupancy.is_none_or(|part| (0.0..=1.0).contains(&part)))?;
        self.launches.insert(launch.site, launch);
        Ok(())
    }

    pub fn define_counters(&mut self, record: SiteCounters) -> Result<(), Inconsistent> {
        let mut readings = record.variants.iter().flat_map(|variant| &variant.readings);
        require(self.sites.contains_key(&record.site) && readings.all(|it| it.value.is_finite()))?;
        self.counters.insert(record.site, record.variants);
        Ok(())
    }

    pub fn define_thread(&mut self, thread: Thread) {
        self.threads.insert(thread.id, thread.name);
    }

    pub fn define_label(&mut self, label: Label) -> Result<(), Inconsistent> {
        require(label.id.0 as usize == self.segment_labels.len())?;
        self.label(label.parent)?;
        self.names_its_work = true;
        self.segment_labels.push(label);
        Ok(())
    }

    pub fn define_pass(&mut self, pass: Pass) -> Result<(), Inconsistent> {
        let Pass { id, name, label, width, height, first_program, opaque } = pass;
        require(id.0 as usize == self.segment_passes.len())?;
        require(first_program.is_none_or(|id| self.program_names.contains_key(&id)))?;
        let innermost = self.label(label)?.map(|label| label.text.clone());
        let title = given(&name).or(given(&innermost)).map(str::to_owned);
        let shape = PassShape { width, height, first_program };
        let known = KnownPass { title, shape, opaque, kind: Kind::Pass };
        self.segment_passes.push(self.passes.intern(known));
        Ok(())
    }

    /// The index in `passes` of what a pass stands for on a stream.
    pub fn as_graph(&mut self, pass: usize) -> Result<usize, Inconsistent> {
        let KnownPass { shape, opaque, .. } = self.passes.values[pass];
        require(opaque)?;
        Ok(self.passes.intern(KnownPass { title: None, shape, opaque, kind: Kind::Graph }))
    }

    pub fn label(&self, id: Option<LabelId>) -> Result<Option<&Label>, Inconsistent> {
        id.map(|id| self.segment_labels.get(id.0 as usize).ok_or(Inconsistent)).transpose()
    }

    /// The index in `passes` of a pass of this segment.
    pub fn pass(&self, id: Option<PassId>) -> Result<Option<usize>, Inconsistent> {
        id.map(|id| self.segment_passes.get(id.0 as usize).copied().ok_or(Inconsistent)).transpose()
    }

    pub fn label_path(&self, id: Option<LabelId>) -> Option<String> {
        let steps = self.label_steps(id);
        (!steps.is_empty()).then(|| steps.join("/"))
    }

    pub fn label_steps(&self, id: Option<LabelId>) -> Vec<&str> {
        let find = |id| self.label(id).ok().flatten();
        let steps = std::iter::successors(find(id), |label| find(label.parent));
        let mut steps: Vec<_> = steps.take(MAX_LABEL_DEPTH).map(|label| &*label.text).collect();
        steps.reverse();
        steps
    }

    pub fn site_name(&self, site: SiteId) -> &ProgramName {
        &self.program_names[&self.sites[&site].program]
    }

    pub fn pass_name(&self, index: usize) -> String {
        let KnownPass { title, shape, kind, .. } = &self.passes.values[index];
        let first = shape.first_program.map(|program| self.program_names[&program].short());
        if *kind == Kind::Graph {
            let ending = if shape.width == 1 { "" } else { "s" };
            let first = first.map(|first| format!(" ({first})")).unwrap_or_default();
            return format!("graph of {} command{ending}{first}", shape.width);
        }
        let size = format!("{}x{}", shape.width, shape.height);
        match (title, first) {
            (Some(title), _) => title.clone(),
            (None, Some(first)) if shape.width == 0 => format!("outside passes, from {first}"),
            (None, Some(first)) => format!("{size} {first}"),
            (None, None) => size,
        }
    }

    pub fn queue_name(&self, queue: QueueId) -> String {
        queue_name(&self.queues[&queue], self.device_of(queue).api)
    }

    pub fn thread_name(&self, id: ThreadId) -> String {
        let name = self.threads.get(&id).filter(|name| !name.is_empty());
        name.cloned().unwrap_or_else(|| id.0.to_string())
    }

    pub fn device_of(&self, queue: QueueId) -> &Device {
        &self.devices[&self.queues[&queue].device]
    }

    pub fn is_stream(&self, queue: QueueId) -> bool {
        self.device_of(queue).api.has_streams()
    }
}
