//! What an import had brought and somebody then deleted, so that no later import brings it back.

use hookpost_model::AppId;

use crate::db::Conn;

/// Something of another sender's, by the name that it has there.
#[derive(Clone, Copy)]
pub enum Imported<'a> {
    Application(&'a str),
    Endpoint(AppId, &'a str),
    EventType(&'a str),
}

impl Imported<'_> {
    fn name(self) -> String {
        match self {
            Self::Application(id) => format!("application {id}"),
            Self::Endpoint(app, id) => format!("endpoint {id} of {app}"),
            Self::EventType(name) => format!("event type {}", name.to_ascii_lowercase()),
        }
    }

    pub(crate) async fn note_deleted(self, conn: Conn<'_>) -> sqlx::Result<()> {
        let insert = "INSERT INTO deleted_imports (name) VALUES ($1) ON CONFLICT DO NOTHING";
        sql!(insert, self.name()).run(conn).await.map(drop)
    }

    pub(crate) async fn was_deleted(self, conn: Conn<'_>) -> sqlx::Result<bool> {
        sql!("SELECT 1 FROM deleted_imports WHERE name = $1", self.name())
            .finds_a_row(conn)
            .await
    }
}
