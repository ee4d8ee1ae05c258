//! The programs, sites, passes and submission classes seen so far.
//!
//! Entries are never freed, so hooks and the collector share them by plain reference. Each kind
//! has a limit, past which new ones are folded together.

use std::hash::BuildHasher;
use std::ptr::{self, NonNull};
use std::sync::Arc;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed};
use std::sync::atomic::{AtomicBool, AtomicPtr, AtomicU32};

use gputime_measure::sync::Mutex;
use gputime_trace as trace;
use gputime_trace::{Api, ClassId, Executable, Kind, ProgramId, Shader, SiteId, SizeClass};
use rustc_hash::{FxBuildHasher, FxHashMap};
use xxhash_rust::xxh3::xxh3_64_with_seed;

use crate::handle_map::HandleMap;
use crate::sampler::{Chances, Purpose, Rate};

const MAX_PROGRAMS: u32 = 200_000;
const MAX_PASS_SITES: u32 = 4096;
const MAX_CLASSES: u32 = 1024;

/// What a program is, apart from the API object that holds it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Identity {
    pub name: Option<String>,
    pub hash: u64,
    pub shaders: Vec<Shader>,
    pub executables: Option<Arc<[Executable]>>,
    pub traits: Traits,
}

/// What the rows of an exhaustive mode need to know of a program's code.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Traits {
    /// The invocations in a workgroup, or 0 if that is not known.
    pub local_size: u32,
    /// It does not read the index of a draw, so a multi-draw can be taken apart.
    pub ignores_draw_index: bool,
}

impl Identity {
    pub fn named(name: &str) -> Self {
        Self {
            name: Some(name.into()),
            hash: xxh3_64_with_seed(name.as_bytes(), 0),
            ..Self::default()
        }
    }
}

pub struct Program {
    sites: [AtomicPtr<Site>; SizeClass::COUNT],
    pub id: ProgramId,
    pub traits: Traits,
    /// Equal for programs whose shaders have the same ids.
    pub shaders_key: u64,
    identity: Mutex<Identity>,
    /// Another object had it before, so what the trace holds of it is not all this one's.
    inherited: AtomicBool,
}

impl Program {
    fn leak(id: u32, identity: Identity) -> &'static Self {
        let ids: Vec<_> = identity.shaders.iter().map(Shader::id).collect();
        Box::leak(Box::new(Self {
            traits: identity.traits,
            shaders_key: if ids.is_empty() { identity.hash } else { FxBuildHasher.hash_one(ids) },
            sites: [const { AtomicPtr::new(ptr::null_mut()) }; SizeClass::COUNT],
            id: ProgramId(id),
            identity: Mutex::new(identity),
            inherited: AtomicBool::new(false),
        }))
    }

    #[inline]
    pub fn known_site(&self, size: SizeClass) -> Option<&'static Site> {
        // SAFETY: sites are leaked.
        unsafe { self.sites[size.index()].load(Acquire).as_ref() }
    }

    pub fn is_named(&self, matches: impl FnOnce(&str) -> bool) -> bool {
        self.identity.lock().name.as_deref().is_some_and(matches)
    }

    pub fn record(&self) -> trace::Program {
        let Identity { name, hash, shaders, .. } = self.identity.lock().clone();
        trace::Program { id: self.id, name, hash, shaders }
    }

    pub fn executables(&self) -> Option<trace::Executables> {
        let executables = self.identity.lock().executables.as_deref()?.to_vec();
        Some(trace::Executables { program: self.id, executables })
    }
}

pub struct Site {
    pub rate: Rate,
    pub program: &'static Program,
    pub record: trace::Site,
    pub launch: Option<trace::Launch>,
}

impl Site {
    /// One bit, for the signature of the work that holds this site.
    pub fn signature(&self) -> u64 {
        1 << (self.record.id.0 % u64::BITS)
    }
}

/// Render passes that share a rate.
pub struct PassSite {
    pub rate: Rate,
    pub signature: u64,
    pub name: Option<String>,
    pub width: u32,
    pub height: u32,
}

/// Submissions that hold the same sites and about as many commands, and so take about as long.
pub struct Class {
    pub id: ClassId,
    pub span: Rate,
    pub twin: Rate,
    pub twin_chances: Chances,
    /// One of them has been drawn whose split passes could be timed.
    pub split_passes_drawn: AtomicBool,
}

/// Leaked values by hash, read without a lock.
struct Interned<T> {
    map: Box<HandleMap<T>>,
    count: AtomicU32,
    adding: Mutex<()>,
}

impl<T> Interned<T> {
    fn new() -> Self {
        Self { map: HandleMap::boxed(), count: AtomicU32::new(0), adding: Mutex::new(()) }
    }

    fn get(&self, hash: u64) -> Option<&'static T> {
        // SAFETY: values are leaked.
        self.map.get(hash | 1).map(|value| unsafe { value.as_ref() })
    }

    /// `make` gets the number of earlier values. Returns `None` when there are `limit` already.
    fn get_or_add(
        &self,
        hash: u64,
        limit: u32,
        make: impl FnOnce(u32) -> &'static T,
    ) -> Option<&'static T> {
        self.get(hash).or_else(|| {
            let _adding = (self.count.load(Relaxed) < limit).then(|| self.adding.lock())?;
            self.get(hash).or_else(|| {
                let value = make(self.count.fetch_add(1, Relaxed));
                self.map.insert(hash | 1, NonNull::from(value));
                Some(value)
            })
        })
    }
}

