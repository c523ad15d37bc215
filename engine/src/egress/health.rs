//! Whether this process's own way out works.

use std::sync::Mutex;

use hookpost_model::EgressFault;

use crate::sync::lock;

#[derive(Default)]
pub(super) struct WayOut(Mutex<Option<EgressFault>>);

impl WayOut {
    pub fn fault(&self) -> Option<EgressFault> {
        *lock(&self.0)
    }

    pub fn note_fault(&self, fault: EgressFault) {
        if lock(&self.0).replace(fault) != Some(fault) {
            tracing::error!(
                %fault,
                "{} One request a second is tried until one gets through",
                fault.explanation()
            );
        }
    }

    pub fn note_passage(&self) {
        if let Some(fault) = lock(&self.0).take() {
            tracing::info!(%fault, "a request got through, so sending resumes at full speed");
        }
    }
}
