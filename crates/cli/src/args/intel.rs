//! The value of INTEL_MEASURE: a mode and options, with commas between.

use std::ops::RangeInclusive;
use std::path::PathBuf;
use std::str::FromStr;

use gputime_analysis::intel::{Header, Layout};
use gputime_trace::Mode;

pub const HELP: &str = "\
OPTIONS are one mode and any of the rest, with commas between:
  draw, rt, shader, batch, frame  what starts a row [default: draw]
  file=PATH                       overwritten; - is standard output [default: standard error]
  start=FRAME, count=FRAMES       the frames to measure [default: all]
  control=FIFO                    measure what it asks for: N frames, -1 for no end, 0 to stop
  interval=N                      merge this many rows into one
  header=classic|newest           the 19 columns, or Mesa's newest [default: classic]
  cpu                             give the host's time at recording, and time nothing
  nogl                            leave OpenGL alone
  batch_size=N, buffer_size=N     accepted; no row is dropped for want of room";

const MODES: [(&str, Mode); 5] = [
    ("draw", Mode::Command),
    ("rt", Mode::Pass),
    ("shader", Mode::Shader),
    ("batch", Mode::Submit),
    ("frame", Mode::Frame),
];

const BATCH_SIZES: RangeInclusive<u64> = 1024..=4_194_304;
const BUFFER_SIZES: RangeInclusive<u64> = 1024..=1_048_576;
const MOST: u64 = u32::MAX as u64;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct IntelOptions {
    pub mode: Option<Mode>,
    pub file: Option<PathBuf>,
    pub start: Option<u64>,
    pub count: Option<u64>,
    interval: Option<u32>,
    pub control: Option<PathBuf>,
    pub cpu: bool,
    pub nogl: bool,
    header: Option<Header>,
    pub warning: Option<String>,
}

impl IntelOptions {
    pub fn layout(&self) -> Layout {
        let (start, header) = (self.start.unwrap_or(0), self.header.unwrap_or(Header::Classic));
        Layout {
            header: if self.cpu { Header::Cpu } else { header },
            interval: self.interval.unwrap_or(1),
            frames: start..self.count.map_or(u64::MAX, |count| start + count),
            skips_gl: self.nogl,
        }
    }

    fn set(&mut self, name: &str, value: Option<&str>) -> Result<(), String> {
        let number = |range: RangeInclusive<u64>| {
            let number =
                value.and_then(|value| value.parse().ok()).filter(|number| range.contains(number));
            number.ok_or_else(|| {
                format!("{name}= takes a whole number from {} to {}", range.start(), range.end())
            })
        };
        let path = || {
            value
                .filter(|path| !path.is_empty())
                .map(PathBuf::from)
                .ok_or(format!("{name}= takes a path"))
        };
        let mode = MODES.iter().find(|(known, _)| *known == name).map(|&(_, mode)| mode);
        let mode = mode.or(Mode::from_name(name).filter(|&mode| mode != Mode::Sample));
        match (name, value) {
            ("", None) => {}
            (_, None) if mode.is_some() => {
                if self.mode.is_some() && self.mode != mode {
                    return Err(format!(
                        "{name} is a second mode; give one of draw, rt, shader, batch and frame"
                    ));
                }
                self.mode = mode;
            }
            ("cpu", None) => self.cpu = true,
            ("nogl", None) => self.nogl = true,
            ("file", _) => self.file = Some(path()?),
            ("control", _) => self.control = Some(path()?),
            ("start", _) => self.start = Some(number(0..=MOST)?),
            ("count", _) => self.count = Some(number(1..=MOST)?),
            ("interval", _) => self.interval = Some(number(1..=MOST)? as u32),
            ("batch_size", _) => drop(number(BATCH_SIZES)?),
            ("buffer_size", _) => self.warning = number(BUFFER_SIZES).err(),
            ("header", Some("classic")) => self.header = Some(Header::Classic),
            ("header", Some("newest")) => self.header = Some(Header::Newest),
            ("header", _) => return Err("header= takes classic or newest".into()),
            ("cpu" | "nogl", _) => return Err(format!("{name} takes no value")),
            _ if mode.is_some() => return Err(format!("{name} takes no value")),
            _ => {
                return Err(format!(
                    "{name:?} is none of draw, rt, shader, batch, frame, file=, start=, count=, interval=, \
                     control=, batch_size=, buffer_size=, header=, cpu and nogl"
                ));
            }
        }
        Ok(())
    }
}

impl FromStr for IntelOptions {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let mut options = Self::default();
        for item in text.split(',') {
            let (name, value) = item
                .split_once('=')
                .map_or((item, None), |(name, value)| (name, Some(value.trim())));
            options.set(name.trim(), value)?;
        }
        Ok(options)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn words_in_a_path_are_not_options() {
        let options: IntelOptions =
            " rt , file=/cpu/nogl/frame=1.csv,,start=15,count=23".parse().unwrap();
        assert_eq!((options.mode, options.cpu, options.nogl), (Some(Mode::Pass), false, false));
        assert_eq!(options.file, Some("/cpu/nogl/frame=1.csv".into()));
        assert_eq!(options.layout().frames, 15..38);
    }
}
