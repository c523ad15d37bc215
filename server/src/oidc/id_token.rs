use std::time::SystemTime;

use anyhow::{Result, anyhow, ensure};
use hookpost_model::MINUTE;
use openidconnect::{
    ClaimsVerificationError as Fault, ClientId, IssuerUrl, Nonce,
    core::{CoreIdTokenVerifier, CoreJsonWebKeySet},
};

use super::{Claims, client::IdToken};

const NOT_VALID_NOW: &str = "the ID token is not valid now. Check the two clocks";

pub(super) fn verify(
    token: &IdToken,
    client: ClientId,
    issuer: IssuerUrl,
    keys: CoreJsonWebKeySet,
    nonce: &Nonce,
) -> Result<Claims> {
    // Without the client's secret, it takes no signature by a shared key.
    let verifier = CoreIdTokenVerifier::new_public_client(client.clone(), issuer, keys)
        .allow_any_alg()
        // Zitadel also names the project, and each client in it.
        .set_other_audience_verifier_fn(|_| true)
        .set_time_fn(|| (SystemTime::now() - MINUTE).into());
    let claims = token
        .claims(&verifier, nonce)
        .map_err(|fault| match fault {
            Fault::InvalidIssuer(_) => anyhow!("the ID token is from another issuer"),
            Fault::InvalidAudience(_) => anyhow!("the ID token is for another audience"),
            Fault::InvalidNonce(_) => anyhow!("the ID token has another nonce"),
            Fault::Expired(_) => anyhow!(NOT_VALID_NOW),
            other => anyhow!(other).context("the ID token does not verify"),
        })?;
    ensure!(
        claims
            .authorized_party()
            .is_none_or(|party| *party == client),
        "the ID token was issued to another client"
    );
    let claims = Claims::of(claims)?;
    let latest_start = (SystemTime::now() + MINUTE).duration_since(SystemTime::UNIX_EPOCH)?;
    ensure!(
        claims.number("nbf") <= Some(latest_start.as_secs_f64()),
        NOT_VALID_NOW
    );
    Ok(claims)
}
