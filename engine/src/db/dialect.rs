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

    /// A condition: `column` is `text` in any case of the letters A to Z. `events_by_subject` serves it.
    pub fn equals_in_any_case(self, column: &str, text: &str) -> String {
        match self {
            Self::Sqlite => format!("{column} IS NOT NULL AND lower({column}) = lower({text})"),
            Self::Postgres => format!(
                r#"{column} IS NOT NULL AND lower({column} COLLATE "C") = lower({text} COLLATE "C")"#
            ),
        }
    }

    pub fn no_bytes(self) -> &'static str {
        match self {
            Self::Sqlite => "x''",
            Self::Postgres => "''",
        }
    }

    /// The server's time in milliseconds. SQLite has no clock of its own, and gives null.
    pub fn own_time(self) -> &'static str {
        match self {
            Self::Sqlite => "NULL",
            Self::Postgres => "(extract(epoch FROM clock_timestamp()) * 1000)::bigint",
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

    /// A table to join, whose rows are looked up for each row before it. `condition` must stand in
    /// the query too. PostgreSQL may otherwise swap the sides of a join, and read all of this one.
    pub fn looked_up(self, table: &str, alias: &str, condition: &str) -> String {
        match self {
            Self::Sqlite => format!("{table} {alias}"),
            Self::Postgres => format!(
                "LATERAL (SELECT * FROM {table} {alias} WHERE {condition} OFFSET 0) {alias}"
            ),
        }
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
