//! What the rest of a trace says about the total of one series: the likest samples for commands
//! that have none, and how long a queue can have been busy.

use gputime_trace::{Api, Kind, ProgramId, QueueId, Site, SiteId, SizeClass};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::estimate::{Guess, Pool, Stratum, Total};
use crate::scan::{Catalog, Container, PassShape, Role, Scan, Series};

pub struct Context {
    guess: Option<Guess>,
    factor: f64,
    /// Its samples say nothing of its other commands.
    pub is_unresolved: bool,
    pub moves_bytes: bool,
    /// Both are for each command.
    pub hidden_ns: f64,
    pub suspected_ns: f64,
}

impl Context {
    /// One for each series.
    pub fn all(scan: &Scan) -> Vec<Self> {
        let series = &scan.tally.series;
        let (mut busy, unresolved) = (FxHashMap::<QueueId, Total>::default(), unresolved(scan));
        let context = |((role, series), guess): ((Role, &Series), _)| {
            let is_unresolved = match role {
                Role::Commands { site, queue, .. }
                | Role::Direct { site, queue }
                | Role::Lifetime(Container { queue, .. }, Some(site)) => {
                    unresolved.contains(&(site, queue))
                }
                _ => false,
            };
            let moves_bytes = series.bytes > 0;
            Self {
                guess,
                factor: 1.0,
                is_unresolved,
                moves_bytes,
                hidden_ns: 0.0,
                suspected_ns: 0.0,
            }
        };
        let mut contexts: Vec<_> = series.iter().zip(guesses(scan)).map(context).collect();
        for ((role, series), context) in series.iter().zip(&contexts) {
            if let Role::Container(Container { queue, pass: None, .. })
            | Role::Direct { queue, .. } = role
            {
                busy.entry(queue).or_default().merge(&context.total(&series.stratum));
            }
        }
        let factor = |role| match role {
            Role::Container(Container { queue, pass: None, .. })
            | Role::Whole(Container { queue, pass: None, .. }, _)
            | Role::Direct { queue, .. } => {
                Some(busy.get(&queue)?.factor_to_fit(scan.busy_limit_ns(queue)))
            }
            _ => None,
        };
        for ((role, _), context) in series.iter().zip(&mut contexts) {
            context.factor = factor(role).unwrap_or(1.0);
        }
        contexts
    }

    /// Of the series, or of a part of it.
    pub fn total(&self, stratum: &Stratum) -> Total {
        if self.is_unresolved {
            return Total::unknown(stratum.count());
        }
        let mut total = stratum.total(self.guess).scaled(self.factor);
        [total.hidden_ns, total.suspected_ns] =
            [self.hidden_ns, self.suspected_ns].map(|each| each * stratum.count() as f64);
        total
    }
}

/// A software driver of OpenGL is flushed round each timed command. Waking its threads can take
/// this long, or twice what it does for an empty pair, and the other commands do not pay that.
const LEAST_FLUSHED_NS: f64 = 100_000.0;

/// If no more of a total than this fits in the run, its samples are not like the other commands.
const LEAST_FITTING: f64 = 0.5;

/// The sites that are too short for such samples to stand for the most of them.
fn unresolved(scan: &Scan) -> FxHashSet<(SiteId, QueueId)> {
    let sites = scan.tally.series.iter().filter_map(|(role, Series { stratum, histogram, .. })| {
        let Role::Direct { site, queue } = role else { return None };
        let marker_ns = scan.queues.values[scan.queues.find(queue)?].marker_ns()?;
        let is_sampled =
            (stratum.pool().certain() + 1..stratum.count() / 2).contains(&stratum.timed());
        let is_short = || {
            histogram.quantile(0.5) < Some(LEAST_FLUSHED_NS.max(2.0 * marker_ns))
                || stratum.total(None).factor_to_fit(scan.busy_limit_ns(queue)) < LEAST_FITTING
        };
        (!scan.catalog.is_stream(queue) && is_sampled && is_short()).then_some((site, queue))
    });
    sites.collect()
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
    let guess = |kin, pool: &Pool| match kin {
        Kin::Site(site) if is_gated_kernel(&catalog.sites[&site]) => pool.guess_for_gated_kernel(),
        _ => pool.guess(),
    };
    let own = |kin| guess(kin, pools.get(&kin)?);
    // The shapes of a kernel are sites of their own, so a size class can hold several.
    let mut sizes = FxHashMap::<(ProgramId, Kind), Vec<(SizeClass, Pool)>>::default();
    for site in catalog.sites.values() {
        if let Some(pool) = pools.get(&Kin::Site(site.id)) {
            let sizes = sizes.entry((site.program, site.kind)).or_insert(Vec::with_capacity(1));
            match sizes.binary_search_by_key(&site.size, |&(size, _)| size) {
                Ok(at) => sizes[at].1.merge(pool),
                Err(at) => sizes.insert(at, (site.size, *pool)),
            }
        }
    }
    let nearest_size = |kin| {
        let Kin::Site(site) = kin else { return None };
        let site = &catalog.sites[&site];
        let others = sizes.get(&(site.program, site.kind))?.iter();
        let others = others
            .filter_map(|(size, pool)| Some((size_ratio(*size, site.size), guess(kin, pool)?)));
        let (ratio, guess) = others.min_by_key(|&(ratio, _)| ratio)?;
        // Blocking copies are timed only when large, and say nothing of the small ones.
        (ratio <= LIKE_SIZES || !is_stream_transfer(site))
            .then(|| guess.widened(ratio.max(LIKE_SIZES) as f64))
    };
    let borrowed = |role| {
        let kin = match role {
            // It borrows, but does not lend: its samples are those of the rows over again.
            Role::Direct { site, .. } => Kin::Site(site),
            _ => kin_of(role, catalog)?,
        };
        own(kin).or_else(|| nearest_size(kin))
    };
    all.iter().map(|(role, _)| borrowed(role)).collect()
}

fn is_gated_kernel(site: &Site) -> bool {
    matches!(site.api, Api::Cuda | Api::Hip) && site.kind == Kind::Dispatch
}

/// Of an API in which small ones may have no time.
pub fn is_stream_transfer(site: &Site) -> bool {
    matches!(site.api, Api::Cuda | Api::Hip) && matches!(site.kind, Kind::Copy | Kind::Clear)
}

/// The ratio of sizes within one class, or in two that are neighbours.
const LIKE_SIZES: u64 = 2;

/// How many times larger one size may be than the other.
fn size_ratio(a: SizeClass, b: SizeClass) -> u64 {
    const IF_UNKNOWN: u64 = 16;
    match a.range().and(b.range()) {
        Some(_) => 1 << a.index().abs_diff(b.index()),
        None => IF_UNKNOWN,
    }
}
