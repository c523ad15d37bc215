use hookpost_model::{
    Attempt, Delivery, DeliveryId, Page, Paging, Permission, Problem, Result, limits,
    views::DeliveryStory,
};

use crate::{
    operations::{
        Can, Engine, can,
        paging::{Cursor, Span},
    },
    request::{self, Facts, Stamp},
    store::{applications, attempts::AttemptRow, events, templates::TemplateVersion},
};

impl AttemptRow {
    /// A signature is as good as the secret for five minutes, so only those who could rotate it see one.
    fn shown(self, delivery: &Delivery, with_signatures: bool) -> serde_json::Result<Attempt> {
        let Delivery {
            id,
            event_id,
            ref event_type,
            test,
            ..
        } = *delivery;
        let facts = Facts {
            event: event_id,
            event_type,
            delivery: id,
            attempt: self.number,
            test,
        };
        let stamp: Option<Stamp> = self
            .stamp
            .as_deref()
            .map(serde_json::from_str)
            .transpose()?;
        Ok(Attempt {
            number: self.number,
            trigger: self.triggered_by,
            started_at: self.started_at,
            duration_ms: self.duration_ms,
            url: self.url,
            request_headers: stamp
                .map(|stamp| stamp.shown(&facts, with_signatures))
                .unwrap_or_default(),
            response_code: self.response_code,
            response_headers: serde_json::from_str(
                self.response_headers.as_deref().unwrap_or("{}"),
            )?,
            response_body: self
                .response_body
                .map(|body| String::from_utf8_lossy(&body).into_owned()),
            error: self.error,
            error_detail: self.error_detail,
        })
    }
}

impl Engine {
    pub async fn attempts(
        &self,
        can: &Can<can::Read>,
        id: DeliveryId,
        paging: &Paging,
    ) -> Result<Page<Attempt>> {
        self.attempts_of(can, &self.delivery(can, id).await?, paging)
            .await
    }

    pub async fn delivery_story(
        &self,
        can: &Can<can::Read>,
        id: DeliveryId,
    ) -> Result<DeliveryStory> {
        let logged = super::find(self.db.read(), can.app(), id).await?;
        let attempts = self
            .attempts_of(can, &logged.delivery, &Paging::default())
            .await?
            .data;
        let oldest = attempts.last().map_or(0, |attempt| attempt.number);
        let versions = self.templates_used(id, oldest).await?;
        let templated = versions.into_iter().map(|(number, _)| number).collect();
        Ok(DeliveryStory {
            logged,
            attempts,
            templated,
        })
    }

    /// What its endpoint gets, unless that has a template.
    pub async fn delivery_body(&self, can: &Can<can::Read>, delivery: &Delivery) -> Result<String> {
        let body = self.event_body(can, delivery.event_id).await?;
        if !self.endpoint(can, delivery.webhook_id).await?.bare_body {
            return Ok(body);
        }
        Ok(String::from_utf8_lossy(request::without_envelope(
            delivery.event_id,
            body.as_bytes(),
        ))
        .into())
    }

    /// What a template made the body of an attempt, rendered again by the version that it used.
    pub async fn sent_body(
        &self,
        can: &Can<can::Read>,
        id: DeliveryId,
        number: i64,
    ) -> Result<String> {
        let delivery = super::find(self.db.read(), can.app(), id).await?.delivery;
        let versions = self.templates_used(id, number).await?;
        let version = versions.into_iter().find(|(used_by, _)| *used_by == number);
        let (_, version) = version.ok_or_else(|| Problem::not_found("attempt with a template"))?;
        let template = TemplateVersion::find(self.db.read(), version).await?;
        let template = template.ok_or_else(|| Problem::not_found("template"))?;
        let payload = events::payloads(self.db.read(), [delivery.event_id])
            .await?
            .remove(&delivery.event_id);
        let payload = payload.filter(|payload| !payload.is_erased);
        let payload = payload.ok_or_else(|| Problem::not_found("event"))?;

        let client_id = applications::find(self.db.read(), can.app())
            .await?
            .client_id;
        let event = payload.for_templates(delivery.event_id, &client_id, delivery.test);
        let rendered = template.render(&self.offloader, can.app(), event).await;
        let (body, _) = rendered.map_err(|why| Problem::invalid("template", why))?;
        Ok(String::from_utf8_lossy(&body).into())
    }

    /// From this attempt on: each that had a template, and the version of that.
    async fn templates_used(&self, id: DeliveryId, from: i64) -> sqlx::Result<Vec<(i64, i64)>> {
        let select = "SELECT number, stamp FROM attempts WHERE delivery_id = $1 AND number >= $2 AND stamp IS NOT NULL
            ORDER BY number LIMIT $3";
        let stamps: Vec<(i64, String)> = sql!(select, id, from, *limits::PAGE.end())
            .all(self.db.read())
            .await?;
        let version_in = |(number, stamp): (i64, String)| {
            let (version, _) = serde_json::from_str::<Stamp>(&stamp).ok()?.template?;
            Some((number, version))
        };
        Ok(stamps.into_iter().filter_map(version_in).collect())
    }

    async fn attempts_of(
        &self,
        can: &Can<can::Read>,
        delivery: &Delivery,
        paging: &Paging,
    ) -> Result<Page<Attempt>> {
        let span = Span::of(paging)?;
        let select = span.select(
            sql!("SELECT * FROM attempts WHERE delivery_id = $1", delivery.id),
            "number",
        );
        let stored: Vec<AttemptRow> = select.all(self.db.read()).await?;
        let shown = stored
            .into_iter()
            .map(|attempt| attempt.shown(delivery, can.caller().may(Permission::Manage)));
        let attempts = shown
            .collect::<Result<_, _>>()
            .map_err(sqlx::Error::decode)?;
        Ok(span.page(attempts, |attempt: &Attempt| Cursor::below(attempt.number)))
    }
}
