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
    Budget, CompiledTemplate, ParsedEvent,
    template::{RENDER_STEPS, RenderError},
};
use crate::sync::Turnstiles;

/// What may run where it is asked for: a fraction of a millisecond.
const QUICK_STEPS: usize = 10_000;

pub(crate) struct Offloader {
    /// Half of the cores.
    threads: Arc<Semaphore>,
    applications: Turnstiles<AppId>,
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
    pub async fn render(
        &self,
        app: AppId,
        template: Arc<CompiledTemplate>,
        event: ParsedEvent,
    ) -> Result<Bytes, RenderError> {
        self.run(app, RENDER_STEPS, move |budget| {
            template.render(&event, budget)
        })
        .await
    }

    /// Runs the job within `steps`. If a few do not suffice, it starts again on another thread,
    /// where applications take turns.
    pub async fn run<T: Send + 'static>(
        &self,
        app: AppId,
        steps: usize,
        job: impl Fn(&mut Budget) -> T + Send + 'static,
    ) -> T {
        let mut quick = Budget::of(QUICK_STEPS);
        let result = job(&mut quick);
        if !quick.is_spent() {
            return result;
        }
        drop(result);
        let turn = self.applications.pass(app).await;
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

/// The application waits as long as it has worked, so that it has half of one core at most.
fn rest(turn: OwnedMutexGuard<()>, thread: OwnedSemaphorePermit, worked: Duration) {
    drop(thread);
    tokio::spawn(async move {
        tokio::time::sleep(worked).await;
        drop(turn);
    });
}
