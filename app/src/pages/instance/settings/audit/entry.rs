use hookpost_model::{AuditEntry, Changes, FieldChange, HIDDEN};
use serde_json::Value;

use crate::prelude::*;

/// A longer change, such as a schema's, is folded away.
const UNFOLDED_CHARS: usize = 300;

pub fn row(entry: AuditEntry) -> AnyView {
    let console = Console::get();
    let theirs = console.href(super::screen(Some(entry.actor.clone()), Some(entry.portal)));
    // A visitor's entries bear the id of whoever made the link.
    let maker = entry.portal.then(|| {
        let href = console.href(super::screen(Some(entry.actor.clone()), Some(false)));
        view! {
            <a class="block text-xs text-muted hover:underline" href=href>
                "Who made the link"
            </a>
        }
    });
    let target = entry.target_name.unwrap_or_else(|| entry.target.clone());
    // Its type alone does not say which event was read.
    let target = if entry.action == "event.read" {
        format!("{target} ({})", entry.target)
    } else {
        target
    };
    let application_id = entry.application_id.map(|id| id.to_string());
    let application = entry.application_name.or(application_id.clone());
    let changes = entry
        .changes
        .map(|Changes(fields)| fields.into_iter().map(change).collect_view());
    view! {
        <tr class="align-baseline">
            <td class="elastic md:w-1/5">
                <a class="link" href=theirs title=entry.actor>
                    <bdi>{entry.actor_name}</bdi>
                </a>
                {maker}
            </td>
            <td class="max-md:w-full">
                <p>
                    <span class="mr-1 font-medium" title=entry.action.clone()>
                        {in_words(&entry.action)}
                    </span>
                    " "
                    <bdi title=entry.target>{target}</bdi>
                </p>
                {changes}
            </td>
            <td class="elastic text-muted md:w-1/6" title=application_id>
                <bdi>{application}</bdi>
            </td>
            <td class="snug text-muted">
                <Time at=entry.created_at />
            </td>
        </tr>
    }
    .into_any()
}

/// `webhook.overlap_ended` reads "Endpoint overlap ended".
fn in_words(action: &str) -> String {
    let mut words = action
        .replace("webhook.rotated", "webhook.secret_rotated")
        .replace("webhook.", "endpoint.")
        .replace("user.sign_in_failed", "sign-in failed for")
        .replace("user.sign_in", "signed in as")
        .replace(['.', '_'], " ");
    if let Some(first) = words.get_mut(..1) {
        first.make_ascii_uppercase();
    }
    words
}

fn change((field, FieldChange { from, to }): (String, FieldChange)) -> AnyView {
    if from == HIDDEN && to == HIDDEN {
        return view! { <p class="py-0.5 text-xs text-muted">{field}": changed (not recorded)"</p> }.into_any();
    }
    if from.is_null() && matches!(&*field, "address" | "method" | "count") {
        return view! {
            <p class="py-0.5 text-xs text-muted">
                {field}": "<bdi class="text-ink">{value_text(&to)}</bdi>
            </p>
        }
        .into_any();
    }
    let from = value_text(&from);
    let to = value_text(&to);
    let is_long = from.chars().count() + to.chars().count() > UNFOLDED_CHARS;
    let values = view! {
        <del class="text-muted">
            <bdi>{from}</bdi>
        </del>
        " → "
        <ins class="text-ink no-underline">
            <bdi>{to}</bdi>
        </ins>
    };
    if is_long {
        view! {
            <details class="py-0.5 text-xs text-muted">
                <summary>{field}</summary>
                <div class="font-mono whitespace-pre-wrap *:block">{values}</div>
            </details>
        }
        .into_any()
    } else {
        view! { <p class="py-0.5 text-xs text-muted">{field}": "{values}</p> }.into_any()
    }
}

fn value_text(value: &Value) -> String {
    match value {
        Value::Null => "(none)".into(),
        Value::Bool(true) => "yes".into(),
        Value::Bool(false) => "no".into(),
        Value::String(text) if text.is_empty() => "(empty)".into(),
        Value::String(text) => text.clone(),
        Value::Array(items) if items.is_empty() => "(empty)".into(),
        Value::Array(items) => items.iter().map(value_text).collect::<Vec<_>>().join(", "),
        other => other.to_string(),
    }
}
