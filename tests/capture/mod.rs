//! `gputime capture`, which hands chosen frames to another tool.

mod nsight;
mod renderdoc;
mod rgp;

use crate::script::*;

/// Only a frame with [`STALL`] is this slow, even on a busy machine.
const THRESHOLD: &str = "--slower-than 1000ms";
const STALL: &str = "sleep:1100";

#[test]
fn a_bad_option_is_named_before_the_program_starts() {
    let cases = [
        ("", "--tool"),
        ("--tool pix", "renderdoc"),
        ("--tool rgp --count 0", "--count"),
        ("--tool rgp --slower-than soon", "--slower-than"),
    ];
    for (options, word) in cases {
        let words = format!("capture {options} -- echo started");
        let Some(output) = gputime_tests::gputime(words.split_whitespace()) else { return };
        assert_eq!((output.status.code(), &*output.stdout), (Some(125), ""), "{output}");
        assert!(output.stderr.contains(word), "{output}");
    }
}
