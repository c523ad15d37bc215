//! What is wrong on this server's side. The details are no business of a portal visitor's.

use hookpost_model::{
    Timestamp,
    views::{Restraint, Unreadable},
};

use super::prelude::*;

/// The banner is on every screen, and is asked for every second.
#[cfg(feature = "ssr")]
const MOST_NAMED: usize = 5;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Faults {
    /// Why this server cannot send just now, if it cannot.
    pub cannot_send: Option<String>,
    pub unreadable_count: usize,
    /// The first few of those.
    pub unreadable: Vec<Unreadable>,
    /// This is the one reading that every screen repeats, so it also tells of a changed role, and the time.
    pub rights: super::Rights,
    pub restraint: Option<Restraint>,
    pub now: Timestamp,
}

#[server(prefix = "/console", endpoint = "read_faults", input = Json)]
pub async fn read_faults(scope: Scope) -> Outcome<Faults> {
    let (is_portal, is_of_instance) = (scope.is_portal(), scope == Scope::Instance);
    let (engine, can) = allowed::<can::Read>(scope).await?;
    let cannot_send = engine.monitoring().egress_fault().map(|fault| {
        if is_portal {
            "The cause is on the sender's side."
        } else {
            fault.explanation()
        }
    });
    let mut unreadable = engine.monitoring().unreadable(&can);
    let unreadable_count = unreadable.len();
    unreadable.sort_by_key(|fault| {
        (
            fault.application != can.app(),
            fault.application,
            fault.endpoint,
        )
    });
    unreadable.truncate(if is_portal { 0 } else { MOST_NAMED });
    Ok(Faults {
        cannot_send: cannot_send.map(String::from),
        unreadable_count,
        unreadable,
        rights: can.caller().into(),
        restraint: engine
            .usage()
            .restraint(&can)
            .await?
            .filter(|_| !is_of_instance),
        now: engine.now(),
    })
}
