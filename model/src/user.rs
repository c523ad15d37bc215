//! The console's users, and how far each is trusted.

use crate::{AppId, Role, Secret, Timestamp, UserId, json::present};

wire! {
    /// The applications that a user is limited to.
    #[derive(Default)]
    pub struct AppIds(pub Vec<AppId>);
}

column!(AppIds, String, |text| Ok(serde_json::from_str(&text)?));

record! {
    /// What a member or a viewer may see. An owner sees everything.
    pub struct Clearance {
        /// Null means all.
        pub applications: Option<AppIds>,
        /// If false, bodies and responses are hidden, and so is every way of sending them elsewhere.
        pub sees_payloads: bool,
    }

    pub struct User {
        pub id: UserId,
        pub email: String,
        pub role: Role,
        #[serde(flatten)]
        #[cfg_attr(feature = "server", sqlx(flatten))]
        pub clearance: Clearance,
        /// Whether the identity provider sets the role, at each sign-in.
        pub role_is_claimed: bool,
        /// At their last sign-in, their groups earned no role.
        pub is_shut_out: bool,
        pub has_second_factor: bool,
        pub last_sign_in_at: Option<Timestamp>,
        /// Null once they have joined.
        pub invitation_expires_at: Option<Timestamp>,
        pub created_at: Timestamp,
    }
}

impl Default for Clearance {
    fn default() -> Self {
        Self {
            applications: None,
            sees_payloads: true,
        }
    }
}

wire! {
    #[serde(deny_unknown_fields)]
    #[cfg_attr(feature = "server", schema(examples(json!({"email": "help@example.com", "role": "viewer", "sees_payloads": false}))))]
    pub struct NewUser {
        pub email: String,
        pub role: Role,
        /// Ids or client ids. All, unless given.
        pub applications: Option<Vec<String>>,
        /// True unless given.
        pub sees_payloads: Option<bool>,
    }

    /// Fields that are left out stay as they are. Somebody who becomes an owner loses their limits.
    #[derive(Default)]
    #[serde(deny_unknown_fields)]
    pub struct UserChange {
        pub role: Option<Role>,
        /// Ids or client ids. Null means all.
        #[serde(default, deserialize_with = "present", skip_serializing_if = "Option::is_none")]
        #[cfg_attr(feature = "server", schema(value_type = Option<Vec<String>>))]
        pub applications: Option<Option<Vec<String>>>,
        pub sees_payloads: Option<bool>,
    }

    /// The only answer that ever holds the link.
    pub struct InvitedUser {
        pub user: User,
        pub invitation_url: Secret,
    }
}

impl NewUser {
    pub fn unlimited(email: impl Into<String>, role: Role) -> Self {
        Self {
            email: email.into(),
            role,
            applications: None,
            sees_payloads: None,
        }
    }
}
