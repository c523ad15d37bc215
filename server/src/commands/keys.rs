use super::{
    client::every_row,
    output::{Columns, Format},
};
use anyhow::Result;
use clap::{Args, Subcommand};
use hookpost_model::{KeyId, KeyScope, NewKey, Number};

use super::administer;
use crate::settings::StoreSettings;

const COLUMNS: Columns = &[
    ("ID", "id"),
    ("SCOPE", "scope"),
    ("APPLICATION", "application"),
    ("HINT", "hint"),
    ("LAST USED", "last_used_at"),
    ("EXPIRES", "expires_at"),
    ("NAME", "name"),
];

/// Create, list or revoke API keys
#[derive(Args)]
#[command(
    after_help = "Example:\n  export HOOKPOST_API_KEY=$(hookpost keys create --scope publish)"
)]
pub struct Keys {
    #[command(subcommand)]
    action: Action,
    #[command(flatten)]
    store: StoreSettings,
}

#[derive(Subcommand)]
enum Action {
    /// Print a new key, which is never shown again
    #[command(
        after_help = "Example:\n  hookpost keys create --scope manage --application acme --name Acme"
    )]
    Create {
        /// publish, read, manage, provision, metrics, audit or admin
        #[arg(long)]
        scope: KeyScope,
        /// An id or client id, or * for all. For publish, read and manage keys [default: default]
        #[arg(long)]
        application: Option<String>,
        /// What the console calls it
        #[arg(long, default_value = "Made on the command line")]
        name: String,
        /// Requests a second, for each process
        #[arg(long)]
        rate_limit: Option<f64>,
    },
    /// List keys, without their secrets
    #[command(after_help = "Example:\n  hookpost keys list --json")]
    List(Format),
    /// Make a key stop working, at once
    #[command(after_help = "Example:\n  hookpost keys revoke key_3820c4k9p00f2")]
    Revoke {
        /// As `hookpost keys list` shows it
        id: KeyId,
    },
}

impl Keys {
    pub async fn run(self) -> Result<()> {
        let creates = matches!(self.action, Action::Create { .. });
        administer(self.store.config()?, creates, async |engine, can| {
            match self.action {
                Action::Create {
                    scope,
                    application,
                    name,
                    rate_limit,
                } => {
                    let application =
                        application.or_else(|| scope.can_be_bound().then(|| "default".into()));
                    let made = engine
                        .keys()
                        .create(
                            can,
                            NewKey {
                                name,
                                scope,
                                application,
                                expires_at: None,
                                rate_limit: rate_limit.map(Number),
                            },
                        )
                        .await?;
                    eprintln!("Created {}.", made.key.id);
                    println!("{}", made.secret.expose());
                }
                Action::List(format) => {
                    let mut table = format.table(COLUMNS);
                    table.print(
                        &every_row(async |paging| Ok(engine.keys().list(can, &paging).await?))
                            .await?,
                    )?;
                    table.finish();
                }
                Action::Revoke { id } => {
                    engine.keys().revoke(can, id).await?;
                    eprintln!("Revoked {id}.");
                }
            }
            Ok(())
        })
        .await
    }
}
