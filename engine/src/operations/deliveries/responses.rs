//! The attempts of many deliveries at once, and the bodies of their responses apart.

use hookpost_model::{DeliveryId, Problem, Result};

use crate::{
    db::Lock,
    operations::{Can, can, nouns::Deliveries},
    store::attempts::lists::{self, AttemptHeading},
};

impl Deliveries<'_> {
    /// In no order.
    pub async fn attempt_headings(
        self,
        can: &Can<can::Read>,
        deliveries: &[DeliveryId],
    ) -> Result<Vec<AttemptHeading>> {
        lists::attempt_headings(&self.db, can.app(), deliveries).await
    }

    /// In the order given: the start of each response, or else why there was none.
    pub async fn responses(
        self,
        can: &Can<can::Read>,
        attempts: &[(DeliveryId, i64)],
    ) -> Result<Vec<String>> {
        can.caller().require_payloads()?;
        lists::responses(&self.db, can.app(), attempts).await
    }

    /// The attempt stays in the log, with its status code.
    pub async fn erase_response(
        self,
        can: &Can<can::Erase>,
        id: DeliveryId,
        number: i64,
    ) -> Result<()> {
        let app = can.app();
        let mut change = self.begin_change(Lock::Application(app)).await?;
        super::find(change.conn(), app, id).await?;
        if lists::erase_response(id, number).run(change.conn()).await? == 0 {
            return Err(Problem::not_found("attempt"));
        }
        change
            .commit(can.caller(), "delivery.response_erased", id, Some(app))
            .await
    }
}
