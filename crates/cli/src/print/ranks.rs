//! `report --by rank`: each rank's work apart from its waiting, and who holds the others up.

use std::cmp::Reverse;

use gputime_analysis::{RankSummary, SlowKernel, Straggler, short_name};

use super::table::{ABSENT, align, margins};
use super::text::{Sheet, counted, duration, inert, number, shorten};

const STRAGGLERS_SHOWN: usize = 8;
const SUSPECTS_SHOWN: usize = 2;
const NAME_WIDTH: usize = 60;

pub fn table(ranks: &[RankSummary], top: Option<usize>, sheet: &mut Sheet) {
    let mut ranks = Vec::from_iter(ranks);
    ranks.sort_by_key(|rank| Reverse((excess_ns(rank), rank.suspect.is_some(), rank.work_ns)));
    let mut lines =
        vec![["rank", "own work", "95% interval", "collectives", "host"].map(Into::into).to_vec()];
    lines.extend(ranks.iter().take(top.unwrap_or(usize::MAX)).map(|rank| {
        let interval = || Some(margins(rank.work_ns?, rank.work_ns_low?, rank.work_ns_high?));
        let mark = rank
            .straggler
            .as_ref()
            .map(|_| "* ")
            .or(rank.suspect.as_ref().map(|_| "? "))
            .unwrap_or("");
        let cells = [
            Some(format!("{mark}{}", rank.rank)),
            rank.work_ns.map(duration),
            interval(),
            rank.collective_ns.map(duration),
            Some(inert(&rank.host)),
        ];
        cells.map(|cell| cell.unwrap_or(ABSENT.into())).to_vec()
    }));
    sheet.text += &align(&lines, |column| column == 4);
    if let hidden @ 1.. = (ranks.len() + 1 - lines.len()) as u64 {
        sheet.legend(&format!("{}; --top N shows more", counted(hidden, "more rank")));
    }
    if ranks.iter().any(|rank| rank.collective_ns.is_some()) {
        sheet.legend(
            "a collective mostly waits for the last rank, so healthy ranks spend longer in them",
        );
    }
}

pub fn stragglers(ranks: &[RankSummary], sheet: &mut Sheet) {
    sheet.gap();
    let sure = list("Straggler", STRAGGLERS_SHOWN, ranks, |rank| &rank.straggler, sheet);
    let unsure = list("Suspect", SUSPECTS_SHOWN, ranks, |rank| &rank.suspect, sheet);
    let fewest = ranks.iter().map(|rank| rank.processes.max(1)).min().unwrap_or(1);
    if let Some(twice) = ranks.iter().find(|it| it.suspect.is_some() && it.processes > fewest) {
        let RankSummary { rank, processes, .. } = twice;
        sheet.more(&format!(
            "rank {rank} has {processes} processes; if it was started again, name only the last files"
        ));
    } else if unsure > 0 {
        sheet.more("there are too few samples to be sure; run for longer, or raise --budget");
    } else if ranks.len() == 1 {
        sheet.entry("Straggler", "unknown: there is only one rank");
    } else if sure == 0 {
        sheet.entry("Straggler", "none: no rank is 5% behind the median");
    }
    let numbers = ranks.iter().map(|rank| u64::from(rank.rank));
    if let Some(first) = (0..).zip(numbers).find_map(|(all, found)| (all != found).then_some(all)) {
        let absent = u64::from(ranks[ranks.len() - 1].rank) + 1 - ranks.len() as u64;
        sheet.entry(
            "Absent",
            &format!(
                "{} recorded no work here; the first is rank {first}",
                counted(absent, "rank")
            ),
        );
    }
}

/// Returns how many there are.
fn list(
    heading: &str,
    most: usize,
    ranks: &[RankSummary],
    which: fn(&RankSummary) -> &Option<Straggler>,
    sheet: &mut Sheet,
) -> usize {
    let mut found: Vec<_> =
        ranks.iter().filter_map(|rank| Some((rank, which(rank).as_ref()?))).collect();
    found.sort_by_key(|(_, straggler)| Reverse(straggler.excess_ns));
    for (rank, straggler) in found.iter().take(most) {
        sheet.entry(heading, &describe(rank, straggler));
        straggler.kernels.iter().for_each(|kernel| sheet.more(&describe_kernel(kernel)));
    }
    if found.len() > most {
        sheet.more(&format!("and {} more, which --format json lists", found.len() - most));
    }
    found.len()
}

fn excess_ns(rank: &RankSummary) -> Option<u64> {
    rank.straggler.as_ref().map(|straggler| straggler.excess_ns)
}

fn describe(rank: &RankSummary, straggler: &Straggler) -> String {
    let (who, excess) =
        (format!("rank {} on {}", rank.rank, rank.host), duration(straggler.excess_ns));
    if straggler.cause == "late" {
        return format!(
            "{who} waits {excess} less in collectives than the median rank, though its kernels are \
             no slower: it comes late, so look at its CPU work and its input"
        );
    }
    let typical_ns = rank.work_ns.unwrap_or_default().saturating_sub(straggler.excess_ns).max(1);
    let percent = 100.0 * straggler.excess_ns as f64 / typical_ns as f64;
    format!("{who} works {excess} ({percent:.0}%) longer than the median rank")
}

fn describe_kernel(kernel: &SlowKernel) -> String {
    let name = if kernel.symbol.is_some() { short_name(&kernel.name) } else { kernel.name.clone() };
    let each = |ns: u64, count: u64| duration(ns / count.max(1));
    let ours = format!("{} × {}", number(kernel.count), each(kernel.total_ns, kernel.count));
    let theirs = match kernel.typical_count {
        0 => "which most ranks do not run".into(),
        count => format!("against {} × {}", number(count), each(kernel.typical_ns, count)),
    };
    let extra = duration(kernel.total_ns - kernel.typical_ns);
    format!("+{extra} in {}: {ours}, {theirs}", shorten(&name, NAME_WIDTH))
}
