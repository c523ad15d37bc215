//! The fragments of SQL that the two databases spell differently.

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Dialect {
    Sqlite,
    Postgres,
}

impl Dialect {
    /// A condition: `column` holds the text or bytes bound to `?`.
    pub fn contains(self, column: &str) -> String {
        match self {
            Self::Sqlite => format!("instr({column}, ?) > 0"),
            Self::Postgres => format!("position(? IN {column}) > 0"),
        }
    }

    /// A condition: `column` is among the results of a subquery, which runs first. Unlike a join,
    /// this leaves the planner no other order, however empty it believes the table to be.
    pub fn among(self, column: &str, subquery: &str) -> String {
        match self {
            Self::Sqlite => format!("{column} IN ({subquery})"),
            Self::Postgres => format!("{column} = ANY(ARRAY({subquery}))"),
        }
    }

    /// A condition: `column` is among the `id`s of a [`super::Batch`].
    pub fn in_batch(self, column: &str) -> String {
        self.among(column, "SELECT id FROM batch")
    }

    /// What follows a table's name to keep a query to a partial index. Lacking statistics, SQLite
    /// would rather scan a whole one that also fits.
    pub fn through(self, index: &str) -> String {
        match self {
            Self::Sqlite => format!("INDEXED BY {index}"),
            Self::Postgres => String::new(),
        }
    }

    /// An id as it stands in the indexes that order events, deliveries and audit entries by their
    /// owner. On PostgreSQL no other index can then serve the query.
    pub fn list_key(self, id: &str) -> String {
        match self {
            Self::Sqlite => id.into(),
            Self::Postgres => format!("({id} + 0)"),
        }
    }

    /// What ends a `SELECT` to keep its rows of `table` from being deleted. On SQLite the
    /// transaction already holds the only write lock.
    pub fn keeping(self, table: &str) -> String {
        match self {
            Self::Sqlite => String::new(),
            Self::Postgres => format!("FOR KEY SHARE OF {table}"),
        }
    }
}
