//! The table of processes and the table of rows.

use gputime_analysis::live::Moment;
use gputime_analysis::{Dimension, Group};
use ratatui::text::Line as Text;

use super::grid::{Column, grid};
use super::lines::{Line, Order};
use crate::print::{duration, interval_cell, number, row_names, shorten, total_cell};

fn per_second(rate: f64) -> String {
    match rate {
        ..99.95 if rate > 0.0 => format!("{rate:.1}"),
        _ => number(rate.round() as u64),
    }
}

fn percent(part: f64) -> String {
    format!("{:.1}%", 100.0 * part)
}

fn busy([least, most]: [f64; 2]) -> String {
    let [least, most] = [least, most].map(|part| (100.0 * part).round());
    if least == most { format!("{most}%") } else { format!("{least}-{most}%") }
}

pub fn processes(all: &[&Moment], width: usize) -> Vec<Text<'static>> {
    type Cell = fn(&Moment) -> Option<String>;
    let figures =
        |title, need, cell: Cell| Column::figures(title, need, all.iter().map(|it| cell(it)));
    let texts = |title, need, cell: Cell| Column { is_text: true, ..figures(title, need, cell) };
    let mut columns = vec![
        figures("busy now", 9, |one| one.busy().map(busy)),
        figures("frames/s", 8, |one| {
            one.per_second(|process| process.frames)
                .filter(|_| one.report.frames > 0)
                .map(per_second)
        }),
        figures("commands/s", 4, |one| one.per_second(|process| process.commands).map(per_second)),
        figures("busy in all", 3, |one| one.report.busy_ns.map(duration)),
        figures("frames", 1, |one| (one.report.frames > 0).then(|| number(one.report.frames))),
        figures("overhead", 5, |one| one.report.overhead_pct.map(|pct| percent(pct / 100.0))),
        figures("rank", 7, |one| Some(one.process().rank?.to_string())),
        figures("pid", 6, |one| Some(one.process().pid.to_string())),
        texts("GPU", 0, |one| Some(one.report.devices.first()?.name.clone())),
    ];
    if all.iter().any(|one| one.process().host != all[0].process().host) {
        columns.push(texts("host", 2, |one| Some(one.process().host.clone())));
    }
    columns.retain(|column| !column.is_blank());
    grid(columns, width, |room| {
        let command = |one: &&Moment| {
            let mark = if one.process().ended { "(ended) " } else { "" };
            shorten(&format!("{mark}{}", one.process().command), room)
        };
        ("program", all.iter().map(command).collect())
    })
}

fn key_of(group: &Group, dimension: Dimension) -> Option<String> {
    match dimension {
        Dimension::Rank => group.rank.map(|rank| rank.to_string()),
        Dimension::Process => Some(format!("{} on {}", group.process?, group.host.as_ref()?)),
        Dimension::Queue => {
            Some(format!("{} on {}", group.queue.as_ref()?, group.device.as_ref()?))
        }
        Dimension::Label => group.label.clone(),
        Dimension::Pass => group.pass.clone(),
        Dimension::Size => group.size.clone(),
        Dimension::Kind => Some(format!("{} {}", group.api?, group.kind?)),
        _ => group.name.clone(),
    }
}

pub fn rows(lines: &[Line], by: &[Dimension], order: Order, width: usize) -> Vec<Text<'static>> {
    let figures = |title, need, sorts: Option<Order>, cell: fn(&Line) -> Option<String>| Column {
        is_sorted: sorts == Some(order),
        ..Column::figures(title, need, lines.iter().map(cell))
    };
    let mut columns = vec![
        figures("now", 8, Some(Order::Now), |line| line.now?.elapsed.map(percent)),
        figures("per second", 4, Some(Order::Rate), |line| Some(per_second(line.now?.count))),
        figures("each", 6, Some(Order::Each), |line| {
            Some(duration(line.each_ns()?.round() as u64))
        }),
        figures("share", 3, None, |line| line.row.share.map(percent)),
        figures("total", 7, Some(Order::Total), |line| total_cell(&line.row)),
        figures("95% interval", 2, None, |line| interval_cell(&line.row)),
        figures("count", 1, Some(Order::Count), |line| Some(number(line.row.count))),
    ];
    let keys = |dimension| lines.iter().map(move |line| key_of(&line.row.group, dimension));
    let last = by.iter().copied().find(|&key| key == Dimension::Name).or(by.last().copied());
    let last = last.unwrap_or(Dimension::Name);
    let others = by.iter().filter(|&&key| key != last);
    columns.extend(others.map(|&key| Column::texts(key.name(), 9, keys(key))));
    if last == Dimension::Name && !by.contains(&Dimension::Kind) {
        let kinds = lines.iter().map(|line| line.row.group.kind.map(String::from));
        columns.push(Column::texts("kind", 0, kinds));
    }
    columns.retain(|column| !column.is_blank() || column.is_sorted && lines.is_empty());
    grid(columns, width, |room| {
        let cells = if last == Dimension::Name {
            row_names(&Vec::from_iter(lines.iter().map(|line| line.row.clone())), room, true)
        } else {
            keys(last).map(|key| shorten(key.as_deref().unwrap_or("(none)"), room)).collect()
        };
        (last.name(), cells)
    })
}
