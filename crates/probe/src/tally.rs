//! Builds a command buffer's [`Work`] while it is recorded.

use std::sync::Arc;
use std::{mem, ptr};

use gputime_trace::SizeClass;

use crate::catalog::{PassSite, Program, Site};
use crate::sampler::Draw;
use crate::work::{MAX_LABEL_BYTES, Opening, Step, Work};

const COUNTERS: usize = 64;

/// A site gets a streak each time that it has this many more commands outside one.
const STREAK_AFTER: u64 = 32;

#[derive(Clone, Copy, Default)]
struct Counter {
    site: Option<&'static Site>,
    count: u64,
}

/// Sites made one after another, as the sizes of one pipeline are, do not collide.
#[inline(always)]
fn slot(site: &Site) -> usize {
    site.record.id.0 as usize % COUNTERS
}

/// A command's size, in a form that is quick to compare: two factors in one word, and a third.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Shape(u64, u32);

impl Shape {
    pub const UNKNOWN: Self = Self(u64::MAX, u32::MAX);

    #[inline(always)]
    pub fn product(a: u32, b: u32, c: u32) -> Self {
        Self(u64::from(a) << 32 | u64::from(b), c)
    }

    /// Only as exact as its size class needs.
    pub fn total(size: u64) -> Self {
        let shift = size.checked_ilog2().unwrap_or(0).saturating_sub(31).min(31);
        Self::product((size >> shift).min(u32::MAX.into()) as u32, 1 << shift, 1)
    }

    #[inline(always)]
    pub fn exact(self) -> Option<u64> {
        let Self(two, third) = self;
        let size = ((two >> 32) * (two & u64::from(u32::MAX))).saturating_mul(third.into());
        (self != Self::UNKNOWN).then_some(size)
    }

    #[inline(always)]
    pub fn size(self) -> SizeClass {
        self.exact().map_or(SizeClass::UNKNOWN, SizeClass::of)
    }
}

/// Commands of one site that are counted and drawn in advance, so that each costs one decrement.
/// Draws have no memory, so those that go unused can be thrown away.
#[derive(Default)]
struct Streak {
    /// The address of its program, and the shape of its commands.
    key: (usize, Shape),
    /// Untimed commands still to come.
    left: u64,
    site: Option<&'static Site>,
    /// The draw of the command after them, if that is timed.
    then: Option<Draw>,
}

#[repr(C)]
pub struct Tally {
    streak: Streak,
    /// Its count includes what is left of the streak.
    work: Work,
    /// The number of commands at the last barrier.
    last_fence: u64,
    /// The newest timed command's step, and the number of commands up to and with it.
    last_timed: Option<(usize, u64)>,
    /// Untimed commands since the last step. Summing them by site keeps the list short when a
    /// few sites alternate.
    counters: [Counter; COUNTERS],
    /// The counters in use, in the order of their first command.
    used: Vec<u8>,
}

impl Default for Tally {
    fn default() -> Self {
        let counters = [Counter::default(); COUNTERS];
        Self {
            streak: Streak::default(),
            work: Work::default(),
            last_fence: 0,
            last_timed: None,
            counters,
            used: Vec::new(),
        }
    }
}

impl Tally {
    #[inline]
    pub fn commands(&self) -> u64 {
        self.work.commands - self.streak.left
    }

    pub fn steps(&self) -> usize {
        self.work.steps.len()
    }

    /// Counts an untimed command, if that is quick. Outside a streak, `missed` makes its draw.
    #[inline(always)]
    pub fn try_count(
        &mut self,
        program: &Program,
        shape: Shape,
        missed: impl FnOnce(&Site) -> bool,
    ) -> bool {
        if self.streak.key == (ptr::from_ref(program).addr(), shape) {
            let Some(left) = self.streak.left.checked_sub(1) else { return false };
            self.streak.left = left;
            return true;
        }
        let Some(site) = program.known_site(shape.size()) else { return false };
        let counter = &mut self.counters[slot(site)];
        let counted = counter.site.is_some_and(|counting| ptr::eq(counting, site))
            && !counter.count.is_multiple_of(STREAK_AFTER)
            && missed(site);
        if counted {
            counter.count += 1;
            self.work.commands += 1;
        }
        counted
    }

    /// The draw that a streak has made for this site's next command. It ends that streak.
    pub fn take_advance_draw(&mut self, site: &Site) -> Option<Option<Draw>> {
        self.streak.site.filter(|streaking| ptr::eq(*streaking, site))?;
        let Streak { left, then, .. } = self.streak;
        self.end_streak();
        if left > 0 { Some(None) } else { then.map(Some) }
    }

