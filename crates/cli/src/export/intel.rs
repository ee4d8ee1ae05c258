//! `export --format intel-measure`.

use std::fs::File;
use std::io::Write;

use anyhow::{Result, bail, ensure};
use gputime_analysis::intel::Converter;
use gputime_analysis::{Error, Remarks, find_files};
use gputime_trace::{ReadError, Reader};

use crate::args::ExportArgs;
use crate::print;

pub fn write(args: &ExportArgs, out: &mut dyn Write) -> Result<()> {
    let options = args.options.clone().unwrap_or_default();
    ensure!(
        !options.cpu && options.control.is_none() && options.file.is_none(),
        "cpu, control= and file= are for `gputime measure`; here, name the file with -o"
    );
    let layout = options.layout();
    let (mut remarks, mut header, mut lines) =
        (Remarks::default(), Some(layout.header.text()), Vec::new());
    let mut frames = None::<(u64, u64)>;
    for path in find_files(&args.traces)? {
        let unreadable = |cause: ReadError| Error::Unreadable { path: path.clone(), cause };
        let mut reader =
            File::open(&path).map_err(Into::into).and_then(Reader::new).map_err(unreadable)?;
        let (mut converter, mut is_done) = (Converter::new(layout.clone()), false);
        while !is_done {
            let record = reader.next_record().map_err(|error| unreadable(error.into()))?;
            is_done = record.is_none();
            converter.take(record.inspect(|record| remarks.take(record)), &mut lines)?;
            if let Some((wanted, found)) = options.mode.zip(converter.mode) {
                ensure!(
                    wanted == found,
                    "the trace has rows of --mode {}; record it with --mode {}",
                    found.name(),
                    wanted.name()
                );
            }
            if !lines.is_empty() {
                out.write_all(header.take().unwrap_or_default().as_bytes())?;
                out.write_all(&lines)?;
                lines.clear();
            }
        }
        remarks.is_cut_short |=
            !reader.integrity().ended || reader.integrity().damaged_at.is_some();
        frames = frames
            .into_iter()
            .chain(converter.frames_seen)
            .reduce(|(a, b), (c, d)| (a.min(c), b.max(d)));
    }
    match (header, frames) {
        (None, _) => {}
        (_, None) if !remarks.has_work() => {
            bail!("the trace is damaged or cut short before its first record; record it again")
        }
        (_, None) => bail!(
            "the trace has no rows, as samples make none; record with --mode command, shader, pass, submit or frame"
        ),
        (_, Some((0, 0))) => bail!(
            "the options leave no rows: all are in frame 0; for more frames, record with --frame-marker or --frame-cycle"
        ),
        (_, Some((first, last))) => {
            bail!("the options leave no rows: the trace has them in frames {first} to {last}")
        }
    }
    remarks.warnings().iter().for_each(|warning| print::tell(warning));
    Ok(())
}
