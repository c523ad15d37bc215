//! Finding whatever a support ticket names.

use std::collections::BTreeSet;

use hookpost_model::{
    AppId, Code, Endpoint, EndpointFilter, Event, EventFilter, Page, Paging, Result, text,
    views::{Found, Hit, Thing},
};

use super::Engine;
use crate::{
    operations::Readable,
    store::{applications, events},
};

const HITS_OF_A_KIND: i64 = 8;

impl Engine {
    /// An id, part of a name or client id, an event's whole subject or alias, or part of a URL or description.
    pub async fn find(&self, can: &Readable, wanted: &str) -> Result<Found> {
        let Some(wanted) = text::optional_line("q", Some(wanted))? else {
            return Ok(Found::default());
        };
        if let Some(thing) = self.thing_with_id(can, &wanted).await? {
            return self.with_owners(vec![thing], false).await;
        }
        let few = Paging::first(HITS_OF_A_KIND);
        let by_subject = EventFilter {
            subject: Some(wanted.clone()),
            ignore_case: true,
            ..EventFilter::default()
        };

        let mut pages = vec![
            self.events()
                .list(can, &by_subject, &few)
                .await?
                .map(Thing::Event),
        ];
        pages.push(
            self.events_with_alias(can, &wanted)
                .await?
                .map(Thing::Event),
        );
        if can.only().is_none() {
            let can = self.permit(can.caller(), None).await?;
            pages.push(
                self.applications()
                    .list(&can, Some(&wanted), &few)
                    .await?
                    .map(Thing::Application),
            );
        }
        pages.push(
            self.first_endpoints_with(can, &wanted)
                .await?
                .map(|endpoint| Thing::Endpoint(endpoint.into())),
        );
        let has_more = pages.iter().any(|page| page.next_cursor.is_some());
        let things = pages.into_iter().flat_map(|page: Page<Thing>| page.data);
        // An event may have the text as its subject and as its alias.
        let mut seen = BTreeSet::new();
        let things =
            things.filter(|thing| !matches!(thing, Thing::Event(event) if !seen.insert(event.id)));
        self.with_owners(things.collect(), has_more).await
    }

    async fn events_with_alias(&self, can: &Readable, alias: &str) -> Result<Page<Event>> {
        let found = events::with_alias(
            self.db.read(),
            can.reach(),
            alias,
            can.caller().is_a_customer(),
            HITS_OF_A_KIND + 1,
        )
        .await?;
        Ok(Page::cut(found, HITS_OF_A_KIND, |event: &Event| {
            event.id.to_string()
        }))
    }

    /// A page may be empty and yet not the last.
    async fn first_endpoints_with(&self, can: &Readable, text: &str) -> Result<Page<Endpoint>> {
        let filter = EndpointFilter {
            q: Some(text.into()),
            health: None,
        };
        let mut paging = Paging::first(HITS_OF_A_KIND);
        loop {
            let page = self.endpoints().list(can, &filter, &paging).await?;
            if !page.data.is_empty() || page.next_cursor.is_none() {
                return Ok(page);
            }
            paging.cursor = page.next_cursor;
        }
    }

    async fn thing_with_id(&self, can: &Readable, text: &str) -> Result<Option<Thing>> {
        let found = if let Ok(id) = text.parse() {
            return Ok(self
                .events()
                .among(can, &[id])
                .await?
                .pop()
                .map(Thing::Event));
        } else if let Ok(id) = text.parse() {
            self.deliveries().get(can, id).await.map(Thing::Delivery)
        } else if let Ok(id) = text.parse() {
            self.endpoints()
                .get(can, id)
                .await
                .map(|endpoint| Thing::Endpoint(endpoint.into()))
        } else {
            return Ok(None);
        };
        match found {
            Err(problem) if problem.code == Code::NotFound => Ok(None),
            found => found.map(Some),
        }
    }

    async fn with_owners(&self, things: Vec<Thing>, has_more: bool) -> Result<Found> {
        let names =
            applications::names_of(self.db.read(), things.iter().map(owner).collect()).await?;
        let hit = |thing| {
            let application_id = owner(&thing);
            Some(Hit {
                application_id,
                application_name: names.get(&application_id)?.clone(),
                thing,
            })
        };
        Ok(Found {
            hits: things.into_iter().filter_map(hit).collect(),
            has_more,
        })
    }
}

fn owner(thing: &Thing) -> AppId {
    match thing {
        Thing::Application(application) => application.id,
        Thing::Endpoint(endpoint) => endpoint.application_id,
        Thing::Event(event) => event.application_id,
        Thing::Delivery(delivery) => delivery.application_id,
    }
}
