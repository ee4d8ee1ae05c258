//! `gputime completions` and `gputime man-pages`, from the definitions of the command line.

use std::io::Write;
use std::path::Path;

use anyhow::Result;
use clap::CommandFactory;
use clap_complete::Shell;

use crate::args::Cli;
use crate::output;

pub fn completions(shell: Shell, out: &mut dyn Write) -> Result<()> {
    // The generator would panic if it could not write.
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Cli::command(), "gputime", &mut script);
    Ok(out.write_all(&script)?)
}

pub fn man_pages(folder: &Path) -> Result<()> {
    output::create_folder(
        folder,
        false,
        |_| false,
        |made| Ok(clap_mangen::generate_to(Cli::command(), made)?),
    )
}
