use hookpost_model::{Problem, User, views::Invitation};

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
                        |user| user.id,
                        |user| view! { <UserRow user /> }.into_any(),
                    )} {move || read.get().1.into_iter().map(invitation_row).collect_view()}
                </Table>
            </Section>
        }
        .into_any()
    })
}

#[component]
fn UserRow(user: Memo<User>) -> impl IntoView {
    let console = Console::get();
    let open = RwSignal::new(false);
    let User {
        id,
        email,
        role_is_claimed,
        created_at,
        ..
    } = user.get_untracked();
    view! {
        <tr>
            <td class="elastic font-medium">{email.clone()}</td>
            <td class="snug">
                <span class="chip">{move || user.read().role.as_str()}</span>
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
                        run=async move || calls::remove_user(console.scope(), id).await
                    >
                        "They are signed out at once, and the invitations and portal links that they made end."
                        {role_is_claimed
                            .then_some(" While their groups have a role, they can sign in again.")}
                    </Confirm>
                </div>
                <Dialog open title="Change role">
                    <RoleForm user=user.get_untracked() />
                </Dialog>
            </td>
        </tr>
    }
}

#[component]
fn RoleForm(user: User) -> impl IntoView {
    let console = Console::get();
    let texts = |user: &User| FieldTexts::from([("role", user.role.to_string())]);
    let editing = Editing::of(texts(&user));
    let value = editing.value("role");
    let save = async move |fields: Fields| {
        let (users, _) = calls::read_users(console.scope()).await?;
        let stored = users.iter().find(|other| other.id == user.id);
        let stored = stored.ok_or_else(|| Problem::not_found("user"))?;
        if editing
            .edits(|name| fields.text(name), &texts(stored))?
            .has("role")
        {
            calls::set_role(console.scope(), user.id, fields.choice("role")?).await?;
        }
        Ok(())
    };
    view! {
        <Form action="Save" run=save>
            <Field name="role" label="Role" control=Control::choice(ROLES) value />
        </Form>
    }
}

fn invitation_row(
    Invitation {
        email,
        role,
        expires_at,
    }: Invitation,
) -> impl IntoView {
    let console = Console::get();
    let email = email.unwrap_or_default();
    let invited = email.clone();
    let withdraw = async move || calls::withdraw_invitation(console.scope(), invited.clone()).await;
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
