//! In no mode does a scenario's output change, or validation object, or a command go uncounted.

use super::*;

/// Each has its own rules about where a timestamp may go. The number is of its events.
macro_rules! scenarios {
    ($($name:ident: $events:expr,)*) => {$(
        #[test]
        fn $name() {
            in_every_mode(&stringify!($name).replace('_', "-"), $events);
        }
    )*};
}

scenarios! {
    draws: 82,
    multi_draw: 52,
    draw_index: 32,
    mesh_ext: 42,
    rays: 30,
    generated: 10,
    transfers: 260,
    recycled: 30,
    simultaneous: 40,
    secondaries: 80,
    secondaries_in_passes: 82,
    subpasses: 72,
    suspended: 72,
    multiview: 82,
    submit2: 40,
    submit_chain: 20,
    late_signal: 4,
    scratch_arguments: 42,
    destroyed_layout: 40,
    own_queries: 52,
    shader_objects: 52,
    threads: 3200,
    two_instances: 40,
    first_version: 10,
    forked_child: 30,
}

fn in_every_mode(name: &str, events: u64) {
    let Some(mut subject) = Subject::new(scenario(name)) else { return };
    let total = |rows: Rows| rows.numbers("event_count").iter().sum::<f64>() as u64;
    assert_eq!(total(subject.measure("draw")), events);
    let others = [
        ("shader", ""),
        ("rt", ""),
        ("batch", ""),
        ("frame", ""),
        ("shader", "immediate-draws"),
        ("rt,interval=2", "immediate-draws"),
    ];
    for (options, assumed) in others {
        subject = subject.assuming(assumed);
        let starts = total(subject.measure(options));
        assert!((1..=events).contains(&starts), "{starts} rows start, assuming {assumed:?}");
    }
}
