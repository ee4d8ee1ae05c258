//! What the page calls a piece of work: a row of its table, or else a text.

use std::rc::Rc;

use anyhow::Result;
use gputime_analysis::events::{Level, Work};
use gputime_analysis::{Group, Row};
use gputime_trace::Kind;
use rustc_hash::FxHashMap;

use super::blocks::Blocks;
use crate::print::page::shorten;

/// The most columns of a name in a table or chart, and of one that is shown whole.
pub const SHORT_WIDTH: usize = 160;
pub const WHOLE_WIDTH: usize = 4000;
const ROOM_FOR_TEXTS: usize = 300_000;

#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Name {
    Row(usize),
    /// With its kind.
    Text(&'static str, Rc<str>),
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Named {
    pub name: Name,
    pub label: Option<Rc<str>>,
    pub is_timed_as_pass: bool,
}

type RowKey<'a> = (Option<&'a str>, Option<&'a str>, Option<&'a str>);

/// Finds rows by their API, kind and name.
pub struct RowIndex<'a>(FxHashMap<RowKey<'a>, usize>);

impl<'a> RowIndex<'a> {
    pub fn new(rows: &'a [Row]) -> Self {
        Self(rows.iter().enumerate().map(|(index, row)| (key(&row.group), index)).collect())
    }

    pub fn find(&self, group: &Group) -> Option<usize> {
        self.0.get(&key(group)).copied()
    }
}

fn key(group: &Group) -> RowKey<'_> {
    (group.api, group.kind, group.name.as_deref())
}

/// Names each of a segment's works once.
pub struct Names<'a> {
    rows: RowIndex<'a>,
    by_key: Vec<Option<Rc<Named>>>,
}

impl<'a> Names<'a> {
    pub fn new(rows: &'a [Row]) -> Self {
        Self { rows: RowIndex::new(rows), by_key: Vec::new() }
    }

    pub fn start_segment(&mut self) {
        self.by_key.clear();
    }

    pub fn of(&mut self, work: &Work) -> &Rc<Named> {
        self.by_key.resize(self.by_key.len().max(work.key + 1), None);
        self.by_key[work.key].get_or_insert_with(|| {
            let kind = work.kind.map(Kind::name);
            let row = self.rows.0.get(&(Some(work.api.name()), kind, Some(&work.name)));
            let text = |text: &str| Rc::from(shorten(text, SHORT_WIDTH));
            let name = match (work.level, row) {
                (Level::Command, Some(&row)) => Name::Row(row),
                (Level::Submission, _) => Name::Text("submission", text(&queue_title(work))),
                _ => Name::Text(kind.unwrap_or_default(), text(&work.name)),
            };
            let label = (!work.labels.is_empty()).then(|| text(&work.labels.join(" / ")));
            Rc::new(Named { name, label, is_timed_as_pass: work.is_timed_as_pass })
        })
    }
}

/// Vulkan's queues have only numbers, unless the program names them.
pub fn queue_title(work: &Work) -> String {
    let is_number = work.queue_name.starts_with(|first: char| first.is_ascii_digit());
    format!("{}{}", if is_number { "queue " } else { "" }, work.queue_name)
}

/// The texts that the timeline refers to by number.
#[derive(Default)]
pub struct Texts {
    list: Vec<String>,
    numbers: FxHashMap<String, usize>,
}

impl Texts {
    pub fn number(&mut self, text: &str) -> usize {
        self.numbers.get(text).copied().unwrap_or_else(|| {
            self.numbers.insert(text.into(), self.list.len());
            self.list.push(text.into());
            self.list.len() - 1
        })
    }

    pub fn add_to(&self, blocks: &mut Blocks) -> Result<()> {
        let first = |count| &self.list[..count];
        blocks.add_fitting("texts", ROOM_FOR_TEXTS, self.list.len(), first).map(drop)
    }
}
