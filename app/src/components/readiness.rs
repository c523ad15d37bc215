use std::time::Duration;

use hookpost_model::{
    Endpoint, Timestamp,
    views::{EndpointVerdict, LoggedDelivery},
};

/// Screens are redrawn once a second, so what is nearer than this is shown as here.
pub(super) const IMMINENT: Duration = Duration::from_secs(1);

/// Whether an endpoint is being sent to, which decides what its waiting deliveries wait for.
#[derive(Clone, Copy, PartialEq)]
pub struct Readiness {
    pub is_active: bool,
    pub is_ordered: bool,
    held_until: Option<Timestamp>,
}

impl Readiness {
    /// When the hold after a 429 ends, if one is running. Switching on would end it, so an endpoint that is off has none.
    pub fn hold_ends(self, now: Timestamp) -> Option<Timestamp> {
        self.held_until
            .filter(|end| self.is_active && *end > now + IMMINENT)
    }
}

impl From<&Endpoint> for Readiness {
    fn from(endpoint: &Endpoint) -> Self {
        Self {
            is_active: endpoint.active,
            is_ordered: endpoint.ordered,
            held_until: endpoint.held_until,
        }
    }
}

impl From<&LoggedDelivery> for Readiness {
    fn from(logged: &LoggedDelivery) -> Self {
        Self {
            is_active: logged.endpoint_active,
            is_ordered: logged.endpoint_ordered,
            held_until: logged.held_until,
        }
    }
}

impl From<&EndpointVerdict> for Readiness {
    fn from(verdict: &EndpointVerdict) -> Self {
        Self {
            is_active: verdict.active,
            // An event's screen offers nothing that depends on it.
            is_ordered: false,
            held_until: verdict.held_until,
        }
    }
}
