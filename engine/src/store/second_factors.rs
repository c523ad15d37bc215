//! Users' second factors. Whoever changes one holds the lock of the accounts.

use hookpost_model::UserId;

use crate::db::{Conn, Query};

table_row! {
    #[derive(sqlx_macros::FromRow)]
    struct SecondFactorRow in "second_factors" {
        pub id: UserId,
        pub master_key_id: String,
        pub sealed: Vec<u8>,
        pub is_confirmed: bool,
    }
}

pub(crate) async fn of(conn: Conn<'_>, user: UserId) -> sqlx::Result<Option<SecondFactorRow>> {
    sql!("SELECT * FROM second_factors WHERE id = $1", user)
        .optional(conn)
        .await
}

pub(crate) fn delete(user: UserId) -> Query {
    sql!("DELETE FROM second_factors WHERE id = $1", user)
}
