//! The state that every screen shares.

use crate::drafts::Drafts;
use hookpost_model::views::Restraint;
use std::{fmt::Display, time::Duration};

use hookpost_model::{AppId, Permission, Policy, Timestamp};

use crate::{calls::Visit, counter::Counter, prelude::*};

/// A pointer that rests for longer was left there, and the lists go on.
const AIMING_FOR: Duration = Duration::from_secs(20);
const STILL_AFTER_A_CLICK: Duration = Duration::from_secs(1);
const NEWS_SHOWN_FOR: Duration = Duration::from_secs(4);
const BAD_NEWS_SHOWN_FOR: Duration = Duration::from_secs(10);

/// The state of the tab, signed in or not.
#[derive(Clone, Copy)]
pub struct Tab {
    /// Until then no button works, and nothing that depends on the reader's time zone is shown.
    pub hydrated: RwSignal<bool>,
    /// Notified after every change, so that what is on screen is read again.
    pub changed: Trigger,
    pub notice: RwSignal<Option<(Tone, String)>>,
    /// The readings on screen that last failed for want of the server.
    pub unanswered: Counter,
    pub drafts: Drafts,
    /// Whether the pointer is over the buttons of a row or a card.
    pub is_aiming: Memo<bool>,
}

fn aiming() -> Memo<bool> {
    let timer = RwSignal::new(None::<TimeoutHandle>);
    let note = move |event: web_sys::Event, lasts| {
        let is_over = browser::around_target(&event, "td:last-child, article button").is_some();
        let is_over = is_over && browser::around_target(&event, "dialog").is_none();
        if is_over || timer.read_untracked().is_some() {
            timer.get_untracked().inspect(|running| running.clear());
            timer.set(
                is_over
                    .then(|| set_timeout_with_handle(move || timer.set(None), lasts).ok())
                    .flatten(),
            );
        }
    };
    Effect::new(move || {
        browser::listen_first("pointermove", move |event| note(event, AIMING_FOR));
        browser::listen_first("click", move |event| note(event, STILL_AFTER_A_CLICK));
    });
    Memo::new(move |_| timer.read().is_some())
}

impl Tab {
    pub fn provide() {
        let hydrated = RwSignal::new(false);
        Effect::new(move || hydrated.set(true));
        provide_context(Self {
            hydrated,
            changed: Trigger::new(),
            notice: RwSignal::new(None),
            unanswered: Counter::default(),
            drafts: Drafts::guard(),
            is_aiming: aiming(),
        });
    }

    pub fn get() -> Self {
        expect_context()
    }

    /// In RFC 3339, where the reader is. Until the page has hydrated, that is UTC.
    pub fn wall_time(self, time: Timestamp) -> String {
        if self.hydrated.get() {
            browser::wall_time(time)
        } else {
            time.to_string()
        }
    }

    pub fn announce(self, tone: Tone, message: impl Into<String>) {
        let notice = Some((tone, message.into()));
        self.notice.set(notice.clone());
        let clear = move || {
            self.notice
                .try_maybe_update(|shown| (*shown == notice && shown.take().is_some(), ()));
        };
        let shown_for = match tone {
            Tone::Bad => BAD_NEWS_SHOWN_FOR,
            _ => NEWS_SHOWN_FOR,
        };
        set_timeout(clear, shown_for);
    }
}

/// Who is looking at which application, or at the instance. The scope never changes within a document.
#[derive(Clone, Copy)]
pub struct Console {
    pub tab: Tab,
    pub visit: Remote<Visit>,
    /// A secret on screen. It lives nowhere else.
    pub reveal: RwSignal<Option<Reveal>>,
    /// Goes up with each press of Find, so that the same text is looked for again.
    pub searches: RwSignal<u32>,
    /// What keeps the application's deliveries back, as the banner last read it.
    pub restraint: RwSignal<Option<Restraint>>,
    scope: StoredValue<Scope>,
    /// By how many milliseconds the server's clock was last ahead of this one.
    ahead: StoredValue<Option<i64>>,
    /// The server's time, once this browser has begun to count it on.
    ticking: RwSignal<Option<Timestamp>>,
    destination: RwSignal<Option<String>>,
}

