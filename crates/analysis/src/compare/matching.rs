//! Pairs the rows of two sides: by name, and then those whose names an edit has changed.

use std::collections::BTreeMap;

use super::{Both, Reading, Row, Side};

/// The same work on both sides. A side has no row if the work is new or gone, and several if
/// edited shaders cannot be told apart.
#[derive(Default)]
pub struct Match<'a> {
    pub rows: Both<Vec<&'a Row>>,
}

/// The commands of one size: for each side, a reading for each run.
pub type Cell = Both<Vec<Reading>>;

/// What may be left of a row's identity after an edit, the most telling first.
const CLUES: [fn(&Row) -> Option<[&str; 2]>; 3] = [
    |row| Some([stem(row)?, row.labels.first()?]),
    |row| Some(["", row.labels.first()?]),
    |row| Some([stem(row)?, ""]),
];

/// A name that was made from shaders, without their hash.
fn stem(row: &Row) -> Option<&str> {
    let (stem, hash) = row.name.rsplit_once(' ')?;
    (hash.len() == 8 && hash.bytes().all(|byte| byte.is_ascii_hexdigit())).then_some(stem)
}

pub fn matches<'a>(sides: Both<&'a Side>) -> Vec<Match<'a>> {
    let mut named = BTreeMap::<_, Match>::new();
    for (index, side) in sides.iter().enumerate() {
        side.rows.iter().for_each(|row| named.entry(row.key()).or_default().rows[index].push(row));
    }
    let (mut found, mut lone): (Vec<_>, Vec<_>) = named.into_values().partition(Match::is_on_both);
    for clue in CLUES {
        let mut alike = BTreeMap::<_, Vec<Match>>::new();
        for one in lone.drain(..) {
            let row = one.row();
            alike.entry(clue(row).map(|clue| (&row.api, &row.kind, clue))).or_default().push(one);
        }
        for (clue, group) in alike {
            let rows = [0, 1].map(|side| group.iter().flat_map(move |one| one.rows[side].clone()));
            let joined = Match { rows: rows.map(Vec::from_iter) };
            let has_stem = clue.is_some_and(|(.., [stem, _])| !stem.is_empty());
            let is_balanced = joined.rows[0].len() == joined.rows[1].len();
            if is_balanced && (has_stem || clue.is_some() && group.len() == 2) {
                found.push(joined);
            } else {
                lone.extend(group);
            }
        }
    }
    found.extend(lone);
    found
}

impl<'a> Match<'a> {
    pub fn is_on_both(&self) -> bool {
        self.rows.iter().all(|rows| !rows.is_empty())
    }

    /// The one that names it: the new side's, if there is one.
    pub fn row(&self) -> &'a Row {
        self.rows[1].first().unwrap_or_else(|| &self.rows[0][0])
    }

    pub fn has_one_size(&self) -> bool {
        let mut sizes = self.rows.iter().flatten().flat_map(|row| &row.sizes);
        sizes.next().is_none_or(|first| sizes.all(|other| other.size == first.size))
    }

    pub fn cells(&self, runs: Both<usize>) -> Vec<Cell> {
        let mut cells = BTreeMap::<&str, Cell>::new();
        for (side, rows) in self.rows.iter().enumerate() {
            for size in rows.iter().flat_map(|row| &row.sizes) {
                let empty = || runs.map(|runs| vec![Reading::default(); runs]);
                let sums = &mut cells.entry(&size.size).or_insert_with(empty)[side];
                sums.iter_mut().zip(&size.runs).for_each(|(sum, &more)| *sum = sum.merged(more));
            }
        }
        cells.into_values().collect()
    }
}
