//! Records a command buffer for an exhaustive mode: its rows, and markers round their parts.

use std::ptr;
use std::sync::Arc;

use gputime_measure::vulkan::Placement;
use gputime_trace::EventType;

use super::command::Command;
use super::recorder::{Recorder, Trailing};
use super::{RawFn, events};
use crate::catalog::{Identity, Site};
use crate::rows::{Entry, Event, Grain, RowLog, Rules, Start};
use crate::sampler::Draw;
use crate::tally::Shape;
use crate::work::{Follows, Opening, Work};

const EMPTY_PASS: &str = "(empty pass)";

/// What an open part's markers are in the list of steps.
#[derive(Clone, Copy)]
enum Open {
    Run(&'static Site),
    /// Work between passes, as a pass of its own.
    StandIn,
    Bare,
}

pub struct Rows {
    pub log: RowLog,
    open: Option<Open>,
    /// The marker that opened the pass, until anything runs in it.
    pass_marker: Option<u32>,
}

impl Rows {
    pub fn new(rules: Rules) -> Self {
        Self { log: RowLog::new(rules, rules.grain()), open: None, pass_marker: None }
    }
}

impl Recorder {
    fn last_marker(&self) -> u32 {
        self.markers_written - 1
    }

    /// # Safety
    /// As for [`Command::call`].
    #[inline(never)]
    pub unsafe fn command_in_rows<C: Command>(
        &mut self,
        site: &'static Site,
        shape: Shape,
        command: C,
        next: RawFn,
    ) {
        let (buffer, program) = (self.handle, site.program);
        let views = match self.pass.placement() {
            Placement::InPass { views } => Some(views.max(1)),
            Placement::OutsidePass => None,
        };
        // SAFETY: the caller's contract is the same, and a sub-draw is as valid as its command.
        unsafe {
            let event = |command: &C| {
                let size = shape.exact().unwrap_or(0);
                let (kind, count) = events::describe(
                    command,
                    site.record.kind,
                    size,
                    views.unwrap_or(1),
                    program.traits,
                );
                Event { kind, count, program, in_pass: views.is_some() }
            };
            let (sub_draws, grain) = (events::sub_draws(&command), self.grain_here());
            let is_marked = matches!(grain, Grain::Command | Grain::Row);
            if is_marked && sub_draws.len() > 1 && program.traits.ignores_draw_index {
                for (index, one) in sub_draws.into_iter().enumerate() {
                    let grain = if grain == Grain::Command { Grain::Run } else { grain };
                    self.enter_part(site, event(&one), grain);
                    self.count_in_part(site, shape, index == 0, || one.call(next, buffer));
                    if grain == Grain::Run {
                        self.close_part();
                    }
                }
                return;
            }
            let (first, rest) = (event(&command), sub_draws.iter().skip(1).map(event));
            if grain == Grain::Command {
                return self.time_alone(site, first, rest, || command.call(next, buffer));
            }
            self.enter_part(site, first, grain);
            match grain.is_inside_batches() {
                true => self.rows.iter_mut().for_each(|rows| rows.log.absorb(rest.clone())),
                false => rest.for_each(|event| self.enter_part(site, event, grain)),
            }
            self.count_in_part(site, shape, true, || command.call(next, buffer));
        }
    }

    /// As [`RowLog::grain`], but `Nothing` where no marker would be true.
    fn grain_here(&self) -> Grain {
        let is_true = self.pass.placement() == Placement::OutsidePass
            || self.device.gpu.capabilities.times_draws;
        self.rows
            .as_ref()
            .filter(|_| self.policy.whole && is_true)
            .map_or(Grain::Nothing, |rows| rows.log.grain)
    }

    fn time_alone(
        &mut self,
        site: &'static Site,
        event: Event,
        merged: impl Iterator<Item = Event>,
        forward: impl FnOnce(),
    ) {
        let after_marker = self.end_timed_command();
        let opening = self.open_command(site, Draw::alone(1.0), after_marker);
        let marker = opening.map(|_| self.last_marker());
        if let Some(Rows { log, .. }) = self.rows.as_deref_mut() {
            let start = log.join(&event, false).unwrap_or(Start::Row);
            log.open(event, start, marker);
            log.absorb(merged);
            // The closing marker may wait for a barrier, but no other can come first.
            log.close(marker.map(|marker| marker + 1));
        }
        forward();
        self.count_opened(site, opening);
        self.tally.close_runs();
    }

