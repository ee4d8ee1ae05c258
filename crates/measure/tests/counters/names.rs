//! What names mean on a device.

use gputime_measure::counters::{Definitions, Error, Value};

use crate::device::{catalog, catalog_of, derived};

#[test]
fn the_first_definition_that_the_device_has_is_used() {
    let ways = [("elsewhere", "0"), ("a0", "0,num_simds,/"), ("a1", "0,num_cus,/"), ("a2", "0")];
    let text = ways.map(|(input, formula)| derived("occupancy", input, formula)).concat();
    let plan = catalog(&text).plan(["occupancy"]).unwrap();
    assert_eq!(plan.names(&plan.runs()[0].inputs), ["a1"]);
    assert_eq!(plan.evaluate(&[Some(Value::U64(10))]), [Some(Value::F64(2.5))]);

    let mut definitions = Definitions::built_in();
    definitions.add_text("old.toml", &text).unwrap();
    definitions.add_text("new.toml", &derived("occupancy", "b0", "0")).unwrap();
    assert_eq!(catalog_of(definitions).0.find("occupancy").unwrap().inputs, ["b0"]);
}

#[test]
fn what_the_device_lacks_is_skipped_and_so_are_formulas_over_it() {
    let catalog =
        catalog(&(derived("x", "a0 mesh_invocations", "0,1,+") + &derived("y", "a0 z", "0,1,+")));
    let plan = catalog.plan(["x", "y", "z", "mesh_invocations", "b0"]).unwrap();
    let reasons = Vec::from_iter(plan.counters().iter().map(|entry| entry.skipped.as_deref()));
    let expected = [
        Some("enable the feature"),
        Some("it needs `z`, which this device lacks"),
        Some("this device has no counter for it"),
        Some("enable the feature"),
        None,
    ];
    assert_eq!(reasons, expected);
    assert_eq!(
        plan.evaluate(&[Some(Value::U64(7))]),
        [None, None, None, None, Some(Value::U64(7))]
    );
}

#[test]
fn whole_numbers_stay_exact_through_a_rename_and_a_missing_input_gives_nothing() {
    let text =
        derived("dram_read_bytes", "a0", "0") + &derived("dram_write_bytes", "b0", "0,(3),/");
    let plan = catalog(&text).plan(["memory"]).unwrap();
    let values = |inputs: [Option<u64>; 2]| plan.evaluate(&inputs.map(|it| it.map(Value::U64)));
    assert_eq!(values([Some(10), Some(5)]), [10, 2, 12].map(Value::U64).map(Some));
    assert_eq!(values([Some(u64::MAX - 1), None]), [Some(Value::U64(u64::MAX - 1)), None, None]);
}

#[test]
fn a_preset_drops_only_built_in_members_that_the_device_lacks() {
    let catalog = catalog("[presets]\noverview = [\"a0\", \"gpu_time\", \"elsewhere\"]");
    assert_eq!(catalog.preset("overview").unwrap(), ["gpu_time", "a0", "elsewhere"]);
    let plan = catalog.plan(["memory"]).unwrap();
    assert_eq!((plan.pass_count(), plan.counters().len()), (0, 5), "each says why it is skipped");
}

#[test]
fn a_misspelt_name_in_a_file_suggests_the_nearest() {
    let text = derived("x", "compute_invocatons", "0") + "[presets]\nmine = [\"x\", \"ocupancy\"]";
    let plan = catalog(&text).plan(["mine"]).unwrap();
    for (entry, wanted) in plan.counters().iter().zip(["`compute_invocations`?", "`occupancy`?"]) {
        assert!(entry.skipped.as_ref().unwrap().ends_with(wanted), "{entry:?}");
    }
}

#[test]
fn an_unknown_name_suggests_the_nearest() {
    let catalog = catalog("");
    for (name, nearest) in [
        ("compute_invocation", Some("compute_invocations")),
        ("GPUTime", Some("gpu_time")),
        ("dram_read", Some("dram_read_bytes")),
        ("chip_bytes.sum", Some("chip__bytes.sum")),
        ("overveiw", Some("overview")),
        ("zzzzzz", None),
    ] {
        let expected =
            Error::UnknownCounter { name: name.into(), nearest: nearest.map(Into::into) };
        assert_eq!(catalog.plan([name]).unwrap_err(), expected);
    }
    assert_eq!(catalog.find("chip__bytes.max").unwrap().source, Some("oracle"));
}
