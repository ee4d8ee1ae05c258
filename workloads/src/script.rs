//! Scripts: programs that a test spells out on the command line, as words like `a:3` and `submit`.
//! `tests/script/mod.rs` lists the words.

use std::fs::File;
use std::io::Write;
use std::os::unix::fs::OpenOptionsExt;
use std::sync::LazyLock;
use std::time::{Duration, Instant};
use std::{env, process, thread};

use anyhow::{Result, bail};

pub static START: LazyLock<Instant> = LazyLock::new(Instant::now);

#[derive(Clone, Copy)]
pub struct Word<'a> {
    pub verb: &'a str,
    pub text: &'a str,
}

impl<'a> Word<'a> {
    pub fn new(word: &'a str) -> Self {
        let (verb, text) = word.split_once(':').unwrap_or((word, "1"));
        Self { verb, text }
    }

    pub fn number(self) -> Result<u32> {
        Ok(self.text.parse()?)
    }

    /// For the words that need no GPU.
    pub fn run_on_host(self) -> Result<()> {
        let time = || self.number().map(|number| Duration::from_millis(number.into()));
        match self.verb {
            "sleep" => thread::sleep(time()?),
            "until" => thread::sleep(time()?.saturating_sub(START.elapsed())),
            "by" if START.elapsed() > time()? => println!("late"),
            "by" => {}
            "tell" => {
                let mut options = File::options();
                options.write(true).custom_flags(libc::O_NONBLOCK);
                // A bare run has no FIFO.
                if let Ok(mut fifo) = options.open(env::var("SCRIPT_FIFO")?) {
                    fifo.write_all(format!("{}\n", self.text).as_bytes())?;
                }
            }
            "exit" => process::exit(0),
            "abort" => process::abort(),
            "kill" => _ = unsafe { libc::raise(libc::SIGKILL) },
            other => bail!("a script cannot {other}"),
        }
        Ok(())
    }
}
