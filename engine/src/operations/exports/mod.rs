//! Whole lists as CSV. They are read a page at a time, so a reader who stalls holds one page and no transaction.

mod table;

use bytes::Bytes;
use futures_util::{
    StreamExt,
    stream::{self, BoxStream},
};
use hookpost_model::{
    AppId, AuditFilter, Binding, DeliveryFilter, EventFilter, Page, Paging, Result, UsageFilter,
    limits,
};

use self::table::Tabular;
use super::{Caller, Can, Engine, Readable, can, nouns::Exports};
use crate::db::Lock;

pub struct Csv {
    /// Such as `deliveries-2026-03-14.csv`.
    pub file_name: String,
    /// After an error it ends, and is not whole.
    pub chunks: BoxStream<'static, Result<Bytes>>,
}

impl Exports<'_> {
    pub async fn deliveries(self, can: &Readable, filter: DeliveryFilter) -> Result<Csv> {
        let asked = (can.clone(), filter);
        self.of(can.caller(), can.only(), move |engine, paging| {
            let (can, filter) = asked.clone();
            async move {
                Ok(engine
                    .deliveries()
                    .list(&can, &filter, &paging)
                    .await?
                    .map(|logged| logged.delivery))
            }
        })
        .await
    }

    pub async fn events(self, can: &Readable, filter: EventFilter) -> Result<Csv> {
        let asked = (can.clone(), filter);
        self.of(can.caller(), can.only(), move |engine, paging| {
            let (can, filter) = asked.clone();
            async move { engine.events().list(&can, &filter, &paging).await }
        })
        .await
    }

    pub async fn usage(self, can: &Readable, filter: UsageFilter) -> Result<Csv> {
        let asked = (can.clone(), filter);
        self.of(can.caller(), can.only(), move |engine, paging| {
            let (can, filter) = asked.clone();
            async move { engine.usage().list(&can, &filter, &paging).await }
        })
        .await
    }

    pub async fn audit(self, can: Can<can::Audit>, filter: AuditFilter) -> Result<Csv> {
        let caller = can.caller().clone();
        let asked = std::sync::Arc::new((can, filter));
        self.of(&caller, None, move |engine, paging| {
            let asked = asked.clone();
            async move { engine.audit().list(&asked.0, &asked.1, &paging).await }
        })
        .await
    }

    /// The entry leaves the filter out, since that may name a subject.
    pub(super) async fn note(self, caller: &Caller, noun: &str, app: Option<AppId>) -> Result<()> {
        let change = self.begin_change(Lock::Accounts).await?;
        change
            .commit(caller, &format!("{noun}.exported"), Binding(app), app)
            .await
    }

    /// The first page is read at once, so that a bad filter is a refusal and not a broken download.
    async fn of<Row: Tabular, Reading>(
        self,
        caller: &Caller,
        app: Option<AppId>,
        read: impl Fn(Engine, Paging) -> Reading + Send + 'static,
    ) -> Result<Csv>
    where
        Reading: Future<Output = Result<Page<Row>>> + Send + 'static,
    {
        let engine = Engine::clone(&self);
        let page_at = |cursor| Paging {
            limit: Some(*limits::PAGE.end()),
            cursor,
        };
        let first = read(engine.clone(), page_at(None)).await?;
        self.note(caller, Row::NOUN, app).await?;
        let caller = caller.clone();
        let rest = stream::try_unfold(first.next_cursor, move |cursor| {
            let reading = cursor.map(|cursor| read(engine.clone(), page_at(Some(cursor))));
            let (engine, caller) = (engine.clone(), caller.clone());
            async move {
                let Some(reading) = reading else {
                    return Ok(None);
                };
                engine.keys().confirm(&caller).await?;
                let page = reading.await?;
                Ok(Some((table::rows(&page.data), page.next_cursor)))
            }
        });
        let start = [table::header::<Row>(), table::rows(&first.data)].map(Ok);
        Ok(Csv {
            file_name: format!(
                "{}-{}.csv",
                Row::NOUN,
                hookpost_model::Period::Day.name(self.now())
            ),
            chunks: stream::iter(start).chain(rest).boxed(),
        })
    }
}
