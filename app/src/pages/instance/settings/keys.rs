use hookpost_model::{Key, KeyScope, NewKey, Timestamp};

use crate::prelude::*;

const SCOPES: [(&str, &str); 7] = [
    ("publish", "publish: send events, and nothing else"),
    ("read", "read: look at endpoints, events and deliveries"),
    ("manage", "manage: read, change endpoints, and replay"),
    (
        "provision",
        "provision: create and limit applications, and make portal links",
    ),
    ("metrics", "metrics: read /metrics, and nothing else"),
    ("audit", "audit: read the audit log and the users"),
    ("admin", "admin: everything"),
];

#[component]
pub fn KeysPage() -> impl IntoView {
    let console = Console::get();
    let cursor = query_parameter("cursor");
    Remote::new(Refresh::EverySecond, move |_| {
        calls::read_keys(console.scope(), cursor.get())
    })
    .view(move |keys| {
        let is_empty = Memo::new(move |_| keys.read().data.is_empty());
        let rows = move || match is_empty.get() {
            true => view! {
                <EmptyState
                    icon=icons::LuKeyRound
                    title="No keys yet"
                    text="Your product needs a publish key to send its events."
                />
            }
            .into_any(),
            false => view! {
                <Table headings=&[
                    "Name",
                    "Id",
                    "Key",
                    "Scope",
                    "Application",
                    "Last used",
                    "Expires",
                    "",
                ]>{keyed(move || keys.get().data, |key| key.id, row)}</Table>
            }
            .into_any(),
        };
        view! {
            <Section
                title="API keys"
                lead="Of every application. Only a digest of each is stored."
                flush=true
                actions=Creation
            >
                {rows}
                <Pager next=Signal::derive(move || keys.get().next_cursor) />
            </Section>
        }
        .into_any()
    })
}

fn row(key: Memo<Key>) -> AnyView {
    let Key {
        id,
        name,
        scope,
        application,
        hint,
        expires_at,
        rate_limit,
        ..
    } = key.get_untracked();
    let last_used_at = Memo::new(move |_| key.read().last_used_at);
    let console = Console::get();
    let notice = StoredValue::new(format!("The key “{name}” is revoked."));
    let revoke = async move || {
        let notice = notice.get_value();
        calls::revoke_key(console.scope(), id).await?;
        console.done(notice);
        Ok(())
    };
    let time = |at: Option<Timestamp>| {
        at.map_or("never".into_any(), |at| view! { <Time at /> }.into_any())
    };
    let has_expired = Memo::new(move |_| expires_at.is_some_and(|at| at <= console.now()));
    let application = match application.0 {
        None => "All".into_any(),
        Some(app) => view! {
            <AppLink app screen="settings">
                <bdi>{move || key.get().application_name.unwrap_or_else(|| app.to_string())}</bdi>
            </AppLink>
        }
        .into_any(),
    };
    view! {
        <tr>
            <td class="elastic font-medium" title=name.clone()>
                <bdi>{name.clone()}</bdi>
            </td>
            <td class="snug text-muted">
                <Id text=id.to_string() />
            </td>
            <td class="snug font-mono">"…"{hint}</td>
            <td class="snug">
                <span class="chip">{scope.as_str()}</span>
                {rate_limit
                    .map(|rate| {
                        view! { <span class="text-muted">" "{rate.0.to_string()}"/s"</span> }
                    })}
            </td>
            <td class="elastic" data-label="Application">
                {application}
            </td>
            <td class="snug text-muted" data-label="Last used">
                {move || time(last_used_at.get())}
            </td>
            <td
                class="snug text-muted"
                data-label=move || (!has_expired.get()).then_some("Expires")
            >
                {move || has_expired.get().then_some("Expired ")}
                {time(expires_at)}
            </td>
            <td class="snug ml-auto">
                <Confirm
                    label="Revoke"
                    class="small danger"
                    title=format!("Revoke the key “{name}”?")
                    run=revoke
                >
                    "It stops working at once, and the portal links and visits that it made end with it."
                </Confirm>
            </td>
        </tr>
    }
    .into_any()
}

#[component]
fn Creation() -> impl IntoView {
    let console = Console::get();
    let open = RwSignal::new(false);

    let create = async move |fields: Fields| {
        let scope: KeyScope = fields.choice("scope")?;
        let application = scope.can_be_bound().then(|| fields.text("application"));
        let new = NewKey {
            name: fields.text("name"),
            scope,
            application,
            expires_at: fields.time("expires_at")?,
            rate_limit: fields.fraction("rate_limit")?,
        };
        console.reveal.set(Some(Reveal::Key(
            calls::create_key(console.scope(), new).await?,
        )));
        Ok(())
    };
    view! {
        <Toggle flag=open class="primary" icon=icons::LuPlus>
            "Create key"
        </Toggle>
        <Dialog open title="Create key">
            <Form action="Create" run=create>
                <Field name="name" label="Name" placeholder="Shop backend" />
                <Reach />
                <Field
                    name="rate_limit"
                    label="Requests a second"
                    hint="For each process. Empty: no limit."
                />
                <Field
                    name="expires_at"
                    label="Expires"
                    control=Control::Time
                    hint="Empty: never."
                />
            </Form>
        </Dialog>
    }
}

/// A key's scope, and only the applications that such a key can have.
#[component]
fn Reach() -> impl IntoView {
    let (first, has_several) =
        Console::get().peek(|visit| (visit.application.client_id.clone(), visit.has_home));
    let scope = RwSignal::new(KeyScope::Publish);
    let follow = move |event: web_sys::Event| {
        if let Some(Ok(chosen)) = fields_of(&event).map(|fields| fields.choice("scope")) {
            scope.set(chosen);
        }
    };
    let can_be_bound = Memo::new(move |_| scope.get().can_be_bound());
    let application = move || {
        let (control, value, hint) = match (can_be_bound.get(), has_several) {
            (false, _) => (Control::choice([("*", "All applications")]), "*", ""),
            (true, true) => (
                Control::Line("text"),
                "",
                "Its client id, or * for a key that names one in each request.",
            ),
            (true, false) => (
                Control::choice([
                    (&*first, "This application only"),
                    ("*", "All: each request names one"),
                ]),
                &*first,
                "",
            ),
        };
        let value = value.to_owned();
        view! { <Field name="application" label="Application" value control hint /> }
    };
    view! {
        <div on:change=follow>
            <Field name="scope" label="Scope" control=Control::choice(SCOPES) value="publish" />
        </div>
        {application}
    }
}
