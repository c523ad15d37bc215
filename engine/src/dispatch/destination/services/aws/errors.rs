//! Reading AWS's refusals, which come as JSON or as XML.

use http::StatusCode;
use serde_json::Value;

use super::Refusal;
use crate::egress::Response;

pub(super) const BAD_KEYS: [&str; 7] = [
    "InvalidClientTokenId",
    "UnrecognizedClient",
    "InvalidAccessKeyId",
    "SignatureDoesNotMatch",
    "InvalidSignature",
    "IncompleteSignature",
    "AuthFailure",
];
/// Some services say that a message is too large only in words, under a code that may mean anything.
const TOO_LARGE: [&str; 5] = [
    "must be shorter than",
    "Message too long",
    "Total size of the entries",
    "is over the limit",
    "Invalid binary character",
];

pub(in super::super) fn xml_text(response: &Response, name: &str) -> Option<String> {
    let document = roxmltree::Document::parse(str::from_utf8(&response.body).ok()?.trim()).ok()?;
    Some(
        document
            .descendants()
            .find(|node| node.tag_name().name() == name)?
            .text()?
            .into(),
    )
}

pub(super) fn code_in(response: &Response) -> Option<String> {
    let json: Value = serde_json::from_slice(&response.body).unwrap_or_default();
    let named = json["__type"]
        .as_str()
        .or(response.headers.get("x-amzn-errortype").map(String::as_str));
    xml_text(response, "Code")
        .or_else(|| Some(named?.rsplit('#').next()?.split(':').next()?.into()))
}

pub(super) fn refusal_in(response: Response) -> Refusal {
    let json: Value = serde_json::from_slice(&response.body).unwrap_or_default();
    let message = json["message"]
        .as_str()
        .or(json["Message"].as_str())
        .map(String::from)
        .or_else(|| xml_text(&response, "Message"));
    let code = code_in(&response).unwrap_or_else(|| format!("HTTP {}", response.status.as_u16()));
    refusal_by_code(&code, &message.unwrap_or_default(), response.status).with(response)
}

pub(in super::super) fn refusal_by_code(code: &str, message: &str, status: StatusCode) -> Refusal {
    let said = if message.is_empty() {
        code.into()
    } else {
        format!("{code}: {message}")
    };
    let is = |parts: &[&str]| parts.iter().any(|part| code.contains(part));
    if status == StatusCode::TOO_MANY_REQUESTS
        || is(&[
            "Throttl",
            "SlowDown",
            "TooManyRequests",
            "RequestLimitExceeded",
        ])
    {
        return Refusal::throttled(&said);
    }
    if status.is_server_error() || is(&["Internal", "RequestTimeout"]) {
        return Refusal::passing(&said);
    }
    if status == StatusCode::PAYLOAD_TOO_LARGE
        || is(&[
            "EntityTooLarge",
            "InvalidMessageContents",
            "MalformedDetail",
        ])
        || TOO_LARGE.iter().any(|words| message.contains(words))
    {
        return Refusal::unfit(&said);
    }
    let next = if is(&BAD_KEYS) {
        "Check the access key id, its secret and the region."
    } else if is(&["KMS", "Kms"]) {
        "It is encrypted with a key of your own, so also allow kms:GenerateDataKey and kms:Decrypt on that."
    } else if is(&["AccessDenied", "AuthorizationError", "NotAuthorized"]) {
        "Give the user or the role the policy that the endpoint's form shows."
    } else if is(&["NonExistent", "NotExist", "NotFound", "NoSuch"]) {
        "Create it, or check its name and the region."
    } else if status.is_redirection() || is(&["AuthorizationHeaderMalformed", "IllegalLocation"]) {
        "It is in another region. Give the endpoint that one."
    } else {
        "Check the endpoint's destination against that."
    };
    Refusal::rejected(&said, next)
}

/// For a success that does not say that the service has the message.
pub(in super::super) fn unconfirmed(response: Response) -> Refusal {
    Refusal::rejected(
        "The answer has no id for the message",
        "Check that the URL is the service's own.",
    )
    .with(response)
}
