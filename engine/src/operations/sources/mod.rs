//! Sources: creating, changing and deleting them. `arrivals` has what providers post to them.

mod arrivals;

use crate::db::Conn;
use hookpost_model::{
    Code, ExportedSource, NewSource, Page, Paging, Permission, Problem, ProviderGuide, Result,
    Secret, Source, SourceChange, SourceId, SourceOptions, SourceRefusal, event_type, limits, text,
};
use rand::distr::{Alphanumeric, SampleString};
use serde_json::json;

pub use self::arrivals::Arrival;
pub(super) use self::arrivals::Doors;
use super::{Can, can, change::Change, limits::refuse_customer_while_suspended, nouns::Sources};
use crate::{
    db::{Lock, Row, json},
    providers::{self, Provider},
    store::{
        applications::settings_of,
        endpoints::EndpointRow,
        instance::Outdated,
        paging::{Cursor, Span},
        refusals,
        sources::{self, SourceRow, SourceSecrets, StoredSource},
    },
};

const TOKEN_CHARS: usize = 32;
/// It leaves most of a type's length to the provider.
const PREFIX_CHARS: usize = 100;
/// A secret that was mistyped and mended must not push the working one out of its overlap.
const EARLIER_SECRETS: usize = 4;

type Right = Can<can::ManageSources>;

