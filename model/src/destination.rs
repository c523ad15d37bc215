//! Queues and stores that take an endpoint's deliveries in place of a URL. Only the engine knows their fields.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::Secret;

/// `type`, and the fields of that type. Any may be a secret.
pub type NewDestination = BTreeMap<String, Option<Secret>>;

/// The same, without its secret parts.
pub type ShownDestination = BTreeMap<String, String>;

/// What an application may choose from.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct DestinationOffer {
    pub types: Vec<String>,
    pub takes_roles: bool,
}

/// What a destination comes to, as far as it has been typed.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct DestinationDraft {
    /// Once it is whole.
    pub address: Option<String>,
    /// The least that it needs: what each text is, and the text to copy.
    pub rights: Vec<(String, String)>,
}
