//! What a provider says of a user.

use anyhow::{Context, Result, ensure};
use hookpost_model::text;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

/// Microsoft Entra has only the second, as an optional claim.
const VERIFICATIONS: [&str; 2] = ["email_verified", "xms_edov"];

pub fn is_google(issuer: &str) -> bool {
    issuer.trim_start_matches("https://").trim_end_matches('/') == "accounts.google.com"
}

#[derive(Deserialize)]
pub(super) struct Claims(Map<String, Value>);

impl Claims {
    pub fn of(verified: &impl Serialize) -> Result<Self> {
        Ok(Self::deserialize(serde_json::to_value(verified)?)?)
    }

    /// For the log, which gets none of their values.
    pub fn names(&self) -> String {
        text::excerpt(
            &Vec::from_iter(self.0.keys().map(String::as_str)).join(" "),
            1000,
        )
        .to_string()
    }
    pub fn text(&self, name: &str) -> Option<&str> {
        self.0.get(name)?.as_str()
    }

    pub fn number(&self, name: &str) -> Option<f64> {
        self.0.get(name)?.as_f64()
    }

    pub fn subject(&self) -> Result<String> {
        let subject = self
            .text("sub")
            .filter(|subject| text::line("sub", subject).is_ok());
        Ok(subject.context("the ID token names no subject")?.into())
    }

    pub fn email(&self) -> Option<String> {
        self.text("email").map(String::from)
    }

    /// Entra writes the flag as `"1"`.
    pub fn is_email_verified(&self, is_trusted: bool) -> bool {
        let is_yes = |flag: &Value| {
            flag == true
                || flag == 1
                || flag
                    .as_str()
                    .is_some_and(|flag| flag == "1" || flag.eq_ignore_ascii_case("true"))
        };
        (is_trusted || self.verification().is_some_and(is_yes))
            && (!self.text("iss").is_some_and(is_google) || self.is_googles_own_address())
    }

    /// Anybody may open a Google account under another address, and keeps it after losing the mailbox.
    fn is_googles_own_address(&self) -> bool {
        let email = self.text("email").unwrap_or_default().to_ascii_lowercase();
        self.text("hd").is_some()
            || email.ends_with("@gmail.com")
            || email.ends_with("@googlemail.com")
    }

    fn verification(&self) -> Option<&Value> {
        VERIFICATIONS.iter().find_map(|name| self.0.get(*name))
    }

    fn forget_verification(&mut self) {
        self.0
            .retain(|name, _| !VERIFICATIONS.contains(&name.as_str()));
    }

    /// The claim is one name, a list of them, or as at Zitadel, an object that has them as keys.
    pub fn names_in(&self, claim: &str, trusts_email: bool) -> Vec<&str> {
        match self.find(claim) {
            // Anybody may claim an address.
            _ if claim == "email" && !self.is_email_verified(trusts_email) => Vec::new(),
            Some(Value::Object(named)) => named.keys().map(String::as_str).collect(),
            Some(Value::Array(names)) => names.iter().filter_map(Value::as_str).collect(),
            one => Vec::from_iter(one.and_then(Value::as_str)),
        }
    }

    /// By its name, which may be a URL, or else by a path such as `realm_access.roles`.
    fn find(&self, claim: &str) -> Option<&Value> {
        self.0.get(claim).or_else(|| {
            let mut steps = claim.split('.');
            let outermost = self.0.get(steps.next()?)?;
            steps.try_fold(outermost, |value, step| value.get(step))
        })
    }

    pub fn has(&self, claim: &str) -> bool {
        self.find(claim).is_some()
    }

    /// Past 200 groups, Entra only says where they could be asked for. In some tokens it just says that there are some.
    pub fn point_elsewhere_for(&self, claim: &str) -> bool {
        self.0
            .get("_claim_names")
            .is_some_and(|names| names.get(claim).is_some())
            || claim == "groups" && self.has("hasgroups")
    }

    pub fn say_all_of_the_address(&self, is_trusted: bool) -> bool {
        self.text("email").is_some() && (is_trusted || self.verification().is_some())
    }

    /// Adds what only the userinfo endpoint has said.
    pub fn complete_with(&mut self, mut userinfo: Self) -> Result<()> {
        ensure!(
            userinfo.text("sub") == self.text("sub"),
            "its userinfo is about another subject"
        );
        // The flag counts only for the address that it came with.
        if self.text("email").is_none() {
            self.forget_verification();
        } else if self.text("email") != userinfo.text("email") {
            userinfo.forget_verification();
        }
        for (name, value) in userinfo.0 {
            self.0.entry(name).or_insert(value);
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{from_value, json};

    use super::*;

    #[test]
    fn names_are_found_wherever_and_however_the_claim_holds_them() {
        let claims = json!({ "one": "b", "https://x.example/roles": ["a", 7, "cn=ops"], "realm": { "roles": ["a"] } });
        let claims: Claims = from_value(claims).unwrap();
        assert_eq!(claims.names_in("one", false), ["b"]);
        assert_eq!(
            claims.names_in("https://x.example/roles", false),
            ["a", "cn=ops"]
        );
        assert_eq!(claims.names_in("realm.roles", false), ["a"]);
        assert_eq!(claims.names_in("realm", false), ["roles"]);
    }

    #[test]
    fn an_address_earns_a_role_only_once_it_is_verified() {
        for (flag, names) in [("unrelated", 0), ("email_verified", 1), ("xms_edov", 1)] {
            let claims: Claims =
                from_value(json!({ "email": "a@example.com", flag: true })).unwrap();
            assert_eq!(
                (
                    claims.names_in("email", false).len(),
                    claims.say_all_of_the_address(false)
                ),
                (names, names == 1)
            );
        }
    }

    #[test]
    fn google_verifies_only_its_own_and_its_customers_domains() {
        for (email, domain, is_verified) in [
            ("a@example.com", None, false),
            ("a@example.com", Some("example.com"), true),
            ("a@GMail.com", None, true),
        ] {
            let claims = json!({ "iss": "https://accounts.google.com", "email": email, "email_verified": true, "hd": domain });
            assert_eq!(
                from_value::<Claims>(claims)
                    .unwrap()
                    .is_email_verified(true),
                is_verified,
                "{email}"
            );
        }
    }

    #[test]
    fn userinfo_verifies_no_other_address_and_no_other_subject() {
        let verified_by = |userinfo: Value| {
            let mut claims: Claims =
                from_value(json!({ "sub": "7", "email": "a@example.com" })).unwrap();
            claims.complete_with(from_value(userinfo).unwrap()).ok()?;
            Some(claims.is_email_verified(false))
        };
        assert_eq!(
            verified_by(json!({ "sub": "7", "email": "a@example.com", "email_verified": "true" })),
            Some(true)
        );
        assert_eq!(
            verified_by(json!({ "sub": "7", "email": "b@example.com", "email_verified": true })),
            Some(false)
        );
        assert_eq!(
            verified_by(json!({ "sub": "8", "email": "a@example.com", "email_verified": true })),
            None
        );
    }
}