impl Sources<'_> {
    pub fn providers(self, _: &Right) -> Vec<ProviderGuide> {
        providers::ALL
            .iter()
            .map(|provider| provider.guide())
            .collect()
    }

    pub async fn list(self, can: &Right, paging: &Paging) -> Result<Page<Source>> {
        self.record_receptions().await;
        let span = Span::of(paging)?;
        let stored = sources::page(self.db.read(), can.app(), &span).await?;
        Ok(span
            .page(stored, |stored: &StoredSource| {
                Cursor::below(stored.row.id.0)
            })
            .map(|stored| self.shown(stored)))
    }

    pub async fn get(self, can: &Right, id: SourceId) -> Result<Source> {
        self.record_receptions().await;
        Ok(self.shown(sources::find(self.db.read(), can.app(), id).await?))
    }

    /// None, for a caller who may not manage them.
    pub(super) async fn exported(self, can: &Can<can::Read>) -> Result<Vec<ExportedSource>> {
        if !can.caller().may(Permission::ManageSources) {
            return Ok(Vec::new());
        }
        let mut rows = sources::of_applications(self.db.read(), &[can.app()]).await?;
        rows.sort_by_key(|row| row.id);
        let exported = |row: SourceRow| ExportedSource {
            id: row.id,
            options: SourceOptions {
                verify_token: None,
                ..row.options()
            },
            name: row.name,
            provider: row.provider,
            type_prefix: row.type_prefix,
            active: row.active,
        };
        Ok(rows.into_iter().map(exported).collect())
    }

    /// The latest, newest first.
    pub async fn refusals(self, can: &Right, id: SourceId) -> Result<Vec<SourceRefusal>> {
        self.get(can, id).await?;
        Ok(refusals::of(self.db.read(), id).await?)
    }

    pub async fn create(self, can: &Right, new: NewSource) -> Result<Source> {
        let provider = Provider::named(&new.provider)?;
        let mut change = self.begin_edit(can).await?;
        if sources::of_applications(change.conn(), &[can.app()])
            .await?
            .len()
            >= limits::SOURCES
        {
            return Err(Problem::new(
                Code::Invalid,
                format!(
                    "There can be at most {} sources. Delete one first.",
                    limits::SOURCES
                ),
            ));
        }
        let token = Alphanumeric
            .sample_string(&mut rand::rng(), TOKEN_CHARS)
            .to_ascii_lowercase();
        let mut row = SourceRow::blank(
            SourceId(self.new_id()),
            can.app(),
            token,
            provider,
            &self.vault,
        );
        let NewSource {
            name,
            secret,
            type_prefix,
            options,
            active,
            ..
        } = new;
        let fields = SourceChange {
            name: Some(name),
            secret,
            type_prefix,
            options: Some(options.unwrap_or_default()),
            active,
        };
        self.set_fields(&mut change, &mut row, fields).await?;
        change.note("provider", provider.name);
        self.save(change, can, row, "source.created").await
    }

    pub async fn change(self, can: &Right, id: SourceId, fields: SourceChange) -> Result<Source> {
        self.record_receptions().await;
        let mut change = self.begin_edit(can).await?;
        let stored = sources::find(change.conn(), can.app(), id).await?;
        let mut row = stored.row.clone();
        if self.set_fields(&mut change, &mut row, fields).await? {
            change.note_replaced("secret");
            sources::end_refusals_in_a_row(id)
                .run(change.conn())
                .await?;
        }
        if row.type_prefix != stored.row.type_prefix {
            refuse_to_cut_off_handlers(change.conn(), &row, &stored.row.type_prefix).await?;
        }
        if row.options().verify_token != stored.row.options().verify_token {
            change.note_replaced("verify_token");
        }
        let audited = |row: &SourceRow| {
            let options = json(&hookpost_model::SourceOptions {
                verify_token: None,
                ..row.options()
            });
            json!({ "name": row.name, "type_prefix": row.type_prefix, "options": options, "active": row.active })
        };
        change.compare(&audited(&stored.row), &audited(&row));
        match change.has_notes() {
            true => self.save(change, can, row, "source.changed").await,
            false => Ok(self.shown(stored)),
        }
    }

    /// Its events stay.
    pub async fn delete(self, can: &Right, id: SourceId) -> Result<()> {
        let mut change = self.begin_change(Lock::Application(can.app())).await?;
        sources::find(change.conn(), can.app(), id).await?;
        let endpoints = EndpointRow::of_applications(change.conn(), &[can.app()]).await?;
        if let Some(endpoint) = endpoints
            .iter()
            .find(|row| row.settings().read().passthrough.contains(&id))
        {
            let detail = format!(
                "The endpoint {} passes its requests through. Take it out of that endpoint's passthrough first.",
                endpoint.id
            );
            return Err(Problem::new(Code::InUse, detail));
        }
        change.name_target(id).await?;
        sources::delete(id).run(change.conn()).await?;
        change.outdate(Outdated::Sources(can.app()));
        change
            .commit(can.caller(), "source.deleted", id, Some(can.app()))
            .await
    }

    async fn begin_edit(&self, can: &Right) -> Result<Change<'_>> {
        let mut change = self.begin_change(Lock::Application(can.app())).await?;
        refuse_customer_while_suspended(change.conn(), can.caller(), can.app()).await?;
        Ok(change)
    }

    /// Says whether the secret is another.
    async fn set_fields(
        self,
        change: &mut Change<'_>,
        row: &mut SourceRow,
        fields: SourceChange,
    ) -> Result<bool> {
        let provider = Provider::named(&row.provider)?;
        if let Some(name) = fields.name {
            row.name = text::line("name", &name)?;
        }
        if let Some(prefix) = fields.type_prefix {
            row.type_prefix = event_type::name("type_prefix", prefix.trim().trim_end_matches('.'))?;
            text::count_at_most("type_prefix", row.type_prefix.len(), PREFIX_CHARS).map_err(
                |_| {
                    Problem::invalid(
                        "type_prefix",
                        format!("Use at most {PREFIX_CHARS} characters."),
                    )
                },
            )?;
        }
        if let Some(options) = fields.options {
            row.options = json(&provider.checked_options(options)?);
        }
        row.active = fields.active.unwrap_or(row.active);
        match fields.secret {
            Some(secret) => {
                self.set_secret(change, row, provider.checked_secret(&secret)?)
                    .await
            }
            None => Ok(false),
        }
    }

    async fn set_secret(
        self,
        change: &mut Change<'_>,
        row: &mut SourceRow,
        secret: Secret,
    ) -> Result<bool> {
        // One that cannot be read is mended by a new one.
        let SourceSecrets {
            current,
            mut earlier,
        } = row.secrets(&self.vault).unwrap_or_default();
        if current.as_ref() == Some(&secret) {
            return Ok(false);
        }
        let overlap = settings_of(change.conn(), row.application_id)
            .await?
            .policy
            .rotation_overlap_seconds
            .as_duration();
        // An overlap of 0 is for a secret that has leaked, and ends every earlier one too.
        let ends_at = self.now() + overlap;
        earlier
            .iter_mut()
            .for_each(|(_, own_end)| *own_end = ends_at.min(*own_end));
        earlier.splice(..0, current.map(|replaced| (replaced, ends_at)));
        earlier.truncate(EARLIER_SECRETS);
        row.seal(
            &self.vault,
            &SourceSecrets {
                current: Some(secret),
                earlier,
            },
        );
        Ok(true)
    }

    async fn save(
        self,
        mut change: Change<'_>,
        can: &Right,
        row: SourceRow,
        action: &str,
    ) -> Result<Source> {
        let id = row.id;
        SourceRow::upsert([row]).run(change.conn()).await?;
        let stored = sources::find(change.conn(), can.app(), id).await?;
        change.outdate(Outdated::Sources(can.app()));
        change
            .commit(can.caller(), action, id, Some(can.app()))
            .await?;
        Ok(self.shown(stored))
    }

    /// So that a reader sees what this process has yet to write. A store that takes no write can still be read.
    async fn record_receptions(self) {
        self.chores.record_receptions().await.ok();
    }

    fn shown(
        self,
        StoredSource {
            row,
            last_received_at,
            refusals_in_a_row,
        }: StoredSource,
    ) -> Source {
        let secrets = row.secrets(&self.vault).unwrap_or_default();
        Source {
            id: row.id,
            application_id: row.application_id,
            url: format!("{}/in/{}", self.config.public_url, row.token),
            options: row.options(),
            name: row.name,
            provider: row.provider,
            type_prefix: row.type_prefix,
            active: row.active,
            has_secret: secrets.current.is_some(),
            previous_secret_expires_at: secrets
                .earlier
                .first()
                .map(|(_, ends_at)| *ends_at)
                .filter(|time| *time > self.now()),
            last_received_at,
            consecutive_refusals: refusals_in_a_row,
            created_at: row.id.created_at(),
        }
    }
}

/// A handler that is subscribed to the old prefix would get nothing more, and nothing would say so.
async fn refuse_to_cut_off_handlers(
    conn: Conn<'_>,
    source: &SourceRow,
    old_prefix: &str,
) -> Result<()> {
    for endpoint in EndpointRow::of_applications(conn, &[source.application_id]).await? {
        let settings = endpoint.settings().read();
        let names = |prefix: &str| {
            settings.events.iter().any(|name| {
                name.to_ascii_lowercase()
                    .starts_with(&format!("{}.", prefix.to_ascii_lowercase()))
            })
        };
        if settings.passthrough.contains(&source.id)
            && names(old_prefix)
            && !names(&source.type_prefix)
        {
            let detail = format!(
                "The endpoint {} is subscribed to the old types, and would get nothing. Add {}.* to its events first.",
                endpoint.id, source.type_prefix
            );
            return Err(Problem::invalid("type_prefix", detail));
        }
    }
    Ok(())
}
