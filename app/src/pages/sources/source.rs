//! One source's screen: from its URL to its first event, and on to a handler.

use hookpost_model::{Event, Problem, Source, SourceChange, SourceId};

use super::{
    badge,
    form::{EditForm, SecretField},
    refusals::{LastRefusal, Refusals},
};
use crate::{calls::SourceDetail, prelude::*};

pub fn source_page(id: SourceId) -> AnyView {
    let console = Console::get();
    Remote::new(Refresh::EverySecond, move |_| {
        calls::read_source(console.scope(), id)
    })
    .view(|detail| view! { <Detail detail /> }.into_any())
}

#[component]
fn Detail(detail: Memo<SourceDetail>) -> impl IntoView {
    let console = Console::get();
    let source = Memo::new(move |_| detail.read().source.clone());
    let Source { id, url, .. } = source.get_untracked();
    let Some(guide) = detail.get_untracked().guide else {
        return view! { <ErrorState problem=Problem::unreadable("the source's provider") /> }
            .into_any();
    };
    let (title, url_goes_to) = (guide.title.clone(), guide.url_goes_to.clone());
    let guide = StoredValue::new(guide);
    let [editing, keying] = [(); 2].map(|()| RwSignal::new(false));
    let change = move |change| calls::change_source(console.scope(), id, change);
    let set_secret = async move |fields: Fields| {
        change(SourceChange {
            secret: Some(fields.password("secret")),
            ..SourceChange::default()
        })
        .await?;
        console.done("The secret is saved.");
        Ok(())
    };
    let set_active = move |active| {
        change(SourceChange {
            active: Some(active),
            ..SourceChange::default()
        })
    };
    let is_active = Memo::new(move |_| source.read().active);
    let switch = move || {
        match is_active.get() {
        true => view! {
            <Confirm
                label="Pause"
                class=""
                title="Pause this source?"
                run=async move || set_active(false).await
            >
                "Its requests get 503 and are not stored. What a provider does not retry, as GitHub never does, is lost. To hold events back and keep them, pause the endpoint instead."
            </Confirm>
        }.into_any(),
        false => view! {
            <Button class="primary" run=async move || set_active(true).await>
                "Resume"
            </Button>
        }.into_any(),
    }
    };
    let secret = move || match source
        .with(|source| (source.has_secret, source.previous_secret_expires_at))
    {
        (false, _) => "None yet. Until it has one, it stores nothing.".into_any(),
        (true, None) => "Stored encrypted".into_any(),
        (true, Some(at)) => view! {
            "Stored encrypted. The one before it stops verifying "
            <Time at />
        }
        .into_any(),
    };
    let is_local = ["://127.", "://localhost", "://[::1]"]
        .iter()
        .any(|host| url.contains(host));
    let delete = async move || {
        calls::delete_source(console.scope(), id).await?;
        console.done("The source is deleted.");
        console.go_to("sources");
        Ok(())
    };
    view! {
        <PageHeader title="Source" back=("Sources", "sources".into()) />
        <div class="card stack p-4">
            <div class="cluster">
                <h2 class="min-w-0">
                    <bdi>{move || source.get().name}</bdi>
                </h2>
                <span class="grow">{move || badge(&source.read())}</span>
                <Toggle flag=keying>
                    {move || {
                        if source.read().has_secret { "Replace secret" } else { "Add the secret" }
                    }}
                </Toggle>
                <Toggle flag=editing>"Edit"</Toggle>
                {switch}
            </div>
            <LastRefusal detail />
            <Captioned title="URL">
                <CodeBlock text=url what="URL" />
                <p class="hint">
                    {url_goes_to}
                    {is_local
                        .then_some(
                            " No provider can reach this address: set HOOKPOST_PUBLIC_URL to a public one.",
                        )}
                </p>
            </Captioned>
            <Facts>
                <Fact label="Provider">{title}</Fact>
                <Fact label="Secret">{secret}</Fact>
                <Fact label="Event types">
                    <span class="chip">{move || source.get().type_prefix}".*"</span>
                </Fact>
                <Fact label="Id">
                    <Id text=id.to_string() />
                </Fact>
                {move || {
                    source
                        .get()
                        .options
                        .verify_token
                        .map(|text| {
                            view! {
                                <Fact label="Verify token">
                                    <Id text />
                                </Fact>
                            }
                        })
                }}
            </Facts>
        </div>
        <Dialog open=editing title="Edit source" wide=true>
            <EditForm source=source.get_untracked() guide=guide.get_value() />
        </Dialog>
        <Dialog open=keying title="The provider's secret">
            <Form action="Save secret" run=set_secret>
                <SecretField
                    guide=guide.get_value()
                    note="One that it replaces still verifies for the policy's overlap. Handlers get requests signed with the new one at once."
                />
            </Form>
        </Dialog>
        <Events detail />
        <Handlers detail />
        <Refusals detail />
        <Section
            title="Delete"
            lead="Its events stay."
            actions=move || {
                view! {
                    <Confirm label="Delete source" title="Delete this source?" run=delete>
                        "Its URL stops working at once, and cannot be had again."
                    </Confirm>
                }
            }
        />
    }.into_any()
}

