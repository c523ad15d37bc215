//! Forms that change something stored, which someone else may change while they are open.

use std::collections::BTreeMap;

use hookpost_model::{Problem, Result, text};
use leptos::prelude::*;

/// How much of someone else's value a refusal quotes.
const QUOTED_CHARS: usize = 200;

/// Something stored, as the text of each of its form's fields.
pub type FieldTexts = BTreeMap<&'static str, String>;

/// Counted by reference, since a save goes on when its form has left the screen.
#[derive(Clone)]
pub struct Editing {
    /// What the fields are filled with. It stands still until a save, so a refusal keeps the typing.
    filled: ArcRwSignal<FieldTexts>,
    /// What the person has been shown to be stored, in a field or in a refusal.
    seen: ArcStoredValue<FieldTexts>,
}

impl Editing {
    pub fn of(stored: FieldTexts) -> Self {
        Self {
            filled: ArcRwSignal::new(stored.clone()),
            seen: ArcStoredValue::new(stored),
        }
    }

    pub fn value(&self, name: &'static str) -> Memo<String> {
        let filled = self.filled.clone();
        Memo::new(move |_| filled.read().get(name).cloned().unwrap_or_default())
    }

    /// The fields that the person changed, which are all that may be sent. `stored` is a fresh
    /// reading. A field that someone else has changed too is refused once, with their value.
    pub fn edits(&self, typed: impl Fn(&str) -> String, stored: &FieldTexts) -> Result<Edits> {
        let mut edited = Vec::new();
        for (name, seen) in self.seen.get_value() {
            let typed = typed(name);
            let stored = stored.get(name).map_or("", String::as_str);
            if is_same(&typed, &seen) {
                continue;
            }
            if !is_same(stored, &seen) && !is_same(stored, &typed) {
                self.seen.update_value(|seen| {
                    seen.insert(name, stored.into());
                });
                return Err(changed_meanwhile(name, stored));
            }
            edited.push(name);
        }
        Ok(Edits(edited))
    }

    /// Fills the form again, for one that stays open after a save.
    pub fn start_over(&self, stored: FieldTexts) {
        self.seen.set_value(stored.clone());
        self.filled.set(stored);
    }
}

/// The names of the fields to send.
pub struct Edits(Vec<&'static str>);

impl Edits {
    pub fn has(&self, name: &str) -> bool {
        self.0.contains(&name)
    }
}

/// Browsers rewrite line ends, and fields are read trimmed.
fn is_same(one: &str, other: &str) -> bool {
    one.trim().lines().eq(other.trim().lines())
}

fn changed_meanwhile(name: &str, stored: &str) -> Problem {
    let change = match stored {
        "" => "cleared this".into(),
        _ => format!("changed this to “{}”", text::excerpt(stored, QUOTED_CHARS)),
    };
    let detail = format!("Someone has {change} meanwhile. Save again to replace it with yours.");
    Problem::invalid(name, detail)
}
