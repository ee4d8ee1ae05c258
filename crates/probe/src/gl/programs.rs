//! Gives the bound program its identity, from the shaders that it was linked with.

use std::hash::Hash;
use std::sync::Arc;
use std::sync::atomic::Ordering::{Acquire, Release};
use std::sync::atomic::{AtomicBool, AtomicU64};

use gputime_measure::gl::{Attached, Driver, STAGES};
use gputime_measure::sync::Mutex;
use gputime_trace::{Kind, Shader, Stage};
use rustc_hash::FxHashMap;
use xxhash_rust::xxh3::{Xxh3, xxh3_64_with_seed};

use crate::catalog::Identity;
use crate::dump::Source;

/// With this many known, deleted programs are forgotten. Until then one may still be in use.
const SWEEP_AT: usize = 4096;

/// Each label makes new sites, so a program that has had this many goes by its shaders.
const MAX_LABELS: u32 = 16;

/// Few programs label or precompile this many shaders.
const MAX_NOTED_SHADERS: usize = 100_000;

#[derive(Default)]
struct Linked {
    label: Option<String>,
    labels: u32,
    shaders: Vec<Shader>,
    /// A context may have its identity in a cache.
    is_used: bool,
    is_deleted: bool,
}

#[derive(Default)]
pub struct NotedShader {
    pub label: Option<String>,
    /// Of its binary, and what that was specialised with.
    pub hash: u64,
    pub binary: Option<Source>,
}

#[derive(Default)]
struct Objects {
    programs: FxHashMap<u32, Linked>,
    kept_by_last_sweep: usize,
    shaders: FxHashMap<u32, NotedShader>,
}

/// What contexts that share objects have in common.
#[derive(Default)]
pub struct Share {
    objects: Mutex<Objects>,
    /// Rises when a program that has been used becomes another.
    generation: AtomicU64,
    pub lists_change_program: AtomicBool,
    /// The display lists that leave a `glBegin` open (true), or end one.
    pub unbalanced_lists: Mutex<FxHashMap<u32, bool>>,
    pub any_unbalanced_list: AtomicBool,
}

impl Share {
    pub fn generation(&self) -> u64 {
        self.generation.load(Acquire)
    }

    fn change(&self, program: u32, change: impl FnOnce(&mut Linked)) {
        let mut objects = self.objects.lock();
        if objects.programs.len() >= SWEEP_AT + 2 * objects.kept_by_last_sweep {
            objects.programs.retain(|_, linked| !linked.is_deleted);
            objects.kept_by_last_sweep = objects.programs.len();
            self.generation.fetch_add(1, Release);
        }
        let linked = objects.programs.entry(program).or_default();
        if std::mem::take(&mut linked.is_used) {
            self.generation.fetch_add(1, Release);
        }
        change(linked);
    }

    /// The name may have been another program's.
    pub fn created(&self, program: u32, shaders: Vec<Shader>) {
        self.change(program, |linked| *linked = Linked { shaders, ..Linked::default() });
    }

    pub fn deleted(&self, program: u32) {
        self.objects.lock().programs.entry(program).and_modify(|linked| linked.is_deleted = true);
    }

    pub fn label(&self, program: u32, label: Option<String>) {
        let objects = self.objects.lock();
        let known = objects.programs.get(&program);
        if known.is_none_or(|known| known.labels <= MAX_LABELS && known.label != label) {
            drop(objects);
            self.change(program, |linked| {
                linked.labels += 1;
                linked.label = label.filter(|_| linked.labels <= MAX_LABELS);
            });
        }
    }

    /// A link that fails leaves the program as it was.
    pub fn linked(&self, driver: &Driver, program: u32, shaders: Vec<Shader>) {
        let is_used =
            self.objects.lock().programs.get(&program).is_some_and(|linked| linked.is_used);
        if !shaders.is_empty() && (!is_used || driver.is_linked(program)) {
            self.change(program, |linked| linked.shaders = shaders);
        }
    }

    pub fn attached(&self, driver: &Driver, program: u32) -> Vec<Shader> {
        let describe = |one: &Attached| {
            let objects = self.objects.lock();
            let noted = objects.shaders.get(&one.shader);
            let hash = xxh3_64_with_seed(&one.source, noted.map_or(0, |noted| noted.hash));
            let name = noted.and_then(|noted| noted.label.clone());
            let binary = noted.and_then(|noted| noted.binary.clone());
            drop(objects);
            Shader { name, ..shader(one.stage, hash, binary.or_else(|| Source::glsl(&one.source))) }
        };
        driver.attached_shaders(program).iter().map(describe).collect()
    }

