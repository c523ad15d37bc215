//! Signing in and out of the console. Every request looks its session up, so one that ends, ends everywhere at once.

use std::net::IpAddr;

use hookpost_model::{
    Clearance, Code, HOUR, Problem, Result, Role, Secret, Standing, User, UserId, text,
};
use ipnet::IpNet;

use super::{Caller, Can, Session, can, digest, password, second_factors::wrong_code};
use crate::{
    db::Lock,
    operations::{change::Change, nouns::Sessions},
    store::{
        throttle::Throttle,
        tokens,
        tokens::{Grant, Kind, SignedIn},
        users,
    },
    totp::Accepted,
};

pub struct Credentials {
    pub email: String,
    pub password: Secret,
    /// Of a second factor. It is empty until the user has been asked for one.
    pub code: Secret,
}

impl Caller {
    /// For the audit log. It has none of their limits.
    pub(super) fn of_user(user: &User) -> Self {
        Self {
            user: Some(user.id),
            ..Self::new(Standing::User(user.role), user.email.clone())
        }
    }

    pub(super) fn as_user(&self) -> Result<UserId> {
        let user = self
            .user
            .filter(|_| matches!(self.standing, Standing::User(_)));
        user.ok_or_else(|| Problem::forbidden("Only users have passwords."))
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
        let SignedIn {
            id,
            email,
            role,
            clearance,
            must_enrol,
        } = found.ok_or_else(|| Problem::new(Code::Unauthenticated, "Sign in to go on."))?;
        // An identity provider may have made an owner of somebody who was limited.
        let clearance = if role == Role::Owner {
            Clearance::default()
        } else {
            clearance
        };
        Ok(Caller {
            user: Some(id),
            applications: clearance.applications.map(|apps| apps.0.into()),
            sees_payloads: clearance.sees_payloads,
            must_enrol,
            session: Some(token.clone()),
            ..Caller::new(Standing::User(role), email)
        })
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
    pub async fn sign_in(self, given: Credentials, from: IpAddr) -> Result<Session> {
        self.check_passwords_are_taken()?;
        let wrong = || {
            Problem::new(
                Code::Unauthenticated,
                "The address or the password is wrong.",
            )
        };
        let email = text::email("email", &given.email)?;
        // Whoever has one IPv6 address has the whole /64.
        let from = from.to_canonical();
        let network = IpNet::new_assert(from, if from.is_ipv4() { 32 } else { 64 }).trunc();
        // The tries are at one password, so setting a new one lifts the lock.
        let hash = self.password_hash_of(&email).await?;
        let throttles = [
            Throttle::new(format!("sign-in {network} {email} {hash}"), 5, HOUR / 4),
            Throttle::new(format!("sign-in {network}"), 50, HOUR / 4),
        ];
        let Some((id, mut change)) = self
            .verify_password(&email, hash, given.password, &throttles)
            .await?
        else {
            self.note_failed_sign_in(&email, from).await?;
            return Err(wrong());
        };
        let user = users::find(change.conn(), id, self.now()).await?;
        let method = match user.has_second_factor {
            false => Ok("password"),
            true if given.code.expose().trim().is_empty() => Err(Problem::new(
                Code::SecondFactorNeeded,
                "Enter the code from your authenticator app, or a recovery code.",
            )),
            true => self
                .second_factors()
                .take(&mut change, id, &given.code)
                .await
                .and_then(|accepted| match accepted {
                    Some(Accepted::TimeCode) => Ok("password and code"),
                    Some(Accepted::RecoveryCode) => Ok("password and recovery code"),
                    None => Err(wrong_code()),
                }),
        };
        match method {
            Ok(method) => {
                let session = self.start(&mut change, id).await?;
                self.commit_sign_in(change, &user, from, method).await?;
                Ok(session)
            }
            Err(problem) => {
                change.commit_unaudited().await?;
                if problem == wrong_code() {
                    self.note_failed_sign_in(&email, from).await?;
                }
                Err(problem)
            }
        }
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

    /// For what a session alone may not do. A refusal names this field.
    pub(super) async fn reauthenticate(
        &self,
        caller: &Caller,
        password: Secret,
        field: &str,
    ) -> Result<(UserId, Change<'_>)> {
        let throttle = Throttle::new(format!("password {}", caller.as_user()?), 5, HOUR / 4);
        self.check_passwords_are_taken()?;
        let hash = self.password_hash_of(&caller.name).await?;
        let verified = self
            .verify_password(&caller.name, hash, password, &[throttle])
            .await?;
        verified.ok_or_else(|| Problem::invalid(field, "This is not your password."))
    }

    /// Ends all of the user's sessions, and returns a new one.
    pub async fn change_password(
        self,
        caller: &Caller,
        current: Secret,
        new: Secret,
    ) -> Result<Session> {
        caller.as_user()?;
        self.check_passwords_are_taken()?;
        let hash = password::hash_new(new).await?;
        let (user, mut change) = self.reauthenticate(caller, current, "current").await?;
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
