//! The form above the log, and what is said of a filter that cannot work.

use hookpost_model::{AttemptError, Problem, text};

use super::LogQuery;
use crate::{calls::EndpointLabel, prelude::*};

/// About as much as the closed list of endpoints shows.
const CHOICE_CHARS: usize = 36;

const STATUSES: [(&str, &str); 5] = [
    ("", "Any"),
    ("delivered", "Delivered"),
    ("pending", "Pending or retrying"),
    ("abandoned", "Abandoned"),
    ("missed", "Missed"),
];

#[component]
pub fn Filters(query: Memo<LogQuery>, endpoints: Memo<Vec<EndpointLabel>>) -> impl IntoView {
    let console = Console::get();
    let apply = move |event: &web_sys::Event| {
        let Some(fields) = fields_of(event) else {
            return;
        };
        match query.get_untracked().edited(&fields) {
            Ok(edited) => edited.open(console),
            Err(problem) => console.tab.announce(Tone::Bad, problem.detail),
        }
    };
    let apply_choice = move |event: web_sys::Event| {
        if event_target::<web_sys::Element>(&event).tag_name() == "SELECT" {
            apply(&event);
        }
    };
    let submit = move |event: leptos::ev::SubmitEvent| {
        event.prevent_default();
        apply(&event);
    };
    let of_events = Memo::new(move |_| query.read().of_events);
    let by_view = move || match of_events.get() {
        true => view! { <input type="hidden" name="view" value="events" /> }.into_any(),
        false => view! { <DeliveryFilters query endpoints /> }.into_any(),
    };
    let set_aside = move || {
        let is_said = of_events.get() && query.read().has_delivery_filters();
        is_said.then(|| view! {
            <p class="hint">
                "Status, endpoint, response code and error do not apply to events. They are kept for Deliveries."
            </p>
        })
    };
    let without_tests = move || {
        (!of_events.get() && query.read().hides_tests)
            .then(|| view! { <p class="hint">"Tests are left out."</p> })
    };
    let clear = move || {
        let cleared = query.read().cleared();
        (query.get() != cleared).then(|| {
            view! {
                <a class="button" href=console.href(cleared.screen())>
                    "Clear"
                </a>
            }
        })
    };
    view! {
        <form aria-label="Filters" class="stack gap-1.5" on:submit=submit on:change=apply_choice>
            <div class="flex flex-wrap gap-x-3 gap-y-1.5 *:min-w-0 *:grow">
                <div class="basis-56">
                    <Field
                        name="q"
                        label="Search"
                        control=Control::Line("search")
                        placeholder="Payload text, subject or any id"
                        value=value(query, |query| query.q)
                    />
                </div>
                {by_view}
            </div>
            <div class="flex flex-wrap items-end gap-x-3 gap-y-1.5 *:min-w-0">
                <div class="grow basis-36">
                    <Field
                        name="type"
                        label="Event type"
                        placeholder="order.paid or order.*"
                        value=value(query, |query| query.event_type)
                    />
                </div>
                <div class="grow basis-36">
                    <Field
                        name="subject"
                        label="Subject"
                        value=value(query, |query| query.subject)
                    />
                </div>
                <div class="grow basis-48">
                    <Field
                        name="since"
                        label="From"
                        control=Control::Time
                        value=value(query, |query| query.since)
                    />
                </div>
                <div class="grow basis-48">
                    <Field
                        name="until"
                        label="Until"
                        control=Control::Time
                        value=value(query, |query| query.until)
                    />
                </div>
                <div class="cluster basis-36 pb-1">
                    <button class="button primary">"Search"</button>
                    {clear}
                </div>
            </div>
            {set_aside}
            {without_tests}
        </form>
    }
}

fn value(query: Memo<LogQuery>, pick: fn(LogQuery) -> Option<String>) -> Signal<String> {
    Signal::derive(move || pick(query.get()).unwrap_or_default())
}

#[component]
fn DeliveryFilters(query: Memo<LogQuery>, endpoints: Memo<Vec<EndpointLabel>>) -> impl IntoView {
    let endpoint_field = move || {
        let mut choices = vec![(String::new(), "Any".to_owned())];
        choices.extend(endpoints.read().iter().map(endpoint_choice));
        let unlisted = query
            .get_untracked()
            .endpoint
            .filter(|wanted| !choices.iter().any(|(id, _)| id == wanted));
        choices.extend(unlisted.map(|id| (id, "An unknown endpoint".into())));
        view! {
            <Field
                name="endpoint"
                label="Endpoint"
                control=Control::Choice(choices)
                value=value(query, |query| query.endpoint)
            />
        }
    };
    let errors = AttemptError::ALL
        .iter()
        .map(|error| (error.as_str(), error_name(*error)));
    let errors = Control::choice([("", "Any")].into_iter().chain(errors));
    view! {
        <div class="basis-38">
            <Field
                name="status"
                label="Status"
                control=Control::choice(STATUSES)
                value=value(query, |query| query.status)
            />
        </div>
        <div class="basis-72">{endpoint_field}</div>
        <div class="basis-26">
            <Field
                name="code"
                label="Response code"
                placeholder="503 or 5xx"
                value=value(query, |query| query.code)
            />
        </div>
        <div class="basis-34">
            <Field
                name="error"
                label="Error"
                control=errors
                value=value(query, |query| query.error)
            />
        </div>
    }
}

fn endpoint_choice((id, url, description): &EndpointLabel) -> (String, String) {
    let url = without_scheme(url);
    let label = if description.is_empty() {
        cut_in_the_middle(url, CHOICE_CHARS)
    } else {
        let description = text::excerpt(description, CHOICE_CHARS);
        let url = cut_in_the_middle(url, CHOICE_CHARS * 2 / 3);
        format!("{description} · {url}")
    };
    (id.to_string(), label)
}

fn error_name(error: AttemptError) -> &'static str {
    match error {
        AttemptError::Status => "Error status",
        AttemptError::Redirect => "Redirect",
        AttemptError::Timeout => "Timeout",
        AttemptError::Dns => "DNS",
        AttemptError::Connect => "No connection",
        AttemptError::Tls => "TLS",
        AttemptError::Blocked => "Blocked address",
        AttemptError::Protocol => "Protocol",
        AttemptError::Interrupted => "Interrupted",
        AttemptError::Template => "Template",
        AttemptError::Filter => "Undecided filter",
        AttemptError::Auth => "No OAuth2 token",
        AttemptError::Erased => "Erased body",
    }
}

/// Stands in for the rows. A problem that names a field is about the filter of that name.
pub fn refusal(problem: Problem) -> AnyView {
    let Some(filter) = problem.field.clone() else {
        return view! { <ErrorState problem /> }.into_any();
    };
    let console = Console::get();
    let url = Query::of_screen();
    let without = move || console.href(url.get().with(&filter, None).after("log"));
    view! {
        <div role="alert" class="card">
            <EmptyState
                icon=icons::LuCircleAlert
                title="This filter cannot work"
                text=problem.detail
            >
                <a class="button" href=without>
                    "Remove this filter"
                </a>
            </EmptyState>
        </div>
    }
    .into_any()
}
