//! What would be lost by leaving, and the question that is asked first.

use leptos::prelude::*;
use wasm_bindgen::JsValue;

use crate::{browser, counter::Counter};

#[derive(Clone, Copy, Default)]
pub struct Drafts {
    /// Forms with typing that is not saved.
    typed: Counter,
    /// Secrets on screen. They outlive a screen, but not the document.
    pub secrets: Counter,
    typed_at: StoredValue<String>,
}

impl Drafts {
    /// Call it before the router is made: a window's listeners hear in the order that they were added.
    pub fn guard() -> Self {
        let drafts = Self::default();
        if cfg!(not(feature = "ssr")) {
            drafts.listen();
        }
        drafts
    }

    /// Counts the calling form for as long as it has typing that is not saved.
    pub fn keep(self, is_unsaved: RwSignal<bool>) {
        self.typed.count_while(move || is_unsaved.get());
        Effect::new(move || {
            if is_unsaved.get() {
                self.typed_at
                    .set_value(window().location().href().unwrap_or_default());
            }
        });
    }

    pub fn may_leave(self) -> bool {
        !untrack(|| self.typed.any()) || may_discard()
    }

    fn listen(self) {
        browser::listen_first("beforeunload", move |event| {
            if untrack(|| self.typed.any() || self.secrets.any()) {
                event.prevent_default();
            }
        });
        // The router follows these links without unloading anything.
        browser::listen_first("click", move |event| {
            let routed = "a[href]:not([rel~=external], [target], [data-discards])";
            if browser::around_target(&event, routed).is_some() && !self.may_leave() {
                event.prevent_default();
            }
        });
        // Back cannot be refused, only undone before the router hears of it.
        browser::listen_first("popstate", move |event| {
            if let (false, Ok(history)) = (self.may_leave(), window().history()) {
                event.stop_immediate_propagation();
                _ = history.push_state_with_url(
                    &JsValue::NULL,
                    "",
                    Some(&self.typed_at.get_value()),
                );
            }
        });
    }
}

pub fn may_discard() -> bool {
    let question = "What you have typed is not saved. Discard it?";
    window().confirm_with_message(question).unwrap_or(true)
}
