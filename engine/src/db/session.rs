//! One connection to PostgreSQL, on which no call waits for ever.

use std::{io, time::Duration};

use sqlx::{
    AssertSqlSafe, Connection, PgConnection,
    postgres::{PgConnectOptions, PgRow},
};
use tokio::time::timeout;

/// How long PostgreSQL may stay silent before the link to it counts as cut. With the wait for a
/// connection, a caller hears within 15 seconds.
pub(super) const PATIENCE: Duration = Duration::from_secs(10);

#[derive(Clone, Copy, PartialEq)]
pub(super) enum State {
    Ready,
    /// A call is under way, or its caller went away in the middle of it.
    Busy,
    /// The server went silent, went away or turned read-only.
    Broken,
}

pub(crate) struct PgSession {
    pub(super) connection: PgConnection,
    pub(super) state: State,
    /// None for a command that a person watches, and that may take long.
    pub(super) patience: Option<Duration>,
    pub(super) keeps_statements: bool,
    /// The statements that [`Self::prepare`] has named, in order.
    prepared: Vec<&'static str>,
}

impl PgSession {
    pub(super) async fn connect(options: &PgConnectOptions) -> sqlx::Result<Self> {
        let connecting = timeout(PATIENCE, PgConnection::connect_with(options));
        Ok(Self {
            connection: connecting.await.map_err(io::Error::from)??,
            state: State::Ready,
            patience: Some(PATIENCE),
            keeps_statements: true,
            prepared: Vec::new(),
        })
    }

    pub(super) async fn call<'a, T, Call>(
        &'a mut self,
        call: impl FnOnce(&'a mut PgConnection) -> Call,
    ) -> sqlx::Result<T>
    where
        Call: Future<Output = sqlx::Result<T>>,
    {
        self.state = State::Busy;
        let call = call(&mut self.connection);
        let answer = match self.patience {
            Some(patience) => timeout(patience, call)
                .await
                .unwrap_or_else(|_| Err(silence())),
            None => call.await,
        };
        self.state = match &answer {
            Err(error) if ends_the_session(error) => State::Broken,
            _ => State::Ready,
        };
        answer
    }

    /// Runs statements that take no values, in one round trip.
    pub(super) async fn script(&mut self, statements: &str) -> sqlx::Result<Vec<PgRow>> {
        tracing::trace!(statement = %statements);
        let statements = sqlx::raw_sql(AssertSqlSafe(statements.to_owned()));
        self.call(|connection| sqlx::Executor::fetch_all(connection, statements))
            .await
    }

    /// Gives the name by which a script can execute the statement, which `key` stands for.
    pub(super) async fn prepare(
        &mut self,
        key: &'static str,
        statement: impl FnOnce() -> String,
    ) -> sqlx::Result<String> {
        let known = self.prepared.iter().position(|known| *known == key);
        let name = format!("fetch_{}", known.unwrap_or(self.prepared.len()));
        if known.is_none() {
            self.script(&format!("PREPARE {name} AS {}", statement()))
                .await?;
            self.prepared.push(key);
        }
        Ok(name)
    }

    pub(super) async fn close(self) {
        // Whatever comes of the goodbye, the socket is closed.
        timeout(Duration::from_secs(1), self.connection.close())
            .await
            .ok();
    }
}

fn silence() -> sqlx::Error {
    io::Error::new(io::ErrorKind::TimedOut, "the database has gone silent").into()
}

fn ends_the_session(error: &sqlx::Error) -> bool {
    const READ_ONLY: &str = "25006";
    const IDLE_TOO_LONG: &str = "25P03";
    const ENDED_BY_SERVER: &str = "57P";
    const LINK_FAILED: &str = "08";
    let Some(code) = error.as_database_error().and_then(|error| error.code()) else {
        return true;
    };
    [READ_ONLY, IDLE_TOO_LONG, ENDED_BY_SERVER, LINK_FAILED]
        .iter()
        .any(|class| code.starts_with(class))
}
