//! The `hookpost` binary: settings, commands, and the HTTP side of the engine and the console.

#![recursion_limit = "256"]

mod api;
mod commands;
mod http;
mod oidc;
mod profile;
mod routes;
mod saved_text;
mod settings;
mod svix;

use std::process::ExitCode;

use clap::Parser;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> ExitCode {
    let cli = commands::Cli::parse();
    let logs_json = cli.logs_json();
    let Some(error) = run(cli)
        .err()
        .filter(|error| !commands::output::is_reader_gone(error))
    else {
        return ExitCode::SUCCESS;
    };
    if logs_json {
        settings::log_fatal_as_json(&error);
    } else {
        eprintln!("error: {error:#}");
    }
    ExitCode::FAILURE
}

fn run(cli: commands::Cli) -> anyhow::Result<()> {
    let runtime = tokio::runtime::Builder::new_multi_thread()
        .enable_all()
        .build()?;
    runtime.block_on(cli.run())
}
