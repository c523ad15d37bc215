//! Credentials and certificates. Stored secrets are never shown, so fields left alone keep them.

use hookpost_model::{
    Auth, AuthDetails, AuthType, CertificateSummary, ClientCertificate, CredentialsIn, Endpoint,
    Problem, Result,
};

use crate::prelude::*;

const KEEP: &str = "";
const REMOVE: &str = "remove";

#[component]
pub fn CredentialsFold(stored: Option<AuthType>, details: Option<AuthDetails>) -> impl IntoView {
    let choice = RwSignal::new(KEEP.to_owned());
    let is_set = Signal::derive(move || match choice.read().as_str() {
        KEEP => stored.is_some(),
        other => other != REMOVE,
    });
    let name = |kind| words::auth_type(kind).to_owned();
    let options = match stored {
        None => vec![
            (KEEP.into(), "None".into()),
            (AuthType::Basic.to_string(), name(AuthType::Basic)),
            (AuthType::OAuth2.to_string(), name(AuthType::OAuth2)),
        ],
        Some(kind) => vec![
            (KEEP.into(), format!("Keep what is set: {}", name(kind))),
            (
                AuthType::Basic.to_string(),
                format!("Replace with {}", name(AuthType::Basic)),
            ),
            (
                AuthType::OAuth2.to_string(),
                format!("Replace with {}", name(AuthType::OAuth2)),
            ),
            (REMOVE.into(), "Remove the credentials".into()),
        ],
    };
    let fields = move || match choice.read().parse().ok()? {
        AuthType::Basic => Some(basic_fields()),
        AuthType::OAuth2 => Some(oauth2_fields(details.as_ref())),
    };
    view! {
        <Fold title="Credentials" lead="For a receiver behind a password or OAuth2." is_set>
            <div on:change=move |event| choice.set(event_target_value(&event))>
                <Field
                    name="auth"
                    label="Authentication"
                    control=Control::Choice(options)
                    hint="Credentials are stored encrypted, and a password or secret is never shown again."
                />
            </div>
            {fields}
        </Fold>
    }
}

fn basic_fields() -> AnyView {
    view! {
        <div class="grid gap-4 sm:grid-cols-2">
            <Field name="auth.username" label="Username" />
            <Field
                name="auth.password"
                label="Password"
                control=Control::Line("password")
                autocomplete="new-password"
            />
        </div>
    }
    .into_any()
}

fn oauth2_fields(stored: Option<&AuthDetails>) -> AnyView {
    let text = |part: fn(&AuthDetails) -> Option<&str>| {
        stored.and_then(part).unwrap_or_default().to_owned()
    };
    let credentials_in = stored.map_or(CredentialsIn::Header, |stored| stored.credentials_in);
    let places = Control::choice([
        (
            CredentialsIn::Header.as_str(),
            "In the Authorization header",
        ),
        (CredentialsIn::Body.as_str(), "In the request's body"),
    ]);
    view! {
        <Field
            name="auth.token_url"
            label="Token URL"
            value=text(|stored| Some(&stored.token_url))
            control=Control::Line("url")
            placeholder="https://login.example.com/oauth/token"
            hint="A token is fetched there by the client credentials grant, and renewed before it expires. A stored query is not shown, and stays unless you change the URL."
        />
        <div class="grid gap-4 sm:grid-cols-2">
            <Field
                name="auth.client_id"
                label="Client id"
                value=text(|stored| Some(&stored.client_id))
            />
            <Field
                name="auth.client_secret"
                label="Client secret"
                control=Control::Line("password")
                autocomplete="new-password"
            />
            <Field
                name="auth.scope"
                label="Scope"
                value=text(|stored| stored.scope.as_deref())
                hint="Optional. Separate several with spaces."
            />
            <Field
                name="auth.audience"
                label="Audience"
                value=text(|stored| stored.audience.as_deref())
                hint="Optional. Auth0 asks for it."
            />
            <Field
                name="auth.resource"
                label="Resource"
                value=text(|stored| stored.resource.as_deref())
                hint="Optional. AD FS asks for it."
            />
        </div>
        <Field
            name="auth.credentials_in"
            label="Send the id and secret"
            control=places
            value=credentials_in.to_string()
        />
    }
    .into_any()
}

