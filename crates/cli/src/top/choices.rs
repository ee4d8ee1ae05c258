//! What the user has chosen to see, and the keys that change it.

use gputime_analysis::{Dimension, Filter};

use super::keys::Key;
use super::lines::Order;

const PAGE: usize = 10;

pub struct Choices {
    /// The first is the one in use.
    groupings: Vec<Vec<Dimension>>,
    pub order: Order,
    pub filter: Option<Filter>,
    /// A filter that is being typed.
    pub typed: Option<String>,
    /// The first line that shows.
    pub scroll: usize,
    pub is_paused: bool,
}

/// What a key asks for beyond a change of choices.
pub enum Action {
    Quit,
    Detach,
    Suspend,
    Repaint,
}

impl Choices {
    pub fn new(by: &[Dimension], filter: Option<Filter>) -> Self {
        use Dimension::{Kind, Name, Process, Rank};
        let usual = [&[Name][..], &[Kind], &[Rank, Process], &[Rank, Process, Name]];
        let others = usual.into_iter().filter(|usual| *usual != by);
        let groupings = [by].into_iter().chain(others).map(<[_]>::to_vec).collect();
        Self { groupings, order: Order::Now, filter, typed: None, scroll: 0, is_paused: false }
    }

    pub fn by(&self) -> &[Dimension] {
        &self.groupings[0]
    }

    pub fn press(&mut self, key: Key) -> Option<Action> {
        match (key, &mut self.typed) {
            (Key::Suspend, _) => return Some(Action::Suspend),
            (Key::Repaint, _) => return Some(Action::Repaint),
            (Key::Escape, _) => (self.typed, self.filter) = (None, None),
            (Key::Up, _) => self.scroll = self.scroll.saturating_sub(1),
            (Key::Down, _) => self.scroll += 1,
            (Key::PageUp, _) => self.scroll = self.scroll.saturating_sub(PAGE),
            (Key::PageDown, _) => self.scroll += PAGE,
            (Key::Enter, _) => self.typed = None,
            (Key::Text(_) | Key::Backspace, Some(typed)) => {
                match key {
                    Key::Text(letter) => typed.push(letter),
                    _ => drop(typed.pop()),
                }
                // While it is no regular expression, the last that was one holds.
                if let Ok(filter) = typed.parse() {
                    (self.filter, self.scroll) = ((!typed.is_empty()).then_some(filter), 0);
                }
            }
            (Key::Text('q'), None) => return Some(Action::Quit),
            (Key::Text('d'), None) => return Some(Action::Detach),
            (Key::Text('s'), None) => (self.order, self.scroll) = (self.order.next(), 0),
            (Key::Text('g'), None) => {
                self.groupings.rotate_left(1);
                self.scroll = 0;
            }
            (Key::Text('/'), None) => (self.typed, self.filter) = (Some(String::new()), None),
            (Key::Text('p' | ' '), None) => self.is_paused = !self.is_paused,
            (Key::Text(_) | Key::Backspace, None) => {}
        }
        None
    }
}
