//! The audit entries that tell who came in, who tried to, and who has seen a payload.

use std::{collections::BTreeSet, net::IpAddr};

use hookpost_model::{AppId, Code, EventId, HOUR, Result, User};

use super::Caller;
use crate::{
    db::{Lock, Row},
    operations::{Engine, change::Change},
    store::{
        audit::{self, AuditRow},
        throttle::Throttle,
        users,
    },
};

const FAILURE: &str = "user.sign_in_failed";
/// Of the places that the failures of one entry came from.
const ADDRESSES_KEPT: usize = 5;

impl Engine {
    /// Commits a change that has begun a user's session.
    pub(super) async fn commit_sign_in(
        &self,
        mut change: Change<'_>,
        user: &User,
        from: IpAddr,
        method: &str,
    ) -> Result<()> {
        users::note_sign_in(user.id, self.now())
            .run(change.conn())
            .await?;
        change.note("address", from.to_canonical());
        change.note("method", method);
        change
            .commit(&Caller::of_user(user), "user.sign_in", user.id, None)
            .await
    }

    /// An hour's failures are one entry for each user, and one for all the addresses that are nobody's.
    /// What a stranger typed is not kept, since it may be a password.
    pub(super) async fn note_failed_sign_in(&self, email: &str, from: IpAddr) -> Result<()> {
        let mut change = self.begin_change(Lock::Accounts).await?;
        let user = users::with_email(change.conn(), email).await?;
        let target = user.map_or("unknown users".into(), |user| user.id.to_string());
        let earlier = audit::latest(change.conn(), FAILURE, &target, self.now() - HOUR).await?;
        let noted = |field| Some(&earlier.as_ref()?.1.0.get(field)?.to);
        let known = noted("address").and_then(|addresses| addresses.as_str());
        let mut addresses = BTreeSet::from_iter(
            known
                .into_iter()
                .flat_map(|known| known.split(", "))
                .map(String::from),
        );
        if addresses.len() < ADDRESSES_KEPT {
            addresses.insert(from.to_canonical().to_string());
        }
        change.note("address", Vec::from_iter(addresses).join(", "));
        change.note(
            "count",
            noted("count").and_then(|count| count.as_i64()).unwrap_or(0) + 1,
        );
        let entry = change
            .audit_entry(&Caller::command(), FAILURE, target, None)
            .await?;
        let entry = AuditRow {
            id: earlier.map_or(entry.id, |(id, _)| id),
            actor: "stranger".into(),
            actor_name: "Somebody".into(),
            ..entry
        };
        AuditRow::upsert([entry]).run(change.conn()).await?;
        Ok(change.commit_unaudited().await?)
    }

    /// Call it before showing an event's payload, or anything made from that. Of staff, and of visits that they began, it leaves an
    /// entry, once an hour for each user and event.
    pub(in crate::operations) async fn note_reading(
        &self,
        caller: &Caller,
        app: AppId,
        event: EventId,
    ) -> Result<()> {
        caller.require_payloads()?;
        if caller.user.is_none() {
            return Ok(());
        }
        let once = Throttle::new(format!("read {} {event}", caller.actor()), 1, HOUR);
        let noting = async {
            once.check(self.db.read(), self.now()).await?;
            let mut change = self.begin_change(Lock::Accounts).await?;
            once.spend(change.conn(), self.now()).await?;
            change.commit(caller, "event.read", event, Some(app)).await
        };
        match noting.await {
            Err(problem) if problem.code == Code::RateLimited => Ok(()),
            noted => noted,
        }
    }
}
