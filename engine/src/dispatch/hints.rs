//! Telling other processes which lanes have become ready, so that they need not wait for their poll.

use hookpost_model::{AppId, EndpointId};

use crate::{db::Tx, store::lane::LaneKey};

/// More would not fit in a notification. The poll finds the rest.
const LANES: usize = 150;

pub(crate) struct Hint {
    /// The number of the process that gives it.
    pub sender: i64,
    pub lanes: Vec<LaneKey>,
}

impl Hint {
    /// It goes out when the transaction commits.
    pub async fn send(&self, tx: &mut Tx) -> sqlx::Result<()> {
        if self.lanes.is_empty() {
            return Ok(());
        }
        let lanes = self.lanes.iter().take(LANES);
        let lanes: String = lanes
            .map(|lane| format!(" {}:{}", lane.app.0, lane.endpoint.0))
            .collect();
        tx.hint(format!("{}{lanes}", self.sender)).await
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
