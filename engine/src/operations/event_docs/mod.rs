//! The public page of event types.

mod fields;

use hookpost_model::{Code, EventDocs, EventType, Policy, Problem, Result};

use super::Engine;
use crate::store::instance;

impl Engine {
    /// It needs no caller, and so gives nothing unless the public docs are on.
    pub async fn event_docs(&self) -> Result<EventDocs> {
        if !self.brand().await?.public_docs {
            return Err(Problem::new(
                Code::NotFound,
                "There is no page at this address.",
            ));
        }
        let select = sql!("SELECT * FROM event_types WHERE NOT internal ORDER BY lower_name");
        let listed: Vec<EventType> = select.all(self.db.read()).await?;
        let with_fields = |entry| {
            let fields = fields::of(&entry);
            (entry, fields)
        };
        let policy = Policy::default().with(&instance::overrides(self.db.read()).await?)?;
        Ok(EventDocs {
            event_types: listed.into_iter().map(with_fields).collect(),
            policy: Policy {
                alert_link: String::new(),
                ..policy
            },
        })
    }
}
