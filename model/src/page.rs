use crate::{Result, limits, text};

/// Part of a list, newest first. A filtered page may be short or empty and still have a `next_cursor`.
#[derive(Debug, Clone, PartialEq, serde::Serialize, serde::Deserialize)]
#[cfg_attr(feature = "server", derive(utoipa::ToSchema))]
pub struct Page<T> {
    pub data: Vec<T>,
    pub next_cursor: Option<String>,
}

impl<T> Page<T> {
    /// Makes a page of rows that were fetched one past `limit`, to learn whether more follow.
    pub fn cut(mut rows: Vec<T>, limit: i64, cursor_of: impl Fn(&T) -> String) -> Self {
        let more = rows.len() as i64 > limit;
        rows.truncate(limit as usize);
        Self {
            next_cursor: rows.last().filter(|_| more).map(cursor_of),
            data: rows,
        }
    }

    pub fn map<U>(self, convert: impl FnMut(T) -> U) -> Page<U> {
        Page {
            data: self.data.into_iter().map(convert).collect(),
            next_cursor: self.next_cursor,
        }
    }
}

text_enum! {
    Format {
        Json = "json",
        Csv = "csv",
    }
}

parameters! {
    pub struct Formatting {
        // No answer is declared as CSV, since generated clients would then type every page as a page or text.
        /// With `csv`, the answer is `text/csv`, holds every row that matches, and has no pages.
        pub format: Option<Format>,
    }
    pub struct Paging {
        /// Rows in a page: 50 unless given.
        #[cfg_attr(feature = "server", param(minimum = 1, maximum = 250))]
        pub limit: Option<i64>,
        /// The `next_cursor` of the page before.
        pub cursor: Option<String>,
    }
}

impl Paging {
    pub fn first(limit: i64) -> Self {
        Self {
            limit: Some(limit),
            cursor: None,
        }
    }

    pub fn limit(&self) -> Result<i64> {
        text::within(
            "limit",
            self.limit.unwrap_or(limits::DEFAULT_PAGE),
            limits::PAGE,
        )
    }
}
