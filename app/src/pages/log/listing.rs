//! Which rows the log shows, as readings of its first page come in and older pages are added.

use hookpost_model::{DeliveryId, DeliveryStatus, Page, Timestamp, limits, time_of_id};

use crate::calls::{LogReading, LogRow, LogSearch};

const STEP: usize = 50;

#[derive(Clone, PartialEq)]
pub struct Listing {
    pub search: LogSearch,
    pub rows: Vec<LogRow>,
    pub cursor: Option<String>,
    /// Rows that have come since. They wait to be asked for, so that nothing moves under the reader.
    pub newer: usize,
    /// The search goes on by itself until it has this many rows.
    wanted: usize,
}

impl Listing {
    pub fn of(reading: &LogReading) -> Self {
        let Page {
            data: rows,
            next_cursor: cursor,
        } = reading.page.clone();
        Self {
            search: reading.search.clone(),
            rows,
            cursor,
            newer: 0,
            wanted: STEP,
        }
    }

    pub fn refresh(&mut self, reading: &LogReading) {
        if reading.search != self.search || (self.rows.is_empty() && !reading.page.data.is_empty())
        {
            *self = Self::of(reading);
            return;
        }
        self.newer = reading
            .page
            .data
            .iter()
            .filter(|fresh| !self.rows.iter().any(|row| row.id() == fresh.id()))
            .count();
        for fresh in reading
            .page
            .data
            .iter()
            .cloned()
            .chain(reading.watched.iter().cloned().map(LogRow::Delivery))
        {
            if let Some(row) = self.rows.iter_mut().find(|row| row.id() == fresh.id()) {
                *row = fresh;
            }
        }
    }

    pub fn append(&mut self, older: Page<LogRow>) {
        self.rows.extend(older.data);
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

    /// A cursor starts with the id at which the next page begins.
    pub fn looked_back_to(&self) -> Option<Timestamp> {
        self.cursor
            .as_ref()?
            .split('-')
            .next()?
            .parse()
            .ok()
            .map(time_of_id)
    }

    /// The deliveries whose status may still change, as many as one reading takes, from the end of the list.
    pub fn unsettled(&self) -> Vec<DeliveryId> {
        let unsettled = self.rows.iter().rev().filter_map(|row| match row {
            LogRow::Delivery(logged) if logged.delivery.status != DeliveryStatus::Delivered => {
                Some(logged.delivery.id)
            }
            _ => None,
        });
        unsettled.take(*limits::PAGE.end() as usize).collect()
    }
}
