use hookpost_model::{
    DEFAULT_RECOVERY_RATE, Inclusion, NewRecovery, Problem, Result, Timestamp, limits,
    views::EndpointCard,
};

use crate::prelude::*;

#[component]
pub fn RecoverRange(card: Memo<EndpointCard>) -> impl IntoView {
    let open = RwSignal::new(false);
    view! {
        <Toggle flag=open>"Recover a time range"</Toggle>
        <Dialog open title="Recover a time range">
            <RangeForm card />
        </Dialog>
    }
}

#[derive(Clone, Copy)]
struct Counted {
    count: i64,
    until: Timestamp,
    includes_unsent: bool,
}

/// Counts first. Only the very choice that was counted can then be started.
#[component]
pub fn RangeForm(
    card: Memo<EndpointCard>,
    /// Starts with the events from this time on that were never sent, in place of the lost ones.
    #[prop(optional)]
    backfill_since: Option<Timestamp>,
) -> impl IntoView {
    let console = Console::get();
    let id = card.read_untracked().endpoint.id;
    let off = Memo::new(move |_| card.read().endpoint.deactivated_reason);
    let counted = RwSignal::new(None::<Counted>);
    let is_ready = move || counted.get().is_some_and(|counted| counted.count > 0);
    // A count that arrives after an edit is the count of something else.
    let is_edited = StoredValue::new(false);
    let forget_count = move |_| {
        is_edited.set_value(true);
        counted.set(None);
    };
    let run = async move |fields: Fields| {
        let dry_run = !untrack(is_ready);
        let mut recovery = recovery_of(&fields, dry_run)?;
        if let Some(counted) = counted.get_untracked().filter(|_| !dry_run) {
            recovery.until = Some(counted.until);
        }
        let includes_unsent = fields.is_checked("unsent");
        if !dry_run && off.get_untracked().is_some() {
            calls::set_active(console.scope(), id, true).await?;
        }
        is_edited.try_set_value(false);
        let (count, until) = calls::recover(console.scope(), id, recovery).await?;
        if !dry_run {
            console.done(format!("Recovering {}.", words::count(count, "delivery")));
        } else if is_edited.try_get_value() == Some(false) {
            counted.set(Some(Counted {
                count,
                until,
                includes_unsent,
            }));
        }
        Ok(())
    };
    let action = Signal::derive(move || {
        let Some(count @ 1..) = counted.get().map(|counted| counted.count) else {
            return "Count".into();
        };
        let deliveries = words::count(count, "delivery");
        match off.get() {
            Some(reason) => format!("{} and recover {deliveries}", switch_on_verb(reason)),
            None => format!("Recover {deliveries}"),
        }
    });
    let waiting = move || {
        let count = card.read().waiting;
        format!(
            "{} waiting {}",
            words::capped(count),
            words::plural(count, "delivery")
        )
    };
    let warning = move || {
        off.get().map(|_| {
            view! {
                <Callout tone=Tone::Warn>
                    <b>"This endpoint is off."</b>
                    " Recovering switches it on, so its "
                    {waiting}
                    " and new events go to it too."
                </Callout>
            }
        })
    };
    let since = backfill_since.map(|since| since.to_string());
    view! {
        <Form action run is_last_step=Signal::derive(is_ready)>
            <p class="text-muted">
                "Sends this endpoint the events that were published in a range, oldest first."
            </p>
            {warning}
            <div class="stack" on:input=forget_count>
                <Inclusions is_backfill=backfill_since.is_some() />
                <div class="grid gap-4 sm:grid-cols-2">
                    <Field
                        name="since"
                        label="From"
                        control=Control::Time
                        value=since.unwrap_or_default()
                        hint="Empty: the beginning, for lost ones only."
                    />
                    <Field name="until" label="Until" control=Control::Time hint="Empty: now." />
                </div>
                <Field
                    name="types"
                    label="Event types"
                    placeholder="order.paid, user.*"
                    hint="Names or patterns, separated by commas. Empty: all."
                />
            </div>
            <Field
                name="rate"
                label="Deliveries a second"
                placeholder=DEFAULT_RECOVERY_RATE.0.to_string()
            />
            <div role="status" class="empty:-mt-4">
                {move || counted.get().map(found)}
            </div>
        </Form>
    }
}

#[component]
fn Inclusions(is_backfill: bool) -> impl IntoView {
    view! {
        <fieldset class="stack gap-2">
            <legend class="mb-1 text-sm font-medium">"Include"</legend>
            <Checkbox
                name="lost"
                label="Lost"
                hint="Abandoned, or missed while it was off."
                checked=!is_backfill
            />
            <Checkbox name="given_up" label="Given up" hint="Somebody chose to stop trying them." />
            <Checkbox
                name="delivered"
                label="Already delivered"
                hint="For a receiver that has lost its data."
            />
            <Checkbox
                name="unsent"
                label="Never sent"
                hint="From before it was added, or before it subscribed to their type."
                checked=is_backfill
            />
        </fieldset>
    }
}

fn found(counted: Counted) -> impl IntoView {
    let caveat = (counted.includes_unsent && counted.count > 0).then(|| {
        let most = words::number(limits::COUNTED);
        format!(" If the range holds over {most} events, there may be fewer.")
    });
    view! {
        <Callout tone=Tone::Info>
            {words::count(counted.count, "delivery")}" to recover in this range."{caveat}
        </Callout>
    }
}

fn recovery_of(fields: &Fields, dry_run: bool) -> Result<NewRecovery> {
    let choices = [
        ("lost", Inclusion::Abandoned),
        ("lost", Inclusion::Missed),
        ("given_up", Inclusion::GivenUp),
        ("delivered", Inclusion::Delivered),
        ("unsent", Inclusion::Unsent),
    ];
    let include: Vec<_> = choices
        .into_iter()
        .filter(|(name, _)| fields.is_checked(name))
        .map(|(_, inclusion)| inclusion)
        .collect();
    if include.is_empty() {
        return Err(Problem::invalid(
            "include",
            "Tick at least one kind to include.",
        ));
    }
    let (since, until) = fields.time_range()?;
    if since.is_none() && (fields.is_checked("delivered") || fields.is_checked("unsent")) {
        let advice = "Say from when to send what was already delivered or never sent.";
        return Err(Problem::invalid("since", advice));
    }
    Ok(NewRecovery {
        since,
        until,
        include: Some(include),
        types: Some(fields.list("types")).filter(|types| !types.is_empty()),
        rate: fields.fraction("rate")?,
        dry_run,
    })
}
