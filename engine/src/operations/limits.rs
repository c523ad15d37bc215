//! The operator's hand on an application: who may set its suspension and limits, and what they refuse.

use hookpost_model::{
    AppId, Application, Code, LimitsChange, Permission, Problem, Result, Timestamp,
};

use super::{Caller, change::Change};
use crate::{
    config::Config,
    db::Conn,
    store::{
        allowances::{self, Allowance},
        applications,
    },
};

/// Puts a change of suspension and limits into an application.
pub(super) fn set(
    app: &mut Application,
    suspended: Option<bool>,
    limits: Option<LimitsChange>,
) -> Result<()> {
    app.suspended = suspended.unwrap_or(app.suspended);
    app.limits = app.limits.changed_by(limits.unwrap_or_default())?;
    if app.id == AppId::SYSTEM && (app.suspended || app.limits.deliveries_per_month.is_some()) {
        let detail = "The system application carries alerts, so it is never suspended and has no monthly limit.";
        return Err(Problem::new(Code::BuiltInApplication, detail));
    }
    Ok(())
}

/// Does what follows from such a change, if the caller may make it.
pub(super) async fn follow(
    change: &mut Change<'_>,
    caller: &Caller,
    config: &Config,
    before: &Application,
    app: &Application,
) -> Result<()> {
    if app.limits.retention_or(config.retention) < before.limits.retention_or(config.retention)
        && !caller.may(Permission::Administer)
    {
        let detail = "A shorter retention deletes existing events, so it takes an admin key.";
        return Err(Problem::forbidden(detail).at("limits.retention_seconds"));
    }
    if app.limits != before.limits {
        allowances::follow(
            change.conn(),
            app.id,
            before.limits,
            app.limits,
            config.clock.now(),
        )
        .await?;
    }
    if (app.limits, app.suspended) != (before.limits, before.suspended) && !app.suspended {
        change.review_lanes(app.id).await?;
    }
    Ok(())
}

/// For whatever would send.
pub(super) async fn refuse_while_suspended(conn: Conn<'_>, app: AppId) -> Result<()> {
    match applications::find(conn, app).await?.suspended {
        true => Err(Problem::suspended()),
        false => Ok(()),
    }
}

/// For an edit, and for the feed. Whoever could lift the suspension is not held by it.
pub(super) async fn refuse_customer_while_suspended(
    conn: Conn<'_>,
    caller: &Caller,
    app: AppId,
) -> Result<()> {
    match caller.may(Permission::Administer) {
        true => Ok(()),
        false => refuse_while_suspended(conn, app).await,
    }
}

/// What is left of an application's month, while a change that holds its lock takes from it.
pub(super) struct Quota {
    left: i64,
    limit: i64,
}

impl Quota {
    pub async fn of(mut conn: Conn<'_>, app: AppId, now: Timestamp) -> Result<Self> {
        let limits = applications::find(conn.again(), app).await?.limits;
        Ok(Self {
            left: Allowance::find(conn, app, now)
                .await?
                .left_this_month(limits),
            limit: limits.deliveries_per_month.unwrap_or_default(),
        })
    }

    pub fn take_one(&mut self) -> Result<()> {
        if self.left == 0 {
            let detail = format!(
                "This month's limit of {} deliveries is used up. Send it when the limit is raised, or next month.",
                self.limit
            );
            return Err(Problem::new(Code::LimitReached, detail));
        }
        self.left -= 1;
        Ok(())
    }
}
