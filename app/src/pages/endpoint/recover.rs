use crate::prelude::*;

/// Counts first. Only the very range that was counted can then be started.
#[component]
pub fn RecoverRange(id: EndpointId) -> impl IntoView {
    let open = RwSignal::new(false);
    view! {
        <Toggle flag=open>"Recover a time range"</Toggle>
        <Dialog open title="Recover a time range">
            <RangeForm id />
        </Dialog>
    }
}

#[component]
fn RangeForm(id: EndpointId) -> impl IntoView {
    let (console, counted) = (Console::get(), RwSignal::new(None::<i64>));
    let is_ready = move || counted.get() > Some(0);
    let run = async move |fields: Fields| {
        let dry_run = !untrack(is_ready);
        let (since, until, rate) = (
            fields.time("since")?,
            fields.time("until")?,
            fields.fraction("rate")?,
        );
        let count = calls::recover(
            console.scope(),
            id,
            NewRecovery {
                since,
                until,
                rate,
                dry_run,
            },
        )
        .await?;
        if dry_run {
            counted.try_set(Some(count));
        } else {
            console.done(format!("Recovering {}.", words::count(count, "delivery")));
        }
        Ok(())
    };
    let action = Signal::derive(move || match counted.get() {
        Some(count @ 1..) => format!("Recover {}", words::count(count, "delivery")),
        _ => "Count".into(),
    });
    let found = move || {
        counted.get().map(|count| {
            view! {
                <Callout tone=Tone::Info>
                    {words::count(count, "delivery")}" to recover in this range."
                </Callout>
            }
        })
    };
    view! {
        <Form action run is_last_step=Signal::derive(is_ready)>
            <p class="text-muted">
                "Sends again what was missed or abandoned, oldest first, among the events published in this range."
            </p>
            <div class="grid gap-4 sm:grid-cols-2" on:input=move |_| counted.set(None)>
                <Field
                    name="since"
                    label="From"
                    control=Control::Time
                    hint="Empty: the beginning."
                />
                <Field name="until" label="Until" control=Control::Time hint="Empty: now." />
            </div>
            <Field
                name="rate"
                label="Deliveries a second"
                placeholder=DEFAULT_RECOVERY_RATE.0.to_string()
            />
            <div role="status">{found}</div>
        </Form>
    }
}
