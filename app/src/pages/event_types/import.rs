//! Event types from an OpenAPI document: first what it would change, and then the change.

use hookpost_model::{CatalogueImport, Problem, limits};
use wasm_bindgen::JsCast;

use web_sys::Blob;

use crate::prelude::*;

#[component]
pub fn Importer() -> impl IntoView {
    let open = RwSignal::new(false);
    view! {
        <Toggle flag=open class="">
            "Import OpenAPI"
        </Toggle>
        <Dialog open title="Import from OpenAPI" wide=true>
            <ImportForm />
        </Dialog>
    }
}

#[component]
fn ImportForm() -> impl IntoView {
    let console = Console::get();
    // The text that was previewed is the one that is imported.
    let previewed = RwSignal::new(None::<(String, CatalogueImport)>);
    let run = async move |fields: Fields| {
        if let Some((document, _)) = previewed.get_untracked() {
            let done = calls::import_event_types(console.scope(), document, false).await?;
            console.done(summary(&done));
        } else {
            let document = chosen_text(&fields).await?;
            let report = calls::import_event_types(console.scope(), document.clone(), true).await?;
            previewed.try_set(Some((document, report)));
        }
        Ok(())
    };
    let is_previewed = Signal::derive(move || previewed.read().is_some());
    let action = Signal::derive(move || {
        if is_previewed.get() {
            "Import"
        } else {
            "Preview"
        }
        .to_owned()
    });
    view! {
        <Form action run is_last_step=is_previewed>
            <label class="stack gap-1">
                <span class="text-sm font-medium">"Document"</span>
                <input
                    type="file"
                    name="file"
                    accept=".json,.yaml,.yml"
                    class="file-input"
                    on:change=move |_| previewed.set(None)
                />
            </label>
            <p class="hint">
                "OpenAPI 3 in JSON or YAML, up to 2 MiB. Each of its webhooks or x-webhooks becomes an event type. Other types stay."
            </p>
            {move || {
                previewed.with(|previewed| previewed.as_ref().map(|(_, report)| preview(report)))
            }}
        </Form>
    }
}

async fn chosen_text(fields: &Fields) -> Result<String, Problem> {
    let refuse = |detail| Problem::invalid("document", detail);
    let file = fields
        .0
        .get("file")
        .dyn_into::<Blob>()
        .ok()
        .filter(|file| file.size() > 0.0)
        .ok_or_else(|| refuse("Choose a file that is not empty."))?;
    if file.size() > limits::DOCUMENT_BYTES as f64 {
        return Err(refuse(
            "A document may be at most 2 MiB here. Give a larger one to `hookpost apply`.",
        ));
    }
    let text = file.text().await.ok().and_then(|text| text.as_string());
    let text = text.ok_or_else(|| refuse("The file cannot be read. Choose it again."))?;
    if text.contains(['\0', char::REPLACEMENT_CHARACTER]) {
        Err(refuse("This is not UTF-8 text. Save it as UTF-8."))
    } else {
        Ok(text)
    }
}

fn summary(report: &CatalogueImport) -> String {
    format!(
        "{} new, {} changed, {} the same.",
        report.added.len(),
        report.changed.len(),
        report.unchanged
    )
}

fn preview(report: &CatalogueImport) -> AnyView {
    let names = |title: &'static str, names: &[String]| {
        let list = chips(names);
        (!names.is_empty()).then(|| view! { <Captioned title>{list}</Captioned> }.into_any())
    };
    let notes = report
        .notes
        .iter()
        .map(|note| view! { <li>{note.clone()}</li> })
        .collect_view();
    view! {
        <section
            aria-label="What it changes"
            tabindex="0"
            class="stack max-h-80 gap-3 overflow-y-auto rounded-control border p-3"
        >
            <p class="font-medium">{summary(report)}</p>
            {names("New", &report.added)}
            {names("Changed", &report.changed)}
            <ul class="hint list-disc pl-5">{notes}</ul>
        </section>
    }
    .into_any()
}
