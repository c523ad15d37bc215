//! Signing in somebody whom an identity provider vouches for.

use hookpost_model::{DAY, Result, Role, SignInFailure, User, text};
use serde_json::json;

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
    pub async fn sign_in_as(self, identity: &Identity) -> Result<Result<Session, SignInFailure>> {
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
            self.users().store_role(&mut change, &user, role).await?;
        }
        let grant = Grant {
            user_id: Some(user.id),
            // Only a sign-in shows that a group was taken away.
            expires_at: user.role_is_claimed.then(|| self.now() + DAY),
            ..Grant::default()
        };
        let session = self.issue(change.conn(), Kind::Session, grant).await?;
        match arrival.or(has_new_role.then_some("user.role_changed")) {
            Some(action) => {
                change
                    .commit(&caller_of(&user), action, user.id, None)
                    .await?
            }
            None => change.commit_unaudited().await?,
        }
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
        let invited = tokens::invited_role(change.conn(), &email, self.now()).await?;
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
        let Some(role) = invited.or(identity.role) else {
            return Ok(Err(identity.doubt.unwrap_or(SignInFailure::NoRole)));
        };
        let user = User {
            role_is_claimed: invited.is_none(),
            ..self.users().new_user(email, role)
        };
        let user = insert_user(change, user, password::NONE.into()).await?;
        Ok(Ok((user, "user.joined")))
    }

    /// Ends the user's sessions and the links that they made. They no longer count as an owner either.
    async fn shut_out(self, mut change: Change<'_>, user: User) -> Result<SignInFailure> {
        if !user.is_shut_out {
            self.users()
                .store_role(&mut change, &user, Role::Viewer)
                .await?;
            change.compare(&json!({ "role": user.role }), &json!({ "role": "none" }));
            users::shut_out(user.id).run(change.conn()).await?;
            tokens::delete_of(user.id).run(change.conn()).await?;
            change
                .commit(&caller_of(&user), "user.shut_out", user.id, None)
                .await?;
        }
        Ok(SignInFailure::NoRole)
    }
}

fn caller_of(user: &User) -> Caller {
    Caller::of_user(user.id, user.email.clone(), user.role)
}
