//! Drives CUPTI's profiler on one device, as the schedule says.

use std::collections::BTreeSet;
use std::sync::Arc;

use gputime_measure::counters::{Catalog, Error, Result};
use gputime_measure::cuda::counters::{Chip, Config, Profiler, Ranges};
use gputime_measure::stream::{Context as Handle, Kernel};
use gputime_trace::Nanos;

use super::arguments::{Arguments, Hasher};
use super::schedule::{Schedule, Work};
use super::variants::{Variants, WITNESS};
use crate::counters::{Request, note_skipped};
use crate::stream::context::Context;
use crate::stream::runtime::Runtime;
use crate::stream::sites::StreamSite;

const POST_PERIOD: Nanos = Nanos(500_000_000);
const MOST_LOST_WINDOWS: u32 = 4;

const ELSEWHERE: &str = "kernels have counters in one CUDA context at a time, on the first GPU \
    that ran one; choose another with --only or CUDA_VISIBLE_DEVICES";
const NO_DEVICE: &str = "the CUDA driver did not say which GPU runs the kernels; update it";
const STRAY_KERNELS: &str = "CUPTI keeps seeing other kernels than gputime does; choose fewer with \
    --only, or fewer frames";

pub struct Windows {
    runtime: &'static Runtime,
    device: [u8; 16],
    config: Arc<Config>,
    profiler: Option<(Handle, Profiler)>,
    variants: Variants,
    hasher: Hasher,
    opened: u32,
    lost: u32,
    /// When the window that is open began to cost.
    since: Nanos,
    posted: Nanos,
}

impl Windows {
    /// `None` if nothing that was asked for is CUPTI's.
    pub fn new(context: &Context, request: &Request) -> Result<Option<Self>> {
        let (runtime, device) = (context.runtime, context.device.uuid);
        let ordinal = within(runtime, context.handle, || Ok(runtime.driver.device_ordinal()))?;
        let ordinal = ordinal.map_err(|_| Error::Unavailable(NO_DEVICE.into()))?;
        let chip = Arc::new(Chip::of_device(ordinal)?);
        let catalog = Catalog::new(vec![chip.clone()], request.definitions.clone());
        let plan = catalog.plan(&request.names)?;
        note_skipped(runtime.session, &plan);
        if plan.inputs().is_empty() {
            return Ok(None);
        }
        let names = plan.inputs().iter().map(|input| input.name.as_str()).chain([WITNESS]);
        let config = chip.config(&Vec::from_iter(BTreeSet::from_iter(names)))?;
        let takes_first_launches = config.passes == 1 || request.state.is_some();
        let schedule =
            Schedule::new(config.passes, Profiler::MOST_RANGES - 1, takes_first_launches);
        let variants = Variants::new(runtime.session, plan, device, schedule);
        let (profiler, hasher, opened, lost, since, posted) = Default::default();
        Ok(Some(Self {
            runtime,
            device,
            config,
            profiler,
            variants,
            hasher,
            opened,
            lost,
            since,
            posted,
        }))
    }

    pub fn is_open(&self) -> bool {
        self.variants.schedule.is_open()
    }

    /// Whether launches in that context are profiled while a window is open.
    pub fn covers(&self, context: Handle) -> bool {
        self.profiler.as_ref().is_some_and(|(handle, _)| *handle == context)
    }

    /// Opens the window that a wanted launch needs, if any.
    pub fn prepare(
        &mut self,
        context: &Context,
        site: &'static StreamSite,
        kernel: Kernel,
        arguments: Arguments,
    ) -> Result<Option<Work>> {
        let (runtime, handle) = (self.runtime, context.handle);
        if self.profiler.is_none() && context.device.uuid == self.device {
            let began = runtime.session.now();
            let enable = || Profiler::enable(self.config.clone(), handle, Ranges::Kernels);
            self.profiler = Some((handle, within(runtime, handle, enable)?));
            runtime.session.finish_before_current_exit_handlers();
            runtime.session.note_counters_took(began);
        }
        let Some((_, profiler)) = self.profiler.as_ref().filter(|(ours, _)| *ours == handle) else {
            runtime.session.note_no_counters(ELSEWHERE);
            return Ok(None);
        };
        let sizes = || runtime.sites.parameter_sizes(&runtime.driver, kernel);
        let hash = || self.hasher.hash(&runtime.driver, arguments, &sizes());
        let work = self.variants.find(profiler, site, hash)?;
        if self.variants.schedule.needs_another(work) {
            self.close()?;
            self.open(work)?;
        }
        Ok(Some(work))
    }

    fn open(&mut self, work: Work) -> Result<()> {
        let (runtime, schedule) = (self.runtime, &mut self.variants.schedule);
        let Some((handle, profiler)) = &mut self.profiler else { return Ok(()) };
        let Some(window) = schedule.open(work, profiler.next_pass().unwrap_or(0)) else {
            return Ok(());
        };
        (self.since, self.opened) = (runtime.session.now(), self.opened + 1);
        // The spare range shows a kernel that we did not see.
        within(runtime, *handle, || profiler.start(window.pass, window.room + 1))?;
        if self.opened.is_power_of_two() {
            // CUPTI adds exit handlers as it goes, and must still work in ours.
            runtime.session.finish_before_current_exit_handlers();
        }
        Ok(())
    }

    pub fn launched(&mut self, work: Option<Work>) -> Result<()> {
        work.inspect(|&work| self.variants.count(work));
        let is_full = self.variants.schedule.launched(work);
        let is_due = || self.runtime.session.now().since(self.posted) > POST_PERIOD;
        if is_full || !self.is_open() && is_due() { self.close() } else { Ok(()) }
    }

    /// Also posts what is known.
    pub fn close(&mut self) -> Result<()> {
        let (runtime, window) = (self.runtime, self.variants.schedule.close());
        if let Some((window, (handle, profiler))) = window.zip(self.profiler.as_mut()) {
            let stopped = within(runtime, *handle, || profiler.stop());
            if stopped.is_ok() && profiler.image().ranges() == Ok(window.ranges.len()) {
                self.variants.take(profiler, window.pass, &window.ranges)?;
            } else {
                self.variants.schedule.take_back(&window);
                self.lost += 1;
            }
            runtime.session.note_counters_took(self.since);
            stopped?;
        }
        if self.lost == MOST_LOST_WINDOWS {
            return Err(Error::Unavailable(STRAY_KERNELS.into()));
        }
        self.variants.post(false);
        self.posted = runtime.session.now();
        Ok(())
    }

    /// Leaves the context alone. Another can be profiled afterwards.
    pub fn release(&mut self) -> Result<()> {
        let closed = self.close();
        self.disable();
        closed
    }

    fn disable(&mut self) {
        if let Some((handle, profiler)) = self.profiler.take() {
            let _ = self.runtime.driver.within(handle, || drop(profiler));
        }
    }

    pub fn give_up(mut self) {
        self.variants.schedule.close().inspect(|window| self.variants.schedule.take_back(window));
        self.disable();
        self.variants.post(true);
    }
}

fn within<T>(runtime: &Runtime, context: Handle, work: impl FnOnce() -> Result<T>) -> Result<T> {
    let lost = |_| Err(gputime_measure::Error::Lost.into());
    runtime.driver.within(context, work).unwrap_or_else(lost)
}
