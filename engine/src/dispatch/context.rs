//! What every stage of a round goes by.

use hookpost_model::Timestamp;

use super::slots::Slots;
use crate::ids::Ids;

pub(super) struct RoundContext<'a> {
    pub now: Timestamp,
    /// Every attempt that had ended by then is among the round's outcomes.
    pub gathered_at: Timestamp,
    pub keys_version: i64,
    pub is_sending: bool,
    pub slots: &'a Slots,
    pub ids: &'a Ids,
}

impl RoundContext<'_> {
    pub fn new_id(&self) -> i64 {
        self.ids.make(self.now)
    }
}
