//! Svix's lists: an iterator names a row, and one that starts with `-` asks for the page before it.

use std::{fmt::Display, str::FromStr};

use hookpost_engine::Window;
use hookpost_model::{Problem, Result, limits};
use serde::{Deserialize, Serialize};

use super::call::Call;

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Order {
    Ascending,
    Descending,
}

#[derive(Deserialize)]
struct Asked {
    limit: Option<std::num::NonZeroUsize>,
    iterator: Option<String>,
    order: Option<Order>,
    after: Option<String>,
    before: Option<String>,
}

/// A walk along a list whose rows are in the order of their keys.
pub struct Paging<Key> {
    limit: usize,
    /// The key beyond which it begins.
    pub start: Option<Key>,
    /// Of the walk, which on the way back is not that of the list.
    pub is_ascending: bool,
    is_way_back: bool,
}

impl<Key: Ord + Clone + Display + FromStr> Paging<Key> {
    pub fn of(call: &Call, usual: Order) -> Result<Self> {
        let Asked {
            limit,
            iterator,
            order,
            after,
            before,
        } = call.query()?;
        // `after` alone asks for the page that begins at that time.
        let is_way_back = iterator
            .as_ref()
            .map_or(after.is_some() && before.is_none(), |iterator| {
                iterator.starts_with('-')
            });
        let start = iterator
            .map(|iterator| iterator[usize::from(is_way_back)..].parse())
            .transpose();
        let advice = "Send the iterator or the prevIterator of another page, unchanged.";
        Ok(Self {
            limit: limit
                .map_or(limits::DEFAULT_PAGE as usize, usize::from)
                .min(*limits::PAGE.end() as usize),
            start: start.map_err(|_| Problem::invalid("query.iterator", advice))?,
            is_ascending: (order.unwrap_or(usual) == Order::Ascending) != is_way_back,
            is_way_back,
        })
    }

    /// Rows enough for a page and to see whether more follow, or as many as a filter may examine.
    pub fn window(&self, id_of: impl Fn(&Key) -> i64, is_filtered: bool) -> Window {
        Window {
            beyond: self.start.as_ref().map(id_of),
            is_ascending: self.is_ascending,
            since: None,
            until: None,
            rows: if is_filtered {
                Window::MOST_ROWS
            } else {
                self.limit + 1
            },
        }
    }

    /// `rows` may be in any order. `examined_to` is where they end, if the list may go on beyond them.
    pub fn page<Row>(
        self,
        rows: impl IntoIterator<Item = Row>,
        key_of: impl Fn(&Row) -> Key,
        examined_to: Option<Key>,
    ) -> Page<Key, Row> {
        let is_ahead = |key: &Key| {
            self.start.as_ref().is_none_or(|start| {
                if self.is_ascending {
                    key > start
                } else {
                    key < start
                }
            })
        };
        let keyed = rows.into_iter().map(|row| (key_of(&row), row));
        let mut keyed = Vec::from_iter(keyed.filter(|(key, _)| is_ahead(key)));
        keyed.sort_by(|(one, _), (other, _)| {
            if self.is_ascending {
                one.cmp(other)
            } else {
                other.cmp(one)
            }
        });
        let keys = keyed.iter().map(|(key, _)| key.clone()).collect();
        let rows = keyed
            .into_iter()
            .map(|(_, row)| row)
            .take(self.limit)
            .collect();
        Page {
            rows,
            extent: Extent {
                paging: self,
                keys,
                examined_to,
            },
        }
    }
}

pub struct Page<Key, Row> {
    /// In the order of the walk.
    pub rows: Vec<Row>,
    pub extent: Extent<Key>,
}

/// What a walk has seen.
pub struct Extent<Key> {
    paging: Paging<Key>,
    /// Also of the rows that did not fit.
    keys: Vec<Key>,
    examined_to: Option<Key>,
}

impl<Key: Display, Row> Page<Key, Row> {
    pub fn shown<Out>(self, show: impl FnMut(Row) -> Out) -> List<Out> {
        self.extent.list(self.rows.into_iter().map(show).collect())
    }
}

impl<Key: Display> Extent<Key> {
    /// `data` stands for the page's rows, or for the first few of them.
    pub fn list<Out>(self, mut data: Vec<Out>) -> List<Out> {
        let has_more = data.len() < self.keys.len();
        let shown = &self.keys[..data.len()];
        let start = self.paging.start.as_ref();
        let near = shown.first().or(start);
        let far = self
            .examined_to
            .as_ref()
            .filter(|_| !has_more)
            .or(shown.last())
            .or(start);
        let (first, last) = if self.paging.is_way_back {
            (far, near)
        } else {
            (near, far)
        };
        if self.paging.is_way_back {
            data.reverse();
        }
        List {
            data,
            iterator: last.map(Key::to_string),
            prev_iterator: first.map(|key| format!("-{key}")),
            done: !has_more && self.examined_to.is_none(),
        }
    }
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct List<Out> {
    data: Vec<Out>,
    iterator: Option<String>,
    prev_iterator: Option<String>,
    done: bool,
}
