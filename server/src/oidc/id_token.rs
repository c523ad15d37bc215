use anyhow::{Context, Result, bail, ensure};
use hookpost_model::Secret;
use jsonwebtoken::{AlgorithmFamily, DecodingKey, Validation, errors::ErrorKind, jwk::Jwk};
use serde::Deserialize;
use serde_json::Value;

use super::Claims;

/// A JSON Web Key Set. It may hold keys of kinds that we cannot read.
#[derive(Deserialize)]
pub(super) struct Keys {
    keys: Vec<Value>,
}

pub(super) struct Expected<'a> {
    pub issuer: &'a str,
    pub audience: &'a str,
    pub nonce: &'a str,
}

pub(super) fn verify(token: &Secret, keys: &Keys, expected: &Expected<'_>) -> Result<Claims> {
    let header =
        jsonwebtoken::decode_header(token.expose()).context("the ID token cannot be read")?;
    let key = signing_key(keys, header.kid.as_deref())
        .context("the ID token's key is not among the provider's")?;
    let mut validation = Validation::new_for_family(key.family());
    validation.set_required_spec_claims(&["exp", "iss", "aud", "sub"]);
    validation.set_issuer(&[expected.issuer]);
    validation.set_audience(&[expected.audience]);
    validation.validate_nbf = true;
    let claims: Claims = match jsonwebtoken::decode(token.expose(), &key, &validation) {
        Ok(token) => token.claims,
        Err(error) => match error.kind() {
            ErrorKind::InvalidIssuer => bail!("the ID token is from another issuer"),
            ErrorKind::InvalidAudience => bail!("the ID token is for another audience"),
            ErrorKind::ExpiredSignature | ErrorKind::ImmatureSignature => {
                bail!("the ID token is not valid now. Check the two clocks")
            }
            _ => bail!("the ID token does not verify: {error}"),
        },
    };
    let is_ours = claims
        .text("azp")
        .is_none_or(|party| party == expected.audience);
    ensure!(is_ours, "the ID token was issued to another client");
    ensure!(
        claims.text("nonce") == Some(expected.nonce),
        "the ID token has another nonce"
    );
    Ok(claims)
}

fn signing_key(Keys { keys }: &Keys, id: Option<&str>) -> Option<DecodingKey> {
    let signing = keys.iter().filter(|key| key["use"] != "enc");
    let named = signing.filter(|key| id.is_none_or(|id| key["kid"] == id));
    let mut readable =
        named.filter_map(|key| DecodingKey::from_jwk(&Jwk::deserialize(key).ok()?).ok());
    // With a shared key that is published, anybody could sign.
    readable.find(|key| key.family() != AlgorithmFamily::Hmac)
}
