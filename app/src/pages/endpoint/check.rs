use hookpost_model::{Check, CheckName, CheckReport, views::EndpointCard};

use crate::prelude::*;

#[component]
pub fn ReceiverCheck(card: Memo<EndpointCard>) -> impl IntoView {
    let console = Console::get();
    let id = card.read_untracked().endpoint.id;
    let target = target_of(card);
    let report = RwSignal::new(None);
    Effect::watch(move || target.get(), move |_, _, _| report.set(None), false);
    let run = async move || {
        let checked = target.get_untracked();
        let found = calls::check_receiver(console.scope(), id).await?;
        report.try_set((target.try_get_untracked() == Some(checked)).then_some(found));
        Ok(())
    };
    let checklist = move || {
        let CheckReport { passed, checks } = report.get()?;
        let has_advice = checks.iter().any(|check| check.advice.is_some());
        let (tone, verdict) = match (passed, has_advice) {
            (true, false) => (Tone::Good, "The receiver passed."),
            (true, true) => (Tone::Warn, "The receiver passed, with remarks."),
            (false, _) => (Tone::Bad, "The receiver needs fixing."),
        };
        Some(view! {
            <Callout tone>
                <b>{verdict}</b>
            </Callout>
            <ul class="mt-1 divide-y">{checks.into_iter().map(item).collect_view()}</ul>
        })
    };
    view! {
        <Section
            title="Receiver check"
            actions=move || view! { <Button run>"Run the check"</Button> }
            lead="Sends a few test requests, some missigned on purpose, and says what the receiver gets wrong."
        >
            <div role="status" class="empty:-mt-8">
                {checklist}
            </div>
        </Section>
    }
}

fn item(
    Check {
        name,
        passed,
        response_code,
        advice,
    }: Check,
) -> impl IntoView {
    let (tone, text) = match passed {
        Some(true) if advice.is_some() => (Tone::Warn, "Passed"),
        Some(true) => (Tone::Good, "Passed"),
        Some(false) => (Tone::Bad, "Failed"),
        None => (Tone::Plain, "Not run"),
    };
    let expectation = match name {
        CheckName::AcceptsValid => "Accepts a correctly signed request",
        CheckName::AcceptsDuplicate => "Accepts the same event again",
        CheckName::VerifiesRawBody => "Verifies the raw bytes",
        CheckName::AcceptsRotation => "Accepts either of two signatures",
        CheckName::RejectsBadSignature => "Refuses a wrong signature",
        CheckName::RejectsStale => "Refuses an old request",
        CheckName::AnswersQuickly => "Answers quickly",
    };
    view! {
        <li class="flex items-start gap-3 py-2">
            <span class="w-20 shrink-0">
                <Badge tone text />
            </span>
            <div class="min-w-0 grow">
                <p class="font-medium">{expectation}</p>
                {advice.map(|advice| view! { <p class="hint">{advice}</p> })}
            </div>
            <code class="shrink-0 text-muted">{response_code}</code>
        </li>
    }
}
