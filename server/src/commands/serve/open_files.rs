//! Dividing the process's open files between clients and requests to endpoints.

use anyhow::{Context, Result};

use crate::{http::connections, settings::LEAST_IN_FLIGHT};

/// For the store, the listener, mail and the runtime.
const RESERVED: usize = 64;
/// The request's own connection, and one that the engine keeps idle.
const PER_REQUEST: usize = 2;

#[derive(Debug, PartialEq)]
pub struct Ceilings {
    pub clients: usize,
    pub in_flight: usize,
}

/// Raises the limit as far as the system lets it, and warns if that is not enough.
pub fn raise_limit(wanted_in_flight: usize) -> Result<Ceilings> {
    let limit =
        rlimit::increase_nofile_limit(u64::MAX).context("cannot raise the open-file limit")?;
    let ceilings = divide(
        usize::try_from(limit).unwrap_or(usize::MAX),
        wanted_in_flight,
    );
    if ceilings.in_flight < wanted_in_flight {
        tracing::warn!(
            "the open-file limit is {limit}, so HOOKPOST_MAX_IN_FLIGHT is lowered from \
             {wanted_in_flight} to {}. Raise the hard limit to {}",
            ceilings.in_flight,
            enough_for(wanted_in_flight)
        );
    }
    Ok(ceilings)
}

fn divide(limit: usize, wanted_in_flight: usize) -> Ceilings {
    let clients = connections::MOST.min(limit / 2);
    let affordable = (limit - clients).saturating_sub(RESERVED) / PER_REQUEST;
    Ceilings {
        clients,
        in_flight: wanted_in_flight.min(affordable).max(LEAST_IN_FLIGHT),
    }
}

fn enough_for(in_flight: usize) -> usize {
    in_flight
        .saturating_mul(PER_REQUEST)
        .saturating_add(connections::MOST + RESERVED)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_advised_limit_is_just_enough() {
        assert_eq!(divide(enough_for(8192), 8192).in_flight, 8192);
        assert_eq!(divide(enough_for(8192) - 1, 8192).in_flight, 8191);
    }

    #[test]
    fn a_tiny_limit_still_lets_requests_out() {
        assert_eq!(divide(64, 8192).in_flight, LEAST_IN_FLIGHT);
    }
}
