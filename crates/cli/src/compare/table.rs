//! A comparison for a terminal.

use gputime_analysis::compare::Comparison;
use unicode_width::UnicodeWidthStr;

use super::view::{self, COLUMNS, COMMAND_WIDTH};
use crate::print;
use crate::print::table::align;
use crate::print::text::{Sheet, prose_width, shorten, width};

const LEAST_NAME_WIDTH: usize = 30;

pub fn table(comparison: &Comparison, top: Option<usize>) -> String {
    let mut sheet = Sheet::default();
    let sides = comparison.sides.both();
    for (heading, side) in ["Base", "New"].into_iter().zip(sides) {
        sheet.entry(
            heading,
            &format!("{} of {}", view::runs(side), shorten(&side.command, COMMAND_WIDTH)),
        );
        side.health.iter().for_each(|health| sheet.more(&print::health(health)));
    }
    sheet.entry("GPU", &view::gpus(sides[1]));
    sheet.entry(view::total_name(comparison), &view::total(comparison));
    sheet.gap();

    let rows = view::shown(comparison, top);
    let mut lines = vec![COLUMNS.map(String::from).to_vec()];
    lines.extend(rows.iter().map(|row| view::cells(row).to_vec()));
    let used = align(&lines, |_| false).lines().next().map_or(0, |line| line.width() + 2);
    let names = view::names(rows, width().saturating_sub(used).max(LEAST_NAME_WIDTH));
    let all_names = ["name".to_owned()].into_iter().chain(names.iter().cloned());
    lines.iter_mut().zip(all_names).for_each(|(line, name)| line.push(name));
    sheet.text += &align(&lines, view::is_text);
    view::legend(comparison, rows).iter().for_each(|remark| sheet.legend(remark));
    sheet.gap();

    let code = rows.iter().zip(&names).filter_map(|(row, name)| {
        let was =
            row.base_name.as_ref().map(|base| format!("was {}", shorten(base, prose_width())));
        let parts = was.into_iter().chain(view::compiled(row));
        Some(format!("{name}: {}", parts.reduce(|all, more| format!("{all}; {more}"))?))
    });
    sheet.list("Code", usize::MAX, code);
    sheet.list("Note", usize::MAX, comparison.notes.iter().cloned());
    let title = view::title(comparison.verdict);
    sheet.entry("Verdict", &format!("{title}: {}", view::reason(comparison)));
    sheet.text
}
