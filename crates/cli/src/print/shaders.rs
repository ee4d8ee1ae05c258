//! What a row says of its shaders, in a table or in CSV.

use gputime_analysis::{ExecutableSummary, Report, Row, short_name};
use gputime_trace::Api;

use super::text::{Sheet, bytes};

const NAMES_SHOWN: usize = 3;

type Figure = fn(&ExecutableSummary) -> Option<u64>;

/// Those of its pipelines, and those of its shaders that these do not hold already.
pub fn names(row: &Row) -> Option<String> {
    let shaders = row.shaders.iter().flatten().filter_map(|shader| shader.name.as_deref());
    let Some(pipelines) = &row.pipelines else {
        let kernel = |name: &str| if row.symbol.is_some() { short_name(name) } else { name.into() };
        return shaders.map(kernel).next();
    };
    let text = first_few(pipelines.iter().map(String::as_str).collect());
    let mut files: Vec<_> = shaders.filter_map(|name| name.rsplit(['/', '\\']).next()).collect();
    files.dedup();
    files.retain(|file| !text.contains(file));
    Some(if files.is_empty() { text } else { format!("{text} ({})", first_few(files)) })
}

fn first_few(names: Vec<&str>) -> String {
    let more = if names.len() > NAMES_SHOWN { ", …" } else { "" };
    names[..names.len().min(NAMES_SHOWN)].join(", ") + more
}

/// Of the pipeline that took the most time: `24`, or `vs 24 fs 8`.
pub fn by_stage(row: &Row, figure: Figure, show: fn(u64) -> String) -> Option<String> {
    let all = row.executables.as_ref()?;
    let mut first: Vec<&ExecutableSummary> = Vec::new();
    // Pipelines can share a name, so the next may show only by repeating an executable.
    for one in all {
        if one.pipeline != all[0].pipeline || first.iter().any(|known| known.name == one.name) {
            break;
        }
        first.push(one);
    }
    let part = |one: &&ExecutableSummary| {
        let value = show(figure(one)?);
        Some(if first.len() == 1 { value } else { format!("{} {value}", one.stages.join("+")) })
    };
    let parts: Vec<_> = first.iter().filter_map(part).collect();
    (!parts.is_empty()).then(|| parts.join(" "))
}

pub fn registers(row: &Row) -> Option<String> {
    by_stage(row, |one| one.registers, |count| count.to_string())
}

pub fn spills(row: &Row) -> Option<String> {
    by_stage(row, |one| one.spills, |count| count.to_string())
}

pub fn code_size(row: &Row) -> Option<String> {
    by_stage(row, |one| one.code_bytes, bytes)
}

/// Where the statistics come from, or how to get them. A notice says why a driver gave none.
pub fn legend(report: &Report, sheet: &mut Sheet) {
    let executables = || report.rows.iter().flat_map(|row| row.executables.iter().flatten());
    let is_pipeline =
        |row: &Row| row.shaders.is_some() && row.group.api == Some(Api::Vulkan.name());
    let were_asked_for = report.notices.iter().any(|notice| notice.topic == "no_statistics");
    if executables().next().is_some() {
        let files = if executables().any(|one| !one.files.is_empty()) {
            ", and names the files with the disassembly"
        } else {
            ""
        };
        sheet.legend(&format!(
            "statistics are the driver's, for the pipeline that took the most time; --format json \
             has them all{files}"
        ));
    } else if report.rows.iter().any(is_pipeline) && !were_asked_for {
        sheet
            .legend("for the driver's registers, spills and code size, record with --shader-stats");
    }
}
