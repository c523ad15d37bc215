use hookpost_model::AppId;

table_row! {
    /// A task as it is stored. Its key is the first two columns.
    #[derive(sqlx_macros::FromRow)]
    struct TaskRow in "tasks" {
        pub owner_id: i64,
        pub kind: String,
        pub application_id: Option<AppId>,
        pub plan: String,
        pub total: Option<i64>,
        pub done: i64,
        pub running: bool,
    }
}
