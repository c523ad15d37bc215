use sqlx::postgres::PgConnectOptions;
use std::path::Path;

use sqlx::{AssertSqlSafe, Connection, PgConnection, Row, SqliteConnection};
use tempfile::TempDir;
use url::Url;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Kind {
    Sqlite,
    Postgres,
}

/// An empty database, and a folder for whatever else a test writes.
pub struct Store {
    pub kind: Kind,
    pub url: String,
    folder: TempDir,
}

impl Store {
    pub const MASTER_KEY: &str = "aG9va3Bvc3QgdGVzdHMgdXNlIHRoaXMgb25lIGtleSE=";

    pub async fn new(kind: Kind) -> Self {
        Self::made_with(kind, "").await
    }

    /// `options` follow PostgreSQL's `CREATE DATABASE`.
    pub async fn made_with(kind: Kind, options: &str) -> Self {
        let folder = TempDir::new().unwrap();
        let url = match kind {
            Kind::Sqlite => format!("sqlite:{}", folder.path().join("hookpost.db").display()),
            Kind::Postgres => {
                let server = std::env::var("TEST_POSTGRES_URL")
                    .expect("run the tests with `scripts/with-postgres cargo test`");
                let name = format!("test_{:x}", rand::random::<u64>());
                let mut connection = PgConnection::connect(&server).await.unwrap();
                sqlx::raw_sql(AssertSqlSafe(format!("CREATE DATABASE {name} {options}")))
                    .execute(&mut connection)
                    .await
                    .unwrap();
                Url::parse(&server).unwrap().join(&name).unwrap().into()
            }
        };
        Self { kind, url, folder }
    }

    pub fn folder(&self) -> &Path {
        self.folder.path()
    }

    /// Runs statements behind Hookpost's back, and gives the first column of their rows, which must be text.
    pub async fn sql(&self, statements: &str) -> Vec<String> {
        let statements = sqlx::raw_sql(AssertSqlSafe(statements));
        match self.kind {
            Kind::Sqlite => {
                let mut connection = SqliteConnection::connect(&format!("{}?mode=rwc", self.url))
                    .await
                    .unwrap();
                let rows = statements.fetch_all(&mut connection).await.unwrap();
                connection.close().await.unwrap();
                rows.iter().filter_map(|row| row.get(0)).collect()
            }
            Kind::Postgres => {
                // PgBouncer refuses this parameter.
                let options = self
                    .url
                    .parse::<PgConnectOptions>()
                    .unwrap()
                    .extra_float_digits(None);
                let mut connection = PgConnection::connect_with(&options).await.unwrap();
                statements
                    .fetch_all(&mut connection)
                    .await
                    .unwrap()
                    .iter()
                    .filter_map(|row| row.get(0))
                    .collect()
            }
        }
    }

    /// Makes writes to a PostgreSQL table wait until the connection is dropped.
    pub async fn block_writes_to(&self, table: &str) -> PgConnection {
        self.leave_open(&format!("LOCK TABLE {table} IN SHARE MODE"))
            .await
    }

    /// Runs statements in a PostgreSQL transaction that stays open until the connection is dropped.
    pub async fn leave_open(&self, statements: &str) -> PgConnection {
        let mut connection = PgConnection::connect(&self.url).await.unwrap();
        let begun = AssertSqlSafe(format!("BEGIN; {statements}"));
        sqlx::raw_sql(begun).execute(&mut connection).await.unwrap();
        connection
    }

    /// The steps that SQLite would take for a statement.
    pub async fn plan_of(&self, statement: &str) -> Vec<String> {
        let mut connection = SqliteConnection::connect(&self.url).await.unwrap();
        let explain = sqlx::query(AssertSqlSafe(format!("EXPLAIN QUERY PLAN {statement}")));
        let steps = explain.fetch_all(&mut connection).await.unwrap();
        connection.close().await.unwrap();
        steps.iter().map(|step| step.get("detail")).collect()
    }

    /// `rows` is what follows `FROM`.
    pub async fn count(&self, rows: &str) -> usize {
        self.sql(&format!("SELECT CAST(count(*) AS TEXT) FROM {rows}"))
            .await[0]
            .parse()
            .unwrap()
    }

    pub async fn tables(&self) -> Vec<String> {
        let all = match self.kind {
            Kind::Sqlite => "SELECT name FROM sqlite_schema WHERE type = 'table'",
            Kind::Postgres => {
                "SELECT CAST(tablename AS TEXT) AS name FROM pg_tables WHERE schemaname = 'public'"
            }
        };
        self.sql(&format!(
            "SELECT name FROM ({all}) AS t WHERE name NOT LIKE '%sql%' ORDER BY name"
        ))
        .await
    }

    /// Every row of every table as text, in a fixed order. Bytes are in lower-case hex. The list of
    /// running servers is left out, since it changes by itself.
    pub async fn dump(&self) -> Vec<String> {
        let mut selects = Vec::new();
        for table in self
            .tables()
            .await
            .iter()
            .filter(|table| *table != "processes")
        {
            let row = match self.kind {
                Kind::Postgres => "CAST(t AS TEXT)".into(),
                Kind::Sqlite => {
                    let cell = "CASE type WHEN 'BLOB' THEN 'lower(hex(' || name || '))' ELSE 'quote(' || name || ')' END";
                    self.sql(&format!("SELECT {cell} FROM pragma_table_info('{table}')"))
                        .await
                        .join(" || ',' || ")
                }
            };
            selects.push(format!("SELECT '{table} ' || {row} FROM {table} AS t"));
        }
        self.sql(&format!("{} ORDER BY 1", selects.join(" UNION ALL ")))
            .await
    }

    /// Whether any column of any table holds the text, as text or as bytes.
    pub async fn holds(&self, text: &str) -> bool {
        self.dump()
            .await
            .iter()
            .any(|row| row.contains(text) || row.contains(&hex::encode(text)))
    }
}

/// Ends what [`Store::leave_open`] began.
pub async fn commit(mut connection: PgConnection) {
    sqlx::raw_sql("COMMIT")
        .execute(&mut connection)
        .await
        .unwrap();
}
