//! Moving a whole SQLite store into PostgreSQL.

use futures_util::TryStreamExt;
use sqlx::{AssertSqlSafe, Row, sqlite::SqliteRow};

use super::{Batch, Conn, Database, Db, Pools, StoreError, Value, session::PgSession};

/// Rows and bytes that go to PostgreSQL in one statement.
const PART_ROWS: usize = 2000;
const PART_BYTES: usize = 8 << 20;

impl Db {
    /// All or nothing. Returns the rows copied.
    pub async fn copy_to(
        &self,
        target: &Database,
        progress: impl Fn(&str, u64),
    ) -> Result<u64, StoreError> {
        let Pools::Sqlite(store) = &self.pools else {
            return Err(StoreError::Refused(
                "only a SQLite store can be copied".into(),
            ));
        };
        let Database::Postgres(options) = target else {
            return Err(StoreError::Refused("--to must be a postgres:// URL".into()));
        };
        Db::open(target, false).await?.0.close().await;
        let mut destination = PgSession::connect(options).await?;
        destination.patience = None;
        destination.script("BEGIN").await?;
        let unused = sql!("DELETE FROM instance WHERE store_key_id IS NULL")
            .run(Conn::Postgres(&mut destination));
        if unused.await? == 0 {
            return Err(StoreError::Refused(
                "the target already holds a Hookpost store. Use an empty database".into(),
            ));
        }
        sql!("DELETE FROM applications")
            .run(Conn::Postgres(&mut destination))
            .await?;

        let mut source = store.readers.begin().await?;
        // In the order they were made, which puts each after the tables it refers to.
        let tables = "SELECT name FROM sqlite_schema WHERE type = 'table' AND name NOT GLOB '*sql*' ORDER BY rowid";
        let mut tables: Vec<String> = sql!(tables).column(Conn::Sqlite(&mut source)).await?;
        // Tools such as Litestream add tables of their own.
        let ours =
            sql!("SELECT tablename::text FROM pg_tables WHERE schemaname = current_schema()");
        let ours: Vec<String> = ours.column(Conn::Postgres(&mut destination)).await?;
        tables.retain(|table| ours.contains(table));
        let mut copied = 0;
        for table in tables {
            let described = sql!("SELECT name, type FROM pragma_table_info($1)", &table);
            let (names, types): (Vec<String>, Vec<String>) = described
                .all::<(String, String)>(Conn::Sqlite(&mut source))
                .await?
                .into_iter()
                .unzip();
            let columns = names.join(", ");
            let mut rows = sqlx::query(AssertSqlSafe(format!("SELECT {columns} FROM {table}")))
                .fetch(&mut *source);
            let mut is_last = false;
            while !is_last {
                let mut part = Vec::new();
                let mut bytes = 0;
                while !is_last && part.len() < PART_ROWS && bytes < PART_BYTES {
                    match rows.try_next().await? {
                        Some(row) => part.push(values_of(&row, &types, &mut bytes)?),
                        None => is_last = true,
                    }
                }
                copied += part.len() as u64;
                Batch::of(&columns, part)
                    .inserting_into(&table)
                    .run(Conn::Postgres(&mut destination))
                    .await?;
                progress(&table, copied);
            }
        }
        destination.script("COMMIT").await?;
        destination.close().await;
        Ok(copied)
    }
}

fn values_of(row: &SqliteRow, types: &[String], bytes: &mut usize) -> sqlx::Result<Vec<Value>> {
    let value_at = |(index, declared): (usize, &String)| {
        Ok(match declared.as_str() {
            "INTEGER" => Value::Integer(row.try_get(index)?),
            "REAL" => Value::Real(row.try_get(index)?),
            "BOOLEAN" => Value::Boolean(row.try_get(index)?),
            "BLOB" => row
                .try_get::<Option<Vec<u8>>, _>(index)?
                .inspect(|blob| *bytes += blob.len())
                .into(),
            _ => row.try_get::<Option<String>, _>(index)?.into(),
        })
    };
    types.iter().enumerate().map(value_at).collect()
}