    /// Counts an untimed command. Returns whether its site is common enough for a streak.
    pub fn count(&mut self, site: &'static Site) -> bool {
        let counting = self.counters[slot(site)].site;
        if counting.is_none_or(|counting| !ptr::eq(counting, site)) {
            // All go, so that steps stay in the order of their first command.
            if counting.is_some() {
                self.close_runs();
            }
            self.counters[slot(site)].site = Some(site);
            self.used.push(slot(site) as u8);
        }
        self.counters[slot(site)].count += 1;
        self.work.commands += 1;
        self.counters[slot(site)].count > STREAK_AFTER
    }

    pub fn count_many(&mut self, site: &'static Site, count: u64) {
        self.count(site);
        self.counters[slot(site)].count += count - 1;
        self.work.commands += count - 1;
    }

    /// The site must have just been counted.
    pub fn start_streak(
        &mut self,
        site: &'static Site,
        shape: Shape,
        (misses, then): (u32, Option<Draw>),
    ) {
        self.end_streak();
        let left = u64::from(misses);
        self.counters[slot(site)].count += left;
        self.work.commands += left;
        self.streak = Streak {
            key: (ptr::from_ref(site.program).addr(), shape),
            left,
            site: Some(site),
            then,
        };
    }

    fn end_streak(&mut self) {
        if let Streak { site: Some(site), left, .. } = mem::take(&mut self.streak) {
            self.counters[slot(site)].count -= left;
            self.work.commands -= left;
        }
    }

    /// The next command will not be counted quickly.
    pub fn close_runs(&mut self) {
        self.end_streak();
        for slot in self.used.drain(..) {
            if let Counter { site: Some(site), count } =
                mem::take(&mut self.counters[usize::from(slot)])
            {
                self.work.signature |= site.signature();
                match self.work.steps.last_mut() {
                    Some(Step::Run { site: last, count: before }) if ptr::eq(*last, site) => {
                        *before += count
                    }
                    _ => self.work.steps.push(Step::Run { site, count }),
                }
            }
        }
    }

    fn push(&mut self, step: Step) {
        self.close_runs();
        self.work.steps.push(step);
    }

    /// Counts a command that has markers. `may_overlap` is false where markers break no overlap.
    pub fn count_timed(&mut self, site: &'static Site, opening: Opening, may_overlap: bool) {
        let unfenced_before = self.last_fence != self.commands();
        let unfenced_sides = if may_overlap { 1 + u8::from(unfenced_before) } else { 0 };
        self.push(Step::Timed { site, opening, unfenced_sides, run: None });
        self.work.signature |= site.signature();
        self.work.commands += 1;
        self.last_fence = self.work.commands;
        self.last_timed = may_overlap.then_some((self.work.steps.len() - 1, self.work.commands));
    }

    /// Opens markers that have no commands yet. No other step may come before they are closed.
    pub fn open_run(&mut self, site: &'static Site, opening: Opening) {
        self.push(Step::Timed { site, opening, unfenced_sides: 0, run: Some(0) });
        self.work.signature |= site.signature();
    }

    pub fn count_in_run(&mut self) {
        if let Some(Step::Timed { run: Some(count), .. }) = self.work.steps.last_mut() {
            *count += 1;
            self.work.commands += 1;
        }
    }

    /// For a run that has its own opening marker, and will have no closing one.
    pub fn abandon_run(&mut self) {
        if let Some(&Step::Timed { site, run: Some(count), .. }) = self.work.steps.last() {
            self.work.steps.pop();
            self.work.steps.extend([Step::Marker, Step::Run { site, count: count.into() }]);
        }
    }

    pub fn add_marker(&mut self) {
        self.push(Step::Marker);
    }

    /// Notes a barrier: later commands wait for earlier ones.
    #[inline]
    pub fn fence(&mut self) {
        self.last_fence = self.commands();
        if let Some((index, position)) = self.last_timed.take()
            && position == self.last_fence
            && let Some(Step::Timed { unfenced_sides, .. }) = self.work.steps.get_mut(index)
        {
            *unfenced_sides -= 1;
        }
    }

    pub fn begin_pass(&mut self, site: &'static PassSite, opening: Option<Opening>, opaque: bool) {
        self.fence();
        self.work.signature |= site.signature;
        self.push(Step::BeginPass { site, opening, opaque });
    }

