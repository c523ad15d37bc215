//! The readers of the feed that are waiting on this process, and how they are woken.

use std::{collections::HashMap, sync::Mutex};

use hookpost_model::{AppId, Code, EventId, Problem, Result, limits};
use tokio::sync::watch;
use tokio_util::sync::CancellationToken;

use crate::sync::lock;

/// Each holds one of the server's connections, and publishers must still find one.
const READERS_OF_A_PROCESS: usize = 1500;

#[derive(Default)]
pub(crate) struct Readers {
    seated: Mutex<Seated>,
    dismissed: CancellationToken,
}

#[derive(Default)]
struct Seated {
    rooms: HashMap<AppId, Room>,
    count: usize,
}

/// The readers of one application.
struct Room {
    count: usize,
    newest: watch::Sender<EventId>,
}

/// One reader's place. It hears of every event that is announced while it exists.
pub(crate) struct Seat<'a> {
    readers: &'a Readers,
    app: AppId,
    newest: watch::Receiver<EventId>,
    heard: EventId,
}

impl Readers {
    pub fn seat(&self, app: AppId) -> Result<Seat<'_>> {
        let refuse = |detail: String| Err(Problem::new(Code::RateLimited, detail));
        let mut seated = lock(&self.seated);
        if seated.count >= READERS_OF_A_PROCESS {
            return refuse(
                "Too many readers are waiting on this server. Read without wait.".into(),
            );
        }
        let room = seated.rooms.entry(app).or_insert_with(|| Room {
            count: 0,
            newest: watch::Sender::new(EventId(0)),
        });
        if room.count >= limits::WAITING_READERS {
            return refuse(format!(
                "{} readers of this application are waiting already. Read without wait, or use fewer.",
                room.count
            ));
        }
        room.count += 1;
        let newest = room.newest.subscribe();
        seated.count += 1;
        Ok(Seat {
            readers: self,
            app,
            newest,
            heard: EventId(0),
        })
    }

    pub fn awaited_applications(&self) -> Vec<AppId> {
        lock(&self.seated).rooms.keys().copied().collect()
    }

    /// Tells of events that are committed.
    pub fn announce(&self, events: impl IntoIterator<Item = (AppId, EventId)>) {
        let seated = lock(&self.seated);
        for (app, event) in events {
            let Some(room) = seated.rooms.get(&app) else {
                continue;
            };
            if event > *room.newest.borrow() {
                room.newest.send_replace(event);
            }
        }
    }

    /// Ends every wait, now and from now on.
    pub fn dismiss(&self) {
        self.dismissed.cancel();
    }

    pub async fn dismissed(&self) {
        self.dismissed.cancelled().await;
    }
}

impl Seat<'_> {
    /// Waits for news of a later event. No news is given twice, since its event may have been erased.
    pub async fn news_after(&mut self, position: EventId) {
        let known = self.heard.max(position);
        if let Ok(newest) = self.newest.wait_for(|newest| *newest > known).await {
            self.heard = *newest;
        }
    }
}

impl Drop for Seat<'_> {
    fn drop(&mut self) {
        let mut seated = lock(&self.readers.seated);
        seated.count -= 1;
        if let Some(room) = seated.rooms.get_mut(&self.app) {
            room.count -= 1;
            if room.count == 0 {
                seated.rooms.remove(&self.app);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_full_process_seats_nobody_until_a_reader_leaves() {
        let readers = Readers::default();
        let seat = |app: usize| readers.seat(AppId(app as i64));
        let mut seats = Vec::from_iter((0..READERS_OF_A_PROCESS).map(|app| seat(app).unwrap()));
        assert_eq!(seat(0).err().unwrap().code, Code::RateLimited);
        seats.pop();
        assert!(seat(0).is_ok());
        seats.clear();
        assert!(readers.awaited_applications().is_empty());
    }
}
