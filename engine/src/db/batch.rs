use sqlx::{Arguments, error::BoxDynError, postgres::PgArguments};

use super::{
    Conn, Record, Value,
    query::{Answer, Bound, execute, sqlite_arguments},
};

/// Rows in one SQLite statement. More would gain little, and each size is a prepared statement to keep.
const SQLITE_ROWS: usize = 128;

/// Many rows that one statement reads as the table `batch`. The statement takes no other values.
///
/// On SQLite a long batch is run in parts, so the statement must treat each row on its own.
pub(crate) struct Batch {
    /// Separated by commas. The first is never null.
    columns: String,
    width: usize,
    values: Vec<Value>,
}

impl Batch {
    pub fn new(columns: &str) -> Self {
        Self {
            columns: columns.into(),
            width: columns.split(',').count(),
            values: Vec::new(),
        }
    }

    pub fn of<Row: IntoIterator<Item = Value>>(
        columns: &str,
        rows: impl IntoIterator<Item = Row>,
    ) -> Self {
        let mut batch = Self::new(columns);
        rows.into_iter().for_each(|row| batch.push(row));
        batch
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

    pub async fn insert_into(self, table: &str, conn: Conn<'_>) -> sqlx::Result<()> {
        let statement = format!("INSERT INTO {table} ({}) SELECT * FROM batch", self.columns);
        self.run(&statement, conn).await.map(drop)
    }

    /// Runs the statement, and returns how many rows it changed.
    pub async fn run(self, statement: &str, conn: Conn<'_>) -> sqlx::Result<i64> {
        Ok(self
            .execute(statement, conn)
            .await?
            .iter()
            .map(|answer| answer.changed as i64)
            .sum())
    }

    pub async fn all<T: Record>(self, statement: &str, conn: Conn<'_>) -> sqlx::Result<Vec<T>> {
        let mut records = Vec::new();
        for answer in self.execute(statement, conn).await? {
            records.extend(answer.records()?);
        }
        Ok(records)
    }

    async fn execute(self, statement: &str, mut conn: Conn<'_>) -> sqlx::Result<Vec<Answer>> {
        let Self {
            columns,
            width,
            values,
        } = self;
        let mut answers = Vec::new();
        if conn.is_sqlite() {
            let mut values = values.into_iter();
            while values.len() > 0 {
                let rows = (values.len() / width).min(SQLITE_ROWS);
                let text = format!(
                    "WITH batch ({columns}) AS ({}) {statement}",
                    sqlite_table(rows, width)
                );
                let arguments = sqlite_arguments(values.by_ref().take(rows * width));
                answers.push(execute(conn.again(), text, arguments).await?);
            }
        } else if !values.is_empty() {
            let arrays: Vec<_> = (1..=width).map(|column| format!("${column}")).collect();
            let text = format!(
                "WITH batch ({columns}) AS (SELECT * FROM unnest({})) {statement}",
                arrays.join(", ")
            );
            let arguments = postgres_arrays(&values, width);
            drop(values);
            answers.push(execute(conn, text, arguments).await?);
        }
        Ok(answers)
    }
}

/// Placeholders for `rows`, padded to a power of two so that few statements need preparing. The padding is left
/// unbound, which SQLite reads as null.
fn sqlite_table(rows: usize, width: usize) -> String {
    let row = format!("({}?)", "?,".repeat(width - 1));
    let others = format!(",{row}").repeat(rows.next_power_of_two() - 1);
    format!("SELECT * FROM (VALUES {row}{others}) WHERE column1 IS NOT NULL")
}

/// One array for each column.
fn postgres_arrays(values: &[Value], width: usize) -> Result<Bound, BoxDynError> {
    let mut arguments = PgArguments::default();
    for column in 0..width {
        macro_rules! add {
            ($variant:ident, |$cell:ident| $borrow:expr) => {{
                let cells = values[column..]
                    .iter()
                    .step_by(width)
                    .map(|cell| match cell {
                        Value::$variant($cell) => Ok($borrow),
                        _ => Err("a column of a batch holds values of two types"),
                    });
                arguments.add(cells.collect::<Result<Vec<_>, _>>()?)?
            }};
        }
        match values[column] {
            Value::Integer(_) => add!(Integer, |cell| *cell),
            Value::Real(_) => add!(Real, |cell| *cell),
            Value::Boolean(_) => add!(Boolean, |cell| *cell),
            Value::Text(_) => add!(Text, |cell| cell.as_deref()),
            Value::Bytes(_) => add!(Bytes, |cell| cell.as_deref()),
        }
    }
    Ok(Bound::Postgres(arguments))
}
