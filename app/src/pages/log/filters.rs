//! The form above the log, and what is said of a filter that cannot work.

use hookpost_model::{AttemptError, Problem, text};

use super::LogQuery;
use crate::{calls::EndpointLabel, prelude::*};

/// About as much as the closed list of endpoints shows.
const CHOICE_CHARS: usize = 36;

const STATUSES: [(&str, &str); 6] = [
    ("", "Any status"),
    ("delivered", "Delivered"),
    ("pending", "Pending or retrying"),
    ("abandoned", "Abandoned"),
    ("missed", "Missed"),
    ("abandoned,missed", "Abandoned or missed"),
];

#[component]
pub fn Filters(
    query: Memo<LogQuery>,
    endpoints: Memo<Vec<EndpointLabel>>,
    sources: Memo<Vec<calls::SourceLabel>>,
) -> impl IntoView {
    let console = Console::get();
    let apply = move |event: &web_sys::Event| {
        let Some(fields) = fields_of(event) else {
            return;
        };
        match query.get_untracked().edited(&fields) {
            Ok(edited) => {
                close_chips();
                edited.open(console);
            }
            Err(problem) => console.tab.announce(Tone::Bad, problem.detail),
        }
    };
    let apply_choice = move |event: web_sys::Event| {
        if browser::around_target(&event, "select[name=status]").is_some() {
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
        false => view! {
            <div class="basis-48 max-sm:grow">
                <StatusField query />
            </div>
        }
        .into_any(),
    };
    let delivery_chips =
        move || (!of_events.get()).then(|| view! { <DeliveryChips query endpoints /> });
    let wanted_source = Memo::new(move |_| query.get().source);
    let source_chip = move || {
        let mut choices = Vec::from_iter(
            sources
                .get()
                .into_iter()
                .map(|(id, name)| (id.to_string(), text::excerpt(&name, CHOICE_CHARS))),
        );
        let unlisted = wanted_source
            .get()
            .filter(|wanted| choices.iter().all(|(id, _)| id != wanted));
        choices.extend(unlisted.map(|id| (id.clone(), id)));
        let is_offered = !choices.is_empty();
        choices.insert(0, (String::new(), "Any".into()));
        is_offered.then(|| {
            chip(
                query,
                "source",
                "Source",
                Control::Choice(choices),
                "",
                |query| &mut query.source,
            )
        })
    };
    let placeholder = if console.sees_payloads() {
        "Payload text, subject or any id"
    } else {
        "Subject, event type or any id"
    };
    let range = Signal::derive(move || {
        query.with(|query| range_in_words(query.since.clone(), query.until.clone()))
    });
    let at_any_time = Signal::derive(move || {
        LogQuery {
            since: None,
            until: None,
            ..query.get()
        }
        .screen()
    });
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
                <a class="link text-sm" href=console.href(cleared.screen())>
                    "Clear"
                </a>
            }
        })
    };
    view! {
        <form aria-label="Filters" class="stack gap-1.5" on:submit=submit on:change=apply_choice>
            <div class="flex flex-wrap items-start gap-x-2 [&_label]:sr-only [&>div]:-mt-1">
                <div class="min-w-0 grow basis-56">
                    <Field
                        name="q"
                        label="Search"
                        control=Control::Line("search")
                        placeholder
                        value=value(query, |query| &mut query.q)
                    />
                </div>
                {by_view}
                <button class="button">"Search"</button>
            </div>
            <div class="cluster relative">
                {chip(
                    query,
                    "type",
                    "Event type",
                    Control::Line("text"),
                    "order.paid or order.*",
                    |query| &mut query.event_type,
                )}
                {chip(
                    query,
                    "subject",
                    "Subject",
                    Control::Line("text"),
                    "",
                    |query| &mut query.subject,
                )} <FilterChip label="Time" set_to=range without=at_any_time>
                    <Field
                        name="since"
                        label="From"
                        control=Control::Time
                        value=value(query, |query| &mut query.since)
                    />
                    <Field
                        name="until"
                        label="Until"
                        control=Control::Time
                        value=value(query, |query| &mut query.until)
                    />
                </FilterChip> {source_chip} {delivery_chips} {clear}
            </div>
            {set_aside}
            {without_tests}
        </form>
    }
}

/// One of the query's filters.
type Part = fn(&mut LogQuery) -> &mut Option<String>;

fn value(query: Memo<LogQuery>, part: Part) -> Signal<String> {
    Signal::derive(move || part(&mut query.get()).take().unwrap_or_default())
}

/// A filter of one field.
fn chip(
    query: Memo<LogQuery>,
    name: &'static str,
    label: &'static str,
    control: Control,
    placeholder: &'static str,
    part: Part,
) -> AnyView {
    let choices = match &control {
        Control::Choice(choices) => choices.clone(),
        _ => Vec::new(),
    };
    let set_to = Signal::derive(move || {
        let value = part(&mut query.get()).take()?;
        Some(
            choices
                .iter()
                .find(|(own, _)| *own == value)
                .map_or(value, |(_, label)| label.clone()),
        )
    });
    let without = Signal::derive(move || {
        let mut query = query.get();
        *part(&mut query) = None;
        query.screen()
    });
    view! {
        <FilterChip label set_to without>
            <Field name label control placeholder value=value(query, part) />
        </FilterChip>
    }
    .into_any()
}

#[component]
fn StatusField(query: Memo<LogQuery>) -> impl IntoView {
    // A link may name any few.
    let unlisted = Memo::new(move |_| {
        query
            .get()
            .status
            .filter(|wanted| STATUSES.iter().all(|(status, _)| status != wanted))
    });
    move || {
        let unlisted = unlisted.get();
        let control = Control::choice(
            STATUSES
                .into_iter()
                .chain(unlisted.as_deref().map(|status| (status, status))),
        );
        view! {
            <Field
                name="status"
                label="Status"
                control
                value=value(query, |query| &mut query.status)
            />
        }
    }
}

#[component]
fn DeliveryChips(query: Memo<LogQuery>, endpoints: Memo<Vec<EndpointLabel>>) -> impl IntoView {
    let endpoint = move || {
        let mut choices = vec![(String::new(), "Any".to_owned())];
        choices.extend(endpoints.read().iter().map(endpoint_choice));
        let unlisted = query
            .get_untracked()
            .endpoint
            .filter(|wanted| !choices.iter().any(|(id, _)| id == wanted));
        choices.extend(unlisted.map(|id| (id, "An unknown endpoint".into())));
        chip(
            query,
            "endpoint",
            "Endpoint",
            Control::Choice(choices),
            "",
            |query| &mut query.endpoint,
        )
    };
    let errors = AttemptError::ALL
        .iter()
        .map(|error| (error.as_str(), error_name(*error)));
    let errors = Control::choice([("", "Any")].into_iter().chain(errors));
    (
        endpoint,
        chip(
            query,
            "code",
            "Response code",
            Control::Line("text"),
            "503 or 5xx",
            |query| &mut query.code,
        ),
        chip(query, "error", "Error", errors, "", |query| {
            &mut query.error
        }),
    )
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
        AttemptError::Rejected => "Refused by a queue or store",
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
