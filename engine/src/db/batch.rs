use super::query::Records;
use sqlx::{Arguments, error::BoxDynError, postgres::PgArguments};
use std::slice::Chunks;

use super::{
    Conn, Dialect, Record, Value,
    query::{Bound, Executed, execute, sqlite_arguments},
};

/// Rows in one SQLite statement. More would gain little, and each size is a prepared statement to keep.
const SQLITE_ROWS: usize = 128;
/// Without a `WHERE`, SQLite would read a following `ON CONFLICT` as part of a join.
const WHOLE_BATCH: &str = "SELECT * FROM batch WHERE TRUE";

/// A table's row, with its columns by name. `table_row!` declares one.
pub(crate) trait Row: Sized {
    const TABLE: &str;
    /// The first is never null.
    const COLUMNS: &[&str];

    fn into_values(self) -> impl IntoIterator<Item = Value>;

    /// From a row that has the columns in this order.
    fn from_cells(row: &rusqlite::Row<'_>) -> rusqlite::Result<Self>;

    fn insert(rows: impl IntoIterator<Item = Self>) -> Write {
        Self::upsert_by(0, rows)
    }

    /// Inserts the rows, or replaces those with the same first column, which must be the key.
    fn upsert(rows: impl IntoIterator<Item = Self>) -> Write {
        Self::upsert_by(1, rows)
    }

    /// The same, for a key of the first `width` columns.
    fn upsert_by(width: usize, rows: impl IntoIterator<Item = Self>) -> Write {
        let mut batch = Batch {
            columns: String::new(),
            width: Self::COLUMNS.len(),
            values: Vec::new(),
        };
        batch.extend(rows.into_iter().map(Self::into_values));
        if !batch.values.is_empty() {
            batch.columns = Self::COLUMNS.join(", ");
        }
        Write {
            batch,
            action: Action::Insert {
                table: Self::TABLE.into(),
                key_width: width,
            },
        }
    }
}

/// Many rows that one statement reads as the table `batch`. The statement takes no other values.
///
/// On SQLite a long batch is run in parts, so the statement must treat each row on its own.
pub(crate) struct Batch {
    /// Separated by commas. The first is never null.
    columns: String,
    width: usize,
    values: Vec<Value>,
}

/// A statement that changes rows, with its batch.
#[must_use]
pub(crate) struct Write {
    batch: Batch,
    action: Action,
}

enum Action {
    /// With a key of some columns, it replaces the rows that are there.
    Insert {
        table: std::borrow::Cow<'static, str>,
        key_width: usize,
    },
    Run(String),
}

impl Batch {
    pub fn new(columns: &str) -> Self {
        Self {
            columns: columns.into(),
            width: columns.split(',').count(),
            values: Vec::new(),
        }
    }

    pub fn of<Values: IntoIterator<Item = Value>>(
        columns: &str,
        rows: impl IntoIterator<Item = Values>,
    ) -> Self {
        let mut batch = Self::new(columns);
        batch.extend(rows);
        batch
    }

    fn extend<Values: IntoIterator<Item = Value>>(
        &mut self,
        rows: impl IntoIterator<Item = Values>,
    ) {
        let rows = rows.into_iter();
        self.values.reserve(rows.size_hint().0 * self.width);
        rows.for_each(|row| self.push(row));
    }

    /// A batch with the one column `id`.
    pub fn of_ids(ids: impl IntoIterator<Item = impl Into<Value>>) -> Self {
        Self::of("id", ids.into_iter().map(|id| [id.into()]))
    }

    pub fn push(&mut self, row: impl IntoIterator<Item = Value>) {
        let before = self.values.len();
        self.values.extend(row);
        assert_eq!(
            self.values.len() - before,
            self.width,
            "a row of ({})",
            self.columns
        );
    }

    pub fn writing(self, statement: impl Into<String>) -> Write {
        Write {
            batch: self,
            action: Action::Run(statement.into()),
        }
    }

    pub fn inserting_into(self, table: &str) -> Write {
        Write {
            batch: self,
            action: Action::Insert {
                table: table.to_owned().into(),
                key_width: 0,
            },
        }
    }

    /// Runs the statement, and returns how many rows it changed.
    pub async fn run(self, statement: &str, conn: Conn<'_>) -> sqlx::Result<i64> {
        let answers = self.execute(statement, conn).await?;
        Ok(answers.iter().map(|answer| answer.changed as i64).sum())
    }

    pub async fn all<T: Record>(self, statement: &str, conn: Conn<'_>) -> sqlx::Result<Vec<T>> {
        let mut records = Vec::new();
        for answer in self.execute(statement, conn).await? {
            records.extend(answer.records.decode()?);
        }
        Ok(records)
    }

    async fn execute(self, statement: &str, mut conn: Conn<'_>) -> sqlx::Result<Vec<Executed>> {
        if self.values.is_empty() {
            return Ok(Vec::new());
        }
        if conn.dialect() == Dialect::Postgres {
            let mut arguments = PgArguments::default();
            let table = self
                .bind_as_arrays(&mut arguments)
                .map_err(sqlx::Error::Encode)?;
            let text = format!("{table} {statement}");
            return Ok(vec![
                execute(conn, text, Ok(Bound::Postgres(arguments))).await?,
            ]);
        }
        let Self {
            columns,
            width,
            values,
        } = self;
        let mut values = values.into_iter();
        let mut answers = Vec::new();
        while values.len() > 0 {
            let rows = (values.len() / width).min(SQLITE_ROWS);
            let text = sqlite_text(&columns, width, rows, statement);
            let arguments = sqlite_arguments(values.by_ref().take(rows * width));
            answers.push(execute(conn.again(), text, arguments).await?);
        }
        Ok(answers)
    }

