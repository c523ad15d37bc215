use hookpost_model::{
    Attempt, Delivery, DeliveryId, Page, Paging, Permission, Result, views::DeliveryStory,
};

use crate::{
    operations::{
        Can, Engine, can,
        paging::{Cursor, Span},
    },
    request::{Facts, Stamp},
    store::attempts::AttemptRow,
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
        Ok(DeliveryStory { logged, attempts })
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
