use anyhow::Result;
use clap::{Args, Command};
use clap_complete::Shell;

use super::output::say;

/// Print a script that completes these commands in your shell
#[derive(Args)]
#[command(after_help = "Example:\n  source <(hookpost completions bash)")]
pub struct Completions {
    #[arg(ignore_case = true)]
    shell: Shell,
}

impl Completions {
    pub fn run(self, mut program: Command) -> Result<()> {
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut program, "hookpost", &mut script);
        say(String::from_utf8_lossy(&script))
    }
}
