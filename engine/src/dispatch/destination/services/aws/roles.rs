//! Assuming a customer's role.

use super::errors::BAD_KEYS;
use std::time::Duration;

use aws_credential_types::Credentials;
use hookpost_model::{AppId, MINUTE, Problem, Result, Timestamp};
use tokio::sync::Mutex;
use url::Url;

use super::{
    Call, Fields, Refusal, Way,
    errors::{code_in, unconfirmed, xml_text},
    keys, regional_url,
};
use crate::{
    config::{AwsAccount, AwsProof},
    egress::{Failure, Response},
};

/// They are asked for an hour, and renewed well before that ends.
const KEPT: Duration = MINUTE.saturating_mul(45);
/// So that the deliveries that have waited for an answer share it.
const REFUSAL_KEPT: Duration = Duration::from_secs(1);
/// It must fit into a lease's margin.
const PATIENCE: Duration = Duration::from_secs(10);

/// No customer can choose it, so none can name another's role.
pub(in super::super) fn external_id(app: AppId) -> String {
    app.to_string()
}

pub(super) struct Role {
    arn: String,
    assumed: Mutex<Option<(Result<Credentials, Refusal>, Timestamp)>>,
}

impl Role {
    pub fn read(fields: &Fields) -> Result<Self> {
        let arn = fields.name("role_arn", ":/+=,.@_-", 2048)?;
        if !arn.starts_with("arn:") || !arn.contains(":role/") {
            return Err(Problem::invalid(
                "role_arn",
                "Use a role's ARN, such as arn:aws:iam::123456789012:role/webhooks.",
            ));
        }
        Ok(Self {
            arn: arn.into(),
            assumed: Mutex::default(),
        })
    }

    pub async fn credentials(&self, region: &str, way: Way<'_>) -> Result<Credentials, Refusal> {
        let getting = async {
            let mut assumed = self.assumed.lock().await;
            if let Some((known, _)) = assumed
                .as_ref()
                .filter(|(_, until)| way.process.now() < *until)
            {
                return known.clone();
            }
            let outcome = self.assume(region, way).await;
            *assumed = Some((
                outcome.clone(),
                way.process.now() + if outcome.is_ok() { KEPT } else { REFUSAL_KEPT },
            ));
            outcome
        };
        tokio::time::timeout(PATIENCE, getting)
            .await
            .map_err(|_| Failure::of_timeout(PATIENCE))?
    }

    async fn assume(&self, region: &str, way: Way<'_>) -> Result<Credentials, Refusal> {
        let not_set_up = || {
            Refusal::rejected(
                "This server is not set up to assume roles",
                "Give the endpoint access keys.",
            )
        };
        let account = way.process.config.aws.as_ref().ok_or_else(not_set_up)?;
        let url = account
            .sts_url
            .clone()
            .map_or_else(|| regional_url("sts", region), Ok)
            .map_err(|_| not_set_up())?;
        // A certificate that the customer trusts must not vouch for whoever gets the operator's credentials.
        let sts = Sts {
            url,
            region,
            way: Way { tls: None, ..way },
        };
        let own = sts.own_credentials(account).await?;
        let ask = async |external_id: Option<&str>| {
            let fields = [("Action", "AssumeRole"), ("RoleArn", &*self.arn)]
                .into_iter()
                .chain(external_id.map(|id| ("ExternalId", id)));
            sts.call(fields.collect(), Some(&own)).await
        };
        let is_denial = |refusal: &Refusal| {
            refusal
                .0
                .response
                .as_ref()
                .and_then(code_in)
                .is_some_and(|code| code == "AccessDenied")
        };
        let credentials = match ask(Some(&external_id(way.app.id))).await {
            Err(refusal) if is_denial(&refusal) => {
                return Err(Refusal::rejected(
                    "AccessDenied: the role cannot be assumed",
                    "Check its ARN, and give it the trust policy that the endpoint's form shows.",
                ));
            }
            Err(refusal)
                if BAD_KEYS
                    .iter()
                    .any(|code| refusal.0.failure.detail.starts_with(code)) =>
            {
                return Err(operators_fault(&refusal.0.failure.detail));
            }
            answer => credentials_in(answer?)?,
        };
        for other in [None, Some("not-the-external-id")] {
            match ask(other).await {
                Err(refusal) if is_denial(&refusal) => {}
                Err(refusal) => return Err(refusal),
                Ok(_) => {
                    let said = "The role can be assumed without its external id, so anybody here could name it";
                    return Err(Refusal::rejected(
                        said,
                        "Give it the trust policy that the endpoint's form shows.",
                    ));
                }
            }
        }
        Ok(credentials)
    }
}

struct Sts<'a> {
    url: Url,
    region: &'a str,
    way: Way<'a>,
}

impl Sts<'_> {
    /// Only the operator sets its address, so it may lie wherever a trusted application may reach.
    async fn call(
        &self,
        mut fields: Vec<(&str, &str)>,
        credentials: Option<&Credentials>,
    ) -> Result<Response, Refusal> {
        fields.extend([("Version", "2011-06-15"), ("RoleSessionName", "webhooks")]);
        Call::form("sts", &self.url, fields)
            .make(credentials, self.region, true, self.way)
            .await
    }

    async fn own_credentials(&self, account: &AwsAccount) -> Result<Credentials, Refusal> {
        let path = match &account.proof {
            AwsProof::Keys { id, secret } => return Ok(keys(id, secret.expose(), None)),
            AwsProof::WebIdentity(path) => path,
        };
        let token =
            std::fs::read_to_string(path).map_err(|error| operators_fault(&error.to_string()))?;
        let fields = vec![
            ("Action", "AssumeRoleWithWebIdentity"),
            ("RoleArn", &*account.principal_arn),
            ("WebIdentityToken", token.trim()),
        ];
        match self.call(fields, None).await {
            // Without an answer, the destination's region may be wrong.
            Err(refusal) if refusal.0.response.is_some() => {
                Err(operators_fault(&refusal.0.failure.detail))
            }
            answer => credentials_in(answer?),
        }
    }
}

/// It counts against no endpoint.
fn operators_fault(cause: &str) -> Refusal {
    tracing::error!(cause, "AWS does not take the credentials of HOOKPOST_AWS_…");
    Failure::new(
        hookpost_model::AttemptError::Interrupted,
        "The sender could not sign in to AWS, and sent nothing.",
    )
    .into()
}

/// The answer is kept in no log, whatever it holds.
fn credentials_in(response: Response) -> Result<Credentials, Refusal> {
    match ["AccessKeyId", "SecretAccessKey", "SessionToken"].map(|name| xml_text(&response, name)) {
        [Some(id), Some(secret), token @ Some(_)] => Ok(keys(&id, &secret, token)),
        _ => Err(unconfirmed(Response::default())),
    }
}
