//! What the rest of a trace says about the total of one series: the likest samples for commands
//! that have none, and how long a queue can have been busy.

use gputime_trace::{Kind, ProgramId, QueueId, SiteId, SizeClass};
use rustc_hash::FxHashMap;

use crate::estimate::{Guess, Pool, Stratum, Total};
use crate::scan::{Catalog, Container, PassShape, Role, Scan};

pub struct Context {
    guess: Option<Guess>,
    factor: f64,
    /// Both are for each command.
    pub hidden_ns: f64,
    pub suspected_ns: f64,
}

impl Context {
    /// One for each series.
    pub fn all(scan: &Scan) -> Vec<Self> {
        let series = &scan.tally.series;
        let mut busy = FxHashMap::<QueueId, Total>::default();
        for (role, series) in series.iter() {
            if let Role::Container(Container { queue, pass: None, .. }) = role {
                busy.entry(queue).or_default().merge(&series.stratum.total(None));
            }
        }
        let factor = |role| match role {
            Role::Container(of) | Role::Whole(of, _) if of.pass.is_none() => {
                Some(busy.get(&of.queue)?.factor_to_fit(scan.busy_limit_ns(of.queue)))
            }
            _ => None,
        };
        let pairs = series.iter().zip(guesses(scan));
        pairs
            .map(|((role, _), guess)| Self {
                guess,
                factor: factor(role).unwrap_or(1.0),
                hidden_ns: 0.0,
                suspected_ns: 0.0,
            })
            .collect()
    }

    /// Of the series, or of a part of it.
    pub fn total(&self, stratum: &Stratum) -> Total {
        let mut total = stratum.total(self.guess).scaled(self.factor);
        [total.hidden_ns, total.suspected_ns] =
            [self.hidden_ns, self.suspected_ns].map(|each| each * stratum.count() as f64);
        total
    }
}

/// Series that may lend each other a mean.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Kin {
    Site(SiteId),
    Pass(QueueId, PassShape),
}

fn kin_of(role: Role, catalog: &Catalog) -> Option<Kin> {
    match role {
        Role::Commands { site, in_opaque_pass: false, .. } => Some(Kin::Site(site)),
        Role::StandIn(Container { queue, pass, .. }, _) => {
            Some(Kin::Pass(queue, catalog.passes.values[pass?].shape))
        }
        _ => None,
    }
}

/// For each series, the time to give its commands if it has no random sample.
fn guesses(scan: &Scan) -> Vec<Option<Guess>> {
    let (catalog, all) = (&scan.catalog, &scan.tally.series);
    let mut pools = FxHashMap::<Kin, Pool>::default();
    for (role, series) in all.iter() {
        if let Some(kin) = kin_of(role, catalog) {
            pools.entry(kin).or_default().merge(series.stratum.pool());
        }
    }
    let own = |kin| pools.get(&kin).and_then(Pool::guess);
    let mut sizes = FxHashMap::<(ProgramId, Kind), Vec<(SizeClass, Guess)>>::default();
    for site in catalog.sites.values() {
        if let Some(guess) = own(Kin::Site(site.id)) {
            sizes.entry((site.program, site.kind)).or_default().push((site.size, guess));
        }
    }
    let nearest_size = |kin| {
        let Kin::Site(site) = kin else { return None };
        let site = &catalog.sites[&site];
        let others = sizes.get(&(site.program, site.kind))?.iter();
        let others = others.map(|&(size, guess)| (size_ratio(size, site.size), size, guess));
        let (ratio, _, guess) = others.min_by_key(|&(ratio, size, _)| (ratio, size))?;
        Some(guess.widened(ratio as f64))
    };
    let borrowed = |role| kin_of(role, catalog).and_then(|kin| own(kin).or(nearest_size(kin)));
    all.iter().map(|(role, _)| borrowed(role)).collect()
}

/// How many times larger one size may be than the other.
fn size_ratio(a: SizeClass, b: SizeClass) -> u64 {
    const IF_UNKNOWN: u64 = 16;
    match a.range().and(b.range()) {
        Some(_) => 1 << a.index().abs_diff(b.index()),
        None => IF_UNKNOWN,
    }
}
