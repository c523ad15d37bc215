//! How users come to be: the links by which they join, and the commands that make them.

use std::net::IpAddr;

use hookpost_model::{
    Clearance, Code, InvitedUser, NewUser, OneTimeLink, Problem, Result, Role, Secret, User,
    UserChange, UserId, text, views::Invitation,
};

use super::{
    Caller, Can, Session, can, password, sessions::set_password, staff, tokens::dead_link,
};
use crate::{
    db::Lock,
    operations::{change::Change, nouns::Users},
    store::{
        second_factors, tokens,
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
    pub async fn invite(self, can: &Can<can::Administer>, new: NewUser) -> Result<InvitedUser> {
        let email = text::email("email", &new.email)?;
        let mut change = self.begin_change(Lock::Accounts).await?;
        refuse_known(&mut change, &email).await?;
        let access = UserChange {
            role: None,
            applications: Some(new.applications),
            sees_payloads: new.sees_payloads,
        };
        let mut user = staff::changed(
            change.conn(),
            self.new_user(email.clone(), new.role),
            access,
        )
        .await?;
        tokens::delete_invitation_of(&email)
            .run(change.conn())
            .await?;
        let grant = Grant {
            user_id: can.caller().user,
            key_id: can.caller().key,
            admin_key_digest: can.caller().admin_key.clone(),
            email: Some(email.clone()),
            role: Some(user.role),
            invitee_id: Some(user.id),
            clearance: user.clearance.clone(),
            ..Grant::default()
        };
        let link = self.link_to(
            "/join",
            &self.issue(change.conn(), Kind::Invitation, grant).await?,
        );
        change.compare(&Clearance::default(), &user.clearance);
        user.invitation_expires_at = users::find(change.conn(), user.id, self.now())
            .await?
            .invitation_expires_at;
        change
            .commit(
                can.caller(),
                "user.invited",
                format!("{email} as {}", user.role),
                None,
            )
            .await?;
        Ok(InvitedUser {
            user,
            invitation_url: link.url,
        })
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
    pub async fn join(
        self,
        token: &Secret,
        email: &str,
        password: Secret,
        from: IpAddr,
    ) -> Result<Session> {
        self.sessions().check_passwords_are_taken()?;
        let invited = self.invitation(token).await?.email;
        let email = text::email("email", invited.as_deref().unwrap_or(email))?;
        let hash = password::hash_new(password).await?;
        let mut change = self.begin_change(Lock::Accounts).await?;
        // An owner may have changed it while the password was hashed.
        let grant = self.redeem(change.conn(), Kind::Invitation, token).await?;
        let user = self.new_user(email, grant.role.ok_or_else(dead_link)?);
        let user = User {
            id: grant.invitee_id.unwrap_or(user.id),
            clearance: grant.clearance,
            ..user
        };
        let user = insert_user(&mut change, user, hash).await?;
        let session = self.sessions().start(&mut change, user.id).await?;
        users::note_sign_in(user.id, self.now())
            .run(change.conn())
            .await?;
        change.note("address", from.to_canonical());
        change
            .commit(&Caller::of_user(&user), "user.joined", user.id, None)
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
            clearance: Clearance::default(),
            has_second_factor: false,
            last_sign_in_at: None,
            invitation_expires_at: None,
            created_at: id.created_at(),
        }
    }

    /// It also takes their second factor away.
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
        second_factors::delete(user.id).run(change.conn()).await?;
        change
            .commit(can.caller(), "user.password_reset", user.id, None)
            .await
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
