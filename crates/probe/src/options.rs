//! What the command line asked for, through the environment.

use std::env;
use std::str::FromStr;
use std::time::Duration;

use gputime_measure::capture::{Length, Name, Tool, Trigger};
use gputime_measure::sync::Lazy;
use gputime_trace::{Api, Mode, Nanos, Topic, settings};

use crate::rows::Rules;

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

pub fn is_set(name: &str) -> bool {
    env::var_os(name).is_some()
}

pub fn wants_shader_statistics() -> bool {
    is_set(settings::SHADER_STATS)
}

/// It is read once, since hooks that were installed for it cannot be taken back.
pub fn wants_bindings() -> bool {
    static WANTED: Lazy<bool> = Lazy::new(|| is_set(settings::BINDINGS) && tool().is_none());
    *WANTED
}

pub fn wants_stacks() -> bool {
    !is_set(settings::NO_STACKS) && !is_set(settings::MEASURE) && tool().is_none()
}

pub fn time(name: &str) -> Option<Duration> {
    number(name).map(Duration::from_nanos)
}

pub fn tool() -> Option<Tool> {
    let name = env::var(settings::TOOL).ok()?;
    Tool::ALL.iter().copied().find(|tool| tool.name() == name)
}

fn name(variable: &str) -> Option<Name> {
    env::var_os(variable).map(|pattern| Name::new(pattern.as_encoded_bytes()))
}

/// What must happen before anything is recorded or captured.
pub fn triggers() -> Vec<Trigger> {
    let all = [
        number(settings::START).map(Trigger::Frame),
        time(settings::DELAY).map(Trigger::Delay),
        name(settings::LABEL).map(Trigger::Label),
        tool().and(time(settings::SLOWER_THAN)).map(Trigger::SlowFrame),
    ];
    all.into_iter().flatten().collect()
}

pub fn length() -> Length {
    Length { frames: number(settings::COUNT), time: time(settings::DURATION) }
}

/// What readers should know of the limits on recording.
pub fn limits() -> impl Iterator<Item = Topic> {
    let (start, Length { frames, time: duration }) = (number(settings::START), length());
    let nanos = |time: Duration| Nanos(time.as_nanos() as u64);
    let (delay, duration) = (time(settings::DELAY).map(nanos), duration.map(nanos));
    let window =
        start.or(frames).map(|_| Topic::Window { start: start.unwrap_or(0), count: frames });
    let period =
        delay.or(duration).map(|_| Topic::Period { delay: delay.unwrap_or_default(), duration });
    window.into_iter().chain(period)
}

/// When upload-compute-readback cycles are frames.
#[derive(Clone, Copy, PartialEq)]
pub enum Cycles {
    Never,
    WithoutOtherFrames,
    Always,
}

pub fn cycles() -> Cycles {
    match env::var(settings::FRAME_CYCLE).as_deref() {
        Ok("always") => Cycles::Always,
        Ok("auto") => Cycles::WithoutOtherFrames,
        _ => Cycles::Never,
    }
}

/// How everything is timed where it is not sampled, if that can happen.
pub fn row_rules() -> Option<Rules> {
    let mode = match mode() {
        _ if tool().is_some() => return None,
        Mode::Sample => takes_closeups().then_some(Mode::Command)?,
        mode => mode,
    };
    let on_host = env::var(settings::MEASURE).is_ok_and(|clock| clock == "cpu");
    Some(Rules { mode, interval: number(settings::INTERVAL).unwrap_or(1).max(1), on_host })
}

/// Whether requests open exhaustive windows in a sampled run. Otherwise they start recording.
pub fn takes_closeups() -> bool {
    (is_set(settings::CONTROL) || is_set(settings::PROFILER_API))
        && !is_set(settings::MEASURE)
        && tool().is_none()
}

/// The name of what ends a frame, and of the label that sets off a capture.
pub struct FrameMarker {
    name: Name,
    trigger: Option<Name>,
}

impl FrameMarker {
    pub fn get() -> Option<Self> {
        Some(Self { name: name(settings::FRAME_MARKER)?, trigger: name(settings::LABEL) })
    }

    pub fn matches(&self, name: &[u8]) -> bool {
        self.name.matches(name)
    }

    pub fn is_trigger(&self, name: &[u8]) -> bool {
        self.trigger.as_ref().is_some_and(|trigger| trigger.matches(name))
    }

    pub fn matches_kernel(&self, symbol: &[u8]) -> bool {
        self.matches(symbol) || name_path(symbol).last().is_some_and(|name| self.matches(name))
    }
}

/// The namespaces and bare name in a mangled one: the counted names with which it starts.
pub fn name_path(symbol: &[u8]) -> Vec<&[u8]> {
    let read = || {
        let rest = symbol.strip_prefix(b"_Z")?;
        let (mut rest, nested) = rest.strip_prefix(b"N").map_or((rest, false), |rest| (rest, true));
        let mut path = Vec::new();
        while nested || path.is_empty() {
            // This marks a static function.
            rest = rest.strip_prefix(b"L").unwrap_or(rest);
            let digits = rest.iter().take_while(|byte| byte.is_ascii_digit()).count();
            let Ok(length) = str::from_utf8(&rest[..digits]).ok()?.parse() else { break };
            let (name, after) = rest[digits..].split_at_checked(length)?;
            path.push(name);
            rest = after;
        }
        Some(path)
    };
    read().unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_kernel_goes_by_its_own_name_and_not_by_its_arguments_or_namespace() {
        let matches = |name: &str, symbol: &str| {
            FrameMarker { name: Name::new(name.as_bytes()), trigger: None }
                .matches_kernel(symbol.as_bytes())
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
