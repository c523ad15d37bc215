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
        self.run((app, Job::Render), RENDER_STEPS, rendering).await
    }

    pub async fn filter<T: Send + 'static>(
        &self,
        app: AppId,
        job: impl Fn(&mut Budget) -> T + Send + 'static,
    ) -> T {
        self.run((app, Job::Filter), FILTER_STEPS, job).await
    }

    /// Runs the job within `steps`. If a few do not suffice, it starts again on another thread,
    /// where applications take turns.
    async fn run<T: Send + 'static>(
        &self,
        line: (AppId, Job),
        steps: usize,
        job: impl Fn(&mut Budget) -> T + Send + 'static,
    ) -> T {
        let mut quick = Budget::of(QUICK_STEPS);
        let result = job(&mut quick);
        if !quick.is_spent() {
            return result;
        }
        drop(result);
        let turn = self.applications.pass(line).await;
        let thread = self.threads.clone().acquire_owned().await;
        let thread = thread.expect("the semaphore is never closed");
        let working = tokio::task::spawn_blocking(move || {
            let started = Instant::now();
            let result = job(&mut Budget::of(steps));
            rest(turn, thread, started.elapsed());
            result
        });
        working.await.expect("filters and templates do not panic")
    }
}

/// The line waits as long as it has worked, so that it has half of one core at most.
fn rest(turn: OwnedMutexGuard<()>, thread: OwnedSemaphorePermit, worked: Duration) {
    drop(thread);
    tokio::spawn(async move {
        tokio::time::sleep(worked).await;
        drop(turn);
    });
}
