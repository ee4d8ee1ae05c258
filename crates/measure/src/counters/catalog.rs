//! What each name means on one device.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, OnceLock};

use super::counter::nearest;
use super::definitions::{Definition, Named};
use super::formula::Formula;
use super::source::Source;
use super::{Counter, Definitions, Error, Result, ValueType};
use crate::sync::Mutex;

/// A name, as one device has it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Entry {
    /// Its name, description, unit and type.
    pub counter: Counter,
    /// The source whose own counter it is. `None` if it is derived or skipped.
    pub source: Option<&'static str>,
    /// For a derived counter, the inputs of the definition that is used.
    pub inputs: Vec<String>,
    /// Why the device lacks it. It can still be enabled, and then has no values.
    pub skipped: Option<String>,
}

pub(super) struct Resolved {
    pub counter: Counter,
    pub origin: Origin,
    /// The sources' own counters that it comes down to, each with the index of its source.
    pub needs: BTreeSet<(usize, String)>,
}

pub(super) enum Origin {
    Source(usize),
    Formula(Formula, Vec<Arc<Resolved>>),
    Skipped(Lack),
}

#[derive(Clone)]
pub(super) enum Lack {
    /// A source knows why, and the remedy.
    Explained(String),
    /// The input or constant that nothing supplies.
    Of(String),
}

/// The counters of one device. It needs no session, and its sources may need no GPU.
pub struct Catalog {
    pub(super) sources: Vec<Arc<dyn Source>>,
    definitions: Definitions,
    resolved: Mutex<BTreeMap<String, Arc<Resolved>>>,
    entries: OnceLock<Vec<Entry>>,
}

impl Catalog {
    /// Where two sources have a name, the first is used.
    #[doc(hidden)]
    pub fn new(sources: Vec<Arc<dyn Source>>, definitions: Definitions) -> Self {
        Self { sources, definitions, resolved: Mutex::default(), entries: OnceLock::new() }
    }

    /// The portable and derived names, skipped ones too, and then each source's own.
    pub fn list(&self) -> &[Entry] {
        self.entries.get_or_init(|| {
            let names = &self.definitions.names;
            let mut all: Vec<_> =
                names.keys().map(|name| self.entry(&self.resolve(name))).collect();
            let mut seen: BTreeSet<_> = names.keys().cloned().collect();
            for source in &self.sources {
                let own = source.list().into_iter().filter(|it| seen.insert(it.name.clone()));
                let source = Some(source.name());
                all.extend(own.map(|counter| Entry {
                    counter,
                    source,
                    inputs: Vec::new(),
                    skipped: None,
                }));
            }
            all
        })
    }

    /// One of [`Self::list`].
    pub fn get(&self, index: usize) -> Result<&Entry> {
        self.list().get(index).ok_or(Error::IndexOutOfRange { index, count: self.list().len() })
    }

    /// A counter by its name, which a source may know without listing it.
    pub fn find(&self, name: &str) -> Result<Entry> {
        self.known(name).map(|resolved| self.entry(&resolved))
    }

    /// The names of the presets.
    pub fn presets(&self) -> impl Iterator<Item = &str> {
        self.definitions.presets.keys().map(String::as_str)
    }

    /// The members of a preset, or `None` if there is no such preset. The library's own serve every
    /// vendor, so those that this device lacks are left out, unless it lacks all.
    pub fn preset(&self, name: &str) -> Option<Vec<String>> {
        let all = self.definitions.presets.get(name.trim())?;
        let is_kept = |member: &&String| {
            !matches!(self.resolve(member).origin, Origin::Skipped(_))
                || !Definitions::is_built_in_member(name.trim(), member)
        };
        let kept = Vec::from_iter(all.iter().filter(is_kept).cloned());
        Some(if kept.is_empty() { all.clone() } else { kept })
    }

    pub(super) fn known(&self, name: &str) -> Result<Arc<Resolved>> {
        let (name, resolved) = (name.trim(), self.resolve(name.trim()));
        if matches!(resolved.origin, Origin::Skipped(Lack::Of(_)))
            && !self.definitions.mentions(name)
        {
            return Err(Error::UnknownCounter { name: name.into(), nearest: self.nearest(name) });
        }
        Ok(resolved)
    }

