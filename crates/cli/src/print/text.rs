//! Numbers and users' text, made fit for a terminal.

use std::ffi::OsStr;
use std::io::{self, Write};

use terminal_size::{Width, terminal_size_of};
use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

/// Where no terminal says how many columns there are.
const DEFAULT_WIDTH: usize = 120;
/// Sentences are wrapped within this range, however wide the terminal.
const PROSE_WIDTHS: [usize; 2] = [40, 100];
const HEADING_WIDTH: usize = 10;
const TIME_UNITS: [&str; 4] = ["ns", "µs", "ms", "s"];
const NO_BREAK: char = '\u{a0}';

/// The columns that the summary keeps within. Standard error counts, for output piped to a pager.
pub fn width() -> usize {
    let set = std::env::var("COLUMNS").ok().and_then(|columns| columns.parse().ok());
    let found = || terminal_size_of(io::stdout()).or_else(|| terminal_size_of(io::stderr()));
    let found = || found().map(|(Width(columns), _)| columns.into());
    set.filter(|&columns| columns > 0).or_else(found).unwrap_or(DEFAULT_WIDTH)
}

pub fn prose_width() -> usize {
    width().clamp(PROSE_WIDTHS[0], PROSE_WIDTHS[1])
}

/// Writes one line on standard error, which may be closed.
pub fn tell(message: &str) {
    let _ = writeln!(io::stderr(), "gputime: {}", inert(message));
}

/// Whether a terminal would act on it, or reorder the text round it.
pub fn is_active(c: char) -> bool {
    c.is_control() || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// Spells out control codes, so that they stay text.
pub fn inert(text: &str) -> String {
    let mut safe = String::with_capacity(text.len());
    for c in text.chars() {
        if is_active(c) { safe.extend(c.escape_default()) } else { safe.push(c) }
    }
    safe
}

/// A path or word as it would be typed in a shell.
pub fn shell_word(word: impl AsRef<OsStr>) -> String {
    let word = inert(&word.as_ref().to_string_lossy());
    shlex::try_quote(&word).map_or_else(|_| word.clone(), String::from)
}

/// Cuts the middle out of a long text: names tend to differ at their ends.
pub fn shorten(text: &str, width: usize) -> String {
    cut(text, width, width / 2)
}

/// Keeps the start of a long text, and `tail_width` columns of its end.
pub fn cut(text: &str, width: usize, tail_width: usize) -> String {
    let text = inert(text);
    if text.width() <= width {
        return text;
    }
    let take = |chars: &mut dyn Iterator<Item = char>, mut room: usize| -> Vec<char> {
        let fits =
            |c: &char| room.checked_sub(c.width().unwrap_or(1)).map(|left| room = left).is_some();
        chars.take_while(fits).collect()
    };
    let tail = take(&mut text.chars().rev(), tail_width);
    let head = take(&mut text.chars(), width.saturating_sub(tail_width + 1));
    head.into_iter().chain(['…']).chain(tail.into_iter().rev()).collect()
}

pub fn duration(ns: u64) -> String {
    in_thousands(ns, &TIME_UNITS)
}

pub fn bytes(count: u64) -> String {
    in_thousands(count, &["B", "kB", "MB", "GB", "TB"])
}

/// To three significant figures, in units of which each is 1,000 of the one before.
fn in_thousands(amount: u64, units: &[&str]) -> String {
    let (mut value, mut unit) = (amount as f64, 0);
    while value >= 999.5 && unit + 1 < units.len() {
        (value, unit) = (value / 1e3, unit + 1);
    }
    let decimals =
        if unit == 0 { 0 } else { usize::from(value < 99.95) + usize::from(value < 9.995) };
    format!("{value:.decimals$} {}", units[unit])
}

/// With commas between the thousands.
pub fn number(count: u64) -> String {
    match count {
        0..1000 => count.to_string(),
        _ => format!("{},{:03}", number(count / 1000), count % 1000),
    }
}

pub fn counted(count: u64, noun: &str) -> String {
    let ending = match count {
        1 => "",
        _ if noun.ends_with('s') => "es",
        _ => "s",
    };
    format!("{} {noun}{ending}", number(count))
}

/// Keeps each time on one line with its unit.
fn tie_units(text: &str) -> String {
    let mut tied = String::with_capacity(text.len());
    for (index, word) in text.split(' ').enumerate() {
        let is_unit = TIME_UNITS.contains(&word.trim_end_matches([',', ';', ':', ')']));
        if index > 0 {
            tied.push(if is_unit { NO_BREAK } else { ' ' });
        }
        tied += word;
    }
    tied
}

/// Lines under headings in the margin, wrapped to [`prose_width`].
#[derive(Default)]
pub struct Sheet {
    pub text: String,
    /// The headings and their lines, unwrapped, for the page.
    pub entries: Vec<(String, String)>,
}

impl Sheet {
    pub fn entry(&mut self, heading: &str, text: &str) {
        self.entries.push((heading.into(), inert(text)));
        self.wrap(&format!("{heading:HEADING_WIDTH$}"), &" ".repeat(HEADING_WIDTH + 2), text);
    }

    /// A remark under a table.
    pub fn legend(&mut self, text: &str) {
        self.wrap("", " ", &format!("({text})"));
    }

    fn wrap(&mut self, first: &str, rest: &str, text: &str) {
        let options =
            textwrap::Options::new(prose_width()).initial_indent(first).subsequent_indent(rest);
        let options = options.word_splitter(textwrap::WordSplitter::NoHyphenation);
        self.text += &textwrap::fill(&tie_units(&inert(text)), options).replace(NO_BREAK, " ");
        self.text.push('\n');
    }

    /// A further line under the last heading.
    pub fn more(&mut self, text: &str) {
        self.entry("", text);
    }

    /// The first `most` lines under one heading, and how many more the JSON has.
    pub fn list(&mut self, heading: &str, most: usize, lines: impl IntoIterator<Item = String>) {
        let mut lines = lines.into_iter();
        for (index, line) in lines.by_ref().take(most).enumerate() {
            self.entry(if index == 0 { heading } else { "" }, &line);
        }
        if let left @ 1.. = lines.count() {
            self.more(&format!("and {} more, which --format json lists", number(left as u64)));
        }
    }

    pub fn append(&mut self, other: Sheet) {
        self.text += &other.text;
        self.entries.extend(other.entries);
    }

    pub fn gap(&mut self) {
        self.text.push('\n');
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn durations_keep_three_figures_across_units() {
        let shown = [0, 999, 1000, 9996, 99_960, 999_600, 1_234_000_000_000].map(duration);
        assert_eq!(shown, ["0 ns", "999 ns", "1.00 µs", "10.0 µs", "100 µs", "1.00 ms", "1234 s"]);
        assert_eq!(number(1_002_030), "1,002,030");
    }

    #[test]
    fn a_line_never_ends_between_a_time_and_its_unit() {
        for before in 0..PROSE_WIDTHS[1] {
            let mut sheet = Sheet::default();
            sheet.more(&format!("{} 1.50 ms, then", "x".repeat(before)));
            assert!(sheet.text.contains("1.50 ms,"), "{}", sheet.text);
        }
    }

    #[test]
    fn shortening_counts_columns_and_disarms_codes() {
        assert_eq!(shorten("abcdefghij", 7), "abc…hij");
        assert_eq!(shorten("影影影影影影", 7), "影…影");
        assert_eq!(shorten("a\x1b[2J\n\u{202e}", 40), r"a\u{1b}[2J\n\u{202e}");
    }
}
