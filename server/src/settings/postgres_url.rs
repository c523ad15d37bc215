//! Where a PostgreSQL URL does less here than it would under libpq.

use std::collections::BTreeMap;

use hookpost_engine::Database;
use url::Url;

/// What sqlx reads. It reads `application_name` too, but we set that ourselves.
const HONOURED: &str = "sslmode ssl-mode sslrootcert ssl-root-cert ssl-ca sslcert ssl-cert sslkey ssl-key \
    host hostaddr port dbname user password options";

/// Parses the value of `HOOKPOST_{name}`, and logs what falls short in it.
pub(super) fn database(name: &str, text: &str) -> Result<Database, String> {
    let database: Database = text.parse()?;
    if !database.is_sqlite() {
        for shortfall in Url::parse(text).iter().flat_map(shortfalls) {
            tracing::warn!("HOOKPOST_{name}: {shortfall}");
        }
    }
    Ok(database)
}

/// None quotes a value, which may be secret.
fn shortfalls(url: &Url) -> Vec<String> {
    let parameters = BTreeMap::from_iter(url.query_pairs());
    let is_honoured =
        |name: &str| name.starts_with("options[") || HONOURED.split(' ').any(|known| known == name);
    let ignored = parameters.keys().filter(|name| !is_honoured(name));
    let mut shortfalls =
        Vec::from_iter(ignored.map(|name| format!("the parameter {name:?} is ignored")));
    let value_of = |names: &[&str]| names.iter().find_map(|name| parameters.get(*name));
    let mode = value_of(&["sslmode", "ssl-mode"]).map(|mode| mode.to_lowercase());
    let has_roots = value_of(&["sslrootcert", "ssl-root-cert", "ssl-ca"]).is_some();
    let about_tls = match (mode.as_deref(), has_roots) {
        (Some("allow"), _) => "sslmode=allow never uses TLS here. Use verify-full",
        (Some("verify-ca"), true) => {
            "the system's roots are trusted beside sslrootcert, so sslmode=verify-ca accepts any public certificate. Use verify-full"
        }
        (Some("verify-full"), true) => "the system's roots are trusted beside sslrootcert",
        (_, true) => "sslrootcert is not checked under this sslmode. Use sslmode=verify-full",
        (_, false) => return shortfalls,
    };
    shortfalls.push(about_tls.into());
    shortfalls
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_shortfall_names_its_parameter_and_no_value() {
        let of = |query: &str| {
            shortfalls(
                &format!("postgres://db.example/hooks?{query}")
                    .parse()
                    .unwrap(),
            )
            .join("; ")
        };
        assert_eq!(of("sslmode=verify-full&options[search_path]=a&user=b"), "");
        assert_eq!(
            of("sslpassword=hush"),
            r#"the parameter "sslpassword" is ignored"#
        );
        assert!(of("sslmode=require&sslrootcert=ca.pem").contains("sslrootcert is not checked"));
        assert!(of("sslmode=VERIFY-CA&sslrootcert=ca.pem").contains("any public certificate"));
        assert!(of("sslmode=allow").contains("never uses TLS"));
    }
}
