//! When the runs were made, which says how drift of the machine can be told from a change.

use super::{Both, Side};

pub struct Order {
    /// Each side's runs, the earliest first.
    pub runs: Both<Vec<usize>>,
    /// The sides took turns: the runs at one place in those lists were made one after the other.
    pub is_interleaved: bool,
}

impl Order {
    pub fn of(sides: Both<&Side>) -> Self {
        let started = |side: usize, run: usize| sides[side].runs[run].started_unix_us;
        let runs = [0, 1].map(|side| {
            let mut runs = Vec::from_iter(0..sides[side].runs.len());
            runs.sort_by_key(|&run| started(side, run));
            runs
        });
        let pairs = runs[0].iter().zip(&runs[1]);
        let pairs: Vec<_> =
            pairs.map(|(&base, &new)| [started(0, base), started(1, new)]).collect();
        let follows = |two: &[Both<Option<u64>>]| two[0].iter().max() < two[1].iter().min();
        let is_interleaved =
            runs[0].len() == runs[1].len() && pairs.len() > 1 && pairs.windows(2).all(follows);
        Self { runs, is_interleaved }
    }
}