#[component]
fn Events(detail: Memo<SourceDetail>) -> impl IntoView {
    let console = Console::get();
    let id = detail.read_untracked().source.id;
    let events = Memo::new(move |_| detail.read().events.clone());
    let state = Memo::new(move |_| {
        (
            events.read().is_empty(),
            detail
                .read()
                .source
                .last_received_at
                .filter(|_| events.read().is_empty()),
        )
    });
    let row = move |event: Memo<Event>| {
        let Event {
            id,
            event_type,
            delivery_count,
            created_at,
            ..
        } = event.get_untracked();
        view! {
            <tr>
                <td class="elastic">
                    <a class="link font-mono" href=console.href(format!("events/{id}"))>
                        {event_type}
                    </a>
                </td>
                <td class="snug text-muted">{words::count(delivery_count, "endpoint")}</td>
                <td class="snug text-muted">
                    <Time at=created_at />
                </td>
            </tr>
        }
        .into_any()
    };
    let content = move || {
        match state.get() {
        (false, _) => view! {
            <Table headings=&[
                "Type",
                "For",
                "Received",
            ]>{keyed(move || events.get(), |event| event.id, row)}</Table>
        }.into_any(),
        (true, Some(at)) => view! { <p class="px-4 py-3 text-muted">"The last request came "<Time at />"."</p> }.into_any(),
        (true, None) => view! {
            <EmptyState
                icon=icons::LuRadio
                title="Waiting for the first request"
                text="Have the provider send a test. It shows here as it comes, and so does a refusal."
            />
        }.into_any(),
    }
    };
    let actions = move || {
        view! {
            <a class="button" href=console.href(format!("log?view=events&source={id}"))>
                "Filter in the log"
            </a>
        }
    };
    view! {
        <Section title="Latest events" flush=true actions>
            {content}
        </Section>
    }
}

#[component]
fn Handlers(detail: Memo<SourceDetail>) -> impl IntoView {
    let console = Console::get();
    let handlers = Memo::new(move |_| detail.read().handlers.clone());
    let href = move || {
        detail.with(|SourceDetail { source, .. }| {
            console.href(format!(
                "endpoints/new?passthrough={}&events={}.*",
                source.id, source.type_prefix
            ))
        })
    };
    let actions = move || {
        console.may_edit().then(|| {
            view! {
                <a class="button" href=href>
                    "Add your handler"
                </a>
            }
        })
    };
    let link = move |(id, url, _): calls::EndpointLabel| {
        view! {
            <a
                class="link block truncate font-mono text-sm"
                href=console.href(format!("endpoints/{id}"))
            >
                {url}
            </a>
        }
    };
    view! {
        <Section
            title="Passed through to"
            lead="These endpoints get the provider's own request, signed as it signs, so a handler needs no change."
            actions
        >
            {move || {
                handlers
                    .read()
                    .is_empty()
                    .then(|| {
                        view! { <p class="text-muted">"None yet. Events are kept meanwhile."</p> }
                    })
            }}
            {move || handlers.get().into_iter().map(link).collect_view()}
        </Section>
    }
}
