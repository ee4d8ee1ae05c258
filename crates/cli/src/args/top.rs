//! The arguments of `gputime top`.

use std::ffi::OsString;
use std::net::{Ipv4Addr, SocketAddr, ToSocketAddrs};
use std::path::PathBuf;

use clap::{Arg, Args, Command, Id};
use gputime_analysis::{Dimension, Filter};

use super::ProbeArgs;
use super::values::one_of;

const KEYS: &[Dimension] = &[
    Dimension::Name,
    Dimension::Kind,
    Dimension::Size,
    Dimension::Label,
    Dimension::Pass,
    Dimension::Queue,
    Dimension::Process,
    Dimension::Rank,
];

#[derive(Args)]
#[command(
    override_usage = "gputime top [OPTIONS] -- PROGRAM ARG...\n       gputime top [OPTIONS] TRACE"
)]
#[command(mut_arg("output", |arg| arg.help("Keep the program's trace, in this folder")))]
#[command(mut_arg("join", |arg| arg.hide(true)))]
pub struct TopArgs {
    /// A trace folder that something else is writing, or a file from it
    #[arg(value_name = "TRACE", required_unless_present = "command")]
    #[arg(conflicts_with = "command", conflicts_with_all = recording_options())]
    pub trace: Option<PathBuf>,
    /// Group rows by these keys at first
    #[arg(long, value_name = "KEY,...", value_delimiter = ',', default_value = "name")]
    #[arg(value_parser = one_of(KEYS, Dimension::name))]
    pub by: Vec<Dimension>,
    /// At first, show only rows whose name matches this regular expression; also their label path or
    /// pass, if --by has that
    #[arg(long, value_name = "PATTERN")]
    pub filter: Option<Filter>,
    /// Serve the figures at http://ADDRESS/metrics: a port on loopback, or HOST:PORT
    #[arg(long, value_name = "ADDRESS", value_parser = address)]
    pub prometheus: Option<SocketAddr>,
    #[command(flatten, next_help_heading = "Options for a PROGRAM")]
    pub probe: ProbeArgs,
    /// The program and its arguments
    #[arg(last = true, value_name = "PROGRAM", help_heading = "Arguments")]
    pub command: Vec<OsString>,
}

fn recording_options() -> Vec<Id> {
    ProbeArgs::augment_args(Command::new("")).get_arguments().map(Arg::get_id).cloned().collect()
}

fn address(text: &str) -> Result<SocketAddr, &'static str> {
    match text.strip_prefix(':').unwrap_or(text).parse::<u16>() {
        Ok(port) => Some((Ipv4Addr::LOCALHOST, port).into()),
        Err(_) => text.to_socket_addrs().ok().and_then(|mut found| found.next()),
    }
    .ok_or("give a port, such as 9400, or HOST:PORT, such as 0.0.0.0:9400 for every interface")
}
