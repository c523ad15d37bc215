//! What concerns every screen: Hookpost cannot send, it cannot read some settings, the application is
//! held back, or the session has ended.

use crate::look::Look;
use hookpost_model::{
    Code, Problem,
    views::{Restraint, Unreadable},
};

use crate::{calls::Faults, prelude::*};

pub fn banner(console: Console) -> AnyView {
    let faults = Remote::new(Refresh::EverySecond, move |_| {
        calls::read_faults(console.scope())
    });
    let changed_role = Memo::new(move |_| {
        let current = faults.with(|faults| faults.rights);
        let shown = console.visit.with(|visit| visit.rights);
        current
            .zip(shown)
            .filter(|(current, shown)| current != shown)
    });
    Effect::new(move || {
        faults.with(|faults| console.set_clock(faults.now));
    });
    let restraint = Memo::new(move |_| faults.with(|faults| faults.restraint).flatten());
    Effect::new(move || console.restraint.set(restraint.get()));
    let has_visit_ended =
        Memo::new(move |_| console.scope().is_portal() && faults.signed_out().is_some());
    Effect::new(move || {
        if changed_role.get().is_some() || has_visit_ended.get() {
            console.tab.changed.notify();
        }
    });
    let notices = |faults: Memo<Faults>| {
        let faults = Memo::new(move |_| Faults {
            now: Default::default(),
            ..faults.get()
        });
        let cannot_send = move || faults.get().cannot_send.map(cannot_send);
        let cannot_read = move || cannot_read(faults.get());
        let held_back = move || faults.get().restraint.map(held_back);
        (cannot_send, cannot_read, held_back).into_any()
    };
    faults.without_visit().view_or(notices, signed_out)
}

fn held_back(restraint: Restraint) -> impl IntoView {
    let is_portal = Console::get().scope().is_portal();
    let (what, then) = match restraint {
        Restraint::Suspended => (
            format!(
                "This {} is suspended.",
                if is_portal { "account" } else { "application" }
            ),
            "Nothing is sent. Events are kept, and go by themselves when the suspension is lifted."
                .into(),
        ),
        Restraint::MonthUsedUp { limit, until } => (
            format!(
                "This month's limit of {} is used up.",
                words::count(limit, "delivery")
            ),
            format!(
                "Until {} (UTC), or until the limit is raised, new events are missed and can be caught up on later. At an ordered endpoint they wait.",
                words::day(&until.to_string())
            ),
        ),
    };
    let support = Look::get().brand.support_url.map(|url| {
        view! {
            " "
            <a class="link" href=url target="_blank" rel="external noopener">
                "Contact support"
            </a>
        }
    });
    view! {
        <div role="status">
            <Callout tone=Tone::Warn>
                <p class="font-semibold">{what}</p>
                <p class="text-ink">{then}{support}</p>
            </Callout>
        </div>
    }
}

fn cannot_send(explanation: String) -> impl IntoView {
    view! {
        <div role="alert">
            <Callout tone=Tone::Bad>
                <p class="font-semibold">"Deliveries are delayed."</p>
                <p class="text-ink">{explanation}" Nothing is lost, and no endpoint is blamed."</p>
            </Callout>
        </div>
    }
}

fn cannot_read(faults: Faults) -> Option<impl IntoView> {
    if faults.unreadable_count == 0 {
        return None;
    }
    let details = if faults.unreadable.is_empty() {
        view! {
            <p class="text-ink">
                "The cause is on the sender's side. They are sent once it is fixed."
            </p>
        }
        .into_any()
    } else {
        let unnamed = faults.unreadable_count - faults.unreadable.len();
        let more = (unnamed > 0).then(|| view! { <li>{format!("And {unnamed} more")}</li> });
        let named = faults.unreadable.into_iter().map(unreadable_setting);
        view! {
            <p class="text-ink">
                "Hookpost cannot read these stored settings. Their deliveries are sent once it can, and all others go on."
            </p>
            <ul class="list-disc pl-5 text-ink">{named.collect_view()}{more}</ul>
        }
        .into_any()
    };
    Some(view! {
        <div role="alert">
            <Callout tone=Tone::Bad>
                <p class="font-semibold">"Some deliveries are waiting."</p>
                {details}
            </Callout>
        </div>
    })
}

/// An application's own screens need its settings, so only an endpoint gets a link.
fn unreadable_setting(fault: Unreadable) -> impl IntoView {
    let scope = Scope::App(fault.application.to_string());
    let id = match fault.endpoint {
        Some(endpoint) => view! {
            <a
                class="link underline"
                rel="external"
                href=scope.href(format!("endpoints/{endpoint}"))
            >
                {endpoint.to_string()}
            </a>
        }
        .into_any(),
        None => fault.application.to_string().into_any(),
    };
    view! {
        <li>
            <bdi>{fault.application_name}</bdi>
            ", "
            {id}
            ": "
            {fault.part}
        </li>
    }
}

fn signed_out(problem: Problem) -> AnyView {
    sign_in_link(&problem)
        .map(|link| {
            view! {
                <Callout tone=Tone::Warn>
                    <p>
                        <b>"You are signed out."</b>
                        {link}
                    </p>
                </Callout>
            }
        })
        .into_any()
}

/// For a user whose session has ended. A portal visitor needs a new link from the product instead.
pub(super) fn sign_in_link(problem: &Problem) -> Option<AnyView> {
    let is_user = !use_context::<Console>()?.scope().is_portal();
    (is_user && problem.code == Code::Unauthenticated).then(|| {
        view! {
            " "
            <a class="link" href="/sign-in" target="_blank">
                "Open the sign-in page"
            </a>
            " in a new tab, then try again here."
        }
        .into_any()
    })
}
