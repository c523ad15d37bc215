use super::{
    client::every_row,
    output::{Columns, Format},
};
use anyhow::{Context, Result};
use clap::{Args, Subcommand};
use hookpost_engine::{Caller, Engine};
use hookpost_model::{Role, Secret, User};

use super::administer;
use crate::{saved_text::read_standard_input, settings::StoreSettings};

const COLUMNS: Columns = &[
    ("ID", "id"),
    ("ROLE", "role"),
    ("SECOND FACTOR", "has_second_factor"),
    ("LAST SIGN-IN", "last_sign_in_at"),
    ("EMAIL", "email"),
];

/// Create, list or remove console users, or reset a password
#[derive(Args)]
#[command(
    after_help = "Example:\n  hookpost users reset-password --email dev@example.com --password-stdin < password.txt"
)]
pub struct Users {
    #[command(subcommand)]
    action: Action,
    #[command(flatten)]
    store: StoreSettings,
}

#[derive(Subcommand)]
enum Action {
    /// Create a user
    #[command(
        after_help = "Example:\n  hookpost users create --email dev@example.com --role owner --password-stdin < password.txt"
    )]
    Create {
        #[command(flatten)]
        account: Account,
        /// viewer, member or owner
        #[arg(long)]
        role: Role,
    },
    /// Set a user's password, remove their second factor, and end their sessions
    #[command(
        after_help = "Example:\n  hookpost users reset-password --email dev@example.com --password-stdin < password.txt"
    )]
    ResetPassword(Account),
    /// List users, and those who are invited
    #[command(after_help = "Example:\n  hookpost users list --json")]
    List(Format),
    /// Remove a user, and end their sessions
    #[command(after_help = "Example:\n  hookpost users remove --email dev@example.com")]
    Remove {
        #[arg(long)]
        email: String,
    },
}

#[derive(Args)]
struct Account {
    /// The address they sign in with
    #[arg(long)]
    email: String,
    /// Read the password from standard input, which keeps it out of the shell's history
    #[arg(long, required = true)]
    password_stdin: bool,
}

impl Users {
    pub async fn run(self) -> Result<()> {
        let password = || {
            anyhow::Ok(Secret::from(
                read_standard_input()?.trim_end_matches(['\r', '\n']),
            ))
        };
        let creates = matches!(self.action, Action::Create { .. });
        administer(self.store.config()?, creates, async |engine, can| {
            match self.action {
                Action::Create { account, role } => {
                    println!(
                        "{}",
                        engine
                            .users()
                            .create(can, &account.email, role, password()?)
                            .await?
                            .id
                    );
                }
                Action::List(format) => {
                    let mut table = format.table(COLUMNS);
                    table.print(&everyone(engine).await?)?;
                    table.finish();
                }
                Action::Remove { email } => {
                    let user = everyone(engine).await?.into_iter().find(|user| user.email.to_lowercase() == email.trim().to_lowercase());
                    let user = user.context("nobody has this address. `hookpost users list` shows who there is")?;
                    engine.users().remove(can, user.id).await?;
                    eprintln!("Removed {}.", user.id);
                }
                Action::ResetPassword(account) => {
                    engine
                        .users()
                        .reset_password(can, &account.email, password()?)
                        .await?;
                    eprintln!("The password is set, any second factor is removed, and the user is signed out everywhere.");
                }
            }
            Ok(())
        })
        .await
    }
}

async fn everyone(engine: &Engine) -> Result<Vec<User>> {
    let can = engine.permit(&Caller::command(), None).await?;
    every_row(async |paging| Ok(engine.users().list(&can, &paging).await?)).await
}
