//! Small files that claim much, and files from the future.

use std::fs;

use gputime_trace::*;

use super::traces::encoded;
use super::{READERS, run_capped};
use crate::Ran;
use crate::fixture::Run;

#[track_caller]
fn expect_refused_by_all(file: &[u8], reason: &str) {
    assert!(file.len() < 200_000, "{} bytes are no mere claim", file.len());
    let dir = tempfile::tempdir().unwrap();
    fs::create_dir(dir.path().join("trace")).unwrap();
    fs::write(dir.path().join("trace/a.gpt"), file).unwrap();
    for words in READERS {
        let ran = run_capped(dir.path(), words.split(' '));
        assert!(ran.code == Some(2) && ran.stderr.contains(reason), "{words}: {}", ran.stderr);
    }
}

/// A trace with one kernel of this name, and then `more`.
fn after_a_kernel(name: &str, more: impl Iterator<Item = Record>) -> Vec<u8> {
    let mut run = Run::on(Api::Cuda, 1);
    let key = run.command(Kind::Dispatch, name);
    run.once(key, 1000);
    encoded(run.records.into_iter().chain(more))
}

fn keys(count: u32) -> impl Iterator<Item = Record> {
    let (subject, queue, class) = (Subject::Command(SiteId(0)), QueueId(0), ClassId::DIRECT);
    let key = move |id| Key { id: KeyId(id), subject, queue, class, label: None, pass: None };
    (1..count).map(key).map(Record::Key)
}

fn counts(first_frame: u64, frames: u32, keys: u32) -> Record {
    let counts = (0..keys).map(|key| (KeyId(key), 1)).collect();
    let (first_submitted, last_submitted) = Default::default();
    Record::Counts(Counts { first_submitted, last_submitted, first_frame, frames, counts })
}

#[test]
fn a_list_of_millions_of_empty_texts() {
    let Record::Process(process) = Run::new(1).records.remove(0) else { unreachable!() };
    let process = Process { command: vec![String::new(); 3 << 20], ..process };
    expect_refused_by_all(&encoded([Record::Process(process)]), "over 2 MiB");
}

#[test]
fn names_that_unpack_to_hundreds_of_megabytes() {
    let name = Some("x".repeat(1 << 20));
    let program = |id| Program { id: ProgramId(id), name: name.clone(), hash: 0, shaders: vec![] };
    let file = after_a_kernel("k", (1..300).map(program).map(Record::Program));
    expect_refused_by_all(&file, "than its size allows");
}

#[test]
fn a_long_name_or_label_that_many_rows_would_repeat() {
    expect_refused_by_all(&after_a_kernel(&"x".repeat(1 << 20), keys(5000)), "size allows");
    let label = |length| {
        move |id: u32| {
            let (parent, text) = (id.checked_sub(1).map(LabelId), "x".repeat(length));
            Record::Label(Label { id: LabelId(id), parent, text })
        }
    };
    expect_refused_by_all(&after_a_kernel("k", (0..1000).map(label(4000))), "size allows");
    expect_refused_by_all(&after_a_kernel("k", (0..1).map(label(1 << 20))), "over 8 KiB");
}

#[test]
fn a_long_name_in_every_frame_of_many_stacks() {
    let line = PythonLine { file: "a.py".into(), function: "x".repeat(1 << 20), line: 1 };
    let stacks = (1..1000).map(|depth| Stacks::Stack(vec![StackFrameId(0); depth]));
    let records = [Stacks::Frame(StackFrame::Python(line))].into_iter().chain(stacks);
    expect_refused_by_all(&after_a_kernel("k", records.map(Record::Stacks)), "size allows");
}

#[test]
fn billions_of_frames() {
    let runs = (0..1000).map(|run| counts(run << 32, u32::MAX, 1));
    expect_refused_by_all(&after_a_kernel("k", runs), "than its size allows");
    let runs = (0..10_000).map(|run| counts(run * 100_000, 100_000, 1));
    expect_refused_by_all(&after_a_kernel("k", runs), "than its size allows");
}

