//! Signing in and out of the console. Every request looks its session up, so one that ends, ends everywhere at once.

use std::net::IpAddr;

use hookpost_model::{Code, HOUR, Problem, Result, Role, Secret, Standing, UserId, text};
use ipnet::IpNet;

use super::{Caller, Can, Session, can, digest, password};
use crate::{
    db::Lock,
    operations::{change::Change, nouns::Sessions},
    store::{
        throttle::Throttle,
        tokens,
        tokens::{Grant, Kind},
        users,
    },
};

impl Caller {
    pub(super) fn of_user(id: UserId, email: String, role: Role) -> Self {
        Self {
            standing: Standing::User(role),
            key: None,
            user: Some(id),
            admin_key: None,
            name: email,
            bound_to: None,
            expires_at: None,
            claim: None,
        }
    }
}

impl Sessions<'_> {
    pub async fn authenticate(self, token: &Secret) -> Result<Caller> {
        let found = tokens::user_of_session(
            self.db.read(),
            digest(token),
            self.config.ways_in.takes_passwords(),
            self.now(),
        )
        .await?;
        let (id, email, role) =
            found.ok_or_else(|| Problem::new(Code::Unauthenticated, "Sign in to go on."))?;
        Ok(Caller::of_user(id, email, role))
    }

    /// Where passwords are off, ends the sessions that one began, so that none comes back with them.
    pub async fn end_password_sessions(self, _: &Can<can::Administer>) -> Result<()> {
        if self.config.ways_in.takes_passwords() {
            return Ok(());
        }
        let mut change = self.begin_change(Lock::Accounts).await?;
        tokens::delete_password_sessions()
            .run(change.conn())
            .await?;
        Ok(change.commit_unaudited().await?)
    }

    /// Throttled by where the tries come from and never by the account alone, so nobody can lock its user out.
    pub async fn sign_in(self, email: &str, password: Secret, from: IpAddr) -> Result<Session> {
        self.check_passwords_are_taken()?;
        let wrong = || {
            Problem::new(
                Code::Unauthenticated,
                "The address or the password is wrong.",
            )
        };
        let email = text::email("email", email)?;
        // Whoever has one IPv6 address has the whole /64.
        let from = from.to_canonical();
        let network = IpNet::new_assert(from, if from.is_ipv4() { 32 } else { 64 }).trunc();
        // The tries are at one password, so setting a new one lifts the lock.
        let hash = self.password_hash_of(&email).await?;
        let throttles = [
            Throttle::new(format!("sign-in {network} {email} {hash}"), 5, HOUR / 4),
            Throttle::new(format!("sign-in {network}"), 50, HOUR / 4),
        ];
        let (user, mut change) = self
            .verify_password(&email, hash, password, &throttles)
            .await?
            .ok_or_else(wrong)?;
        let session = self.start(&mut change, user).await?;
        change.commit_unaudited().await?;
        Ok(session)
    }

    pub(super) fn check_passwords_are_taken(self) -> Result<()> {
        match self.config.ways_in.takes_passwords() {
            true => Ok(()),
            false => Err(Problem::forbidden(
                "Passwords are switched off here. Use single sign-on.",
            )),
        }
    }

    /// Whether the caller is a user who can sign in with a password.
    pub async fn has_password(self, caller: &Caller) -> Result<bool> {
        let may_have_one =
            matches!(caller.standing, Standing::User(_)) && self.config.ways_in.takes_passwords();
        Ok(may_have_one && self.password_hash_of(&caller.name).await? != password::NONE)
    }

    async fn password_hash_of(self, email: &str) -> Result<String> {
        let hash = users::password_hash_of(self.db.read(), email).await?;
        Ok(hash.unwrap_or_else(|| password::NONE.into()))
    }

    /// The user, if the password is theirs, and a change in which it still is.
    async fn verify_password(
        &self,
        email: &str,
        hash: String,
        password: Secret,
        throttles: &[Throttle],
    ) -> Result<Option<(UserId, Change<'_>)>> {
        for throttle in throttles {
            throttle.check(self.db.read(), self.now()).await?;
        }
        // Spent before the slow part, or tries made at the same moment would all get through.
        let mut spending = self.begin_change(Lock::Accounts).await?;
        for throttle in throttles {
            throttle.spend(spending.conn(), self.now()).await?;
        }

        spending.commit_unaudited().await?;
        if !password::matches(password, hash.clone()).await? {
            return Ok(None);
        }

        let mut change = self.begin_change(Lock::Accounts).await?;
        for throttle in throttles {
            throttle.refund(change.conn()).await?;
        }
        let user = users::with_password(change.conn(), email, &hash).await?;
        Ok(user.map(|user| (user, change)))
    }

    pub(super) async fn start(self, change: &mut Change<'_>, user: UserId) -> Result<Session> {
        self.issue(
            change.conn(),
            Kind::Session,
            Grant {
                user_id: Some(user),
                by_password: true,
                ..Grant::default()
            },
        )
        .await
    }

    /// Ends a session of the console or of the portal.
    pub async fn sign_out(self, token: &Secret) -> Result<()> {
        if tokens::exists(self.db.read(), digest(token)).await? {
            let mut change = self.begin_change(Lock::Accounts).await?;
            tokens::delete(digest(token)).run(change.conn()).await?;
            change.commit_unaudited().await?;
        }
        Ok(())
    }

    /// Ends all of the user's sessions, and returns a new one.
    pub async fn change_password(
        self,
        caller: &Caller,
        current: Secret,
        new: Secret,
    ) -> Result<Session> {
        let Standing::User(_) = caller.standing else {
            return Err(Problem::forbidden("Only users have passwords."));
        };
        self.check_passwords_are_taken()?;
        let hash = password::hash_new(new).await?;
        let current_hash = self.password_hash_of(&caller.name).await?;
        let throttle = Throttle::new(format!("password {}", caller.actor()), 5, HOUR / 4);
        let verified = self
            .verify_password(&caller.name, current_hash, current, &[throttle])
            .await?;
        let (user, mut change) =
            verified.ok_or_else(|| Problem::invalid("current", "This is not your password."))?;
        set_password(&mut change, user, hash).await?;
        let session = self.start(&mut change, user).await?;
        change
            .commit(caller, "user.password_changed", user, None)
            .await?;
        Ok(session)
    }
}

/// Ends the user's sessions, and every link that someone who knew the old password could have made.
pub(super) async fn set_password(
    change: &mut Change<'_>,
    user: UserId,
    hash: String,
) -> Result<()> {
    users::set_password(user, hash).run(change.conn()).await?;
    tokens::delete_of(user).run(change.conn()).await?;
    Ok(())
}
