//! Reading a PostgreSQL URL so that it protects no less than it would under libpq.

use std::{
    env,
    path::{Path, PathBuf},
};

use base64::{Engine, prelude::BASE64_STANDARD};
use sqlx::{
    ConnectOptions,
    postgres::{PgConnectOptions, PgSslMode},
};
use url::Url;

const ROOT_PARAMETERS: [&str; 3] = ["sslrootcert", "ssl-root-cert", "ssl-ca"];
const MODE_PARAMETERS: [&str; 2] = ["sslmode", "ssl-mode"];
/// What else sqlx reads.
const HONOURED: &str =
    "sslcert ssl-cert sslkey ssl-key host hostaddr port dbname user password options";
/// Doing without these protects no less.
const HARMLESS: &str = "application_name fallback_application_name client_encoding connect_timeout keepalives \
    keepalives_count keepalives_idle keepalives_interval tcp_user_timeout load_balance_hosts sslcompression sslsni \
    sslnegotiation sslpassword target_session_attrs statement-cache-capacity";
/// libpq's demands that sqlx cannot make: the parameter, its variable, and the values that demand nothing.
const DEMANDS: [(&str, &str, &[&str]); 8] = [
    (
        "channel_binding",
        "PGCHANNELBINDING",
        &["disable", "prefer"],
    ),
    ("gssencmode", "PGGSSENCMODE", &["disable", "prefer"]),
    ("require_auth", "PGREQUIREAUTH", &[]),
    ("requirepeer", "PGREQUIREPEER", &[]),
    ("sslcertmode", "PGSSLCERTMODE", &["allow"]),
    ("sslcrl", "PGSSLCRL", &[]),
    ("sslcrldir", "PGSSLCRLDIR", &[]),
    (
        "ssl_min_protocol_version",
        "PGSSLMINPROTOCOLVERSION",
        &["TLSv1", "TLSv1.1", "TLSv1.2"],
    ),
];

/// No error quotes a value, which may be secret.
pub(super) fn options(text: &str) -> Result<PgConnectOptions, String> {
    let malformed = |error: &dyn std::fmt::Display| {
        format!("{error}. Percent-encode any / # ? or @ in the password")
    };
    let mut url = Url::parse(text).map_err(|error| malformed(&error))?;
    let parameters = Vec::from_iter(url.query_pairs().into_owned());
    let given = |names: &[&str]| {
        let found = parameters
            .iter()
            .rfind(|(name, _)| names.contains(&name.as_str()));
        found.map(|(_, value)| value.clone())
    };
    for (name, variable, harmless) in DEMANDS {
        let value = given(&[name]).or_else(|| env::var(variable).ok());
        if value.is_some_and(|value| !value.is_empty() && !harmless.contains(&value.as_str())) {
            return Err(format!(
                "{name} cannot be honoured. Leave it out, and use sslmode=verify-full"
            ));
        }
    }
    url.query_pairs_mut()
        .clear()
        .extend_pairs(for_sqlx(&parameters)?);
    let options = PgConnectOptions::from_url(&url).map_err(|error| malformed(&error))?;

    let named = given(&ROOT_PARAMETERS).filter(|root| !root.is_empty());
    let root = named
        .clone()
        .map(PathBuf::from)
        .or_else(root_outside_the_url);
    let is_system = root.as_deref() == Some(Path::new("system"));
    let mode = match options.get_ssl_mode() {
        PgSslMode::Allow | PgSslMode::Prefer | PgSslMode::Require if is_system => {
            PgSslMode::VerifyFull
        }
        PgSslMode::Allow | PgSslMode::Prefer if named.is_some() => PgSslMode::Require,
        PgSslMode::Allow => PgSslMode::Prefer,
        mode => mode,
    };
    with_root(options.ssl_mode(mode), root.filter(|_| !is_system))
}

/// A name that nobody knows may be a misspelt `sslmode`, so it is refused, as libpq does.
fn for_sqlx(parameters: &[(String, String)]) -> Result<Vec<&(String, String)>, String> {
    let mut kept = Vec::new();
    for parameter @ (name, _) in parameters {
        let is_in = |names: &str| names.split_whitespace().any(|known| known == name);
        let is_read_here = ROOT_PARAMETERS.contains(&name.as_str())
            || DEMANDS.iter().any(|(known, ..)| known == name);
        if is_in(HONOURED)
            || MODE_PARAMETERS.contains(&name.as_str())
            || name.starts_with("options[")
        {
            kept.push(parameter);
        } else if is_in(HARMLESS) {
            tracing::info!("the parameter {name:?} of a PostgreSQL URL has no effect here");
        } else if !is_read_here {
            return Err(format!(
                "the parameter {name:?} cannot be honoured. Check its spelling, or leave it out"
            ));
        }
    }
    Ok(kept)
}

fn root_outside_the_url() -> Option<PathBuf> {
    let usual = || Some(env::home_dir()?.join(".postgresql/root.crt")).filter(|file| file.exists());
    env::var_os("PGSSLROOTCERT")
        .filter(|root| !root.is_empty())
        .map(PathBuf::from)
        .or_else(usual)
}

/// sqlx is built without roots of its own, so these are the only ones.
fn with_root(options: PgConnectOptions, root: Option<PathBuf>) -> Result<PgConnectOptions, String> {
    match (options.get_ssl_mode(), root) {
        (PgSslMode::Require, Some(root)) => Ok(options.ssl_mode(PgSslMode::VerifyCa).ssl_root_cert(root)),
        (_, Some(root)) => Ok(options.ssl_root_cert(root)),
        (PgSslMode::VerifyFull, None) => Ok(options.ssl_root_cert_from_pem(system_roots())),
        (PgSslMode::VerifyCa, None) => {
            Err("sslmode=verify-ca would accept any public certificate. Name an sslrootcert, or use verify-full".into())
        }
        (_, None) => Ok(options),
    }
}

fn system_roots() -> Vec<u8> {
    let roots = rustls_native_certs::load_native_certs().certs;
    // sqlx fails on one that it cannot use.
    let usable = roots
        .iter()
        .filter(|root| webpki::anchor_from_trusted_cert(root).is_ok());
    let as_pem = |root| {
        format!(
            "-----BEGIN CERTIFICATE-----\n{}\n-----END CERTIFICATE-----\n",
            BASE64_STANDARD.encode(root)
        )
    };
    String::from_iter(usable.map(as_pem)).into()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn mode_of(query: &str) -> Result<String, String> {
        let options = options(&format!("postgres://db.example/hooks?{query}"))?;
        Ok(format!("{:?}", options.get_ssl_mode()))
    }

    #[test]
    fn a_root_is_always_checked() {
        for (query, mode) in [
            ("sslrootcert=ca.pem", "VerifyCa"),
            ("sslmode=require&sslrootcert=ca.pem", "VerifyCa"),
            ("sslrootcert=system", "VerifyFull"),
            (
                "sslmode=allow&connect_timeout=5&channel_binding=prefer",
                "Prefer",
            ),
        ] {
            assert_eq!(mode_of(query).as_deref(), Ok(mode), "{query}");
        }
    }

    #[test]
    fn what_cannot_be_honoured_is_refused_by_its_name_alone() {
        for (query, named) in [
            ("channel_binding=require", "channel_binding"),
            ("sslcrl=hush", "sslcrl"),
            ("sslmod=hush", "sslmod"),
            ("sslmode=verify-ca&sslrootcert=system", "verify-ca"),
        ] {
            let refusal = mode_of(query).unwrap_err();
            assert!(
                refusal.contains(named) && !refusal.contains("hush"),
                "{refusal}"
            );
        }
    }
}
