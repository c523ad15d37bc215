//! Splitting a round's work where a part of it cannot go through.

use super::{Committed, Round};
use crate::{
    db::{Trouble, trouble_of},
    dispatch::work::Work,
};

/// Ids that collide this often in a row are not the cause.
const COLLISIONS: usize = 3;

/// What has become of a part of the work.
pub(in crate::dispatch) enum Ending {
    Committed(Box<Committed>),
    /// It was split off, and has yet to be tried.
    Untried,
    /// Another process holds its locks, and it did not wait.
    PassedOver,
    /// It waited for them in vain.
    HeldUp(sqlx::Error),
    /// It is one thing, which the database will not take.
    Refused(sqlx::Error),
    Outage(sqlx::Error),
}

impl Round {
    /// Work that the database refuses for its data is run again in halves, until the one thing that
    /// it refuses stands alone. It ends with the first commit, whose callers should not wait for the rest.
    pub async fn run_in_parts(self, mut work: Work) -> Vec<(Work, Ending)> {
        let mut endings = Vec::new();
        if self.passes_over_locked {
            match self.process.db.locked_among(&work.applications()).await {
                Ok(locked) => endings.push((
                    work.take_of(|app| locked.contains(&app)),
                    Ending::PassedOver,
                )),
                Err(error) => return vec![(work, Ending::Outage(error))],
            }
        }
        let mut parts = Vec::from_iter((!work.is_empty()).then_some(work));
        let mut collisions = 0;
        while let Some(mut work) = parts.pop() {
            let error = match self.run(&mut work).await {
                Ok(committed) => {
                    endings.push((work, Ending::Committed(committed.into())));
                    endings.extend(parts.drain(..).map(|part| (part, Ending::Untried)));
                    continue;
                }
                Err(error) => error,
            };
            match trouble_of(&error) {
                Trouble::Contention => endings.push((work, Ending::HeldUp(error))),
                Trouble::Collision if collisions < COLLISIONS => {
                    collisions += 1;
                    parts.push(work);
                }
                Trouble::Collision | Trouble::Data if work.len() > 1 => {
                    parts.extend([work.split_off_half(), work])
                }
                Trouble::Collision | Trouble::Data => endings.push((work, Ending::Refused(error))),
                Trouble::Outage => {
                    parts.drain(..).for_each(|undone| work.put_back(undone));
                    endings.push((work, Ending::Outage(error)));
                }
            }
        }
        endings
    }
}
