//! Bringing a store's schema to this release's. Only those who are asked to may do that to a store
//! that exists, since the release that made it can then no longer open it.

use sqlx::migrate::Migrator;

use super::{Conn, Database, Db, Dialect, StoreError};

/// The numbers of two schemas. `from` is 0 for a new store.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Upgrade {
    pub from: i64,
    pub to: i64,
}

impl Upgrade {
    /// What running the migrator would do, if that is allowed.
    pub(super) async fn of(
        mut conn: Conn<'_>,
        migrator: &Migrator,
        is_allowed: bool,
    ) -> Result<Self, StoreError> {
        let has_history = match conn.dialect() {
            Dialect::Sqlite => {
                "SELECT count(*) > 0 FROM sqlite_schema WHERE name = '_sqlx_migrations'"
            }
            Dialect::Postgres => "SELECT to_regclass('_sqlx_migrations') IS NOT NULL",
        };
        let from = match sql!(has_history).value(conn.again()).await? {
            true => {
                sql!("SELECT COALESCE(max(version), 0) FROM _sqlx_migrations")
                    .value(conn)
                    .await?
            }
            false => 0,
        };
        let to = migrator
            .iter()
            .map(|migration| migration.version)
            .max()
            .unwrap_or(0);
        if (1..to).contains(&from) {
            if !is_allowed {
                return Err(StoreError::TooOld(Self { from, to }));
            }
            tracing::warn!(
                from,
                to,
                "upgrading the store from schema {from} to {to}. Earlier releases can then no longer open it"
            );
        }
        Ok(Self { from, to })
    }
}

impl Database {
    /// Upgrades the store, and does nothing else. It needs no master key.
    pub async fn migrate(&self) -> Result<Upgrade, StoreError> {
        let _not_served = self.lock_for_serving()?;
        let _opening = self.lock_for_opening().await?;
        let (db, upgrade) = Db::open(self, true).await?;
        db.close().await;
        Ok(upgrade)
    }
}
