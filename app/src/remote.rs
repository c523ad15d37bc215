//! Data from the server: in the page when it arrives, and read again while it is on screen.

use hookpost_model::Code;
use std::{pin::Pin, sync::Arc};

use hookpost_model::Problem;
use leptos::task::spawn_local;
use serde::{Serialize, de::DeserializeOwned};

use crate::{console::Tab, prelude::*};

#[derive(Clone, Copy, PartialEq)]
pub enum Refresh {
    Never,
    AfterChanges,
    /// For what is large, and seldom changes.
    EveryFewSeconds,
    EverySecond,
}

impl Refresh {
    fn is_due(self, seconds_on_screen: u32) -> bool {
        match self {
            Self::Never | Self::AfterChanges => false,
            Self::EveryFewSeconds => seconds_on_screen.is_multiple_of(3),
            Self::EverySecond => true,
        }
    }
}

pub trait Data: Clone + PartialEq + Serialize + DeserializeOwned + Send + Sync + 'static {}

impl<T: Clone + PartialEq + Serialize + DeserializeOwned + Send + Sync + 'static> Data for T {}

/// A reading that takes longer is given up, and asked for again.
const PATIENCE_SECONDS: u8 = 10;

type Reading<T> = Pin<Box<dyn Future<Output = Outcome<T>> + Send>>;

/// Only the first reading is a `Resource`. Later ones set a signal, so a screen is built once and keeps its focus,
/// its typing and its dialogs.
pub struct Remote<T: Data> {
    first: Resource<Outcome<T>>,
    value: RwSignal<Option<T>>,
    problem: RwSignal<Option<Problem>>,
    is_offline: RwSignal<bool>,
    needs_visit: bool,
}

impl<T: Data> Clone for Remote<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T: Data> Copy for Remote<T> {}

