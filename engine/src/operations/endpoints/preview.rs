//! Trying a filter and a template on an event, without storing or sending anything.

use std::sync::Arc;

use hookpost_model::{
    AppId, EventId, MINUTE, NewEvent, NewPreview, Preview, Problem, Result, event_type, limits,
};
use serde_json::json;

use crate::{
    db::Lock,
    dispatch::plain_test,
    operations::{Can, can, catalogue::entry_for, nouns::Endpoints},
    shaping::{Budget, CompiledTemplate, Filter},
    store::{applications, payloads, payloads::Payload, throttle::Throttle},
};

struct Sample {
    id: EventId,
    payload: Payload,
    test: bool,
}

impl Endpoints<'_> {
    pub async fn preview(self, can: &Can<can::Manage>, new: NewPreview) -> Result<Preview> {
        let app = can.app();
        can.caller().require_payloads()?;
        self.count_preview(app).await?;
        let filter = new.filter.as_ref().map(Filter::checked).transpose()?;
        let template = new
            .template
            .as_ref()
            .map(CompiledTemplate::checked)
            .transpose()?;
        let Sample { id, payload, test } = match new.event_id {
            Some(_) if new.event_type.is_some() || new.data.is_some() || new.subject.is_some() => {
                return Err(Problem::invalid(
                    "event_id",
                    "Give either event_id, or type and data.",
                ));
            }
            Some(id) => self.stored_sample(can, id).await?,
            None => self.made_up_sample(can, new).await?,
        };

        let mut preview = Preview {
            matches: true,
            body: None,
            error: None,
        };
        if let Some(filter) = filter {
            let event = payload.for_filters(id);
            let matching = move |(), budget: &mut Budget| filter.matches(&event, budget);
            let verdict = self.offloader.filter_each(app, &[()], matching).await.pop();
            preview.matches = verdict == Some(Ok(true));
            if verdict.is_some_and(|verdict| verdict.is_err()) {
                let error = "The filter needs too many steps for this event, so its delivery would be abandoned.";
                preview.error = Some(error.into());
                return Ok(preview);
            }
        }
        if let Some(template) = template {
            let client_id = applications::find(self.db.read(), app).await?.client_id;
            let event = payload.for_templates(id, &client_id, test);
            match self.offloader.render(app, Arc::new(template), event).await {
                Ok(body) => preview.body = Some(String::from_utf8_lossy(&body).into()),
                Err(error) => preview.error = Some(error.with_excerpt()),
            }
        }
        Ok(preview)
    }

    async fn count_preview(self, app: AppId) -> Result<()> {
        let throttle = Throttle::new(format!("preview {app}"), limits::PREVIEWS_A_MINUTE, MINUTE);
        throttle.check(self.db.read(), self.now()).await?;
        let mut tx = self.db.write(Lock::Application(app)).await?;
        throttle.spend(tx.conn(), self.now()).await?;
        Ok(tx.commit().await?)
    }

    async fn stored_sample(self, can: &Can<can::Manage>, id: EventId) -> Result<Sample> {
        let row =
            payloads::seen(self.db.read(), can.app(), id, can.caller().is_a_customer()).await?;
        self.note_reading(can.caller(), can.app(), id).await?;
        Ok(Sample {
            id,
            test: row.test,
            payload: row.into(),
        })
    }

    /// Without data, it takes the catalogue's example.
    async fn made_up_sample(self, can: &Can<can::Manage>, new: NewPreview) -> Result<Sample> {
        let name = new
            .event_type
            .ok_or_else(|| Problem::invalid("type", "Give either event_id, or type and data."))?;
        let test = new.data.is_none() && name.eq_ignore_ascii_case(event_type::TEST);
        let event = if test {
            plain_test(&applications::settings_of(self.db.read(), can.app()).await?)
        } else {
            let mut event = NewEvent {
                subject: new.subject,
                ..NewEvent::new(name, new.data.clone().unwrap_or_else(|| json!({}).into()))
            }
            .checked()?;
            if new.data.is_none() {
                let entry = entry_for(self.db.read(), can, &event.event_type).await?;
                event.data = entry.and_then(|entry| entry.example).unwrap_or(event.data);
            }
            event
        };
        let payload = Payload {
            event_type: event.event_type.into(),
            subject: event.subject.map(Arc::from),
            occurred_at: self.now(),
            body: event.data.as_str().to_owned().into(),
            trace: None,
            origin: None,
            is_erased: false,
        };
        Ok(Sample {
            id: EventId(self.new_id()),
            payload,
            test,
        })
    }
}
