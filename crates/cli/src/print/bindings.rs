//! The buffers and images of each row, for `report --bindings`.

use gputime_analysis::{BindingSummary, BoundResource, Report, Row};
use gputime_trace::{Api, MAX_BINDINGS_PER_SET, MAX_ELEMENTS, MAX_SETS_PER_KERNEL, Unseen};

use super::notes::missing_data;
use super::table::{ABSENT, align};
use super::text::{Sheet, counted, inert, number};

/// A title, whether it is text, and a cell.
pub type Column = (&'static str, bool, fn(&BoundResource) -> Option<String>);

pub const COLUMNS: &[Column] = &[
    ("slot", true, slot),
    ("bound as", true, |it| Some(format!("{} {}", it.resource, it.usage))),
    ("bytes", false, |it| it.bytes.map(number)),
    ("offset", false, |it| Some(number(it.offset?) + moves(it))),
    ("address", false, |it| Some(it.address.clone()? + moves(it))),
    ("texels", false, texels),
    ("format", true, |it| it.format.clone()),
    ("level", false, |it| it.level.filter(|&level| level > 0).map(|level| level.to_string())),
    ("plane", false, |it| it.plane.map(|plane| plane.to_string())),
    ("tiling", true, |it| it.tiling.map(Into::into)),
    ("row pitch", false, |it| it.row_pitch.map(number)),
    ("slice pitch", false, |it| it.slice_pitch.map(number)),
    ("name", true, |it| it.name.clone()),
];

fn slot(it: &BoundResource) -> Option<String> {
    let element = it.element.map(|element| format!("[{element}]")).unwrap_or_default();
    let descriptor = || Some(format!("{}.{}{element}", it.set?, it.binding?));
    it.argument.map(|index| format!("arg {index}")).or_else(descriptor)
}

fn moves(it: &BoundResource) -> &'static str {
    if it.moves.is_some() { "+" } else { "" }
}

fn texels(it: &BoundResource) -> Option<String> {
    let sides = [Some(it.width?), it.height.or(it.depth.map(|_| 1)), it.depth];
    Some(Vec::from_iter(sides.iter().flatten().map(u32::to_string)).join("×"))
}

pub fn bindings(report: &Report, top: Option<usize>) -> String {
    let mut sheet = Sheet::default();
    let has_any = |row: &&Row| row.bindings.is_some() || row.bindings_left_out.is_some();
    let all: Vec<_> = report.rows.iter().filter(has_any).collect();
    let rows = &all[..top.unwrap_or(usize::MAX).min(all.len())];
    for row in rows {
        list_row(row, &mut sheet);
        sheet.gap();
    }
    if let hidden @ 1.. = (all.len() - rows.len()) as u64 {
        sheet.legend(&format!("{}; --top N shows more", counted(hidden, "more row")));
    }
    legend(rows, &mut sheet);
    let notices = |topic| report.notices.iter().filter(move |notice| notice.topic == topic);
    if all.is_empty() {
        let why = match notices("bindings").next() {
            Some(_) => "none: no command in this report had a buffer or an image bound",
            None => "none in this report; for those of Vulkan and OpenCL, record with --bindings",
        };
        sheet.entry("Bindings", why);
    }
    sheet.list("Notice", usize::MAX, notices("no_bindings").map(|notice| notice.text.clone()));
    sheet.text + &missing_data(report)
}

fn heading(row: &Row) -> String {
    let group = &row.group;
    let keys = [
        ("shader", group.shader.clone()),
        ("size", group.size.clone()),
        ("label", group.label.clone()),
        ("pass", group.pass.clone()),
        ("frame", group.frame.map(|frame| frame.to_string())),
        ("queue", group.queue.clone()),
        ("process", group.process.map(|pid| pid.to_string())),
    ];
    let keys = keys.into_iter().filter_map(|(key, value)| Some(format!("{key} {}", value?)));
    let title = Vec::from_iter(group.name.clone().into_iter().chain(keys)).join(", ");
    let [api, kind] = [group.api, group.kind].map(Option::unwrap_or_default);
    inert(&format!("{title} ({api} {kind}, {})", counted(row.count, "command")))
}

fn list_row(row: &Row, sheet: &mut Sheet) {
    sheet.text += &(heading(row) + "\n");
    let sets = row.bindings.as_deref().unwrap_or_default();
    let resources = || sets.iter().flat_map(|set| &set.resources);
    let is_filled = |(.., cell): &&Column| resources().any(|it| cell(it).is_some());
    let columns: Vec<_> = COLUMNS.iter().filter(is_filled).collect();
    let line = |first: String, rest: Vec<String>| [vec![first], rest].concat();
    let mut lines = vec![line("  count".into(), columns.iter().map(|it| it.0.into()).collect())];
    for set in sets {
        let mut count = Some(number(set.count));
        // A set that is empty still has its line.
        for it in (0..set.resources.len().max(1)).map(|index| set.resources.get(index)) {
            let cell =
                |(.., cell): &&Column| it.and_then(cell).map_or(ABSENT.into(), |it| inert(&it));
            lines.push(line(count.take().unwrap_or_default(), columns.iter().map(cell).collect()));
        }
    }
    let table = align(&lines, |index| index > 0 && columns[index - 1].1);
    let mut table = table.split_inclusive('\n').filter(|_| !columns.is_empty());
    sheet.text.extend(table.next());
    for set in sets {
        sheet.text.extend(table.by_ref().take(set.resources.len().max(1)));
        remarks(set).for_each(|remark| sheet.more(&remark));
    }
    if let Some(count) = row.bindings_left_out {
        let commands = counted(count, "command");
        sheet.more(&format!("{commands} had other sets: at most {MAX_SETS_PER_KERNEL} are kept"));
    }
}

pub fn remarks(set: &BindingSummary) -> impl Iterator<Item = String> {
    let left_out = set.left_out.map(|count| {
        format!(
            "and {} more: a set lists {MAX_ELEMENTS} of an array, and {MAX_BINDINGS_PER_SET} in all",
            number(count)
        )
    });
    let unseen = set.unseen.iter().flatten().filter_map(|name| Unseen::from_name(name));
    left_out.into_iter().chain(unseen.map(|unseen| {
        String::from(match unseen {
            Unseen::DescriptorMemory => "not seen: what is in its descriptor buffers or heaps",
            Unseen::LateUpdates => "not seen: descriptors written after the command was recorded",
        })
    }))
}

fn legend(rows: &[&Row], sheet: &mut Sheet) {
    let sets = rows.iter().flat_map(|row| row.bindings.iter().flatten());
    if sets.flat_map(|set| &set.resources).any(|it| it.moves.is_some()) {
        sheet.legend("+ had other offsets or addresses too; this is the first");
    }
    if rows.iter().any(|row| row.group.api == Some(Api::Vulkan.name())) {
        sheet.legend(
            "a slot is set.binding[element]; memory that a shader reaches by its address, as from \
             push constants, is not seen",
        );
    }
}
