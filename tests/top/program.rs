//! The view of a program that `top` runs.

use gputime_tests::{Program, Report, Xvfb, locate};
use tempfile::TempDir;

use super::tmux::Tmux;
use super::{cells, shell};

fn top(script: &str) -> Option<Tmux> {
    Tmux::run(&shell(script)?.command_under(["top"])?)
}

#[test]
fn vkcube_shows_its_frames_until_ctrl_c_and_keeps_its_trace() {
    let Some((server, vkcube)) = Xvfb::start().zip(locate::on_path("vkcube")) else { return };
    let folder = TempDir::new().unwrap();
    let trace = folder.path().join("kept");
    let command =
        server.show(Program::new(vkcube)).command_under(["top", "-o", trace.to_str().unwrap()]);
    let Some(tmux) = command.and_then(|command| Tmux::run(&command)) else { return };
    let screen = tmux.wait(|screen| screen.contains("frames/s") && screen.contains("in pass"));
    let figures: Vec<_> = screen.lines().nth(3).unwrap().split_whitespace().collect();
    assert!(figures[0].ends_with('%') && figures[1] != "0", "{screen}");
    tmux.press(&["C-c"]);
    assert!(tmux.expect_status(128 + libc::SIGINT).contains("Overhead"));
    assert!(Report::of(&trace, &[]).count("draw") > 0);
}

#[test]
fn all_output_is_kept_off_the_view_and_given_afterwards() {
    // That is more than is held at once.
    let script = r#"gpu a a a submit; test -t 0 -a -t 1 -a -t 2 || exit 9
        seq -f '%060g' 20000; printf '\033[31mred\033[0m\n1%%\r99%%' >&2
        until [ -e "$TMPDIR/go" ]; do sleep 0.05; done; echo; rm "$TMPDIR/go"; exit 7"#;
    let Some(tmux) = top(script) else { return };
    let screen =
        tmux.wait(|screen| screen.contains("\nred\n99%\n") && cells(screen, "a").contains(&"3"));
    assert!(screen.starts_with("gputime top"), "{screen}");
    std::fs::write(tmux.scratch().join("go"), "").unwrap();
    let all = tmux.expect_status(7);
    let numbers = all.lines().map_while(|line| line.parse::<u32>().ok());
    assert!(numbers.eq(1..=20_000) && all.contains("20000\nred\n99%\n"));
    assert!(cells(&all, "a").contains(&"3"), "{screen}");
    assert_eq!(tmux.scratch().read_dir().unwrap().count(), 0);
}

#[test]
fn q_stops_the_program() {
    let Some(tmux) = top("trap 'echo tidied; exit 3' TERM; echo up; while :; do sleep 0.05; done")
    else {
        return;
    };
    tmux.wait_for("\nup\n");
    tmux.press(&["q"]);
    assert!(tmux.expect_status(3).starts_with("up\ntidied\n"));
}

#[test]
fn d_leaves_the_terminal_to_the_program() {
    let Some(tmux) = top("echo name?; read -r name; cat; echo \"hello $name\"") else { return };
    tmux.wait_for("\nname?\n");
    tmux.press(&["d"]);
    tmux.wait_for("runs on");
    tmux.press(&["q", "Enter", "C-d"]);
    assert!(tmux.expect_status(0).contains("\nq\nhello q\n"));
}

#[test]
fn a_process_that_outlives_the_program_can_still_print() {
    let script = r#"(until [ -e "$TMPDIR/go" ]; do sleep 0.05; done; echo late) &"#;
    let Some(tmux) = top(script) else { return };
    assert!(tmux.expect_status(0).contains("still running"));
    std::fs::write(tmux.scratch().join("go"), "").unwrap();
    tmux.wait_for("\nlate\n");
}
