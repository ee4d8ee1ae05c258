//! The one place that decides when a row starts.

use std::mem;

use gputime_trace::{EventType, Mode};

use super::{Event, Rules};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Start {
    Row,
    /// It would start a row, and the interval merges that into the open one.
    Merged,
    Within,
}

#[derive(Clone, Copy, PartialEq)]
enum Work {
    Compute,
    /// It runs other shaders of the program's.
    Graphics,
    Transfer,
}

/// For one batch, or one secondary command buffer.
pub struct Splitter {
    rules: Rules,
    /// The last event's work and shaders, unless it was before a break.
    last: Option<(Work, u64)>,
    pass_has_begun: bool,
    starts_in_row: u32,
}

impl Splitter {
    pub fn new(rules: Rules) -> Self {
        Self { rules, last: None, pass_has_begun: false, starts_in_row: 0 }
    }

    pub fn begin_pass(&mut self) {
        self.pass_has_begun = true;
    }

    /// For the end of a batch, and for a secondary command buffer, which has rows of its own.
    pub fn close_row(&mut self) {
        self.last = None;
    }

    /// Whether no event can start a row until a pass or the batch ends.
    pub fn is_settled(&self, in_pass: bool) -> bool {
        matches!(self.rules.mode, Mode::Submit | Mode::Frame)
            || self.rules.mode == Mode::Pass && in_pass
    }

    pub fn next(&mut self, event: &Event) -> Start {
        use EventType::*;
        let work = match event.kind {
            Copy | Blit | ColorClear | DepthClear | Build | DecodeVideo | EncodeVideo | Other => {
                Work::Transfer
            }
            Compute | ComputeIndirect | TraceRays | TraceRaysIndirect | Graph => Work::Compute,
            Generated if !event.in_pass => Work::Compute,
            _ => Work::Graphics,
        };
        let (shaders, new_pass) = (event.program.shaders_key, mem::take(&mut self.pass_has_begun));
        let last = self.last.replace((work, shaders));
        let (starts, stops_merging) = match (self.rules.mode, last) {
            (_, None) => (true, true),
            (Mode::Submit | Mode::Frame, _) => (false, false),
            (Mode::Command | Mode::Sample, _) => (true, false),
            (Mode::Shader, Some((_, before))) => {
                (new_pass || work == Work::Transfer || shaders != before, new_pass)
            }
            (Mode::Pass, Some((before, _))) => {
                let switches =
                    if before == Work::Compute { event.in_pass } else { work == Work::Compute };
                (new_pass || switches, new_pass)
            }
        };
        if !starts {
            return Start::Within;
        }
        let merges = !stops_merging && self.starts_in_row < self.rules.interval;
        self.starts_in_row = if merges { self.starts_in_row + 1 } else { 1 };
        if merges { Start::Merged } else { Start::Row }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::catalog::{Catalog, Identity};

    /// Letters are draws (a, b), dispatches (x, y) and copies (c). `(` begins a pass, and `|` is a
    /// secondary. The result has a capital at each row, and `+` for a merged start.
    fn split(mode: Mode, interval: u32, script: &str) -> String {
        let (catalog, mut splitter) =
            (Catalog::new(), Splitter::new(Rules { mode, interval, on_host: false }));
        let step = |letter: char| {
            let kind = match letter {
                '(' => return (splitter.begin_pass(), letter).1,
                '|' => return (splitter.close_row(), letter).1,
                'a' | 'b' => EventType::Draw,
                'x' | 'y' => EventType::Compute,
                _ => EventType::Copy,
            };
            let program = catalog.acquire(&Identity::named(&letter.to_string()));
            match splitter.next(&Event {
                kind,
                count: 1,
                program,
                in_pass: kind == EventType::Draw,
            }) {
                Start::Row => letter.to_ascii_uppercase(),
                Start::Merged => '+',
                Start::Within => letter,
            }
        };
        script.chars().map(step).collect()
    }

    #[test]
    fn rows_start_where_each_mode_says() {
        let script = "ccxxy(aab(bcxcy|yy";
        for (mode, interval, rows) in [
            (Mode::Command, 1, "CCXXY(AAB(BCXCY|YY"),
            (Mode::Command, 3, "C++X+(+A+(+C++Y|Y+"),
            (Mode::Shader, 1, "CCXxY(AaB(BCXCY|Yy"),
            (Mode::Shader, 3, "C++xY(Aa+(B++C+|Yy"),
            (Mode::Pass, 1, "CcXxy(Aab(BcXcY|Yy"),
            (Mode::Pass, 2, "Cc+xy(Aab(Bc+cY|Yy"),
            (Mode::Submit, 1, "Ccxxy(aab(bcxcy|Yy"),
        ] {
            assert_eq!(split(mode, interval, script), rows, "{mode:?} {interval}");
        }
    }
}
