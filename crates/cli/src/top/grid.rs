//! Columns of text, of which the least needed give way on a narrow screen.

use ratatui::style::{Style, Stylize};
use ratatui::text::{Line, Span};
use unicode_width::UnicodeWidthStr;

use crate::print::{ABSENT, shorten};

const GAP: &str = "  ";
/// For any column but the last.
const WIDEST_CELL: usize = 32;
const LEAST_LAST_WIDTH: usize = 28;

pub struct Column {
    pub title: &'static str,
    pub is_text: bool,
    pub is_sorted: bool,
    /// Those with the least go first.
    pub need: u8,
    pub cells: Vec<String>,
}

impl Column {
    pub fn figures(
        title: &'static str,
        need: u8,
        cells: impl Iterator<Item = Option<String>>,
    ) -> Self {
        let cell = |cell: Option<String>| shorten(cell.as_deref().unwrap_or(ABSENT), WIDEST_CELL);
        Self { title, is_text: false, is_sorted: false, need, cells: cells.map(cell).collect() }
    }

    pub fn texts(
        title: &'static str,
        need: u8,
        cells: impl Iterator<Item = Option<String>>,
    ) -> Self {
        Self { is_text: true, ..Self::figures(title, need, cells) }
    }

    pub fn is_blank(&self) -> bool {
        self.cells.iter().all(|cell| cell == ABSENT)
    }

    fn heading(&self) -> String {
        format!("{}{}", if self.is_sorted { "▾" } else { "" }, self.title)
    }

    fn width(&self) -> usize {
        self.cells.iter().map(|cell| cell.width()).fold(self.heading().width(), usize::max)
    }

    fn padded(&self, cell: &str, width: usize) -> String {
        let padding = " ".repeat(width - cell.width());
        if self.is_text { format!("{cell}{padding}{GAP}") } else { format!("{padding}{cell}{GAP}") }
    }
}

/// The heading and then the rows. `last` makes a last column, which is given the room that is left.
pub fn grid(
    mut columns: Vec<Column>,
    width: usize,
    last: impl FnOnce(usize) -> (&'static str, Vec<String>),
) -> Vec<Line<'static>> {
    let taken =
        |columns: &[Column]| columns.iter().map(|one| one.width() + GAP.len()).sum::<usize>();
    while columns.len() > 1 && taken(&columns) + LEAST_LAST_WIDTH > width {
        let need = |&index: &usize| (columns[index].is_sorted, columns[index].need);
        columns.remove((0..columns.len()).min_by_key(need).unwrap_or(0));
    }
    let room = width.saturating_sub(taken(&columns));
    let (title, cells) = last(room);
    let mut heading = Line::default().style(Style::new().reversed());
    let mut rows = vec![Line::default(); cells.len()];
    for column in &columns {
        let width = column.width();
        heading.push_span(column.padded(&column.heading(), width));
        for (row, cell) in rows.iter_mut().zip(&column.cells) {
            let cell = Span::from(column.padded(cell, width));
            row.push_span(if column.is_sorted { cell.bold() } else { cell });
        }
    }
    heading.push_span(format!("{title:room$}"));
    rows.iter_mut().zip(cells).for_each(|(row, cell)| row.push_span(cell));
    [heading].into_iter().chain(rows).collect()
}