    pub fn note_shader(&self, shader: u32, change: impl FnOnce(&mut NotedShader)) {
        let shaders = &mut self.objects.lock().shaders;
        if shaders.len() == MAX_NOTED_SHADERS {
            shaders.clear();
        }
        change(shaders.entry(shader).or_default());
    }

    /// The name may have been another shader's.
    pub fn created_shader(&self, shader: u32) {
        self.objects.lock().shaders.remove(&shader);
    }

    /// The program's label, and those of its shaders that are wanted.
    fn using(&self, program: u32, wanted: impl Fn(Stage) -> bool) -> (Option<String>, Vec<Shader>) {
        let mut objects = self.objects.lock();
        let linked = objects.programs.entry(program).or_default();
        linked.is_used = true;
        let shaders =
            linked.shaders.iter().filter(|one| one.stage == Stage::Other || wanted(one.stage));
        (linked.label.clone(), shaders.cloned().collect())
    }
}

/// It also saves the source, if that was kept.
pub fn shader(stage: Stage, hash: u64, source: Option<Source>) -> Shader {
    let shader = Shader { stage, hash, entry_point: String::new(), name: None };
    source.inspect(|source| source.save_as(&shader));
    shader
}

#[derive(Default)]
struct Pipeline {
    label: Option<String>,
    /// The program of each of [`STAGES`].
    stages: [u32; STAGES.len()],
}

/// What decides the identity of a command's program, within one generation.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Binding {
    Program(u32),
    Pipeline(u32, [u32; STAGES.len()]),
}

/// One context's view.
pub struct Programs {
    pub share: Arc<Share>,
    pub pipeline: u32,
    pipelines: FxHashMap<u32, Pipeline>,
}

impl Programs {
    pub fn new(share: Arc<Share>) -> Self {
        Self { share, pipeline: 0, pipelines: FxHashMap::default() }
    }

    pub fn use_stages(&mut self, pipeline: u32, bits: u32, program: u32) {
        let stages = &mut self.pipelines.entry(pipeline).or_default().stages;
        (0..stages.len()).filter(|bit| bits >> bit & 1 != 0).for_each(|bit| stages[bit] = program);
    }

    pub fn label_pipeline(&mut self, pipeline: u32, label: Option<String>) {
        self.pipelines.entry(pipeline).or_default().label = label;
    }

    pub fn delete_pipeline(&mut self, pipeline: u32) {
        self.pipelines.remove(&pipeline);
        if self.pipeline == pipeline {
            self.pipeline = 0;
        }
    }

    #[inline]
    pub fn binding(&self, program: u32) -> Binding {
        let pipeline =
            (program == 0 && self.pipeline != 0).then(|| self.pipelines.get(&self.pipeline));
        pipeline
            .flatten()
            .map_or(Binding::Program(program), |it| Binding::Pipeline(self.pipeline, it.stages))
    }

    /// The program that has the compute stage.
    pub fn compute_program(binding: Binding) -> u32 {
        let stage = STAGES.iter().position(|&(_, stage)| stage == Stage::Compute);
        match binding {
            Binding::Program(program) => program,
            Binding::Pipeline(_, programs) => stage.map_or(0, |stage| programs[stage]),
        }
    }

    pub fn identify(&self, binding: Binding, kind: Kind) -> Identity {
        let runs = |stage| (stage == Stage::Compute) == (kind == Kind::Dispatch);
        let (name, mut shaders) = match binding {
            Binding::Program(0) => return Identity::named("fixed function"),
            Binding::Program(program) => self.share.using(program, runs),
            Binding::Pipeline(pipeline, programs) => {
                let used = STAGES
                    .iter()
                    .zip(programs)
                    .filter(|&(&(_, stage), program)| program != 0 && runs(stage));
                let shaders = used.flat_map(|(&(_, stage), program)| {
                    let (label, shaders) = self.share.using(program, |other| other == stage);
                    shaders
                        .into_iter()
                        .map(move |one| Shader { name: label.clone().or(one.name), ..one })
                });
                (self.pipelines.get(&pipeline).and_then(|it| it.label.clone()), shaders.collect())
            }
        };
        shaders.sort_by_key(|one| (one.stage, one.hash));
        shaders.dedup();
        let mut hasher = Xxh3::new();
        shaders.iter().for_each(|one| (one.stage.name(), one.hash).hash(&mut hasher));
        Identity { name, hash: hasher.digest(), shaders, ..Identity::default() }
    }
}
