//! The instance's home: the traffic of all customers, and every endpoint in trouble, whoever's it is.

mod outbox;
mod row;

use hookpost_model::{
    EndpointHealth, Stats,
    views::{Roster, RosterGroup, RosterQuery, TroubleBoard},
};

use crate::prelude::*;

#[derive(Clone, Copy, PartialEq)]
enum Filter {
    All,
    Deactivated,
    Failing,
    Behind,
    Paused,
}

impl Filter {
    const EACH: [Self; 5] = [
        Self::All,
        Self::Deactivated,
        Self::Failing,
        Self::Behind,
        Self::Paused,
    ];

    /// As it stands in the URL.
    fn name(self) -> Option<String> {
        (self != Self::All).then(|| self.label().to_lowercase())
    }

    fn label(self) -> &'static str {
        match self {
            Self::All => "Need attention",
            Self::Deactivated => "Deactivated",
            Self::Failing => "Failing",
            Self::Behind => "Behind",
            Self::Paused => "Paused",
        }
    }

    fn meaning(self) -> &'static str {
        match self {
            Self::All => "Deactivated, failing, stuck or behind.",
            Self::Deactivated => "Switched off by Hookpost, after too many failures or a 410.",
            Self::Failing => {
                "On, but its last attempt failed, or most of its recent attempts or deliveries did."
            }
            Self::Behind => {
                "On and answering, but a line is stuck, a delivery has been due for over five minutes, or some expired in the last day."
            }
            Self::Paused => "Switched off by someone.",
        }
    }

    fn health(self) -> Option<EndpointHealth> {
        match self {
            Self::All => None,
            Self::Deactivated => Some(EndpointHealth::Deactivated),
            Self::Failing => Some(EndpointHealth::Failing),
            Self::Behind => Some(EndpointHealth::Active),
            Self::Paused => Some(EndpointHealth::Paused),
        }
    }

    fn count(self, board: &TroubleBoard) -> i64 {
        match self {
            Self::All => board.deactivated + board.failing + board.behind,
            Self::Deactivated => board.deactivated,
            Self::Failing => board.failing,
            Self::Behind => board.behind,
            Self::Paused => board.paused,
        }
    }

    fn screen(self) -> String {
        Query::default().with("health", self.name()).after("home")
    }
}

#[component]
pub fn HomePage() -> impl IntoView {
    let console = Console::get();
    let asked = query_parameter("health");
    let cursor = query_parameter("cursor");
    let filter = Memo::new(move |_| {
        let named = Filter::EACH
            .into_iter()
            .find(|filter| filter.name() == asked.get());
        named.unwrap_or(Filter::All)
    });
    let board = Remote::new(Refresh::EverySecond, move |_| {
        calls::read_home(console.scope(), filter.get().health(), cursor.get())
    });
    let outbox = Remote::new(Refresh::EverySecond, move |_| {
        calls::read_outbox(console.scope())
    });
    let traffic = Remote::new(Refresh::EveryFewSeconds, move |_| {
        calls::read_traffic(console.scope())
    });
    let limited = Remote::new(Refresh::EveryFewSeconds, move |_| {
        calls::read_roster(
            console.scope(),
            RosterQuery {
                group: Some(RosterGroup::NearLimit),
                ..RosterQuery::default()
            },
        )
    });
    let traffic = traffic.view(move |stats| match console.peek(|visit| visit.has_home) {
        true => view! { <Traffic stats /> }.into_any(),
        false => view! { <Leave to=Scope::App(console.application_id().to_string()).href("endpoints") /> }.into_any(),
    });
    let board = board.view_or(
        move |board| view! { <Board board filter /> }.into_any(),
        |_| ().into_any(),
    );
    let outbox = outbox.view_or(
        |status| match status.read_untracked().is_some() {
            true => outbox::outbox(status),
            false => ().into_any(),
        },
        |_| ().into_any(),
    );
    let near_limit = |roster: Memo<Roster>| {
        let notice = move || {
            Some(roster.read().total)
                .filter(|total| *total > 0)
                .map(|total| {
                    view! {
                        <Callout tone=Tone::Warn>
                            <a class="link underline" href="/applications?group=near_limit">
                                {words::count(total, "application")}
                            </a>
                            " near or at the monthly limit. Past it, events are missed."
                        </Callout>
                    }
                })
        };
        notice.into_any()
    };
    (
        traffic,
        limited.view_or(near_limit, |_| ().into_any()),
        board,
        outbox,
    )
}

#[component]
fn Traffic(stats: Memo<Stats>) -> impl IntoView {
    let console = Console::get();
    let range = Memo::new(move |_| last_days(1, console.now()));
    let outcomes = move || {
        let counts = stats.read().deliveries.clone();
        let [delivered, waiting, lost] = [
            counts.delivered,
            counts.pending,
            counts.abandoned + counts.missed,
        ]
        .map(words::number);
        format!("Deliveries: {delivered} arrived, {waiting} waiting, {lost} abandoned or missed")
    };
    view! {
        <PageHeader title="Home" />
        <Section title="Last 24 hours" actions=move || view! { <p class="hint">{outcomes}</p> }>
            <Activity stats range />
        </Section>
    }
}

#[component]
fn Board(board: Memo<TroubleBoard>, filter: Memo<Filter>) -> impl IntoView {
    let console = Console::get();
    let tab = move |own: Filter| {
        view! {
            <a
                href=console.href(own.screen())
                data-noscroll
                aria-current=move || (filter.get() == own).then_some("page")
            >
                {own.label()}
                " "
                <span class="badge tabular-nums">
                    {move || words::capped(own.count(&board.read()))}
                </span>
            </a>
        }
    };
    let is_empty = Memo::new(move |_| board.read().page.data.is_empty());
    let nothing = move || {
        let filter = filter.get();
        let (title, text) = match (filter, filter.count(&board.read())) {
            (Filter::All, 0) => (
                "No endpoint needs attention".into(),
                "None is deactivated, failing, stuck or behind.",
            ),
            (_, 0) => (
                format!("No endpoint is {}", filter.label().to_lowercase()),
                "One shows here as soon as it is.",
            ),
            _ => (
                "None on this page".to_owned(),
                "There are more on the other pages.",
            ),
        };
        view! { <EmptyState icon=icons::LuCircleCheck title text /> }
    };
    view! {
        <h2 class="mt-1">"Endpoints in trouble"</h2>
        <nav aria-label="Health" class="tabs -mt-4">
            {Filter::EACH.map(tab).collect_view()}
        </nav>
        <p class="hint -my-2">{move || filter.get().meaning()}</p>
        <div class="card">
            <div hidden=is_empty>
                <Table headings=&[
                    "Customer and endpoint",
                    "Health",
                    "Since",
                    "Waiting",
                    "Lost",
                    "",
                ]>{keyed(move || board.get().page.data, |endpoint| endpoint.id, row::row)}</Table>
            </div>
            {move || is_empty.get().then_some(nothing)}
            <Pager
                next=Memo::new(move |_| board.read().page.next_cursor.clone())
                first_label="First page"
                next_label="Next page"
            />
        </div>
    }
}
