//! What the command line asked for, through the environment.

use std::env;
use std::ops::Range;
use std::str::FromStr;

use gputime_trace::{Api, Mode, settings};

fn number<T: FromStr>(name: &str) -> Option<T> {
    env::var(name).ok()?.parse().ok()
}

pub fn records(api: Api) -> bool {
    let chosen = |list: String| list.split(',').any(|name| name == api.name());
    env::var_os(settings::TRACE).is_some()
        && env::var_os(settings::DISABLE).is_none()
        && env::var(settings::APIS).ok().is_none_or(chosen)
}

/// For tests: makes a driver take the paths that are meant for others.
pub fn test_assumes(what: &str) -> bool {
    env::var("GPUTIME_TEST_ASSUME").is_ok_and(|list| list.contains(what))
}

pub fn mode() -> Mode {
    env::var(settings::MODE).ok().and_then(|mode| Mode::from_name(&mode)).unwrap_or(Mode::Sample)
}

pub fn budget_pct() -> f32 {
    let budget = number(settings::BUDGET).filter(|pct| settings::BUDGET_RANGE_PCT.contains(pct));
    budget.unwrap_or(settings::DEFAULT_BUDGET_PCT)
}

pub fn wants_shader_statistics() -> bool {
    env::var_os(settings::SHADER_STATS).is_some()
}

pub const ALL_FRAMES: Range<u64> = 0..u64::MAX;

/// The frames to record.
pub fn window() -> Range<u64> {
    let start = number(settings::START).unwrap_or(0);
    start..number(settings::COUNT).map_or(u64::MAX, |count: u64| count.saturating_add(start))
}

/// The name of what ends a frame.
pub struct FrameMarker {
    text: Vec<u8>,
    is_prefix: bool,
}

impl FrameMarker {
    pub fn get() -> Option<Self> {
        env::var_os(settings::FRAME_MARKER).map(|name| Self::new(name.as_encoded_bytes()))
    }

    fn new(name: &[u8]) -> Self {
        let prefix = name.strip_suffix(b"*");
        Self { text: prefix.unwrap_or(name).into(), is_prefix: prefix.is_some() }
    }

    pub fn matches(&self, name: &[u8]) -> bool {
        if self.is_prefix { name.starts_with(&self.text) } else { name == self.text }
    }

    pub fn matches_kernel(&self, symbol: &[u8]) -> bool {
        self.matches(symbol) || identifier(symbol).is_some_and(|name| self.matches(name))
    }
}

/// The bare name in a mangled one: the last of the counted names with which it starts.
fn identifier(symbol: &[u8]) -> Option<&[u8]> {
    let rest = symbol.strip_prefix(b"_Z")?;
    let (mut rest, nested) = rest.strip_prefix(b"N").map_or((rest, false), |rest| (rest, true));
    let mut last = None;
    while nested || last.is_none() {
        // This marks a static function.
        rest = rest.strip_prefix(b"L").unwrap_or(rest);
        let digits = rest.iter().take_while(|byte| byte.is_ascii_digit()).count();
        let Ok(length) = str::from_utf8(&rest[..digits]).ok()?.parse() else { break };
        let (name, after) = rest[digits..].split_at_checked(length)?;
        (last, rest) = (Some(name), after);
    }
    last
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_kernel_goes_by_its_own_name_and_not_by_its_arguments_or_namespace() {
        let matches = |name: &str, symbol: &str| {
            FrameMarker::new(name.as_bytes()).matches_kernel(symbol.as_bytes())
        };
        for symbol in
            ["step", "_Z4stepPf", "_ZL4step4Grid", "_ZN3sim4stepIfEEvPT_", "_ZN1aL4stepEv"]
        {
            assert!(matches("step", symbol) && matches("st*", symbol), "{symbol}");
        }
        for symbol in ["steps", "_Z5stepsPf", "_Z3run4step", "_ZN4step3runEv", "_Z9step", "_Z"] {
            assert!(!matches("step", symbol), "{symbol}");
        }
    }
}
