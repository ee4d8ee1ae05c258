//! Reads the values of options. Each error says what to give.

use std::ops::Range;
use std::time::Duration;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use gputime_trace::settings::BUDGET_RANGE_PCT;

/// Times are passed on as 64-bit nanoseconds.
const LONGEST: Duration = Duration::from_secs(10 * 365 * 24 * 3600);
const LEAST_KEPT: Duration = Duration::from_millis(100);

pub fn one_of<T: Copy + Send + Sync>(
    all: &'static [T],
    name: fn(T) -> &'static str,
) -> impl TypedValueParser<Value = T> {
    PossibleValuesParser::new(all.iter().map(|&value| name(value))).try_map(move |given| {
        all.iter().copied().find(|&value| name(value) == given).ok_or("unknown")
    })
}

pub fn budget(text: &str) -> Result<f32, String> {
    let (least, most) = BUDGET_RANGE_PCT.into_inner();
    let percent = text.strip_suffix('%').unwrap_or(text).parse().ok();
    percent
        .filter(|percent| BUDGET_RANGE_PCT.contains(percent))
        .ok_or_else(|| format!("give a percentage from {least} to {most}"))
}

pub fn seconds(text: &str) -> Result<f64, &'static str> {
    time(text).map(|time| time.as_secs_f64())
}

pub fn frame(text: &str) -> Result<u64, &'static str> {
    text.parse().map_err(|_| "give a frame's number, from 0")
}

pub fn frame_count(text: &str) -> Result<u64, &'static str> {
    text.parse().ok().filter(|&count| count > 0).ok_or("give a number of frames, 1 or more")
}

pub fn frames(text: &str) -> Result<Range<u64>, &'static str> {
    let number = |text: &str, or| if text.is_empty() { Some(or) } else { text.parse().ok() };
    let range = || {
        let (first, end) = text.split_once("..")?;
        Some(number(first, 0)?..number(end, u64::MAX)?)
    };
    range()
        .filter(|range| !range.is_empty())
        .ok_or("give A..B with A less than B, such as 100..200")
}

/// A bare number is seconds.
pub fn time(text: &str) -> Result<Duration, &'static str> {
    let units = [("us", 1e-6), ("ms", 1e-3), ("s", 1.0), ("m", 60.0), ("h", 3600.0), ("", 1.0)];
    let read = |(unit, seconds): (&str, f64)| {
        Some(text.strip_suffix(unit)?.parse::<f64>().ok()? * seconds)
    };
    let time = units
        .into_iter()
        .find_map(read)
        .and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    time.filter(|&time| time <= LONGEST)
        .ok_or("give a time from 0 to ten years, such as 1.5, 200ms, 10s, 5m or 2h")
}

pub fn length(text: &str) -> Result<Duration, &'static str> {
    Some(time(text)?).filter(|time| !time.is_zero()).ok_or("give a time above 0, such as 10s")
}

pub fn kept_time(text: &str) -> Result<Duration, &'static str> {
    Some(time(text)?)
        .filter(|&time| time >= LEAST_KEPT)
        .ok_or("give a time of 100ms or more, such as 10s")
}

/// A bare number could as well be milliseconds.
pub fn frame_time(text: &str) -> Result<Duration, &'static str> {
    let time = length(text).ok().filter(|_| text.ends_with(char::is_alphabetic));
    time.ok_or("give a time above 0 with its unit, such as 50ms")
}
