//! Writes a large exhaustive trace of an imagined game, quicker than any driver here could.

use std::fs::File;
use std::io::Write;
use std::path::Path;

use anyhow::Result;
use gputime_trace::*;

const PASSES: u32 = 10;
const DRAWS_PER_PASS: u32 = 100;
/// One frame in this many has a pass that takes eight times as long.
const FRAMES_PER_SPIKE: u64 = 997;
const QUEUE: QueueId = QueueId(0);

pub struct BigTrace {
    /// In all; rounded up to whole frames.
    pub commands: u64,
    pub names: u32,
    pub processes: u32,
}

impl BigTrace {
    pub fn write(&self, folder: &Path) -> Result<()> {
        std::fs::create_dir(folder)?;
        (0..self.processes).try_for_each(|rank| {
            self.write_process(rank, File::create_new(folder.join(format!("{rank}.gpt")))?)
        })
    }

    fn write_process(&self, rank: u32, mut file: File) -> Result<()> {
        let frames = self.commands.div_ceil(u64::from(self.processes * PASSES * DRAWS_PER_PASS));
        let random = fastrand::Rng::with_seed(rank.into());
        let mut game = Game {
            random,
            now: 0,
            names: self.names,
            records: Vec::new(),
            keys: 0,
            draws: Vec::new(),
        };
        let mut encoder = Encoder::new()?;
        file.write_all(&file_header())?;
        let mut segment_bytes = 0;
        for frame in 0..frames {
            if frame == 0 || is_segment_full(segment_bytes, game.keys as usize, PASSES as usize) {
                game.open_segment(rank);
                segment_bytes = 0;
            }
            game.run_frame(frame);
            if frame + 1 == frames {
                let (now, none) = (Nanos(game.now), Nanos(0));
                let progress = Progress { now, gpu_overhead: none, host_overhead: none };
                game.records.extend([Record::Progress(progress), Record::End]);
            }
            game.records.drain(..).try_for_each(|record| encoder.push(&record))?;
            // About as often as the probe writes.
            if frame % 6 == 0 || frame + 1 == frames {
                let bytes = encoder.take()?;
                segment_bytes += bytes.len();
                file.write_all(&bytes)?;
            }
        }
        Ok(())
    }
}

struct Game {
    random: fastrand::Rng,
    now: u64,
    names: u32,
    records: Vec<Record>,
    keys: u32,
    /// The key of each pipeline that this segment has defined.
    draws: Vec<Option<KeyId>>,
}

impl Game {
    fn open_segment(&mut self, rank: u32) {
        (self.keys, self.draws) = (0, vec![None; self.names as usize]);
        self.records.extend([
            Record::Process(Process {
                pid: 1000 + rank,
                host: format!("node{}", rank / 8),
                command: vec!["./game".into()],
                started_unix_ns: 1_800_000_000_000_000_000,
                mode: Mode::Command,
                budget_pct: settings::DEFAULT_BUDGET_PCT,
            }),
            Record::Origin(Origin { started_boot_ns: 1_000_000_000_000, rank: Some(rank) }),
            Record::Device(Device {
                id: DeviceId(0),
                api: Api::Vulkan,
                name: "Imagined GPU".into(),
                driver: "none".into(),
                uuid: [rank as u8; 16],
                application: String::new(),
                engine: String::new(),
                times_draws: true,
            }),
            Record::Queue(Queue {
                id: QUEUE,
                device: DeviceId(0),
                family: 0,
                index: 0,
                name: None,
                untimed: None,
            }),
            Record::Label(Label { id: LabelId(0), parent: None, text: "frame".into() }),
        ]);
        for pass in 0..PASSES {
            let (id, text) = (LabelId(pass + 1), format!("stage {pass}"));
            self.records.push(Record::Label(Label { id, parent: Some(LabelId(0)), text }));
            let (id, label) = (PassId(pass), Some(id));
            let (name, first_program, opaque) = (None, None, false);
            self.records.push(Record::Pass(Pass {
                id,
                name,
                label,
                width: 1920,
                height: 1080,
                first_program,
                opaque,
            }));
            self.define_key(Subject::Pass, Some(pass));
        }
        self.define_key(Subject::Submission, None);
    }

    fn define_key(&mut self, subject: Subject, pass: Option<u32>) -> KeyId {
        let (id, label, pass) =
            (KeyId(self.keys), pass.map(|at| LabelId(at + 1)), pass.map(PassId));
        self.records.push(Record::Key(Key {
            id,
            subject,
            queue: QUEUE,
            class: ClassId(0),
            label,
            pass,
        }));
        self.keys += 1;
        id
    }

    fn draw_key(&mut self, pipeline: u32, pass: u32) -> KeyId {
        if let Some(key) = self.draws[pipeline as usize] {
            return key;
        }
        let (program, id) = (ProgramId(pipeline), SiteId(pipeline));
        let name = Some(format!("materials/surface_{pipeline}_opaque"));
        self.records.extend([
            Record::Program(Program {
                id: program,
                name,
                hash: pipeline.into(),
                shaders: Vec::new(),
            }),
            Record::Site(Site {
                id,
                api: Api::Vulkan,
                kind: Kind::Draw,
                program,
                size: SizeClass::of(3000),
            }),
        ]);
        let key = self.define_key(Subject::Command(id), Some(pass));
        *self.draws[pipeline as usize].insert(key)
    }

    fn run_frame(&mut self, frame: u64) {
        let submitted = Nanos(self.now);
        let (first, mut spans) = (self.now + 50_000, Vec::new());
        let mut now = first;
        for pass in 0..PASSES {
            let is_spike = frame % FRAMES_PER_SPIKE == FRAMES_PER_SPIKE / 2 && pass == 3;
            let start = now;
            for _ in 0..DRAWS_PER_PASS {
                // Each pipeline stays in one pass.
                let pipeline = self.random.u32(..self.names / PASSES) * PASSES + pass;
                let usual = 2000 + u64::from(pipeline) * 7919 % 20_000;
                let ns = (usual + self.random.u64(..usual / 8)) * if is_spike { 8 } else { 1 };
                spans.push((self.draw_key(pipeline, pass), now, ns));
                now += ns;
            }
            spans.push((KeyId(pass), start, now - start));
        }
        spans.push((KeyId(PASSES), first, now - first));

        let mut counts = std::collections::BTreeMap::new();
        let mut previous = first;
        let samples = Vec::from_iter(spans.into_iter().map(|(key, start, ns)| {
            *counts.entry(key).or_default() += 1;
            let start_delta_ns = start as i64 - std::mem::replace(&mut previous, start) as i64;
            Sample { key, start_delta_ns, duration: Nanos(ns), probability: 1.0 }
        }));
        self.now = now + self.random.u64(2_000_000..3_000_000);
        self.records.extend([
            Record::Counts(Counts {
                first_submitted: submitted,
                last_submitted: submitted,
                first_frame: frame,
                frames: 1,
                counts: counts.into_iter().collect(),
            }),
            Record::Frames(Frames {
                first_frame: frame,
                previous_end: (frame > 0).then_some(submitted),
                ends: vec![Nanos(self.now)],
            }),
            Record::Timings(Timings {
                submitted,
                frame,
                shared_probability: 1.0,
                origin: Nanos(first),
                approximate_origin: false,
                samples,
            }),
        ]);
    }
}
