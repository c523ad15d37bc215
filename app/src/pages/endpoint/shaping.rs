//! What shapes an endpoint's requests. What is not set is not mentioned.

use hookpost_model::{CertificateSummary, Endpoint, EndpointId, Permission};

use crate::prelude::*;

#[component]
pub fn ShapingFacts(endpoint: Memo<Endpoint>) -> impl IntoView {
    let channels = Memo::new(move |_| endpoint.read().channels.clone());
    let ordered = Memo::new(move |_| endpoint.read().ordered);
    let passthrough = Memo::new(move |_| endpoint.read().passthrough.len() as i64);
    let is_bare = Memo::new(move |_| endpoint.read().bare_body);
    let auth_type = Memo::new(move |_| endpoint.read().auth_type);
    let client = Memo::new(move |_| endpoint.read().client_certificate_summary.clone());
    let trusted = Memo::new(move |_| endpoint.read().trusted_certificate_summary.clone());
    move || {
        let channels = Some(channels.get()).filter(|channels| !channels.is_empty());
        view! {
            {channels.map(|channels| view! { <Fact label="Channels">{chips(&channels)}</Fact> })}
            {ordered
                .get()
                .then(|| view! { <Fact label="Order">"One at a time for each subject"</Fact> })}
            {Some(passthrough.get())
                .filter(|count| *count > 0)
                .map(|count| {
                    view! {
                        <Fact label="Passthrough">
                            "The own requests of "{words::count(count, "source")}
                            <p class="hint">
                                "A test is not signed as the provider signs, so its handler may refuse one."
                            </p>
                        </Fact>
                    }
                })}
            {is_bare.get().then(|| view! { <Fact label="Body">"The event's data alone"</Fact> })}
            {auth_type
                .get()
                .map(|kind| {
                    view! {
                        <Fact label="Credentials">
                            {words::auth_type(kind)}", stored encrypted"
                        </Fact>
                    }
                })}
            {client.get().map(|summary| certificate("Client certificate", summary))}
            {trusted.get().map(|summary| certificate("Trusted certificate", summary))}
        }
    }
}

fn certificate(
    label: &'static str,
    CertificateSummary {
        subject,
        expires_at,
    }: CertificateSummary,
) -> impl IntoView {
    let console = Console::get();
    let verb = move || {
        if expires_at > console.now() {
            "Expires "
        } else {
            "Expired "
        }
    };
    view! {
        <Fact label>
            <bdi>{subject}</bdi>
            <p class="hint">{verb}<Time at=expires_at /></p>
        </Fact>
    }
}

#[component]
pub fn FilterAndTemplate(endpoint: Memo<Endpoint>) -> impl IntoView {
    let id = endpoint.read_untracked().id;
    let filter = Memo::new(move |_| endpoint.read().filter.clone());
    let template = Memo::new(move |_| endpoint.read().template.clone());
    let filter = move || {
        let lead = "It gets only the events that match.";
        Some(source_section(
            id,
            "Filter",
            "filter",
            lead.into(),
            filter.get()?.as_str().into(),
        ))
    };
    let template = move || {
        let template = template.get()?;
        let lead = format!(
            "Its output is sent as {}, in place of the usual body. Tests use it too.",
            template.content_type
        );
        Some(source_section(
            id,
            "Template",
            "template",
            lead,
            template.body,
        ))
    };
    (filter, template)
}

fn source_section(
    id: EndpointId,
    title: &'static str,
    what: &'static str,
    lead: String,
    text: String,
) -> AnyView {
    let console = Console::get();
    let href = console.href(format!("endpoints/{id}/edit?try={what}"));
    let actions = move || {
        console.may(Permission::Manage).then(|| {
            view! {
                <a class="button" href=href>
                    "Edit "
                    {what}
                </a>
            }
        })
    };
    view! {
        <Section title lead actions>
            <CodeBlock text what />
        </Section>
    }
    .into_any()
}
