//! How the outbox is doing, where there is one.

use std::time::Duration;

use hookpost_model::{BadRow, OutboxStatus};

use crate::prelude::*;

/// Rows are usually gone within a fifth of a second.
const LAGGING_MILLIS: i64 = 5000;

pub fn outbox(status: Memo<Option<OutboxStatus>>) -> AnyView {
    let status = move || status.get().unwrap_or_default();
    let bad_rows = Memo::new(move |_| status().first_bad_rows);
    let fault = Memo::new(move |_| status().fault);
    let fault =
        move || {
            fault.get().map(|fault| view! {
                <div role="alert" class="px-4 pb-4">
                    <Callout tone=Tone::Bad>{fault}" Its rows wait, and nothing is lost."</Callout>
                </div>
            })
        };
    let table = move || {
        (!bad_rows.read().is_empty()).then(|| view! {
            <div class="border-t">
                <Table headings=&[
                    "Row",
                    "Application",
                    "Type",
                    "Error",
                ]>{bad_rows.get().into_iter().map(row).collect_view()}</Table>
                <p class="hint border-t px-4 py-2.5">
                    "Fix the cause, then have them tried again: "
                    <code>"UPDATE hookpost_outbox SET error = NULL WHERE error IS NOT NULL"</code>
                </p>
            </div>
        })
    };
    view! {
        <section class="card" aria-label="Outbox">
            <div class="cluster p-4">
                <h2 class="mr-1">"Outbox"</h2>
                {move || badges(&status())}
            </div>
            {fault}
            {table}
        </section>
    }
    .into_any()
}

fn badges(status: &OutboxStatus) -> impl IntoView + use<> {
    let (tone, text) = match status.lag_millis {
        _ if status.fault.is_some() => (Tone::Bad, "Not draining".into()),
        ..LAGGING_MILLIS => (Tone::Good, "Up to date".into()),
        lag => (
            Tone::Warn,
            format!(
                "{} behind",
                words::roughly(Duration::from_millis(lag as u64))
            ),
        ),
    };
    let count = status.bad_rows;
    let bad = (count > 0).then(|| {
        let text = format!(
            "{} {} cannot be published",
            words::capped(count),
            words::plural(count, "row")
        );
        view! { <Badge tone=Tone::Bad text /> }
    });
    view! {
        <Badge tone text />
        {bad}
    }
}

fn row(bad: BadRow) -> AnyView {
    view! {
        <tr>
            <td class="snug tabular-nums" data-label="Row">
                {bad.id}
            </td>
            <td class="elastic md:w-1/6">
                <bdi>{bad.application}</bdi>
            </td>
            <td class="elastic font-mono md:w-1/6">
                <bdi>{bad.event_type}</bdi>
            </td>
            <td>{bad.error}</td>
        </tr>
    }
    .into_any()
}
