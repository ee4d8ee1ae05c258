//! Trace files written record by record, for what no program can be made to do on cue.

use std::fs::File;
use std::io::Write;
use std::path::Path;

use gputime_trace::*;

pub const HOSTILE_NAMES: [&str; 6] = [
    "<script>alert(1)</script>",
    "quote\" back\\slash, comma",
    "=SUM(A1)",
    "line\nfeed nul\0 tab\t",
    "\x1b[2J\x1b]0;title\x07 wiped",
    "bad \u{fffd} 影 \u{202e}reversed",
];

/// Those, as they are shown.
pub const DISARMED_NAMES: [&str; 6] = [
    HOSTILE_NAMES[0],
    HOSTILE_NAMES[1],
    HOSTILE_NAMES[2],
    r"line\nfeed nul\u{0} tab\t",
    r"\u{1b}[2J\u{1b}]0;title\u{7} wiped",
    r"bad � 影 \u{202e}reversed",
];

pub const UNIX_NS: u64 = 1_800_000_000_000_000_000;

/// A process with one CUDA stream.
pub struct Handmade {
    file: File,
    encoder: Encoder,
    kernels: u32,
    labels: u32,
    now: u64,
}

impl Handmade {
    pub fn new(trace: &Path, host: &str, pid: u32, started_unix_ns: u64, origin: Origin) -> Self {
        let name = format!("{host}-{pid}-{started_unix_ns}.{FILE_EXTENSION}");
        let mut file = File::create_new(trace.join(name)).unwrap();
        file.write_all(&file_header()).unwrap();
        let encoder = Encoder::new().unwrap();
        let mut made = Self { file, encoder, kernels: 0, labels: 0, now: 0 };
        let (host, command) = (host.into(), vec!["train".into(), HOSTILE_NAMES[4].into()]);
        let (mode, budget_pct) = (Mode::Command, 2.0);
        made.push(Record::Process(Process {
            pid,
            host,
            command,
            started_unix_ns,
            mode,
            budget_pct,
        }));
        made.push(Record::Origin(origin));
        made.push(Record::Device(Device {
            id: DeviceId(0),
            api: Api::Cuda,
            name: HOSTILE_NAMES[3].into(),
            driver: String::new(),
            uuid: [0; 16],
            application: String::new(),
            engine: String::new(),
            times_draws: true,
        }));
        let (id, device) = (QueueId(0), DeviceId(0));
        made.push(Record::Queue(Queue {
            id,
            device,
            family: 0,
            index: 0,
            name: None,
            untimed: None,
        }));
        made
    }

    /// Its id is 100 more than its rank.
    pub fn of_rank(trace: &Path, rank: u32) -> Self {
        Self::new(
            trace,
            "node",
            100 + rank,
            UNIX_NS,
            Origin { started_boot_ns: 0, rank: Some(rank) },
        )
    }

    fn push(&mut self, record: Record) {
        self.encoder.push(&record).unwrap();
    }

    pub fn kernel(&mut self, name: &str, labels: &[&str]) -> KeyId {
        let mut label = None;
        for &text in labels {
            let id = LabelId(self.labels);
            self.push(Record::Label(Label { id, parent: label.replace(id), text: text.into() }));
            self.labels += 1;
        }
        let (program, site, id) =
            (ProgramId(self.kernels), SiteId(self.kernels), KeyId(self.kernels));
        self.kernels += 1;
        let (name, shaders) = (Some(name.into()), Vec::new());
        self.push(Record::Program(Program { id: program, name, hash: 0, shaders }));
        let (api, kind, size) = (Api::Cuda, Kind::Dispatch, SizeClass::of(1));
        self.push(Record::Site(Site { id: site, api, kind, program, size }));
        let (subject, queue, class) = (Subject::Command(site), QueueId(0), ClassId::DIRECT);
        self.push(Record::Key(Key { id, subject, queue, class, label, pass: None }));
        id
    }

    /// One execution that was certain to be timed.
    pub fn run(&mut self, key: KeyId, start_ns: u64, duration_ns: u64) {
        self.sample(key, start_ns, duration_ns, 1);
    }

    /// `count` executions, of which one was timed.
    pub fn sample(&mut self, key: KeyId, start_ns: u64, duration_ns: u64, count: u64) {
        let start = Nanos(start_ns);
        self.push(Record::Counts(Counts {
            first_submitted: start,
            last_submitted: start,
            first_frame: 0,
            frames: 1,
            counts: vec![(key, count)],
        }));
        self.time(key, start_ns, duration_ns, count);
    }

    /// A sample that was drawn from `count` executions, and does not count them.
    pub fn time(&mut self, key: KeyId, start_ns: u64, duration_ns: u64, count: u64) {
        let (start, duration) = (Nanos(start_ns), Nanos(duration_ns));
        self.push(Record::Timings(Timings {
            submitted: start,
            frame: 0,
            shared_probability: 1.0,
            origin: start,
            approximate_origin: false,
            samples: vec![Sample {
                key,
                start_delta_ns: 0,
                duration,
                probability: 1.0 / count as f32,
            }],
        }));
        self.now = self.now.max(start_ns + duration_ns * count);
    }

    /// Ends frames of these lengths, from frame 0 on.
    pub fn frames(&mut self, lengths_ns: impl IntoIterator<Item = u64>) {
        let mut ends = Vec::new();
        for ns in lengths_ns {
            self.now += ns;
            ends.push(Nanos(self.now));
        }
        self.push(Record::Frames(Frames { first_frame: 0, previous_end: None, ends }));
    }

    /// Readers see all so far.
    pub fn flush(&mut self) {
        let (now, nothing) = (Nanos(self.now), Nanos(0));
        self.push(Record::Progress(Progress {
            now,
            gpu_overhead: nothing,
            host_overhead: nothing,
        }));
        self.file.write_all(&self.encoder.take().unwrap()).unwrap();
    }

    pub fn end(mut self) {
        self.flush();
        self.push(Record::End);
        self.file.write_all(&self.encoder.take().unwrap()).unwrap();
    }
}
