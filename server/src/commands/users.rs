use anyhow::Result;
use clap::{Args, Subcommand};
use hookpost_model::{Role, Secret};

use super::administer;
use crate::{saved_text::read_standard_input, settings::StoreSettings};

/// Create console users, or reset a password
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
        let password = Secret::from(read_standard_input()?.trim_end_matches(['\r', '\n']));
        administer(self.store.config()?, async |engine, can| {
            match self.action {
                Action::Create { account, role } => {
                    println!(
                        "{}",
                        engine
                            .users()
                            .create(can, &account.email, role, password)
                            .await?
                            .id
                    );
                }
                Action::ResetPassword(account) => {
                    engine
                        .users()
                        .reset_password(can, &account.email, password)
                        .await?;
                    eprintln!("The password is set, any second factor is removed, and the user is signed out everywhere.");
                }
            }
            Ok(())
        })
        .await
    }
}
