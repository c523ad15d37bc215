use hookpost_model::{NewPreview, Preview, Template};

use super::trial::{Trial, TrialBench, no_result};
use crate::prelude::*;

const NOTHING_SENT: &str = "Nothing would be sent for this event.";
const PRESETS: [(&str, &str); 3] = [
    (
        "Slack",
        include_str!("../../../../examples/templates/slack.jinja"),
    ),
    (
        "Discord",
        include_str!("../../../../examples/templates/discord.jinja"),
    ),
    (
        "Microsoft Teams",
        include_str!("../../../../examples/templates/teams.jinja"),
    ),
];

#[component]
pub fn TemplateFold(stored: Option<Template>, trial: Trial, open: RwSignal<bool>) -> impl IntoView {
    let stored = stored.unwrap_or_else(|| Template::of_json(""));
    let content_type = RwSignal::new(stored.content_type);
    let text = RwSignal::new(stored.body);
    let is_set = Memo::new(move |_| !text.read().trim().is_empty());
    let answer = trial.preview(move |event| {
        let template = Template {
            body: text.get(),
            content_type: content_type.get(),
        };
        is_set.get().then_some(NewPreview {
            template: Some(template),
            ..event
        })
    });
    let fault = Memo::new(move |_| match answer.get()? {
        Ok(preview) => preview.error.map(fault_of),
        Err(Failure(problem)) => problem
            .field?
            .starts_with("template.body")
            .then(|| fault_of(problem.detail)),
    });
    let result = move || match answer.get() {
        _ if !is_set.get() => no_result("Without a template, it gets the usual body."),
        Some(Ok(Preview {
            error: Some(ref error),
            ..
        })) if let Some((_, excerpt)) = error.split_once('\n') => {
            let excerpt = view! { <CodeBlock text=excerpt.to_owned() what="faulty output" /> };
            vec![no_result(NOTHING_SENT), excerpt.into_any()].into_any()
        }
        _ if fault.read().is_some() => no_result(NOTHING_SENT),
        Some(Ok(Preview {
            body: Some(body), ..
        })) => view! { <CodeBlock text=body what="rendered body" /> }.into_any(),
        Some(Err(Failure(problem))) => no_result(problem.detail),
        _ => trial.awaiting(),
    };
    // Leave to save a failing template is given for one text.
    Effect::watch(
        move || text.get(),
        move |_, _, _| trial.has_refused.set(false),
        false,
    );
    let override_failure = move || {
        trial.has_refused.get().then(|| {
            view! {
                <Checkbox
                    name="despite_preview"
                    label="Save it anyway"
                    hint="Events that it fails on are not sent."
                />
            }
        })
    };
    let type_in = move |event| content_type.set(event_target_value(&event));
    view! {
        <Fold
            title="Template"
            lead="Another body, such as a message for Slack, Discord or Teams."
            is_set
            open
        >
            <CodeField
                name="template.body"
                label="Template"
                text
                fault
                placeholder=r#"{"text": "Order {{ data.id }} is paid"}"#
            >
                <Presets text content_type />
            </CodeField>
            <p class="hint -mt-3">
                "Everyday Jinja. It sees "
                <code>"id type timestamp subject client_id test data"</code>". "
                <code>"{{ data | tojson }}"</code>" writes a whole value."
            </p>
            <div on:input=type_in>
                <Field
                    name="template.content_type"
                    label="Content type"
                    value=content_type
                    hint="Any JSON type, application/x-www-form-urlencoded or text/plain. Values are escaped to match. The output is signed as the usual body would be."
                />
            </div>
            <TrialBench trial name="template_sample">
                {result}
            </TrialBench>
            {override_failure}
        </Fold>
    }
}

/// The browser cannot undo what a preset replaces, so this can.
#[component]
fn Presets(text: RwSignal<String>, content_type: RwSignal<String>) -> impl IntoView {
    let replaced = RwSignal::new(None::<Template>);
    let is_preset = Memo::new(move |_| PRESETS.iter().any(|(_, body)| *text.read() == *body));
    let fill = move |template: Template| {
        text.set(template.body);
        content_type.set(template.content_type);
    };
    let preset = move |(name, body): (&'static str, &'static str)| {
        let run = async move || {
            if !is_preset.get_untracked() {
                let own = Template {
                    body: text.get_untracked(),
                    content_type: content_type.get_untracked(),
                };
                replaced.set(Some(own).filter(|own| !own.body.trim().is_empty()));
            }
            fill(Template::of_json(body));
            Ok(())
        };
        view! {
            <Button class="small" run>
                {name}
            </Button>
        }
    };
    let undo = async move || {
        replaced.get_untracked().into_iter().for_each(fill);
        Ok(())
    };
    let may_undo = Memo::new(move |_| is_preset.get() && replaced.read().is_some());
    view! {
        <div class="cluster gap-1.5">
            {move || {
                may_undo
                    .get()
                    .then(|| {
                        view! {
                            <Button class="small" icon=icons::LuUndo2 run=undo>
                                "Back to mine"
                            </Button>
                        }
                    })
            }} <span class="hint">"Start from"</span> {PRESETS.map(preset)}
        </div>
    }
}

/// What concerns one line starts with `Line 3: `. An excerpt of the output may follow on a line of its own.
fn fault_of(mut detail: String) -> CodeFault {
    detail.truncate(detail.find('\n').unwrap_or(detail.len()));
    let on_a_line = || {
        let (line, rest) = detail.strip_prefix("Line ")?.split_once(": ")?;
        Some(CodeFault {
            line: Some(line.parse().ok()?),
            detail: rest.into(),
        })
    };
    on_a_line().unwrap_or(CodeFault { line: None, detail })
}
