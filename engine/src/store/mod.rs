//! The rows that more than one floor reads or writes, and their SQL. SQLite's migrations explain the
//! columns.

pub(crate) mod applications;
pub(crate) mod attempts;
pub(crate) mod audit;
pub(crate) mod deliveries;
pub(crate) mod endpoints;
pub(crate) mod erasure;
pub(crate) mod events;
pub(crate) mod expiries;
pub(crate) mod feed;
pub(crate) mod hastening;
pub(crate) mod imports;
pub(crate) mod instance;
pub(crate) mod interest;
pub(crate) mod lane;
pub(crate) mod ledger;
pub(crate) mod lines;
pub(crate) mod mails;
pub(crate) mod processes;
pub(crate) mod queue;
pub(crate) mod recovery;
mod recovery_plan;
pub(crate) mod regrouping;
pub(crate) mod removal;
pub(crate) mod tally;
pub(crate) mod tasks;
pub(crate) mod templates;
