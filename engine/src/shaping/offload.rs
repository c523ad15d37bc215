//! Keeps costly filters and templates off the threads that serve everybody else.

use std::{
    num::NonZero,
    sync::Arc,
    time::{Duration, Instant},
};

use bytes::Bytes;
use hookpost_model::AppId;
use tokio::sync::{OwnedMutexGuard, OwnedSemaphorePermit, Semaphore};

use super::{
    Budget, CompiledTemplate, FILTER_STEPS, ParsedEvent,
    template::{RENDER_STEPS, RenderError},
};
use crate::sync::Turnstiles;

/// What may run where it is asked for: a fraction of a millisecond.
const QUICK_STEPS: usize = 10_000;

/// After this many, a run of filters lets other applications have the thread.
const STEPS_A_TURN: usize = 1_000_000;

/// Each has its own line, so that a publish never waits behind a backlog of renders.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Job {
    Filter,
    Render,
}

pub(crate) struct Offloader {
    /// Half of the cores.
    threads: Arc<Semaphore>,
    applications: Turnstiles<(AppId, Job)>,
}

impl Default for Offloader {
    fn default() -> Self {
        let cores = std::thread::available_parallelism().map_or(1, NonZero::get);
        Self {
            threads: Semaphore::new(cores.div_ceil(2)).into(),
            applications: Turnstiles::default(),
        }
    }
}

impl Offloader {
    /// `event` parses it. That takes many times its size, so none stays parsed while it waits.
    pub async fn render(
        &self,
        app: AppId,
        template: Arc<CompiledTemplate>,
        event: impl Fn() -> ParsedEvent + Send + 'static,
    ) -> Result<Bytes, RenderError> {
        let rendering = move |budget: &mut Budget| template.render(&event(), budget);
        let mut quick = Budget::of(QUICK_STEPS);
        let result = rendering(&mut quick);
        if !quick.is_spent() {
            return result;
        }
        drop(result);
        let rendering = move || rendering(&mut Budget::of(RENDER_STEPS));
        self.in_turn((app, Job::Render), rendering).await
    }

    /// Asks a filter about each item, in order. Each has a whole budget, so none decides another's
    /// answer. What a few steps do not settle moves to another thread.
    pub async fn filter_each<Item: Copy + Send + 'static, T: Send + 'static>(
        &self,
        app: AppId,
        items: &[Item],
        ask: impl Fn(Item, &mut Budget) -> T + Send + Sync + 'static,
    ) -> Vec<T> {
        self.filter_in_turns(app, items, usize::MAX, ask).await
    }

    /// The same, but it stops after one turn on the other thread, which settles one item at least.
    pub async fn filter_some<Item: Copy + Send + 'static, T: Send + 'static>(
        &self,
        app: AppId,
        items: &[Item],
        ask: impl Fn(Item, &mut Budget) -> T + Send + Sync + 'static,
    ) -> Vec<T> {
        self.filter_in_turns(app, items, 1, ask).await
    }

    async fn filter_in_turns<Item: Copy + Send + 'static, T: Send + 'static>(
        &self,
        app: AppId,
        items: &[Item],
        mut turns: usize,
        ask: impl Fn(Item, &mut Budget) -> T + Send + Sync + 'static,
    ) -> Vec<T> {
        let mut answers = Vec::with_capacity(items.len());
        let mut quick = Budget::of(QUICK_STEPS);
        for &item in items {
            let answer = ask(item, &mut quick);
            if quick.is_spent() {
                break;
            }
            answers.push(answer);
        }
        let ask = Arc::new(ask);
        while answers.len() < items.len() && turns > 0 {
            turns -= 1;
            let (left, ask) = (items[answers.len()..].to_vec(), ask.clone());
            let asking = move || ask_for_a_turn(left, &*ask);
            answers.extend(self.in_turn((app, Job::Filter), asking).await);
        }
        answers
    }

    /// Runs the job on another thread, where applications take turns.
    async fn in_turn<T: Send + 'static>(
        &self,
        line: (AppId, Job),
        job: impl FnOnce() -> T + Send + 'static,
    ) -> T {
        let turn = self.applications.pass(line).await;
        let thread = self.threads.clone().acquire_owned().await;
        let thread = thread.expect("the semaphore is never closed");
        let working = tokio::task::spawn_blocking(move || {
            let started = Instant::now();
            let result = job();
            rest(turn, thread, started.elapsed());
            result
        });
        working.await.expect("filters and templates do not panic")
    }
}

fn ask_for_a_turn<Item, T>(items: Vec<Item>, ask: &impl Fn(Item, &mut Budget) -> T) -> Vec<T> {
    let mut answers = Vec::new();
    let mut taken = 0;
    for item in items {
        let mut budget = Budget::of(FILTER_STEPS);
        answers.push(ask(item, &mut budget));
        taken += FILTER_STEPS - budget.left();
        if taken >= STEPS_A_TURN {
            break;
        }
    }
    answers
}

/// The line waits as long as it has worked, so that it has half of one core at most.
fn rest(turn: OwnedMutexGuard<()>, thread: OwnedSemaphorePermit, worked: Duration) {
    drop(thread);
    tokio::spawn(async move {
        tokio::time::sleep(worked).await;
        drop(turn);
    });
}
