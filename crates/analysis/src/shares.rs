//! Divides the measured time of submissions and passes among the commands that they hold. The
//! direct commands of a stream are a class too, whose time is their sum.

use std::collections::BTreeMap;

use gputime_trace::{Api, ClassId, QueueId, SHORTEST_SPIKE, Site};
use rustc_hash::FxHashMap;

use crate::context::is_stream_transfer;
use crate::estimate::{Guess, Total};
use crate::scan::{Catalog, Container, Role, Scan, add};

/// Commands are charged for the gaps and barriers between them, up to this many times their own
/// time. The rest of a container is left unattributed.
const MAX_STRETCH: f64 = 1.5;
/// A submission and its passes are sampled apart, so their difference is noisy. Commands outside
/// the passes can always have up to this part of the submission.
const RESERVED_OUTSIDE_PASSES: f64 = 0.1;

/// A spike is at least ten times the usual length, so nine tenths of it are excess.
const LEAST_SPIKE_NS: f64 = 0.9 * SHORTEST_SPIKE.0 as f64;

/// An untimed copy or fill under this size is small. The upper end of the busy time allows each a
/// latency, and its bytes at the rate of a slow bus.
const SMALL_TRANSFER_BYTES: u64 = 1 << 20;
const TRANSFER_LATENCY_NS: f64 = 5000.0;
const TRANSFER_BYTES_PER_NS: f64 = 5.0;

struct Claim {
    series: usize,
    run_alone_ns: f64,
    /// How much longer its draws may have taken behind their markers.
    doubt_ns: f64,
    wholly_timed: bool,
}

/// A time to divide, and the series that claim it.
#[derive(Default)]
struct Contents {
    measured_ns: f64,
    claims: Vec<Claim>,
    /// Some of its commands have no time.
    partial: bool,
}

impl Contents {
    fn claimed_ns(&self) -> f64 {
        self.claims.iter().map(|claim| claim.run_alone_ns).sum()
    }

    fn doubt_ns(&self) -> f64 {
        self.claims.iter().map(|claim| claim.doubt_ns).sum()
    }
}

#[derive(Default)]
struct Class {
    /// The series of its submissions. A stream's direct commands have none.
    series: Option<usize>,
    work: Work,
    total: Total,
    /// What its spikes took beyond the usual.
    spikes_ns: f64,
    /// Those that have samples of their own.
    passes: BTreeMap<usize, Contents>,
    rest: Contents,
}

impl Class {
    fn passes_ns(&self) -> f64 {
        self.passes.values().map(|pass| pass.measured_ns).sum()
    }

    fn inside_ns(&self) -> f64 {
        self.passes_ns() + self.rest.claimed_ns()
    }

    fn is_measured(&self) -> bool {
        self.total.timed > 0
    }

    fn add_direct(&mut self, site: &Site, count: u64, mut total: Total) {
        let untimed = std::mem::take(&mut total.left_out);
        add(&mut self.work.direct_commands, count);
        add(&mut self.work.untimed_commands, untimed);
        let bytes = site.size.range().map_or(u64::MAX, |sizes| *sizes.end());
        if is_stream_transfer(site) && bytes < SMALL_TRANSFER_BYTES {
            add(&mut self.work.untimed_small_transfers, untimed);
            let each_ns = TRANSFER_LATENCY_NS + bytes as f64 / TRANSFER_BYTES_PER_NS;
            total.suspected_ns += untimed as f64 * each_ns;
        }
        self.total.merge(&total);
    }
}

/// Counts of what makes up a busy time.
#[derive(Clone, Copy, Default)]
pub struct Work {
    pub submissions: u64,
    pub direct_commands: u64,
    /// Direct commands that have no time, and those of them that are small copies or fills.
    pub untimed_commands: u64,
    pub untimed_small_transfers: u64,
}

