//! The brand, and the public docs.

use hookpost_model::{Brand, BrandingChange, EventDocs};

use super::prelude::*;

#[server(prefix = "/console", endpoint = "read_brand", input = Json)]
pub async fn read_brand(scope: Scope) -> Outcome<Brand> {
    let (engine, _) = allowed::<can::Administer>(scope).await?;
    Ok(engine.branding().brand().await?)
}

#[server(prefix = "/console", endpoint = "change_branding", input = Json)]
pub async fn change_branding(scope: Scope, change: BrandingChange) -> Outcome<()> {
    let (engine, can) = allowed(scope).await?;
    engine.branding().change(&can, change).await?;
    Ok(())
}

#[server(prefix = "/console", endpoint = "read_event_docs", input = Json)]
pub async fn read_event_docs(page: i64) -> Outcome<EventDocs> {
    Ok(engine().catalogue().public_docs(page).await?)
}
