use hookpost_model::{DeactivatedReason, Permission, views::TroubledEndpoint};

use crate::{pages::explain, prelude::*};

pub fn row(endpoint: Memo<TroubledEndpoint>) -> AnyView {
    let TroubledEndpoint {
        id,
        application_id: app,
        ..
    } = endpoint.get_untracked();
    let may_manage = Console::get().may(Permission::Manage);
    let url = move || endpoint.read().url.clone();
    let description = move || endpoint.read().description.clone();
    let since = Memo::new(move |_| endpoint.read().since);
    view! {
        <tr>
            <td class="elastic">
                <p class="truncate">
                    <AppLink app screen="endpoints" class="font-medium hover:underline">
                        <bdi>{move || endpoint.read().application_name.clone()}</bdi>
                    </AppLink>
                    " "
                    <bdi class="ml-1 text-muted" title=description>
                        {description}
                    </bdi>
                </p>
                <div class="font-mono text-xs">
                    <AppLink app screen=format!("endpoints/{id}")>
                        {move || view! { <ShortUrl url=url() /> }}
                    </AppLink>
                </div>
            </td>
            <td class="snug">
                {move || trouble_badge(&endpoint.read())}
                <p class="text-xs text-muted">{move || remarks(&endpoint.read())}</p>
            </td>
            <td class="snug text-muted">{move || since.get().map(|at| view! { <Time at /> })}</td>
            <td class="snug tabular-nums" data-label="Waiting">
                <AppLink app screen=format!("log?status=pending&test=false&endpoint={id}")>
                    {move || words::capped(endpoint.read().waiting)}
                </AppLink>
            </td>
            <td class="snug tabular-nums" data-label="Lost" title="Abandoned or missed">
                {move || words::capped(endpoint.read().lost)}
            </td>
            <td class="snug">{may_manage.then(|| view! { <Actions endpoint /> })}</td>
        </tr>
    }
    .into_any()
}

/// What its health alone does not say.
fn remarks(endpoint: &TroubledEndpoint) -> String {
    let stuck = endpoint.is_stuck().then(|| {
        format!(
            "{} stuck",
            words::count(endpoint.stuck_lines.max(1), "line")
        )
    });
    let expired =
        (endpoint.expired > 0).then(|| format!("{} expired", words::number(endpoint.expired)));
    Vec::from_iter(stuck.into_iter().chain(expired)).join(", ")
}

/// Each acts in the endpoint's own application. Success may take the row away, so it is told in a notice.
#[component]
fn Actions(endpoint: Memo<TroubledEndpoint>) -> impl IntoView {
    let console = Console::get();
    let TroubledEndpoint {
        id, application_id, ..
    } = endpoint.get_untracked();
    let scope = move || Scope::App(application_id.to_string());
    let off = Memo::new(move |_| endpoint.read().deactivated_reason);
    let is_behind = Memo::new(move |_| {
        endpoint.with(|it| it.lost > 0 || off.get().is_some() && it.waiting > 0)
    });
    let name =
        move || endpoint.with_untracked(|it| format!("{} of {}", it.url, it.application_name));
    let switch = async move |active: bool, state: &str| {
        let name = name();
        calls::set_active(scope(), id, active).await?;
        console.done(format!("{name} is {state}."));
        Ok(())
    };
    let catch_up = async move || {
        let name = name();
        console.done(catching_up_on(calls::catch_up(scope(), id).await?, &name));
        Ok(())
    };
    let test = async move || {
        let name = name();
        let (test, detail) = calls::send_test(scope(), id).await?;
        match test.error {
            None => console.done(format!("The test was delivered to {name}.")),
            Some(error) => {
                let cause = explain::cause(error, test.response_code, detail.as_deref(), None).what;
                console
                    .tab
                    .announce(Tone::Bad, format!("The test failed at {name}. {cause}"));
            }
        }
        Ok(())
    };
    let catching_up = move || {
        let label = match off.get() {
            Some(reason) => format!("{} and catch up", switch_on_verb(reason)),
            None => "Catch up".into(),
        };
        is_behind.get().then(|| {
            view! {
                <Button class="small" run=catch_up>
                    {label}
                </Button>
            }
        })
    };
    let switching_on = move || {
        off.get().map(|reason| {
            view! {
                <Button class="small" run=async move || switch(true, "on again").await>
                    {switch_on_verb(reason)}
                </Button>
            }
        })
    };
    let pausing = move || {
        (off.get() != Some(DeactivatedReason::Manual)).then(|| {
            view! {
                <Button class="small" run=async move || switch(false, "paused").await>
                    "Pause"
                </Button>
            }
        })
    };
    view! {
        <div class="flex flex-wrap gap-1.5 md:ml-auto md:w-max md:max-w-66 md:justify-end">
            {catching_up} {switching_on} {pausing} <Button class="small" run=test>
                "Send test"
            </Button>
        </div>
    }
}
