//! What the services of AWS share. Requests are signed here, and go out as any other, under the address rules.

mod errors;
mod roles;

use std::{
    sync::Arc,
    time::{Duration, UNIX_EPOCH},
};

use aws_credential_types::Credentials;
use aws_sigv4::{
    http_request::{
        PayloadChecksumKind, PercentEncodingMode, SignableBody, SignableRequest, SigningSettings,
        UriPathNormalizationMode, sign,
    },
    sign::v4::SigningParams,
};
use bytes::Bytes;
use futures_util::future::BoxFuture;
use hookpost_model::{AppId, AttemptError, Problem, Result, Timestamp, limits};
use http::{HeaderMap, HeaderName, HeaderValue, Method};
use serde_json::json;
use sha2::{Digest, Sha256};
use url::Url;

use self::roles::Role;
pub(super) use self::{
    errors::{refusal_by_code, unconfirmed, xml_text},
    roles::external_id,
};
use super::{Fields, Parcel, Place, Refusal, Target, Way};
use crate::{
    config::Config,
    egress::{Failure, Outgoing, Response},
};

pub(super) const FIELDS: &[&str] = &["region", "endpoint_url", "access_key_id", "role_arn"];
pub(super) const SECRETS: &[(&str, &str)] = &[("secret_access_key", "access_key_id")];

/// Where a service is, and how to be let in.
pub(super) struct Account {
    pub region: String,
    /// Of a look-alike.
    pub endpoint: Option<Url>,
    login: Login,
}

enum Login {
    Keys(Credentials),
    Role(Role),
}

/// One service's own part.
pub(super) trait Api: Send + Sync + 'static {
    const HAS_ATTRIBUTES: bool = true;
    fn send(
        &self,
        account: &Account,
        parcel: &Parcel,
        way: Way<'_>,
    ) -> impl Future<Output = Result<Response, Refusal>> + Send;
}

pub(super) struct Call {
    /// The name that it is signed under.
    pub service: &'static str,
    pub method: Method,
    pub url: Url,
    pub headers: Vec<(String, String)>,
    pub body: Bytes,
}

impl Call {
    pub fn json(
        service: &'static str,
        url: &Url,
        version: &str,
        action: &str,
        body: &serde_json::Value,
    ) -> Self {
        let headers = vec![
            (
                "content-type".into(),
                format!("application/x-amz-json-{version}"),
            ),
            ("x-amz-target".into(), action.into()),
        ];
        Self {
            service,
            method: Method::POST,
            url: url.clone(),
            headers,
            body: body.to_string().into(),
        }
    }

    pub fn form(
        service: &'static str,
        url: &Url,
        fields: impl IntoIterator<Item = (impl AsRef<str>, impl AsRef<str>)>,
    ) -> Self {
        let body = form_urlencoded::Serializer::new(String::new())
            .extend_pairs(fields)
            .finish();
        let headers = vec![(
            "content-type".into(),
            "application/x-www-form-urlencoded; charset=utf-8".into(),
        )];
        Self {
            service,
            method: Method::POST,
            url: url.clone(),
            headers,
            body: body.into(),
        }
    }

    fn signature(
        &self,
        credentials: &Credentials,
        region: &str,
        now: Timestamp,
    ) -> Option<Vec<(String, String)>> {
        let mut settings = SigningSettings::default();
        if self.method == Method::PUT {
            // An object's key is signed as it is sent.
            settings.percent_encoding_mode = PercentEncodingMode::Single;
            settings.uri_path_normalization_mode = UriPathNormalizationMode::Disabled;
            settings.payload_checksum_kind = PayloadChecksumKind::XAmzSha256;
        }
        let (identity, time) = (
            credentials.clone().into(),
            UNIX_EPOCH + Duration::from_millis(now.millis().unsigned_abs()),
        );
        let parameters = SigningParams::builder()
            .identity(&identity)
            .region(region)
            .name(self.service)
            .time(time)
            .settings(settings)
            .build()
            .ok()?;
        let headers = self
            .headers
            .iter()
            .map(|(name, value)| (name.as_str(), value.as_str()));
        let request = SignableRequest::new(
            self.method.as_str(),
            self.url.as_str(),
            headers,
            SignableBody::Bytes(&self.body),
        )
        .ok()?;
        let (instructions, _) = sign(request, &parameters.into()).ok()?.into_parts();
        Some(
            instructions
                .headers()
                .map(|(name, value)| (name.into(), value.into()))
                .collect(),
        )
    }

