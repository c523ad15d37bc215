//! Text from files and pipes.

use std::path::Path;

use anyhow::{Context, Result, ensure};

/// Saved text: UTF-8, or whatever its byte-order mark says.
pub fn decode(bytes: &[u8]) -> Result<String> {
    let (text, _, is_broken) = encoding_rs::UTF_8.decode(bytes);
    ensure!(!is_broken, "this is not UTF-8 text. Save it as UTF-8");
    Ok(text.into_owned())
}

pub fn read_file(path: &Path) -> Result<String> {
    let text = std::fs::read(path)
        .map_err(Into::into)
        .and_then(|bytes| decode(&bytes));
    text.with_context(|| format!("cannot read {}", path.display()))
}

pub fn read_standard_input() -> Result<String> {
    let mut bytes = Vec::new();
    std::io::Read::read_to_end(&mut std::io::stdin(), &mut bytes)?;
    decode(&bytes).context("cannot read standard input")
}
