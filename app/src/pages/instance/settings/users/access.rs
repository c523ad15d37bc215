//! The forms that give somebody a role, and limit what they see.

use hookpost_model::{
    AppId, Application, NewUser, Page, Problem, Role, User, UserChange, views::Colleague,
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

/// What the form holds just now.
#[derive(Clone, Copy)]
struct Access {
    role: RwSignal<Role>,
    sees_payloads: RwSignal<bool>,
    is_limited: RwSignal<bool>,
    applications: RwSignal<Vec<(AppId, String)>>,
}

impl Access {
    fn new(role: Role, sees_payloads: bool, applications: Option<Vec<(AppId, String)>>) -> Self {
        Self {
            role: RwSignal::new(role),
            sees_payloads: RwSignal::new(sees_payloads),
            is_limited: RwSignal::new(applications.is_some()),
            applications: RwSignal::new(applications.unwrap_or_default()),
        }
    }

    fn as_new(self, email: String) -> NewUser {
        let role = self.role.get_untracked();
        if role == Role::Owner {
            return NewUser::unlimited(email, role);
        }
        let ids = || {
            self.applications
                .read_untracked()
                .iter()
                .map(|(id, _)| id.to_string())
                .collect()
        };
        NewUser {
            email,
            role,
            applications: self.is_limited.get_untracked().then(ids),
            sees_payloads: Some(self.sees_payloads.get_untracked()),
        }
    }
}

#[component]
pub fn Inviting() -> impl IntoView {
    let open = RwSignal::new(false);
    view! {
        <Toggle flag=open class="primary" icon=icons::LuPlus>
            "Invite someone"
        </Toggle>
        <Dialog open title="Invite someone">
            <InvitationForm />
        </Dialog>
    }
}

#[component]
fn InvitationForm() -> impl IntoView {
    let console = Console::get();
    let access = Access::new(Role::Viewer, true, None);
    let invite = async move |fields: Fields| {
        let link = calls::invite(console.scope(), access.as_new(fields.text("email"))).await?;
        console.reveal.set(Some(Reveal::Link(link)));
        Ok(())
    };
    view! {
        <Form action="Make the link" run=invite>
            <Field
                name="email"
                label="Email"
                control=Control::Line("email")
                hint="You get a link to pass on. Hookpost sends no mail for this."
            />
            <AccessFields access role_is_claimed=false />
        </Form>
    }
}

#[component]
pub fn AccessForm(colleague: Memo<Colleague>, names: Vec<(AppId, String)>) -> impl IntoView {
    let console = Console::get();
    let user = colleague.get_untracked().user;
    // What they have open may have changed since the list was read.
    console.tab.changed.notify();
    let own = user.clearance.applications.as_ref().map(|apps| {
        names
            .into_iter()
            .filter(|(id, _)| apps.0.contains(id))
            .collect()
    });
    let access = Access::new(user.role, user.clearance.sees_payloads, own);
    let role_is_claimed = user.role_is_claimed;
    let consequence = move || {
        let sees_payloads = access.sees_payloads.get() || access.role.get() == Role::Owner;
        what_ends(&colleague.read(), access.role.get(), sees_payloads)
            .map(|text| view! { <Callout tone=Tone::Warn>{text}</Callout> })
    };
    let save = async move |_: Fields| {
        let new = access.as_new(String::new());
        let staff = calls::read_users(console.scope()).await?;
        let is_as_shown = |stored: &User| {
            (stored.id, stored.role, &stored.clearance) == (user.id, user.role, &user.clearance)
        };
        if !staff
            .colleagues
            .iter()
            .any(|stored| is_as_shown(&stored.user))
        {
            return Err(Problem::invalid(
                "role",
                "Someone has changed this user meanwhile. Cancel, and open this again.",
            )
            .into());
        }
        let change = UserChange {
            role: Some(new.role),
            applications: Some(new.applications),
            sees_payloads: new.sees_payloads,
        };
        calls::change_user(console.scope(), user.id, change).await?;
        console.done(format!("The access of {} is saved.", user.email));
        Ok(())
    };
    view! {
        <Form action="Save" run=save>
            <AccessFields access role_is_claimed />
            {consequence}
        </Form>
    }
}

fn what_ends(colleague: &Colleague, role: Role, sees_payloads: bool) -> Option<String> {
    let (invitations, visits) = colleague.ended_by(role, sees_payloads);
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

#[component]
fn AccessFields(access: Access, role_is_claimed: bool) -> impl IntoView {
    let choose = move |event| {
        access
            .role
            .set(event_target_value(&event).parse().unwrap_or(Role::Viewer))
    };
    let hint = if role_is_claimed {
        "Their groups set it, at each sign-in."
    } else {
        ""
    };
    view! {
        <fieldset disabled=role_is_claimed on:change=choose>
            <Field
                name="role"
                label="Role"
                control=Control::choice(ROLES)
                value=access.role.get_untracked().as_str()
                hint
            />
        </fieldset>
        <Show when=move || access.role.get() != Role::Owner>
            <div on:change=move |event| access.sees_payloads.set(event_target_checked(&event))>
                <Checkbox
                    name="sees_payloads"
                    label="Sees payloads"
                    checked=access.sees_payloads
                    hint="Without this they see no body or response, and cannot add or edit an endpoint, or make a portal link."
                />
            </div>
            <div on:change=move |event| access.is_limited.set(event_target_checked(&event))>
                <Checkbox
                    name="is_limited"
                    label="Only some applications"
                    checked=access.is_limited
                    hint="They see no sign of the others. Their portal links to those end."
                />
            </div>
            <Show when=move || access.is_limited.get()>
                <Picker chosen=access.applications />
            </Show>
        </Show>
    }
}

/// Those that are chosen, and below them what a search finds.
#[component]
fn Picker(chosen: RwSignal<Vec<(AppId, String)>>) -> impl IntoView {
    let console = Console::get();
    let search = RwSignal::new(String::new());
    let found = Remote::new(Refresh::AfterChanges, move |_| {
        calls::read_applications(console.scope(), Some(search.get()))
    });
    let option = move |(id, label): (AppId, String)| {
        let is_chosen = Signal::derive(move || chosen.read().iter().any(|(own, _)| *own == id));
        let name = label.clone();
        let toggle = move |event| {
            chosen.update(|chosen| match event_target_checked(&event) {
                true => chosen.push((id, name.clone())),
                false => chosen.retain(|(own, _)| *own != id),
            })
        };
        view! {
            <div on:change=toggle>
                <Checkbox name="applications" label checked=is_chosen />
            </div>
        }
    };
    let list = move |found: Memo<Page<Application>>| {
        // Ticking one moves nothing.
        let options = move || {
            let mut options = chosen.get_untracked();
            let others = found.get().data.into_iter().filter(|app| {
                app.id != AppId::SYSTEM && options.iter().all(|(id, _)| *id != app.id)
            });
            let others = Vec::from_iter(
                others.map(|app| (app.id, format!("{} ({})", app.name, app.client_id))),
            );
            options.extend(others);
            options.into_iter().map(option).collect_view()
        };
        view! {
            <div class="stack max-h-44 gap-1.5 overflow-y-auto rounded-control border p-2.5">
                {options}
            </div>
        }
        .into_any()
    };
    view! {
        <div class="stack gap-1.5 pl-6" role="group" aria-label="Applications">
            <input
                type="search"
                class="input"
                aria-label="Search applications"
                placeholder="Name, client id or id"
                on:input=move |event| search.set(event_target_value(&event))
                on:keydown=|event| {
                    if event.key() == "Enter" {
                        event.prevent_default()
                    }
                }
            />
            {found.view(list)}
            <p class="hint">
                {move || words::count(chosen.read().len() as i64, "application")}" chosen."
            </p>
        </div>
    }
}