impl Work {
    pub fn merge(&mut self, other: Work) {
        add(&mut self.submissions, other.submissions);
        add(&mut self.direct_commands, other.direct_commands);
        add(&mut self.untimed_commands, other.untimed_commands);
        add(&mut self.untimed_small_transfers, other.untimed_small_transfers);
    }
}

#[derive(Default)]
pub struct QueueBusy {
    pub work: Work,
    /// What it leaves out are submissions.
    pub total: Total,
}

#[derive(Default)]
pub struct Shares {
    /// Each series' part of the busy time.
    pub elapsed_ns: Vec<Option<f64>>,
    /// The part of that which each series' markers hid.
    pub hidden_ns: Vec<f64>,
    /// Time in no row that may be each series', as it ran untimed in a spike.
    pub suspected_ns: Vec<f64>,
    /// Each series' total, which for unsampled submissions comes from their contents.
    pub total_ns: Vec<f64>,
    pub queues: BTreeMap<QueueId, QueueBusy>,
    /// The run-alone time of the commands that were given a part.
    pub run_alone_ns: f64,
    /// The series that takes the most time in each class of submissions.
    pub largest: FxHashMap<Container, usize>,
}

impl Shares {
    /// `totals` has one entry for each series of the tally.
    pub fn divide(scan: &Scan, totals: &[Total]) -> Self {
        let mut classes = gather(scan, totals);
        guess_unsampled(&mut classes, &scan.catalog);
        let mut shares = Self {
            elapsed_ns: vec![None; totals.len()],
            hidden_ns: vec![0.0; totals.len()],
            suspected_ns: vec![0.0; totals.len()],
            total_ns: totals.iter().map(Total::value_ns).collect(),
            ..Self::default()
        };
        for (&(queue, id), class) in &classes {
            let busy = shares.queues.entry(queue).or_default();
            if let Some(series) = class.series {
                shares.total_ns[series] = class.total.value_ns();
            }
            busy.work.merge(class.work);
            busy.total.merge(&class.total);
            let claims = class.passes.values().chain([&class.rest]).flat_map(|one| &one.claims);
            if let Some(&Claim { series, .. }) =
                claims.max_by(|a, b| a.run_alone_ns.total_cmp(&b.run_alone_ns))
            {
                shares.largest.insert(Container { queue, class: id, pass: None }, series);
            }
            if class.total.left_out == 0 {
                shares.divide_class(class);
            }
        }
        shares
    }

    fn divide_class(&mut self, class: &Class) {
        let (whole, passes) = (class.total.value_ns(), class.passes_ns());
        let proportional = ratio(class.rest.claimed_ns(), class.inside_ns());
        let rest =
            if class.inside_ns() <= whole && !class.rest.partial && class.rest.doubt_ns() == 0.0 {
                // Gaps lie between passes as much as between commands.
                whole * proportional
            } else {
                (whole - passes).max(whole * proportional.min(RESERVED_OUTSIDE_PASSES))
            };
        let unexplained = whole - class.inside_ns();
        if unexplained.min(class.spikes_ns) >= LEAST_SPIKE_NS {
            let claims = class.passes.values().chain([&class.rest]).flat_map(|one| &one.claims);
            for claim in claims.filter(|claim| !claim.wholly_timed) {
                self.suspected_ns[claim.series] += unexplained.min(class.spikes_ns);
            }
        }
        self.divide_contents(&class.rest, rest);
        for pass in class.passes.values() {
            self.divide_contents(pass, pass.measured_ns * ratio(whole - rest, passes));
        }
    }

    /// Time that no one claims goes first to draws that may have hidden it, then to all alike.
    fn divide_contents(&mut self, contents: &Contents, ns: f64) {
        let (claimed, doubt) = (contents.claimed_ns(), contents.doubt_ns());
        let hidden = if contents.partial { 0.0 } else { (ns - claimed).clamp(0.0, doubt) };
        let scale =
            ratio(ns, claimed + hidden).min(if contents.partial { 1.0 } else { MAX_STRETCH });
        self.run_alone_ns += claimed + hidden;
        for claim in &contents.claims {
            let hidden = hidden * ratio(claim.doubt_ns, doubt);
            self.hidden_ns[claim.series] += hidden;
            *self.elapsed_ns[claim.series].get_or_insert(0.0) +=
                (claim.run_alone_ns + hidden) * scale;
        }
    }
}