    /// Gives only an answer of 2xx.
    async fn make(
        self,
        credentials: Option<&Credentials>,
        region: &str,
        is_trusted: bool,
        way: Way<'_>,
    ) -> Result<Response, Refusal> {
        let signature = credentials.map_or(Some(Vec::new()), |credentials| {
            self.signature(credentials, region, way.process.now())
        });
        let header = |(name, value): (String, String)| {
            Some((
                HeaderName::try_from(name).ok()?,
                HeaderValue::try_from(value).ok()?,
            ))
        };
        let headers = signature.and_then(|signature| {
            self.headers
                .into_iter()
                .chain(signature)
                .map(header)
                .collect::<Option<HeaderMap>>()
        });
        let headers = headers.ok_or_else(|| {
            Failure::new(
                AttemptError::Rejected,
                "The request could not be signed. Check the access key id.",
            )
        })?;
        let request = Outgoing {
            method: self.method,
            url: &self.url,
            is_trusted,
            tls: way.tls,
            headers,
            body: self.body,
            timeout: way.timeout(),
            kept_bytes: limits::RESPONSE_BYTES,
        };
        let mut exchange = way.process.egress.exchange(request).await;
        // A refusal of a signature quotes the request.
        if let Some(token) = credentials.and_then(Credentials::session_token) {
            exchange.conceal(&token.into());
        }
        match (exchange.failure, exchange.response) {
            (Some(failure), Some(response)) if failure.error != AttemptError::Interrupted => {
                Err(errors::refusal_in(response))
            }
            (Some(failure), _) => Err(failure.into()),
            (None, response) => Ok(response.unwrap_or_default()),
        }
    }
}

impl Account {
    pub fn read(fields: &Fields) -> Result<Self> {
        let region = fields.name("region", "-", 40)?.to_ascii_lowercase();
        let endpoint = fields
            .get("endpoint_url")
            .map(|_| fields.web_url("endpoint_url"))
            .transpose()?;
        let login = match fields.get("role_arn") {
            None => Login::Keys(keys(
                fields.name("access_key_id", "-_.+=@:", 255)?,
                fields.required("secret_access_key")?,
                None,
            )),
            Some(_)
                if fields
                    .get("access_key_id")
                    .or(fields.get("secret_access_key"))
                    .is_some() =>
            {
                return Err(Problem::invalid(
                    "role_arn",
                    "Give either a role or access keys.",
                ));
            }
            Some(_) if endpoint.is_some() => {
                return Err(Problem::invalid(
                    "endpoint_url",
                    "A role's credentials go to AWS alone. Use access keys with a look-alike.",
                ));
            }
            // STS's host is made from it, and gets the operator's credentials.
            Some(_) if !is_a_region_of_aws(&region) => {
                return Err(Problem::invalid(
                    "region",
                    "Use a region such as eu-west-1.",
                ));
            }
            Some(_) => Login::Role(Role::read(fields)?),
        };
        Ok(Self {
            region,
            endpoint,
            login,
        })
    }

    /// Of the look-alike, or else of the host in the region that starts so.
    pub fn url_of(&self, host: &str) -> Result<(&'static str, Url)> {
        match &self.endpoint {
            Some(url) => Ok(("endpoint_url", url.clone())),
            None => Ok(("region", regional_url(host, &self.region)?)),
        }
    }

