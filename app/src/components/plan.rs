//! An application's limits beside what it has used.

use hookpost_model::{QUOTA_NEAR_PERCENT, views::PlanUse};

use crate::prelude::*;

#[component]
pub fn PlanMeters(plan: Memo<PlanUse>) -> impl IntoView {
    move || {
        let PlanUse {
            limits,
            usual_retention,
            endpoints,
            this_month,
            next_month,
            ..
        } = plan.get();
        let pace = limits
            .deliveries_per_second
            .map_or("No limit".into(), |rate| rate.0.to_string());
        let month = format!(
            "This month has had {} and {}, tests aside. The count starts again on {} (UTC).",
            words::count(this_month.events, "event"),
            words::count(this_month.attempts, "attempt"),
            words::day(&next_month.to_string()),
        );
        view! {
            <dl class="grid grid-cols-2 gap-x-6 gap-y-3 sm:grid-cols-4">
                <Fact label="Deliveries this month">
                    {meter("Deliveries", this_month.deliveries, limits.deliveries_per_month)}
                </Fact>
                <Fact label="Endpoints">{meter("Endpoints", endpoints, limits.endpoints)}</Fact>
                <Figure label="Deliveries a second" value=pace />
                <Figure
                    label="Events are kept for"
                    value=words::exactly(limits.retention_or(usual_retention))
                />
            </dl>
            <p class="hint">{month}</p>
        }
    }
}

fn meter(what: &'static str, used: i64, limit: Option<i64>) -> impl IntoView {
    view! {
        <span class="figure">{words::number(used)}</span>
        {limit
            .map(|limit| {
                view! {
                    <span class="text-muted">" of "{words::number(limit)}</span>
                    {limit_bar(what, used, limit)}
                }
            })}
    }
}

pub fn limit_bar(what: &'static str, used: i64, limit: i64) -> AnyView {
    let tone = match used * 100 {
        share if share >= limit * 100 => "mt-1 bad",
        share if share >= limit * QUOTA_NEAR_PERCENT => "mt-1 warn",
        _ => "mt-1",
    };
    view! {
        <progress
            class=tone
            aria-label=what
            max=limit.max(1)
            value=if limit == 0 { 1 } else { used }
        ></progress>
    }
    .into_any()
}