    fn nearest(&self, name: &str) -> Option<String> {
        let listed = self.list().iter().map(|entry| entry.counter.name.as_str());
        nearest(name, listed.chain(self.presets()).chain(self.definitions.used()))
    }

    /// For a name in a user's file that nothing defines.
    fn if_misspelt(&self, name: &str) -> String {
        let is_unknown =
            !Definitions::is_built_in(name) && !self.definitions.names.contains_key(name);
        let nearest =
            is_unknown.then(|| nearest(name, self.definitions.names.keys().map(String::as_str)));
        nearest.flatten().map(|nearest| format!("; did you mean `{nearest}`?")).unwrap_or_default()
    }

    pub(super) fn entry(&self, resolved: &Resolved) -> Entry {
        let counter = resolved.counter.clone();
        let mut entry = Entry { counter, source: None, inputs: Vec::new(), skipped: None };
        match &resolved.origin {
            Origin::Source(index) => entry.source = Some(self.sources[*index].name()),
            Origin::Formula(_, inputs) => {
                entry.inputs = inputs.iter().map(|input| input.counter.name.clone()).collect();
            }
            Origin::Skipped(Lack::Explained(why)) => entry.skipped = Some(why.clone()),
            Origin::Skipped(Lack::Of(name)) if *name == entry.counter.name => {
                entry.skipped =
                    Some(format!("this device has no counter for it{}", self.if_misspelt(name)));
            }
            Origin::Skipped(Lack::Of(name)) => {
                entry.skipped = Some(format!(
                    "it needs `{name}`, which this device lacks{}",
                    self.if_misspelt(name)
                ));
            }
        }
        entry
    }

    fn resolve(&self, name: &str) -> Arc<Resolved> {
        if let Some(known) = self.resolved.lock().get(name) {
            return known.clone();
        }
        let resolved = Arc::new(self.work_out(name));
        self.resolved.lock().insert(name.into(), resolved.clone());
        resolved
    }

    /// The first definition that works, or else a source's own counter of that name.
    fn work_out(&self, name: &str) -> Resolved {
        let (named, mut lacks) = (self.definitions.names.get(name), Vec::new());
        if let Some(Named { counter, definitions }) = named {
            for definition in definitions {
                match self.derive(counter, definition) {
                    Ok(resolved) => return resolved,
                    // Another vendor's name for it would only confuse.
                    Err(Lack::Of(_)) if definition.is_built_in => {}
                    Err(lack) => lacks.push(lack),
                }
            }
        }
        let mut sources = self.sources.iter().enumerate();
        if let Some((index, counter)) =
            sources.find_map(|(index, it)| Some((index, it.find(name)?)))
        {
            let needs = [(index, counter.name.clone())].into();
            return Resolved { counter, origin: Origin::Source(index), needs };
        }
        let own = self.sources.iter().find_map(|source| source.why_not(name)).map(Lack::Explained);
        let lack = own.into_iter().chain(lacks).min_by_key(|lack| matches!(lack, Lack::Of(_)));
        let bare = || {
            let (description, unit) = Default::default();
            Counter { name: name.into(), description, unit, value_type: ValueType::F64 }
        };
        Resolved {
            counter: named.map_or_else(bare, |named| named.counter.clone()),
            origin: Origin::Skipped(lack.unwrap_or_else(|| Lack::Of(name.into()))),
            needs: BTreeSet::new(),
        }
    }

    fn derive(
        &self,
        counter: &Counter,
        definition: &Definition,
    ) -> std::result::Result<Resolved, Lack> {
        let mut inputs = Vec::new();
        for input in definition.inputs.iter().map(|input| self.resolve(input)) {
            match &input.origin {
                Origin::Skipped(lack) => return Err(lack.clone()),
                _ => inputs.push(input),
            }
        }
        let constant = |name: &str| self.sources.iter().find_map(|source| source.constant(name));
        let formula =
            definition.formula.on_device(constant).map_err(|name| Lack::Of(name.into()))?;
        let needs = inputs.iter().flat_map(|input| input.needs.iter().cloned()).collect();
        Ok(Resolved { counter: counter.clone(), origin: Origin::Formula(formula, inputs), needs })
    }
}
