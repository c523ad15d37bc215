//! Reading across applications.

use std::marker::PhantomData;

use hookpost_model::{AppId, DeliveryId, EndpointId, EventId, Permission, Problem, Result};

use super::{Caller, Can, can};
use crate::{db::Query, operations::Engine};

/// The id of something that belongs to an application.
pub(in crate::operations) trait Owned: Into<crate::db::Value> {
    const TABLE: &str;
    const NOUN: &str;
}

impl Owned for EndpointId {
    const TABLE: &str = "endpoints";
    const NOUN: &str = "endpoint";
}

impl Owned for EventId {
    const TABLE: &str = "events";
    const NOUN: &str = "event";
}

impl Owned for DeliveryId {
    const TABLE: &str = "deliveries";
    const NOUN: &str = "delivery";
}

impl Can<can::Read> {
    /// Its application, unless it reads across them all.
    pub(in crate::operations) fn only(&self) -> Option<AppId> {
        (!self.is_across).then_some(self.app)
    }

    /// Keeps a query to the applications that it may read. A deleted one's events may wait a while
    /// for their purge.
    pub(in crate::operations) fn confine(&self, query: Query, column: &str) -> Query {
        match self.only() {
            Some(app) => query.with(&format!("AND {column} = ?"), app),
            None => query.with(
                &format!("AND (SELECT id FROM applications WHERE id = {column}) <> ?"),
                AppId::SYSTEM,
            ),
        }
    }
}

impl Engine {
    /// The permission to read every application but `system`.
    pub fn permit_across(&self, caller: &Caller) -> Result<Can<can::Read>> {
        caller.require(Permission::Read)?;
        if caller.bound_to.is_some() {
            return Err(Problem::forbidden(
                "This covers every application. Use an unbound key.",
            ));
        }
        Ok(Can {
            caller: caller.clone(),
            app: AppId::DEFAULT,
            is_across: true,
            permission: PhantomData,
        })
    }

    /// The application in which to look for this: the caller's, or else the one that has it.
    pub(in crate::operations) async fn owner_of<Id: Owned>(
        &self,
        can: &Can<can::Read>,
        id: Id,
    ) -> Result<AppId> {
        if let Some(app) = can.only() {
            return Ok(app);
        }
        let select = sql!(
            format!("SELECT application_id FROM {} t WHERE id = $1", Id::TABLE),
            id.into()
        );
        let found = can
            .confine(select, "t.application_id")
            .column(self.db.read())
            .await?;
        found
            .first()
            .copied()
            .ok_or_else(|| Problem::not_found(Id::NOUN))
    }
}
