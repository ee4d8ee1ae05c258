use std::io::Cursor;

use gputime_trace::*;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

fn segment(pid: u32) -> Vec<Record> {
    let process = Process {
        pid,
        host: "host".into(),
        command: vec!["./app".into()],
        started_unix_ns: 1,
        mode: Mode::Sample,
        budget_pct: 2.0,
    };
    let threads = (0..3).map(|id| Thread { id: ThreadId(id), name: format!("thread {pid}.{id}") });
    std::iter::once(Record::Process(process)).chain(threads.map(Record::Thread)).collect()
}

/// Three segments and an end, one record to a chunk.
fn file() -> (Vec<Record>, Vec<u8>) {
    let records: Vec<_> = (0..3).flat_map(segment).chain([Record::End]).collect();
    let mut encoder = Encoder::new().unwrap();
    let mut bytes = file_header();
    for record in &records {
        encoder.push(record).unwrap();
        bytes.extend(encoder.take().unwrap());
    }
    (records, bytes)
}

fn read(bytes: &[u8]) -> Result<(Vec<Record>, Integrity), ReadError> {
    let mut reader = Reader::new(Cursor::new(bytes))?;
    let records = std::iter::from_fn(|| reader.next_record().unwrap()).collect();
    Ok((records, reader.integrity()))
}

#[test]
fn a_whole_file_reads_back() {
    let (records, bytes) = file();
    assert_eq!(read(&bytes).unwrap(), (records, Integrity { ended: true, damaged_at: None }));
}

#[test]
fn a_file_cut_anywhere_gives_a_prefix_and_no_damage() {
    let (records, bytes) = file();
    for len in 0..bytes.len() {
        let (prefix, integrity) = read(&bytes[..len]).unwrap();
        assert!(records.starts_with(&prefix));
        assert_eq!(integrity, Integrity::default(), "cut at {len}");
    }
}

#[test]
fn damage_anywhere_in_a_segment_is_noticed_and_spares_the_next() {
    let (records, bytes) = file();
    for offset in file_header().len()..bytes.len() / 2 {
        let mut damaged = bytes.clone();
        damaged[offset] ^= 0x10;
        let (survivors, integrity) = read(&damaged).unwrap();
        assert!(integrity.damaged_at.is_some_and(|at| at <= offset as u64), "byte {offset}");
        assert!(survivors.ends_with(&records[8..]), "byte {offset}");
        assert!(survivors.iter().all(|record| records.contains(record)));
    }
}

#[test]
fn a_newer_version_and_a_foreign_file_are_told_apart() {
    let mut newer = file_header();
    newer[8] += 1;
    assert!(matches!(read(&newer), Err(ReadError::Newer(2))));
    assert!(matches!(read(b"draw_start,draw_end"), Err(ReadError::NotATrace)));
}

#[test]
fn an_oversized_record_is_refused_and_the_rest_kept() {
    let mut encoder = Encoder::new().unwrap();
    let records = segment(1);
    records.iter().for_each(|record| encoder.push(record).unwrap());
    let huge = Thread { id: ThreadId(0), name: "x".repeat(20 << 20) };
    assert!(encoder.push(&Record::Thread(huge)).is_err());
    let bytes = [file_header(), encoder.take().unwrap()].concat();
    assert_eq!(read(&bytes).unwrap().0, records);
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn scribbles_never_invent_a_record(
        scribbles in prop::collection::vec((any::<prop::sample::Index>(), any::<u8>()), 1..20),
    ) {
        let (records, mut bytes) = file();
        let body = &mut bytes[file_header().len()..];
        for (index, byte) in scribbles {
            body[index.index(body.len())] = byte;
        }
        let (survivors, integrity) = read(&bytes).unwrap();
        prop_assert!(survivors.iter().all(|record| records.contains(record)));
        prop_assert!(survivors == records || integrity.damaged_at.is_some() || !integrity.ended);
    }
}

/// Small, or anywhere in the range.
fn any_number(random: &mut fastrand::Rng) -> u64 {
    random.u64(..) >> random.u32(..64)
}

fn any_record_with_columns(random: &mut fastrand::Rng) -> Record {
    let (kind, length) = (random.u8(..4), random.usize(..300));
    let mut number = || any_number(random);
    let [frame, first, second] = [(); 3].map(|()| number());
    let many = 0..length;
    match kind {
        0 => Record::Timings(Timings {
            submitted: Nanos(first),
            frame,
            shared_probability: 0.5,
            origin: Nanos(second),
            approximate_origin: true,
            samples: Vec::from_iter(many.map(|_| Sample {
                key: KeyId(number() as u32),
                start_delta_ns: number().wrapping_sub(number()) as i64,
                duration: Nanos(number()),
                probability: 1.0 / number().max(1) as f32,
            })),
        }),
        1 => Record::Counts(Counts {
            first_submitted: Nanos(first),
            last_submitted: Nanos(second),
            first_frame: frame,
            frames: 3,
            counts: many.map(|_| (KeyId(number() as u32), number())).collect(),
        }),
        2 => Record::Frames(Frames {
            first_frame: frame,
            previous_end: Some(Nanos(first)),
            ends: many.map(|_| Nanos(number())).collect(),
        }),
        _ => Record::Rows(Rows {
            queue: QueueId(1),
            mode: Mode::Command,
            frame,
            tick_ns: 1.0,
            tick_bits: 64,
            ends_batch: true,
            rows: Vec::from_iter(many.map(|_| Row {
                continues: false,
                events: 1,
                event: EventType::Draw,
                count: number(),
                program: Some(ProgramId(number() as u32)),
                batch: number(),
                pass: number() % 3,
                buffer: 0,
                framebuffer: 0,
                time: RowTime::Gpu { gap: number().wrapping_neg() as i64, length: number() },
            })),
        }),
    }
}

#[test]
fn any_numbers_read_back_from_their_columns() {
    let (mut random, mut encoder) = (fastrand::Rng::with_seed(1), Encoder::new().unwrap());
    let mut records = segment(1);
    records.extend((0..1000).map(|_| any_record_with_columns(&mut random)));
    let ends = vec![Nanos(7); 2 << 20];
    let huge = Record::Frames(Frames { first_frame: 9, previous_end: None, ends });
    for (index, record) in records.iter().enumerate() {
        encoder.push(record).unwrap();
        assert!(index != 500 || encoder.push(&huge).is_err());
    }
    let bytes = [file_header(), encoder.take().unwrap()].concat();
    assert!(read(&bytes).unwrap().0 == records);
}
