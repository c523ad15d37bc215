//! Copying event types and applications. Each thing is one transaction, so it may be stopped at any time.

use hookpost_engine::Imported;
use hookpost_model::{Code, Paging};
use std::collections::HashSet;

use anyhow::{Context, Result};
use hookpost_engine::{Can, Engine, can, check_entry};
use hookpost_model::{
    AppId, Application, ApplicationChange, NewApplication, Problem, limits, text,
};

use super::{Report, Source, source::Identified};
use crate::svix::{ApplicationIn, EventTypeFields, if_found};

const NO_SUCH_API: &str = "the server has no API under /api/v1. Is --from right?";

pub const DELETED_THERE: &str = "its deletion there. It still exists here.";

pub struct Importer<'a> {
    pub engine: &'a Engine,
    pub can: &'a Can<can::Administer>,
    pub source: Source,
    pub is_dry_run: bool,
    pub report: Report,
    /// Event types, in lower case, of which there are several that differ only in case.
    pub lookalikes: HashSet<String>,
}

/// Where an application's endpoints go.
pub struct Home {
    pub their_id: String,
    /// None in a dry run, for one that is new.
    pub our_id: Option<AppId>,
}

impl Importer<'_> {
    pub async fn copy_everything(&mut self) -> Result<()> {
        let whole = [("with_content", "true"), ("include_archived", "true")];
        let types = self
            .source
            .list::<EventTypeFields>(&["event-type"], &whole)
            .await?;
        let mut seen = HashSet::new();
        for fields in types.context(NO_SUCH_API)? {
            self.report.event_types.listed += 1;
            let name = format!("Event type {}", fields.name);
            if let Some(twin) = seen.replace(fields.name.to_ascii_lowercase()) {
                self.report.note(
                    &name,
                    "left out. Another differs from it only in letter case.",
                );
                self.lookalikes.insert(twin);
                continue;
            }
            let copied = self.copy_event_type(&name, fields).await;
            self.unless_refused(&name, copied)?;
        }
        let listed = self
            .source
            .list::<Identified<ApplicationIn>>(&["app"], &[])
            .await?
            .context(NO_SUCH_API)?;
        self.report_applications_gone(&listed).await?;
        for app in listed {
            self.report.applications.listed += 1;
            let label = app.fields.name.clone();
            let name = format!("Application {} ({label})", app.id);
            let copied = self.copy_application(&name, app).await;
            if let Some(home) = self.unless_refused(&name, copied)? {
                self.copy_endpoints(&home, &label).await?;
            }
        }
        Ok(())
    }

    async fn report_applications_gone(
        &mut self,
        listed: &[Identified<ApplicationIn>],
    ) -> Result<()> {
        let there = HashSet::<_>::from_iter(listed.iter().map(|app| &app.id));
        let can = self.engine.permit(self.can.caller(), None).await?;
        let mut paging = Paging::first(*limits::PAGE.end());
        loop {
            let page = self.engine.applications().list(&can, None, &paging).await?;
            for app in &page.data {
                if let Some(id) = app.imported_id.as_ref().filter(|id| !there.contains(id)) {
                    self.report
                        .note(&format!("Application {id} ({})", app.name), DELETED_THERE);
                }
            }
            paging.cursor = page.next_cursor;
            if paging.cursor.is_none() {
                return Ok(());
            }
        }
    }

    pub async fn refuse_deleted(&self, thing: Imported<'_>) -> Result<(), Problem> {
        match self.engine.was_deleted(self.can, thing).await? {
            true => Err(Problem::new(Code::NotFound, "It was deleted here.")),
            false => Ok(()),
        }
    }

    /// A refusal goes into the report. A fault of the store ends the import.
    pub fn unless_refused<T>(
        &mut self,
        name: &str,
        outcome: Result<T, Problem>,
    ) -> Result<Option<T>> {
        match outcome {
            Err(problem) if problem.status < 500 => {
                self.report.note(name, format!("left out. {problem}"));
                Ok(None)
            }
            outcome => Ok(Some(outcome?)),
        }
    }

    async fn copy_event_type(
        &mut self,
        name: &str,
        fields: EventTypeFields,
    ) -> Result<(), Problem> {
        let type_name = fields.name.clone();
        let reader = self.engine.permit(self.can.caller(), None).await?;
        if self
            .engine
            .catalogue()
            .record(&reader, &type_name)
            .await?
            .is_some()
        {
            self.report.event_types.known += 1;
            return Ok(());
        }
        self.refuse_deleted(Imported::EventType(&type_name)).await?;
        let (mut entry, annotations) = fields.into_entry(None)?;
        if let Err(problem) = text::description("description", &entry.description) {
            self.report.note(name, problem);
            entry.description = on_one_line(&entry.description, limits::DESCRIPTION_CHARS);
        }
        if let Err(problem) = check_entry(&type_name, entry.clone())
            && problem.field.as_deref() == Some("schema")
        {
            self.report
                .note(name, format!("has no schema. {}", problem.detail));
            entry.schema = None;
        }
        check_entry(&type_name, entry.clone())?;
        if !self.is_dry_run {
            self.engine
                .catalogue()
                .put_annotated(self.can, &type_name, entry, Some(annotations))
                .await?;
        }
        self.report.event_types.copied += 1;
        Ok(())
    }

    async fn copy_application(
        &mut self,
        name: &str,
        app: Identified<ApplicationIn>,
    ) -> Result<Home, Problem> {
        let Identified {
            id: their_id,
            fields,
        } = app;
        self.refuse_deleted(Imported::Application(&their_id))
            .await?;
        let mut new = NewApplication {
            imported_id: Some(their_id.clone()),
            ..fields.into_new()?
        };
        let known = match self.application_named(Some(&their_id)).await? {
            Some(known) => Some(known),
            None => self.namesake_of(name, &new).await?,
        };
        if let Some(known) = known {
            self.report.applications.known += 1;
            return Ok(Home {
                their_id,
                our_id: Some(known.id),
            });
        }
        if let Err(problem) = text::line("name", &new.name) {
            self.report.note(name, problem);
            new.name = on_one_line(&format!("{their_id} {}", new.name), limits::NAME_CHARS);
        }
        let can = self.engine.permit(self.can.caller(), None).await?;
        let our_id = match self.is_dry_run {
            true => self
                .engine
                .applications()
                .rehearse(&can, new)
                .map(|_| None)?,
            false => Some(self.engine.applications().create(&can, new).await?.id),
        };
        self.report.applications.copied += 1;
        Ok(Home { their_id, our_id })
    }

    /// A product that has switched over makes an application by its uid if it finds none. That is the same customer.
    async fn namesake_of(
        &mut self,
        name: &str,
        new: &NewApplication,
    ) -> Result<Option<Application>, Problem> {
        let Some(namesake) = self.application_named(new.alias.as_deref()).await? else {
            return Ok(None);
        };
        let was_made_that_way = namesake.by_compatible_api && namesake.imported_id.is_none();
        if !was_made_that_way || namesake.alias != new.alias {
            return Err(Problem::invalid(
                "uid",
                format!(
                    "{} has it as one of its names. Change it, and import again.",
                    namesake.id
                ),
            ));
        }
        if !self.is_dry_run {
            let change = ApplicationChange {
                imported_id: new.imported_id.clone(),
                ..ApplicationChange::default()
            };
            self.engine
                .applications()
                .change(self.can, &namesake.id.to_string(), change)
                .await?;
        }
        self.report.note(
            name,
            format!(
                "its name and metadata. {} has its uid, and gets its id and endpoints.",
                namesake.id
            ),
        );
        Ok(Some(namesake))
    }

    async fn application_named(&self, name: Option<&str>) -> Result<Option<Application>, Problem> {
        let can = self.engine.permit(self.can.caller(), None).await?;
        if_found(
            self.engine
                .applications()
                .named(&can, name.unwrap_or_default())
                .await,
        )
    }
}

fn on_one_line(text: &str, most_chars: usize) -> String {
    text::excerpt(&text.replace(char::is_control, " "), most_chars - 1)
}
