//! API keys.

use hookpost_model::{
    AppId, Binding, Code, KEY_PREFIX, Key, KeyId, KeyScope, KeyWithSecret, MINUTE, NewKey, Number,
    Page, Paging, Problem, Result, Secret, Standing, limits, text,
};

use super::{Caller, Can, KeyPace, can, digest};
use crate::{
    db::Lock,
    operations::nouns::Keys,
    signing,
    store::{instance::Outdated, keys, keys::KeyRow, paging::Span},
};

impl Keys<'_> {
    /// Authenticates a request, and counts it against its key's rate limit.
    pub async fn admit(self, secret: &Secret) -> Result<Caller> {
        let caller = self.authenticate(secret).await?;
        self.key_paces.count_request(caller.pace, self.now())?;
        Ok(caller)
    }

    pub async fn authenticate(self, secret: &Secret) -> Result<Caller> {
        // Digests are compared, so the time that takes tells nothing of the key.
        let admin_key = self
            .admin_key_digest()
            .filter(|known| *known == digest(secret));
        if admin_key.is_some() {
            return Ok(Caller {
                admin_key,
                name: "HOOKPOST_ADMIN_KEY".into(),
                ..Caller::command()
            });
        }
        let now = self.now();
        let found = keys::with_digest(self.db.read(), digest(secret)).await?;
        let refuse = |detail| Problem::new(Code::Unauthenticated, detail);
        let key =
            found.ok_or_else(|| refuse("This key is unknown or was revoked. Make a new one."))?;
        if key.expires_at.is_some_and(|expires_at| expires_at <= now) {
            return Err(refuse("This key has expired. Make a new one."));
        }
        if key.last_used_at < Some(now - MINUTE) {
            self.chores.note_key_use(key.id, now);
        }
        let Key {
            id,
            name,
            scope,
            application: Binding(bound_to),
            expires_at,
            rate_limit,
            ..
        } = key;
        Ok(Caller {
            key: Some(id),
            bound_to,
            expires_at,
            pace: rate_limit.map(|rate| KeyPace { key: id, rate }),
            ..Caller::new(Standing::Key(scope), name)
        })
    }

    pub(super) fn admin_key_digest(self) -> Option<Vec<u8>> {
        self.config.admin_key.as_ref().map(digest)
    }

    /// For a request that has waited: its key may have been revoked since, or have expired.
    pub(in crate::operations) async fn confirm(self, caller: &Caller) -> Result<()> {
        if let Some(token) = &caller.session {
            let current = match caller.standing {
                Standing::Portal { .. } => self.portal().authenticate(token).await?,
                _ => self.sessions().authenticate(token).await?,
            };
            if (
                current.standing,
                &current.applications,
                current.sees_payloads,
            ) != (caller.standing, &caller.applications, caller.sees_payloads)
            {
                return Err(Problem::forbidden(
                    "Your access has changed meanwhile. Ask for it again.",
                ));
            }
        }
        let Some(key) = caller.key else {
            return Ok(());
        };
        let is_live = keys::is_live(self.db.read(), key, self.now()).await?;
        let detail = "This key was revoked or has expired. Make a new one.";
        is_live
            .then_some(())
            .ok_or_else(|| Problem::new(Code::Unauthenticated, detail))
    }

    pub async fn create(self, can: &Can<can::Administer>, new: NewKey) -> Result<KeyWithSecret> {
        let name = text::line("name", &new.name)?;
        if new
            .expires_at
            .is_some_and(|expires_at| expires_at <= self.now())
        {
            return Err(Problem::invalid(
                "expires_at",
                "This time has passed. Use a later one, or none.",
            ));
        }
        if let Some(Number(rate)) = new.rate_limit {
            text::within("rate_limit", rate, limits::RATE)?;
        }
        let app = self
            .binding(new.scope, new.application.as_deref().map(str::trim))
            .await?;
        let id = KeyId(self.new_id());
        let secret = signing::random_token(KEY_PREFIX);
        let hint = secret.expose()[secret.expose().len() - 4..].to_owned();

        let mut change = self.begin_change(Lock::Accounts).await?;
        let row = KeyRow {
            id,
            digest: digest(&secret),
            name,
            scope: new.scope,
            application_id: app,
            hint,
            expires_at: new.expires_at,
            rate_limit: new.rate_limit,
        };
        let key = keys::insert(change.conn(), row).await?;
        change.note("scope", new.scope);
        change.note("expires_at", new.expires_at);
        change.note("rate_limit", new.rate_limit);
        change.commit(can.caller(), "key.created", id, app).await?;
        Ok(KeyWithSecret { key, secret })
    }

    async fn binding(self, scope: KeyScope, application: Option<&str>) -> Result<Option<AppId>> {
        let refuse = |detail: String| Err(Problem::invalid("application", detail));
        match (application, scope.can_be_bound()) {
            (Some("*"), _) | (None, false) => Ok(None),
            (Some(_), false) => refuse(format!(
                "A key with the scope {scope} is never bound. Leave this out."
            )),
            (None, true) => refuse("Name the key's application, or \"*\" for all of them.".into()),
            (Some(name), true) => match self
                .applications()
                .existing(name)
                .await
                .map_err(|no| no.at("application"))?
            {
                AppId::SYSTEM => Err(Problem::forbidden(
                    "The system application takes no bound keys.",
                )
                .at("application")),
                app => Ok(Some(app)),
            },
        }
    }

    pub async fn list(self, _: &Can<can::Administer>, paging: &Paging) -> Result<Page<Key>> {
        Ok(keys::page(self.db.read(), Span::of(paging)?).await?)
    }

    /// Also ends the portal links and sign-ins that the key made.
    pub async fn revoke(self, can: &Can<can::Administer>, id: KeyId) -> Result<()> {
        let mut change = self.begin_change(Lock::Accounts).await?;
        change.name_target(id).await?;
        let (app, scope) = keys::delete(change.conn(), id)
            .await?
            .ok_or_else(|| Problem::not_found("key"))?;
        change.note("scope", scope);
        change.outdate(Outdated::Keys);
        change.commit(can.caller(), "key.revoked", id, app).await
    }
}
