//! A store that an earlier release has left.

use std::fs;

use crate::prelude::*;

on_both_stores!(only_serve_and_migrate_upgrade_a_store);

const RELEASED: &str = concat!(
    env!("CARGO_MANIFEST_DIR"),
    "/../engine/tests/fixtures/0.2.0"
);

async fn only_serve_and_migrate_upgrade_a_store(kind: Kind) {
    for upgrades_by_serving in [false, true] {
        let site = Site::new(kind).await;
        match kind {
            Kind::Sqlite => {
                _ = fs::copy(
                    format!("{RELEASED}/hookpost.db"),
                    site.store.folder().join("hookpost.db"),
                )
                .unwrap()
            }
            Kind::Postgres => {
                _ = site
                    .store
                    .sql(&fs::read_to_string(format!("{RELEASED}/postgres.sql")).unwrap())
                    .await
            }
        }
        let complaint = site
            .complaint(&["keys", "create", "--scope", "admin"])
            .await;
        assert!(
            complaint.contains("hookpost migrate") && complaint.contains("serve"),
            "{complaint}"
        );
        assert_eq!(site.store.count("_sqlx_migrations").await, 2);

        let log = match upgrades_by_serving {
            true => site
                .serve_with_key(String::new(), &["--no-deliver"])
                .await
                .log(),
            false => site.output(&["migrate"]).await,
        };
        assert!(log.contains("from schema 2 to"), "{log}");
        site.output(&["keys", "create", "--scope", "admin"]).await;
    }
}
