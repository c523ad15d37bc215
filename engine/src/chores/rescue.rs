//! A lease that runs out is due again, but behind its lane's backlog. This moves it to the front.

use std::{collections::BTreeMap, time::Duration};

use hookpost_model::{DeliveryId, Result, Timestamp};

use super::Chores;
use crate::{
    db::Lock,
    store::{endpoints::StoredEndpoint, lane::LaneKey, queue},
};

/// How long a lane may leave an expired lease waiting. A lane without a backlog never does, and
/// costs nothing here.
pub(super) const RESCUE_AFTER: Duration = Duration::from_secs(5);

impl Chores {
    /// Looks at the leases that ended after `looked_until`, and returns how far it has looked now.
    pub(super) async fn rescue_leases(&self, looked_until: Timestamp) -> Result<Timestamp> {
        let until = self.process.now() - RESCUE_AFTER;
        let mut expired = BTreeMap::<LaneKey, Vec<DeliveryId>>::new();
        for (app, endpoint, delivery) in
            queue::lapsed_leases(self.process.db.read(), looked_until, until).await?
        {
            expired
                .entry(LaneKey { app, endpoint })
                .or_default()
                .push(delivery);
        }
        for (lane, deliveries) in expired {
            self.rescue(lane, deliveries, until).await?;
        }
        Ok(until)
    }

    async fn rescue(
        &self,
        key: LaneKey,
        deliveries: Vec<DeliveryId>,
        until: Timestamp,
    ) -> Result<()> {
        let mut edit = self.edit(self.process.db.write(Lock::Application(key.app)).await?);
        let mut endpoint = StoredEndpoint::find(edit.conn(), key.app, key.endpoint).await?;
        let mut entries = queue::entries_for(edit.conn(), deliveries, until).await?;
        entries.retain(
            |entry| matches!(entry.state(), queue::State::Leased { until: end } if end <= until),
        );
        edit.rescue(&mut endpoint, entries);
        Ok(edit.commit().await?)
    }
}
