use anyhow::{Context, Result, ensure};
use clap::Args;
use hookpost_engine::Config;
use hookpost_model::{CredentialsIn, Secret, WaysIn};
use url::{Host, Url};

use super::{flag, given, read, read_secret, web_url};
use crate::oidc::{Provider, Registration, Roles, is_google};

#[derive(Args)]
#[command(next_help_heading = "Sign-in")]
pub struct SignInSettings {
    /// An OpenID Connect provider. Register the redirect URI <PUBLIC_URL>/sign-in/oidc/callback with it
    #[arg(long, env = "HOOKPOST_OIDC_ISSUER", value_name = "URL")]
    oidc_issuer: Option<String>,
    /// What that provider calls Hookpost
    #[arg(long, env = "HOOKPOST_OIDC_CLIENT_ID", value_name = "ID")]
    oidc_client_id: Option<String>,
    /// That client's secret
    #[arg(
        long,
        env = "HOOKPOST_OIDC_CLIENT_SECRET",
        hide_env_values = true,
        value_name = "SECRET"
    )]
    oidc_client_secret: Option<Secret>,
    /// Such as platform=owner,support=member,*=viewer. The highest wins, at each sign-in
    #[arg(long, env = "HOOKPOST_OIDC_ROLES", value_name = "RULES")]
    oidc_roles: Option<String>,
    /// The claim that holds a user's groups [default: groups]
    #[arg(long, env = "HOOKPOST_OIDC_ROLES_CLAIM", value_name = "NAME")]
    oidc_roles_claim: Option<String>,
    /// What to ask for beside openid [default: email, and profile and the groups' claim where they are offered]
    #[arg(long, env = "HOOKPOST_OIDC_SCOPES", value_name = "NAMES")]
    oidc_scopes: Option<String>,
    /// true takes every address for verified. Only where users cannot choose their own [default: false]
    #[arg(long, env = "HOOKPOST_OIDC_TRUST_EMAIL", value_name = "BOOL")]
    oidc_trust_email: Option<String>,
    /// Where the client's secret is sent: header or body [default: header, if the provider offers it]
    #[arg(long, env = "HOOKPOST_OIDC_CREDENTIALS_IN", value_name = "PLACE")]
    oidc_credentials_in: Option<String>,
    /// false leaves only OpenID Connect [default: true]
    #[arg(long, env = "HOOKPOST_PASSWORD_SIGN_IN", value_name = "BOOL")]
    password_sign_in: Option<String>,
}

impl SignInSettings {
    /// The provider trusts the roots that the configuration has by now.
    pub fn apply_to(&self, config: &mut Config) -> Result<Option<Provider>> {
        let takes_passwords =
            read("PASSWORD_SIGN_IN", self.password_sign_in.as_deref(), flag)?.unwrap_or(true);
        let Some(registration) = self.registration()? else {
            ensure!(
                takes_passwords,
                "HOOKPOST_PASSWORD_SIGN_IN: nobody could sign in. Set HOOKPOST_OIDC_ISSUER too"
            );
            return Ok(None);
        };
        config.ways_in = if takes_passwords {
            WaysIn::Either
        } else {
            WaysIn::Provider
        };
        Provider::new(registration, &config.egress.roots).map(Some)
    }

    fn registration(&self) -> Result<Option<Registration>> {
        let client_id = given(self.oidc_client_id.as_deref());
        let client_secret = read_secret(
            "OIDC_CLIENT_SECRET",
            &self.oidc_client_secret,
            str::parse::<String>,
        )?;
        let roles = read(
            "OIDC_ROLES",
            self.oidc_roles.as_deref(),
            str::parse::<Roles>,
        )?;
        let roles_claim = given(self.oidc_roles_claim.as_deref());
        let scopes = given(self.oidc_scopes.as_deref());
        let trusts_email = read("OIDC_TRUST_EMAIL", self.oidc_trust_email.as_deref(), flag)?;
        let credentials_in = read(
            "OIDC_CREDENTIALS_IN",
            self.oidc_credentials_in.as_deref(),
            |place| {
                place
                    .parse::<CredentialsIn>()
                    .map_err(|_| "use header or body")
            },
        )?;
        let Some(issuer) = read("OIDC_ISSUER", self.oidc_issuer.as_deref(), issuer)? else {
            let is_unused = client_id.is_none()
                && client_secret.is_none()
                && roles.is_none()
                && roles_claim.is_none()
                && scopes.is_none()
                && trusts_email.is_none()
                && credentials_in.is_none();
            ensure!(
                is_unused,
                "HOOKPOST_OIDC_ISSUER: set it to the provider's URL, or unset the other HOOKPOST_OIDC variables"
            );
            return Ok(None);
        };
        ensure!(
            !(is_google(issuer.as_str()) && roles.as_ref().is_some_and(Roles::admit_everybody)),
            "HOOKPOST_OIDC_ROLES: with Google, * is everybody in the world. Set HOOKPOST_OIDC_ROLES_CLAIM=hd, and name your domain: example.com=viewer"
        );
        let missing = |name| format!("HOOKPOST_OIDC_{name}: set it to what the provider gave you");
        Ok(Some(Registration {
            issuer,
            client_id: client_id.with_context(|| missing("CLIENT_ID"))?.into(),
            client_secret: client_secret
                .with_context(|| missing("CLIENT_SECRET"))?
                .into(),
            roles: roles.unwrap_or_default(),
            roles_claim: roles_claim.unwrap_or("groups").into(),
            scopes: scopes.map(|scopes| {
                let names = scopes
                    .split([',', ' ', '"'])
                    .filter(|name| !["", "openid"].contains(name));
                names.map(String::from).collect()
            }),
            trusts_email: trusts_email.unwrap_or(false),
            credentials_in,
        }))
    }
}

fn issuer(text: &str) -> Result<Url> {
    // Providers' own pages often show the document's URL.
    let url = web_url(text.trim_end_matches("/.well-known/openid-configuration"))?;
    let is_loopback = match url.host() {
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        host => host == Some(Host::Domain("localhost")),
    };
    ensure!(
        url.scheme() == "https" || is_loopback,
        "use https, unless the provider is on loopback"
    );
    Ok(url)
}
