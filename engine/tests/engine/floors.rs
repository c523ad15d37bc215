//! No import runs upwards, or in a circle.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs,
    path::Path,
};

/// From the top down. Every other module is on the ground floor.
const FLOORS: [&str; 7] = [
    "operations",
    "chores",
    "dispatch",
    "process",
    "config",
    "store",
    "db",
];

fn source_of(path: &Path) -> String {
    if path.is_file() {
        return fs::read_to_string(path).unwrap();
    }
    let entries = fs::read_dir(path).unwrap();
    entries
        .map(|entry| source_of(&entry.unwrap().path()))
        .collect()
}

#[test]
fn each_floor_uses_only_those_below_it() {
    let mut checked = 0;
    for entry in fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/src")).unwrap() {
        let path = entry.unwrap().path();
        let module = path.file_stem().unwrap().to_str().unwrap();
        let above = Vec::from_iter(FLOORS.into_iter().take_while(|floor| *floor != module));
        let source = source_of(&path);
        let code = source
            .lines()
            .filter(|line| !line.trim_start().starts_with("//"));
        let code = Vec::from_iter(code).join("\n");
        for import in code.split("crate::").skip(1) {
            let import = import.split(';').next().unwrap();
            // Each path of a braced list, or else the one path.
            let paths = match import.strip_prefix('{') {
                Some(list) => Vec::from_iter(list.split(',')),
                None => vec![import],
            };
            for used in paths
                .iter()
                .filter_map(|path| path.trim().split("::").next())
            {
                assert!(!above.contains(&used), "{module} uses {used}");
                assert!(used != "Engine" || above.is_empty(), "{module} uses Engine");
                checked += 1;
            }
        }
    }
    assert!(checked > 100);
}

#[test]
fn no_operation_writes_sql() {
    let source = source_of(Path::new(concat!(
        env!("CARGO_MANIFEST_DIR"),
        "/src/operations"
    )));
    assert!(source.contains("store::"));
    for mark in ["sql!(", "Batch::", ".dialect()"] {
        assert!(!source.contains(mark), "operations use {mark}");
    }
}

type Module = Vec<String>;

/// Each module below this one, with its source.
fn modules_in(folder: &Path, parent: &Module) -> BTreeMap<Module, String> {
    let mut modules = BTreeMap::new();
    for path in fs::read_dir(folder)
        .unwrap()
        .map(|entry| entry.unwrap().path())
    {
        let name = path.file_stem().unwrap().to_str().unwrap();
        let mut module = parent.clone();
        module.extend((name != "mod" && name != "lib").then(|| name.into()));
        if path.is_dir() {
            modules.extend(modules_in(&path, &module));
        } else if path.extension().is_some_and(|extension| extension == "rs") {
            modules.insert(module, fs::read_to_string(&path).unwrap());
        }
    }
    modules
}

/// The paths of a module's own `use` lines, with `crate` and `super` resolved.
fn imports_of(module: &Module, source: &str) -> Vec<Module> {
    let mut imports = Vec::new();
    for statement in source
        .split("\nuse ")
        .skip(1)
        .map(|rest| rest.split(';').next().unwrap())
    {
        let (mut path, mut lists) = (module.clone(), vec![module.clone()]);
        for piece in statement.split_inclusive(['{', '}', ',']).chain([","]) {
            for name in piece
                .trim_end_matches(['{', '}', ','])
                .split("::")
                .map(str::trim)
            {
                match name {
                    "crate" => path.clear(),
                    "super" => _ = path.pop(),
                    "" | "self" => {}
                    _ => path.push(name.into()),
                }
            }
            match piece.chars().last() {
                Some('{') => lists.push(path.clone()),
                Some(end @ ('}' | ',')) => {
                    lists.truncate(lists.len() - usize::from(end == '}'));
                    imports.push(std::mem::replace(&mut path, lists.last().unwrap().clone()));
                }
                _ => {}
            }
        }
    }
    imports
}

/// What a module takes from those that contain it does not count.
#[test]
fn no_two_modules_use_each_other_by_any_path() {
    let modules = modules_in(
        Path::new(concat!(env!("CARGO_MANIFEST_DIR"), "/src")),
        &Module::new(),
    );
    let mut uses = BTreeMap::<&Module, BTreeSet<Module>>::new();
    for (module, source) in &modules {
        for mut used in imports_of(module, source) {
            while !modules.contains_key(&used) {
                used.pop();
            }
            if !module.starts_with(&used) && !used.starts_with(module) {
                uses.entry(module).or_default().insert(used);
            }
        }
    }
    assert!(uses.len() > 50);
    // Whatever uses nothing that is left is in no circle.
    while let Some(&free) = uses
        .keys()
        .find(|module| uses[*module].iter().all(|used| !uses.contains_key(used)))
    {
        uses.remove(free);
    }
    assert!(
        uses.is_empty(),
        "these are in a circle, or use one: {:?}",
        uses.keys()
    );
}