/// Each process has `names` kernels, whose names are `length` long, in each of `frames`.
fn steady_frames(processes: u32, names: u32, length: usize, frames: u32) -> tempfile::TempDir {
    let dir = tempfile::tempdir().unwrap();
    for pid in 1..=processes {
        let mut run = Run::on(Api::Cuda, pid);
        for number in 0..names {
            run.command(Kind::Dispatch, &format!("{number}{}", "k".repeat(length)));
        }
        run.records.push(counts(0, frames, names));
        run.save(dir.path());
    }
    dir
}

#[test]
fn a_table_by_frame_that_cannot_be_held_is_refused_with_a_remedy() {
    for (dir, reason) in [
        (steady_frames(1, 1000, 6, 100_000), "the most is"),
        (steady_frames(1, 3, 6, 100_000), "MiB"),
        (steady_frames(1, 1, 100_000, 5000), "MiB"),
        (steady_frames(12, 1, 6, 20_000), "MiB"),
    ] {
        let report = |more: &str| {
            run_capped(dir.path(), format!("report . --by frame,process,name{more}").split(' '))
        };
        let Ran { code, stderr, .. } = report("");
        assert!(code == Some(2) && stderr.contains(reason), "{stderr}");
        assert!(stderr.contains("--frames"), "{stderr}");
        assert_eq!(report(" --frames 5..7").code, Some(0));
    }
}

/// The file's header, and one chunk that opens a segment.
fn with_chunk(records: &[u8], claimed: Option<u32>) -> Vec<u8> {
    with_columns(records, &[], claimed)
}

/// `shapes` are those of the first columns. The others are empty.
fn with_columns(records: &[u8], shapes: &[u8], claimed: Option<u32>) -> Vec<u8> {
    let raw = &[&(records.len() as u32).to_le_bytes(), records, shapes, &[0; 64]].concat();
    // A zstd frame of one block that is stored as it is.
    let block = ((raw.len() as u32) << 3 | 1).to_le_bytes();
    let stored = [&[0x28, 0xB5, 0x2F, 0xFD, 0x20, raw.len() as u8], &block[..3], raw].concat();
    let [stored_len, raw_len] = [stored.len(), raw.len()].map(|it| claimed.unwrap_or(it as u32));
    let fields = [*b"\xF7GTC", 1u32.to_le_bytes(), stored_len.to_le_bytes(), raw_len.to_le_bytes()];
    let mut checksum = flate2::Crc::new();
    checksum.update(&[fields.as_flattened(), &stored].concat());
    [&file_header(), fields.as_flattened(), &checksum.sum().to_le_bytes(), &stored].concat()
}

#[test]
fn a_chunk_or_a_list_of_gigabytes_that_are_not_there() {
    let dir = tempfile::tempdir().unwrap();
    fs::create_dir(dir.path().join("trace")).unwrap();
    // A process with no host, and 2^35 - 1 arguments.
    let endless_list = [0, 1, 0, 0xFF, 0xFF, 0xFF, 0xFF, 0x7F];
    let endless_column = with_columns(&[0], &[0xFF, 0xFF, 0xFF, 0xFF, 0x0F, 0], None);
    for file in [with_chunk(&[0], Some(u32::MAX)), with_chunk(&endless_list, None), endless_column]
    {
        fs::write(dir.path().join("trace/a.gpt"), file).unwrap();
        for words in READERS {
            let ran = run_capped(dir.path(), words.split(' '));
            assert!(
                ran.code == Some(2) && ran.stderr.contains("damaged"),
                "{words}: {}",
                ran.stderr
            );
        }
    }
}

#[test]
fn a_newer_version_or_kind_of_record_asks_for_a_newer_gputime() {
    let mut file = after_a_kernel("k", std::iter::empty());
    file[8..12].copy_from_slice(&(FORMAT_VERSION + 1).to_le_bytes());
    expect_refused_by_all(&file, "open it with a newer gputime");
    expect_refused_by_all(&with_chunk(&[127], None), "open it with a newer gputime");
}