#[component]
pub fn CertificatesFold(
    client: Option<CertificateSummary>,
    trusted: Option<CertificateSummary>,
) -> impl IntoView {
    let [has_client, has_trusted] = [client.is_some(), trusted.is_some()];
    let is_set = RwSignal::new(has_client || has_trusted);
    let follow = move |event: web_sys::Event| {
        let Some(fields) = fields_of(&event) else {
            return;
        };
        let is_typed = ["client_certificate.certificate", "trusted_certificate"]
            .iter()
            .any(|name| fields.optional(name).is_some());
        let keeps_client = has_client && !fields.is_checked("drop_client_certificate");
        let keeps_trusted = has_trusted && !fields.is_checked("drop_trusted_certificate");
        is_set.set(is_typed || keeps_client || keeps_trusted);
    };
    let hint = |stored: Option<CertificateSummary>, purpose: &str| match stored {
        Some(stored) => format!("It is now {}. Leave this empty to keep it.", stored.subject),
        None => purpose.into(),
    };
    let client_hint = hint(
        client,
        "In PEM, for a receiver that demands one (mutual TLS).",
    );
    let trusted_hint = hint(
        trusted,
        "In PEM, for a receiver whose certificate is self-signed or from a private authority. Only this endpoint trusts it.",
    );
    let placeholder = "-----BEGIN CERTIFICATE-----";
    view! {
        <Fold
            title="Certificates"
            lead="Mutual TLS, or a receiver with a private certificate."
            is_set
        >
            <div class="stack" on:input=follow>
                <div class="grid gap-4 sm:grid-cols-2">
                    <Field
                        name="client_certificate.certificate"
                        label="Client certificate"
                        control=Control::Lines(4)
                        placeholder
                        hint=client_hint
                    />
                    <Field
                        name="client_certificate.private_key"
                        label="Private key"
                        control=Control::Lines(4)
                        placeholder="-----BEGIN PRIVATE KEY-----"
                        hint="Stored encrypted, and never shown again."
                    />
                </div>
                {has_client
                    .then(|| {
                        view! {
                            <Checkbox
                                name="drop_client_certificate"
                                label="Remove the client certificate"
                            />
                        }
                    })}
                <Field
                    name="trusted_certificate"
                    label="Trusted certificate"
                    control=Control::Lines(4)
                    placeholder
                    hint=trusted_hint
                />
                {has_trusted
                    .then(|| {
                        view! {
                            <Checkbox
                                name="drop_trusted_certificate"
                                label="Remove the trusted certificate"
                            />
                        }
                    })}
            </div>
        </Fold>
    }
}

/// Says, while a URL of another origin is typed, which stored secrets do not follow it there.
pub fn move_notice(
    endpoint: &Endpoint,
    typed_url: RwSignal<Option<String>>,
) -> impl IntoView + use<> {
    let secrets = [
        (endpoint.auth_type.is_some(), "Credentials"),
        (
            endpoint.has_client_certificate,
            "The client certificate, under Certificates",
        ),
        (
            !endpoint.header_names.is_empty(),
            "Custom headers, under Advanced",
        ),
    ];
    let has_secrets = secrets.iter().any(|(is_set, _)| *is_set);
    let stored_url = endpoint.url.clone();
    let is_moved = Memo::new(move |_| {
        let typed = typed_url.get().and_then(|url| browser::origin(&url));
        has_secrets && typed.is_some() && typed != browser::origin(&stored_url)
    });
    move || {
        let items = secrets.into_iter().filter(|(is_set, _)| *is_set);
        let items = items
            .map(|(_, name)| view! { <li>{name}</li> })
            .collect_view();
        is_moved.get().then(|| view! {
            <Callout tone=Tone::Warn>
                <p class="font-semibold">
                    "Secrets are not carried to another host, port or scheme."
                </p>
                <p class="text-ink">
                    "So that they reach nobody they were not meant for, give these again, or remove them:"
                </p>
                <ul class="list-disc pl-5 text-ink">{items}</ul>
            </Callout>
        })
    }
}

/// What the form says. `None` keeps what is stored, and `Some(None)` removes it.
pub struct Credentials {
    pub auth: Option<Option<Auth>>,
    pub client_certificate: Option<Option<ClientCertificate>>,
    pub trusted_certificate: Option<Option<String>>,
}

impl Credentials {
    pub fn of_form(fields: &Fields) -> Result<Self> {
        let client = client_certificate(fields)?;
        let trusted = fields.optional("trusted_certificate");
        let changes_client = client.is_some() || fields.is_checked("drop_client_certificate");
        let changes_trusted = trusted.is_some() || fields.is_checked("drop_trusted_certificate");
        Ok(Self {
            auth: (fields.text("auth") != KEEP).then(|| auth(fields)),
            client_certificate: changes_client.then_some(client),
            trusted_certificate: changes_trusted.then_some(trusted),
        })
    }
}

/// The form has only the fields of the type that is picked.
fn auth(fields: &Fields) -> Option<Auth> {
    let secret = |name| fields.0.has(name).then(|| fields.password(name));
    Some(Auth {
        auth_type: fields.choice("auth").ok()?,
        username: fields.optional("auth.username"),
        password: secret("auth.password"),
        token_url: fields.optional("auth.token_url"),
        client_id: fields.optional("auth.client_id"),
        client_secret: secret("auth.client_secret"),
        scope: fields.optional("auth.scope"),
        audience: fields.optional("auth.audience"),
        resource: fields.optional("auth.resource"),
        credentials_in: fields.choice("auth.credentials_in").ok(),
    })
}

fn client_certificate(fields: &Fields) -> Result<Option<ClientCertificate>> {
    let [certificate, key] = [
        "client_certificate.certificate",
        "client_certificate.private_key",
    ];
    match (fields.optional(certificate), fields.optional(key)) {
        (None, None) => Ok(None),
        (None, Some(_)) => Err(Problem::invalid(
            certificate,
            "Paste the certificate that this key belongs to.",
        )),
        (Some(_), None) => Err(Problem::invalid(
            key,
            "Paste the certificate's private key too.",
        )),
        (Some(certificate), Some(key)) => Ok(Some(ClientCertificate {
            certificate,
            private_key: key.into(),
        })),
    }
}
