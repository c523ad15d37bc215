use anyhow::{Context, Result, bail, ensure};
use clap::Args;
use hookpost_engine::{AwsAccount, AwsProof, Config, destination_types};
use hookpost_model::Secret;

use super::{given, read, read_secret, web_url};

#[derive(Args)]
#[command(next_help_heading = "Queues and stores")]
pub struct DestinationSettings {
    /// The types that endpoints may have, separated by commas, or none [default: all]
    #[arg(long, env = "HOOKPOST_DESTINATIONS", value_name = "TYPES")]
    destinations: Option<String>,
    /// The IAM user or role that assumes customers' roles
    #[arg(long, env = "HOOKPOST_AWS_PRINCIPAL_ARN", value_name = "ARN")]
    aws_principal_arn: Option<String>,
    /// If it is a user
    #[arg(long, env = "HOOKPOST_AWS_ACCESS_KEY_ID", value_name = "ID")]
    aws_access_key_id: Option<String>,
    #[arg(
        long,
        env = "HOOKPOST_AWS_SECRET_ACCESS_KEY",
        hide_env_values = true,
        value_name = "KEY"
    )]
    aws_secret_access_key: Option<Secret>,
    /// If it is a role: a token that may assume it
    #[arg(
        long,
        env = "HOOKPOST_AWS_WEB_IDENTITY_TOKEN_FILE",
        value_name = "FILE"
    )]
    aws_web_identity_token_file: Option<String>,
    /// [default: that of each destination's region]
    #[arg(long, env = "HOOKPOST_AWS_STS_URL", value_name = "URL")]
    aws_sts_url: Option<String>,
}

impl DestinationSettings {
    pub fn apply_to(&self, config: &mut Config) -> Result<()> {
        config.destinations = read("DESTINATIONS", self.destinations.as_deref(), types)?;
        let secret = read_secret(
            "AWS_SECRET_ACCESS_KEY",
            &self.aws_secret_access_key,
            str::parse::<String>,
        )?;
        let principal = given(self.aws_principal_arn.as_deref());
        let proof = match (
            given(self.aws_access_key_id.as_deref()),
            secret,
            given(self.aws_web_identity_token_file.as_deref()),
        ) {
            (None, None, None) if principal.is_none() => return Ok(()),
            (Some(id), Some(secret), None) => AwsProof::Keys {
                id: id.into(),
                secret: secret.into(),
            },
            (None, None, Some(path)) => {
                std::fs::File::open(path).with_context(|| {
                    format!("HOOKPOST_AWS_WEB_IDENTITY_TOKEN_FILE: cannot read {path}")
                })?;
                AwsProof::WebIdentity(path.into())
            }
            _ => bail!(
                "set either HOOKPOST_AWS_ACCESS_KEY_ID and HOOKPOST_AWS_SECRET_ACCESS_KEY, or HOOKPOST_AWS_WEB_IDENTITY_TOKEN_FILE"
            ),
        };
        let principal = principal.filter(|arn| arn.starts_with("arn:"));
        config.aws = Some(AwsAccount {
            principal_arn: principal.context("HOOKPOST_AWS_PRINCIPAL_ARN: give the ARN of that user or role, which customers' trust policies name")?.into(),
            proof,
            sts_url: read("AWS_STS_URL", self.aws_sts_url.as_deref(), web_url)?,
        });
        Ok(())
    }
}

fn types(list: &str) -> Result<Vec<String>> {
    let names = Vec::from_iter(
        list.split(',')
            .filter_map(|name| given(Some(name)))
            .map(str::to_lowercase)
            .filter(|name| name != "none"),
    );
    for name in &names {
        ensure!(
            destination_types().any(|known| known == name),
            "{name:?} is no type. Use none, or some of {}",
            Vec::from_iter(destination_types()).join(", ")
        );
    }
    Ok(names)
}
