//! The arguments of `gputime view`.

use std::path::PathBuf;

use clap::Args;

use super::Window;

#[derive(Args)]
pub struct ViewArgs {
    /// Trace folders, or files from them
    #[arg(required = true, value_name = "TRACE")]
    pub traces: Vec<PathBuf>,
    /// The page to create, which is then not opened [default: a fresh name after the trace's]
    #[arg(short, long, value_name = "PAGE.html")]
    pub output: Option<PathBuf>,
    /// Replace PAGE.html
    #[arg(long, requires = "output")]
    pub force: bool,
    #[command(flatten)]
    pub window: Window,
}
