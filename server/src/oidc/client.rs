//! `openidconnect`'s client, for tokens with claims of any name.

use std::time::Duration;

use openidconnect::{
    AccessToken, AdditionalClaims, EndpointNotSet, EndpointSet, OAuth2TokenResponse, RefreshToken,
    Scope, StandardErrorResponse, TokenResponse, core::*,
};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct OtherClaims {
    #[serde(flatten)]
    all: Map<String, Value>,
}

impl AdditionalClaims for OtherClaims {}

pub(super) type IdToken = openidconnect::IdToken<
    OtherClaims,
    CoreGenderClaim,
    CoreJweContentEncryptionAlgorithm,
    CoreJwsSigningAlgorithm,
>;

pub(super) type Userinfo = openidconnect::UserInfoClaims<OtherClaims, CoreGenderClaim>;

/// Only what is used. The crate's own type refuses Entra's first version, whose `expires_in` is a string.
#[derive(Debug, Serialize, Deserialize)]
pub(super) struct Tokens {
    access_token: AccessToken,
    id_token: Option<IdToken>,
}

impl OAuth2TokenResponse for Tokens {
    type TokenType = CoreTokenType;

    fn access_token(&self) -> &AccessToken {
        &self.access_token
    }

    fn token_type(&self) -> &CoreTokenType {
        &CoreTokenType::Bearer
    }

    fn expires_in(&self) -> Option<Duration> {
        None
    }

    fn refresh_token(&self) -> Option<&RefreshToken> {
        None
    }

    fn scopes(&self) -> Option<&Vec<Scope>> {
        None
    }
}

impl
    TokenResponse<
        OtherClaims,
        CoreGenderClaim,
        CoreJweContentEncryptionAlgorithm,
        CoreJwsSigningAlgorithm,
    > for Tokens
{
    fn id_token(&self) -> Option<&IdToken> {
        self.id_token.as_ref()
    }
}

/// `Endpoints` says whether it knows where to authorize and where to get tokens.
pub(super) type Client<Endpoints = EndpointSet> = openidconnect::Client<
    OtherClaims,
    CoreAuthDisplay,
    CoreGenderClaim,
    CoreJweContentEncryptionAlgorithm,
    CoreJsonWebKey,
    CoreAuthPrompt,
    StandardErrorResponse<CoreErrorResponseType>,
    Tokens,
    CoreTokenIntrospectionResponse,
    CoreRevocableToken,
    CoreRevocationErrorResponse,
    Endpoints,
    EndpointNotSet,
    EndpointNotSet,
    EndpointNotSet,
    Endpoints,
    EndpointNotSet,
>;
