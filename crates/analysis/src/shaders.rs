//! The shaders behind a row, and what drivers said of them.

use std::cmp::Reverse;
use std::sync::Arc;

use gputime_trace::{Executable, Kind, Shader, ShaderId, Site, Stage, Statistic};
use rustc_hash::FxHashMap;
use serde::{Serialize, Serializer};

use crate::names::given;
use crate::report::whole_ns;
use crate::scan::{Catalog, add};
use crate::{ExecutableSummary, Row, ShaderSummary};

/// A row lists this many of its pipelines.
const PIPELINES_LISTED: usize = 64;

/// What drivers call these, the most telling first. AMD's vector registers limit its occupancy.
const REGISTERS: &[&str] = &[
    "VGPRs",
    "numUsedVgprs",
    "Register Count",
    "Number of GPRs",
    "Registers used",
    "Max live registers",
];
const CODE_SIZE: &[&str] = &["Code size", "Binary Size"];

/// Under the driver's names, and in its order.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Statistics(pub Vec<(String, Statistic)>);

impl Serialize for Statistics {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        struct Bare(Statistic);
        impl Serialize for Bare {
            fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                match self.0 {
                    Statistic::Bool(value) => value.serialize(serializer),
                    Statistic::Signed(value) => value.serialize(serializer),
                    Statistic::Unsigned(value) => value.serialize(serializer),
                    Statistic::Float(bits) => f64::from_bits(bits).serialize(serializer),
                }
            }
        }
        serializer.collect_map(self.0.iter().map(|(name, value)| (name, Bare(*value))))
    }
}

impl Statistics {
    fn whole_numbers(&self) -> impl Iterator<Item = (&str, u64)> {
        self.0.iter().filter_map(|(name, value)| match *value {
            Statistic::Unsigned(value) => Some((name.as_str(), value)),
            Statistic::Signed(value) => Some((name.as_str(), value.try_into().ok()?)),
            Statistic::Bool(_) | Statistic::Float(_) => None,
        })
    }

    fn first_of(&self, names: &[&str]) -> Option<u64> {
        let find =
            |wanted| self.whole_numbers().find(|(name, _)| name.eq_ignore_ascii_case(wanted));
        names.iter().copied().find_map(find).map(|(_, value)| value)
    }

    fn spills(&self) -> Option<u64> {
        let all = self.whole_numbers().filter(|(name, _)| name.to_lowercase().contains("spill"));
        all.map(|(_, value)| value).reduce(u64::saturating_add)
    }
}

/// A pipeline or a kernel, as it is known across processes.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Code {
    /// Absent for a kernel, whose one shader has its name.
    pipeline: Option<String>,
    shaders: Vec<ShaderSummary>,
    executables: Option<Arc<[Executable]>>,
}

impl Code {
    /// Absent for a fixed operation, and for a pipeline whose shaders are not known.
    pub fn of(catalog: &Catalog, site: &Site) -> Option<Self> {
        let name = catalog.site_name(site.id);
        if site.api.has_streams() && site.kind == Kind::Dispatch {
            let symbol = name.symbol.as_ref().unwrap_or(&name.whole);
            let kernel = ShaderSummary {
                stage: Stage::Compute.name(),
                id: ShaderId::of_kernel(symbol).to_string(),
                name: Some(name.whole.clone()),
                entry_point: None,
            };
            return Some(Self { pipeline: None, shaders: vec![kernel], executables: None });
        }
        let mut shaders: Vec<_> = catalog.shaders.get(&site.program)?.iter().collect();
        shaders.sort_by_key(|shader| (shader.stage, shader.id()));
        shaders.dedup_by_key(|shader| shader.id());
        Some(Self {
            pipeline: Some(name.whole.clone()),
            shaders: shaders.into_iter().map(describe_shader).collect(),
            executables: catalog.executables.get(&site.program).cloned(),
        })
    }

    /// What rows are told apart by.
    pub fn key(&self) -> String {
        let parts = self.shaders.iter().flat_map(|shader| [shader.stage, &shader.id]);
        parts.collect::<Vec<_>>().join(" ")
    }

    fn describe_executables(&self) -> impl Iterator<Item = ExecutableSummary> {
        self.executables.iter().flat_map(|all| all.iter()).map(|one| {
            let statistics = Statistics(one.statistics.clone());
            ExecutableSummary {
                pipeline: self.pipeline.clone().unwrap_or_default(),
                name: one.name.clone(),
                stages: one.stages.iter().map(|stage| stage.name()).collect(),
                subgroup_size: (one.subgroup_size > 0).then_some(one.subgroup_size),
                registers: statistics.first_of(REGISTERS),
                spills: statistics.spills(),
                code_bytes: statistics.first_of(CODE_SIZE),
                statistics,
                files: one.files.clone(),
            }
        })
    }
}

fn describe_shader(shader: &Shader) -> ShaderSummary {
    ShaderSummary {
        stage: shader.stage.name(),
        id: shader.id().to_string(),
        name: given(&shader.name).map(Into::into),
        entry_point: Some(shader.entry_point.clone()).filter(|name| !name.is_empty()),
    }
}

/// The time and the count of each pipeline in one row.
#[derive(Default)]
pub struct CodeSums(FxHashMap<Code, [u64; 2]>);

impl CodeSums {
    pub fn add(&mut self, code: Code, ns: f64, count: u64) {
        self.add_sums(code, [whole_ns(ns), count]);
    }

    fn add_sums(&mut self, code: Code, more: [u64; 2]) {
        self.0.entry(code).or_default().iter_mut().zip(more).for_each(|(sum, n)| add(sum, n));
    }

    pub fn merge(&mut self, other: Self) {
        other.0.into_iter().for_each(|(code, more)| self.add_sums(code, more));
    }

    pub fn describe_in(self, row: &mut Row) {
        let mut all: Vec<_> =
            self.0.into_iter().map(|(code, sums)| (Reverse(sums), code)).collect();
        all.sort();
        let listed = || all.iter().take(PIPELINES_LISTED).map(|(_, code)| code);
        row.shaders = listed().next().map(|code| code.shaders.clone());
        let pipelines = distinct(listed().filter_map(|code| code.pipeline.clone()));
        row.pipelines = Some(pipelines).filter(|names| !names.is_empty());
        let executables = distinct(listed().flat_map(Code::describe_executables));
        row.executables = Some(executables).filter(|all| !all.is_empty());
    }
}

fn distinct<T: PartialEq>(items: impl Iterator<Item = T>) -> Vec<T> {
    let mut kept = Vec::new();
    for item in items {
        if !kept.contains(&item) {
            kept.push(item);
        }
    }
    kept
}
