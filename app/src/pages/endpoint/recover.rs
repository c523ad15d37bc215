use hookpost_model::{DEFAULT_RECOVERY_RATE, Endpoint, NewRecovery};

use crate::prelude::*;

/// Counts first. Only the very range that was counted can then be started.
#[component]
pub fn RecoverRange(endpoint: Memo<Endpoint>) -> impl IntoView {
    let open = RwSignal::new(false);
    view! {
        <Toggle flag=open>"Recover a time range"</Toggle>
        <Dialog open title="Recover a time range">
            <RangeForm endpoint />
        </Dialog>
    }
}

#[component]
fn RangeForm(endpoint: Memo<Endpoint>) -> impl IntoView {
    let console = Console::get();
    let id = endpoint.read_untracked().id;
    let off = Memo::new(move |_| endpoint.read().deactivated_reason);
    let counted = RwSignal::new(None::<i64>);
    let is_ready = move || counted.get() > Some(0);
    let run = async move |fields: Fields| {
        let dry_run = !untrack(is_ready);
        let (since, until) = fields.time_range()?;
        let rate = fields.fraction("rate")?;
        if !dry_run && off.get_untracked().is_some() {
            calls::set_active(console.scope(), id, true).await?;
        }
        let recovery = NewRecovery {
            since,
            until,
            rate,
            dry_run,
            ..NewRecovery::default()
        };
        let count = calls::recover(console.scope(), id, recovery).await?;
        if dry_run {
            counted.try_set(Some(count));
        } else {
            console.done(format!("Recovering {}.", words::count(count, "delivery")));
        }
        Ok(())
    };
    let action = Signal::derive(move || {
        let Some(count @ 1..) = counted.get() else {
            return "Count".into();
        };
        let deliveries = words::count(count, "delivery");
        match off.get() {
            Some(reason) => format!("{} and recover {deliveries}", switch_on_verb(reason)),
            None => format!("Recover {deliveries}"),
        }
    });
    let warning = move || {
        off.get().map(|_| view! {
            <Callout tone=Tone::Warn>
                <b>"This endpoint is off."</b>
                " Recovering switches it on, so its waiting deliveries and new events go to it too."
            </Callout>
        })
    };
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
            {warning}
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
