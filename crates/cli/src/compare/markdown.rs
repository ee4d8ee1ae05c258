//! A comparison for a pull request.

use gputime_analysis::compare::{Comparison, Verdict};

use super::view::{self, COLUMNS, COMMAND_WIDTH};
use crate::print;
use crate::print::text::{inert, shorten};

const NAME_WIDTH: usize = 80;

pub fn markdown(comparison: &Comparison, top: Option<usize>) -> String {
    let rows = view::shown(comparison, top);
    let mut lines = vec![
        format!("### GPU time: {}\n", view::title(comparison.verdict)),
        format!("{}.\n", capitalised(&view::reason(comparison))),
        format!("**{}:** {}\n", view::total_name(comparison), view::total(comparison)),
        format!("| name | {} |", COLUMNS.join(" | ")),
    ];
    let alignment = (0..COLUMNS.len()).map(|at| if view::is_text(at) { "---|" } else { "--:|" });
    lines.push(format!("|---|{}", String::from_iter(alignment)));
    for (row, name) in rows.iter().zip(view::names(rows, NAME_WIDTH)) {
        let mut cells = view::cells(row).map(|cell| cell.replace('*', "\\*"));
        let [verdict, .., finding] = &mut cells;
        if row.verdict == Verdict::Regression {
            *verdict = format!("**{verdict}**");
        }
        let was =
            row.base_name.as_ref().map(|it| format!("was {}", code(&shorten(it, NAME_WIDTH))));
        let parts = [finding.clone()].into_iter().chain(was).chain(view::compiled(row));
        *finding = Vec::from_iter(parts.filter(|part| !part.is_empty())).join("; ");
        // In a table, a bar ends the cell even within code.
        let cells = [code(&name)].into_iter().chain(cells).map(|cell| cell.replace('|', "\\|"));
        lines.push(format!("| {} |", Vec::from_iter(cells).join(" | ")));
    }
    lines.push(String::new());
    for (name, side) in ["Base", "New"].into_iter().zip(comparison.sides.both()) {
        let (command, gpus) =
            (code(&shorten(&side.command, COMMAND_WIDTH)), code(&view::gpus(side)));
        let health =
            side.health.as_ref().map(|health| format!("; {}", text(&print::health(health))));
        let (runs, health) = (view::runs(side), health.unwrap_or_default());
        lines.push(format!("- {name}: {command}, {runs} on {gpus}{health}"));
    }
    let remarks = comparison.notes.iter().cloned().chain(view::legend(comparison, rows));
    lines.extend(remarks.map(|remark| format!("- {}", text(&capitalised(&remark)))));
    lines.join("\n") + "\n"
}

pub fn capitalised(text: &str) -> String {
    let mut letters = text.chars();
    letters.next().into_iter().flat_map(char::to_uppercase).chain(letters).collect()
}

/// In code, a name can be neither markup nor a link nor a mention.
fn code(text: &str) -> String {
    let longest_fence = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    let (fence, text) = ("`".repeat(longest_fence + 1), inert(text));
    let space = if longest_fence > 0 || text.is_empty() { " " } else { "" };
    format!("{fence}{space}{text}{space}{fence}")
}

/// A sentence of ours that may quote a driver or a baseline.
fn text(sentence: &str) -> String {
    let is_plain = |word: &str| {
        let word = word.trim_end_matches([':', '.']);
        !word.contains("www.")
            && word.chars().all(|c| c.is_alphanumeric() || "-,;.'%()°".contains(c))
    };
    let word = |word: &str| match word.trim_matches('`') {
        _ if is_plain(word) => word.to_owned(),
        bare => code(bare),
    };
    Vec::from_iter(inert(sentence).split(' ').map(word)).join(" ")
}
