//! Folded stacks, as flame graph tools read them: a line of frames, then its nanoseconds.

use std::collections::BTreeMap;
use std::io::Write;

use anyhow::Result;
use gputime_analysis::stacks::stack_times;

use crate::args::ExportArgs;
use crate::print::inert;

pub fn write(args: &ExportArgs, out: &mut dyn Write) -> Result<()> {
    let mut lines = BTreeMap::<String, u64>::new();
    for one in stack_times(&args.traces, args.window.query()?)? {
        let titles: Vec<_> =
            one.titles().iter().map(|title| inert(title).replace(';', ",")).collect();
        let sum = lines.entry(titles.join(";")).or_default();
        *sum = sum.saturating_add(one.total_ns);
    }
    Ok(lines.iter().try_for_each(|(stack, ns)| writeln!(out, "{stack} {ns}"))?)
}
