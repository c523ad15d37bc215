//! Who works here, and what each may see and do.

use hookpost_model::{
    AppId, AppIds, Clearance, Code, Page, Paging, Permission, Problem, Result, Role, Standing,
    User, UserChange, UserId, WaysIn, limits, text, views::Colleague,
};
use serde_json::json;

use super::{Can, can};
use crate::{
    db::{Conn, Lock},
    operations::{change::Change, nouns::Users},
    store::{applications, paging::Span, tokens, users},
};

impl Users<'_> {
    /// Those who are invited too.
    pub async fn list(self, _: &Can<can::Audit>, paging: &Paging) -> Result<Page<User>> {
        Ok(users::page(self.db.read(), Span::of(paging)?, self.now()).await?)
    }

    pub async fn colleagues(self, _: &Can<can::Administer>) -> Result<Vec<Colleague>> {
        Ok(users::colleagues(self.db.read(), self.now()).await?)
    }

    pub async fn change(
        self,
        can: &Can<can::Administer>,
        id: UserId,
        fields: UserChange,
    ) -> Result<User> {
        let mut change = self.begin_change(Lock::Accounts).await?;
        let before = users::find(change.conn(), id, self.now()).await?;
        let user = changed(change.conn(), before.clone(), fields).await?;
        if user == before {
            return Ok(user);
        }
        let (action, target) = if user.role == before.role {
            ("user.access_changed", id.to_string())
        } else {
            if user.role_is_claimed {
                return Err(Problem::invalid(
                    "role",
                    "Your identity provider sets this role at each sign-in. Change their groups there.",
                ));
            }
            self.refuse_last_owner(&mut change, id).await?;
            ("user.role_changed", format!("{id} to {}", user.role))
        };
        self.store_access(&mut change, &before, &user).await?;
        change.commit(can.caller(), action, target, None).await?;
        Ok(user)
    }

    /// Of somebody who is only invited, it withdraws the invitation.
    pub async fn remove(self, can: &Can<can::Administer>, id: UserId) -> Result<()> {
        let mut change = self.begin_change(Lock::Accounts).await?;
        let user = users::find(change.conn(), id, self.now()).await?;
        if user.invitation_expires_at.is_some() {
            tokens::delete_invitation_of(&user.email)
                .run(change.conn())
                .await?;
            return change
                .commit(can.caller(), "user.invitation_withdrawn", user.email, None)
                .await;
        }
        self.refuse_last_owner(&mut change, id).await?;
        change.name_target(id).await?;
        users::delete(id).run(change.conn()).await?;
        change.commit(can.caller(), "user.removed", id, None).await
    }

    /// Also ends the links that they could no longer make.
    pub(super) async fn store_access(
        self,
        change: &mut Change<'_>,
        before: &User,
        user: &User,
    ) -> Result<()> {
        users::set_access(user).run(change.conn()).await?;
        users::set_shut_out(user.id, user.is_shut_out)
            .run(change.conn())
            .await?;
        change.name_target(user.id).await?;
        let role_of = |user: &User| json!({ "role": if user.is_shut_out { "none" } else { user.role.as_str() } });
        change.compare(&role_of(before), &role_of(user));
        change.compare(&before.clearance, &user.clearance);

        let (standing, now) = (Standing::User(user.role), self.now());
        if standing.may(Permission::Administer) {
            return Ok(());
        }
        let links_to: Option<&[AppId]> =
            match standing.may(Permission::LinkPortal) && user.clearance.sees_payloads {
                true => user.clearance.applications.as_ref().map(|apps| &*apps.0),
                false => Some(&[]),
            };
        for (field, end) in [
            (
                "invitations_ended",
                Some(tokens::end_invitations_by(user.id, now)),
            ),
            (
                "portal_visits_ended",
                links_to.map(|kept| tokens::end_portal_access_by(user.id, kept, now)),
            ),
        ] {
            if let Some(end) = end {
                let ended = end.run(change.conn()).await?;
                change.note(field, (ended > 0).then_some(ended));
            }
        }
        Ok(())
    }

    /// The owners of whom one must remain. A group can be taken away at the provider, so while there
    /// are passwords, those who depend on one do not count.
    pub(super) async fn lasting_owners(self, conn: Conn<'_>) -> sqlx::Result<Vec<UserId>> {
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

/// The user after a change, or the first thing wrong with it.
pub(super) async fn changed(conn: Conn<'_>, mut user: User, fields: UserChange) -> Result<User> {
    user.role = fields.role.unwrap_or(user.role);
    if user.role == Role::Owner {
        let field = match (fields.applications.flatten(), fields.sees_payloads) {
            (Some(_), _) => "applications",
            (_, Some(false)) => "sees_payloads",
            _ => {
                return Ok(User {
                    clearance: Clearance::default(),
                    ..user
                });
            }
        };
        return Err(Problem::invalid(
            field,
            "An owner sees everything. Make them a member or a viewer to limit them.",
        ));
    }
    user.clearance.sees_payloads = fields.sees_payloads.unwrap_or(user.clearance.sees_payloads);
    match fields.applications {
        Some(Some(names)) => {
            user.clearance.applications = Some(
                resolve(
                    conn,
                    &names,
                    user.clearance.applications.unwrap_or_default(),
                )
                .await?,
            )
        }
        Some(None) => user.clearance.applications = None,
        None => {}
    }
    Ok(user)
}

/// One that they have already may have been deleted since.
async fn resolve(mut conn: Conn<'_>, names: &[String], present: AppIds) -> Result<AppIds> {
    text::count_at_most("applications", names.len(), limits::APPLICATIONS_OF_A_USER)?;
    let mut apps = Vec::new();
    for name in names {
        let app = match name.parse().ok().filter(|app| present.0.contains(app)) {
            Some(app) => Some(app),
            None => applications::named(conn.again(), name).await?,
        };
        let app = app.filter(|app| *app != AppId::SYSTEM).ok_or_else(|| {
            let name = text::excerpt(name, 60);
            Problem::invalid(
                "applications",
                format!("{name:?} is the id or client id of no application that they could see."),
            )
        })?;
        if !apps.contains(&app) {
            apps.push(app);
        }
    }
    Ok(AppIds(apps))
}
