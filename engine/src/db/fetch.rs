/// A `SELECT` that is run for each of many rows of integers. It names their columns as `:column`.
///
/// SQLite runs it once a row, which is its cheapest way. PostgreSQL gets all the rows at once.
pub(crate) struct Fetch {
    pub(super) select: &'static str,
    /// In the order in which the statement first names them.
    pub(super) columns: &'static [&'static str],
    /// Row after row.
    pub(super) values: Vec<i64>,
}

impl Fetch {
    pub fn new(
        select: &'static str,
        columns: &'static [&'static str],
        values: impl IntoIterator<Item = i64>,
    ) -> Self {
        Self {
            select,
            columns,
            values: values.into_iter().collect(),
        }
    }

    /// For a statement that names only `:id`.
    pub fn by_id(select: &'static str, ids: impl IntoIterator<Item = i64>) -> Self {
        Self::new(select, &["id"], ids)
    }

    /// `OFFSET 0` leaves PostgreSQL's planner no other order of the join.
    pub(super) fn over_batch(&self) -> String {
        let name = |select: String, column: &&str| {
            select.replace(&format!(":{column}"), &format!("batch.{column}"))
        };
        let select = self.columns.iter().fold(self.select.into(), name);
        format!("SELECT found.* FROM batch, LATERAL ({select} OFFSET 0) found")
    }
}
