//! Following an application's attempts as they end, in whichever process.

use std::time::Duration;

use hookpost_model::{AppId, Code, EndedAttempts, Following, MINUTE, Problem, Result};

use crate::{
    db::{Conn, Lock},
    operations::{Can, can, nouns::Deliveries},
    store::{attempts::trail::Trail, instance::Outdated},
};

/// A reader may be away for half of this, at least.
const FOLLOWED_FOR: Duration = MINUTE.saturating_mul(2);

impl Deliveries<'_> {
    pub async fn follow(
        self,
        can: &Can<can::Read>,
        following: &Following,
    ) -> Result<EndedAttempts> {
        let cursor = following
            .cursor
            .as_deref()
            .map(|cursor| cursor.trim().parse::<i64>())
            .transpose();
        let cursor = cursor
            .map_err(|_| Problem::invalid("cursor", "Use the next_cursor of the answer before."))?;
        let mut trail = trail_of(self.db.read(), can.app()).await?;
        let is_up_to_date = cursor.is_none_or(|cursor| cursor == trail.last_batch);
        if (trail.has_news && is_up_to_date)
            || trail
                .followed_until
                .is_none_or(|until| until < self.now() + FOLLOWED_FOR / 2)
        {
            trail = self.advance_trail(can.app()).await?;
        }
        let (data, next) = match cursor {
            Some(cursor) if !trail.has_all_after(cursor) => {
                return Err(Problem::new(
                    Code::CursorExpired,
                    "The attempts after this cursor are no longer noted. Start again without one.",
                ));
            }
            Some(cursor) if cursor < trail.last_batch => {
                trail.after(self.db.read(), cursor).await?
            }
            _ => (Vec::new(), trail.last_batch),
        };
        Ok(EndedAttempts {
            data,
            next_cursor: next.to_string(),
        })
    }

    async fn advance_trail(self, app: AppId) -> Result<Trail> {
        let mut change = self.begin_change(Lock::Application(app)).await?;
        let mut trail = trail_of(change.conn(), app).await?;
        if trail.followed_until.is_none() {
            change.outdate(Outdated::Application(app));
        }
        trail
            .advance(change.conn(), self.now() + FOLLOWED_FOR)
            .await?;
        change.commit_unaudited().await?;
        Ok(trail)
    }
}

async fn trail_of(conn: Conn<'_>, app: AppId) -> Result<Trail> {
    Trail::of(conn, app)
        .await?
        .ok_or_else(|| Problem::not_found("application"))
}
