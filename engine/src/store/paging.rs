//! Keyset paging, and the bound on how much of a list one filtered page examines.

use hookpost_model::{Page, Paging, Problem, Result, Timestamp, first_id_at};

use crate::db::{Db, Query};

/// One filtered page examines at most this many rows, or about this many bytes of payload.
const WINDOW_ROWS: i64 = 1000;
const WINDOW_BYTES: i64 = 4 << 20;

/// A place in a list that descends by `key`, then by `tie`. What follows it is below it.
#[derive(Clone, Copy)]
pub(crate) struct Cursor {
    pub key: i64,
    pub tie: i64,
}

impl Cursor {
    pub fn below(key: i64) -> Self {
        Self { key, tie: 0 }
    }

    fn text(self) -> String {
        if self.tie == 0 {
            self.key.to_string()
        } else {
            format!("{}-{}", self.key, self.tie)
        }
    }

    fn parse(text: &str) -> Option<Self> {
        let (key, tie) = text.trim().split_once('-').unwrap_or((text.trim(), "0"));
        Some(Self {
            key: key.parse().ok()?,
            tie: tie.parse().ok()?,
        })
    }
}

/// The part of a list that one page comes from.
pub(crate) struct Span {
    pub limit: i64,
    pub start: Cursor,
    /// The lowest key.
    pub floor: i64,
    /// Whether the list goes on below the floor.
    is_window: bool,
}

impl Span {
    pub fn of(paging: &Paging) -> Result<Self> {
        let unreadable = || {
            Problem::invalid(
                "cursor",
                "Send the next_cursor of the page before, unchanged.",
            )
        };
        let start = match &paging.cursor {
            Some(text) => Cursor::parse(text).ok_or_else(unreadable)?,
            None => Cursor::below(i64::MAX),
        };
        Ok(Self {
            limit: paging.limit()?,
            start,
            floor: 0,
            is_window: false,
        })
    }

    /// Keeps to keys that are ids made in this range of time.
    pub fn between(mut self, since: Option<Timestamp>, until: Option<Timestamp>) -> Self {
        self.floor = since.map_or(0, first_id_at);
        if let Some(ceiling) = until
            .map(first_id_at)
            .filter(|ceiling| *ceiling <= self.start.key)
        {
            self.start = Cursor::below(ceiling);
        }
        self
    }

    /// Adds the conditions that keep a query's `key` within the span.
    pub fn confine(&self, query: Query, key: &str) -> Query {
        let highest = if self.start.tie == 0 {
            self.start.key.saturating_sub(1)
        } else {
            self.start.key
        };
        query
            .with(&format!("AND {key} <= ?"), highest)
            .with(&format!("AND {key} >= ?"), self.floor)
    }

    /// Completes a query with the span's conditions, order and limit.
    pub fn select(&self, query: Query, key: &str) -> Query {
        self.confine(query, key)
            .with(&format!("ORDER BY {key} DESC LIMIT ?"), self.limit + 1)
    }

    /// Raises the floor so that the span holds a bounded amount of work. `rows` selects the `key` and the `weight`,
    /// in bytes, of every row that the index would yield.
    pub async fn narrow(&mut self, db: &Db, rows: Query, key: &str) -> Result<()> {
        self.narrow_to(WINDOW_ROWS, db, rows, key).await
    }

    pub async fn narrow_to(
        &mut self,
        mut most: i64,
        db: &Db,
        rows: Query,
        key: &str,
    ) -> Result<()> {
        let rows = self
            .confine(rows, key)
            .then(&format!("ORDER BY {key} DESC"));
        loop {
            let summary =
                "SELECT count(*), COALESCE(min(key), 0), CAST(COALESCE(sum(weight), 0) AS BIGINT)";
            let window = rows.clone().with("LIMIT ?", most).inside(summary);
            let (count, lowest, bytes): (i64, i64, i64) = window.one(db.read()).await?;
            if bytes > WINDOW_BYTES && count > 2 {
                most = (count * WINDOW_BYTES / bytes).min(count / 2).max(2);
                continue;
            }
            if count == most {
                self.floor = lowest;
                self.is_window = true;
            }
            return Ok(());
        }
    }

    pub fn page<T>(&self, rows: Vec<T>, cursor_of: impl Fn(&T) -> Cursor) -> Page<T> {
        let mut page = Page::cut(rows, self.limit, |row| cursor_of(row).text());
        if self.is_window {
            page.next_cursor
                .get_or_insert_with(|| Cursor::below(self.floor).text());
        }
        page
    }
}
