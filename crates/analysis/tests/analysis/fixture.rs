//! Writes traces whose true figures are known.

use std::path::{Path, PathBuf};

use gputime_analysis::{Dimension, Error, Query, Report, Row, analyse};
use gputime_trace::*;

pub const MS: u64 = 1_000_000;

/// The records of one process. Keys are made with the current queue, class, label and pass, and
/// work is submitted at the current time and frame.
pub struct Run {
    pub records: Vec<Record>,
    api: Api,
    pub queue: u32,
    pub class: u32,
    pub label: Option<LabelId>,
    pub pass: Option<PassId>,
    pub now: u64,
    pub frame: u64,
    last_present: Option<Nanos>,
}

macro_rules! next_id {
    ($run:expr, $kind:ident) => {
        $run.records.iter().filter(|record| matches!(record, Record::$kind(_))).count() as u32
    };
}

impl Run {
    pub fn new(pid: u32) -> Self {
        Self::on(Api::Vulkan, pid)
    }

    /// On streams, commands are direct until the class is changed.
    pub fn on(api: Api, pid: u32) -> Self {
        let process = Process {
            pid,
            host: "box".into(),
            command: vec!["./game".into(), "--fast".into()],
            started_unix_ns: 1_000_000 * MS,
            mode: Mode::Sample,
            budget_pct: 2.0,
        };
        let device = Device {
            id: DeviceId(0),
            api,
            name: "Test GPU".into(),
            driver: "driver 1.0".into(),
            uuid: [7; 16],
            application: String::new(),
            engine: if api.has_streams() { "" } else { "wgpu-hal" }.into(),
            times_draws: true,
        };
        let queue = |index| {
            let (id, device) = (QueueId(index), DeviceId(0));
            Record::Queue(Queue { id, device, family: 0, index, name: None, untimed: None })
        };
        let thread = Record::Thread(Thread { id: ThreadId(pid), name: "render".into() });
        Self {
            records: vec![
                Record::Process(process),
                Record::Device(device),
                queue(0),
                queue(1),
                thread,
            ],
            api,
            queue: 0,
            class: if api.has_streams() { ClassId::DIRECT.0 } else { 0 },
            label: None,
            pass: None,
            now: 0,
            frame: 0,
            last_present: None,
        }
    }

    pub fn program(&mut self, name: Option<&str>, shaders: Vec<Shader>) -> ProgramId {
        let id = ProgramId(next_id!(self, Program));
        let hash = (0x1a2b_3c4d + u64::from(id.0)) << 32;
        self.records.push(Record::Program(Program {
            id,
            name: name.map(Into::into),
            hash,
            shaders,
        }));
        id
    }

    pub fn site(&mut self, kind: Kind, program: ProgramId, size: u64) -> Subject {
        let (id, size) = (SiteId(next_id!(self, Site)), SizeClass::of(size));
        self.records.push(Record::Site(Site { id, api: self.api, kind, program, size }));
        Subject::Command(id)
    }

    pub fn key(&mut self, subject: Subject) -> KeyId {
        let id = KeyId(next_id!(self, Key));
        let (queue, class) = (QueueId(self.queue), ClassId(self.class));
        let (label, pass) = (self.label, self.pass);
        self.records.push(Record::Key(Key { id, subject, queue, class, label, pass }));
        id
    }

    pub fn command(&mut self, kind: Kind, name: &str) -> KeyId {
        let program = self.program(Some(name), Vec::new());
        let site = self.site(kind, program, 64);
        self.key(site)
    }

    pub fn push_label(&mut self, text: &str) {
        let id = LabelId(next_id!(self, Label));
        self.records.push(Record::Label(Label { id, parent: self.label, text: text.into() }));
        self.label = Some(id);
    }

    pub fn begin_pass(&mut self, name: Option<&str>, opaque: bool) -> KeyId {
        let (id, name, label) = (PassId(next_id!(self, Pass)), name.map(Into::into), self.label);
        let pass = Pass { id, name, label, width: 640, height: 480, first_program: None, opaque };
        self.records.push(Record::Pass(pass));
        self.pass = Some(id);
        self.key(Subject::Pass)
    }

    fn counts(&self, key: KeyId, count: u64) -> Counts {
        Counts {
            first_submitted: Nanos(self.now),
            last_submitted: Nanos(self.now),
            first_frame: self.frame,
            frames: 1,
            counts: vec![(key, count)],
        }
    }

    pub fn count(&mut self, key: KeyId, count: u64) {
        self.records.push(Record::Counts(self.counts(key, count)));
    }

