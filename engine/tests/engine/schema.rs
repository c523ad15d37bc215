//! `schema/` shows what the migrations add up to. With `SAVE_SCHEMA=1`, this writes it anew.

use std::{fs, process::Command};

use crate::prelude::*;

on_both_stores!(the_written_schema_is_what_the_migrations_make);

const FOLDER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../schema");
const HEADING: &str =
    "-- Generated from the migrations: SAVE_SCHEMA=1 scripts/with-postgres cargo test schema::\n\n";

async fn of_sqlite(store: &Store) -> String {
    let select = "SELECT sql || ';' FROM sqlite_schema WHERE tbl_name NOT LIKE '%sql%' ORDER BY tbl_name, type DESC, name";
    store.sql(select).await.join("\n\n") + "\n"
}

fn of_postgres(store: &Store) -> String {
    let options = [
        "--schema-only",
        "--no-owner",
        "--exclude-table",
        "_sqlx_migrations",
    ];
    let dump = Command::new("pg_dump")
        .args(options)
        .arg(&store.url)
        .output()
        .unwrap();
    let dump = String::from_utf8(dump.stdout).unwrap();
    // What is left out differs between versions of pg_dump.
    let is_definition = |line: &&str| {
        !line.is_empty()
            && !["--", "\\", "SET ", "SELECT "]
                .iter()
                .any(|start| line.starts_with(start))
    };
    let lines = dump.lines().filter(is_definition);
    String::from_iter(lines.map(|line| line.replace("public.", "") + "\n"))
}

async fn the_written_schema_is_what_the_migrations_make(kind: Kind) {
    let world = World::new(kind).await;
    let (name, schema) = match kind {
        Kind::Sqlite => ("sqlite", of_sqlite(&world.store).await),
        Kind::Postgres => ("postgres", of_postgres(&world.store)),
    };
    assert!(schema.contains("queue"), "{schema}");
    let (path, made) = (format!("{FOLDER}/{name}.sql"), HEADING.to_owned() + &schema);
    if std::env::var_os("SAVE_SCHEMA").is_some() {
        fs::write(&path, &made).unwrap();
    }
    assert!(
        fs::read_to_string(&path).unwrap() == made,
        "{path} is out of date. Its first line says how to renew it"
    );
}
