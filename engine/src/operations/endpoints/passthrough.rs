//! An endpoint with `passthrough` gets requests that are signed with a source's secret. So whoever can
//! point it somewhere must be one who may manage that source.

use hookpost_model::{Permission, Problem, Result};

use crate::{
    db::Conn,
    operations::Caller,
    store::{endpoints::EndpointRow, sources},
};

pub(super) fn require_right_to_change(caller: &Caller, row: &EndpointRow) -> Result<()> {
    let may = caller.may(Permission::ManageSources) || row.settings().read().passthrough.is_empty();
    let detail = "An endpoint that passes requests through is set up and changed only with an admin key, or by a member.";
    may.then_some(()).ok_or_else(|| Problem::forbidden(detail))
}

/// `before` is the endpoint as it was, unless it is new.
pub(super) async fn check(
    conn: Conn<'_>,
    caller: &Caller,
    before: Option<&EndpointRow>,
    row: &EndpointRow,
) -> Result<()> {
    before
        .into_iter()
        .chain([row])
        .try_for_each(|row| require_right_to_change(caller, row))?;
    let settings = row.settings().read();
    if settings.passthrough.is_empty() {
        return Ok(());
    }
    if settings.template.is_some() {
        return Err(Problem::invalid(
            "passthrough",
            "It sends the provider's own body, so it cannot stand beside a template. Remove one of the two.",
        ));
    }
    let known = sources::of_applications(conn, &[row.application_id]).await?;
    match settings
        .passthrough
        .iter()
        .find(|id| known.iter().all(|source| source.id != **id))
    {
        Some(id) => Err(Problem::invalid(
            "passthrough",
            format!("This application has no source {id}."),
        )),
        None => Ok(()),
    }
}
