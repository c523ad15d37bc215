//! The part of migration 4 that SQL cannot do: it keeps each filter as it was typed, but for its bare lists.

use crate::{
    db::{Db, Lock},
    shaping::with_lists_under_eq,
    store::settings::SettingsText,
};

pub(crate) async fn respell(db: &Db) -> sqlx::Result<()> {
    if !sql!("SELECT may_have_bare_lists FROM instance")
        .value(db.read())
        .await?
    {
        return Ok(());
    }
    let mut tx = db.write(Lock::Instance).await?;
    let mut after = 0;
    loop {
        let select = sql!(
            "SELECT id, settings FROM endpoints WHERE id > $1 ORDER BY id LIMIT 1000",
            after
        );
        let rows: Vec<(i64, String)> = select.all(tx.conn()).await?;
        let Some((last, _)) = rows.last() else { break };
        after = *last;
        for (id, stored) in rows {
            let mut settings = SettingsText::parse(&stored);
            if let Some(filter) = settings
                .read()
                .filter
                .as_ref()
                .and_then(with_lists_under_eq)
            {
                settings.set_text("filter", filter);
                // Another process may have started first, and be saving this endpoint.
                let update = "UPDATE endpoints SET settings = $2 WHERE id = $1 AND settings = $3";
                sql!(update, id, settings.stored(), stored)
                    .run(tx.conn())
                    .await?;
            }
        }
    }
    sql!("UPDATE instance SET may_have_bare_lists = FALSE")
        .run(tx.conn())
        .await?;
    tx.commit().await
}
