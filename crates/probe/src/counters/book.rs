//! The variants of every Vulkan and OpenGL site, shared by all devices and contexts.

use std::hash::Hash;
use std::path::PathBuf;
use std::sync::Arc;

use gputime_measure::counters::Value;
use gputime_measure::counters::source::Statistic;
use gputime_trace::{SiteId, Variant};
use rustc_hash::{FxHashMap, FxHashSet};
use xxhash_rust::xxh3::Xxh3;

use super::progress::{Progress, Turn};
use super::{Request, Scheme};
use crate::catalog::Site;
use crate::session::Session;

/// A site's further sizes share one variant, which is marked as varying.
const MAX_VARIANTS: usize = 32;

/// A variant.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Key(SiteId, usize);

#[derive(Clone, Copy, PartialEq, Hash)]
enum Size {
    Exact(u64),
    Unknown,
    Others,
}

struct Sized {
    size: Size,
    scheme: Arc<Scheme>,
    progress: Progress,
    /// Under `--rerun`.
    file: Option<PathBuf>,
}

struct Page {
    site: &'static Site,
    /// While `--only` leaves it out, how often it has been met.
    unwanted: Option<u64>,
    variants: Vec<Sized>,
}

impl Page {
    /// A pipeline can get its name late, so it is asked for now and then.
    fn is_wanted(&mut self, request: &Request) -> bool {
        let is_due = |met: &mut u64| {
            *met += 1;
            met.is_power_of_two() && request.wants_program(self.site.program)
        };
        self.unwanted.take_if(is_due);
        self.unwanted.is_none()
    }

    fn find(&self, scheme: &Scheme, size: Option<u64>) -> Result<usize, Size> {
        let place = |size| {
            self.variants
                .iter()
                .position(|it| it.size == size && it.scheme.key == scheme.key)
                .ok_or(size)
        };
        let is_full = self.variants.len() >= MAX_VARIANTS;
        let found = place(size.map_or(Size::Unknown, Size::Exact));
        found.or_else(|size| if is_full { place(Size::Others) } else { Err(size) })
    }

    fn add(&mut self, request: &Request, scheme: &Arc<Scheme>, size: Size) -> usize {
        let file = request.state.as_ref().map(|folder| {
            let (mut key, program) = (Xxh3::new(), self.site.program.record());
            let (kind, class) = (self.site.record.kind, self.site.record.size.index());
            (scheme.key, program.hash, program.name, kind, class, size).hash(&mut key);
            folder.join(format!("{:016x}", key.digest()))
        });
        let mut progress = Progress::new(scheme);
        file.iter().for_each(|file| progress.load(file));
        progress.varies |= size == Size::Others;
        self.variants.push(Sized { size, scheme: scheme.clone(), progress, file });
        self.variants.len() - 1
    }
}

#[derive(Default)]
pub struct Book {
    pages: FxHashMap<SiteId, Page>,
    unposted: FxHashSet<SiteId>,
}

impl Book {
    /// Notes executions of an exact size, if that is known. `None` if they get no counters.
    pub fn count(
        &mut self,
        scheme: &Arc<Scheme>,
        site: &'static Site,
        size: Option<u64>,
        executions: u64,
    ) -> Option<Key> {
        let (request, id) =
            (Request::get().filter(|_| scheme.covers(site.record.kind))?, site.record.id);
        let new = || Page { site, unwanted: Some(0), variants: Vec::new() };
        let page = self.pages.entry(id).or_insert_with(new);
        page.is_wanted(request).then_some(())?;
        let index = page.find(scheme, size).unwrap_or_else(|size| page.add(request, scheme, size));
        page.variants[index].progress.executions += executions;
        self.unposted.insert(id);
        Some(Key(id, index))
    }

    /// The variant of executions that have been counted.
    pub fn find(&self, scheme: &Scheme, site: &Site, size: Option<u64>) -> Option<Key> {
        Some(Key(site.record.id, self.pages.get(&site.record.id)?.find(scheme, size).ok()?))
    }

    /// As [`Progress::next`].
    pub fn next(&self, Key(site, index): Key) -> Option<(usize, Turn)> {
        self.pages[&site].variants[index].progress.next()
    }

    fn change(&mut self, Key(site, index): Key, change: impl FnOnce(&Site, &mut Sized)) {
        self.pages.entry(site).and_modify(|page| change(page.site, &mut page.variants[index]));
        self.unposted.insert(site);
    }

    /// As [`Progress::falls_before`].
    pub fn falls_before(&self, Key(site, index): Key, followers: u64, turn: Turn) -> bool {
        self.pages[&site].variants[index].progress.falls_before(followers, turn)
    }

    pub fn take(&mut self, key: Key, turn: Turn, followers: u64) {
        self.change(key, |_, it| it.progress.take(&it.scheme, turn, followers));
    }

    pub fn abandon(&mut self, key: Key, turn: Turn) {
        self.change(key, |_, it| it.progress.abandon(turn));
    }

    pub fn defer(&mut self, key: Key) {
        self.change(key, |_, it| it.progress.defer());
    }

    /// `values` are those of the turn's group, if it was that group's last.
    pub fn record(
        &mut self,
        key: Key,
        turn: Turn,
        statistics: &[(Statistic, u64)],
        values: Option<&[Option<Value>]>,
    ) {
        self.change(key, |site, Sized { scheme, progress, file, .. }| {
            progress.add_statistics(scheme, turn.group, site.record.kind, statistics);
            values.inspect(|values| progress.add_group(scheme, turn.group, values));
            file.iter().for_each(|file| progress.save(file));
        });
    }

    /// For the collector, so that the program's threads evaluate no formulas.
    pub fn post(&mut self, session: &Session) {
        let describe = |Sized { scheme, progress, .. }: &Sized| {
            let passes_left = progress.passes_left(scheme);
            let values = (passes_left == 0).then(|| scheme.plan.evaluate(&progress.means()));
            let readings = super::readings(session, &scheme.plan, &values.unwrap_or_default());
            Variant {
                executions: progress.executions,
                passes_left,
                varies: progress.varies,
                readings,
            }
        };
        for page in self.unposted.drain().map(|site| &self.pages[&site]) {
            session.post_counters(page.site, page.variants.iter().map(describe).collect());
        }
    }
}
