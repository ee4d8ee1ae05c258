//! `gputime capture`.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};
use gputime_analysis::Remarks;
use gputime_measure::capture::Tool;
use gputime_trace::{Api, Topic};

use crate::args::{CaptureArgs, Purpose, Settings};
use crate::child;
use crate::follow::{Follower, scratch_trace};
use crate::launch::{Launch, why_no_frames};
use crate::print::{self, shell_word};

pub fn run(args: &CaptureArgs) -> Result<ExitCode> {
    let is_renderdoc = args.tool == Tool::RenderDoc;
    ensure!(
        is_renderdoc || args.output.is_none(),
        "-o is for --tool renderdoc; the other tools name their own files"
    );
    let prefix = is_renderdoc.then(|| claim_prefix(args.output.as_deref())).transpose()?;
    let (trace, settings) = (scratch_trace()?, settings(args, prefix.clone())?);
    let ending = match Launch::new(&args.command, trace.path(), &settings)?.run(|| ()) {
        Ok(ending) => ending,
        Err(status) => return Ok(status),
    };
    let mut follower = Follower::new(trace.path());
    follower.poll(true, || (), |(), _| Ok(()))?;
    let remarks = follower.remarks;
    drop(trace);
    let warnings = remarks.warnings();
    warnings.iter().for_each(|warning| print::tell(warning));
    match (remarks.count(&Topic::Captures), args.tool) {
        (0, _) if warnings.is_empty() || remarks.is_cut_short => {
            print::tell(&format!("nothing was captured: {}", why_not(args, &settings, &remarks)))
        }
        (0, _) => {}
        (frames, Tool::Rgp) => print::tell(&format!("frames marked for RGP: {frames}")),
        (times, Tool::Nsight) => print::tell(&format!(
            "calls of cuProfilerStart: {times}; they reach `ncu --profile-from-start off` and \
             `nsys profile --capture-range=cudaProfilerApi`"
        )),
        (_, Tool::RenderDoc) => {
            let files = prefix.iter().flat_map(|prefix| captures(prefix).unwrap_or_default());
            files.for_each(|file| print::tell(&format!("RenderDoc wrote {}", shell_word(file))));
        }
    }
    Ok(child::end_like(ending.status))
}

fn why_not(args: &CaptureArgs, settings: &Settings, remarks: &Remarks) -> String {
    match (&args.label, args.slower_than, remarks.count(&Topic::SkippedFrames)) {
        (Some(label), ..) if remarks.has_work() => format!(
            "no label named {} opened in time; a last * stands for any text",
            shell_word(label)
        ),
        (_, Some(limit), frames @ 1..) => {
            format!("of {frames} frames, none that work followed was slower than {limit:?}")
        }
        _ if !remarks.has_work() && args.tool == Tool::RenderDoc && args.program.api.is_empty() => {
            "the program did no Vulkan work; for OpenGL, add --api gl".into()
        }
        _ => why_no_frames(remarks, settings),
    }
}

fn settings(args: &CaptureArgs, output: Option<PathBuf>) -> Result<Settings> {
    let (mut program, tool) = (args.program.clone(), args.tool);
    let suitable: &[Api] = match tool {
        Tool::Rgp => &[Api::Vulkan],
        Tool::RenderDoc => &[Api::Vulkan, Api::Gl],
        Tool::Nsight => &[Api::Cuda],
    };
    let names: Vec<_> = suitable.iter().map(|api| api.name()).collect();
    ensure!(
        program.api.iter().all(|api| suitable.contains(api)),
        "--tool {} takes only --api {}",
        tool.name(),
        names.join(" or ")
    );
    if program.api.is_empty() {
        program.api.push(suitable[0]);
    }
    program.frame_marker = program.frame_marker.or(args.label.clone());
    let has_trigger = args.start.is_some() || args.label.is_some() || args.slower_than.is_some();
    Ok(Settings {
        start: args.start,
        // RGP chooses among the frames that it is told of.
        count: args.count.or((has_trigger || tool != Tool::Rgp).then_some(1)),
        slower_than: args.slower_than,
        control: args.control.clone(),
        purpose: Purpose::Capture { tool, label: args.label.clone(), output },
        ..Settings::of(program)
    })
}

/// The files that RenderDoc has written under a prefix.
fn captures(prefix: &Path) -> std::io::Result<Vec<PathBuf>> {
    let start = [prefix.as_os_str().as_encoded_bytes(), b"_"].concat();
    let paths = fs::read_dir(prefix.with_file_name(""))?.flatten().map(|entry| entry.path());
    let is_capture = |path: &PathBuf| {
        path.as_os_str().as_encoded_bytes().starts_with(&start)
            && path.extension() == Some("rdc".as_ref())
    };
    let mut paths: Vec<_> = paths.filter(is_capture).collect();
    paths.sort();
    Ok(paths)
}

/// RenderDoc would overwrite the captures of an earlier run.
fn claim_prefix(given: Option<&Path>) -> Result<PathBuf> {
    let in_folder =
        |given: &Path| if given.is_dir() { given.join("capture") } else { given.into() };
    let fresh = (1..)
        .map(|number| if number == 1 { "capture".into() } else { format!("capture-{number}") });
    for prefix in given.map(in_folder).into_iter().chain(fresh.map(PathBuf::from)) {
        let prefix = std::path::absolute(prefix)?;
        let cannot_write = || {
            format!("cannot write captures to {} (name a writable place with -o)", prefix.display())
        };
        tempfile::tempfile_in(prefix.with_file_name("")).with_context(cannot_write)?;
        match captures(&prefix).with_context(cannot_write)?.first() {
            None => return Ok(prefix),
            Some(old) => {
                ensure!(given.is_none(), "{} already exists; choose another prefix", old.display())
            }
        }
    }
    unreachable!("the names never run out")
}