    pub fn bytes(&mut self, key: KeyId, bytes: u64) {
        self.records.push(Record::Bytes(self.counts(key, bytes)));
    }

    /// A site of `program` that is launched in this many blocks of 128 threads.
    pub fn shape(&mut self, program: ProgramId, blocks: u32) -> KeyId {
        let subject = self.site(Kind::Dispatch, program, blocks.into());
        let Subject::Command(site) = subject else { unreachable!() };
        self.records.push(Record::Launch(Launch {
            site,
            grid: [blocks.into(), 1, 1],
            block: [128, 1, 1],
            dynamic_shared_bytes: 1024,
            varies: false,
            registers: Some(40),
            static_shared_bytes: Some(16),
            occupancy: Some(0.75),
        }));
        self.key(subject)
    }

    pub fn kernel(&mut self, symbol: &str, blocks: u32) -> KeyId {
        let program = self.program(Some(symbol), Vec::new());
        self.shape(program, blocks)
    }

    pub fn copy(&mut self, program: ProgramId, bytes: u64) -> KeyId {
        let site = self.site(Kind::Copy, program, bytes);
        self.key(site)
    }

    /// The launches of a graph of three commands that is timed only as a whole, and its pass.
    /// Its nodes are to follow.
    pub fn begin_opaque_graph(&mut self, class: u32, first: ProgramId) -> [KeyId; 2] {
        self.class = class;
        let keys = [self.key(Subject::Submission), self.begin_pass(None, true)];
        if let [.., Record::Pass(pass), _] = &mut self.records[..] {
            (pass.width, pass.first_program) = (3, Some(first));
        }
        keys
    }

    pub fn notice(&mut self, topic: Topic, count: u64) {
        self.records.push(Record::Notice(Notice { topic, count }));
    }

    pub fn time(&mut self, key: KeyId, ns: u64, probability: f32) {
        self.records.push(Record::Timings(Timings {
            submitted: Nanos(self.now),
            frame: self.frame,
            shared_probability: 1.0,
            origin: Nanos(self.now),
            approximate_origin: false,
            samples: vec![Sample { key, start_delta_ns: 0, duration: Nanos(ns), probability }],
        }));
    }

    /// One execution that was certain to be timed.
    pub fn once(&mut self, key: KeyId, ns: u64) {
        self.count(key, 1);
        self.time(key, ns, 1.0);
    }

    /// `count` executions, of which `timed` were drawn at random.
    pub fn sampled(&mut self, key: KeyId, count: u64, timed: u64, ns: u64) {
        self.count(key, count);
        (0..timed).for_each(|_| self.time(key, ns, timed as f32 / count as f32));
    }

    pub fn host(&mut self, call: HostCall, ns: u64) {
        let Record::Process(Process { pid, .. }) = self.records[0] else { unreachable!() };
        let (thread, slice, total) = (ThreadId(pid), Nanos(self.now).slice(), Nanos(ns));
        let time = HostTime::of_one_call(thread, call, slice, self.frame, total);
        self.records.push(Record::HostTime(time));
    }

    pub fn present_after(&mut self, ns: u64) {
        self.now += ns;
        let previous_end = self.last_present.replace(Nanos(self.now));
        let ends = vec![Nanos(self.now)];
        self.records.push(Record::Frames(Frames { first_frame: self.frame, previous_end, ends }));
        self.frame += 1;
    }

    pub fn ranked(mut self, rank: u32) -> Self {
        self.records.push(Record::Origin(Origin { started_boot_ns: 0, rank: Some(rank) }));
        self
    }

    pub fn end(&mut self, gpu_overhead: u64, host_overhead: u64) {
        let [now, gpu_overhead, host_overhead] = [self.now, gpu_overhead, host_overhead].map(Nanos);
        self.records
            .extend([Record::Progress(Progress { now, gpu_overhead, host_overhead }), Record::End]);
    }

    pub fn save(&self, dir: &Path) -> PathBuf {
        let mut encoder = Encoder::new().unwrap();
        self.records.iter().for_each(|record| encoder.push(record).unwrap());
        let path = dir.join(format!("{}.gpt", dir.read_dir().unwrap().count()));
        std::fs::write(&path, [file_header(), encoder.take().unwrap()].concat()).unwrap();
        path
    }

    pub fn analyse(&self, query: &Query) -> Result<Report, Error> {
        analyse(&[self.save(tempfile::tempdir().unwrap().path())], query)
    }

    pub fn by(&self, by: &[Dimension]) -> Report {
        self.analyse(&Query { by: by.to_vec(), ..Query::default() }).unwrap()
    }

    pub fn report(&self) -> Report {
        self.by(&[Dimension::Name])
    }
}

