use std::time::Duration;

use hookpost_model::Number;

use crate::prelude::*;

/// Room for the first and the last dot.
const MARGIN_PERCENT: f64 = 3.0;
const UNCROWDED_WAITS: usize = 10;

/// The attempts of a delivery that keeps failing. Distance grows with the logarithm of each wait, so that seconds
/// and hours fit on one line.
#[component]
pub fn Timeline(waits: Vec<Number>) -> impl IntoView {
    let length = |wait: &Number| (wait.0 + 2.0).ln();
    let whole = waits.iter().map(length).sum::<f64>();
    let mut covered = 0.0;
    let at = |covered: f64| {
        format!(
            "{}%",
            (MARGIN_PERCENT + (100.0 - 2.0 * MARGIN_PERCENT) * covered / whole.max(0.1)).round()
                as i64
        )
    };
    let is_crowded = waits.len() > UNCROWDED_WAITS;
    let dot = |x: String, number: usize| {
        view! {
            <circle class="fill-action" cx=x.clone() cy="32" r=if is_crowded { 3 } else { 9 } />
            {(!is_crowded)
                .then(|| {
                    view! {
                        <text class="fill-on-action font-medium" x=x y="36">
                            {number}
                        </text>
                    }
                })}
        }
    };
    let step = |(index, wait): (usize, &Number)| {
        covered += length(wait);
        let label = (!is_crowded).then(|| {
            view! {
                <text class="fill-muted" x=at(covered - length(wait) / 2.0) y="16">
                    {words::seconds(*wait)}
                </text>
            }
        });
        view! {
            {label}
            {dot(at(covered), index + 2)}
        }
    };
    let summary = match waits.len() {
        0 => "One attempt, and no retry.".into(),
        retries => format!(
            "{} attempts over about {}.",
            retries + 1,
            words::roughly(
                waits
                    .iter()
                    .map(|wait| wait.as_duration())
                    .sum::<Duration>()
            )
        ),
    };
    view! {
        <figure>
            <svg
                class="h-12 w-full text-xs"
                text-anchor="middle"
                role="img"
                aria-label="The attempts on a timeline"
            >
                <line class="stroke-edge" x1="3%" x2=at(whole) y1="32" y2="32" stroke-width="2" />
                {dot(at(0.0), 1)}
                {waits.iter().enumerate().map(step).collect_view()}
            </svg>
            <figcaption class="hint">
                {summary}
                " A delivery whose last attempt fails is abandoned, and can still be replayed."
            </figcaption>
        </figure>
    }
}
