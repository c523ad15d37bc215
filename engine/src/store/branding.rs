//! The one row about the brand.

use hookpost_model::{Brand, Branding};
use sha2::{Digest, Sha256};

use crate::db::Conn;

pub const LOGO_PATH: &str = "/brand/logo";

const VERSION_BYTES: usize = 8;

impl From<Branding> for BrandingRow {
    fn from(branding: Branding) -> Self {
        let path_of = |logo| {
            format!(
                "{LOGO_PATH}?v={}",
                hex::encode(&Sha256::digest(logo)[..VERSION_BYTES])
            )
        };
        Self {
            id: 1,
            name: branding.name,
            color: branding.color.map(|color| color.to_string()),
            support_url: branding.support_url,
            public_docs: branding.public_docs,
            logo_path: branding.logo.as_ref().map(path_of),
            logo: branding.logo,
        }
    }
}

pub(crate) async fn stored(conn: Conn<'_>) -> sqlx::Result<Branding> {
    let found = sql!("SELECT * FROM branding").optional(conn).await?;
    Ok(found.unwrap_or_default())
}

table_row! {
    struct BrandingRow in "branding" {
        pub id: i64,
        pub name: Option<String>,
        pub color: Option<String>,
        pub support_url: Option<String>,
        pub public_docs: bool,
        pub logo_path: Option<String>,
        pub logo: Option<String>,
    }
}

/// All but the logo itself.
pub(crate) async fn brand(conn: Conn<'_>) -> sqlx::Result<Brand> {
    let select = sql!("SELECT name, color, logo_path, support_url, public_docs FROM branding");
    Ok(select.optional(conn).await?.unwrap_or_default())
}
