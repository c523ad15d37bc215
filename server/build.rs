//! Tells the compiler where the built console is. A release build that was not handed one, as under
//! `cargo install`, builds it, so that no release binary has a blank console.

use std::{
    env,
    path::{Path, PathBuf},
    process::Command,
};

fn main() {
    println!("cargo::rerun-if-env-changed=HOOKPOST_SITE");
    match site() {
        Ok(site) => println!("cargo::rustc-env=HOOKPOST_SITE={}", site.display()),
        Err(advice) => println!("cargo::error={advice}"),
    }
}

fn variable(name: &str) -> Result<PathBuf, String> {
    env::var_os(name)
        .map(PathBuf::from)
        .ok_or_else(|| format!("{name} is not set"))
}

fn site() -> Result<PathBuf, String> {
    let given = variable("HOOKPOST_SITE");
    if variable("PROFILE")? == Path::new("debug") {
        // A debug binary reads the folder as it runs. Relative, since cargo keeps this answer if the checkout moves.
        return Ok(given.unwrap_or_else(|_| "../target/site".into()));
    }
    let site = match given {
        Ok(site) => {
            println!("cargo::rerun-if-changed={}", site.display());
            site
        }
        Err(_) => build_console(
            &variable("CARGO_MANIFEST_DIR")?.join(".."),
            &variable("OUT_DIR")?,
        )?,
    };
    // `scripts/console` writes this one last.
    let is_whole = site.join("pkg/hookpost.css.gz").exists();
    is_whole
        .then_some(site)
        .ok_or_else(|| "the console is not built. Run `make build`".into())
}

fn build_console(workspace: &Path, out: &Path) -> Result<PathBuf, String> {
    for source in ["app", "examples", "frontend", "model", "packer", "style"] {
        println!("cargo::rerun-if-changed=../{source}");
    }
    let run = |command: &mut Command| {
        let output = command
            .current_dir(workspace)
            .output()
            .map_err(|error| format!("{command:?}: {error}"))?;
        let said = String::from_utf8_lossy(&output.stderr).replace('\n', "\ncargo::error=");
        output.status.success().then_some(()).ok_or(said)
    };
    run(Command::new("bash").args(["scripts/tools", "--check"]))?;
    if !workspace.join("node_modules").exists() {
        run(Command::new("npm").args(["ci"]))?;
    }
    // `cargo install` skips `.cargo/config.toml`, and the two halves must agree on this flag to hydrate.
    let flags = if env::var_os("CARGO_CFG_ERASE_COMPONENTS").is_some() {
        "--cfg\x1ferase_components"
    } else {
        ""
    };
    let site = out.join("site");
    run(Command::new("bash")
        .args(["scripts/console", "release"])
        .arg(&site)
        .env("CARGO_TARGET_DIR", out.join("target"))
        .env("CARGO_ENCODED_RUSTFLAGS", flags))?;
    Ok(site)
}
