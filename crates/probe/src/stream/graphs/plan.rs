//! What one launch of a graph runs, as the collector needs it.

use gputime_measure::stream::Obstacle;
use rustc_hash::FxHashMap;
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::captured::Origin;
use crate::catalog::{Catalog, Class, PassSite};
use crate::stream::sites::StreamSite;

/// A graph's commands of one site.
pub struct Tally {
    pub site: &'static StreamSite,
    pub count: u64,
    pub bytes: u64,
    pub origins: Vec<Origin>,
}

pub struct Plan {
    /// In the order of their first commands.
    pub tallies: Vec<Tally>,
    /// One for each of a twin's readings, unless its node is switched off.
    pub nodes: Vec<Option<(&'static StreamSite, Origin)>>,
    pub commands: u64,
    pub class: &'static Class,
    /// Present if its commands cannot be timed, with what stands in for them.
    pub whole: Option<(Obstacle, &'static PassSite)>,
    pub ends_frame: bool,
}

impl Plan {
    /// Each node comes with the bytes that it moves.
    pub fn new(
        catalog: &'static Catalog,
        nodes: impl Iterator<Item = Option<(&'static StreamSite, u64, Origin)>>,
        obstacle: Option<Obstacle>,
    ) -> Self {
        let (mut tallies, mut places) = (Vec::new(), FxHashMap::default());
        let mut signature = u64::from(obstacle.is_some());
        let add = |node: Option<(&'static StreamSite, u64, Origin)>| {
            let (site, bytes, origin) = node?;
            let id = site.site.record.id;
            let place = *places.entry(id).or_insert(tallies.len());
            if place == tallies.len() {
                tallies.push(Tally { site, count: 0, bytes: 0, origins: Vec::new() });
                signature = xxh3_64_with_seed(&id.0.to_le_bytes(), signature);
            }
            tallies[place].count += 1;
            tallies[place].bytes = tallies[place].bytes.saturating_add(bytes);
            tallies[place].origins.push(origin);
            Some((site, origin))
        };
        let nodes = nodes.map(add).collect();
        let commands = tallies.iter().map(|tally| tally.count).sum();
        Self {
            ends_frame: tallies.iter().any(|tally| tally.site.operation.ends_frame),
            class: catalog.class(signature, commands),
            whole: obstacle.map(|why| (why, catalog.pass_site(None, commands as u32, 1))),
            tallies,
            nodes,
            commands,
        }
    }
}
