//! A user's own password and second factor.

use hookpost_model::Secret;

use super::prelude::*;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Account {
    pub email: String,
    pub has_password: bool,
    /// None without a second factor.
    pub recovery_codes_left: Option<usize>,
    pub is_second_factor_demanded: bool,
}

/// What an authenticator app needs, to type or to scan.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Pairing {
    pub secret: Secret,
    /// A QR code, as SVG.
    pub image: Secret,
}

/// It also answers a user who must add a second factor before anything else.
#[server(prefix = "/console", endpoint = "read_account", input = Json)]
pub async fn read_account(scope: Scope) -> Outcome<Account> {
    let crate::server::Visitor { engine, caller, .. } = visitor(scope).await?;
    Ok(Account {
        recovery_codes_left: engine.second_factors().recovery_codes_left(&caller).await?,
        email: caller.name().into(),
        has_password: engine.sessions().has_password(&caller).await?,
        is_second_factor_demanded: engine.second_factors().are_demanded().await?,
    })
}

#[server(prefix = "/console", endpoint = "change_password", input = Json)]
pub async fn change_password(scope: Scope, current: Secret, password: Secret) -> Outcome<()> {
    let visitor = visitor(scope).await?;
    Cookie::Console.keep(
        &visitor
            .engine
            .sessions()
            .change_password(&visitor.caller, current, password)
            .await?,
    );
    Ok(())
}

#[server(prefix = "/console", endpoint = "begin_second_factor", input = Json)]
pub async fn begin_second_factor(scope: Scope, password: Secret) -> Outcome<Pairing> {
    use qrcode::{QrCode, render::svg};

    let visitor = visitor(scope).await?;
    let enrolment = visitor
        .engine
        .second_factors()
        .begin(&visitor.caller, password)
        .await?;
    // Only names of a thousand bytes would not fit, and the secret can still be typed then.
    let code = QrCode::new(enrolment.url.expose());
    let image = code
        .map(|code| code.render::<svg::Color<'_>>().build())
        .unwrap_or_default();
    Ok(Pairing {
        secret: enrolment.secret,
        image: image.into(),
    })
}

/// Gives the recovery codes.
#[server(prefix = "/console", endpoint = "confirm_second_factor", input = Json)]
pub async fn confirm_second_factor(scope: Scope, code: Secret) -> Outcome<Vec<Secret>> {
    let visitor = visitor(scope).await?;
    let (codes, session) = visitor
        .engine
        .second_factors()
        .confirm(&visitor.caller, &code)
        .await?;
    Cookie::Console.keep(&session);
    Ok(codes)
}

#[server(prefix = "/console", endpoint = "renew_recovery_codes", input = Json)]
pub async fn renew_recovery_codes(scope: Scope, password: Secret) -> Outcome<Vec<Secret>> {
    let visitor = visitor(scope).await?;
    Ok(visitor
        .engine
        .second_factors()
        .renew_recovery_codes(&visitor.caller, password)
        .await?)
}

#[server(prefix = "/console", endpoint = "remove_second_factor", input = Json)]
pub async fn remove_second_factor(scope: Scope, password: Secret) -> Outcome<()> {
    let visitor = visitor(scope).await?;
    Ok(visitor
        .engine
        .second_factors()
        .remove_own(&visitor.caller, password)
        .await?)
}
