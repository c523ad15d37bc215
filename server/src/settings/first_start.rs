//! What lets a server be deployed with no person and no shell.

use anyhow::{Context, Result, bail, ensure};
use clap::Args;
use hookpost_engine::{Caller, Config, Engine};
use hookpost_model::{KEY_PREFIX, Secret, WaysIn, limits, text};

use super::{read, read_secret};
use crate::profile::Profile;

const LEAST_KEY_CHARS: usize = 32;

#[derive(Args)]
#[command(next_help_heading = "First start")]
pub struct FirstStartSettings {
    /// hpk_ and at least 32 more characters: an admin key for as long as it is set
    #[arg(
        long,
        env = "HOOKPOST_ADMIN_KEY",
        hide_env_values = true,
        value_name = "KEY"
    )]
    admin_key: Option<Secret>,
    /// Creates the owner, if there is no user
    #[arg(long, env = "HOOKPOST_OWNER_EMAIL", value_name = "ADDRESS")]
    owner_email: Option<String>,
    /// That owner's password. With OpenID Connect it may be left out
    #[arg(
        long,
        env = "HOOKPOST_OWNER_PASSWORD",
        hide_env_values = true,
        value_name = "PASSWORD"
    )]
    owner_password: Option<Secret>,
    /// A file as `hookpost apply` takes. The fields of the policy that it names are set at each start, and locked
    #[arg(long, env = "HOOKPOST_POLICY_FILE", value_name = "FILE")]
    policy_file: Option<String>,
}

/// Checked before the store is opened.
pub struct FirstStart {
    owner: Option<(String, Option<Secret>)>,
    profile: Option<Profile>,
}

impl FirstStartSettings {
    pub fn admin_key(&self) -> Result<Option<Secret>> {
        read_secret("ADMIN_KEY", &self.admin_key, admin_key)
    }

    pub fn checked(&self, ways_in: WaysIn) -> Result<FirstStart> {
        let address = |given: &str| text::email("email", given).map_err(|problem| problem.detail);
        let email = read("OWNER_EMAIL", self.owner_email.as_deref(), address)?;
        let owner = match (
            email,
            read_secret("OWNER_PASSWORD", &self.owner_password, password)?,
        ) {
            (Some(email), password) if password.is_some() || ways_in.has_provider() => {
                Some((email, password))
            }
            (None, None) => None,
            _ => bail!("set both HOOKPOST_OWNER_EMAIL and HOOKPOST_OWNER_PASSWORD, or neither"),
        };
        let profile =
            |path: &str| Profile::read(path.as_ref()).map_err(|error| format!("{error:#}"));
        Ok(FirstStart {
            owner,
            profile: read("POLICY_FILE", self.policy_file.as_deref(), profile)?,
        })
    }
}

impl FirstStart {
    pub fn lock_policy_in(&self, config: &mut Config) {
        config.policy_file = self
            .profile
            .as_ref()
            .and_then(|profile| profile.policy.clone())
            .unwrap_or_default();
    }

    /// Brings the store into line with this start's settings.
    pub async fn apply(self, engine: &Engine) -> Result<()> {
        let can = engine.permit(&Caller::command(), None).await?;
        if let Some((email, password)) = self.owner {
            let creating = engine.users().create_first_owner(&can, &email, password);
            creating.await.context("cannot create the owner")?;
        }
        engine.sessions().end_password_sessions(&can).await?;
        engine.policy().apply_file(&can).await?;
        let profile = self.profile.unwrap_or_default();
        for (name, entry) in profile.event_types.into_iter().flatten() {
            engine.catalogue().put(&can, &name, entry).await?;
        }
        if let Some(branding) = profile.branding {
            engine.branding().change(&can, branding).await?;
        }
        for note in profile.notes {
            tracing::warn!("HOOKPOST_POLICY_FILE: {note}");
        }
        Ok(())
    }
}

fn admin_key(key: &str) -> Result<Secret> {
    let is_strong = key
        .strip_prefix(KEY_PREFIX)
        .is_some_and(|rest| rest.len() >= LEAST_KEY_CHARS);
    ensure!(
        is_strong && key.bytes().all(|byte| byte.is_ascii_graphic()),
        "use hpk_ and at least {LEAST_KEY_CHARS} more ASCII characters, such as hpk_$(openssl rand -hex 20)"
    );
    Ok(key.into())
}

fn password(password: &str) -> Result<Secret> {
    let lengths = limits::PASSWORD_CHARS;
    ensure!(
        lengths.contains(&password.chars().count()),
        "use {} to {} characters",
        lengths.start(),
        lengths.end()
    );
    Ok(password.into())
}
