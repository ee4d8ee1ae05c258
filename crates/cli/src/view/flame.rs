//! Flame graphs, of any tree of times.

use std::cmp::Reverse;
use std::path::PathBuf;

use anyhow::Result;
use gputime_analysis::stacks::stack_times;
use gputime_analysis::{Dimension, Query, Report, analyse};
use rustc_hash::FxHashMap;
use serde::Serialize;

use super::blocks::Blocks;
use super::names::{RowIndex, SHORT_WIDTH};
use crate::print::page;

const MOST_NODES: usize = 30_000;
const ROOM: usize = 400_000;

/// One section of the page.
pub struct Flame {
    id: &'static str,
    title: &'static str,
    about: &'static str,
    /// The root is first, and parents come before their children.
    nodes: Vec<Node>,
    /// By parent, name and row.
    found: FxHashMap<(usize, String, Option<usize>), usize>,
}

#[derive(Default)]
struct Node {
    name: String,
    /// The row of the table that it is part of, which gives it its colour.
    row: Option<usize>,
    depth: usize,
    ns: u64,
    estimated: bool,
    children: Vec<usize>,
}

impl Flame {
    /// `about` is a sentence that says what the widths are.
    pub fn new(id: &'static str, title: &'static str, about: &'static str) -> Self {
        let root = Node { name: "all".into(), ..Node::default() };
        Self { id, title, about, nodes: vec![root], found: FxHashMap::default() }
    }

    /// Adds time to each step of a path, the outermost first. A step may be a row of the table.
    pub fn add<'a>(
        &mut self,
        path: impl IntoIterator<Item = (&'a str, Option<usize>)>,
        ns: u64,
        estimated: bool,
    ) {
        let (mut path, mut at) = (path.into_iter(), 0);
        loop {
            let node = &mut self.nodes[at];
            node.ns = node.ns.saturating_add(ns);
            node.estimated |= estimated;
            let (depth, Some((name, row))) = (node.depth + 1, path.next()) else { return };
            at = *self.found.entry((at, name.into(), row)).or_insert_with(|| {
                let (index, name) = (self.nodes.len(), page::shorten(name, SHORT_WIDTH));
                self.nodes[at].children.push(index);
                self.nodes.push(Node { name, row, depth, ..Node::default() });
                index
            });
        }
    }

    pub fn is_empty(&self) -> bool {
        self.nodes[0].ns == 0
    }

    /// The `count` largest nodes, each followed by its children, the largest first.
    fn largest(&self, count: usize) -> Vec<&Node> {
        // A parent ranks before its children, so what is kept is a tree.
        let rank = |index: usize| (Reverse(self.nodes[index].ns), index);
        let mut ranks = Vec::from_iter((0..self.nodes.len()).map(rank));
        let last = *ranks.select_nth_unstable(count.min(self.nodes.len()) - 1).1;
        let (mut ordered, mut waiting) = (Vec::new(), vec![0]);
        while let Some(index) = waiting.pop() {
            let (node, first) = (&self.nodes[index], waiting.len());
            ordered.push(node);
            waiting.extend(node.children.iter().filter(|&&child| rank(child) <= last));
            waiting[first..].sort_by_key(|&child| Reverse(rank(child)));
        }
        ordered
    }

    fn data(&self, count: usize) -> impl Serialize + use<'_> {
        #[derive(Serialize)]
        #[serde(rename_all = "camelCase")]
        struct Data<Nodes> {
            id: &'static str,
            title: &'static str,
            about: &'static str,
            nodes: Nodes,
            left_out: usize,
        }
        let nodes = columns!(self.largest(count), |node|
            name: &node.name,
            depth: node.depth,
            ns: node.ns,
            estimated: node.estimated,
            row: node.row,
        );
        let left_out = self.nodes.len().saturating_sub(count);
        Data { id: self.id, title: self.title, about: self.about, nodes, left_out }
    }
}

pub fn add_to(blocks: &mut Blocks, flames: Vec<Flame>) -> Result<()> {
    let all = |count| Vec::from_iter(flames.iter().map(|flame| flame.data(count)));
    blocks.add_fitting("flames", ROOM, MOST_NODES, all).map(drop)
}

/// Labels, with the commands that ran in each as leaves.
pub fn of_labels(files: &[PathBuf], query: &Query, by_name: &Report) -> Result<Flame> {
    let query = Query { by: vec![Dimension::Label, Dimension::Name], ..query.clone() };
    let (rows, index) = (analyse(files, &query)?.rows, RowIndex::new(&by_name.rows));
    let mut flame = Flame::new("labels", "Labels", "Widths are shares of the busy time.");
    for (row, name) in rows.iter().zip(page::row_names(&rows, SHORT_WIDTH, true)) {
        let Some(ns @ 1..) = row.elapsed_ns.or(row.total_ns) else { continue };
        let labels = row.group.label.iter().flat_map(|path| path.split('/'));
        let path = labels.map(|label| (label, None)).chain([(&*name, index.find(&row.group))]);
        flame.add(path, ns, row.timed < row.count);
    }
    // With this, each box has the share that the table gives.
    flame.add([], by_name.unattributed_ns.filter(|_| !flame.is_empty()).unwrap_or(0), false);
    Ok(flame)
}

/// Call stacks, with the commands that each gave as leaves.
pub fn of_stacks(files: &[PathBuf], query: &Query, by_name: &Report) -> Result<Flame> {
    let (all, index) = (stack_times(files, query.clone())?, RowIndex::new(&by_name.rows));
    let mut flame = Flame::new(
        "stacks",
        "Call stacks",
        "Widths are the total times of the commands that each call gave.",
    );
    for one in all {
        let (titles, row) = (one.titles(), index.find(&one.group));
        let rows = std::iter::repeat_n(None, titles.len() - 1).chain([row]);
        flame.add(titles.iter().map(String::as_str).zip(rows), one.total_ns, one.is_estimate);
    }
    Ok(flame)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn thinning_keeps_the_largest_parts_and_their_parents() {
        let mut flame = Flame::new("", "", "");
        for (path, ns) in [("b/y", 2), ("a/x", 3), ("c/z", 1), ("b/x", 4)] {
            flame.add(path.split('/').map(|step| (step, None)), ns, false);
        }
        let shown = |count| {
            let nodes = flame.largest(count).into_iter();
            Vec::from_iter(nodes.map(|it| format!("{}{}={}", it.depth, it.name, it.ns))).join(" ")
        };
        assert_eq!(shown(99), "0all=10 1b=6 2x=4 2y=2 1a=3 2x=3 1c=1 2z=1");
        assert_eq!(shown(4), "0all=10 1b=6 2x=4 1a=3");
    }
}
