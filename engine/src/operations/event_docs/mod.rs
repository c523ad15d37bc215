//! The public pages of event types.

mod fields;

use crate::{markdown::prose, operations::catalogue::document_of};
use bytes::Bytes;
use hookpost_model::{Prose, limits};
use std::{collections::HashMap, sync::Arc};

use hookpost_model::{Code, EventDocs, EventType, FieldDoc, Policy, Problem, Result};
use tokio::sync::Mutex;

use crate::{
    operations::nouns::Catalogue,
    store::{catalogue, instance},
};

const TYPES_A_PAGE: i64 = 50;

type Entries = Vec<(EventType, Prose, Vec<FieldDoc>)>;

/// Anybody may ask for them, so each page is built once for each version of the catalogue, however
/// many ask at once.
#[derive(Default)]
pub(super) struct Pages {
    built: Mutex<Option<Built>>,
    document: Mutex<Option<(Edition, Bytes)>>,
}

/// All that the OpenAPI document depends on.
#[derive(PartialEq)]
struct Edition {
    catalogue_version: i64,
    title: String,
    has_envelope: bool,
}

struct Built {
    catalogue_version: i64,
    page_count: i64,
    pages: HashMap<i64, Arc<Entries>>,
}

impl Catalogue<'_> {
    /// It needs no caller, and so gives nothing unless the public docs are on. Pages count from 1.
    pub async fn public_docs(self, page: i64) -> Result<EventDocs> {
        if !self.branding().brand().await?.public_docs {
            return Err(no_such_page());
        }
        let (entries, pages) = self.docs_page(page).await?;
        let policy = Policy::default().with(&instance::overrides(self.db.read()).await?)?;
        Ok(EventDocs {
            event_types: entries.to_vec(),
            page,
            pages,
            policy: Policy {
                alert_link: String::new(),
                ..policy
            },
        })
    }

    /// The same, as an OpenAPI document.
    pub async fn public_document(self) -> Result<Bytes> {
        let brand = self.branding().brand().await?;
        if !brand.public_docs {
            return Err(no_such_page());
        }
        let edition = Edition {
            catalogue_version: instance::catalogue_version(self.db.read()).await?,
            title: brand.name.map_or("Webhook events".into(), |name| {
                format!("{name}: webhook events")
            }),
            has_envelope: Policy::default()
                .with(&instance::overrides(self.db.read()).await?)?
                .envelope,
        };
        let mut kept = self.event_docs.document.lock().await;
        if let Some((_, document)) = kept.as_ref().filter(|(built, _)| *built == edition) {
            return Ok(document.clone());
        }
        let entries = catalogue::public_entries(self.db.read(), 0, limits::EVENT_TYPES).await?;
        let document = Bytes::from(document_of(&entries, &edition.title, edition.has_envelope));
        *kept = Some((edition, document.clone()));
        Ok(document)
    }

    /// With the number of pages.
    async fn docs_page(self, page: i64) -> Result<(Arc<Entries>, i64)> {
        // Read first, so that a change during the building outdates what is built.
        let catalogue_version = instance::catalogue_version(self.db.read()).await?;
        let mut kept = self.event_docs.built.lock().await;
        kept.take_if(|built| built.catalogue_version < catalogue_version);
        let built = match &mut *kept {
            Some(built) => built,
            None => {
                let count = catalogue::count(self.db.read(), true).await?;
                kept.insert(Built {
                    catalogue_version,
                    page_count: ((count + TYPES_A_PAGE - 1) / TYPES_A_PAGE).max(1),
                    pages: HashMap::new(),
                })
            }
        };
        if !(1..=built.page_count).contains(&page) {
            return Err(no_such_page());
        }
        if let Some(entries) = built.pages.get(&page) {
            return Ok((entries.clone(), built.page_count));
        }
        let listed =
            catalogue::public_entries(self.db.read(), (page - 1) * TYPES_A_PAGE, TYPES_A_PAGE)
                .await?;
        let with_fields = |entry: EventType| {
            let (description, fields) = (prose(&entry.description), fields::of(&entry));
            (entry, description, fields)
        };
        let entries = Arc::new(Vec::from_iter(listed.into_iter().map(with_fields)));
        built.pages.insert(page, entries.clone());
        Ok((entries, built.page_count))
    }
}

fn no_such_page() -> Problem {
    Problem::new(Code::NotFound, "There is no page at this address.")
}
