//! No import runs upwards.

use std::{fs, path::Path};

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
