use sqlx::{Arguments, error::BoxDynError, postgres::PgArguments};

use super::{
    Conn, Dialect, Record, Value,
    query::{Bound, Executed, execute, sqlite_arguments},
};

/// Rows in one SQLite statement. More would gain little, and each size is a prepared statement to keep.
const SQLITE_ROWS: usize = 128;

/// A table's row, with its columns by name. `table_row!` declares one.
pub(crate) trait Row: Sized {
    const TABLE: &str;
    /// The first is never null.
    const COLUMNS: &[&str];

    fn into_values(self) -> impl IntoIterator<Item = Value>;

    fn insert(rows: impl IntoIterator<Item = Self>) -> Write {
        Batch::of_rows(rows).inserting_into(Self::TABLE)
    }

    /// Inserts the rows, or replaces those with the same first column, which must be the key.
    fn upsert(rows: impl IntoIterator<Item = Self>) -> Write {
        Self::upsert_by(1, rows)
    }

    /// The same, for a key of the first `width` columns.
    fn upsert_by(width: usize, rows: impl IntoIterator<Item = Self>) -> Write {
        let mut write = Self::insert(rows);
        let (key, others) = Self::COLUMNS.split_at(width);
        let key = key.join(", ");
        let assignments = others
            .iter()
            .map(|column| format!("{column} = excluded.{column}"));
        let assignments = Vec::from_iter(assignments).join(", ");
        write.statement += &format!(" WHERE TRUE ON CONFLICT ({key}) DO UPDATE SET {assignments}");
        write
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
    statement: String,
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
        let rows = rows.into_iter();
        batch.values.reserve(rows.size_hint().0 * batch.width);
        rows.for_each(|row| batch.push(row));
        batch
    }

    pub fn of_rows<R: Row>(rows: impl IntoIterator<Item = R>) -> Self {
        Self::of(&R::COLUMNS.join(", "), rows.into_iter().map(R::into_values))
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
            statement: statement.into(),
        }
    }

    pub fn inserting_into(self, table: &str) -> Write {
        let statement = format!("INSERT INTO {table} ({}) SELECT * FROM batch", self.columns);
        self.writing(statement)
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
            let text = format!(
                "WITH batch ({columns}) AS ({}) {statement}",
                sqlite_table(rows, width)
            );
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
    pub async fn run(self, conn: Conn<'_>) -> sqlx::Result<i64> {
        self.batch.run(&self.statement, conn).await
    }

    /// Runs writes that neither touch nor read each other's rows. On PostgreSQL that takes one
    /// round trip.
    pub async fn run_together(mut writes: Vec<Self>, mut conn: Conn<'_>) -> sqlx::Result<()> {
        writes.retain(|write| !write.batch.values.is_empty());
        if conn.dialect() == Dialect::Sqlite || writes.len() < 2 {
            for write in writes {
                write.run(conn.again()).await?;
            }
            return Ok(());
        }
        let mut arguments = PgArguments::default();
        let mut parts = Vec::new();
        for (index, Self { batch, statement }) in writes.into_iter().enumerate() {
            let table = batch
                .bind_as_arrays(&mut arguments)
                .map_err(sqlx::Error::Encode)?;
            parts.push(format!("write_{index} AS ({table} {statement})"));
        }
        let text = format!("WITH {} SELECT 1", parts.join(", "));
        execute(conn, text, Ok(Bound::Postgres(arguments)))
            .await
            .map(drop)
    }
}

/// Placeholders for `rows`, padded to a power of two so that few statements need preparing. The
/// padding is left unbound, which SQLite reads as null.
fn sqlite_table(rows: usize, width: usize) -> String {
    let row = format!("({}?)", "?,".repeat(width - 1));
    let others = format!(",{row}").repeat(rows.next_power_of_two() - 1);
    format!("SELECT * FROM (VALUES {row}{others}) WHERE column1 IS NOT NULL")
}
