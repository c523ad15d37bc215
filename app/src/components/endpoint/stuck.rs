//! The deliveries that hold up an ordered endpoint's lines.

use super::condition::TemplateAdvice;
use hookpost_model::{Delivery, views::EndpointCard};

use crate::{pages::explain, prelude::*};

#[component]
pub fn StuckLines(card: Memo<EndpointCard>) -> impl IntoView {
    let is_shown =
        Memo::new(move |_| card.with(|card| card.endpoint.active && !card.stuck.is_empty()));
    let title =
        move || match card.with(|card| card.endpoint.stuck_lines.max(card.stuck.len() as i64)) {
            1 => "1 line is stuck.".into(),
            100.. => "100 or more lines are stuck.".into(),
            count => format!("{count} lines are stuck."),
        };
    move || {
        is_shown.get().then(|| view! {
            <div class="px-4 pb-4">
                <Callout tone=Tone::Warn>
                    <p>
                        <b>{title}</b>
                        <span class="text-ink">
                            " Later events of a subject wait until the first arrives, or is given up."
                        </span>
                    </p>
                    <ul aria-label="Stuck deliveries">
                        {keyed(move || card.get().stuck, |head| head.id, head)}
                    </ul>
                    <TemplateAdvice card />
                </Callout>
            </div>
        })
    }
}

fn head(delivery: Memo<Delivery>) -> AnyView {
    let first = delivery.get_untracked();
    let cause = move || {
        delivery.with(|it| Some(explain::cause(it.error?, it.response_code, None, None).what))
    };
    view! {
        <li class="cluster mt-2 justify-between">
            <p class="min-w-0 grow basis-64 text-sm text-ink">
                <a class="link" href=Console::get().href(format!("deliveries/{}", first.id))>
                    <bdi>{delivery_name(&first)}</bdi>
                </a>
                " "
                {cause}
            </p>
            <GiveUpButton delivery class="small" />
        </li>
    }
    .into_any()
}
