//! When the chosen frames begin and end.

use std::collections::VecDeque;
use std::time::Duration;

use super::Request;

/// The name of a label or a kernel. A last `*` stands for any text.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Name {
    text: Vec<u8>,
    is_prefix: bool,
}

impl Name {
    pub fn new(pattern: &[u8]) -> Self {
        let prefix = pattern.strip_suffix(b"*");
        Self { text: prefix.unwrap_or(pattern).into(), is_prefix: prefix.is_some() }
    }

    pub fn matches(&self, name: &[u8]) -> bool {
        if self.is_prefix { name.starts_with(&self.text) } else { name == self.text }
    }
}

/// Something that a window waits for.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Trigger {
    /// The frame with this number, counted from 0, has begun.
    Frame(u64),
    /// This long has passed.
    Delay(Duration),
    /// A label of this name opens.
    Label(Name),
    /// A frame has taken longer than this. Frame 0, which includes loading, does not count.
    SlowFrame(Duration),
    /// Only a [`Request`] opens the window.
    Request,
}

/// A window closes at whichever comes first.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Length {
    pub frames: Option<u64>,
    pub time: Option<Duration>,
}

#[derive(Clone, Copy, Debug)]
pub enum Happening<'a> {
    TimePassed,
    FrameEnded,
    LabelOpened(&'a [u8]),
    /// It overrides the triggers and the length.
    Requested(Request),
}

#[derive(Clone, Copy, Debug)]
enum State {
    Waiting(Length),
    Open { end_frame: Option<u64>, end_time: Option<Duration> },
    Closed,
}

/// The chosen part of a run. Times count from any one origin.
#[derive(Clone, Debug)]
pub struct Window {
    triggers: VecDeque<Trigger>,
    state: State,
    frame: u64,
    frame_began: Option<Duration>,
}

impl Window {
    /// It opens when all the triggers have fired, in order.
    pub fn new(triggers: impl IntoIterator<Item = Trigger>, length: Length, now: Duration) -> Self {
        let (triggers, state) = (triggers.into_iter().collect(), State::Waiting(length));
        let mut window = Self { triggers, state, frame: 0, frame_began: None };
        window.note(Happening::TimePassed, now);
        window
    }

    pub fn is_open(&self) -> bool {
        matches!(self.state, State::Open { .. })
    }

    /// Only a request can open it again.
    pub fn is_over(&self) -> bool {
        matches!(self.state, State::Closed)
    }

    /// The frame and the time before which its triggers cannot open it.
    pub fn earliest(&self) -> (u64, Duration) {
        let wait = |(frame, time): (u64, Duration), trigger: &Trigger| match *trigger {
            Trigger::Frame(first) => (frame.max(first), time),
            Trigger::Delay(delay) => (frame, time.max(delay)),
            Trigger::SlowFrame(_) | Trigger::Label(_) => (frame, time),
            Trigger::Request => (u64::MAX, time),
        };
        match self.state {
            State::Waiting(_) => self.triggers.iter().fold((self.frame, Duration::ZERO), wait),
            State::Open { .. } | State::Closed => (u64::MAX, Duration::ZERO),
        }
    }

    pub fn note(&mut self, happening: Happening, now: Duration) {
        let mut took = None;
        match happening {
            Happening::FrameEnded => {
                self.frame += 1;
                took = self.frame_began.replace(now).map(|began| now.saturating_sub(began));
            }
            Happening::Requested(Request::Stop) => self.state = State::Closed,
            Happening::Requested(Request::Endless) => self.open(Length::default(), now),
            Happening::Requested(Request::Frames(frames)) => {
                self.open(Length { frames: Some(frames), time: None }, now);
            }
            Happening::TimePassed | Happening::LabelOpened(_) => {}
        }
        if let State::Waiting(length) = self.state {
            // A length counts from when the delay was over, which may be before we knew.
            let mut opened = now;
            while let Some(trigger) = self.triggers.front() {
                let has_fired = match (trigger, happening) {
                    (&Trigger::Frame(frame), _) => self.frame >= frame,
                    (&Trigger::Delay(delay), _) => now >= delay,
                    (Trigger::Label(name), Happening::LabelOpened(label)) => name.matches(label),
                    (&Trigger::SlowFrame(limit), _) => took > Some(limit),
                    _ => false,
                };
                if !has_fired {
                    return;
                }
                opened = match (trigger, happening) {
                    (&Trigger::Delay(delay), Happening::TimePassed) => delay,
                    _ => now,
                };
                self.triggers.pop_front();
                // That frame came before the next trigger was armed.
                took = None;
            }
            self.open(length, opened);
        }
        if let State::Open { end_frame, end_time } = self.state
            && (end_frame.is_some_and(|end| self.frame >= end)
                || end_time.is_some_and(|end| now >= end))
        {
            self.state = State::Closed;
        }
    }

    fn open(&mut self, length: Length, now: Duration) {
        self.state = State::Open {
            end_frame: length.frames.map(|frames| self.frame.saturating_add(frames)),
            end_time: length.time.map(|time| now.saturating_add(time)),
        };
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const MS: Duration = Duration::from_millis(1);

    /// Frames take 10 ms, but the 20th 50. `during` gives what happens at the start of each.
    fn chosen<'a>(
        triggers: &[Trigger],
        length: Length,
        during: impl Fn(u64) -> Happening<'a>,
    ) -> Vec<u64> {
        let (mut window, mut now) =
            (Window::new(triggers.to_vec(), length, Duration::ZERO), Duration::ZERO);
        let is_chosen = |&frame: &u64| {
            window.note(during(frame), now);
            let is_open = window.is_open();
            now += MS * if [0, 20].contains(&frame) { 50 } else { 10 };
            window.note(Happening::FrameEnded, now);
            is_open
        };
        (0..40).filter(is_chosen).collect()
    }

    fn frames(frames: u64) -> Length {
        Length { frames: Some(frames), time: None }
    }

    #[test]
    fn each_trigger_opens_it_once() {
        let quiet = |_| Happening::TimePassed;
        assert_eq!(chosen(&[Trigger::Frame(15)], frames(23), quiet), Vec::from_iter(15..=37));
        assert_eq!(chosen(&[], frames(2), quiet), [0, 1]);
        assert_eq!(chosen(&[Trigger::SlowFrame(30 * MS)], frames(2), quiet), [21, 22]);
        assert_eq!(
            chosen(&[Trigger::Frame(21), Trigger::SlowFrame(30 * MS)], frames(1), quiet),
            []
        );
        let for_30_ms = Length { frames: None, time: Some(30 * MS) };
        assert_eq!(chosen(&[Trigger::Delay(70 * MS)], for_30_ms, quiet), [3, 4, 5]);
        let labels =
            |frame| Happening::LabelOpened(if frame % 9 == 8 { b"eval 1" } else { b"step" });
        assert_eq!(chosen(&[Trigger::Label(Name::new(b"eval*"))], frames(1), labels), [8]);
    }

    #[test]
    fn requests_override_the_triggers_and_the_length() {
        let requests = |frame| match frame {
            3 => Happening::Requested(Request::Frames(2)),
            30 => Happening::Requested(Request::Endless),
            33 => Happening::Requested(Request::Stop),
            _ => Happening::TimePassed,
        };
        for trigger in [Trigger::Request, Trigger::Frame(10)] {
            assert_eq!(chosen(&[trigger], frames(1), requests), [3, 4, 30, 31, 32]);
        }
    }
}
