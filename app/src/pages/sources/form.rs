//! Adding a source, and editing one.

use hookpost_model::{
    NewSource, Problem, ProviderGuide, Secret, Source, SourceChange, SourceOptions,
};

use crate::prelude::*;

/// Each option's field, label, placeholder and hint.
const OPTIONS: [(&str, &str, &str, &str); 7] = [
    (
        "options.verify_token",
        "Verify token",
        "",
        "Any text. Give Meta the same.",
    ),
    (
        "options.header",
        "Header",
        "X-Signature",
        "The one that holds the signature or the token.",
    ),
    (
        "options.prefix",
        "Prefix",
        "sha256=",
        "Optional. What stands before it in that header.",
    ),
    (
        "options.algorithm",
        "Algorithm",
        "sha256",
        "sha1, sha256 or sha512.",
    ),
    ("options.encoding", "Encoding", "hex", "hex or base64."),
    (
        "options.id",
        "Event id",
        "body:id",
        "Optional. header:NAME or body:PATH. With it, a repeat makes no second event.",
    ),
    (
        "options.type",
        "Event type",
        "header:X-Event",
        "Optional. header:NAME or body:PATH.",
    ),
];

#[component]
pub fn NewSourcePage() -> impl IntoView {
    let console = Console::get();
    let chosen = query_parameter("provider");
    Remote::new(Refresh::Never, move |_| {
        calls::read_sources(console.scope())
    })
    .view(move |read| {
        let step = move || {
            let guides = read.get().1;
            match guides
                .iter()
                .find(|guide| Some(&guide.name) == chosen.get().as_ref())
            {
                Some(guide) => view! { <NewSourceForm guide=guide.clone() /> }.into_any(),
                None => providers(guides),
            }
        };
        step.into_any()
    })
}

fn providers(guides: Vec<ProviderGuide>) -> AnyView {
    let console = Console::get();
    let choice = |guide: ProviderGuide| {
        view! {
            <a
                class="card cluster flex-nowrap justify-between p-4 font-medium hover:border-accent hover:text-accent"
                href=console.href(format!("sources/new?provider={}", guide.name))
            >
                {guide.title}
                <Icon icon=icons::LuChevronRight />
            </a>
        }
    };
    view! {
        <PageHeader
            title="Add source"
            lead="Who sends the webhooks?"
            back=("Sources", "sources".into())
        />
        <div class="grid gap-3 sm:grid-cols-2 lg:grid-cols-3">
            {guides.into_iter().map(choice).collect_view()}
        </div>
    }
    .into_any()
}

#[component]
fn NewSourceForm(guide: ProviderGuide) -> impl IntoView {
    let console = Console::get();
    let provider = guide.name.clone();
    let add = async move |fields: Fields| {
        // A second press after a lost answer must not make a second source unnoticed.
        let name = fields.text("name");
        if calls::read_source_labels(console.scope())
            .await?
            .iter()
            .any(|(_, taken)| *taken == name)
        {
            return Err(Problem::invalid(
                "name",
                "A source has this name already. Find it under Sources, or use another name.",
            )
            .into());
        }
        let new = NewSource {
            name,
            provider: provider.clone(),
            secret: fields.optional("secret").map(Secret::from),
            type_prefix: fields.optional("type_prefix"),
            options: Some(options_in(|name| fields.exact(name))?),
            active: None,
        };
        let id = calls::add_source(console.scope(), new).await?;
        console.go_to(format!("sources/{id}"));
        Ok(())
    };
    let title = guide.title.clone();
    let name = if guide.options.iter().any(|option| option == "header") {
        String::new()
    } else {
        title.clone()
    };
    let editing = Editing::of([("name", name)].into());
    let (next, secret) = (guide.url_goes_to.clone(), guide.clone());
    view! {
        <PageHeader title="Add source" lead=title back=("Providers", "sources/new".into()) />
        <div class="card max-w-3xl p-4 sm:p-5">
            <Form action="Add source" cancel_href=console.href("sources") run=add>
                <Field name="name" label="Name" value=editing.value("name") />
                <SecretField
                    guide=secret
                    note="If it is shown only once the provider has the URL, leave this empty for now."
                />
                <OptionFields guide editing />
                <Callout tone=Tone::Info>
                    <b>"Next you get a URL. "</b>
                    {next}
                </Callout>
            </Form>
        </div>
    }
}

