//! What a comparison reads from a report, whether just made or stored as JSON.

use std::collections::BTreeMap;

use gputime_trace::LossCause;
use serde::Deserialize;

use super::{Code, Device, Error, Reading, Row, Run, Side, Size};
use crate::hints::describe_loss;
use crate::{Health, Report};

#[derive(Deserialize)]
pub struct Summary {
    mode: String,
    frames: u64,
    pub busy_ns: Option<u64>,
    pub queues: Vec<Queue>,
    pub processes: Vec<Process>,
    devices: Vec<UsedDevice>,
    losses: Vec<Loss>,
    damaged: Vec<Damage>,
    pub rows: Vec<ReportRow>,
}

#[derive(Deserialize)]
pub struct Process {
    pub pid: u32,
    pub host: String,
    command: String,
    ended: bool,
    pub commands: u64,
    pub frames: u64,
}

#[derive(Deserialize)]
pub struct Queue {
    pub submissions: u64,
}

#[derive(Deserialize)]
struct UsedDevice {
    #[serde(flatten)]
    device: Device,
    active_ns: u64,
    health: Option<Health>,
}

#[derive(Deserialize)]
struct Loss {
    cause: String,
    remedy: String,
}

#[derive(Deserialize)]
struct Damage {
    file: String,
}

#[derive(Deserialize)]
pub struct ReportRow {
    api: String,
    kind: String,
    name: String,
    symbol: Option<String>,
    pub shader: Option<String>,
    pub count: u64,
    timed: u64,
    total_ns: Option<u64>,
    median_ns: Option<u64>,
    #[serde(default)]
    launches: Vec<Compiled>,
    #[serde(default)]
    executables: Vec<Compiled>,
}

#[derive(Deserialize)]
struct Compiled {
    registers: Option<u64>,
    spills: Option<u64>,
}

impl ReportRow {
    pub fn key(&self) -> [String; 3] {
        [&self.api, &self.kind, &self.name].map(String::clone)
    }

    /// Without its sizes.
    pub fn row(&self) -> Row {
        let compiled = || self.launches.iter().chain(&self.executables);
        let [api, kind, name] = self.key();
        let code = Code {
            // A kernel's id is that of its name, and so tells of no edit.
            shaders: self.shader.clone().filter(|id| self.launches.is_empty() && *id != name),
            registers: compiled().filter_map(|one| one.registers).max(),
            spills: compiled().filter_map(|one| one.spills).reduce(u64::saturating_add),
        };
        Row { api, kind, name, is_demangled: self.symbol.is_some(), code, ..Row::default() }
    }
}

impl Summary {
    pub fn of(report: &Report) -> Self {
        let json = serde_json::to_value(report).and_then(serde_json::from_value);
        json.expect("a report by name has these fields")
    }

    /// A side of this one run, as yet with no rows, frames or factor.
    pub fn side(&self) -> Result<Side, Error> {
        self.check_whole()?;
        let mut health = Vec::from_iter(self.devices.iter().filter_map(|it| it.health.clone()));
        health.dedup();
        let run = Run {
            active_ns: self.devices.iter().map(|device| device.active_ns).max().unwrap_or(0),
            health,
            ..Run::default()
        };
        let busiest = self.processes.iter().max_by_key(|process| process.commands);
        Ok(Side {
            command: busiest.map(|process| process.command.clone()).unwrap_or_default(),
            mode: self.mode.clone(),
            devices: self.devices.iter().map(|used| used.device.clone()).collect(),
            losses: self.losses.iter().map(|loss| loss.cause.clone()).collect(),
            runs: vec![run],
            ..Side::default()
        })
    }

    /// From the report's own rows.
    pub fn whole_run(&self) -> Result<Side, Error> {
        let mut rows = BTreeMap::<_, (Row, Reading)>::new();
        for row in &self.rows {
            let mean_ns = row.total_ns.unwrap_or(0) / row.count.max(1);
            let ReportRow { count, timed, .. } = *row;
            // A report has no lower percentile.
            let p10_ns = row.median_ns.unwrap_or(mean_ns);
            let (_, sum) = rows.entry(row.key()).or_insert_with(|| (row.row(), Reading::default()));
            *sum = sum.merged(Reading { count, in_frames: count, timed, mean_ns, p10_ns });
        }
        let rows = rows.into_values().map(|(row, reading)| Row {
            sizes: vec![Size { size: String::new(), runs: vec![reading] }],
            ..row
        });
        let mut side = Side { is_from_reports: true, rows: rows.collect(), ..self.side()? };
        side.runs[0].frames = self.frames;
        let rows_ns: f64 = self.rows.iter().filter_map(|row| Some(row.total_ns? as f64)).sum();
        side.runs[0].set_busy_factor(self.busy_ns.unwrap_or(0) as f64, rows_ns);
        Ok(side)
    }

    fn check_whole(&self) -> Result<(), Error> {
        let of_counts =
            [LossCause::WriteFailed(String::new()), LossCause::Backlog, LossCause::DeviceLost];
        let remedies = of_counts.map(|cause| describe_loss(&cause, 1).remedy);
        let loss = self.losses.iter().find(|loss| remedies.contains(&loss.remedy.as_str()));
        let unended = self.processes.iter().find(|process| !process.ended);
        let reason = (self.damaged.first().map(|damage| format!("{} is damaged", damage.file)))
            .or(loss.map(|loss| format!("it lacks {}", loss.cause)))
            .or(unended.map(|it| format!("process {} was killed, or is still running", it.pid)));
        reason.map_or(Ok(()), |reason| Err(Error::CutShort(reason)))
    }
}
