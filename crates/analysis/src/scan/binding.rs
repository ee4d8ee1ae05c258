//! Resolves a key to its sums once, so that counts and samples need no lookup.

use gputime_trace::{Key, Subject};

use super::Inconsistent;
use super::catalog::{Catalog, require};
use super::tally::{Cell, Container, Place, Role, Tally};
use crate::{Dimension, Query};

/// Indices into the tally.
#[derive(Clone, Copy)]
pub struct Targets {
    /// The series of the row, and of the key as a whole container in a row.
    pub rows: [Option<usize>; 2],
    /// The series of the key as a container.
    pub container: Option<usize>,
    pub cell: Option<usize>,
}

pub struct Binding {
    pub key: Key,
    /// The index of the queue's state in the scan.
    pub queue: usize,
    pub lifetime: Option<usize>,
    pub container: Container,
    row: Option<Role>,
    whole: Option<Role>,
    /// Made at first use, so that keys outside the window take no memory beyond their segment.
    targets: Option<Targets>,
}

impl Binding {
    pub fn new(
        key: Key,
        queue: usize,
        query: &Query,
        catalog: &mut Catalog,
        tally: &mut Tally,
    ) -> Result<Self, Inconsistent> {
        require(catalog.queues.contains_key(&key.queue))?;
        catalog.label(key.label)?;
        let pass = catalog.pass(key.pass)?.filter(|_| key.subject != Subject::Submission);
        let opaque = pass.is_some_and(|pass| catalog.passes.values[pass].opaque);
        let container = Container { queue: key.queue, class: key.class, pass };
        let (mut row, mut whole, mut lifetime) = (None, None, None);
        match key.subject {
            Subject::Command(site) => {
                require(catalog.sites.contains_key(&site))?;
                let place = place_of(&key, pass, query, catalog);
                row =
                    Some(Role::Commands { site, queue: key.queue, in_opaque_pass: opaque, place });
            }
            Subject::Pass => {
                require(pass.is_some())?;
                let place = place_of(&key, pass, query, catalog);
                row = opaque.then_some(Role::StandIn(container, place));
                whole = query.rows_hold_passes().then_some(Role::Whole(container, place));
            }
            Subject::Submission => {
                let place = Place { selected: true, ..Place::default() };
                whole = query.rows_hold_submissions().then_some(Role::Whole(container, place));
                lifetime = Some(tally.series.index(Role::Lifetime(container)));
            }
        }
        Ok(Self { key, queue, lifetime, container, row, whole, targets: None })
    }

    pub fn is_command(&self) -> bool {
        matches!(self.key.subject, Subject::Command(_))
    }

    pub fn targets(&mut self, tally: &mut Tally) -> Targets {
        if let Some(targets) = self.targets {
            return targets;
        }
        let rows = [self.row, self.whole].map(|role| Some(tally.series.index(role?)));
        let container = self.container;
        let has_own_time = !matches!(self.row, Some(Role::Commands { in_opaque_pass: true, .. }));
        let cell = rows[0].filter(|_| has_own_time).map(|series| Cell { series, container });
        *self.targets.insert(Targets {
            rows,
            container: (!self.is_command()).then(|| tally.series.index(Role::Container(container))),
            cell: cell.map(|cell| tally.cells.index(cell)),
        })
    }
}

fn place_of(key: &Key, pass: Option<usize>, query: &Query, catalog: &mut Catalog) -> Place {
    let by_label = query.has(Dimension::Label);
    let path = catalog.label_path(key.label.filter(|_| by_label || query.filter.is_some()));
    let selected = query.filter.as_ref().is_none_or(|filter| {
        matches!(key.subject, Subject::Command(site) if filter.matches(catalog.site_name(site)))
            || path.as_ref().is_some_and(|path| filter.matches(path))
            || pass.is_some_and(|pass| filter.matches(&catalog.pass_name(pass)))
    });
    Place {
        label: path.filter(|_| by_label).map(|path| catalog.paths.intern(path)),
        pass: pass.filter(|_| query.has(Dimension::Pass)),
        selected,
    }
}
