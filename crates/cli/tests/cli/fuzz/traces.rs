//! Traces whose checksums are right, and whose records are not.

use std::collections::HashMap;
use std::fs::{self, File};
use std::mem::discriminant;
use std::path::Path;
use std::sync::LazyLock;

use fastrand::Rng;
use gputime_analysis::events::replay;
use gputime_analysis::{Dimension, Error, Query, analyse, find_files};
use gputime_trace::*;

use super::spoil::{self, pick};
use super::{READERS, for_seeds, run_capped};
use crate::fixture::{game, training};

/// Real recordings, and two made-up ones.
static SOUND: LazyLock<Vec<Vec<Record>>> = LazyLock::new(|| {
    let made = [game(), training().ranked(1)].map(|run| run.records);
    recordings().chain(made.map(|records| records.into_iter().take(200).collect())).collect()
});

fn recordings() -> impl Iterator<Item = Vec<Record>> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../analysis/tests/fixtures/version-1");
    find_files(&[folder]).unwrap().into_iter().map(|path| {
        let mut reader = Reader::new(File::open(path).unwrap()).unwrap();
        std::iter::from_fn(|| reader.next_record().unwrap()).collect()
    })
}

pub fn encoded(records: impl IntoIterator<Item = Record>) -> Vec<u8> {
    let mut encoder = Encoder::new().unwrap();
    records.into_iter().for_each(|record| encoder.push(&record).unwrap());
    [file_header(), encoder.take().unwrap()].concat()
}

/// Each kind of record is as likely to be chosen as any other, however rare it is.
fn any_index(random: &mut Rng, records: &[Record]) -> usize {
    let (mut kinds, mut places) = (HashMap::new(), Vec::<Vec<usize>>::new());
    for (index, record) in records.iter().enumerate() {
        let kind = *kinds.entry(discriminant(record)).or_insert(places.len());
        places.resize_with(kinds.len(), Vec::new);
        places[kind].push(index);
    }
    let of_one_kind = pick(random, &places);
    *pick(random, of_one_kind)
}

fn spoilt_file(random: &mut Rng) -> Vec<u8> {
    let mut records = pick(random, &SOUND).clone();
    for _ in 0..random.usize(1..12) {
        let index = any_index(random, &records);
        if random.u8(..10) == 0 {
            let other = pick(random, &SOUND);
            let foreign = other[any_index(random, other)].clone();
            spoil::list(random, &mut records, &[foreign]);
        } else if random.u8(..4) == 0 {
            // Only this way gives other variants, and numbers that JSON lacks.
            let mut bytes = postcard::to_stdvec(&records[index]).unwrap();
            let at = random.usize(..bytes.len());
            bytes[at] = *pick(random, &[0, 1, 2, 3, 0x7f, 0xff]);
            let _ = postcard::from_bytes(&bytes).map(|record| records[index] = record);
        } else {
            let mut value = serde_json::to_value(&records[index]).unwrap();
            spoil::value(random, &mut value);
            let _ = serde_json::from_value(value).map(|record| records[index] = record);
        }
        if records.is_empty() {
            break;
        }
    }
    let mut file = encoded(records);
    if random.u8(..20) == 0 {
        spoil::bytes(random, &mut file);
    }
    file
}

/// A folder that holds `trace`.
fn spoilt_trace(random: &mut Rng) -> tempfile::TempDir {
    let dir = tempfile::tempdir().unwrap();
    fs::create_dir(dir.path().join("trace")).unwrap();
    for process in 0..random.usize(1..3) {
        fs::write(dir.path().join(format!("trace/{process}.gpt")), spoilt_file(random)).unwrap();
    }
    dir
}

#[test]
fn the_analysis_refuses_a_spoilt_trace_or_gives_ordered_figures() {
    for_seeds(400, 20_000, |random| {
        let dir = spoilt_trace(random);
        let trace = [dir.path().join("trace")];
        let mut by = Vec::from_iter((0..random.u8(..3)).map(|_| *pick(random, Dimension::ALL)));
        by.dedup();
        let seconds = (random.u8(..4) == 0).then_some(0.1..9.0);
        let frames = (random.u8(..4) == 0).then_some(1..9);
        let by = if by.is_empty() { Query::default().by } else { by };
        let query = Query { by, seconds, frames, ..Query::default() };
        for row in analyse(&trace, &query).map_or(Vec::new(), |report| report.rows) {
            assert!(row.total_ns_low <= row.total_ns && row.total_ns <= row.total_ns_high);
            assert!(row.share.is_none_or(|share| (0.0..=1.0).contains(&share)));
        }
        let _ = replay::<Error>(&trace[0].join("0.gpt"), 0, &query, |_| Ok(()));
    });
}

#[test]
fn no_command_is_broken_by_a_spoilt_trace() {
    for_seeds(10, 500, |random| {
        let dir = spoilt_trace(random);
        READERS.iter().for_each(|words| drop(run_capped(dir.path(), words.split(' '))));
    });
}

#[test]
fn the_fixtures_hold_every_kind_of_record() {
    let held = Vec::from_iter(recordings().flatten().map(|record| discriminant(&record)));
    let empty = |variant| postcard::from_bytes(&[&[variant][..], &[0; 64]].concat()).ok();
    let all: Vec<Record> = (0..).map_while(empty).collect();
    let lacking = Vec::from_iter(all.iter().filter(|it| !held.contains(&discriminant(it))));
    assert!(all.len() > 30 && lacking.is_empty(), "add a recording with {lacking:?}");
}
