//! Sides that are kept in files.

use std::fs;

use gputime_analysis::compare::{Cause, Error, Side, Verdict, load, load_both};

use super::findings::{at_fault, judged, kernels, measured};
use crate::fixture::{game, training};

/// Every later release must read it as it is.
const VERSION_1: &str = include_str!("../../fixtures/baseline-version-1.json");

fn read(text: impl AsRef<[u8]>) -> Result<Side, Error> {
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, text).unwrap();
    load(&[file]).map_err(Error::without_path)
}

fn written(side: &Side) -> String {
    let mut bytes = Vec::new();
    side.write_baseline(&mut bytes).unwrap();
    String::from_utf8(bytes).unwrap()
}

#[test]
fn a_baseline_holds_all_of_a_side() {
    for run in [game(), training()] {
        let side = measured(&run).unwrap();
        assert_eq!(read(written(&side)).unwrap(), side);
    }
}

#[test]
fn version_1_opens_however_it_was_saved() {
    let base = read(VERSION_1).unwrap();
    assert_eq!(read(format!("\u{feff} {}\r\n", VERSION_1.replace('\n', " \r\n"))).unwrap(), base);
    let wide = "\u{feff}".encode_utf16().chain(VERSION_1.encode_utf16()).flat_map(u16::to_le_bytes);
    assert_eq!(read(Vec::from_iter(wide)).unwrap(), base);
    let result = judged(&base, &kernels(&[("gemm", 8, 40, 900), ("norm", 8, 40, 120)]));
    assert_eq!(at_fault(&result), [("norm", &[Cause::Slower][..])]);
    assert_eq!(result.regressions[0].each.unwrap().change_pct.round(), 20.0);
    assert_eq!(result.notes[0], "the GPU was throttled (power cap) in run 2 of the base side");
}

#[test]
fn a_spoilt_or_newer_baseline_is_refused_with_the_reason() {
    let edits = [
        ("\"gputime_baseline\": 1", "\"gputime_baseline\": 2", "use a newer gputime"),
        ("[40,0,36,900000,900000],", "", "gemm lacks figures"),
        ("[40,0,36,900000,", "[40,0,36,-900000,", "invalid value"),
        ("\"busy_factor\":1.0", "\"busy_factor\":0", "impossible busy_factor"),
        ("\"runs\": [", "<<<<<<< HEAD", "line 12"),
    ];
    for (old, new, reason) in edits {
        let error = read(VERSION_1.replacen(old, new, 1)).unwrap_err().to_string();
        assert!(error.contains(reason), "{error}");
    }
}

#[test]
fn no_edit_of_its_numbers_makes_a_comparison_panic() {
    let (mut random, base) = (fastrand::Rng::with_seed(9), read(VERSION_1).unwrap());
    let parts: Vec<_> = VERSION_1.split(',').collect();
    let mut compared = 0;
    for _ in 0..300 {
        let extreme = ["0", "1", "18446744073709551615"][random.usize(..3)];
        let edited = parts.iter().map(|part| match part.trim_matches(['[', ']']) {
            digits if digits.parse::<u64>().is_ok() && random.bool() => {
                part.replace(digits, extreme)
            }
            _ => part.to_string(),
        });
        let side = read(Vec::from_iter(edited).join(",")).unwrap();
        for sides in [[&base, &side], [&side, &side]] {
            let risk = gputime_analysis::compare::Risk::WHOLE;
            compared +=
                gputime_analysis::compare::compare(sides, &Default::default(), risk).iter().len();
        }
    }
    assert!(compared > 500, "{compared}");
}

#[test]
fn a_report_stands_for_a_run_and_a_copy_for_none() {
    let folder = tempfile::tempdir().unwrap();
    let (trace, report) = (game().save(folder.path()), folder.path().join("report.json"));
    fs::write(&report, serde_json::to_string(&game().report()).unwrap()).unwrap();
    let [base, new] = load_both([&[report], &[trace.clone(), trace]]).unwrap();
    assert_eq!((base.runs.len(), &base), (1, &new));
    assert_eq!(judged(&base, &new).verdict, Verdict::Inconclusive);
    assert!(matches!(base.check_alike(&measured(&game()).unwrap()), Err(Error::Origins)));
}
