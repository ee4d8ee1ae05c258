//! Pipeline statistics round single commands, for `--counters`.

use std::sync::Arc;

use gputime_measure::gl::{Driver, StatisticQueries};
use gputime_trace::{Device, Kind};

use super::command::{Command, Size};
use crate::catalog::Site;
use crate::counters::{Key, OWN_QUERY_IS_OPEN, Request, Scheme, Turn};
use crate::session::Session;

struct Taken {
    key: Key,
    turn: Turn,
    kind: Kind,
    queries: StatisticQueries,
}

/// Of one context, which must be current and able to take queries.
pub struct Counting {
    session: &'static Session,
    scheme: Arc<Scheme>,
    unread: Vec<Taken>,
}

impl Counting {
    pub fn if_wanted(
        session: &'static Session,
        device: &Device,
        driver: &Driver,
    ) -> Option<Box<Self>> {
        Request::get()?;
        let scheme = Scheme::new(session, device, &driver.counter_sources(), |_| Vec::new())?;
        Some(Box::new(Self { session, scheme, unread: Vec::new() }))
    }

    /// Counts an execution. Returns whether it has queries, which [`Self::end`] must end.
    pub fn begin(
        &mut self,
        driver: &Driver,
        site: &'static Site,
        command: Command,
        may_query: bool,
    ) -> bool {
        if command.is_fixed {
            return false;
        }
        // It stands for lists too, which can end before a `glEnd`, where no query can.
        if command.function == "glBegin" {
            self.session.note_no_counters("glBegin and display lists get none; draw from arrays");
            return false;
        }
        let size = if let Size::Exact(size) = command.size { Some(size) } else { None };
        let mut book = self.session.counter_book.lock();
        let key = book.count(&self.scheme, site, size, 1).filter(|_| may_query);
        let Some((key, (_, turn))) = key.and_then(|key| Some((key, book.next(key)?))) else {
            return false;
        };
        book.take(key, turn, 0);
        drop(book);
        let (start, kind) = (self.session.now(), command.kind);
        let Some(queries) = StatisticQueries::begin(driver, &self.scheme.statistics(kind)) else {
            self.session.counter_book.lock().abandon(key, turn);
            self.session.note_no_counters(OWN_QUERY_IS_OPEN);
            return false;
        };
        self.unread.push(Taken { key, turn, kind, queries });
        self.session.note_counters_took(start);
        true
    }

    pub fn end(&mut self, driver: &Driver) {
        let start = self.session.now();
        self.unread.last_mut().into_iter().for_each(|taken| taken.queries.end(driver));
        self.session.note_counters_took(start);
    }

    pub fn has_unread(&self) -> bool {
        !self.unread.is_empty()
    }

    /// It never waits.
    pub fn read(&mut self, driver: &Driver) {
        let start = self.session.now();
        let ready =
            Vec::from_iter(self.unread.iter().map_while(|taken| taken.queries.read(driver)));
        for (Taken { key, turn, kind, queries }, counts) in
            self.unread.drain(..ready.len()).zip(ready)
        {
            queries.delete(driver);
            let counts = Vec::from_iter(self.scheme.statistics(kind).into_iter().zip(counts));
            self.session.counter_book.lock().record(key, turn, &counts, Some(&[]));
        }
        self.session.note_counters_took(start);
    }

    /// Frees names that the program is about to use.
    pub fn give_up(&mut self, driver: &Driver, names: &[u32]) {
        let has_any = |taken: &mut Taken| names.iter().any(|&name| taken.queries.has_name(name));
        for Taken { key, turn, queries, .. } in self.unread.extract_if(.., has_any) {
            queries.delete(driver);
            self.session.counter_book.lock().abandon(key, turn);
        }
    }
}

/// The queries go with their context, and another may take their turns.
impl Drop for Counting {
    fn drop(&mut self) {
        for taken in self.unread.iter().filter(|_| self.session.is_ours()) {
            self.session.counter_book.lock().abandon(taken.key, taken.turn);
        }
    }
}