    /// Sees that a part is open, and holds the event.
    fn enter_part(&mut self, site: &'static Site, event: Event, grain: Grain) {
        let Some(rows) = &mut self.rows else { return };
        let fits = !matches!(rows.open, Some(Open::Run(running)) if !ptr::eq(running, site));
        let pass_marker = rows.pass_marker.take();
        let Some(start) = rows.log.join(&event, fits) else { return };
        self.close_part();
        let is_shared = grain.is_inside_batches() && self.end_timed_command();
        let opening =
            Opening::certain(if is_shared { Follows::SharedMarker } else { Follows::UntimedWork });
        let open = match grain {
            Grain::Run => self.open_command(site, Draw::alone(1.0), is_shared).map(|opening| {
                // The commands of a run may come from any lines.
                self.tally.open_run(site, Opening { stack: None, ..opening });
                Open::Run(site)
            }),
            Grain::Pass if !event.in_pass => self.open(opening).map(|opening| {
                let stand_in = self.device.session.catalog.pass_site(None, 0, 0);
                self.tally.begin_pass(stand_in, Some(opening), true);
                Open::StandIn
            }),
            Grain::Pass | Grain::Row if is_shared || pass_marker.is_some() => Some(Open::Bare),
            Grain::Pass | Grain::Row => self.open(opening).map(|_| {
                self.tally.add_marker();
                Open::Bare
            }),
            Grain::Command | Grain::Batch | Grain::Nothing => None,
        };
        let marker = open.map(|_| self.last_marker());
        if let Some(rows) = &mut self.rows {
            rows.log.open(event, start, marker);
            rows.open = open;
        }
    }

    /// The further draws of a multi-draw do not `count`.
    fn count_in_part(
        &mut self,
        site: &'static Site,
        shape: Shape,
        counts: bool,
        forward: impl FnOnce(),
    ) {
        let Some(rows) = &self.rows else { return };
        let is_settled = rows.log.is_settled(self.pass.placement() != Placement::OutsidePass);
        match rows.open {
            _ if !counts => forward(),
            Some(Open::Run(_)) => {
                self.tally.count_in_run();
                forward();
            }
            _ => self.command(site, shape, forward),
        }
        if !is_settled {
            self.tally.close_runs();
        }
    }

    /// Call before anything that a part's markers cannot enclose.
    #[inline]
    pub fn close_part(&mut self) {
        let Some(open) = self.rows.as_mut().map(|rows| rows.open.take()) else { return };
        let is_marked = open.is_some() && self.close();
        match open {
            Some(Open::StandIn) => self.tally.end_pass(is_marked),
            Some(Open::Bare) if is_marked => self.tally.add_marker(),
            _ => {}
        }
        if is_marked {
            self.trailing = Trailing::Written;
        }
        let marker = is_marked.then(|| self.last_marker());
        self.rows
            .iter_mut()
            .filter(|rows| rows.log.grain != Grain::Batch)
            .for_each(|rows| rows.log.close(marker));
    }

    /// As [`Self::close_part`], before a command that does work of its own.
    #[inline]
    pub fn interrupt_rows(&mut self) {
        if let Some(rows) = &mut self.rows {
            rows.pass_marker = None;
            self.close_part();
            self.end_timed_command();
        }
    }

    /// A run's commands are counted under one label.
    #[inline]
    pub fn before_label(&mut self) {
        if self.rows.as_ref().is_some_and(|rows| matches!(rows.open, Some(Open::Run(_)))) {
            self.close_part();
        }
    }

    pub fn has_opaque_passes(&self) -> bool {
        self.policy.whole && self.rows.as_ref().is_some_and(|rows| rows.log.grain == Grain::Pass)
    }

    /// After the marker that opens the pass, if it has one.
    pub fn note_pass_begun(&mut self, framebuffer: u64, is_marked: bool) {
        let marker = (is_marked && self.policy.whole).then(|| self.last_marker());
        let is_whole_row = self.has_opaque_passes();
        if let Some(rows) = &mut self.rows {
            rows.log.begin_pass();
            rows.log.add(Entry::BeginPass { framebuffer, marker });
            rows.pass_marker = marker.filter(|_| is_whole_row);
        }
    }

    /// A pass with no command is an event itself, timed by its own markers.
    pub fn note_empty_pass(&mut self, kind: EventType) {
        let Some(Rows { log, .. }) = self.rows.as_deref_mut() else { return };
        let program = self
            .device
            .session
            .catalog
            .shared_program((EMPTY_PASS.as_ptr().addr() as u64) << 1, || {
                Identity::named(EMPTY_PASS)
            });
        let event = Event { kind, count: 0, program, in_pass: true };
        log.join(&event, true).into_iter().for_each(|start| log.open(event, start, None));
    }

    /// Before the end of a pass. A row of the whole pass goes on to take in its stores.
    pub fn before_pass_ends(&mut self, will_be_marked: bool) {
        if !(will_be_marked && self.has_opaque_passes()) {
            self.interrupt_rows();
        }
    }

    /// After the marker that closes the pass, if it has one.
    pub fn note_pass_ended(&mut self, is_marked: bool) {
        let marker = (is_marked && self.policy.whole).then(|| self.last_marker());
        if let Some(rows) = self.rows.as_mut().filter(|rows| rows.log.grain != Grain::Batch) {
            rows.log.close(rows.open.take().and(marker));
            rows.log.add(Entry::EndPass { marker });
            rows.pass_marker = None;
        }
    }

    /// Before its markers are added.
    pub fn note_secondary(&mut self, work: &Arc<Work>) {
        let first = self.markers_written;
        self.markers_written += work.markers;
        self.rows.iter_mut().for_each(|rows| rows.log.add(Entry::Secondary(first, work.clone())));
    }
}