#[component]
pub fn SecretField(guide: ProviderGuide, note: &'static str) -> impl IntoView {
    let hint = format!("{}. {} {note}", guide.secret_name, guide.secret_is_at);
    view! {
        <Field
            name="secret"
            label="Secret"
            control=Control::Line("password")
            autocomplete="new-password"
            hint
        />
    }
}

#[component]
fn OptionFields(guide: ProviderGuide, editing: Editing) -> impl IntoView {
    let is_taken = |name: &str| {
        guide
            .options
            .iter()
            .any(|option| name.strip_prefix("options.") == Some(option))
    };
    let own = OPTIONS.into_iter().filter(|(name, ..)| is_taken(name));
    let own = own.map(|(name, label, placeholder, hint)| view! { <Field name label placeholder hint value=editing.value(name) /> }).collect_view();
    view! {
        <div class="grid gap-4 sm:grid-cols-2">
            {own}
            <Field
                name="type_prefix"
                label="Type prefix"
                placeholder=guide.name.clone()
                value=editing.value("type_prefix")
                hint="Optional. Its events' types start with this, and a dot."
            />
            <Field
                name="options.subject"
                label="Subject"
                placeholder="body:data.object.id"
                value=editing.value("options.subject")
                hint="Optional. Where an event says whom it is about: for search, order and erasure."
            />
        </div>
    }
}

fn options_in(text_of: impl Fn(&str) -> String) -> hookpost_model::Result<SourceOptions> {
    fn choice<T: std::str::FromStr<Err = String>>(
        name: &str,
        text: Option<String>,
    ) -> hookpost_model::Result<Option<T>> {
        text.map(|text| text.parse())
            .transpose()
            .map_err(|advice| Problem::invalid(name, format!("Please {advice}.")))
    }
    let text = |name| Some(text_of(name)).filter(|text| !text.trim().is_empty());
    Ok(SourceOptions {
        subject: text("options.subject"),
        verify_token: text("options.verify_token"),
        header: text("options.header"),
        prefix: text("options.prefix"),
        algorithm: choice("options.algorithm", text("options.algorithm"))?,
        encoding: choice("options.encoding", text("options.encoding"))?,
        id: text("options.id"),
        event_type: text("options.type"),
    })
}

fn texts_of(
    Source {
        name,
        type_prefix,
        options,
        ..
    }: Source,
) -> FieldTexts {
    [
        ("name", Some(name)),
        ("type_prefix", Some(type_prefix)),
        ("options.subject", options.subject),
        ("options.verify_token", options.verify_token),
        ("options.header", options.header),
        ("options.prefix", options.prefix),
        (
            "options.algorithm",
            options.algorithm.map(|algorithm| algorithm.to_string()),
        ),
        (
            "options.encoding",
            options.encoding.map(|encoding| encoding.to_string()),
        ),
        ("options.id", options.id),
        ("options.type", options.event_type),
    ]
    .map(|(name, text)| (name, text.unwrap_or_default()))
    .into()
}

#[component]
pub fn EditForm(source: Source, guide: ProviderGuide) -> impl IntoView {
    let console = Console::get();
    let (id, provider) = (source.id, source.provider.clone());
    let editing = Editing::of(texts_of(source));
    let shown = editing.clone();
    let save = async move |fields: Fields| {
        let stored = texts_of(calls::read_source(console.scope(), id).await?.source);
        let edits = editing.edits(|name| fields.exact(name), &stored)?;
        let change = SourceChange {
            name: edits.has("name").then(|| fields.text("name")),
            type_prefix: edits
                .has("type_prefix")
                .then(|| fields.optional("type_prefix").unwrap_or(provider.clone())),
            // They are sent whole, so those that were left alone are taken as they are stored now.
            options: Some(options_in(|name| {
                if edits.has(name) {
                    fields.exact(name)
                } else {
                    stored[name].clone()
                }
            })?),
            ..SourceChange::default()
        };
        calls::change_source(console.scope(), id, change).await?;
        console.done("The source is saved.");
        Ok(())
    };
    view! {
        <Form action="Save" run=save>
            <Field name="name" label="Name" value=shown.value("name") />
            <OptionFields guide editing=shown />
        </Form>
    }
}
