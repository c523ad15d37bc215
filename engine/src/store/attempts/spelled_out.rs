//! Attempts as releases up to 0.2.0 stored them, in JSON. They are read where they are, since a
//! migration would have to rewrite the whole log.

use std::collections::BTreeMap;

use base64::{Engine, prelude::BASE64_STANDARD};
use serde::Deserialize;

use crate::{request::Stamp, signing::Signatures};

#[derive(sqlx_macros::FromRow)]
pub(super) struct Columns {
    stamp: Option<String>,
    response_headers: Option<String>,
}

#[derive(Deserialize)]
struct TextStamp {
    #[serde(rename = "v")]
    version: String,
    #[serde(rename = "p")]
    prefix: String,
    #[serde(rename = "t")]
    seconds: i64,
    #[serde(rename = "s")]
    own_header: String,
    #[serde(rename = "w", default)]
    standard_header: String,
    #[serde(rename = "c", default)]
    custom_names: Vec<String>,
    #[serde(rename = "m")]
    template: Option<(i64, String)>,
    #[serde(rename = "r")]
    trace: Option<String>,
    #[serde(rename = "n")]
    twin_prefix: Option<String>,
}

impl Columns {
    pub fn stamp(&self) -> sqlx::Result<Option<Stamp>> {
        let Some(json) = &self.stamp else {
            return Ok(None);
        };
        let text: TextStamp = serde_json::from_str(json).map_err(sqlx::Error::decode)?;
        let own = text
            .own_header
            .split(",v1=")
            .filter_map(|part| hex::decode(part).ok()?.try_into().ok());
        let standard = text.standard_header.split(' ').filter_map(|part| {
            BASE64_STANDARD
                .decode(part.strip_prefix("v1,")?)
                .ok()?
                .try_into()
                .ok()
        });
        Ok(Some(Stamp {
            signatures: Signatures {
                seconds: text.seconds,
                is_timestamped: text.own_header.starts_with("t="),
                own: own.collect(),
                standard: standard.collect(),
            },
            version: text.version,
            prefix: text.prefix,
            custom_names: text.custom_names,
            template: text.template,
            trace: text.trace,
            twin_prefix: text.twin_prefix,
        }))
    }

    pub fn response_headers(&self) -> sqlx::Result<BTreeMap<String, String>> {
        serde_json::from_str(self.response_headers.as_deref().unwrap_or("{}"))
            .map_err(sqlx::Error::decode)
    }
}
