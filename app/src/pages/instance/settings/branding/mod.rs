mod logo;
mod preview;

use hookpost_model::{Brand, BrandingChange, Color, Problem};
use logo::LogoField;
use preview::Preview;

use crate::prelude::*;

#[component]
pub fn BrandingPage() -> impl IntoView {
    let console = Console::get();
    Remote::new(Refresh::Never, move |_| calls::read_brand(console.scope()))
        .view(|brand| view! { <BrandingForm brand=brand.get_untracked() /> }.into_any())
}

fn texts_of(brand: &Brand) -> FieldTexts {
    let texts = [
        ("name", brand.name.clone()),
        ("color", brand.color.map(|color| color.to_string())),
        ("support_url", brand.support_url.clone()),
        // What a ticked box submits.
        ("public_docs", brand.public_docs.then(|| "on".into())),
    ];
    texts
        .map(|(name, text)| (name, text.unwrap_or_default()))
        .into()
}

fn typed_color(fields: &Fields) -> Result<Option<Color>, Problem> {
    fields.read("color", "Type a colour such as #0a7d55.", |text| {
        text.parse().ok()
    })
}

#[component]
fn BrandingForm(brand: Brand) -> impl IntoView {
    let console = Console::get();
    let editing = Editing::of(texts_of(&brand));
    let name = editing.value("name");
    let color = editing.value("color");
    let support_url = editing.value("support_url");
    let public_docs = editing.value("public_docs");
    // Its `logo_path` is a `data:` URL while a new logo is unsaved.
    let draft = RwSignal::new(brand);
    let has_new_logo = RwSignal::new(false);
    let follow = move |event: web_sys::Event| {
        if let Some(fields) = fields_of(&event) {
            draft.update(|draft| {
                draft.name = fields.optional("name");
                draft.color = typed_color(&fields).unwrap_or(draft.color);
            });
        }
    };
    let save = async move |fields: Fields| {
        let stored = texts_of(&calls::read_brand(console.scope()).await?);
        let edits = editing.edits(|name| fields.text(name), &stored)?;
        let change = BrandingChange {
            name: edits.has("name").then(|| fields.optional("name")),
            color: edits.has("color").then_some(typed_color(&fields)?),
            logo: has_new_logo
                .get_untracked()
                .then(|| draft.get_untracked().logo_path),
            support_url: edits
                .has("support_url")
                .then(|| fields.optional("support_url")),
            public_docs: edits
                .has("public_docs")
                .then(|| fields.is_checked("public_docs")),
        };
        calls::change_branding(console.scope(), change).await?;
        let saved = calls::read_brand(console.scope()).await?;
        editing.start_over(texts_of(&saved));
        draft.try_set(saved);
        has_new_logo.try_set(false);
        console.done("The branding is saved.");
        Ok(())
    };
    let set_logo = Callback::new(move |url| {
        draft.update(|draft| draft.logo_path = url);
        has_new_logo.set(true);
    });
    let has_public_docs = Signal::derive(move || !public_docs.read().is_empty());
    let docs_link = move || {
        has_public_docs.get().then(|| {
            view! {
                <a class="button" href="/docs/events" target="_blank">
                    "Open the public docs"
                </a>
            }
        })
    };
    view! {
        <Section
            title="Branding"
            lead="What your customers see in the portal, in alert mails and in the public docs."
            actions=move || docs_link
        >
            <div class="grid gap-6 lg:grid-cols-2">
                <div class="min-w-0" on:input=follow>
                    <Form action="Save" run=save>
                        <Field name="name" label="Name" value=name placeholder="Your product" />
                        <Field
                            name="color"
                            label="Colour"
                            value=color
                            placeholder="#0a7d55"
                            hint="Text in it or on it is adjusted to stay readable."
                        />
                        <LogoField
                            has_logo=Signal::derive(move || draft.read().logo_path.is_some())
                            set_logo
                        />
                        <Field
                            name="support_url"
                            label="Support URL"
                            control=Control::Line("url")
                            value=support_url
                            placeholder="https://example.com/help"
                            hint="The portal links to it, and so do alert mails unless the policy has a link."
                        />
                        <Checkbox
                            name="public_docs"
                            label="Public docs"
                            checked=has_public_docs
                            hint="Anybody may read the event types at /docs/events, but for the internal ones."
                        />
                    </Form>
                </div>
                <div class="stack">
                    <Preview brand=draft />
                    <HeaderNotice />
                </div>
            </div>
        </Section>
    }
}

/// Receivers depend on the headers' names, so a brand leaves them alone.
#[component]
fn HeaderNotice() -> impl IntoView {
    let console = Console::get();
    let is_default = console
        .policy()
        .header_prefix
        .eq_ignore_ascii_case("hookpost");
    is_default.then(|| {
        view! {
            <p class="hint">
                "Requests still carry headers such as "<code>"hookpost-signature"</code>
                ". To rename them, " <a class="link" href=console.href("settings")>
                    "change the header prefix"
                </a> " before customers rely on them."
            </p>
        }
    })
}