pub struct Catalog {
    program_count: AtomicU32,
    site_count: AtomicU32,
    /// Programs whose objects were destroyed, kept for the next object just like them.
    released: Mutex<FxHashMap<Identity, Vec<&'static Program>>>,
    /// The program has named an object after using it.
    names_come_late: AtomicBool,
    shared_programs: Interned<Program>,
    pass_sites: Interned<PassSite>,
    classes: Interned<Class>,
    /// Governs twins of reusable secondary work inside work that is used once.
    pub nested_twins: Rate,
    /// For commands whose time is their sum, as their submissions cannot be timed.
    pub direct: Class,
    other_programs: &'static Program,
    other_passes: &'static PassSite,
    other_classes: Vec<Class>,
}

impl Catalog {
    pub fn new() -> Self {
        Self {
            program_count: AtomicU32::new(1),
            site_count: AtomicU32::new(0),
            released: Mutex::default(),
            names_come_late: AtomicBool::new(false),
            shared_programs: Interned::new(),
            pass_sites: Interned::new(),
            classes: Interned::new(),
            nested_twins: Rate::new(Purpose::Twin),
            direct: new_class(ClassId::DIRECT.0),
            other_programs: Program::leak(0, Identity::named("(other pipelines)")),
            other_passes: new_pass_site(0, Some("(other passes)"), 0, 0),
            other_classes: (0..=u64::BITS).map(|size| new_class(MAX_CLASSES + size)).collect(),
        }
    }

    /// A program for one live object. Give it back with [`Self::release`].
    pub fn acquire(&self, identity: &Identity) -> &'static Program {
        // An inherited program could not take a late name.
        let reuse = identity.name.is_some() || !self.names_come_late.load(Relaxed);
        let released = self.released.lock().get_mut(identity).filter(|_| reuse).and_then(Vec::pop);
        released.unwrap_or_else(|| self.new_program(identity.clone()))
    }

    /// Names a program after commands were recorded with it. Fails if that would also rename
    /// another object's commands.
    pub fn rename(&self, program: &Program, name: Option<String>) -> bool {
        self.names_come_late.store(true, Relaxed);
        let own = !program.inherited.load(Relaxed) && !ptr::eq(program, self.other_programs);
        if own {
            program.identity.lock().name = name;
        }
        own
    }

    pub fn release(&self, program: &'static Program) {
        if !ptr::eq(program, self.other_programs) {
            let identity = program.identity.lock().clone();
            program.inherited.store(true, Relaxed);
            self.released.lock().entry(identity).or_default().push(program);
        }
    }

    /// A program that no one object holds, such as a fixed operation or a set of shaders.
    pub fn shared_program(
        &self,
        key: u64,
        describe: impl FnOnce() -> Identity,
    ) -> &'static Program {
        let make = |_| self.new_program(describe());
        self.shared_programs.get_or_add(key, MAX_PROGRAMS, make).unwrap_or(self.other_programs)
    }

    fn new_program(&self, identity: Identity) -> &'static Program {
        let next = |count| (count < MAX_PROGRAMS).then_some(count + 1);
        let id = self.program_count.fetch_update(Relaxed, Relaxed, next);
        id.map_or(self.other_programs, |id| Program::leak(id, identity))
    }

    #[inline]
    pub fn site(
        &self,
        api: Api,
        kind: Kind,
        program: &'static Program,
        size: SizeClass,
    ) -> &'static Site {
        program.known_site(size).unwrap_or_else(|| self.add_site(api, kind, program, size))
    }

    #[cold]
    fn add_site(
        &self,
        api: Api,
        kind: Kind,
        program: &'static Program,
        size: SizeClass,
    ) -> &'static Site {
        let site = self.new_site(api, kind, program, size, None);
        let (slot, new) = (&program.sites[size.index()], ptr::from_ref(site).cast_mut());
        let _ = slot.compare_exchange(ptr::null_mut(), new, AcqRel, Acquire);
        program.known_site(size).unwrap_or(site)
    }

    /// A site that only the caller can find again.
    pub fn new_site(
        &self,
        api: Api,
        kind: Kind,
        program: &'static Program,
        size: SizeClass,
        launch: Option<trace::Launch>,
    ) -> &'static Site {
        let id = SiteId(self.site_count.fetch_add(1, Relaxed));
        Box::leak(Box::new(Site {
            rate: Rate::new(Purpose::Command),
            program,
            record: trace::Site { id, api, kind, program: program.id, size },
            launch: launch.map(|launch| trace::Launch { site: id, ..launch }),
        }))
    }

    pub fn pass_site(&self, name: Option<&str>, width: u32, height: u32) -> &'static PassSite {
        let extent = u64::from(width) << 32 | u64::from(height);
        let hash = xxh3_64_with_seed(name.unwrap_or_default().as_bytes(), extent);
        let make = |index| new_pass_site(index, name, width, height);
        self.pass_sites.get_or_add(hash, MAX_PASS_SITES, make).unwrap_or(self.other_passes)
    }

    pub fn class(&'static self, signature: u64, commands: u64) -> &'static Class {
        let size = SizeClass::of(commands).index();
        let hash = xxh3_64_with_seed(&signature.to_le_bytes(), size as u64);
        let make = |id| &*Box::leak(Box::new(new_class(id)));
        self.classes.get_or_add(hash, MAX_CLASSES, make).unwrap_or(&self.other_classes[size])
    }
}

fn new_pass_site(index: u32, name: Option<&str>, width: u32, height: u32) -> &'static PassSite {
    let (rate, signature) = (Rate::new(Purpose::Span), 1 << (63 - index % u64::BITS));
    Box::leak(Box::new(PassSite { rate, signature, name: name.map(Into::into), width, height }))
}

fn new_class(id: u32) -> Class {
    let (span, twin) = (Rate::new(Purpose::Span), Rate::new(Purpose::Twin));
    let (twin_chances, split_passes_drawn) = Default::default();
    Class { id: ClassId(id), span, twin, twin_chances, split_passes_drawn }
}
