//! The key comes from the event, so a retry or a replay writes the same object.

use base64::{Engine, prelude::BASE64_STANDARD};
use hookpost_model::{Period, Problem, Result};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use sha2::{Digest, Sha256};
use url::Url;

use super::{
    Fields, Parcel, Place, Refusal, Service, Way,
    aws::{self, Account, Api, Call},
};
use crate::egress::Response;

const ESCAPED_IN_KEYS: &AsciiSet = &NON_ALPHANUMERIC
    .remove(b'-')
    .remove(b'.')
    .remove(b'_')
    .remove(b'~')
    .remove(b'/');
/// A key may have 1,024.
const PREFIX_BYTES: usize = 900;

pub(super) const SERVICE: Service = Service {
    name: "s3",
    fields: &[&["bucket", "prefix"], aws::FIELDS],
    secrets: aws::SECRETS,
    read,
    rights: |fields, config, app| {
        let arn = format!(
            "{}:s3:::{}/{}*",
            aws::arn_start(fields),
            fields.get("bucket").unwrap_or("BUCKET"),
            fields.get("prefix").unwrap_or_default()
        );
        aws::rights(&["s3:PutObject"], &arn, config, app)
    },
};

struct Bucket {
    service_url: Url,
    /// Of every object, up to its day.
    path: String,
}

fn read(fields: &Fields) -> Result<Place> {
    let (name, prefix) = (
        fields.name("bucket", "._-", 63)?,
        fields.get("prefix").unwrap_or_default(),
    );
    if !name.starts_with(|first: char| first.is_ascii_alphanumeric()) {
        return Err(Problem::invalid("bucket", "Use the bucket's name alone."));
    }
    if prefix.len() > PREFIX_BYTES
        || prefix.starts_with('/')
        || prefix.split('/').any(|step| matches!(step, "." | ".."))
    {
        return Err(Problem::invalid(
            "prefix",
            "Use up to 900 bytes, such as webhooks/, with no slash at the start and no step of dots alone.",
        ));
    }
    let account = Account::read(fields)?;
    // AWS's certificate does not cover a name with a dot, and look-alikes seldom have a host for each bucket.
    let has_own_host = account.endpoint.is_none() && !name.contains(['.', '_']);
    let host = account.url_of(&if has_own_host {
        format!("{name}.s3")
    } else {
        "s3".into()
    })?;
    let prefix = utf8_percent_encode(prefix, ESCAPED_IN_KEYS);
    let path = if has_own_host {
        format!("/{prefix}")
    } else {
        format!("{}/{name}/{prefix}", host.1.path().trim_end_matches('/'))
    };
    let bucket = Bucket {
        service_url: host.1.clone(),
        path,
    };
    account.into_place(&format!("s3://{name}/{prefix}"), vec![host], bucket)
}

impl Api for Bucket {
    async fn send(
        &self,
        account: &Account,
        parcel: &Parcel,
        way: Way<'_>,
    ) -> Result<Response, Refusal> {
        let mut url = self.service_url.clone();
        url.set_path(&format!(
            "{}{}/{}.json",
            self.path,
            Period::Day.name(parcel.event.created_at()),
            parcel.event
        ));
        let mut headers = vec![("content-type".into(), parcel.content_type.clone())];
        headers.extend(
            parcel
                .attributes
                .iter()
                .map(|(name, value)| (format!("x-amz-meta-{name}"), value.clone())),
        );
        // A bucket with Object Lock demands one, and some look-alikes refuse it.
        if account.endpoint.is_none() {
            headers.push((
                "x-amz-checksum-sha256".into(),
                BASE64_STANDARD.encode(Sha256::digest(&parcel.body)),
            ));
        }
        let response = account
            .call(
                Call {
                    service: "s3",
                    method: http::Method::PUT,
                    url,
                    headers,
                    body: parcel.body.clone(),
                },
                way,
            )
            .await?;
        if response.headers.contains_key("etag") {
            Ok(response)
        } else {
            Err(aws::unconfirmed(response))
        }
    }
}