pub fn row<'a>(report: &'a Report, name: &str) -> &'a Row {
    let has_name = |row: &&Row| {
        [&row.group.name, &row.group.label, &row.group.pass]
            .into_iter()
            .flatten()
            .any(|n| n == name)
    };
    report.rows.iter().find(has_name).unwrap_or_else(|| panic!("no {name} in {:#?}", report.rows))
}

/// 100 frames of 10 ms, each with 7 ms of GPU work: a shadow pass whose draws are not timed, a
/// main pass and a blur. A compile delays frame 40, and the shadow pass of frame 70 delays frame 72.
pub fn game() -> Run {
    let mut run = Run::new(41);
    let submission = run.key(Subject::Submission);
    run.push_label("frame");
    let frame_label = run.label;
    run.push_label("shadows");
    let shadows = run.begin_pass(None, true);
    let casters = run.command(Kind::Draw, "casters");
    run.label = frame_label;
    let main = run.begin_pass(Some("main"), false);
    let terrain = run.command(Kind::Draw, "terrain");
    run.pass = None;
    run.push_label("post");
    let blur = run.command(Kind::Dispatch, "blur");
    for frame in 0..100 {
        let spike = if frame == 70 { 20 * MS } else { 0 };
        run.once(submission, 7 * MS + spike);
        run.once(shadows, MS + spike);
        run.count(casters, 30);
        run.once(main, 4 * MS);
        run.sampled(terrain, 100, 2, 40_000);
        run.sampled(blur, 8, 1, 250_000);
        run.host(HostCall::Wait, if frame == 72 { 22 * MS } else { 2 * MS });
        if frame == 40 {
            run.host(HostCall::Compile, 38 * MS);
        }
        run.present_after(match frame {
            40 => 50 * MS,
            72 => 30 * MS,
            _ => 10 * MS,
        });
    }
    run.end(10 * MS, 0);
    run
}

/// Two of PyTorch's kernels, as the driver names them.
pub const GELU: &str = "_ZN2at6native29vectorized_elementwise_kernelILi4EZZZNS0_\
    18GeluCUDAKernelImplERNS_18TensorIteratorBaseENS0_8GeluTypeEENKUlvE0_clEvENKUlvE0_clEvEUlfE_\
    St5arrayIPcLm2EEEEviT0_T1_";
pub const ADD: &str = "_ZN2at6native29vectorized_elementwise_kernelILi4ENS0_15CUDAFunctor_addIfEE\
    St5arrayIPcLm3EEEEviT0_T1_";

/// A first step of 3 s that loads, then 100 of 10 ms with 1.8 ms of work each on one stream. A
/// graph that is timed whole has 0.3 ms of it, and a copy of 4 bytes is never timed.
pub fn training() -> Run {
    let mut run = Run::on(Api::Cuda, 52);
    let gemm = run.program(Some("nvjet_hsh_128x128_64x6_2x1_v_bz_TNT"), Vec::new());
    let [wide, narrow] = [132, 48].map(|blocks| run.shape(gemm, blocks));
    let [gelu, add] = [GELU, ADD].map(|symbol| run.kernel(symbol, 384));
    let copy = run.program(Some("copy device to host"), Vec::new());
    let [large, small] = [4_000_000, 4].map(|bytes| run.copy(copy, bytes));
    let adam = run.program(Some("_ZN5optim4adamIfEEvPT_"), Vec::new());
    let graph = run.begin_opaque_graph(0, adam);
    let node = run.shape(adam, 1024);
    run.notice(Topic::WholeGraphs("it has a host node".into()), 101);
    for step in 0..=100 {
        run.sampled(wide, 8, 2, 75_000);
        run.sampled(narrow, 10, 2, 20_000);
        run.sampled(gelu, 50, 2, 6000);
        run.sampled(add, 100, 2, 2000);
        run.once(large, 200_000);
        run.bytes(large, 4_000_000);
        run.count(small, 1);
        run.bytes(small, 4);
        graph.into_iter().for_each(|key| run.once(key, 300_000));
        run.count(node, 3);
        run.host(HostCall::Copy, MS / 2);
        if step == 0 {
            run.now += 2990 * MS;
            run.host(HostCall::Load, 2500 * MS);
        }
        run.present_after(10 * MS);
    }
    run.end(4 * MS, 16 * MS);
    run
}

/// The dimensions by which a run that has no stacks can be divided.
pub fn without_stacks() -> impl Iterator<Item = Dimension> {
    Dimension::ALL.iter().copied().filter(|it| ![Dimension::Line, Dimension::Function].contains(it))
}
