//! Portable names, their formulas and the presets, whatever the device.

use std::collections::BTreeMap;
use std::env;
use std::path::Path;
use std::sync::Arc;

use super::file::{self, Fields, Word, mistake};
use super::formula::Formula;
use super::{Counter, Result, ValueType, portable};
use crate::sync::Lazy;

/// Lists files and folders of definitions, separated as in `PATH`.
pub const PATH_VARIABLE: &str = "GPUTIME_COUNTER_PATH";

/// How many derived counters may stand on one another.
const MOST_DEPTH: usize = 16;

const BUILT_IN: &[(&str, &str)] = &[
    ("portable.toml", include_str!("data/portable.toml")),
    ("nvidia.toml", include_str!("data/nvidia.toml")),
    ("radv.toml", include_str!("data/radv.toml")),
];

/// One way to work a counter out.
#[derive(Clone, Debug)]
pub(super) struct Definition {
    pub inputs: Vec<String>,
    pub formula: Formula,
    pub is_built_in: bool,
}

#[derive(Clone, Debug)]
pub(super) struct Named {
    pub counter: Counter,
    /// In the order in which they are tried.
    pub definitions: Vec<Arc<Definition>>,
}

/// Derived counters and presets: the library's own, and any that were added from files.
#[derive(Clone, Debug)]
pub struct Definitions {
    pub(super) names: BTreeMap<String, Named>,
    pub(super) presets: BTreeMap<String, Vec<String>>,
}

static PARSED: Lazy<Definitions> = Lazy::new(|| {
    let declare =
        |counter: Counter| (counter.name.clone(), Named { counter, definitions: Vec::new() });
    let names = portable::all().map(declare).collect();
    let mut all = Definitions { names, presets: BTreeMap::new() };
    for (file, text) in BUILT_IN {
        all.add_text(file, text).expect("the tests read the built-in files");
    }
    let definitions = all.names.values_mut().flat_map(|named| &mut named.definitions);
    definitions.for_each(|definition| Arc::make_mut(definition).is_built_in = true);
    all
});

impl Definitions {
    /// Only the library's own.
    pub fn built_in() -> Self {
        PARSED.clone()
    }

    /// The library's own, and those that [`PATH_VARIABLE`] lists. Earlier paths are tried first.
    pub fn standard() -> Result<Self> {
        let list = env::var_os(PATH_VARIABLE).filter(|_| !crate::os::is_privileged());
        let paths = Vec::from_iter(list.iter().flat_map(env::split_paths));
        let mut all = Self::built_in();
        for path in paths.iter().rev().filter(|path| !path.as_os_str().is_empty()) {
            all.add_path(path)?;
        }
        Ok(all)
    }

    /// Adds a file, or a folder's `.toml` files in the order of their names.
    pub fn add_path(&mut self, path: impl AsRef<Path>) -> Result<()> {
        let path = path.as_ref();
        let mut files = vec![path.to_owned()];
        if path.is_dir() {
            let entries = path.read_dir().map_err(|error| file::unreadable(path, error))?;
            // Editors and archivers leave hidden files beside the real ones.
            let shown =
                entries.flatten().filter(|it| !it.file_name().as_encoded_bytes().starts_with(b"."));
            let is_toml =
                |file: &Path| file.extension().is_some_and(|it| it.eq_ignore_ascii_case("toml"));
            files = shown.map(|entry| entry.path()).filter(|file| is_toml(file)).collect();
            files.sort();
        }
        files.iter().try_for_each(|path| self.add_text(&path.to_string_lossy(), &file::read(path)?))
    }

    /// Adds the text of a file, whose definitions are then tried before those already here.
    /// `file` names it in errors, after which nothing has been added.
    pub fn add_text(&mut self, file: &str, text: &str) -> Result<()> {
        let (contents, mut next) = (file::parse(file, text)?, self.clone());
        let mut added = BTreeMap::new();
        for fields in &contents.counters {
            let place = added.entry(&*fields.name.0).or_default();
            next.add_counter(fields, place)
                .map_err(|it| mistake(file, Some(&fields.name.0), it))?;
        }
        let mut depths = BTreeMap::new();
        // This file's counters go first, so that one of them gets the blame.
        for name in added.into_keys().chain(self.names.keys().map(String::as_str)) {
            let depth = next.depth(name, &mut Vec::new(), &mut depths);
            depth.map_err(|problem| mistake(file, Some(name), problem))?;
        }
        for (name, members) in contents.presets {
            let name = name.trim();
            let blame = |problem| mistake(file, None, format!("preset `{name}`: {problem}"));
            next.add_preset(name, members).map_err(blame)?;
        }
        *self = next;
        Ok(())
    }

