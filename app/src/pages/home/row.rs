use hookpost_model::{Permission, views::TroubledEndpoint};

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
            <td class="snug">{move || trouble_badge(&endpoint.read())}</td>
            <td class="snug text-muted">{move || since.get().map(|at| view! { <Time at /> })}</td>
            <td class="snug tabular-nums" data-label="Waiting">
                <AppLink app screen=format!("log?status=pending&endpoint={id}")>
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

/// Each acts in the endpoint's own application. Success may take the row away, so it is told in a notice.
#[component]
fn Actions(endpoint: Memo<TroubledEndpoint>) -> impl IntoView {
    let console = Console::get();
    let TroubledEndpoint {
        id, application_id, ..
    } = endpoint.get_untracked();
    let scope = move || Scope::App(application_id.to_string());
    let off = Memo::new(move |_| endpoint.read().deactivated_reason);
    let has_lost = Memo::new(move |_| endpoint.read().lost > 0);
    let switch_on = async move || {
        calls::set_active(scope(), id, true).await?;
        console.done("The endpoint is on again.");
        Ok(())
    };
    let catch_up = async move || {
        let waiting = endpoint.read_untracked().waiting;
        calls::set_active(scope(), id, true).await?;
        let count = waiting + calls::catch_up(scope(), id).await?;
        let deliveries = words::plural(count, "delivery");
        console.done(format!(
            "Catching up on {} {deliveries}.",
            words::capped(count)
        ));
        Ok(())
    };
    let pause = async move || {
        calls::set_active(scope(), id, false).await?;
        console.done("The endpoint is paused.");
        Ok(())
    };
    let test = async move || {
        let test = calls::send_test(scope(), id).await?;
        match test.error {
            None => console.done("The test was delivered."),
            Some(error) => {
                let cause = explain::cause(error, test.response_code, None, None).what;
                console
                    .tab
                    .announce(Tone::Bad, format!("The test failed. {cause}"));
            }
        }
        Ok(())
    };
    let catching_up = move || {
        let label = match off.get() {
            Some(reason) => format!("{} and catch up", switch_on_verb(reason)),
            None => "Catch up".into(),
        };
        has_lost.get().then(|| {
            view! {
                <Button class="small" run=catch_up>
                    {label}
                </Button>
            }
        })
    };
    let switch = move || match off.get() {
        Some(reason) => view! {
            <Button class="small" run=switch_on>
                {switch_on_verb(reason)}
            </Button>
        }
        .into_any(),
        None => view! {
            <Button class="small" run=pause>
                "Pause"
            </Button>
        }
        .into_any(),
    };
    view! {
        <div class="flex gap-1.5 max-md:flex-wrap md:justify-end">
            {catching_up} {switch} <Button class="small" run=test>
                "Send test"
            </Button>
        </div>
    }
}