fn ratio(part: f64, whole: f64) -> f64 {
    if whole > 0.0 { part / whole } else { 0.0 }
}

type Classes = BTreeMap<(QueueId, ClassId), Class>;

fn gather(Scan { tally, catalog, .. }: &Scan, totals: &[Total]) -> Classes {
    let mut classes = Classes::new();
    for (index, ((role, series), total)) in tally.series.iter().zip(totals).enumerate() {
        if let Role::Direct { site, queue } = role {
            let class = classes.entry((queue, ClassId::DIRECT)).or_default();
            class.add_direct(&catalog.sites[&site], series.stratum.count(), *total);
        }
        let Role::Container(Container { queue, class, pass }) = role else { continue };
        let class = classes.entry((queue, class)).or_default();
        match pass {
            None => {
                class.series = Some(index);
                (class.work.submissions, class.total) = (series.stratum.count(), *total);
                class.spikes_ns = series.stratum.pool().certain_excess_ns();
            }
            Some(pass) if total.timed > 0 => {
                class.passes.entry(pass).or_default().measured_ns = total.value_ns();
            }
            Some(_) => {}
        }
    }
    for (cell, sums) in tally.cells.iter() {
        let count = sums.count;
        let Container { queue, class, pass } = cell.container;
        let class = classes.entry((queue, class)).or_default();
        let contents = pass.and_then(|pass| class.passes.get_mut(&pass)).unwrap_or(&mut class.rest);
        let total = &totals[cell.series];
        let all = tally.series.values[cell.series].stratum.count();
        if total.left_out > 0 {
            contents.partial = true;
        } else if count > 0 {
            let part = count as f64 / all as f64;
            let doubt_ns = pass.map_or(0.0, |_| total.uncertainty_ns * part);
            // One site can be light in some submissions and heavy in others.
            let own_ns = sums.samples.total_ns(count).filter(|_| count < all);
            let run_alone_ns = own_ns.unwrap_or(total.value_ns() * part);
            contents.claims.push(Claim {
                series: cell.series,
                run_alone_ns,
                doubt_ns,
                wholly_timed: sums.samples.certain() >= count,
            });
        }
    }
    classes
}

/// A class with no sample takes the time of its contents, scaled as the queue's other classes are.
fn guess_unsampled(classes: &mut Classes, catalog: &Catalog) {
    let mut known = FxHashMap::<QueueId, (f64, f64)>::default();
    for (&(queue, _), class) in classes.iter().filter(|((_, id), _)| *id != ClassId::DIRECT) {
        if catalog.device_of(queue).api != Api::Vulkan {
            // With no other graph or batch to go by, commands are taken to run one after another.
            known.entry(queue).or_default();
        }
        if class.is_measured() && !class.rest.partial {
            let (measured, inside) = known.entry(queue).or_default();
            *measured += class.total.value_ns();
            *inside += class.inside_ns();
        }
    }
    for (&(queue, _), class) in classes.iter_mut().filter(|((_, id), _)| *id != ClassId::DIRECT) {
        // OpenGL's batches lose their samples wherever the GPU may have waited, so any guess helps.
        let is_whole = !class.rest.partial || catalog.device_of(queue).api == Api::Gl;
        let usable = !class.is_measured() && is_whole && class.inside_ns() > 0.0;
        if let Some(&(measured, inside)) = known.get(&queue).filter(|_| usable) {
            let scale = if inside > 0.0 { (measured / inside).min(MAX_STRETCH) } else { 1.0 };
            class.total = Total::guessed(1, Guess::about(class.inside_ns() * scale));
        }
    }
}
