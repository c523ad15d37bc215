use hookpost_engine::{Csv, Engine, can};
use hookpost_model::{Problem, Result};
use http::HeaderMap;

use super::{Cookie, Visitor};
use crate::calls::{Download, Scope};

/// `what` is the parameter of a link that [`Download::href`] made.
pub async fn export(engine: Engine, headers: &HeaderMap, what: &str) -> Result<Csv> {
    let (scope, download): (Scope, Download) = serde_json::from_str(what)
        .map_err(|_| Problem::invalid("what", "This page is out of date. Reload it."))?;
    let token = Cookie::of(&scope).token_in(headers, &engine);
    let visitor = Visitor::of(engine, scope, &token).await?;
    let exports = visitor.engine.exports();
    match download {
        Download::Log(search) if search.of_events => {
            exports
                .events(&*visitor.can::<can::Read>().await?, search.event_filter())
                .await
        }
        Download::Log(search) => {
            exports
                .deliveries(&*visitor.can::<can::Read>().await?, search.filter)
                .await
        }
        Download::Usage(filter) => exports.usage(&visitor.across()?, filter).await,
        Download::Audit(filter) => exports.audit(visitor.can().await?, filter).await,
    }
}
