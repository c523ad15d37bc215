use std::fmt::Display;

use hookpost_model::{AppId, EndpointId, Problem, Result};

use crate::{
    Caller, Engine,
    db::{Conn, Tx},
    dispatch::Lane,
};

/// The transaction of an operation. Committing it writes the audit entry, so that none can be forgotten.
pub(crate) struct Change<'a> {
    engine: &'a Engine,
    tx: Tx,
    wakes: bool,
}

impl Engine {
    pub(crate) async fn begin_change(&self) -> sqlx::Result<Change<'_>> {
        Ok(Change {
            engine: self,
            tx: self.db.write().await?,
            wakes: false,
        })
    }
}

impl Change<'_> {
    pub fn conn(&mut self) -> Conn<'_> {
        self.tx.conn()
    }

    /// Makes every process look keys up again.
    pub async fn outdate_keys(&mut self) -> sqlx::Result<i64> {
        sql!("UPDATE instance SET version = version + 1 RETURNING version")
            .value(self.conn())
            .await
    }

    /// Makes every process read this application and its endpoints again.
    pub async fn outdate(&mut self, app: AppId) -> Result<()> {
        let version = self.outdate_keys().await?;
        match sql!(
            "UPDATE applications SET version = $1 WHERE id = $2",
            version,
            app
        )
        .run(self.conn())
        .await?
        {
            0 => Err(Problem::not_found("application")),
            _ => Ok(()),
        }
    }

    pub async fn outdate_everything(&mut self) -> sqlx::Result<()> {
        sql!("UPDATE instance SET version = version + 1, reset_version = version + 1")
            .run(self.conn())
            .await
            .map(drop)
    }

    pub async fn lane(&mut self, app: AppId, endpoint: EndpointId) -> Result<Lane> {
        let select = sql!(
            "SELECT * FROM lanes WHERE endpoint_id = $1 AND application_id = $2",
            endpoint,
            app
        );
        select
            .optional(self.conn())
            .await?
            .ok_or_else(|| Problem::not_found("endpoint"))
    }

    /// Stores a lane, and has a dispatcher look at it, which works out when it is really due.
    pub async fn save_and_wake(&mut self, mut lane: Lane) -> sqlx::Result<()> {
        let now = self.engine.now();
        lane.wake_at = Some(lane.wake_at.map_or(now, |wake_at| wake_at.min(now)));
        self.wakes = true;
        Lane::save(self.conn(), [&lane]).await
    }

    /// After a change of policy: has a dispatcher work out again when switched-off endpoints are probed.
    pub async fn reschedule_probes(&mut self, app: Option<AppId>) -> sqlx::Result<()> {
        let update = "UPDATE lanes SET wake_at = $1 WHERE failing_since IS NOT NULL AND off_reason = 'failures'";
        let update = sql!(update, self.engine.now()).and("application_id = ?", app);
        self.wakes |= update.run(self.conn()).await? > 0;
        Ok(())
    }

    pub async fn commit(
        mut self,
        caller: &Caller,
        action: &str,
        target: impl Display,
        app: Option<AppId>,
    ) -> sqlx::Result<()> {
        let insert = "INSERT INTO audit (id, actor, actor_name, action, target, application_id)
            VALUES ($1, $2, $3, $4, $5, $6)";
        let entry = sql!(
            insert,
            self.engine.new_id(),
            caller.actor(),
            caller.name(),
            action,
            target.to_string(),
            app
        );
        entry.run(self.conn()).await?;
        self.commit_unaudited().await
    }

    /// For what the engine does by itself.
    pub async fn commit_unaudited(mut self) -> sqlx::Result<()> {
        if self.wakes {
            self.tx.wake_others(self.engine.ids.process()).await?;
        }
        self.tx.commit().await?;
        // Only a hint: if the caller hangs up before this line, the next poll finds the lane.
        if self.wakes {
            self.engine.dispatcher.wake();
        }
        Ok(())
    }
}
