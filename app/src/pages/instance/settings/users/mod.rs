//! Who can sign in to the console.

mod access;

use hookpost_model::{AppId, Code, Role, User, views::Colleague};

use self::access::{AccessForm, Inviting};
use crate::{calls::Staff, prelude::*};

#[component]
pub fn UsersPage() -> impl IntoView {
    let console = Console::get();
    Remote::new(Refresh::AfterChanges, move |_| calls::read_users(console.scope())).view(|staff: Memo<Staff>| {
        let names = Memo::new(move |_| staff.read().applications.clone());
        let is_demanded = Memo::new(move |_| staff.read().is_second_factor_demanded);
        view! {
            <Section
                title="Users"
                lead="A member or a viewer can be limited to some applications, and kept from payloads."
                flush=true
                actions=Inviting
            >
                <Table headings=&[
                    "User",
                    "Role",
                    "Sees",
                    "Last sign-in",
                    "",
                ]>
                    {keyed(
                        move || staff.get().colleagues,
                        |colleague| colleague.user.id,
                        move |colleague| view! { <Row colleague names /> }.into_any(),
                    )}
                </Table>
            </Section>
            {move || is_demanded.get().map(demand)}
        }
        .into_any()
    })
}

fn demand(is_demanded: bool) -> AnyView {
    let console = Console::get();
    let run = async move || calls::demand_second_factor(console.scope(), !is_demanded).await;
    let (lead, label, title, consequence) = match is_demanded {
        true => (
            "Everyone who signs in with a password must have one.",
            "Make it optional",
            "Make a second factor optional?",
            "Those who have one keep it.",
        ),
        false => (
            "Each user decides whether to add one.",
            "Demand it of everyone",
            "Demand a second factor?",
            "Whoever is signed in with a password alone, you too, can then do nothing until they add one. Single sign-on is not affected.",
        ),
    };
    view! {
        <Section
            title="Second factor"
            lead
            actions=move || {
                view! {
                    <Confirm label title class="" run>
                        {consequence}
                    </Confirm>
                }
            }
        />
    }
    .into_any()
}

fn what_they_see(user: &User, names: &[(AppId, String)]) -> String {
    let applications = match &user.clearance.applications {
        _ if user.role == Role::Owner => return "Everything".into(),
        None => "All applications".into(),
        Some(apps) => match Vec::from_iter(
            names
                .iter()
                .filter(|(id, _)| apps.0.contains(id))
                .map(|(_, name)| name.as_str()),
        ) {
            none if none.is_empty() => "No application".into(),
            some => some.join(", "),
        },
    };
    if user.clearance.sees_payloads {
        applications
    } else {
        format!("No payloads · {applications}")
    }
}

#[component]
fn Row(colleague: Memo<Colleague>, names: Memo<Vec<(AppId, String)>>) -> impl IntoView {
    let open = RwSignal::new(false);
    let user = Memo::new(move |_| colleague.get().user);
    let User {
        email,
        role_is_claimed,
        ..
    } = user.get_untracked();
    let standing = move || {
        user.with(|user| {
            if user.is_shut_out {
                "no access"
            } else {
                user.role.as_str()
            }
        })
    };
    let sees = move || what_they_see(&user.read(), &names.read());
    let seen = move || match user.with(|user| (user.invitation_expires_at, user.last_sign_in_at)) {
        (Some(at), _) => view! {
            "Invited; expires "
            <Time at />
        }
        .into_any(),
        (None, Some(at)) => view! { <Time at /> }.into_any(),
        (None, None) => "None recorded".into_any(),
    };
    let has_second_factor = Memo::new(move |_| user.read().has_second_factor);
    let is_invited = Memo::new(move |_| user.read().invitation_expires_at.is_some());
    view! {
        <tr>
            <td class="elastic">
                <span class="font-medium">{email}</span>
                {move || {
                    has_second_factor
                        .get()
                        .then(|| view! { <p class="text-xs text-good">"Has a second factor"</p> })
                }}
            </td>
            <td class="snug">
                <span class="chip">{standing}</span>
                {role_is_claimed.then(|| view! { <span class="hint">" from their groups"</span> })}
            </td>
            <td class="elastic" title=sees>
                <bdi>{sees}</bdi>
            </td>
            <td class="snug text-muted">{seen}</td>
            <td class="snug ml-auto">
                <div class="flex justify-end gap-2">
                    {move || has_second_factor.get().then(|| reset(user.get_untracked()))}
                    <Toggle flag=open class="small">
                        "Change access"
                    </Toggle> {move || is_invited.with(|_| removal(user.get_untracked()))}
                </div>
                <Dialog open title="Change access">
                    <AccessForm colleague names=names.get_untracked() />
                </Dialog>
            </td>
        </tr>
    }
}

fn reset(User { id, email, .. }: User) -> AnyView {
    let console = Console::get();
    let title = format!("Reset the second factor of {email}?");
    let run = async move || {
        calls::reset_second_factor(console.scope(), id).await?;
        console.done(format!("{email} has no second factor now."));
        Ok(())
    };
    view! {
        <Confirm label="Reset second factor" class="small" title run>
            "They are signed out, and their password alone then signs them in. Make sure that it is really they who ask."
        </Confirm>
    }
    .into_any()
}

fn removal(
    User {
        id,
        email,
        role_is_claimed,
        invitation_expires_at,
        ..
    }: User,
) -> AnyView {
    let console = Console::get();
    let title = format!("Remove {email}?");
    let notice = match invitation_expires_at {
        Some(_) => format!("The invitation of {email} is withdrawn."),
        None => format!("{email} is removed."),
    };
    let run = async move || {
        match calls::remove_user(console.scope(), id).await {
            // Its row stays for a moment, and may be pressed again.
            Err(failure) if failure.0.code != Code::NotFound => return Err(failure),
            _ => console.done(notice.clone()),
        }
        Ok(())
    };
    let (label, title, consequence) = match invitation_expires_at {
        Some(_) => (
            "Withdraw",
            "Withdraw this invitation?".into(),
            "Its link stops working. If they have joined meanwhile, they are removed.",
        ),
        None => (
            "Remove",
            title,
            "They are signed out at once, and the invitations and portal links that they made end.",
        ),
    };
    view! {
        <Confirm label class="small danger" title run>
            {consequence}
            {role_is_claimed.then_some(" While their groups have a role, they can sign in again.")}
        </Confirm>
    }
    .into_any()
}
