//! Which rows the log shows, as readings come in and older pages are added.

use std::cmp::Reverse;

use hookpost_model::{Page, Timestamp, limits, time_of_id};

use crate::calls::{LogReading, LogRow, LogSearch, Watch};

const STEP: usize = limits::DEFAULT_PAGE as usize;
const WATCHED_AT_ONCE: usize = *limits::PAGE.end() as usize;

/// The log descends by event, and within one by delivery. A cursor is such a place too.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Place(i64, i64);

impl Place {
    const TOP: Self = Self(i64::MAX, 0);
    const BOTTOM: Self = Self(0, 0);

    fn of_row(row: &LogRow) -> Self {
        match row {
            LogRow::Event(event) => Self(event.id.0, 0),
            LogRow::Delivery(logged) => Self(logged.delivery.event_id.0, logged.delivery.id.0),
        }
    }

    /// A page without a next cursor reaches the bottom.
    fn of_cursor(cursor: Option<&str>) -> Self {
        let Some(cursor) = cursor else {
            return Self::BOTTOM;
        };
        let (event, delivery) = cursor.split_once('-').unwrap_or((cursor, "0"));
        Self(event.parse().unwrap_or(0), delivery.parse().unwrap_or(0))
    }
}

/// The rows that match and are not shown yet.
#[derive(Clone, Copy, PartialEq)]
pub enum Arrivals {
    None,
    Newer(usize),
    /// Some belong between the rows that are shown.
    NowMatching(usize),
    AtLeastAPage,
}

#[derive(Clone, PartialEq)]
pub struct Listing {
    pub search: LogSearch,
    pub rows: Vec<LogRow>,
    pub cursor: Option<String>,
    /// These wait to be asked for, so that nothing moves under the reader.
    arrived: Vec<LogRow>,
    /// The search goes on by itself until it has this many rows.
    wanted: usize,
    first_page_end: Option<String>,
    /// Each reading looks at one further page again, for older rows that have come to match.
    recheck_at: Option<String>,
    readings: usize,
}

impl Listing {
    pub fn of(reading: &LogReading) -> Self {
        let mut rows = reading.page.data.clone();
        merge(&mut rows, reading.by_subject.clone());
        Self {
            search: reading.search.clone(),
            rows,
            cursor: reading.page.next_cursor.clone(),
            arrived: Vec::new(),
            wanted: STEP,
            first_page_end: reading.page.next_cursor.clone(),
            recheck_at: None,
            readings: 0,
        }
    }

    pub fn refresh(&mut self, reading: &LogReading) {
        if reading.search != self.search {
            *self = Self::of(reading);
            return;
        }
        self.readings += 1;
        self.first_page_end = reading.page.next_cursor.clone();
        self.drop_erased(reading);
        self.update_rows(&reading.watched);
        self.update_rows(&reading.page.data);
        self.note_arrivals(Place::TOP, &reading.page);
        if let Some(page) = &reading.rechecked {
            self.note_arrivals(Place::of_cursor(reading.watch.cursor.as_deref()), page);
            self.recheck_at = page.next_cursor.clone();
        }
        if self.rows.is_empty() {
            self.show_arrivals(reading);
        }
    }

    fn drop_erased(&mut self, reading: &LogReading) {
        let exists = |id: i64| reading.watched.iter().any(|row| row.id() == id);
        let was_asked_for = |id: i64| reading.watch.rows.contains(&id);
        self.rows
            .retain(|row| !was_asked_for(row.id()) || exists(row.id()));
    }

    fn update_rows(&mut self, fresh: &[LogRow]) {
        for fresh in fresh {
            if let Some(row) = self.rows.iter_mut().find(|row| row.id() == fresh.id()) {
                row.clone_from(fresh);
            }
        }
    }

    /// A page tells all that matches between its start and its end. What lies past the end of the list is no
    /// arrival: it moved up into the page because another row stopped matching.
    fn note_arrivals(&mut self, start: Place, page: &Page<LogRow>) {
        let covered = Place::of_cursor(page.next_cursor.as_deref())..start;
        self.arrived
            .retain(|row| !covered.contains(&Place::of_row(row)));
        let arrived = page
            .data
            .iter()
            .filter(|row| Place::of_row(row) >= self.end() && self.row(row.id()).is_none());
        let arrived = arrived.cloned().collect();
        merge(&mut self.arrived, arrived);
        self.arrived.truncate(STEP);
    }

    fn end(&self) -> Place {
        Place::of_cursor(self.cursor.as_deref())
    }

    pub fn row(&self, id: i64) -> Option<&LogRow> {
        self.rows.iter().find(|row| row.id() == id)
    }

    pub fn arrivals(&self) -> Arrivals {
        let top = self.rows.first().map(Place::of_row);
        let lowest = self.arrived.last().map(Place::of_row);
        match self.arrived.len() {
            0 => Arrivals::None,
            STEP.. => Arrivals::AtLeastAPage,
            count if lowest > top => Arrivals::Newer(count),
            count => Arrivals::NowMatching(count),
        }
    }

    /// After a page or more there may be a gap below them, so the list starts again.
    pub fn show_arrivals(&mut self, reading: &LogReading) {
        if self.arrivals() == Arrivals::AtLeastAPage {
            *self = Self::of(reading);
        } else {
            merge(&mut self.rows, std::mem::take(&mut self.arrived));
        }
    }

    pub fn append(&mut self, older: Page<LogRow>) {
        merge(&mut self.rows, older.data);
        self.cursor = older.next_cursor;
    }

    /// Where the search goes on, if it should.
    pub fn searching_at(&self) -> Option<String> {
        self.cursor
            .clone()
            .filter(|_| self.rows.len() < self.wanted)
    }

    pub fn stop(&mut self) {
        self.wanted = 0;
    }

    pub fn go_on(&mut self) {
        self.wanted = self.rows.len() + STEP;
    }

    pub fn looked_back_to(&self) -> Option<Timestamp> {
        let Place(event, _) = self.end();
        self.cursor.is_some().then(|| time_of_id(event))
    }

    /// What the next reading should look at again. A long list is taken in turns.
    pub fn watch(&self) -> Watch {
        let turns = self.rows.len().div_ceil(WATCHED_AT_ONCE).max(1);
        let rows = self.rows.chunks(WATCHED_AT_ONCE).nth(self.readings % turns);
        // An event never changes, so an old one cannot come to match.
        let cursor = [&self.recheck_at, &self.first_page_end]
            .into_iter()
            .flatten()
            .find(|cursor| Place::of_cursor(Some(cursor)) > self.end())
            .filter(|_| !self.search.of_events);
        Watch {
            rows: rows.unwrap_or_default().iter().map(LogRow::id).collect(),
            cursor: cursor.cloned(),
        }
    }
}

fn merge(rows: &mut Vec<LogRow>, more: Vec<LogRow>) {
    rows.extend(more);
    rows.sort_by_key(|row| Reverse(Place::of_row(row)));
    rows.dedup_by_key(|row| row.id());
}
