//! The filters that events and deliveries share.

use std::collections::BTreeSet;

use hookpost_model::{DeliveryId, EventFilter, EventId, Result, text};

use crate::{
    db::{Db, Dialect, Query},
    store::{events::has_subject, reach::Reach},
};

/// What a reader of the log may see.
pub(crate) struct Sight {
    pub reach: Reach,
    pub is_a_customer: bool,
    pub sees_payloads: bool,
}

/// They are checked, and apply to `events e`.
pub(crate) struct EventSearch {
    reach: Reach,
    sees_payloads: bool,
    dialect: Dialect,
    pub event_type: Option<String>,
    pub subject: Option<String>,
    ignores_case: bool,
    source: Option<hookpost_model::SourceId>,
    /// The event that `q` named, by its own id or by a delivery's.
    pub event: Option<EventId>,
    pub delivery: Option<DeliveryId>,
    pub text: Option<String>,
}

impl EventSearch {
    pub async fn new(db: &Db, sight: &Sight, filter: &EventFilter) -> Result<EventSearch> {
        let q = filter.q.as_deref().map(str::trim).filter(|q| !q.is_empty());
        let delivery = q.and_then(|q| q.parse::<DeliveryId>().ok());
        let named = match (delivery, q.and_then(|q| q.parse::<EventId>().ok())) {
            (Some(id), _) => Some(sql!("SELECT event_id FROM deliveries t WHERE id = $1", id)),
            (_, Some(id)) => Some(sql!("SELECT id FROM events t WHERE id = $1", id)),
            _ => None,
        };
        let event = match named {
            Some(select) => sight
                .reach
                .confine(select, "t.application_id + 0")
                .column(db.read())
                .await?
                .pop(),
            None => None,
        };
        let event_type = text::optional_line("type", filter.event_type.as_deref())?;
        Ok(EventSearch {
            reach: sight.reach.clone(),
            sees_payloads: sight.sees_payloads,
            dialect: db.dialect(),
            event_type: event_type.map(|name| name.to_lowercase()),
            subject: text::optional_line("subject", filter.subject.as_deref())?,
            event,
            ignores_case: filter.ignore_case,
            source: filter.source_id,
            delivery: delivery.filter(|_| event.is_some()),
            text: q.filter(|_| event.is_none()).map(String::from),
        })
    }

    pub fn is_empty(&self) -> bool {
        self.event_type.is_none()
            && self.subject.is_none()
            && self.event.is_none()
            && self.text.is_none()
            && self.source.is_none()
    }

    /// Whether it may pass over rows that its index yields.
    pub fn is_partial(&self) -> bool {
        self.text.is_some() || self.event_type.is_some() || self.source.is_some()
    }

    /// `events e`, by way of the index that serves this search.
    pub fn table(&self) -> String {
        match self.subject.is_some() && self.event.is_none() {
            true => format!("events e {}", self.dialect.through("events_by_subject")),
            false => "events e".into(),
        }
    }

    /// The event's id, as that index has it.
    pub fn key(&self) -> String {
        let is_listed_by_owner = self.reach.only().is_some() || self.subject.is_some();
        match is_listed_by_owner && self.event.is_none() {
            true => self.dialect.list_key("e.id"),
            false => "e.id".into(),
        }
    }

    /// Selects all that the index yields, up to where further conditions go.
    pub fn indexed(&self, columns: &str) -> Query {
        let select = sql!(format!("SELECT {columns} FROM {} WHERE TRUE", self.table()));
        self.of_subject(self.confine(select))
            .and("e.id = ?", self.event)
    }

    fn of_subject(&self, query: Query) -> Query {
        let condition = match self.ignores_case {
            true => self.dialect.equals_in_any_case("e.subject", "?"),
            false => has_subject(self.dialect, "?"),
        };
        query.and(&condition, self.subject.as_ref())
    }

    pub fn confine(&self, query: Query) -> Query {
        // One event is found by its id, and no other index may tempt the planner.
        let column = match self.event {
            Some(_) => "e.application_id + 0",
            None => "e.application_id",
        };
        self.reach.confine(query, column)
    }

    pub fn apply(&self, query: Query) -> Query {
        let mut query = match self
            .event_type
            .as_deref()
            .and_then(|pattern| pattern.strip_suffix('*'))
        {
            Some(start) => query.with(
                &format!("AND substr(lower(e.event_type), 1, {}) = ?", start.len()),
                start,
            ),
            None => query.and("lower(e.event_type) = ?", self.event_type.as_ref()),
        };
        if let Some(text) = &self.text {
            // No subject holds a control character, and PostgreSQL's text cannot hold them all.
            let in_subject = (!text.contains(char::is_control)).then_some(text);
            query = query.with(
                &format!("AND ({}", self.dialect.contains("e.subject")),
                in_subject,
            );
            // Of the envelope, which is not stored, this is the part that people search for.
            query = query.with(
                &format!("OR {}", self.dialect.contains("e.event_type")),
                in_subject,
            );
            for spelling in spellings(text).into_iter().filter(|_| self.sees_payloads) {
                query = query.with(
                    &format!("OR {}", self.dialect.contains("e.body")),
                    spelling.into_bytes(),
                );
            }
            query = query.then(")");
        }
        self.of_subject(query)
            .and("e.source_id = ?", self.source)
            .and("e.id = ?", self.event)
    }
}

/// Which characters a JSON writer gives as `\u`.
#[derive(Clone, Copy)]
enum Escaping {
    None,
    BeyondAscii,
    /// As Go does.
    Markup,
    /// As .NET does.
    Both,
}

impl Escaping {
    fn applies_to(self, character: char) -> bool {
        match self {
            Self::None => false,
            Self::BeyondAscii => !character.is_ascii(),
            Self::Markup => "<>&".contains(character),
            Self::Both => !character.is_ascii() || "<>&'+".contains(character),
        }
    }
}

/// The text as it is, and as the usual JSON writers put it inside a string. Plain text has only one.
fn spellings(text: &str) -> BTreeSet<String> {
    let quoted = serde_json::Value::from(text).to_string();
    let inside = &quoted[1..quoted.len() - 1];
    let mut spellings = BTreeSet::from([text.to_owned()]);
    for escaping in [
        Escaping::None,
        Escaping::BeyondAscii,
        Escaping::Markup,
        Escaping::Both,
    ] {
        for is_upper_case in [false, true] {
            let escaped = escape(inside, escaping, is_upper_case);
            spellings.insert(escaped.replace('/', "\\/"));
            spellings.insert(escaped);
        }
    }
    spellings
}

fn escape(text: &str, escaping: Escaping, is_upper_case: bool) -> String {
    let mut escaped = String::new();
    for character in text.chars() {
        if !escaping.applies_to(character) {
            escaped.push(character);
            continue;
        }
        for unit in character.encode_utf16(&mut [0; 2]) {
            escaped += &if is_upper_case {
                format!("\\u{unit:04X}")
            } else {
                format!("\\u{unit:04x}")
            };
        }
    }
    escaped
}
