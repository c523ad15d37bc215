//! Turning a portion of the outbox's rows into events, in their order.

use std::{
    collections::{BTreeSet, HashMap},
    time::{Duration, Instant},
};

use hookpost_model::{AppId, NewEvent, Problem, Result, client_id};

use super::table::OutboxRow;
use crate::{
    chores::Chores,
    db::Batch,
    dispatch::{Publish, PublishError},
};

/// Many refused rows take many rounds. What is settled by then is committed, and the rest read again.
const PATIENCE: Duration = Duration::from_secs(2);

/// What has become of a portion's rows. The others are read again.
#[derive(Default)]
pub(super) struct Results {
    pub published: Vec<i64>,
    pub refused: Vec<(i64, Problem)>,
}

struct Entry {
    row: i64,
    app: AppId,
    event: NewEvent,
}

impl Chores {
    /// It fails only for what is no row's fault.
    pub(super) async fn publish_rows(&self, rows: Vec<OutboxRow>) -> Result<Results> {
        let mut results = Results::default();
        let apps = self.applications_named_in(&rows).await?;
        let mut entries = Vec::new();
        for row in rows {
            let id = row.id;
            match entry_of(row, &apps) {
                Ok(entry) => entries.push(entry),
                Err(problem) => results.refused.push((id, problem)),
            }
        }
        self.publish_in_parts(&entries, &mut results).await?;
        Ok(results)
    }

    /// A batch is all or none, so one that is refused is halved until the refused row stands alone.
    async fn publish_in_parts(&self, entries: &[Entry], results: &mut Results) -> Result<()> {
        let started = Instant::now();
        let mut parts = split_at_reused_keys(entries);
        parts.reverse();
        while let Some(part) = parts.pop() {
            let has_results = !results.published.is_empty() || !results.refused.is_empty();
            if has_results && started.elapsed() > PATIENCE {
                break;
            }
            match (self.publish_part(part).await, part) {
                (Ok(()), _) => results.published.extend(part.iter().map(|entry| entry.row)),
                (Err(PublishError::Problem(problem)), _) if problem.status >= 500 => {
                    return Err(problem);
                }
                (Err(refusal), [only]) => {
                    let problem = Problem {
                        field: None,
                        ..refusal.into()
                    };
                    results.refused.push((only.row, problem));
                }
                (Err(_), _) => {
                    let (first, second) = part.split_at(part.len() / 2);
                    parts.extend([second, first]);
                }
            }
        }
        Ok(())
    }

    async fn publish_part(&self, part: &[Entry]) -> Result<(), PublishError> {
        let owners = part.iter().map(|entry| entry.app).collect();
        let events = part.iter().map(|entry| entry.event.clone()).collect();
        let mut span = self.process.config.traces.of_publish(None);
        let mut publish = Publish::across(owners, events);
        publish.trace = span.onward();
        let stored = self.dispatcher.publish(publish).await;
        let stored = stored.inspect_err(|_| span.fail("refused"))?;
        span.end_publish(Ok(&stored));
        Ok(())
    }

    async fn applications_named_in(&self, rows: &[OutboxRow]) -> Result<HashMap<String, AppId>> {
        let db = &self.process.db;
        let names = BTreeSet::from_iter(rows.iter().map(|row| row.application.trim()));
        let among = |column| {
            format!(
                "SELECT client_id, id FROM applications WHERE {}",
                db.dialect().in_batch(column)
            )
        };
        let client_ids = Batch::of_ids(names.iter().filter_map(|name| client_id(name).ok()));
        let mut found: Vec<(String, AppId)> =
            client_ids.all(&among("client_id"), db.read()).await?;
        let ids = Batch::of_ids(names.iter().filter_map(|name| name.parse::<AppId>().ok()));
        let by_id: Vec<(String, AppId)> = ids.all(&among("id"), db.read()).await?;
        found.extend(by_id.into_iter().map(|(_, id)| (id.to_string(), id)));
        Ok(found.into_iter().collect())
    }
}

/// A round compares a key only with what is stored, so a key that comes again with other content
/// must come in a later one.
fn split_at_reused_keys(entries: &[Entry]) -> Vec<&[Entry]> {
    let mut parts = Vec::new();
    let mut start = 0;
    let mut firsts = HashMap::new();
    for (place, Entry { app, event, .. }) in entries.iter().enumerate() {
        let key = (app, &event.idempotency_key);
        let content = (
            &event.event_type,
            &event.subject,
            &event.channels,
            &event.data,
        );
        if *firsts.entry(key).or_insert(content) != content {
            parts.push(&entries[start..place]);
            start = place;
            firsts = HashMap::from([(key, content)]);
        }
    }
    parts.push(&entries[start..]);
    parts.retain(|part| !part.is_empty());
    parts
}

fn entry_of(row: OutboxRow, by_name: &HashMap<String, AppId>) -> Result<Entry> {
    let name = row.application.trim();
    let name = name
        .parse::<AppId>()
        .map_or(name.into(), |id| id.to_string());
    let app = match by_name.get(&name).copied() {
        Some(AppId::SYSTEM) => Err("The system application carries alerts. It takes no events."),
        Some(app) => Ok(app),
        None => Err("No application has this id or client id. Client ids are case-sensitive."),
    };
    let app = app.map_err(|detail| Problem::invalid("application", detail))?;
    Ok(Entry {
        row: row.id,
        app,
        event: row.event()?,
    })
}
