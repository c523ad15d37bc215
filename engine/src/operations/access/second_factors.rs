//! Adding, using and removing a user's second factor.

use hookpost_model::{Code, DAY, HOUR, Problem, Result, Secret, UserId, views::Enrolment};

use super::{Caller, Can, Session, can};
use crate::{
    db::{Conn, Lock, Row},
    operations::{change::Change, nouns::SecondFactors},
    store::{
        branding, instance,
        second_factors::{self, SecondFactorRow},
        throttle::Throttle,
        tokens, users,
    },
    totp::{Accepted, SecondFactor},
    vault::Sealed,
};

pub(super) fn wrong_code() -> Problem {
    Problem::invalid(
        "code",
        "This code is wrong or was already used. Try the next one, and check your device's clock.",
    )
}

impl SecondFactors<'_> {
    /// Makes a secret, which counts once [`Self::confirm`] has had a code of it. Until then, asking again gives the same.
    pub async fn begin(self, caller: &Caller, password: Secret) -> Result<Enrolment> {
        let sessions = self.sessions();
        let (user, mut change) = sessions
            .reauthenticate(caller, password, "password")
            .await?;
        let factor = match self.stored(change.conn(), user).await? {
            Some((_, true)) => return Err(already_added()),
            Some((factor, false)) => factor,
            None => SecondFactor::new(),
        };
        self.save(change.conn(), user, &factor, false).await?;
        let brand = branding::brand(change.conn()).await?.name;
        change.commit_unaudited().await?;
        Ok(factor.enrolment(brand.as_deref().unwrap_or("Hookpost"), caller.name()))
    }

    /// Gives the recovery codes. It ends all of the user's sessions, and returns a new one.
    pub async fn confirm(self, caller: &Caller, code: &Secret) -> Result<(Vec<Secret>, Session)> {
        let user = caller.as_user()?;
        let mut change = self.begin_change(Lock::Accounts).await?;
        let mut factor = match self.stored(change.conn(), user).await? {
            Some((factor, false)) => factor,
            Some((_, true)) => return Err(already_added()),
            None => {
                return Err(Problem::new(
                    Code::NotFound,
                    "This set-up has ended. Reload the page, and start again.",
                ));
            }
        };
        if self
            .guess(change.conn(), user, &mut factor, code)
            .await?
            .is_none()
        {
            change.commit_unaudited().await?;
            return Err(wrong_code());
        }
        let codes = factor.new_recovery_codes();
        self.save(change.conn(), user, &factor, true).await?;
        tokens::delete_sessions_of(user).run(change.conn()).await?;
        let session = self.sessions().start(&mut change, user).await?;
        change
            .commit(caller, "user.second_factor_added", user, None)
            .await?;
        Ok((codes, session))
    }

    /// None without a second factor.
    pub async fn recovery_codes_left(self, caller: &Caller) -> Result<Option<usize>> {
        let stored = self.stored(self.db.read(), caller.as_user()?).await?;
        Ok(stored
            .filter(|(_, is_confirmed)| *is_confirmed)
            .map(|(factor, _)| factor.recovery_codes_left()))
    }

    /// The earlier ones stop working.
    pub async fn renew_recovery_codes(
        self,
        caller: &Caller,
        password: Secret,
    ) -> Result<Vec<Secret>> {
        let sessions = self.sessions();
        let (user, mut change) = sessions
            .reauthenticate(caller, password, "password")
            .await?;
        let Some((mut factor, true)) = self.stored(change.conn(), user).await? else {
            return Err(Problem::new(
                Code::NotFound,
                "You have no second factor. Reload the page.",
            ));
        };
        let codes = factor.new_recovery_codes();
        self.save(change.conn(), user, &factor, true).await?;
        change
            .commit(caller, "user.recovery_codes_renewed", user, None)
            .await?;
        Ok(codes)
    }

    pub async fn remove_own(self, caller: &Caller, password: Secret) -> Result<()> {
        let sessions = self.sessions();
        let (user, mut change) = sessions
            .reauthenticate(caller, password, "password")
            .await?;
        if second_factors::delete(user).run(change.conn()).await? == 0 {
            return Ok(());
        }
        change
            .commit(caller, "user.second_factor_removed", user, None)
            .await
    }

    /// For somebody who has lost theirs. It ends their sessions, since the lost device may hold one.
    pub async fn reset(self, can: &Can<can::Administer>, user: UserId) -> Result<()> {
        let mut change = self.begin_change(Lock::Accounts).await?;
        users::find(change.conn(), user, self.now()).await?;
        if second_factors::delete(user).run(change.conn()).await? == 0 {
            return Ok(());
        }
        tokens::delete_sessions_of(user).run(change.conn()).await?;
        change
            .commit(can.caller(), "user.second_factor_reset", user, None)
            .await
    }

    pub async fn are_demanded(self) -> Result<bool> {
        Ok(instance::demands_second_factor(self.db.read()).await?)
    }

    /// Whoever has signed in with a password alone can then do nothing but add one.
    pub async fn demand(self, can: &Can<can::Administer>, is_demanded: bool) -> Result<()> {
        let mut change = self.begin_change(Lock::Instance).await?;
        if instance::demand_second_factor(is_demanded)
            .run(change.conn())
            .await?
            == 0
        {
            return Ok(());
        }
        let action = if is_demanded {
            "second_factor.demanded"
        } else {
            "second_factor.made_optional"
        };
        change.commit(can.caller(), action, "all users", None).await
    }

    /// Uses up a code of a user who has a second factor. Commit the change after a wrong one too, which counts.
    pub(super) async fn take(
        self,
        change: &mut Change<'_>,
        user: UserId,
        code: &Secret,
    ) -> Result<Option<Accepted>> {
        let Some((mut factor, true)) = self.stored(change.conn(), user).await? else {
            return Ok(None);
        };
        let accepted = self.guess(change.conn(), user, &mut factor, code).await?;
        self.save(change.conn(), user, &factor, true).await?;
        Ok(accepted)
    }

    /// Only somebody with the password gets this far, so the throttle may go by the account.
    async fn guess(
        self,
        mut conn: Conn<'_>,
        user: UserId,
        factor: &mut SecondFactor,
        code: &Secret,
    ) -> Result<Option<Accepted>> {
        // A new secret starts a new count.
        let name = format!("code {user} {}", factor.fingerprint());
        let throttles = [
            Throttle::new(name.clone(), 5, HOUR / 4),
            Throttle::new(name + " daily", 30, DAY),
        ];
        for throttle in &throttles {
            throttle.check(conn.again(), self.now()).await?;
        }
        let accepted = factor.take(code, self.now());
        for throttle in throttles.iter().filter(|_| accepted.is_none()) {
            throttle.spend(conn.again(), self.now()).await?;
        }
        Ok(accepted)
    }

    /// With whether it is confirmed.
    async fn stored(self, conn: Conn<'_>, user: UserId) -> Result<Option<(SecondFactor, bool)>> {
        let Some(SecondFactorRow {
            master_key_id,
            sealed,
            is_confirmed,
            ..
        }) = second_factors::of(conn, user).await?
        else {
            return Ok(None);
        };
        let factor = self.vault.open(
            user.0,
            &Sealed {
                master_key_id,
                sealed,
            },
        );
        Ok(Some((
            factor.ok_or_else(|| Problem::unreadable("your second factor"))?,
            is_confirmed,
        )))
    }

    async fn save(
        self,
        conn: Conn<'_>,
        id: UserId,
        factor: &SecondFactor,
        is_confirmed: bool,
    ) -> sqlx::Result<()> {
        let Sealed {
            master_key_id,
            sealed,
        } = self.vault.seal(id.0, factor);
        SecondFactorRow::upsert([SecondFactorRow {
            id,
            master_key_id,
            sealed,
            is_confirmed,
        }])
        .run(conn)
        .await
        .map(drop)
    }
}

fn already_added() -> Problem {
    Problem::new(
        Code::AlreadyExists,
        "You have a second factor already. If you never saw its recovery codes, reload the page and make new ones.",
    )
}