    /// `place` is how many definitions of this name the same file has already given.
    fn add_counter(&mut self, fields: &Fields, place: &mut usize) -> Problem<()> {
        let text = |word: &Option<Word>| word.as_ref().map(|Word(text)| text.clone());
        let (name, unit, value_type) = (&fields.name.0, text(&fields.unit), fields.value_type()?);
        check_name(name, self.presets.contains_key(name))?;
        let Named { counter, definitions } = self.names.entry(name.clone()).or_insert_with(|| {
            let counter = Counter {
                name: name.clone(),
                description: text(&fields.description).unwrap_or_default(),
                unit: unit.clone().unwrap_or_default(),
                value_type: value_type.unwrap_or(ValueType::F64),
            };
            Named { counter, definitions: Vec::new() }
        });
        if unit.is_some_and(|it| it != counter.unit)
            || value_type.is_some_and(|it| it != counter.value_type)
        {
            return Err(format!(
                "it already has the unit `{}` and the type `{}`; leave those out, or rename it",
                counter.unit,
                counter.value_type.name()
            ));
        }
        if let Some(formula) = fields.formula()? {
            let inputs = fields.inputs.iter().map(|Word(input)| input.clone()).collect();
            definitions
                .insert(*place, Arc::new(Definition { inputs, formula, is_built_in: false }));
            *place += 1;
        }
        Ok(())
    }

    fn add_preset(&mut self, name: &str, members: Vec<Word>) -> Problem<()> {
        check_name(name, self.names.contains_key(name))?;
        self.presets.entry(name.into()).or_default();
        for Word(member) in members {
            if self.presets.contains_key(&member) {
                return Err(format!("`{member}` is a preset; list its counters"));
            }
            let known = self.presets.entry(name.into()).or_default();
            if !known.contains(&member) {
                known.push(member);
            }
        }
        Ok(())
    }

    /// Over all definitions, since any mix of them can be the one that a device has.
    fn depth<'a>(
        &'a self,
        name: &'a str,
        path: &mut Vec<&'a str>,
        known: &mut BTreeMap<&'a str, usize>,
    ) -> Problem<usize> {
        if path.contains(&name) {
            return Err(format!(
                "{} -> {name} is a cycle; remove one of those inputs",
                path.join(" -> ")
            ));
        }
        if path.len() + known.get(name).unwrap_or(&0) > MOST_DEPTH {
            return Err(format!("counters nest over {MOST_DEPTH} deep in it; merge some formulas"));
        }
        if let Some(&depth) = known.get(name) {
            return Ok(depth);
        }
        path.push(name);
        let definitions = self.names.get(name).into_iter().flat_map(|named| &named.definitions);
        let mut depth = 0;
        for input in definitions.flat_map(|definition| &definition.inputs) {
            depth = depth.max(1 + self.depth(input, path, known)?);
        }
        path.pop();
        known.insert(name, depth);
        Ok(depth)
    }

    /// Whether some device may have it.
    pub(super) fn mentions(&self, name: &str) -> bool {
        self.names.contains_key(name) || self.used().any(|other| other == name)
    }

    /// The names in formulas and presets.
    pub(super) fn used(&self) -> impl Iterator<Item = &str> {
        let definitions = self.names.values().flat_map(|named| &named.definitions);
        let inputs = definitions.flat_map(|it| &it.inputs);
        inputs.chain(self.presets.values().flatten()).map(String::as_str)
    }

    pub(super) fn is_built_in(name: &str) -> bool {
        PARSED.mentions(name)
    }

    pub(super) fn is_built_in_member(preset: &str, member: &str) -> bool {
        PARSED.presets.get(preset).is_some_and(|members| members.iter().any(|it| it == member))
    }
}

/// What is wrong, and its remedy.
type Problem<T> = std::result::Result<T, String>;

fn check_name(name: &str, is_taken: bool) -> Problem<()> {
    if name.is_empty() || name.contains(|c: char| c == ',' || c.is_control()) {
        Err("its name could not be typed in a list; give one with no comma or control code".into())
    } else if is_taken {
        Err("a counter and a preset cannot share a name; rename it".into())
    } else {
        Ok(())
    }
}