impl Console {
    pub fn provide(scope: Scope) -> Self {
        let scope = StoredValue::new(scope);
        let path = leptos_router::hooks::use_location().pathname;
        let visit = Remote::new(Refresh::AfterChanges, move |_| {
            path.with(|_| ());
            calls::read_visit(scope.get_value())
        });
        Effect::new(move || {
            if let (Scope::Portal(None), Some(shown)) =
                (scope.get_value(), visit.with(|visit| visit.application.id))
            {
                scope.set_value(Scope::Portal(Some(shown)));
            }
        });
        let ticking = RwSignal::new(None);
        let destination = RwSignal::new(None::<String>);
        let ahead = StoredValue::new(None::<i64>);
        browser::every_second(move || {
            if let Some(ahead) = ahead.get_value() {
                ticking.set(Some(Timestamp::from_millis(
                    browser::now().millis() + ahead,
                )));
            }
        });
        let navigate = leptos_router::hooks::use_navigate();
        Effect::new(move || {
            destination
                .get()
                .into_iter()
                .for_each(|url| navigate(&url, Default::default()))
        });

        let console = Self {
            tab: Tab::get(),
            visit,
            reveal: RwSignal::new(None),
            searches: RwSignal::new(0),
            restraint: RwSignal::new(None),
            scope,
            ahead,
            ticking,
            destination,
        };
        provide_context(console);
        console
    }

    pub fn get() -> Self {
        expect_context()
    }

    pub fn scope(self) -> Scope {
        self.scope.get_value()
    }

    /// The URL of one of this scope's screens.
    pub fn href(self, screen: impl Display) -> String {
        self.scope.with_value(|scope| scope.href(screen))
    }

    pub fn go_to(self, screen: impl Display) {
        if self.tab.drafts.may_leave() {
            self.destination.set(Some(self.href(screen)));
        }
    }

    /// Whether this application's screens are those of this document.
    pub fn shows(self, app: AppId) -> bool {
        self.scope() != Scope::Instance && app == self.application_id()
    }

    /// Goes to a screen of this application or of another.
    pub fn go_within(self, app: AppId, screen: impl Display) {
        if self.shows(app) {
            self.go_to(screen);
        } else {
            browser::load(&Scope::App(app.to_string()).href(screen));
        }
    }

    pub fn done(self, message: impl Into<String>) {
        self.tab.announce(Tone::Good, message);
    }

    pub fn may(self, permission: Permission) -> bool {
        self.peek(|visit| {
            let is_barred = permission.shows_payloads() && !visit.rights.sees_payloads;
            visit.rights.standing.may(permission)
                && permission.applies_to(visit.application.id)
                && !is_barred
        })
    }

    pub fn sees_payloads(self) -> bool {
        self.peek(|visit| visit.rights.sees_payloads)
    }

    /// Whether they may choose where payloads go.
    pub fn may_edit(self) -> bool {
        self.may(Permission::Manage) && self.sees_payloads()
    }

    pub fn is_suspended(self) -> bool {
        self.restraint.get() == Some(Restraint::Suspended)
    }

    pub fn policy(self) -> Policy {
        self.peek(|visit| visit.policy.clone())
    }

    pub fn application_id(self) -> AppId {
        self.peek(|visit| Some(visit.application.id))
            .unwrap_or(AppId::DEFAULT)
    }

    /// Looks at the visit as it is now, without following it.
    pub fn peek<T: Default>(self, look: impl FnOnce(&Visit) -> T) -> T {
        untrack(|| self.visit.with(look)).unwrap_or_default()
    }

    /// The time in the page itself is as old as loading took, so each later one is taken over.
    pub fn set_clock(self, now: Timestamp) {
        self.ahead
            .set_value(Some(now.millis() - browser::now().millis()));
    }

    /// The server's time, so that both sides render alike and a wrong clock here misleads nobody.
    pub fn now(self) -> Timestamp {
        self.ticking
            .get()
            .max(self.visit.with(|visit| visit.now))
            .unwrap_or_default()
    }
}
