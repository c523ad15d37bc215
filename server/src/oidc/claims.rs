//! What a provider says of a user, and the role that it earns them.

use std::str::FromStr;

use anyhow::{Context, Result, ensure};
use hookpost_model::{Role, text};
use serde::Deserialize;
use serde_json::{Map, Value};

/// Microsoft Entra has only the second, as an optional claim.
const VERIFICATIONS: [&str; 2] = ["email_verified", "xms_edov"];

pub fn is_google(issuer: &str) -> bool {
    issuer.trim_start_matches("https://").trim_end_matches('/') == "accounts.google.com"
}

#[derive(Deserialize)]
pub(super) struct Claims(Map<String, Value>);

impl Claims {
    pub fn text(&self, name: &str) -> Option<&str> {
        self.0.get(name)?.as_str()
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

    /// Some providers write the flag as a string.
    pub fn is_email_verified(&self) -> bool {
        let is_flagged = self
            .verification()
            .is_some_and(|flag| flag == true || flag == "true");
        is_flagged && (!self.text("iss").is_some_and(is_google) || self.is_googles_own_address())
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

    /// The claim is one name or a list of them.
    pub fn names_in(&self, claim: &str) -> Vec<&str> {
        match self.find(claim) {
            // Anybody may claim an address.
            _ if claim == "email" && !self.is_email_verified() => Vec::new(),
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

    pub fn are_complete(&self, roles_claim: &str) -> bool {
        self.text("email").is_some()
            && self.verification().is_some()
            && self.find(roles_claim).is_some()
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

/// Which group earns which role. The group `*` is everybody.
#[derive(Default)]
pub struct Roles(Vec<(String, Role)>);

impl Roles {
    pub fn admit_everybody(&self) -> bool {
        self.0.iter().any(|(group, _)| group == "*")
    }

    /// None if no group earns any.
    pub(super) fn highest_for(&self, groups: &[&str]) -> Option<Role> {
        let earned = self
            .0
            .iter()
            .filter(|(group, _)| group == "*" || groups.contains(&group.as_str()));
        earned.map(|(_, role)| *role).max()
    }
}

impl FromStr for Roles {
    type Err = String;

    fn from_str(list: &str) -> Result<Self, String> {
        let rule = |entry: &str| {
            let rule = entry
                .rsplit_once('=')
                .filter(|(group, _)| !group.is_empty());
            let rule =
                rule.and_then(|(group, role)| Some((group.trim().to_owned(), role.parse().ok()?)));
            rule.ok_or_else(|| {
                format!("{entry:?} gives no group one of the three roles. Use a list such as platform=owner,support=member,*=viewer")
            })
        };
        let entries = list
            .split(',')
            .map(str::trim)
            .filter(|entry| !entry.is_empty());
        entries.map(rule).collect::<Result<_, _>>().map(Self)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{from_value, json};

    use super::*;

    #[test]
    fn the_highest_role_wins_wherever_the_claim_is() {
        let roles: Roles = " a = Viewer, cn=ops=owner ,b=member,".parse().unwrap();
        let claims = json!({ "one": "b", "https://x.example/roles": ["a", 7, "cn=ops"], "realm": { "roles": ["a"] } });
        let claims: Claims = from_value(claims).unwrap();
        let role = |claim| roles.highest_for(&claims.names_in(claim));
        assert_eq!(role("one"), Some(Role::Member));
        assert_eq!(role("https://x.example/roles"), Some(Role::Owner));
        assert_eq!(role("realm.roles"), Some(Role::Viewer));
        assert_eq!(role("realm"), None);
        assert_eq!(
            "*=viewer".parse::<Roles>().unwrap().highest_for(&[]),
            Some(Role::Viewer)
        );
    }

    #[test]
    fn an_address_earns_a_role_only_once_it_is_verified() {
        for (flag, names) in [("unrelated", 0), ("email_verified", 1), ("xms_edov", 1)] {
            let claims: Claims =
                from_value(json!({ "email": "a@example.com", flag: true })).unwrap();
            assert_eq!(
                (claims.names_in("email").len(), claims.are_complete("email")),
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
                from_value::<Claims>(claims).unwrap().is_email_verified(),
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
            Some(claims.is_email_verified())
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
