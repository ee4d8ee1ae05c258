//! Options that are refused before the program starts.

use gputime_tests::{Output, gputime};

fn measure(options: &str) -> Option<Output> {
    gputime(["measure", options, "--", "echo", "started"])
}

#[test]
fn a_bad_option_names_itself_and_its_range() {
    let cases: &[(_, &[_])] = &[
        ("start=-1", &["start", "0"]),
        ("start=soon", &["start", "0"]),
        ("count=0", &["count", "1"]),
        ("draw,interval=0", &["interval", "1"]),
        ("batch_size=1023", &["batch_size", "1024", "4194304"]),
        ("batch_size=4194305", &["batch_size", "1024", "4194304"]),
        ("header=oldest", &["header", "newest"]),
        ("shader,frame", &["shader", "frame"]),
        ("drow", &["drow", "draw"]),
        ("file=/no/such/folder/rows.csv", &["/no/such/folder/rows.csv"]),
        ("control=/no/such/folder/fifo", &["/no/such/folder/fifo"]),
    ];
    for (options, words) in cases {
        let Some(output) = measure(options) else { return };
        assert_eq!((output.status.code(), &*output.stdout), (Some(125), ""), "{options}: {output}");
        assert!(words.iter().all(|word| output.stderr.contains(word)), "{options}: {output}");
    }
}

#[test]
fn the_ends_of_each_range_are_accepted() {
    let least = "start=0,count=1,interval=1,batch_size=1024,buffer_size=1024";
    for options in [least, "batch_size=4194304,buffer_size=1048576"] {
        let Some(output) = measure(options) else { return };
        assert!(!output.stderr.contains("buffer_size"), "{output}");
        assert_eq!(output.expect_success().stdout, "started\n");
    }
}

#[test]
fn a_buffer_size_out_of_range_only_warns() {
    for options in ["buffer_size=1023", "buffer_size=1048577"] {
        let Some(output) = measure(options) else { return };
        assert!(["buffer_size", "1024", "1048576"].iter().all(|it| output.stderr.contains(it)));
        assert_eq!(output.expect_success().stdout, "started\n");
    }
}
