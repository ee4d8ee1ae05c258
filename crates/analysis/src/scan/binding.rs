//! Resolves a key to its sums once, so that counts and samples need no lookup.

use gputime_trace::{ClassId, Key, Subject};

use super::Inconsistent;
use super::catalog::{Catalog, require};
use super::tally::{Cell, Container, Place, Role, Tally};
use crate::{Dimension, Query};

/// Indices into the tally.
#[derive(Clone, Copy)]
pub struct Targets {
    /// The series of the row, and of the key as a whole container in a row.
    pub rows: [Option<usize>; 2],
    /// The series of the key as a container, or as a part of a stream's busy time.
    pub container: Option<usize>,
    pub cell: Option<usize>,
}

impl Targets {
    /// The whole container's series in a row, unless it is `container`, as for direct commands.
    #[inline]
    pub fn whole_alone(self) -> Option<usize> {
        self.rows[1].filter(|_| self.rows[1] != self.container)
    }

    /// Each series once.
    #[inline]
    pub fn series(self) -> impl Iterator<Item = usize> {
        [self.rows[0], self.whole_alone(), self.container].into_iter().flatten()
    }
}

pub struct Binding {
    pub key: Key,
    /// The index of the queue's state in the scan.
    pub queue: usize,
    /// Present for what adds up to a queue's busy time: submissions and direct commands.
    pub lifetime: Option<usize>,
    pub on_stream: bool,
    pub container: Container,
    /// Executions that are not yet in the sums: in the whole run, and in the window.
    pub unadded: [u64; 2],
    sums: Sums,
}

/// Targets are made at first use, so that keys outside the window take no memory beyond their segment.
enum Sums {
    Planned(Box<Roles>),
    /// The rows, the container and the cell. It is small, as each sample reads it.
    Made([u32; 4]),
}

const NO_TARGET: u32 = u32::MAX;

struct Roles {
    row: Option<Role>,
    whole: Option<Role>,
    throughout: Option<Role>,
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
        let (on_stream, direct) = (catalog.is_stream(key.queue), key.class == ClassId::DIRECT);
        let pass =
            pass.map(|at| if on_stream { catalog.as_graph(at) } else { Ok(at) }).transpose()?;
        let is_command = matches!(key.subject, Subject::Command(_));
        require(!(direct && on_stream) || is_command && pass.is_none())?;
        let opaque = pass.is_some_and(|pass| catalog.passes.values[pass].opaque);
        let container = Container { queue: key.queue, class: key.class, pass };
        let (mut row, mut whole, mut lifetime) = (None, None, None);
        let mut throughout = (!is_command).then_some(Role::Container(container));
        match key.subject {
            Subject::Command(site) => {
                require(catalog.sites.contains_key(&site))?;
                let place = place_of(&key, pass, query, catalog);
                let queue = key.queue;
                row = Some(Role::Commands { site, queue, in_opaque_pass: opaque, direct, place });
                if direct {
                    throughout = Some(Role::Direct { site, queue });
                    whole = throughout.filter(|_| query.rows_hold_submissions());
                    lifetime = Some(tally.series.index(Role::Lifetime(container, Some(site))));
                }
            }
            Subject::Pass => {
                require(pass.is_some())?;
                let place = place_of(&key, pass, query, catalog);
                row = opaque.then_some(Role::StandIn(container, place));
                whole = query.rows_hold_passes().then_some(Role::Whole(container, place));
            }
            Subject::Submission => {
                let role = Role::Whole(container, Place::ANYWHERE);
                whole = query.rows_hold_submissions().then_some(role);
                lifetime = Some(tally.series.index(Role::Lifetime(container, None)));
            }
        }
        let sums = Sums::Planned(Box::new(Roles { row, whole, throughout }));
        Ok(Self { key, queue, lifetime, on_stream, container, unadded: [0; 2], sums })
    }

    /// Brings it into the cache. In a short loop, the processor waits for many at once.
    #[inline]
    pub fn warm(&self) {
        std::hint::black_box((self.queue, self.on_stream, matches!(self.sums, Sums::Made(_))));
    }

    pub fn is_command(&self) -> bool {
        matches!(self.key.subject, Subject::Command(_))
    }

    /// The series that has the key's own time, once the key has been used in the window.
    pub fn own_series(&self) -> Option<usize> {
        let targets = self.known_targets()?;
        targets.rows[0].or(targets.container)
    }

    /// Those that have been made.
    #[inline]
    pub fn known_targets(&self) -> Option<Targets> {
        let Sums::Made(indices) = self.sums else { return None };
        let [row, whole, container, cell] =
            indices.map(|index| (index != NO_TARGET).then_some(index as usize));
        Some(Targets { rows: [row, whole], container, cell })
    }

    #[inline]
    pub fn targets(&mut self, tally: &mut Tally) -> Targets {
        if let Sums::Planned(roles) = &self.sums {
            let Targets { rows: [row, whole], container, cell } = roles.make(self.container, tally);
            let indices = [row, whole, container, cell];
            self.sums = Sums::Made(indices.map(|index| index.map_or(NO_TARGET, |it| it as u32)));
        }
        self.known_targets().expect("they are made")
    }
}

impl Roles {
    #[cold]
    fn make(&self, container: Container, tally: &mut Tally) -> Targets {
        let rows = [self.row, self.whole].map(|role| Some(tally.series.index(role?)));
        let has_own_time = !matches!(self.row, Some(Role::Commands { in_opaque_pass: true, .. }));
        let cell = rows[0].filter(|_| has_own_time).map(|series| Cell { series, container });
        Targets {
            rows,
            container: self.throughout.map(|role| tally.series.index(role)),
            cell: cell.map(|cell| tally.cells.index(cell)),
        }
    }
}

fn place_of(key: &Key, pass: Option<usize>, query: &Query, catalog: &mut Catalog) -> Place {
    let by_label = query.has(Dimension::Label);
    let path = catalog.label_path(key.label.filter(|_| by_label || query.filter.is_some()));
    let selected = query.filter.as_ref().is_none_or(|filter| {
        let has_name = |site| filter.matches(&catalog.site_name(site).whole);
        matches!(key.subject, Subject::Command(site) if has_name(site))
            || path.as_ref().is_some_and(|path| filter.matches(path))
            || pass.is_some_and(|pass| filter.matches(&catalog.pass_name(pass)))
    });
    Place {
        label: path.filter(|_| by_label).map(|path| catalog.paths.intern(path)),
        pass: pass.filter(|_| query.has(Dimension::Pass)),
        selected,
    }
}
