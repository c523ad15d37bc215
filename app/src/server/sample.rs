use std::sync::{
    Arc,
    atomic::{AtomicBool, Ordering::Relaxed},
};

/// The switch of the receiver that `serve --dev` runs.
#[derive(Clone)]
pub struct SampleReceiver {
    pub(crate) url: String,
    down: Arc<AtomicBool>,
}

impl SampleReceiver {
    pub fn at(url: String) -> Self {
        Self {
            url,
            down: Arc::default(),
        }
    }

    pub fn is_down(&self) -> bool {
        self.down.load(Relaxed)
    }

    pub(crate) fn set_down(&self, down: bool) {
        self.down.store(down, Relaxed);
    }
}
