//! OpenGL beside other APIs, and on top of one.

use std::collections::HashMap;

use gputime_trace::{Record, Subject};

use super::*;

/// The API of each timed command, by the origins of their records.
fn apis_in_order(run: &Run) -> Vec<&'static str> {
    let (mut sites, mut keys, mut timed) = (HashMap::new(), HashMap::new(), Vec::new());
    for record in run.profile.records() {
        match record {
            Record::Site(site) => drop(sites.insert(site.id, site.api.name())),
            Record::Key(key) => drop(keys.insert(key.id, key.subject)),
            Record::Timings(timings) => {
                timed.extend(timings.samples.iter().filter_map(|sample| match keys[&sample.key] {
                    Subject::Command(site) => Some((timings.origin, sites[&site])),
                    _ => None,
                }));
            }
            _ => {}
        }
    }
    timed.sort();
    timed.into_iter().map(|(_, api)| api).collect()
}

fn swaps_on_zink() -> Scenario {
    Scenario::new(include_str!("c/structure.c"), "swaps").on(&[Stack::Zink])
}

#[test]
fn three_apis_share_one_file_and_one_clock() {
    if !Stack::Llvmpipe.is_available() {
        return;
    }
    let libraries = ["-lEGL", "-lOpenGL", "-lOpenCL", "-lvulkan"];
    let scenario = Scenario::linked(include_str!("c/apis.c"), "", &libraries)
        .with(|program| program.env("OCL_ICD_VENDORS", "/etc/OpenCL/vendors/pocl.icd"));
    // Under Zink, the program's own Vulkan work must be told from the driver's.
    scenario.on(&[Stack::Llvmpipe, Stack::Zink]).in_ways(&[Way::Command]).check(|run| {
        let counts =
            [("gl|clear", 1), ("gl|draw", 4), ("opencl|dispatch", 4), ("vulkan|dispatch", 4)];
        let counts = counts.map(|(values, count)| (values.to_owned(), count));
        assert_eq!(run.counts("api,kind", None), counts.into());
        if run.times_everything() {
            assert_eq!(apis_in_order(run)[1..], ["gl", "opencl", "vulkan"].repeat(4));
        }
    });
}

#[test]
fn the_work_of_zink_is_not_counted_twice() {
    swaps_on_zink().check(|run| {
        assert_eq!(run.counts("api", None), [("gl".into(), 22)].into());
        assert_eq!(run.rows.frames, Some(6));
        run.expect_times();
        assert_eq!(run.rows.json["queues"].as_array().unwrap().len(), 1, "{:#}", run.rows.json);
    });
}

#[test]
fn the_vulkan_work_of_zink_can_be_asked_for() {
    swaps_on_zink()
        .with(|program| program.record_option("--api", "vulkan"))
        .in_ways(&[Way::Command])
        .check(|run| {
            assert!(run.counts("api", None).keys().eq(["vulkan"]), "{:#}", run.rows.json);
            assert!(run.rows.count("draw") > 0, "{:#}", run.rows.json);
        });
}