impl<T: Data> Remote<T> {
    /// `read` is told whether nothing has been read yet. It is called again when a signal that it reads changes.
    /// Call this outside any [`Self::view`]: the server and the browser must make their resources in one order.
    pub fn new<F>(refresh: Refresh, read: impl Fn(bool) -> F + Send + Sync + 'static) -> Self
    where
        F: Future<Output = Outcome<T>> + Send + 'static,
    {
        let read: Arc<dyn Fn(bool) -> Reading<T> + Send + Sync> =
            Arc::new(move |is_first| Box::pin(read(is_first)));
        let read = StoredValue::new(read);
        let first = Resource::new(|| (), move |()| untrack(|| read.get_value()(true)));
        let remote = Self {
            first,
            value: RwSignal::new(None),
            problem: RwSignal::new(None),
            is_offline: RwSignal::new(false),
            needs_visit: true,
        };
        let tab = Tab::get();
        tab.unanswered.count_while(move || remote.is_offline.get());

        // Numbered, so that a slow answer never replaces a newer one.
        let asked = StoredValue::new(0);
        let seconds_waited = StoredValue::new(None::<u8>);
        let next = move || read.get_value()(remote.value.with_untracked(Option::is_none));
        let ask = move |reading: Reading<T>| {
            asked.update_value(|asked| *asked += 1);
            seconds_waited.set_value(Some(0));
            let number = asked.get_value();
            spawn_local(async move {
                let outcome = reading.await;
                if asked.try_get_value() == Some(number) {
                    seconds_waited.set_value(None);
                    remote.accept(outcome);
                }
            });
        };
        if refresh != Refresh::Never {
            Effect::new(move |ran_before: Option<()>| {
                tab.changed.track();
                let reading = next();
                ran_before.map(|()| ask(reading)).unwrap_or_default()
            });
        }
        let seconds_on_screen = StoredValue::new(0);
        browser::every_second(move || {
            seconds_on_screen.update_value(|seconds| *seconds += 1);
            let is_wanted = match &*remote.problem.read_untracked() {
                Some(problem) => is_passing(problem),
                None => {
                    refresh.is_due(seconds_on_screen.get_value())
                        || remote.is_offline.get_untracked()
                }
            };
            match seconds_waited.get_value() {
                None if !is_wanted => {}
                None => ask(untrack(next)),
                Some(waited @ ..PATIENCE_SECONDS) => seconds_waited.set_value(Some(waited + 1)),
                Some(_) => {
                    set_if_changed(remote.is_offline, true);
                    ask(untrack(next));
                }
            }
        });
        remote
    }

    /// For a screen that does not use the visit, and must be shown also when that cannot be read.
    pub fn without_visit(self) -> Self {
        Self {
            needs_visit: false,
            ..self
        }
    }

    pub fn with<U>(self, look: impl FnOnce(&T) -> U) -> Option<U> {
        self.value.with(|value| value.as_ref().map(look))
    }

    /// The refusal, if a session or a visit has ended since something was read.
    pub fn signed_out(self) -> Option<Problem> {
        let problem = self.problem.get()?;
        (problem.code == Code::Unauthenticated && self.value.with_untracked(Option::is_some))
            .then_some(problem)
    }

    fn accept(self, outcome: Outcome<T>) {
        // What is on screen stays there while the server is away.
        let is_offline = outcome
            .as_ref()
            .is_err_and(|Failure(problem)| is_passing(problem))
            && self.value.with_untracked(Option::is_some);
        set_if_changed(self.is_offline, is_offline);
        set_if_changed(
            self.problem,
            outcome
                .as_ref()
                .err()
                .filter(|_| !is_offline)
                .map(|failure| failure.0.clone()),
        );
        if let Ok(value) = outcome {
            set_if_changed(self.value, Some(value));
        }
    }

    async fn arrive(self) {
        let outcome = self.first.await;
        if self.value.try_with_untracked(Option::is_none) == Some(true) {
            self.accept(outcome);
        }
    }

    /// The loading state, then the failure or the screen.
    pub fn view(self, screen: impl Fn(Memo<T>) -> AnyView + Send + Sync + 'static) -> AnyView {
        self.view_or(screen, |problem| {
            view! { <ErrorState problem /> }.into_any()
        })
    }

    pub fn view_or(
        self,
        screen: impl Fn(Memo<T>) -> AnyView + Send + Sync + 'static,
        failed: fn(Problem) -> AnyView,
    ) -> AnyView {
        let screen: Box<dyn Fn(Memo<T>) -> AnyView + Send + Sync> = Box::new(screen);
        let console = use_context::<Console>().filter(|_| self.needs_visit);
        let has_visit =
            move || console.is_none_or(|console| console.visit.value.with(Option::is_some));
        let has_value = Memo::new(move |_| self.value.with(Option::is_some) && has_visit());
        let value = Memo::new(move |_| {
            self.value
                .get()
                .expect("no screen is built before there is a value")
        });
        let rights = Memo::new(move |_| console?.visit.with(|visit| visit.rights));
        // A user can sign in again and go on. A visitor cannot, so their screen is taken away.
        let ended_visit = Memo::new(move |_| {
            console
                .filter(|console| console.scope().is_portal())?
                .visit
                .signed_out()
        });
        let shown = move || match self.problem.get().or_else(|| ended_visit.get()) {
            Some(problem) => failed(problem),
            // A screen picks its controls as it is built, so a change of role builds it again.
            None if has_value.get() => {
                rights.with(|_| ());
                untrack(|| screen(value))
            }
            None => view! { <Loading /> }.into_any(),
        };
        suspended(Box::pin(async move {
            if let Some(console) = console {
                console.visit.arrive().await;
            }
            self.arrive().await;
            shown.into_any()
        }))
    }
}

fn suspended(view: Pin<Box<dyn Future<Output = AnyView> + Send>>) -> AnyView {
    view! { <Suspense fallback=Loading>{Suspend::new(view)}</Suspense> }.into_any()
}

fn is_passing(problem: &Problem) -> bool {
    problem.status >= 500 || problem.code == Code::RateLimited
}

fn set_if_changed<T: PartialEq + Send + Sync + 'static>(signal: RwSignal<T>, value: T) {
    if signal.try_with_untracked(|held| *held != value) == Some(true) {
        signal.set(value);
    }
}
