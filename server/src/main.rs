//! The `hookpost` binary: settings, commands, and the HTTP side of the engine and the console.

#![recursion_limit = "256"]

mod api;
mod commands;
mod http;
mod settings;

use std::process::ExitCode;

use clap::Parser;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> ExitCode {
    match run() {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error:#}");
            ExitCode::FAILURE
        }
    }
}

fn run() -> anyhow::Result<()> {
    let cli = commands::Cli::parse();
    // SQLite answers from another thread, and so through the global queue, where a round should not wait long.
    let runtime = tokio::runtime::Builder::new_multi_thread()
        .global_queue_interval(4)
        .enable_all()
        .build()?;
    runtime.block_on(cli.run())
}
