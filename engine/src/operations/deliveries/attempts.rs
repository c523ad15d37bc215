use hookpost_model::{
    Attempt, Delivery, DeliveryId, Page, Paging, Permission, Problem, Result, limits,
    views::DeliveryStory,
};

use crate::{
    operations::{Can, Readable, access::Caller, can, nouns::Deliveries},
    request::{self, Facts},
    store::{
        applications,
        attempts::{StoredAttempt, lists},
        paging::{Cursor, Span},
        payloads,
        templates::TemplateVersion,
    },
};

impl StoredAttempt {
    /// A signature is as good as the secret for five minutes, so only those who could rotate it see one.
    fn shown(self, delivery: &Delivery, caller: &Caller) -> sqlx::Result<Attempt> {
        let (sent, response_headers) = (self.sent()?, self.response_headers()?);
        let sees_requests = caller.sees_payloads()
            && !matches!(caller.standing(), hookpost_model::Standing::Portal { .. });
        let sent = sent.map(|sent| {
            if sees_requests {
                sent
            } else {
                sent.without_providers_values()
            }
        });
        let (row, with_signatures) = (
            self.row,
            caller.may(Permission::Manage) && caller.sees_payloads(),
        );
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
            attempt: row.number,
            test,
        };
        Ok(Attempt {
            number: row.number,
            trigger: row.triggered_by,
            started_at: row.started_at,
            duration_ms: row.duration_ms,
            url: row.url,
            request_headers: sent
                .map(|sent| sent.headers(&facts, with_signatures))
                .unwrap_or_default(),
            response_code: row.response_code,
            response_headers: if caller.sees_payloads() {
                response_headers
            } else {
                Default::default()
            },
            response_body: row
                .response_body
                .filter(|_| caller.sees_payloads())
                .map(|body| String::from_utf8_lossy(&body).into_owned()),
            error: row.error,
            error_detail: row.error_detail,
        })
    }
}

impl Deliveries<'_> {
    pub async fn attempts(
        self,
        can: &Readable,
        id: DeliveryId,
        paging: &Paging,
    ) -> Result<Page<Attempt>> {
        self.attempts_of(can, &self.get(can, id).await?, paging)
            .await
    }

    pub async fn story(self, can: &Can<can::Read>, id: DeliveryId) -> Result<DeliveryStory> {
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
    pub async fn body(self, can: &Can<can::Read>, delivery: &Delivery) -> Result<String> {
        let body = self.events().body(can, delivery.event_id).await?;
        let endpoint = self.endpoints().get(can, delivery.webhook_id).await?;
        if !endpoint.passthrough.is_empty()
            && let Some(payload) = payloads::of(self.db.read(), [delivery.event_id])
                .await?
                .remove(&delivery.event_id)
            && let Some((source, kept, data)) = payload.as_received(delivery.event_id)
            && endpoint.passthrough.contains(&source)
        {
            return Ok(kept.shown(source, &data).body);
        }
        if !endpoint.bare_body {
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
        self,
        can: &Can<can::Read>,
        id: DeliveryId,
        number: i64,
    ) -> Result<String> {
        let delivery = super::find(self.db.read(), can.app(), id).await?.delivery;
        self.note_reading(can.caller(), can.app(), delivery.event_id)
            .await?;
        let versions = self.templates_used(id, number).await?;
        let version = versions.into_iter().find(|(used_by, _)| *used_by == number);
        let (_, version) = version.ok_or_else(|| Problem::not_found("attempt with a template"))?;
        let template = TemplateVersion::find(self.db.read(), version).await?;
        let template = template.ok_or_else(|| Problem::not_found("template"))?;
        let payload = payloads::of(self.db.read(), [delivery.event_id])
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
    async fn templates_used(self, id: DeliveryId, from: i64) -> sqlx::Result<Vec<(i64, i64)>> {
        let attempts = lists::from_number(self.db.read(), id, from, *limits::PAGE.end()).await?;
        let version_in = |attempt: StoredAttempt| {
            let (version, _) = attempt.sent().ok()??.stamp().template.clone()?;
            Some((attempt.row.number, version))
        };
        Ok(attempts.into_iter().filter_map(version_in).collect())
    }

    async fn attempts_of(
        self,
        can: &Readable,
        delivery: &Delivery,
        paging: &Paging,
    ) -> Result<Page<Attempt>> {
        let span = Span::of(paging)?;
        let stored = lists::page(self.db.read(), delivery.id, &span).await?;
        let shown = stored
            .into_iter()
            .map(|attempt| attempt.shown(delivery, can.caller()));
        let attempts = shown.collect::<sqlx::Result<_>>()?;
        Ok(span.page(attempts, |attempt: &Attempt| Cursor::below(attempt.number)))
    }
}
