use leptos::prelude::*;

/// How many components are in some state just now. One that is removed stops counting.
#[derive(Clone, Copy, Default)]
pub struct Counter(RwSignal<usize>);

impl Counter {
    /// Counts the calling component whenever `condition` holds.
    pub fn count_while(self, condition: impl Fn() -> bool + 'static) {
        Effect::new(move || {
            if condition() {
                self.0.update(|count| *count += 1);
                on_cleanup(move || {
                    self.0.try_update(|count| *count -= 1);
                });
            }
        });
    }

    pub fn any(self) -> bool {
        self.0.get() > 0
    }
}
