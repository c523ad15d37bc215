//! What a compatible API may ask about an endpoint, beyond what our own can.

use std::collections::BTreeMap;

use hookpost_model::{EndpointChange, NewEndpoint, Secret};

/// An endpoint whose callers and receiver expect the ways of another sender. Those never change.
#[derive(Clone, Default)]
pub struct CreateEndpoint {
    pub fields: NewEndpoint,
    pub alias: Option<String>,
    /// Its id at that sender, which goes on naming it.
    pub imported_id: Option<String>,
    pub bare_body: bool,
    /// Its secret can be read back, and so can those of its headers that carry no credential.
    pub readable_secret: bool,
    /// The Standard Webhooks headers are sent a second time, with this in place of `webhook`.
    pub twin_prefix: Option<String>,
}

#[derive(Default)]
pub struct ChangeEndpoint {
    pub fields: EndpointChange,
    pub alias: Option<Option<String>>,
    /// Headers to set or to remove, beside those that it has.
    pub header_edits: BTreeMap<String, Option<Secret>>,
    pub on_move: OnMove,
    /// A token URL that is given as it was shown keeps the query that it was shown without.
    pub keeps_token_query: bool,
}

/// What becomes of custom headers when the URL moves to another origin, and they are not given again.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum OnMove {
    #[default]
    Refuse,
    /// Those that cannot be read back are dropped, and if there were any, the endpoint is paused
    /// until headers are set again. Basic credentials belonged to the old URL, and go with it.
    DropHidden,
}

/// What a rotation does while the last one's overlap is still running.
#[derive(Clone, Copy, PartialEq)]
pub enum DuringOverlap {
    Refuse,
    EndOldest,
}

impl From<NewEndpoint> for CreateEndpoint {
    fn from(fields: NewEndpoint) -> Self {
        Self {
            fields,
            ..Self::default()
        }
    }
}

impl From<EndpointChange> for ChangeEndpoint {
    fn from(fields: EndpointChange) -> Self {
        Self {
            fields,
            ..Self::default()
        }
    }
}
