//! Users, their roles, and the links by which they join.

use hookpost_model::{
    Code, OneTimeLink, Permission, Problem, Result, Role, Secret, Standing, User, UserId, WaysIn,
    text,
    views::{Colleague, Invitation},
};
use serde_json::json;

use super::{Caller, Can, Session, can, password, sessions::set_password, tokens::dead_link};
use crate::{
    db::{Conn, Lock},
    operations::{change::Change, nouns::Users},
    store::{
        tokens,
        tokens::{Grant, Kind},
        users,
    },
};

impl Users<'_> {
    pub async fn exist(self) -> Result<bool> {
        Ok(users::exist(self.db.read()).await?)
    }

    /// While every owner depends on a group, or there is none: a link that creates the owner, with a password.
    pub async fn first_owner_link(self) -> Result<Option<OneTimeLink>> {
        if !self.config.ways_in.takes_passwords() {
            return Ok(None);
        }
        let mut change = self.begin_change(Lock::Accounts).await?;
        if !self.lasting_owners(change.conn()).await?.is_empty() {
            return Ok(None);
        }
        let grant = Grant {
            role: Some(Role::Owner),
            ..Grant::default()
        };
        let issued = self.issue(change.conn(), Kind::Invitation, grant).await?;
        change.commit_unaudited().await?;
        Ok(Some(self.link_to("/join", &issued)))
    }

    /// Replaces any earlier invitation of the same address.
    pub async fn invite(
        self,
        can: &Can<can::Administer>,
        email: &str,
        role: Role,
    ) -> Result<OneTimeLink> {
        let email = text::email("email", email)?;
        let mut change = self.begin_change(Lock::Accounts).await?;
        refuse_known(&mut change, &email).await?;
        tokens::delete_invitation_of(&email)
            .run(change.conn())
            .await?;
        let grant = Grant {
            user_id: can.caller().user,
            email: Some(email.clone()),
            role: Some(role),
            ..Grant::default()
        };
        let issued = self.issue(change.conn(), Kind::Invitation, grant).await?;
        change
            .commit(
                can.caller(),
                "user.invited",
                format!("{email} as {role}"),
                None,
            )
            .await?;
        Ok(self.link_to("/join", &issued))
    }

    pub async fn invitations(self, _: &Can<can::Administer>) -> Result<Vec<Invitation>> {
        Ok(tokens::invitations(self.db.read(), self.now()).await?)
    }

    pub async fn withdraw_invitation(self, can: &Can<can::Administer>, email: &str) -> Result<()> {
        let email = text::email("email", email)?;
        let mut change = self.begin_change(Lock::Accounts).await?;
        if tokens::delete_invitation_of(&email)
            .run(change.conn())
            .await?
            == 0
        {
            return Err(Problem::not_found("invitation"));
        }
        change
            .commit(can.caller(), "user.invitation_withdrawn", email, None)
            .await
    }

    /// What a link offers, without using it up.
    pub async fn invitation(self, token: &Secret) -> Result<Invitation> {
        match self.peek(Kind::Invitation, token).await? {
            Some(Grant {
                email,
                role: Some(role),
                expires_at: Some(expires_at),
                ..
            }) => Ok(Invitation {
                email,
                role,
                expires_at,
            }),
            _ => Err(dead_link()),
        }
    }

    /// Creates the invited user and signs them in. `email` counts only where the link names none.
    pub async fn join(self, token: &Secret, email: &str, password: Secret) -> Result<Session> {
        self.sessions().check_passwords_are_taken()?;
        let Invitation {
            email: invited,
            role,
            ..
        } = self.invitation(token).await?;
        let email = text::email("email", invited.as_deref().unwrap_or(email))?;
        let hash = password::hash_new(password).await?;
        let mut change = self.begin_change(Lock::Accounts).await?;
        self.redeem(change.conn(), Kind::Invitation, token).await?;
        let user = insert_user(&mut change, self.new_user(email, role), hash).await?;
        let session = self.sessions().start(&mut change, user.id).await?;
        change
            .commit(
                &Caller::of_user(user.id, user.email, role),
                "user.joined",
                user.id,
                None,
            )
            .await?;
        Ok(session)
    }

    pub async fn create(
        self,
        can: &Can<can::Administer>,
        email: &str,
        role: Role,
        password: Secret,
    ) -> Result<User> {
        let email = text::email("email", email)?;
        let hash = password::hash_new(password).await?;
        let mut change = self.begin_change(Lock::Accounts).await?;
        let user = insert_user(&mut change, self.new_user(email, role), hash).await?;
        change
            .commit(can.caller(), "user.created", user.id, None)
            .await?;
        Ok(user)
    }

    /// Does nothing if there is a user. Without a password, the owner signs in through the identity provider.
    pub async fn create_first_owner(
        self,
        can: &Can<can::Administer>,
        email: &str,
        password: Option<Secret>,
    ) -> Result<()> {
        if self.exist().await? {
            return Ok(());
        }
        let email = text::email("email", email)?;
        let hash = match password {
            Some(password) => password::hash_new(password).await?,
            None => password::NONE.into(),
        };
        // Another process may be starting too.
        let mut change = self.begin_change(Lock::Accounts).await?;
        if users::exist(change.conn()).await? {
            return Ok(());
        }
        let owner = insert_user(&mut change, self.new_user(email, Role::Owner), hash).await?;
        change
            .commit(can.caller(), "user.created", owner.id, None)
            .await
    }

    pub(super) fn new_user(self, email: String, role: Role) -> User {
        let id = UserId(self.new_id());
        User {
            id,
            email,
            role,
            role_is_claimed: false,
            is_shut_out: false,
            created_at: id.created_at(),
        }
    }

    pub async fn list(self, _: &Can<can::Administer>) -> Result<Vec<Colleague>> {
        Ok(users::colleagues(self.db.read(), self.now()).await?)
    }

    pub async fn reset_password(
        self,
        can: &Can<can::Administer>,
        email: &str,
        password: Secret,
    ) -> Result<()> {
        let email = text::email("email", email)?;
        let hash = password::hash_new(password).await?;
        let mut change = self.begin_change(Lock::Accounts).await?;
        let user = users::with_email(change.conn(), &email).await?;
        let user = user.ok_or_else(|| Problem::new(Code::NotFound, "No user has this address."))?;
        if user.role_is_claimed {
            let detail = "This user's role comes from their groups, which a password would bypass. Create another user.";
            return Err(Problem::invalid("email", detail));
        }
        set_password(&mut change, user.id, hash).await?;
        change
            .commit(can.caller(), "user.password_reset", user.id, None)
            .await
    }

    pub async fn set_role(self, can: &Can<can::Administer>, id: UserId, role: Role) -> Result<()> {
        let mut change = self.begin_change(Lock::Accounts).await?;
        let user = users::with_id(change.conn(), id).await?;
        let user = user.ok_or_else(|| Problem::not_found("user"))?;
        if user.role_is_claimed {
            return Err(Problem::invalid(
                "role",
                "Your identity provider sets this role at each sign-in. Change their groups there.",
            ));
        }
        if role == user.role {
            return Ok(());
        }
        self.refuse_last_owner(&mut change, id).await?;
        self.store_role(&mut change, &user, role).await?;
        change
            .commit(
                can.caller(),
                "user.role_changed",
                format!("{id} to {role}"),
                None,
            )
            .await
    }

    pub async fn remove(self, can: &Can<can::Administer>, id: UserId) -> Result<()> {
        let mut change = self.begin_change(Lock::Accounts).await?;
        self.refuse_last_owner(&mut change, id).await?;
        change.name_target(id).await?;
        if users::delete(id).run(change.conn()).await? == 0 {
            return Err(Problem::not_found("user"));
        }
        change.commit(can.caller(), "user.removed", id, None).await
    }

    /// Also ends the links that the new role could not have made.
    pub(super) async fn store_role(
        self,
        change: &mut Change<'_>,
        user: &User,
        role: Role,
    ) -> Result<()> {
        users::set_role(user.id, role).run(change.conn()).await?;
        change.name_target(user.id).await?;
        let before = if user.is_shut_out {
            "none"
        } else {
            user.role.as_str()
        };
        change.compare(&json!({ "role": before }), &json!({ "role": role }));
        for (field, permission, end) in [
            (
                "invitations_ended",
                Permission::Administer,
                tokens::end_invitations_by(user.id, self.now()),
            ),
            (
                "portal_visits_ended",
                Permission::LinkPortal,
                tokens::end_portal_access_by(user.id, self.now()),
            ),
        ] {
            if Standing::User(role).may(permission) {
                continue;
            }
            let ended = end.run(change.conn()).await?;
            change.note(field, (ended > 0).then_some(ended));
        }
        Ok(())
    }

    /// The owners of whom one must remain. A group can be taken away at the provider, so while there
    /// are passwords, those who depend on one do not count.
    async fn lasting_owners(self, conn: Conn<'_>) -> sqlx::Result<Vec<UserId>> {
        users::owners(conn, self.config.ways_in.takes_passwords()).await
    }

    async fn refuse_last_owner(self, change: &mut Change<'_>, id: UserId) -> Result<()> {
        if self.lasting_owners(change.conn()).await? != [id] {
            return Ok(());
        }
        let detail = match self.config.ways_in {
            WaysIn::Either => {
                "Hookpost needs one owner whose role does not come from a group. Invite or promote another first."
            }
            _ => "Hookpost needs one owner. Make someone else an owner first.",
        };
        Err(Problem::new(Code::LastOwner, detail))
    }
}

pub(super) async fn insert_user(change: &mut Change<'_>, user: User, hash: String) -> Result<User> {
    refuse_known(change, &user.email).await?;
    users::insert(&user, hash).run(change.conn()).await?;
    change.note("role", user.role);
    tokens::delete_invitation_of(&user.email)
        .run(change.conn())
        .await?;
    // The links that were printed for the first owner end once there is one for good.
    if user.role == Role::Owner && !user.role_is_claimed {
        tokens::delete_first_owner_links()
            .run(change.conn())
            .await?;
    }
    Ok(user)
}

async fn refuse_known(change: &mut Change<'_>, email: &str) -> Result<()> {
    if users::with_email(change.conn(), email).await?.is_some() {
        return Err(
            Problem::new(Code::AlreadyExists, "A user already has this address.").at("email"),
        );
    }
    Ok(())
}
