//! Lays out the figures, on a terminal or as plain text.

use gputime_analysis::live::{Moment, RECENT};
use ratatui::buffer::Buffer;
use ratatui::style::Stylize;
use ratatui::text::{Line, Text};
use ratatui::widgets::Widget;

use super::choices::Choices;
use super::lines::lines;
use super::tables;
use super::watch::Snapshot;
use crate::print::{self, counted, inert, shorten};

const PLAIN_HEIGHT: usize = 32;
const MOST_WARNINGS: usize = 2;
/// On a lower screen, the program's output gives way.
const LEAST_HEIGHT_WITH_OUTPUT: u16 = 16;

#[derive(Clone)]
pub struct Title {
    /// The command or the trace.
    pub subject: String,
    /// Of the metrics.
    pub url: Option<String>,
}

pub struct Screen<'a> {
    pub title: &'a Title,
    pub snapshot: &'a Snapshot,
    pub choices: &'a mut Choices,
}

impl Screen<'_> {
    /// `output` has the last lines of the program that we run, if any.
    pub fn draw(mut self, output: Option<&[String]>, picture: &mut Buffer) {
        let area = picture.area;
        let (width, height) = (area.width.into(), usize::from(area.height));
        let warnings = self.snapshot.warnings.iter().take(MOST_WARNINGS);
        let mut foot: Vec<_> = warnings.map(|text| Line::from(inert(text)).yellow()).collect();
        if let Some(output @ [_, ..]) = output.filter(|_| area.height >= LEAST_HEIGHT_WITH_OUTPUT) {
            foot.push(Line::from(format!("{:─<width$}", "── the program's output ")).dim());
            foot.extend(output.iter().cloned().map(Line::from));
        }
        foot.push(self.help(output.is_some()));
        let room = height.saturating_sub(foot.len());
        let mut all = self.figures(width, room);
        all.resize(room, Line::default());
        all.extend(foot);
        Text::from(all).render(area, picture);
    }

    pub fn plain(mut self) -> String {
        let lines = self.figures(print::width(), PLAIN_HEIGHT);
        lines.iter().map(|line| format!("{}\n", line.to_string().trim_end())).collect()
    }

    fn figures(&mut self, width: usize, height: usize) -> Vec<Line<'static>> {
        let (snapshot, mut all) = (self.snapshot, vec![self.heading(width), Line::default()]);
        if snapshot.processes.is_empty() {
            let state =
                if snapshot.serial == 0 { "Reading the trace" } else { "No GPU work so far" };
            all.push(state.into());
            return all;
        }
        all.extend(processes(&snapshot.processes, width, (height / 5).max(1)));
        all.push(Line::default());

        let Choices { filter, order, .. } = &*self.choices;
        let lines = lines(&snapshot.processes, self.choices.by(), filter.as_ref(), *order);
        let room = height.saturating_sub(all.len() + 1);
        let shown = if lines.len() > room { room.saturating_sub(1) } else { lines.len() };
        let first = self.choices.scroll.min(lines.len() - shown);
        all.extend(tables::rows(&lines[first..first + shown], self.choices.by(), *order, width));
        if shown < lines.len() {
            let text = format!("rows {} to {} of {}", first + 1, first + shown, lines.len());
            all.push(Line::from(text).dim());
        }
        self.choices.scroll = first;
        all
    }

    fn heading(&self, width: usize) -> Line<'static> {
        let paused = self.choices.is_paused.then(|| " PAUSED ".reversed());
        let filter = self.choices.filter.as_ref().map(|filter| format!("only /{filter}/"));
        let recent = format!("now = the last {} s", RECENT.as_secs());
        let notes = filter.into_iter().chain(self.title.url.clone()).chain([recent]);
        let notes = inert(&notes.collect::<Vec<_>>().join("  "));
        let subject = shorten(&self.title.subject, width.saturating_sub(notes.len() + 24).max(12));
        let rest = [format!("  {subject}  ").into(), notes.dim(), "  ".into()];
        let mut line = Line::from("gputime top".bold());
        line.extend(rest.into_iter().chain(paused));
        line
    }

    fn help(&self, runs_program: bool) -> Line<'static> {
        let mut line = Line::default();
        let keys: &[_] = match &self.choices.typed {
            Some(typed) => {
                line.push_span(format!("filter /{}▏ ", inert(typed)));
                &[("Enter", "keep"), ("Esc", "clear")]
            }
            None if runs_program => &[("q", "stop program"), ("d", "detach")],
            None => &[("q", "quit")],
        };
        let more =
            [("s", "sort"), ("g", "group"), ("/", "filter"), ("p", "pause"), ("↑↓", "scroll")];
        for (key, meaning) in
            keys.iter().chain(more.iter().filter(|_| self.choices.typed.is_none()))
        {
            line.extend([key.bold(), format!(" {meaning}  ").dim()]);
        }
        line
    }
}

/// If not all fit, the busiest are shown.
fn processes(all: &[Moment], width: usize, most: usize) -> Vec<Line<'static>> {
    let mut shown: Vec<_> = all.iter().collect();
    let busy = |one: &Moment| one.busy().map_or(0.0, |[_, most]| most);
    shown.sort_by(|a, b| {
        busy(b).total_cmp(&busy(a)).then(a.process().ended.cmp(&b.process().ended))
    });
    shown.truncate(most);
    shown.sort_by_key(|one| (one.process().rank, one.process().pid));
    let mut lines = tables::processes(&shown, width);
    if shown.len() < all.len() {
        let text = format!("the busiest {most} of {}", counted(all.len() as u64, "process"));
        lines.push(Line::from(text).dim());
    }
    lines
}
