//! The view of a trace that something else is writing.

use std::fs;

use gputime_tests::wait_until;
use tempfile::TempDir;

use super::tmux::Tmux;
use super::{cells, top_of};
use crate::handmade::{DISARMED_NAMES, HOSTILE_NAMES, Handmade};

const MS: u64 = 1_000_000;

fn watch() -> Option<(TempDir, Tmux)> {
    let trace = TempDir::new().unwrap();
    let tmux = Tmux::run(&top_of(trace.path(), &[])?)?;
    tmux.wait_for("No GPU work so far");
    Some((trace, tmux))
}

fn has(screen: &str, name: &str, cell: &str) -> bool {
    cells(screen, name).contains(&cell)
}

#[test]
fn it_follows_new_processes_and_obeys_its_keys() {
    let Some((trace, tmux)) = watch() else { return };
    let mut first = Handmade::of_rank(trace.path(), 0);
    let [slow, many] = ["slow", "many"].map(|name| first.kernel(name, &[]));
    first.run(slow, 0, 300 * MS);
    (0..77).for_each(|index| first.run(many, (300 + index) * MS, MS));
    first.flush();
    let is_first = |name, other| {
        move |screen: &str| {
            screen.find(name).zip(screen.find(other)).is_some_and(|(one, other)| one < other)
        }
    };
    let screen = tmux.wait(is_first("  slow", "  many"));
    assert!(has(&screen, "slow", "300 ms") && has(&screen, "many", "77"), "{screen}");
    tmux.press(&["s"; 4]);
    assert!(tmux.wait(is_first("  many", "  slow")).contains("▾count"));

    tmux.press(&["p"]);
    tmux.wait_for("PAUSED");
    let mut second = Handmade::of_rank(trace.path(), 1);
    let many = second.kernel("many", &[]);
    (0..11).for_each(|index| second.run(many, index * MS, MS));
    second.end();
    std::thread::sleep(std::time::Duration::from_millis(1500));
    assert!(has(&tmux.wait_for("PAUSED"), "many", "77"));
    tmux.press(&["p"]);
    tmux.wait(|screen| has(screen, "many", "88") && screen.contains("(ended)"));

    tmux.press(&["/", "^ma(", "BSpace", "Enter"]);
    tmux.wait(|screen| screen.contains("only /^ma/") && cells(screen, "slow").is_empty());
    tmux.press(&["g", "g"]);
    tmux.wait(|screen| has(screen, "100 on node", "77") && has(screen, "101 on node", "11"));
    tmux.press(&["Escape"]);
    tmux.wait(|screen| has(screen, "100 on node", "78"));

    // Work that has stopped keeps its total, and is no longer happening now.
    tmux.wait(|screen| cells(screen, "100 on node").starts_with(&["0.0%", "0"]));
    tmux.press(&["q"]);
    tmux.expect_status(0);
    assert_eq!(trace.path().read_dir().unwrap().count(), 2);
}

#[test]
fn hostile_names_stay_text_at_any_size() {
    let Some((trace, tmux)) = watch() else { return };
    let mut made = Handmade::of_rank(trace.path(), 0);
    let names = HOSTILE_NAMES.map(String::from).into_iter().chain((0..50).map(|n| format!("k{n}")));
    for (index, name) in (0..).zip(names) {
        let key = made.kernel(&name, &[]);
        made.run(key, index * 100 * MS, (99 - index) * MS);
    }
    made.end();
    let screen = tmux.wait_for("of 56");
    assert!(DISARMED_NAMES.iter().all(|name| has(&screen, name, "dispatch")), "{screen}");
    assert_ne!(tmux.ask(&["display", "-p", "#{pane_title}"]), "title\n");
    tmux.press(&["NPage"; 6]);
    tmux.wait(|screen| screen.contains("to 56 of 56") && has(screen, "k49", "1"));
    for [width, height] in [["1", "1"], ["9", "4"], ["30", "7"]] {
        tmux.ask(&["resize-window", "-x", width, "-y", height]);
        std::thread::sleep(std::time::Duration::from_millis(150));
    }
    tmux.ask(&["resize-window", "-x", "60", "-y", "70"]);
    let screen = tmux.wait(|screen| has(screen, "k49", "44.0 ms") && screen.contains("=SUM(A1)"));
    assert!(screen.lines().last().unwrap().starts_with("q quit"), "{screen}");
}

#[test]
fn the_terminal_is_given_back_on_a_signal_and_on_an_error() {
    let Some((_trace, tmux)) = watch() else { return };
    tmux.press(&["C-z"]);
    tmux.expect_status(128 + libc::SIGTSTP);
    tmux.press(&["Enter"]);
    tmux.wait_for("q quit");
    // SAFETY: it touches no memory, and the process is one that this test started.
    unsafe { libc::kill(tmux.job(), libc::SIGTERM) };
    tmux.expect_status(128 + libc::SIGTERM);

    let (trace, tmux) = watch().unwrap();
    fs::write(trace.path().join("stray.gpt"), "this is no trace file").unwrap();
    assert!(tmux.expect_status(2).contains("not a gputime trace file"));
}

#[test]
fn it_ends_when_its_terminal_goes() {
    let Some((_trace, tmux)) = watch() else { return };
    let program = format!("/proc/{}/exe", tmux.job());
    drop(tmux);
    assert!(wait_until(|| fs::read_link(&program).is_err()));
}
