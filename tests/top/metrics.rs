//! `--prometheus`.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;
use std::process::Command;

use gputime_tests::locate::Tools;
use gputime_tests::{Report, Running, gputime, wait_until};
use tempfile::TempDir;

use super::top_of;
use crate::handmade::{DISARMED_NAMES, HOSTILE_NAMES, Handmade};
use crate::script::{Api, Subject};

const MS: u64 = 1_000_000;

struct Samples(Vec<(String, BTreeMap<String, String>, f64)>);

impl Samples {
    fn of(&self, metric: &str) -> impl Iterator<Item = (&BTreeMap<String, String>, f64)> {
        let all =
            self.0.iter().filter(move |sample| sample.0.strip_prefix("gputime_") == Some(metric));
        all.map(|(_, labels, value)| (labels, *value))
    }

    fn get(&self, metric: &str, [key, value]: [&str; 2]) -> Option<f64> {
        self.of(metric).find(|(labels, _)| labels[key] == value).map(|(_, value)| value)
    }
}

struct Endpoint {
    url: String,
    _running: Running,
}

impl Endpoint {
    /// On a port that the system chooses.
    fn of(trace: &Path) -> Option<Self> {
        let top = top_of(trace, &["--prometheus", "0"])?;
        let mut merged = Command::new("sh");
        merged.args(["-c", "exec \"$@\" 2>&1", "sh"]).arg(top.get_program()).args(top.get_args());
        let running = Running::start(&mut merged);
        let url = running.wait_for_lines(1)[0].replace("gputime: serving ", "");
        assert!(url.starts_with("http://127.0.0.1:"), "{url}");
        Tools::Python.program("python").map(|_| Self { url, _running: running })
    }

    #[track_caller]
    fn wait(&self, holds: impl Fn(&Samples) -> bool) -> Samples {
        let mut samples = Samples(Vec::new());
        let came = wait_until(|| {
            let mut python = Command::new(Tools::Python.program("python").unwrap());
            python.args(["-c", include_str!("scrape.py"), &self.url]);
            let output = Running::start(&mut python).finish().expect_success();
            samples = Samples(serde_json::from_str(&output.stdout).unwrap());
            holds(&samples)
        });
        assert!(came, "{:?}", samples.0);
        samples
    }
}

#[test]
fn hostile_names_stay_text_and_many_names_make_few_series() {
    let trace = TempDir::new().unwrap();
    let mut made = Handmade::of_rank(trace.path(), 3);
    let names =
        HOSTILE_NAMES.map(String::from).into_iter().chain((6..1500).map(|n| format!("k{n}")));
    for (index, name) in (0..).zip(names) {
        let key = made.kernel(&name, &[]);
        made.run(key, index * 2 * MS, 2 * MS - index);
    }
    made.end();
    let Some(endpoint) = Endpoint::of(trace.path()) else { return };
    let samples = endpoint.wait(|samples| samples.of("commands_total").count() > 0);
    for name in DISARMED_NAMES {
        assert_eq!(samples.get("commands_total", ["name", name]), Some(1.0), "{name}");
    }
    assert_eq!(samples.of("commands_total").count(), 1001);
    assert_eq!(samples.get("commands_total", ["name", "(other)"]), Some(500.0));
    let busy_ns = Report::of(trace.path(), &[]).busy_ns;
    assert_eq!(samples.get("busy_seconds_total", ["rank", "3"]), busy_ns.map(|ns| ns / 1e9));

    let taken = endpoint.url.split('/').nth(2).unwrap();
    let second = gputime(["top", trace.path().to_str().unwrap(), "--prometheus", taken]).unwrap();
    assert!(second.status.code() == Some(2) && second.stderr.contains("a free port"), "{second}");
}

#[test]
fn a_counter_stays_where_it_is_when_its_estimate_falls() {
    let trace = TempDir::new().unwrap();
    let Some(endpoint) = Endpoint::of(trace.path()) else { return };
    let mut made = Handmade::of_rank(trace.path(), 0);
    let key = made.kernel("k", &[]);
    let seconds_at = |count| {
        let has_count =
            |samples: &Samples| samples.get("commands_total", ["name", "k"]) == Some(count);
        endpoint.wait(has_count).get("command_seconds_total", ["name", "k"]).unwrap()
    };
    made.sample(key, 0, 10 * MS, 128);
    made.flush();
    assert_eq!(seconds_at(128.0), 1.28);
    // A sample whose commands were counted before.
    made.time(key, 2000 * MS, MS, 128);
    made.run(key, 2100 * MS, MS);
    made.flush();
    assert!(Report::of(trace.path(), &[]).row("k").total_ns < Some(1e9));
    assert_eq!(seconds_at(129.0), 1.28);
}

#[test]
fn a_flight_recorder_s_work_is_counted_once_though_its_file_is_replaced() {
    let Some(subject) = Subject::script(Api::Vulkan, "a submit") else { return };
    let trace = subject.path("trace");
    fs::create_dir(&trace).unwrap();
    let Some(endpoint) = Endpoint::of(&trace) else { return };
    let more = "a submit sleep:20 ".repeat(199);
    subject.start("record -o @/trace --keep-last 2s", &more).finish().expect_success();
    assert!(Report::of(&trace, &[]).row("a").count < 200);
    let samples = endpoint.wait(|samples| {
        samples.of("commands_total").count() > 0 && samples.of("processes").all(|(_, n)| n == 0.0)
    });
    assert_eq!(samples.get("commands_total", ["name", "a"]), Some(200.0));
}
