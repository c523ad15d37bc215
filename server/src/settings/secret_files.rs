//! Each setting that can hold a secret may name a file instead, in a variable that ends in `_FILE`.

use std::{env, ffi::OsStr, fmt::Display, path::Path};

use anyhow::{Context, Result, ensure};
use clap::Arg;
use hookpost_model::Secret;

use super::{given, read};
use crate::saved_text::read_file;

const SUFFIX: &str = "_FILE";

pub fn read_secret<T, E: Display>(
    name: &str,
    direct: &Option<Secret>,
    parse: impl Fn(&str) -> Result<T, E>,
) -> Result<Option<T>> {
    let direct = given(direct.as_ref().map(Secret::expose));
    let variable = format!("HOOKPOST_{name}{SUFFIX}");
    let path = env::var_os(&variable).map(|path| path.to_string_lossy().into_owned());
    let Some(path) = given(path.as_deref()) else {
        return read(name, direct, parse);
    };
    ensure!(
        direct.is_none(),
        "HOOKPOST_{name} and {variable} are both set. Keep one"
    );
    // The path is not quoted: it may be the secret itself, put in the wrong variable.
    let text =
        read_file(Path::new(path)).map_err(|error| anyhow::anyhow!("{}", error.root_cause()));
    let text = text.with_context(|| format!("{variable}: cannot read its file"))?;
    // Taking it as unset could start a server on a new, empty store.
    ensure!(
        given(Some(&text)).is_some(),
        "{variable}: its file is empty"
    );
    read(&format!("{name}{SUFFIX}"), Some(&text), parse)
}

pub(super) fn is_file_of(argument: &Arg, variable: &OsStr) -> bool {
    let stem = variable.to_str().and_then(|name| name.strip_suffix(SUFFIX));
    argument.is_hide_env_values_set()
        && stem.is_some_and(|stem| argument.get_env() == Some(stem.as_ref()))
}