    /// Binds one array for each column, and returns the clause that makes `batch` of them.
    fn bind_as_arrays(self, arguments: &mut PgArguments) -> Result<String, BoxDynError> {
        let mut arrays = Vec::new();
        for column in 0..self.width {
            macro_rules! add {
                ($variant:ident, |$cell:ident| $borrow:expr) => {{
                    let cells = self.values[column..].iter().step_by(self.width);
                    let cells = cells.map(|cell| match cell {
                        Value::$variant($cell) => Ok($borrow),
                        _ => Err("a column of a batch holds values of two types"),
                    });
                    arguments.add(cells.collect::<Result<Vec<_>, _>>()?)?
                }};
            }
            match self.values[column] {
                Value::Integer(_) => add!(Integer, |cell| *cell),
                Value::Real(_) => add!(Real, |cell| *cell),
                Value::Boolean(_) => add!(Boolean, |cell| *cell),
                Value::Text(_) => add!(Text, |cell| cell.as_deref()),
                Value::Bytes(_) => add!(Bytes, |cell| cell.as_deref()),
            }
            arrays.push(format!("unnest(${})", arguments.len()));
        }
        // In the select list the arrays are read side by side. In `FROM`, each would be copied first.
        Ok(format!(
            "WITH batch ({}) AS (SELECT {})",
            self.columns,
            arrays.join(", ")
        ))
    }
}

impl Write {
    fn is_empty(&self) -> bool {
        self.batch.values.is_empty()
    }

    /// `rows` is where an insert takes its rows from.
    fn statement(&self, rows: &str) -> String {
        let columns = &self.batch.columns;
        match &self.action {
            Action::Run(statement) => statement.clone(),
            Action::Insert {
                table,
                key_width: 0,
            } => format!("INSERT INTO {table} ({columns}) {rows}"),
            Action::Insert { table, key_width } => {
                let names = Vec::from_iter(columns.split(", "));
                let (key, others) = names.split_at(*key_width);
                let others = Vec::from_iter(
                    others
                        .iter()
                        .map(|column| [column, " = excluded.", column].concat()),
                );
                format!(
                    "INSERT INTO {table} ({columns}) {rows} ON CONFLICT ({}) DO UPDATE SET {}",
                    key.join(", "),
                    others.join(", ")
                )
            }
        }
    }

    pub async fn run(self, conn: Conn<'_>) -> sqlx::Result<i64> {
        if self.is_empty() {
            return Ok(0);
        }
        let statement = self.statement(WHOLE_BATCH);
        self.batch.run(&statement, conn).await
    }

    /// Runs writes that neither touch nor read each other's rows. On PostgreSQL that takes one
    /// round trip.
    pub async fn run_together(writes: Vec<Self>, mut conn: Conn<'_>) -> sqlx::Result<()> {
        if conn.dialect() == Dialect::Postgres {
            return Self::as_one_statement(writes, None, conn).await.map(drop);
        }
        for write in writes {
            write.run(conn.again()).await?;
        }
        Ok(())
    }

    /// For PostgreSQL. It gives the rows of `last`.
    pub(super) async fn as_one_statement(
        writes: Vec<Self>,
        last: Option<Self>,
        conn: Conn<'_>,
    ) -> sqlx::Result<Records> {
        let has_last = last.is_some();
        let mut arguments = PgArguments::default();
        let mut parts = Vec::new();
        for write in writes
            .into_iter()
            .filter(|write| !write.is_empty())
            .chain(last)
        {
            let statement = write.statement(WHOLE_BATCH);
            let table = write
                .batch
                .bind_as_arrays(&mut arguments)
                .map_err(sqlx::Error::Encode)?;
            parts.push(format!("part_{} AS ({table} {statement})", parts.len() + 1));
        }
        let select = match (parts.len(), has_last) {
            (0, _) => return Ok(Records::Postgres(Vec::new())),
            (last, true) => format!("SELECT * FROM part_{last}"),
            (_, false) => "SELECT WHERE FALSE".into(),
        };
        let text = format!("WITH {} {select}", parts.join(", "));
        Ok(execute(conn, text, Ok(Bound::Postgres(arguments)))
            .await?
            .records)
    }

    /// For a connection on the caller's thread: statements, and the values of each run of each. An
    /// insert runs once a row, since SQLite keeps a journal for a statement that inserts several.
    pub(super) fn for_sqlite(&self) -> Vec<(String, Chunks<'_, Value>)> {
        let Batch {
            columns,
            width,
            values,
        } = &self.batch;
        match &self.action {
            _ if self.is_empty() => Vec::new(),
            Action::Insert { .. } => vec![(
                self.statement(&format!("VALUES {}", placeholders(*width))),
                values.chunks(*width),
            )],
            Action::Run(statement) => {
                let parts = values.chunks(SQLITE_ROWS * width);
                parts
                    .map(|part| {
                        (
                            sqlite_text(columns, *width, part.len() / width, statement),
                            part.chunks(part.len()),
                        )
                    })
                    .collect()
            }
        }
    }
}

fn placeholders(width: usize) -> String {
    format!("({}?)", "?,".repeat(width - 1))
}

/// Its batch is padded to a power of two, so that few statements need preparing. The padding is left
/// unbound, which SQLite reads as null.
fn sqlite_text(columns: &str, width: usize, rows: usize, statement: &str) -> String {
    let row = placeholders(width);
    let others = format!(",{row}").repeat(rows.next_power_of_two() - 1);
    format!(
        "WITH batch ({columns}) AS (SELECT * FROM (VALUES {row}{others}) WHERE column1 IS NOT NULL) {statement}"
    )
}
