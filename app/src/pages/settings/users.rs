use hookpost_model::{
    Code, Problem, Role, User,
    views::{Colleague, Invitation},
};

use crate::prelude::*;

const ROLES: [(&str, &str); 3] = [
    ("viewer", "viewer: reads, and changes nothing"),
    (
        "member",
        "member: also changes endpoints, replays and sends events",
    ),
    ("owner", "owner: everything"),
];

#[component]
pub fn UsersPage() -> impl IntoView {
    let console = Console::get();
    Remote::new(Refresh::AfterChanges, move |_| {
        calls::read_users(console.scope())
    })
    .view(|read| {
        view! {
            <Section
                title="Users"
                lead="Each role covers every application."
                flush=true
                actions=Inviting
            >
                <Table headings=&[
                    "Email",
                    "Role",
                    "Joined",
                    "",
                ]>
                    {keyed(
                        move || read.get().0,
                        |colleague| colleague.user.id,
                        |colleague| view! { <UserRow colleague /> }.into_any(),
                    )}
                    {keyed(
                        move || read.get().1,
                        |invitation| (invitation.email.clone(), invitation.expires_at.millis()),
                        invitation_row,
                    )}
                </Table>
            </Section>
        }
        .into_any()
    })
}

#[component]
fn UserRow(colleague: Memo<Colleague>) -> impl IntoView {
    let console = Console::get();
    let open = RwSignal::new(false);
    let User {
        id,
        email,
        role_is_claimed,
        created_at,
        ..
    } = colleague.get_untracked().user;
    let standing = move || match &colleague.read().user {
        User {
            is_shut_out: true, ..
        } => "no access",
        user => user.role.as_str(),
    };
    let notice = StoredValue::new(format!("{email} is removed."));
    let remove = async move || {
        let notice = notice.get_value();
        calls::remove_user(console.scope(), id).await?;
        console.done(notice);
        Ok(())
    };
    view! {
        <tr>
            <td class="elastic font-medium">{email.clone()}</td>
            <td class="snug">
                <span class="chip">{standing}</span>
                {role_is_claimed.then(|| view! { <span class="hint">" from their groups"</span> })}
            </td>
            <td class="snug text-muted">
                <Time at=created_at />
            </td>
            <td class="snug ml-auto">
                <div class="flex justify-end gap-2">
                    {(!role_is_claimed)
                        .then(|| {
                            view! {
                                <Toggle flag=open class="small">
                                    "Change role"
                                </Toggle>
                            }
                        })}
                    <Confirm
                        label="Remove"
                        class="small danger"
                        title=format!("Remove {email}?")
                        run=remove
                    >
                        "They are signed out at once, and the invitations and portal links that they made end."
                        {role_is_claimed
                            .then_some(" While their groups have a role, they can sign in again.")}
                    </Confirm>
                </div>
                <Dialog open title="Change role">
                    <RoleForm colleague />
                </Dialog>
            </td>
        </tr>
    }
}

#[component]
fn RoleForm(colleague: Memo<Colleague>) -> impl IntoView {
    let console = Console::get();
    let user = colleague.get_untracked().user;
    // What they have open may have changed since the list was read.
    console.tab.changed.notify();
    let chosen = RwSignal::new(user.role);
    let consequence = move || {
        what_ends(&colleague.read(), chosen.get())
            .map(|text| view! { <Callout tone=Tone::Warn>{text}</Callout> })
    };
    let choose =
        move |event| chosen.set(event_target_value(&event).parse().unwrap_or(Role::Viewer));
    let texts = |user: &User| FieldTexts::from([("role", user.role.to_string())]);
    let editing = Editing::of(texts(&user));
    let value = editing.value("role");
    let save = async move |fields: Fields| {
        let (users, _) = calls::read_users(console.scope()).await?;
        let stored = users
            .iter()
            .map(|other| &other.user)
            .find(|other| other.id == user.id);
        let stored = stored.ok_or_else(|| Problem::not_found("user"))?;
        if editing
            .edits(|name| fields.text(name), &texts(stored))?
            .has("role")
        {
            let role = fields.choice("role")?;
            calls::set_role(console.scope(), user.id, role).await?;
            console.done(format!("{} now has the role {role}.", user.email));
        }
        Ok(())
    };
    view! {
        <Form action="Save" run=save>
            <div on:change=choose>
                <Field name="role" label="Role" control=Control::choice(ROLES) value />
            </div>
            {consequence}
        </Form>
    }
}

fn what_ends(colleague: &Colleague, role: Role) -> Option<String> {
    let (invitations, visits) = colleague.ended_by(role);
    let parts = [(invitations, "open invitation"), (visits, "portal link")];
    let parts = parts.into_iter().filter(|(count, _)| *count > 0);
    let parts = Vec::from_iter(parts.map(|(count, noun)| words::count(count, noun)));
    let with_visits = if visits > 0 {
        ", and signs out whoever came by such a link"
    } else {
        ""
    };
    (!parts.is_empty())
        .then(|| format!("This ends {} of theirs{with_visits}.", parts.join(" and ")))
}

fn invitation_row(invitation: Memo<Invitation>) -> AnyView {
    let Invitation {
        email,
        role,
        expires_at,
    } = invitation.get_untracked();
    let console = Console::get();
    let email = email.unwrap_or_default();
    let invited = email.clone();
    let withdraw = async move || {
        match calls::withdraw_invitation(console.scope(), invited.clone()).await {
            // Its row stays for a moment, and may be pressed again.
            Err(failure) if failure.0.code != Code::NotFound => return Err(failure),
            _ => {}
        }
        console.done(format!("The invitation of {invited} is withdrawn."));
        Ok(())
    };
    view! {
        <tr>
            <td class="elastic">{email}</td>
            <td class="snug">
                <span class="chip">{role.as_str()}</span>
            </td>
            <td class="snug text-muted">"Invited; expires "<Time at=expires_at /></td>
            <td class="snug ml-auto text-right">
                <Button class="small danger" run=withdraw>
                    "Withdraw"
                </Button>
            </td>
        </tr>
    }
    .into_any()
}

#[component]
fn Inviting() -> impl IntoView {
    let console = Console::get();
    let open = RwSignal::new(false);
    let invite = async move |fields: Fields| {
        let link = calls::invite(
            console.scope(),
            fields.text("email"),
            fields.choice("role")?,
        )
        .await?;
        console.reveal.set(Some(Reveal::Link(link)));
        Ok(())
    };
    view! {
        <Toggle flag=open class="primary" icon=icons::LuPlus>
            "Invite someone"
        </Toggle>
        <Dialog open title="Invite someone">
            <Form action="Make the link" run=invite>
                <Field
                    name="email"
                    label="Email"
                    control=Control::Line("email")
                    hint="You get a link to pass on. Hookpost sends no mail for this."
                />
                <Field name="role" label="Role" control=Control::choice(ROLES) value="viewer" />
            </Form>
        </Dialog>
    }
}
