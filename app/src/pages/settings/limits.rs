//! An application's limits and its suspension, as an owner sets them.

use hookpost_model::{
    ApplicationChange, Limits, LimitsChange, Number, Permission, Problem, views::PlanUse,
};

use crate::prelude::*;

#[component]
pub fn LimitsSection(plan: Memo<PlanUse>) -> impl IntoView {
    let console = Console::get();
    let open = RwSignal::new(false);
    let actions = move || {
        console.may(Permission::Administer).then(|| {
            view! {
                <Toggle flag=open>"Change limits"</Toggle>
                <Suspension plan />
                <Dialog open title="Change limits">
                    <LimitsForm plan=plan.get_untracked() />
                </Dialog>
            }
        })
    };
    view! {
        <Section title="Limits and use" actions>
            <PlanMeters plan />
        </Section>
    }
}

async fn change(
    console: Console,
    suspended: Option<bool>,
    limits: Option<LimitsChange>,
) -> Outcome {
    let change = ApplicationChange {
        suspended,
        limits,
        ..ApplicationChange::default()
    };
    calls::change_application(console.scope(), console.application_id(), change).await
}

#[component]
fn Suspension(plan: Memo<PlanUse>) -> impl IntoView {
    let console = Console::get();
    let is_suspended = Memo::new(move |_| plan.read().suspended);
    let set = async move |suspended| {
        change(console, Some(suspended), None).await?;
        console.done(if suspended {
            "The application is suspended."
        } else {
            "The suspension is lifted."
        });
        Ok(())
    };
    move || {
        match is_suspended.get() {
        true => view! {
            <Confirm
                label="Lift the suspension"
                class="primary"
                title="Lift the suspension?"
                run=async move || set(false).await
            >
                "All that has waited is sent, in order where an endpoint asks for that."
            </Confirm>
        }.into_any(),
        false => view! {
            <Confirm
                label="Suspend"
                title="Suspend this application?"
                run=async move || set(true).await
            >
                "Nothing is sent until you lift it. Its events are still accepted, and wait for as long as they are kept. The customer can read, pause, delete and rotate, and nothing else."
            </Confirm>
        }.into_any(),
    }
    }
}

fn texts(limits: Limits) -> FieldTexts {
    let count = |count: Option<i64>| count.map(|count| count.to_string());
    [
        ("limits.endpoints", count(limits.endpoints)),
        (
            "limits.deliveries_per_second",
            limits.deliveries_per_second.map(|rate| rate.0.to_string()),
        ),
        (
            "limits.deliveries_per_month",
            count(limits.deliveries_per_month),
        ),
        (
            "limits.retention_seconds",
            limits
                .retention_seconds
                .map(|seconds| words::seconds(Number(seconds as f64))),
        ),
    ]
    .map(|(name, text)| (name, text.unwrap_or_default()))
    .into()
}

/// A number alone could mean days, and taking it for seconds would delete nearly every event.
fn read_retention(text: &str) -> Option<i64> {
    words::read_seconds(text)
        .filter(|_| text.ends_with(char::is_alphabetic))
        .map(|seconds| seconds.0 as i64)
}

#[component]
fn LimitsForm(plan: PlanUse) -> impl IntoView {
    let console = Console::get();
    let editing = Editing::of(texts(plan.limits));
    let shown = editing.clone();
    let shortened_to = RwSignal::new(None::<std::time::Duration>);
    let save = async move |fields: Fields| {
        let stored = calls::read_plan(console.scope()).await?.limits;
        let edits = editing.edits(|name| fields.text(name), &texts(stored))?;
        let count = |name| {
            fields
                .read(
                    name,
                    "Type a whole number, such as 10000.",
                    words::read_count,
                )
                .map(|count| edits.has(name).then_some(count))
        };
        let (rate, retention) = ("limits.deliveries_per_second", "limits.retention_seconds");
        let limits = LimitsChange {
            endpoints: count("limits.endpoints")?,
            deliveries_per_second: edits.has(rate).then_some(fields.fraction(rate)?),
            deliveries_per_month: count("limits.deliveries_per_month")?,
            retention_seconds: edits.has(retention).then_some(fields.read(
                retention,
                "Type a length of time with its unit, such as 7d or 12h.",
                read_retention,
            )?),
        };
        let [before, after] = [stored, stored.changed_by(limits)?]
            .map(|limits| limits.retention_or(plan.usual_retention));
        if after < before
            && !(shortened_to.get_untracked() == Some(after) && fields.is_checked("deletes"))
        {
            shortened_to.try_set(Some(after));
            return Err(Problem::invalid(
                retention,
                "This is shorter, so it deletes events. Tick the box below to go on.",
            )
            .into());
        }
        change(console, None, Some(limits)).await?;
        console.done("The limits are saved.");
        Ok(())
    };
    view! {
        <Form action="Save limits" run=save>
            <LimitFields editing=shown />
            {move || {
                shortened_to
                    .get()
                    .map(|time| {
                        view! {
                            <Callout tone=Tone::Warn>
                                <Checkbox
                                    name="deletes"
                                    label=format!(
                                        "Delete the events that are older than {}, for good",
                                        words::exactly(time),
                                    )
                                />
                            </Callout>
                        }
                    })
            }}
        </Form>
    }
}

#[component]
fn LimitFields(editing: Editing) -> impl IntoView {
    [
        ("limits.endpoints", "Endpoints", "No limit", "Those that exist stay."),
        ("limits.deliveries_per_second", "Deliveries a second", "No limit", "Over all endpoints. The rest wait."),
        ("limits.deliveries_per_month", "Deliveries a month", "No limit", "By UTC month. Past it, new ones are missed, or wait at an ordered endpoint."),
        ("limits.retention_seconds", "Keep events for", "As the instance does", "Such as 7d or 90d. It holds for existing events too."),
    ]
    .map(|(name, label, placeholder, hint)| view! { <Field name label placeholder hint value=editing.value(name) /> })
}