    pub fn end_pass(&mut self, marked: bool) {
        self.fence();
        self.push(Step::EndPass { marked });
    }

    pub fn leave_pass(&mut self, marked: bool) {
        self.push(Step::LeavePass { marked });
    }

    pub fn push_label(&mut self, text: &[u8]) {
        let (start, len) = (self.work.label_text.len(), text.len().min(MAX_LABEL_BYTES));
        self.work.label_text.extend_from_slice(&text[..len]);
        self.push(Step::PushLabel { start, len: len as u16 });
    }

    pub fn pop_label(&mut self) {
        self.push(Step::PopLabel);
    }

    pub fn nest(&mut self, work: Arc<Work>) {
        self.work.commands += work.commands;
        self.work.signature |= work.signature;
        self.push(Step::Nested(work));
    }

    /// Starts afresh, with room for as much as `previous` held.
    pub fn restart(&mut self, previous: Option<&Work>) {
        drop(self.finish());
        if let Some(previous) = previous {
            self.work.steps.reserve(previous.steps.len());
            self.work.label_text.reserve(previous.label_text.len());
        }
    }

    pub fn finish(&mut self) -> Work {
        self.fence();
        self.close_runs();
        self.last_fence = 0;
        mem::take(&mut self.work)
    }
}

#[cfg(test)]
mod tests {
    use gputime_trace::{Api, Kind, Mode};

    use super::*;
    use crate::catalog::{Catalog, Identity};
    use crate::sampler::{Dice, Sampler};
    use crate::work::Follows;

    /// As the hooks do it. Returns whether the command is timed.
    fn record(tally: &mut Tally, dice: &mut Dice, site: &'static Site, quickly: bool) -> bool {
        let missed = |site: &Site| dice.skip_if_miss::<true>(&site.rate);
        if quickly && tally.try_count(site.program, Shape::total(3), missed) {
            return false;
        }
        let draw = tally.take_advance_draw(site).unwrap_or_else(|| dice.roll(&site.rate));
        if draw.is_some() {
            tally.count_timed(
                site,
                Opening { draw, ..Opening::certain(Follows::UntimedWork) },
                true,
            );
        } else if tally.count(site) {
            tally.start_streak(site, Shape::total(3), dice.roll_ahead(&site.rate, 100));
        }
        draw.is_some()
    }

    #[test]
    fn a_shape_keeps_the_class_of_its_size() {
        for size in (0..64).flat_map(|bit| [(1u64 << bit) - 1, 1 << bit]).chain([u64::MAX]) {
            assert_eq!(Shape::total(size).size(), SizeClass::of(size));
        }
        assert_eq!(Shape::product(3, 5, 7).size(), SizeClass::of(105));
    }

    #[test]
    fn counts_are_exact_and_draws_are_fair_through_streaks() {
        let (catalog, sampler) = (Catalog::new(), Sampler::new(Mode::Sample, 2.0));
        sampler.end_start_allowance();
        let site = |_| {
            let program = catalog.acquire(&Identity::default());
            let site = catalog.site(Api::Vulkan, Kind::Draw, program, SizeClass::of(3));
            (0..9).for_each(|_| sampler.took(&site.rate));
            site
        };
        // More sites than counters, so that some collide.
        let sites: Vec<_> = (0..COUNTERS + 2).map(site).collect();
        let (mut tally, mut dice) = (Tally::default(), Dice::new(1, 1.0));
        let mut rng = fastrand::Rng::with_seed(1);
        let (mut recorded, mut timed) = (vec![0; sites.len()], 0.0);
        for _ in 0..20_000 {
            let index = [0, 0, 1, COUNTERS][rng.usize(..4)];
            for _ in 0..rng.u32(..300) {
                recorded[index] += 1;
                timed += f64::from(record(&mut tally, &mut dice, sites[index], rng.u8(..4) > 0));
            }
            assert_eq!(tally.commands(), recorded.iter().sum::<u64>());
        }

        let (work, mut counted) = (tally.finish(), vec![0; sites.len()]);
        for step in &work.steps {
            match *step {
                Step::Run { site, count } => counted[site.record.id.0 as usize] += count,
                Step::Timed { site, .. } => counted[site.record.id.0 as usize] += 1,
                _ => unreachable!(),
            }
        }
        assert_eq!(counted, recorded);
        let expected = work.commands as f64 * sites[0].rate.probability();
        assert!((timed / expected - 1.0).abs() < 0.03, "{timed} were timed, of {expected}");
    }
}
