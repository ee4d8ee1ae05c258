//! A context's commands in an exhaustive mode: their rows, and markers round parts of several.

use std::{mem, ptr};

use gputime_measure::gl::Marker;
use gputime_trace::{Api, Kind, ProgramId, SizeClass};
use rustc_hash::FxHashMap;

use super::command::{Command, Size};
use super::context::Context;
use super::programs::Programs;
use super::quick;
use super::timer::Timer;
use crate::catalog::{Program, Site};
use crate::rows::{Entry, Event, Grain, Start};
use crate::work::{Follows, Opening};

/// Rows have zero for no framebuffer.
const DEFAULT_FRAMEBUFFER: u32 = u32::MAX;

#[derive(Default)]
pub struct Whole {
    /// Of the part that has an opening marker, with its first site.
    open: Option<(Grain, &'static Site)>,
    local_sizes: FxHashMap<ProgramId, u32>,
}

impl Context {
    fn event(&mut self, command: Command, program: &'static Program) -> Event {
        let count = match command.size {
            _ if command.is_fixed => 0,
            // A size that comes with the call cannot be asked for.
            Size::Exact(_) if command.function.ends_with("GroupSizeARB") => 0,
            Size::Exact(groups)
                if command.kind == Kind::Dispatch && self.legacy.allows_queries() =>
            {
                let bound =
                    Programs::compute_program(self.programs.binding(quick::local().program.get()));
                let size = self
                    .whole
                    .local_sizes
                    .entry(program.id)
                    .or_insert_with(|| self.timer.driver.local_size(bound));
                groups.saturating_mul((*size).into())
            }
            Size::Exact(count) => count,
            Size::Draws(draws) => draws.into(),
            Size::Unknown => 0,
        };
        Event { kind: command.event_type(), count, program, in_pass: command.is_in_pass }
    }

    /// Returns how the event starts a part, unless it joined the open one.
    fn join(&mut self, event: &Event, fits: bool) -> Option<Start> {
        let is_new_pass = event.in_pass && self.framebuffers.changed;
        let mut batch = self.batch.lock();
        let rows = batch.rows.as_mut()?;
        if is_new_pass {
            rows.begin_pass();
        }
        let start = rows.join(event, fits);
        if is_new_pass {
            let framebuffer = Some(self.framebuffers.bound).filter(|&name| name != 0);
            rows.add(Entry::BeginPass {
                framebuffer: framebuffer.unwrap_or(DEFAULT_FRAMEBUFFER).into(),
                marker: None,
            });
        }
        start
    }

    /// For a command that is timed alone, or only with its batch.
    pub fn open_unmarked_part(&mut self, command: Command, program: &'static Program) {
        let event = self.event(command, program);
        if let Some(start) = self.join(&event, true) {
            self.batch.lock().rows.iter_mut().for_each(|rows| rows.open(event, start, None));
        }
    }

    /// Counts a command, and sees that it is inside the markers of its part.
    pub fn count_in_part(&mut self, command: Command, program: &'static Program, grain: Grain) {
        let (catalog, event) = (&self.session.catalog, self.event(command, program));
        let size = if grain == Grain::Run { SizeClass::UNKNOWN } else { command.size.class() };
        let site = catalog.site(Api::Gl, command.kind, program, size);
        let pass = match command.is_in_pass {
            true => Some(self.framebuffers.pass(catalog)),
            false => (grain == Grain::Pass).then(|| catalog.pass_site(None, 0, 0)),
        };
        let stays_in_pass =
            self.batch.lock().is_in(pass) && !(command.is_in_pass && self.framebuffers.changed);
        let fits = match self.whole.open {
            Some((Grain::Run, running)) => {
                stays_in_pass && ptr::eq(running, site) && self.groups.is_up_to_date()
            }
            Some((Grain::Pass, _)) => stays_in_pass,
            _ => true,
        };
        let start = self.join(&event, fits);
        let marker = start.and_then(|_| {
            let shared = self.close_part();
            let may_mark = grain != Grain::Nothing && self.may_time();
            shared.or_else(|| may_mark.then(|| self.timer.charged(Timer::open).0)?)
        });

        let mut batch = self.batch.lock();
        self.groups.bring_up_to_date(batch.tally());
        let is_new_pass = command.is_in_pass && mem::take(&mut self.framebuffers.changed);
        batch.set_pass(pass, is_new_pass || !command.is_in_pass && start == Some(Start::Row));
        if let Some(start) = start {
            let (marker, opening) = (
                marker.map(|marker| batch.add_marker(marker)),
                Opening::certain(Follows::UntimedWork),
            );
            self.whole.open = marker.map(|_| (grain, site));
            match self.whole.open {
                Some((Grain::Run, _)) => batch.tally_in_pass().open_run(site, opening),
                Some((Grain::Pass, _)) => batch.open_stand_in(opening),
                Some(_) => batch.tally_in_pass().add_marker(),
                None => {}
            }
            batch.rows.iter_mut().for_each(|rows| rows.open(event, start, marker));
        }
        match self.whole.open {
            Some((Grain::Run, _)) => batch.tally().count_in_run(),
            _ => batch.count(site),
        }
    }

    /// Returns the marker that closed the open part, which can also open the next.
    pub fn close_part(&mut self) -> Option<Marker> {
        let may_mark = self.whole.open.is_some() && self.legacy.allows_markers();
        let marker = may_mark.then(|| self.timer.charged(Timer::mark).0).flatten();
        self.end_part(marker.clone());
        marker
    }

    pub fn end_part(&mut self, marker: Option<Marker>) {
        let Some((grain, _)) = self.whole.open.take() else { return };
        let mut batch = self.batch.lock();
        // At the exit, the collector may have taken it.
        if !batch.rows.as_ref().is_some_and(|rows| rows.is_open()) {
            return;
        }
        let marker = marker.map(|marker| batch.add_marker(marker));
        match (grain, marker) {
            (Grain::Run, None) => batch.tally().abandon_run(),
            (Grain::Pass, _) => batch.close_stand_in(marker.is_some()),
            (Grain::Row, Some(_)) => batch.tally().add_marker(),
            _ => {}
        }
        batch.rows.iter_mut().for_each(|rows| rows.close(marker));
    }
}
