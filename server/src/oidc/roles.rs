//! Which group earns which role.

use std::str::FromStr;

use hookpost_model::Role;

const EVERYBODY: &str = "*";

#[derive(Default)]
pub struct Roles(Vec<(String, Role)>);

impl Roles {
    pub fn admit_everybody(&self) -> bool {
        self.0.iter().any(|(group, _)| group == EVERYBODY)
    }

    pub(super) fn name_a_group(&self) -> bool {
        self.0.iter().any(|(group, _)| group != EVERYBODY)
    }

    /// None if no group earns any.
    pub(super) fn highest_for(&self, groups: &[&str]) -> Option<Role> {
        let earned = self
            .0
            .iter()
            .filter(|(group, _)| group == EVERYBODY || groups.contains(&group.as_str()));
        earned.map(|(_, role)| *role).max()
    }
}

impl FromStr for Roles {
    type Err = String;

    /// A name with commas stands in double quotes.
    fn from_str(list: &str) -> Result<Self, String> {
        let mut is_quoted = false;
        let entries = list.split(|character| {
            is_quoted ^= character == '"';
            character == ',' && !is_quoted
        });
        let rule = |entry: &str| {
            rule_in(entry).ok_or_else(|| {
                format!(r#"{entry:?} gives no group one of the three roles. Use a list such as platform=owner,"cn=support,o=shop"=member,*=viewer"#)
            })
        };
        let entries = entries.map(str::trim).filter(|entry| !entry.is_empty());
        entries.map(rule).collect::<Result<_, _>>().map(Self)
    }
}

fn rule_in(entry: &str) -> Option<(String, Role)> {
    let (group, role) = entry.rsplit_once('=')?;
    let group = match group.trim().strip_prefix('"') {
        Some(quoted) => quoted.strip_suffix('"')?,
        None => group.trim(),
    };
    (!group.is_empty() && !group.contains('"')).then_some((group.into(), role.parse().ok()?))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_highest_role_wins_and_a_quoted_name_keeps_its_commas() {
        let roles: Roles = r#" a = Viewer, cn=ops=owner , "cn=staff,o=shop" = member,"#
            .parse()
            .unwrap();
        assert_eq!(roles.highest_for(&["a", "cn=ops"]), Some(Role::Owner));
        assert_eq!(
            roles.highest_for(&["cn=staff,o=shop", "a"]),
            Some(Role::Member)
        );
        assert_eq!(roles.highest_for(&["o=shop"]), None);
        assert_eq!(
            "*=viewer".parse::<Roles>().unwrap().highest_for(&[]),
            Some(Role::Viewer)
        );
        for wrong in [
            r#""a=owner,b=member"#,
            "cn=staff,o=shop=member",
            r#"""=owner"#,
        ] {
            assert!(wrong.parse::<Roles>().is_err(), "{wrong}");
        }
    }
}