    pub fn into_place(
        self,
        address: &str,
        hosts: Vec<(&'static str, Url)>,
        api: impl Api,
    ) -> Result<Place> {
        let address = Url::parse(address)
            .map_err(|_| Problem::invalid("region", "Use a region such as eu-west-1."))?;
        // Anybody can have a host under some of AWS's other names. A queue's is the only one that is typed.
        let is_at_aws = hosts[0].0 == "region"
            || ["sqs", "sqs-fips"]
                .iter()
                .any(|host| regional_url(host, &self.region).is_ok_and(|url| url == hosts[0].1));
        Ok(Place {
            address,
            target: Box::new(AwsTarget {
                account: self,
                api,
                is_at_aws,
            }),
            hosts,
        })
    }

    async fn credentials(&self, way: Way<'_>) -> Result<Credentials, Refusal> {
        match &self.login {
            Login::Keys(keys) => Ok(keys.clone()),
            Login::Role(role) => role.credentials(&self.region, way).await,
        }
    }

    pub async fn call(&self, call: Call, way: Way<'_>) -> Result<Response, Refusal> {
        call.make(
            Some(&self.credentials(way).await?),
            &self.region,
            way.app.trusted,
            way,
        )
        .await
    }
}

struct AwsTarget<A> {
    account: Account,
    api: A,
    is_at_aws: bool,
}

impl<A: Api> Target for AwsTarget<A> {
    fn has_attributes(&self) -> bool {
        A::HAS_ATTRIBUTES
    }
    fn admit(&self, config: &Config, is_trusted: bool) -> Result<()> {
        match self.account.login {
            Login::Role(_) if config.aws.is_none() => Err(Problem::invalid(
                "role_arn",
                "This server is not set up to assume roles. Use access keys.",
            )),
            Login::Role(_) if !self.is_at_aws && !is_trusted => Err(Problem::invalid(
                "role_arn",
                "A role's credentials go only to AWS, in the destination's own region.",
            )),
            _ => Ok(()),
        }
    }

    fn prepare<'a>(&'a self, way: Way<'a>) -> BoxFuture<'a, Result<(), Refusal>> {
        Box::pin(async move { self.account.credentials(way).await.map(drop) })
    }

    fn send<'a>(
        &'a self,
        parcel: Arc<Parcel>,
        way: Way<'a>,
    ) -> BoxFuture<'a, Result<Option<Response>, Refusal>> {
        Box::pin(async move { self.api.send(&self.account, &parcel, way).await.map(Some) })
    }
}

fn keys(id: &str, secret: &str, token: Option<String>) -> Credentials {
    Credentials::new(id, secret, token, None, "given")
}

fn is_a_region_of_aws(name: &str) -> bool {
    let parts = Vec::from_iter(name.split('-'));
    matches!(parts[..], [area, _, .., number] if (2..=4).contains(&area.len()) && area.bytes().all(|byte| byte.is_ascii_lowercase()) && number.parse::<u8>().is_ok())
}

fn domain(region: &str) -> &'static str {
    if region.starts_with("cn-") {
        "amazonaws.com.cn"
    } else {
        "amazonaws.com"
    }
}

fn regional_url(host: &str, region: &str) -> Result<Url> {
    Url::parse(&format!("https://{host}.{region}.{}", domain(region)))
        .map_err(|_| Problem::invalid("region", "Use a region such as eu-west-1."))
}

/// The start of an ARN in the destination's region.
pub(super) fn arn_start(fields: &Fields) -> &'static str {
    match fields.get("region").unwrap_or_default() {
        region if region.starts_with("cn-") => "arn:aws-cn",
        region if region.starts_with("us-gov-") => "arn:aws-us-gov",
        _ => "arn:aws",
    }
}

/// On a FIFO queue or topic. A subject that no group's id can hold goes by its digest.
pub(super) fn group_of(parcel: &Parcel) -> String {
    match parcel.subject.as_deref().unwrap_or("-") {
        subject if subject.len() <= 128 && subject.bytes().all(|byte| byte.is_ascii_graphic()) => {
            subject.into()
        }
        subject => hex::encode(Sha256::digest(subject)),
    }
}

/// Saves sending what the service would refuse.
pub(super) fn check_size(parcel: &Parcel) -> Result<(), Refusal> {
    const MOST: usize = 1 << 20;
    if parcel.body.len() > MOST {
        Err(Refusal::too_large(parcel.body.len(), MOST))
    } else {
        Ok(())
    }
}

pub(super) fn rights(
    actions: &[&str],
    resource: &str,
    config: &Config,
    app: AppId,
) -> Vec<(&'static str, String)> {
    let policy = |statement| {
        serde_json::to_string_pretty(&json!({ "Version": "2012-10-17", "Statement": [statement] }))
            .unwrap_or_default()
    };
    let mut rights = vec![(
        "IAM policy",
        policy(json!({ "Effect": "Allow", "Action": actions, "Resource": resource })),
    )];
    rights.extend(config.aws.as_ref().map(|own| {
        let condition = json!({ "StringEquals": { "sts:ExternalId": external_id(app) } });
        ("Trust policy, for a role", policy(json!({ "Effect": "Allow", "Action": "sts:AssumeRole", "Principal": { "AWS": own.principal_arn }, "Condition": condition })))
    }));
    rights
}
