use std::{pin::Pin, sync::Arc};

use icondata_core::Icon as IconData;
use leptos::task::spawn_local;

use crate::{console::Tab, prelude::*};

const COPIED_SHOWN_FOR: std::time::Duration = std::time::Duration::from_secs(2);

pub(super) type Work = Pin<Box<dyn Future<Output = Outcome>>>;

/// What a button does.
#[derive(Clone)]
pub struct Task(Arc<dyn Fn() -> Work + Send + Sync>);

impl<F: AsyncFn() -> Outcome + Send + Sync + 'static> From<F> for Task {
    fn from(task: F) -> Self {
        let task = Arc::new(task);
        Self(Arc::new(move || {
            let task = task.clone();
            Box::pin(async move { task().await })
        }))
    }
}

impl Task {
    pub(super) fn start(&self) -> Work {
        self.0()
    }
}

/// Runs one piece of work at a time, and has the screen read again after it.
pub(super) fn run_once(
    tab: Tab,
    busy: RwSignal<bool>,
    work: Work,
    then: impl FnOnce(Outcome) + 'static,
) {
    if busy.get_untracked() {
        return;
    }
    busy.set(true);
    spawn_local(async move {
        let outcome = work.await;
        busy.try_set(false);
        tab.changed.notify();
        then(outcome);
    });
}

/// A button that changes something. It says so if that fails.
#[component]
pub fn Button(
    #[prop(into)] run: Task,
    #[prop(optional)] class: &'static str,
    #[prop(optional)] icon: Option<IconData>,
    children: Children,
) -> impl IntoView {
    let tab = Tab::get();
    let busy = RwSignal::new(false);
    let report = move |outcome: Outcome| {
        if let Err(Failure(problem)) = outcome {
            tab.announce(Tone::Bad, problem.detail);
        }
    };
    let press = Box::new(move || run_once(tab, busy, run.start(), report));
    button(class, icon, busy.into(), press, children)
}

/// A button that only opens or closes something on screen.
#[component]
pub fn Toggle(
    flag: RwSignal<bool>,
    #[prop(optional)] class: &'static str,
    #[prop(optional)] icon: Option<IconData>,
    children: Children,
) -> impl IntoView {
    button(
        class,
        icon,
        false.into(),
        Box::new(move || flag.update(|flag| *flag = !*flag)),
        children,
    )
}

/// A busy button is not disabled, since that would drop the keyboard's focus.
fn button(
    class: &str,
    icon: Option<IconData>,
    busy: Signal<bool>,
    press: Box<dyn Fn()>,
    children: Children,
) -> AnyView {
    let hydrated = Tab::get().hydrated;
    view! {
        <button
            type="button"
            class=format!("button {class}")
            disabled=move || !hydrated.get()
            aria-busy=move || busy.get().then_some("true")
            on:click=move |click| {
                if !browser::is_repeated(&click) {
                    press();
                }
            }
        >
            {icon.map(|icon| view! { <Icon icon /> })}
            {children()}
        </button>
    }
    .into_any()
}

#[component]
pub fn CopyButton(
    #[prop(into)] text: Signal<String>,
    what: &'static str,
    #[prop(optional)] labelled: bool,
) -> impl IntoView {
    let tab = Tab::get();
    let copied = RwSignal::new(false);
    let copy = move || {
        let text = text.get_untracked();
        spawn_local(async move {
            if browser::copy(&text).await {
                copied.try_set(true);
                set_timeout(
                    move || {
                        copied.try_set(false);
                    },
                    COPIED_SHOWN_FOR,
                );
            } else {
                tab.announce(
                    Tone::Bad,
                    "The browser refused. Select the text, and copy it by hand.",
                );
            }
        });
    };
    let content = move || {
        let (icon, verb) = if copied.get() {
            (icons::LuCheck, "Copied")
        } else {
            (icons::LuCopy, "Copy")
        };
        view! {
            <Icon icon />
            <span class=(!labelled)
                .then_some("sr-only")>{verb}<span class="sr-only">" "{what}</span></span>
        }
    };
    button(
        if labelled {
            "relative"
        } else {
            "quiet relative"
        },
        None,
        false.into(),
        Box::new(copy),
        Box::new(move || content.into_any()),
    )
}
