//! Keeping a query to the applications that its reader may see.

use std::sync::Arc;

use hookpost_model::{AppId, DeliveryId, EndpointId, EventId, Problem, Result};

use crate::db::{Conn, Query, listed};

/// The id of something that belongs to an application.
pub(crate) trait Owned: Into<crate::db::Value> {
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

#[derive(Debug, Clone)]
pub(crate) enum Reach {
    One(AppId),
    Some(Arc<[AppId]>),
    /// All but `system`.
    All,
}

impl Reach {
    pub fn among(apps: impl IntoIterator<Item = AppId>) -> Self {
        Self::Some(apps.into_iter().collect())
    }

    pub fn only(&self) -> Option<AppId> {
        match self {
            Self::One(app) => Some(*app),
            Self::Some(_) | Self::All => None,
        }
    }

    /// None for all.
    pub fn listed(&self) -> Option<&[AppId]> {
        match self {
            Self::One(app) => Some(std::slice::from_ref(app)),
            Self::Some(apps) => Some(apps),
            Self::All => None,
        }
    }

    pub fn includes(&self, app: AppId) -> bool {
        self.listed()
            .map_or(app != AppId::SYSTEM, |apps| apps.contains(&app))
    }

    /// It leaves out a deleted application's rows, which may wait a while for their purge.
    pub fn confine(&self, query: Query, column: &str) -> Query {
        let existing = format!("(SELECT id FROM applications WHERE id = {column})");
        self.confine_history(
            query,
            if self.only().is_some() {
                column
            } else {
                &existing
            },
        )
    }

    /// For the rows that outlive an application.
    pub fn confine_history(&self, query: Query, column: &str) -> Query {
        match self {
            Self::One(app) => query.with(&format!("AND {column} = ?"), *app),
            Self::Some(_) | Self::All => query.then("AND").then(&self.condition(column)),
        }
    }

    /// The same without a bound value, which a batch cannot have.
    pub fn condition(&self, column: &str) -> String {
        match self.listed() {
            Some(apps) => format!("{column} IN ({})", listed(apps.iter().map(|app| app.0))),
            None => format!("{column} NOT IN (0, {})", AppId::SYSTEM.0),
        }
    }
}

/// The application in which to look for this: the only one, or else the one that has it.
pub(crate) async fn owner_of<Id: Owned>(conn: Conn<'_>, reach: &Reach, id: Id) -> Result<AppId> {
    if let Some(app) = reach.only() {
        return Ok(app);
    }
    let select = sql!(
        format!("SELECT application_id FROM {} t WHERE id = $1", Id::TABLE),
        id.into()
    );
    let found = reach
        .confine(select, "t.application_id")
        .column(conn)
        .await?
        .pop();
    found.ok_or_else(|| Problem::not_found(Id::NOUN))
}
