use serde::{Deserialize, Serialize};

text_enum! {
    Theme {
        Light = "light",
        Dark = "dark",
    }
}

wire! {
    #[derive(Default)]
    #[serde(deny_unknown_fields)]
    #[cfg_attr(feature = "server", schema(examples(json!({"actor": "ada@example.com"}))))]
    pub struct NewPortalLink {
        #[serde(default)]
        pub read_only: bool,
        /// Who the visitor is, for the audit log.
        pub actor: Option<String>,
        /// A link back to your product, which is also where an ended visit points.
        pub return_url: Option<String>,
        /// The browser's own choice, unless given.
        pub theme: Option<Theme>,
        /// For the `src` of a frame, on a page of one of `HOOKPOST_PORTAL_ORIGINS`.
        #[serde(default)]
        pub embed: bool,
    }
}

/// What a portal link says about the look of its pages. It outlasts the visit.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "server", derive(sqlx_macros::FromRow))]
pub struct PortalOptions {
    pub return_url: Option<String>,
    pub theme: Option<Theme>,
}
