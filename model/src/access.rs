//! Keys, users, and the one table of who may do what.

use crate::Number;
use serde::{Deserialize, Serialize};

use crate::{AppId, KeyId, Secret, Timestamp};

/// What every API key starts with.
pub const KEY_PREFIX: &str = "hpk_";

text_enum! {
    KeyScope {
        Publish = "publish",
        Read = "read",
        Manage = "manage",
        Provision = "provision",
        Admin = "admin",
        Metrics = "metrics",
        Audit = "audit",
    }
}

impl KeyScope {
    pub fn can_be_bound(self) -> bool {
        matches!(self, Self::Publish | Self::Read | Self::Manage)
    }
}

text_enum! {
    #[derive(PartialOrd, Ord)]
    Role {
        Viewer = "viewer",
        Member = "member",
        Owner = "owner",
    }
}

/// How users sign in to the console.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum WaysIn {
    Password,
    Provider,
    Either,
}

impl WaysIn {
    pub fn takes_passwords(self) -> bool {
        self != Self::Provider
    }

    pub fn has_provider(self) -> bool {
        self != Self::Password
    }
}

text_enum! {
    /// Why a sign-in through the identity provider ended without a session.
    SignInFailure {
        Unreachable = "unreachable",
        /// This browser did not start it, or started it too long ago.
        Stale = "stale",
        Denied = "denied",
        /// The provider's answer did not hold up.
        Untrusted = "untrusted",
        NoEmail = "no_email",
        UnverifiedEmail = "unverified_email",
        /// Another of the provider's users has the account with this address.
        EmailTaken = "email_taken",
        NoRole = "no_role",
        /// The provider left the groups out, since there are too many.
        TooManyGroups = "too_many_groups",
        /// It began at an invitation, which is for another address than the provider gave.
        OtherAddress = "other_address",
        Unavailable = "unavailable",
    }
}

/// What kind of caller someone is.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Standing {
    Key(KeyScope),
    User(Role),
    Portal { read_only: bool },
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Permission {
    Publish,
    /// Read an application's endpoints, events, deliveries, statistics and export.
    Read,
    /// Change its endpoints; replay, recover, test and check.
    Manage,
    /// Read and change its sources, and the endpoints that pass their requests through.
    ManageSources,
    SetAlertAddresses,
    LinkPortal,
    Erase,
    ReadCatalogue,
    ReadPolicy,
    ListApplications,
    CreateApplications,
    /// Read the audit log and the list of users.
    Audit,
    /// Read the metrics of the whole instance.
    Monitor,
    /// Everything else: applications, policy, catalogue, keys, users and `system`.
    Administer,
}

impl Permission {
    /// The portal shows them, and a source's options can copy any of their fields into a subject.
    pub fn shows_payloads(self) -> bool {
        matches!(self, Self::LinkPortal | Self::ManageSources)
    }
    /// `system` carries alerts, and takes no events, sources or portal links from anyone.
    pub fn applies_to(self, app: AppId) -> bool {
        app != AppId::SYSTEM
            || !matches!(self, Self::Publish | Self::ManageSources | Self::LinkPortal)
    }
}

impl Standing {
    pub fn may(self, permission: Permission) -> bool {
        use Permission::{
            Audit, CreateApplications, LinkPortal, ListApplications, Manage, ManageSources,
            Monitor, Publish, Read, ReadCatalogue, ReadPolicy, SetAlertAddresses,
        };
        let granted: &[Permission] = match self {
            Self::Key(KeyScope::Admin) | Self::User(Role::Owner) => return true,
            Self::Key(KeyScope::Publish) => &[Publish],
            Self::Key(KeyScope::Read) => &[Read, ReadCatalogue, Monitor, ListApplications],
            Self::Key(KeyScope::Metrics) => &[Monitor],
            Self::Key(KeyScope::Audit) => &[Audit],
            Self::Key(KeyScope::Manage) => &[Read, ReadCatalogue, Manage, ListApplications],
            Self::Key(KeyScope::Provision) => &[ListApplications, CreateApplications, LinkPortal],
            Self::User(Role::Viewer) => &[Read, ReadCatalogue, ReadPolicy, ListApplications],
            Self::User(Role::Member) => &[
                Read,
                ReadCatalogue,
                ReadPolicy,
                ListApplications,
                Manage,
                ManageSources,
                Publish,
                LinkPortal,
                SetAlertAddresses,
            ],
            Self::Portal { read_only: true } => &[Read, ReadCatalogue],
            Self::Portal { read_only: false } => &[Read, ReadCatalogue, Manage, SetAlertAddresses],
        };
        granted.contains(&permission)
    }
}

record! {
    pub struct Key {
        pub id: KeyId,
        pub name: String,
        pub scope: KeyScope,
        /// The id of the application it is bound to, or `*`.
        #[cfg_attr(feature = "server", schema(value_type = String))]
        pub application: Binding,
        pub application_name: Option<String>,
        /// Its last four characters.
        pub hint: String,
        /// Correct to within a minute.
        pub last_used_at: Option<Timestamp>,
        pub expires_at: Option<Timestamp>,
        /// Requests a second, for each process.
        pub rate_limit: Option<Number>,
        pub created_at: Timestamp,
    }
}

/// The application that a key is confined to, if any.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Binding(pub Option<AppId>);

impl std::fmt::Display for Binding {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self.0 {
            Some(app) => app.fmt(formatter),
            None => formatter.write_str("*"),
        }
    }
}

impl std::str::FromStr for Binding {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        (text != "*").then(|| text.parse()).transpose().map(Self)
    }
}

travels_as_text!(Binding, |schema| schema);
column!(Binding, Option<i64>, |app| Ok(Self(app.map(AppId))));

wire! {
    #[serde(deny_unknown_fields)]
    #[cfg_attr(feature = "server", schema(examples(json!({"name": "Shop", "scope": "publish", "application": "*"}))))]
    pub struct NewKey {
        pub name: String,
        pub scope: KeyScope,
        /// An id or a client id, or `*` for a key that names the application in each request.
        pub application: Option<String>,
        pub expires_at: Option<Timestamp>,
        /// Requests a second, for each process. Past it, the answer is 429.
        pub rate_limit: Option<Number>,
    }

    /// The only answer that ever holds the key itself.
    pub struct KeyWithSecret {
        pub key: Key,
        pub secret: Secret,
    }
}
