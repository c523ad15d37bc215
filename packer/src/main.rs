//! Splits the console's WASM into its parts, and writes their JavaScript bindings. `scripts/console` calls it.

use std::{env, fs, path::PathBuf};

use anyhow::{Result, anyhow, bail};
use wasm_bindgen_cli_support::Bindgen;
use wasm_split_cli_support::{Options, transform};

/// The module that Leptos's `#[lazy]` imports.
const LOADER: &str = "./__wasm_split.______________________.js";

fn main() -> Result<()> {
    let [compiled, folder] = &Vec::from_iter(env::args_os().skip(1).map(PathBuf::from))[..] else {
        bail!("usage: hookpost-packer COMPILED.wasm FOLDER");
    };
    let (whole, first_part) = (fs::read(compiled)?, compiled.with_extension("first.wasm"));
    let mut options = Options::new(&whole);
    options.output_dir = folder;
    options.main_out_path = &first_part;
    options.main_module = "./hookpost.js";
    options.link_name = LOADER;
    transform(options).map_err(|error| anyhow!(error))?;

    // The other parts link to the first one's exports.
    Bindgen::new()
        .input_path(&first_part)
        .out_name("hookpost")
        .keep_lld_exports(true)
        .demangle(false)
        .omit_default_module_path(false)
        .web(true)?
        .generate(folder)
}
