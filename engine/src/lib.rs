//! Everything Hookpost does, behind one cheap-to-clone [`Engine`].
//!
//! The modules are floors, each of which uses only those below it:
//!
//! - `operations`: what callers ask for. Each takes a [`Can`], the proof of the one permission it
//!   needs, and validates, writes and audits by itself, so the API and the console only translate.
//! - `chores`: what goes on in the background, such as recoveries, retention and mail.
//! - `dispatch`: the scheduler, and the stages that accept, claim, send and record.
//! - `process`: what all of the above share.
//! - `store`: rows and their SQL, over `db`.
//! - The rest know nothing of the store.

#[macro_use]
mod db;

mod chores;
mod clock;
mod config;
mod credentials;
mod dispatch;
mod egress;
mod forwarding;
mod ids;
mod mailer;
mod markdown;
mod operations;
mod pace;
mod process;
mod providers;
mod request;
mod shaping;
mod shares;
mod signing;
mod store;
mod sync;
mod totp;
mod traces;
mod vault;

pub use chores::{OUTBOX_SCHEMA, WorkerFailure, Workers};
pub use clock::{Clock, ManualClock};
pub use config::{AwsAccount, AwsProof, Config};
pub use db::{Database, StoreError, Upgrade};
pub use dispatch::destination_types;
pub use egress::{EgressConfig, Lookup, Rules, courtesy_headers};
pub use forwarding::{Forwarded, Signer};
pub use mailer::Mailer;
pub use markdown::prose;
pub use operations::{
    ALL_APPLICATIONS, Arrival, Caller, Can, ChangeEndpoint, Claim, CreateEndpoint, Credentials,
    Csv, DuringOverlap, Engine, Gauges, Identity, OnMove, Once, OpenApiType, OpenApiTypes, Payer,
    Permit, Provisioned, Publisher, Readable, Session, WindowRows, Work, can, check_entry,
    check_logo, json_of_document,
};
pub use providers::{Answer as SourceAnswer, Request as SourceRequest};
pub use shares::HeldBytes;
pub use signing::{Verification, verify};
pub use store::{
    attempts::lists::AttemptHeading, branding::LOGO_PATH, catalogue::CatalogueRecord,
    imports::Imported, windows::Window,
};
pub use traces::{TraceParent, Traces};
pub use vault::MasterKey;
