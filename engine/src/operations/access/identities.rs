//! Signing in somebody whom an identity provider vouches for.

use std::net::IpAddr;

use hookpost_model::{DAY, Result, Role, SignInFailure, User, text};

use super::{Caller, Session, password, users::insert_user};
use crate::{
    db::Lock,
    operations::{change::Change, nouns::Sessions},
    store::{
        tokens,
        tokens::{Grant, Kind},
        users,
    },
};

/// What a provider has said of somebody. Whoever makes one has verified that it did.
pub struct Identity {
    pub issuer: String,
    pub subject: String,
    pub email: Option<String>,
    pub is_email_verified: bool,
    /// The highest that the claims earn.
    pub role: Option<Role>,
    /// Why the claims may be incomplete. Nobody is demoted on such claims.
    pub doubt: Option<SignInFailure>,
}

/// The user, and what the audit log calls their first sign-in.
type Newcomer = Result<(User, &'static str), SignInFailure>;

impl Sessions<'_> {
    pub async fn sign_in_as(
        self,
        identity: &Identity,
        from: IpAddr,
    ) -> Result<Result<Session, SignInFailure>> {
        let signed_in = self.let_in(identity, from).await?;
        if signed_in.is_err() {
            let email = identity
                .email
                .as_deref()
                .and_then(|email| text::email("email", email).ok());
            self.note_failed_sign_in(&email.unwrap_or_default(), from)
                .await?;
        }
        Ok(signed_in)
    }

    async fn let_in(
        self,
        identity: &Identity,
        from: IpAddr,
    ) -> Result<Result<Session, SignInFailure>> {
        let mut change = self.begin_change(Lock::Accounts).await?;
        let (user, arrival) =
            match users::with_subject(change.conn(), &identity.issuer, &identity.subject).await? {
                Some(user) => (user, None),
                None => match self.take_in(&mut change, identity).await? {
                    Ok((user, action)) => (user, Some(action)),
                    Err(failure) => return Ok(Err(failure)),
                },
            };
        let earned = if user.role_is_claimed {
            identity.role
        } else {
            Some(user.role)
        };
        if let Some(doubt) = identity.doubt.filter(|_| earned < Some(user.role)) {
            return Ok(Err(doubt));
        }
        let Some(role) = earned else {
            return self.shut_out(change, user).await.map(Err);
        };
        let has_new_role = role != user.role || user.is_shut_out;
        if has_new_role {
            let changed = User {
                role,
                is_shut_out: false,
                ..user.clone()
            };
            self.users()
                .store_access(&mut change, &user, &changed)
                .await?;
        }
        let grant = Grant {
            user_id: Some(user.id),
            // Only a sign-in shows that a group was taken away.
            expires_at: user.role_is_claimed.then(|| self.now() + DAY),
            ..Grant::default()
        };
        let session = self.issue(change.conn(), Kind::Session, grant).await?;
        if let Some(action) = arrival.or(has_new_role.then_some("user.role_changed")) {
            change
                .audit(&Caller::of_user(&user), action, user.id, None)
                .await?;
        }
        self.commit_sign_in(change, &user, from, "single sign-on")
            .await?;
        Ok(Ok(session))
    }

    async fn take_in(self, change: &mut Change<'_>, identity: &Identity) -> Result<Newcomer> {
        let newcomer = self.find_or_make_user(change, identity).await?;
        if let Ok((user, _)) = &newcomer {
            users::link(user.id, &identity.issuer, &identity.subject)
                .run(change.conn())
                .await?;
        }
        Ok(newcomer)
    }

    /// An account or an invitation that was made here keeps its role.
    async fn find_or_make_user(
        self,
        change: &mut Change<'_>,
        identity: &Identity,
    ) -> Result<Newcomer> {
        let outage = identity
            .doubt
            .filter(|doubt| *doubt == SignInFailure::Unreachable);
        let email = identity
            .email
            .as_deref()
            .map(|email| text::email("email", email));
        let Some(Ok(email)) = email else {
            return Ok(Err(outage.unwrap_or(SignInFailure::NoEmail)));
        };
        let account = users::with_email(change.conn(), &email).await?;
        let invited = users::invited(change.conn(), &email, self.now()).await?;
        if (account.is_some() || invited.is_some()) && !identity.is_email_verified {
            return Ok(Err(outage.unwrap_or(SignInFailure::UnverifiedEmail)));
        }
        if let Some(user) = account {
            // A link to another issuer is left over from before a change of provider.
            return Ok(
                match users::is_linked_to(change.conn(), user.id, &identity.issuer).await? {
                    true => Err(SignInFailure::EmailTaken),
                    false => Ok((user, "user.linked")),
                },
            );
        }
        let claimed = identity.role.map(|role| User {
            role_is_claimed: true,
            ..self.users().new_user(email, role)
        });
        let Some(user) = invited.or(claimed) else {
            return Ok(Err(identity.doubt.unwrap_or(SignInFailure::NoRole)));
        };
        let user = insert_user(change, user, password::NONE.into()).await?;
        Ok(Ok((user, "user.joined")))
    }

    /// Ends the user's sessions and the links that they made. They no longer count as an owner either.
    async fn shut_out(self, mut change: Change<'_>, user: User) -> Result<SignInFailure> {
        if !user.is_shut_out {
            let changed = User {
                role: Role::Viewer,
                is_shut_out: true,
                ..user.clone()
            };
            self.users()
                .store_access(&mut change, &user, &changed)
                .await?;
            tokens::delete_of(user.id).run(change.conn()).await?;
            change
                .commit(&Caller::of_user(&user), "user.shut_out", user.id, None)
                .await?;
        }
        Ok(SignInFailure::NoRole)
    }
}
