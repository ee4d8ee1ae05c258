//! Where the page goes, and what opens it.

use std::fs::{self, Permissions};
use std::os::unix::fs::{FileTypeExt, PermissionsExt, symlink};
use std::process::Command;

use gputime_tests::{Output, Running, locate, wait_until};
use tempfile::TempDir;

use crate::handmade::Handmade;

/// It holds `run.gputime`, and a browser that only notes what it was asked to open.
struct Folder(TempDir);

impl Folder {
    fn new() -> Option<Self> {
        locate::built("gputime")?;
        let folder = TempDir::new().unwrap();
        let [trace, browser] = ["run.gputime", "browser"].map(|name| folder.path().join(name));
        fs::create_dir(&trace).unwrap();
        let mut process = Handmade::of_rank(&trace, 0);
        let kernel = process.kernel("blur", &[]);
        process.run(kernel, 0, 5000);
        process.end();
        fs::write(folder.path().join("text"), "#!/bin/sh\necho \"$1\" >> opened\n").unwrap();
        // Another test's fork could hold the file open for writing, which would stop it running.
        let mut copy = Command::new("cp");
        Running::start(copy.arg(folder.path().join("text")).arg(&browser)).finish();
        fs::set_permissions(browser, Permissions::from_mode(0o755)).unwrap();
        Some(Self(folder))
    }

    fn view(&self, browser: &str, words: &str) -> Output {
        let mut command = Command::new(locate::built("gputime").unwrap());
        command.current_dir(&self.0).env("BROWSER", self.0.path().join(browser));
        Running::start(command.arg("view").args(words.split(' '))).finish()
    }

    fn read(&self, name: &str) -> String {
        fs::read_to_string(self.0.path().join(name)).unwrap_or_default()
    }
}

#[test]
fn without_a_name_it_opens_a_fresh_page() {
    let Some(folder) = Folder::new() else { return };
    fs::write(folder.0.path().join("run.html"), "mine").unwrap();
    let output = folder.view("browser", "run.gputime").expect_success();
    assert_eq!(output.stderr, "gputime: wrote run-2.html\n");
    assert!(wait_until(|| folder.read("opened").ends_with("/run-2.html\n")));
    assert!(folder.read("run-2.html").starts_with("<!doctype html>"));
    assert_eq!(folder.read("run.html"), "mine");
}

#[test]
fn with_no_browser_the_page_is_kept() {
    let Some(folder) = Folder::new() else { return };
    let output = folder.view("absent", "run.gputime").expect_success();
    assert!(output.stderr.contains("open run.html yourself"), "{output}");
    assert!(folder.read("run.html").starts_with("<!doctype html>"));
}

#[test]
fn a_named_page_is_not_opened_and_replaces_nothing_unasked() {
    let Some(folder) = Folder::new() else { return };
    let refused = folder.view("browser", "run.gputime -o text");
    assert!(refused.status.code() == Some(2) && refused.stderr.contains("--force"), "{refused}");
    assert!(folder.read("text").starts_with("#!"));
    folder.view("browser", "run.gputime -o text --force").expect_success();
    assert!(folder.read("text").starts_with("<!doctype html>"));
    assert_eq!(folder.read("opened"), "");
}

#[test]
fn a_pipe_or_a_link_is_written_through_and_stays() {
    let Some(folder) = Folder::new() else { return };
    let [pipe, link] = ["pipe", "link"].map(|name| folder.0.path().join(name));
    Running::start(Command::new("mkfifo").arg(&pipe)).finish().expect_success();
    for words in ["run.gputime -o pipe", "run.gputime -o pipe --force"] {
        let reader = Running::start(Command::new("cat").arg(&pipe));
        folder.view("browser", words).expect_success();
        assert!(reader.finish().stdout.starts_with("<!doctype html>"));
        assert!(fs::metadata(&pipe).unwrap().file_type().is_fifo());
    }
    let part = fs::read_dir(folder.0.path().join("run.gputime")).unwrap().next().unwrap().unwrap();
    let words = format!("run.gputime --force -o run.gputime/{}", part.file_name().display());
    assert!(folder.view("browser", &words).stderr.contains("is part of a trace"));
    symlink("text", &link).unwrap();
    folder.view("browser", "run.gputime -o link --force").expect_success();
    assert!(link.is_symlink() && folder.read("text").starts_with("<!doctype html>"));
}

#[test]
fn mistakes_are_named_and_leave_no_file() {
    let Some(folder) = Folder::new() else { return };
    for (words, message) in [
        ("absent.gputime", "cannot read absent.gputime"),
        ("text", "cannot read text"),
        ("run.gputime -o run.gputime --force", "is not a file"),
        ("run.gputime --from 9", "no GPU work lies in that window"),
        ("run.gputime -o absent/page.html", "cannot write absent/page.html"),
    ] {
        let output = folder.view("browser", words);
        assert!(output.status.code() == Some(2) && output.stderr.contains(message), "{output}");
    }
    assert_eq!(folder.0.path().read_dir().unwrap().count(), 3);
}
