use super::LogQuery;
use crate::prelude::*;

const PARAMETER: &str = "back";

/// The log as it was filtered when an event or a delivery was opened from it. It travels in the URL, so it
/// outlives a reload and a new tab.
#[derive(Clone, Copy)]
pub struct WayBack(Memo<Option<String>>);

impl WayBack {
    pub fn to(query: Memo<LogQuery>) -> Self {
        Self(Memo::new(move |_| Some(query.read().screen())))
    }

    pub fn of_screen() -> Self {
        let given = query_parameter(PARAMETER);
        let is_log = |screen: &String| screen == "log" || screen.starts_with("log?");
        Self(Memo::new(move |_| given.get().filter(is_log)))
    }

    /// For a page's header.
    pub fn or(self, usual: &str) -> (&'static str, String) {
        (
            "Log",
            self.0.get_untracked().unwrap_or_else(|| usual.into()),
        )
    }

    /// A screen that keeps this way back.
    pub fn via(self, screen: &str) -> String {
        Query::default().with(PARAMETER, self.0.get()).after(screen)
    }
}
