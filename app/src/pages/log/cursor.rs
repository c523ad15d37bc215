//! Which row is open beside the list, and the keys that move through the rows.

use leptos::ev::{KeyboardEvent, keydown};
use wasm_bindgen::JsCast;
use web_sys::{Element, HtmlElement};

use super::listing::Listing;
use crate::{calls::LogRow, prelude::*};

pub const PANEL_ID: &str = "log-panel";

/// Arrow keys and Escape already mean something in these.
const KEEP_THEIR_KEYS: &str = "input:not([type=checkbox]), select, textarea, dialog";

#[derive(Clone, Copy)]
pub enum Direction {
    Newer,
    Older,
}

#[derive(Clone, Copy)]
pub struct RowCursor {
    listing: RwSignal<Listing>,
    opened: RwSignal<Option<i64>>,
}

impl RowCursor {
    pub fn new(listing: RwSignal<Listing>) -> Self {
        let cursor = Self {
            listing,
            opened: RwSignal::new(None),
        };
        Effect::new(move || {
            let listener = window_event_listener(keydown, move |event| cursor.press(&event));
            on_cleanup(move || listener.remove());
        });
        cursor
    }

    pub fn link_id(row: i64) -> String {
        format!("row-{row}")
    }

    /// None also once the row has left the list.
    pub fn row(self) -> Option<LogRow> {
        let id = self.opened.get()?;
        self.listing.read().row(id).cloned()
    }

    pub fn is_at(self, row: i64) -> bool {
        self.opened.get() == Some(row)
    }

    pub fn open(self, row: i64) {
        self.opened.set(Some(row));
        // The panel is there a moment later.
        request_animation_frame(|| focus(PANEL_ID));
    }

    pub fn close(self) {
        if let Some(row) = self.opened.get_untracked() {
            focus(&Self::link_id(row));
        }
        self.forget();
    }

    pub fn forget(self) {
        self.opened.set(None);
    }

    pub fn step(self, direction: Direction) {
        let next = self
            .opened
            .get_untracked()
            .and_then(|row| self.go_from(row, direction));
        if let Some(next) = next {
            self.open(next);
        }
    }

    /// Focuses the neighbouring row, which scrolls it into view. Reaching the last one asks for more.
    fn go_from(self, row: i64, direction: Direction) -> Option<i64> {
        let ids: Vec<_> = self
            .listing
            .with_untracked(|listing| listing.rows.iter().map(LogRow::id).collect());
        let index = ids.iter().position(|id| *id == row)?;
        let next = match direction {
            Direction::Newer => index.checked_sub(1)?,
            Direction::Older => index + 1,
        };
        if next + 1 >= ids.len() {
            self.listing.update(Listing::go_on);
        }
        let next = *ids.get(next)?;
        focus(&Self::link_id(next));
        Some(next)
    }

    fn press(self, event: &KeyboardEvent) {
        let Some(target) = event.target().and_then(|target| target.dyn_into().ok()) else {
            return;
        };
        let has_modifier = event.alt_key() || event.ctrl_key() || event.meta_key();
        if has_modifier || closest(&target, KEEP_THEIR_KEYS).is_some() {
            return;
        }
        let is_open = untrack(|| self.row()).is_some();
        let direction = match event.key().as_str() {
            "Escape" if is_open => return self.close(),
            // A block of code scrolls.
            _ if closest(&target, "pre").is_some() => return,
            "ArrowUp" => Direction::Newer,
            "ArrowDown" => Direction::Older,
            _ => return,
        };
        if is_open {
            event.prevent_default();
            self.step(direction);
        } else if let Some(row) = row_around(&target) {
            event.prevent_default();
            self.go_from(row, direction);
        }
    }
}

pub fn closest(element: &Element, selector: &str) -> Option<Element> {
    element.closest(selector).ok()?
}

fn row_around(element: &Element) -> Option<i64> {
    let row = closest(element, "[data-row]")?;
    row.get_attribute("data-row")?.parse().ok()
}

fn focus(id: &str) {
    if let Some(element) = document().get_element_by_id(id) {
        _ = element.unchecked_ref::<HtmlElement>().focus();
    }
}
