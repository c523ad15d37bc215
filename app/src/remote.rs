//! Data from the server: in the page when it arrives, and read again while it is on screen.

use std::{pin::Pin, sync::Arc};

use leptos::task::spawn_local;
use serde::{Serialize, de::DeserializeOwned};

use crate::{console::Tab, prelude::*};

#[derive(Clone, Copy, PartialEq)]
pub enum Refresh {
    Never,
    AfterChanges,
    EverySecond,
}

pub trait Data: Clone + PartialEq + Serialize + DeserializeOwned + Send + Sync + 'static {}

impl<T: Clone + PartialEq + Serialize + DeserializeOwned + Send + Sync + 'static> Data for T {}

type Reading<T> = Pin<Box<dyn Future<Output = Outcome<T>> + Send>>;

/// Only the first reading is a `Resource`. Later ones set a signal, so a screen is built once and keeps its focus,
/// its typing and its dialogs.
pub struct Remote<T: Data> {
    first: Resource<Outcome<T>>,
    value: RwSignal<Option<T>>,
    problem: RwSignal<Option<Problem>>,
    tab: Tab,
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
        let read: Arc<dyn Fn(bool) -> Reading<T> + Send + Sync> = Arc::new(move |is_first| Box::pin(read(is_first)));
        let read = StoredValue::new(read);
        let first = Resource::new(|| (), move |()| untrack(|| read.get_value()(true)));
        let remote = Self { first, value: RwSignal::new(None), problem: RwSignal::new(None), tab: Tab::get() };

        // Numbered, so that a slow answer never replaces a newer one, and a slow server is not asked again and again.
        let (asked, answered) = (StoredValue::new(0), StoredValue::new(0));
        let next = move || read.get_value()(remote.value.with_untracked(Option::is_none));
        let ask = move |reading: Reading<T>| {
            asked.update_value(|asked| *asked += 1);
            let number = asked.get_value();
            spawn_local(async move {
                let outcome = reading.await;
                if asked.try_get_value() == Some(number) {
                    answered.set_value(number);
                    remote.accept(outcome);
                }
            });
        };
        if refresh != Refresh::Never {
            Effect::new(move |ran_before: Option<()>| {
                remote.tab.changed.track();
                let reading = next();
                ran_before.map(|()| ask(reading)).unwrap_or_default()
            });
        }
        if refresh == Refresh::EverySecond {
            browser::every_second(move || {
                let may_mend = remote.problem.with_untracked(|problem| problem.as_ref().is_none_or(is_passing));
                if may_mend && asked.get_value() == answered.get_value() {
                    ask(untrack(next));
                }
            });
        }
        remote
    }

    pub fn with<U>(self, look: impl FnOnce(&T) -> U) -> Option<U> {
        self.value.with(|value| value.as_ref().map(look))
    }

    fn accept(self, outcome: Outcome<T>) {
        // What is on screen stays there while the server is away.
        let is_offline = outcome.as_ref().is_err_and(|Failure(problem)| is_passing(problem))
            && self.value.with_untracked(Option::is_some);
        set_if_changed(self.tab.offline, is_offline);
        set_if_changed(self.problem, outcome.as_ref().err().filter(|_| !is_offline).map(|failure| failure.0.clone()));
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
        self.view_or(screen, |problem| view! { <ErrorState problem /> }.into_any())
    }

    pub fn view_or(
        self,
        screen: impl Fn(Memo<T>) -> AnyView + Send + Sync + 'static,
        failed: fn(Problem) -> AnyView,
    ) -> AnyView {
        let screen: Box<dyn Fn(Memo<T>) -> AnyView + Send + Sync> = Box::new(screen);
        let (console, has_value) = (use_context::<Console>(), Memo::new(move |_| self.value.with(Option::is_some)));
        let value = Memo::new(move |_| self.value.get().expect("no screen is built before there is a value"));
        let shown = move || match self.problem.get() {
            Some(problem) => failed(problem),
            None if has_value.get() => untrack(|| screen(value)),
            None => ().into_any(),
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
    problem.status >= 500
}

pub fn set_if_changed<T: PartialEq + Send + Sync + 'static>(signal: RwSignal<T>, value: T) {
    if signal.try_with_untracked(|held| *held != value) == Some(true) {
        signal.set(value);
    }
}
