//! Telling other processes which lanes have become ready, so that they need not wait for their poll.

use hookpost_model::{AppId, EndpointId};

use crate::store::lane::LaneKey;

/// More would not fit in a notification. The poll finds the rest.
const LANES: usize = 150;

pub(crate) struct Hint {
    /// The number of the process that gives it.
    pub sender: i64,
    pub lanes: Vec<LaneKey>,
}

impl Hint {
    /// None without lanes.
    pub fn text(&self) -> Option<String> {
        let lanes = self.lanes.iter().take(LANES);
        let lanes: String = lanes
            .map(|lane| format!(" {}:{}", lane.app.0, lane.endpoint.0))
            .collect();
        (!lanes.is_empty()).then(|| format!("{}{lanes}", self.sender))
    }

    pub fn parse(text: &str) -> Option<Self> {
        let lane = |word: &str| {
            let (app, endpoint) = word.split_once(':')?;
            Some(LaneKey {
                app: AppId(app.parse().ok()?),
                endpoint: EndpointId(endpoint.parse().ok()?),
            })
        };
        let mut words = text.split(' ');
        Some(Self {
            sender: words.next()?.parse().ok()?,
            lanes: words.map(lane).collect::<Option<_>>()?,
        })
    }
}
