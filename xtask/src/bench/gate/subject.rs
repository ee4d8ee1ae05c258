//! The programs that are compared, each with a way to slow one kernel.

use std::ffi::OsString;
use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result};
use gputime_tests::Driver;
use gputime_tests::locate::Tools;

use crate::{setup, shell};

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Program {
    /// ffmpeg's Vulkan filters on lavapipe, with a blur about 20% slower
    Ffmpeg,
    /// CUDA kernels, one of them 5% slower. It needs `nvcc` on the PATH
    Cuda,
}

pub struct Subject {
    /// As it is, and slowed. `$PROGRAM` is its path.
    commands: [String; 2],
    variables: Vec<(&'static str, OsString)>,
    /// The slowed kernel is the largest row with this in its name.
    pub kernel: &'static str,
}

impl Subject {
    pub fn prepare(program: Program, scratch: &Path, may_install: bool) -> Result<Self> {
        match program {
            Program::Ffmpeg => {
                if may_install {
                    setup::software_driver()?;
                    setup::install(Tools::Programs)?;
                }
                let mut variables = Driver::Current.variables().context("lavapipe is missing")?;
                variables.push(("PROGRAM", Tools::Programs.folder().join("bin/ffmpeg").into()));
                Ok(Self { commands: [39, 49].map(blur), variables, kernel: "gblur" })
            }
            Program::Cuda => {
                fs::write(scratch.join("steps.cu"), include_str!("steps.cu"))?;
                let options = ["-O2", "-arch=native", "-o", "steps", "steps.cu"];
                shell::run(Command::new("nvcc").args(options).current_dir(scratch))?;
                let commands = [2000, 2104].map(|rounds| format!("\"$PROGRAM\" {rounds}"));
                let variables = vec![("PROGRAM", scratch.join("steps").into())];
                Ok(Self { commands, variables, kernel: "iterate" })
            }
        }
    }

    pub fn add_to<'a>(&self, compare: &'a mut Command, is_slowed: bool) -> &'a mut Command {
        compare.args([&self.commands[0], &self.commands[usize::from(is_slowed)]]);
        compare.envs(self.variables.iter().cloned())
    }
}

/// 60 pictures are blurred across with that many taps, blurred down and flipped.
fn blur(taps: u32) -> String {
    format!(
        "\"$PROGRAM\" -v error -init_hw_device vulkan -f lavfi -i testsrc2=size=64x64:rate=60:d=1 \
         -vf format=rgba,hwupload,gblur_vulkan=size={taps}:sizeV=5,hflip_vulkan,hwdownload,format=rgba \
         -f null -"
    )
}
