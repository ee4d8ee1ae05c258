//! Decompresses and decodes a large file on another thread, while this one adds it up.

use std::fs::File;
use std::sync::mpsc;
use std::{io, mem, thread};

use gputime_trace::{Integrity, Reader, Record};

use crate::scan::Scan;

/// As [`Scan::read_on`], to the end of the file.
pub fn scan_whole(scan: &mut Scan, mut reader: Reader<&File>) -> io::Result<Integrity> {
    let (sender, chunks) = mpsc::sync_channel::<(u64, Vec<Record>)>(2);
    let decode = move || {
        let (mut offset, mut records) = (0, Vec::new());
        while let Some(record) = reader.next_record()? {
            if reader.position() != offset {
                let offset = mem::replace(&mut offset, reader.position());
                let _ = sender.send((offset, mem::take(&mut records)));
            }
            records.push(record);
        }
        let _ = sender.send((offset, records));
        io::Result::Ok(reader.integrity())
    };
    thread::scope(|scope| {
        let decoder = thread::Builder::new().spawn_scoped(scope, decode)?;
        let (mut inconsistent_at, mut is_skipping) = (None, false);
        for (offset, records) in chunks {
            for record in records {
                is_skipping &= !matches!(record, Record::Process(_));
                if !is_skipping && scan.take(record).is_err() {
                    is_skipping = true;
                    inconsistent_at.get_or_insert(offset);
                }
            }
        }
        scan.catch_up();
        let Integrity { ended, damaged_at } = decoder.join().expect("the reader does not panic")?;
        let damaged_at = damaged_at.into_iter().chain(inconsistent_at).min();
        Ok(Integrity { ended: ended && !is_skipping, damaged_at })
    })
}
