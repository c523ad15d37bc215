//! Who is calling, and what they may do. Only this module makes a [`Caller`] or a [`Can`].

mod across;
mod evidence;
mod identities;
mod key_paces;
mod keys;
mod password;
mod portal;
mod second_factors;
mod sessions;
mod staff;
mod tokens;
mod users;

use std::{marker::PhantomData, sync::Arc};

pub use across::Readable;
use hookpost_model::{
    AppId, Code, KeyId, KeyScope, Permission, Problem, Result, Secret, Standing, Timestamp, UserId,
};
pub use identities::Identity;
pub(super) use key_paces::{KeyPace, KeyPaces};
pub use sessions::Credentials;
use sha2::{Digest, Sha256};
pub use tokens::Session;

use crate::{operations::Engine, store::reach::Reach};

/// What names every application.
pub const ALL_APPLICATIONS: &str = "*";

#[derive(Debug, Clone)]
pub struct Caller {
    standing: Standing,
    /// The key or the user. For a portal visitor, whoever made the link.
    key: Option<KeyId>,
    user: Option<UserId>,
    /// The digest of `HOOKPOST_ADMIN_KEY`, if that is the key.
    admin_key: Option<Vec<u8>>,
    name: String,
    /// The only application it may act on, if it is confined to one.
    bound_to: Option<AppId>,
    /// A user's, if they are limited to some.
    applications: Option<Arc<[AppId]>>,
    sees_payloads: bool,
    /// The token of a user's session, or of a portal visit.
    session: Option<Secret>,
    /// A user who may do nothing until they have a second factor.
    must_enrol: bool,
    pub(super) pace: Option<KeyPace>,
    pub(crate) expires_at: Option<Timestamp>,
    pub(crate) claim: Option<super::Claim>,
}

impl Caller {
    /// Whoever runs a command on the store's machine, and so could change the store anyway.
    pub fn command() -> Self {
        Self::new(Standing::Key(KeyScope::Admin), "Command line".into())
    }

    fn new(standing: Standing, name: String) -> Self {
        Self {
            standing,
            key: None,
            user: None,
            admin_key: None,
            name,
            bound_to: None,
            applications: None,
            sees_payloads: true,
            session: None,
            must_enrol: false,
            pace: None,
            expires_at: None,
            claim: None,
        }
    }

    /// The first change that it commits is then the claim's work. A second one fails.
    #[must_use]
    pub fn working_on(self, claim: Option<super::Claim>) -> Self {
        Self { claim, ..self }
    }

    pub fn standing(&self) -> Standing {
        self.standing
    }

    /// The only application that it may act on, if it is confined to one.
    pub fn own_application(&self) -> Option<AppId> {
        self.bound_to
    }

    /// A key's name, or a user's address.
    pub fn name(&self) -> &str {
        &self.name
    }

    pub fn may(&self, permission: Permission) -> bool {
        let is_about_others = permission == Permission::ListApplications;
        let is_barred = self.must_enrol
            || (is_about_others && self.bound_to.is_some())
            || (permission.shows_payloads() && !self.sees_payloads);
        self.standing.may(permission) && !is_barred
    }

    pub fn sees_payloads(&self) -> bool {
        self.sees_payloads
    }

    pub fn must_enrol(&self) -> bool {
        self.must_enrol
    }

    /// Whether it is a user who is limited to some applications.
    pub fn is_limited(&self) -> bool {
        self.applications.is_some()
    }

    /// The applications that it may know of, `system` aside.
    pub(crate) fn reach(&self) -> Reach {
        match (self.bound_to, &self.applications) {
            (Some(own), _) => Reach::One(own),
            (None, Some(apps)) => Reach::Some(apps.clone()),
            (None, None) => Reach::All,
        }
    }

    pub fn require_payloads(&self) -> Result<()> {
        let detail = "This would show payloads or send them elsewhere, and you may not see them. Ask an owner.";
        self.sees_payloads
            .then_some(())
            .ok_or_else(|| Problem::forbidden(detail))
    }

    /// A portal visitor, or a bound key.
    pub(crate) fn is_a_customer(&self) -> bool {
        self.bound_to.is_some()
    }

    /// Whether a request of its must say which application it is about.
    pub(crate) fn has_no_own_application(&self) -> bool {
        self.bound_to.is_none() && !self.may(Permission::Administer)
    }

    pub(crate) fn actor(&self) -> String {
        let id = self
            .key
            .map(|key| key.to_string())
            .or(self.user.map(|user| user.to_string()));
        id.unwrap_or_else(|| "command".into())
    }

    pub(crate) fn require(&self, permission: Permission) -> Result<()> {
        match self.standing {
            _ if self.may(permission) => Ok(()),
            _ if self.must_enrol => Err(Problem::new(
                Code::SecondFactorNeeded,
                "Add a second factor to go on.",
            )),
            Standing::User(_) if self.standing.may(permission) => self.require_payloads(),
            Standing::Key(scope) => Err(Problem::forbidden(format!(
                "A key with the scope {scope} may not do this. Use one with a wider scope."
            ))),
            Standing::User(role) => Err(Problem::forbidden(format!(
                "A {role} may not do this. Ask an owner."
            ))),
            Standing::Portal { .. } => {
                Err(Problem::forbidden("This portal link does not allow that."))
            }
        }
    }
}

/// Proof that a caller has the permission `P`: for one application, if `P` is about one.
#[derive(Debug)]
pub struct Can<P> {
    reach: Readable,
    app: AppId,
    permission: PhantomData<P>,
}

impl<P> Can<P> {
    pub fn caller(&self) -> &Caller {
        &self.reach.caller
    }
}

impl<P: Permit> Can<P> {
    /// The one application that the request is about, or else the caller's own, if there is either.
    pub fn concerns(&self) -> Option<AppId> {
        P::IS_ABOUT_APPLICATION
            .then_some(self.app)
            .or(self.caller().bound_to)
    }
}

impl<P: can::AboutApplication> Can<P> {
    pub fn app(&self) -> AppId {
        self.app
    }
}

/// A permission as a type. They are in [`can`].
pub trait Permit: Send + Sync + 'static {
    const PERMISSION: Permission;
    const IS_ABOUT_APPLICATION: bool;
}

/// The permissions of [`Permission`], as types.
pub mod can {
    use super::{Permission, Permit};

    pub trait AboutApplication: Permit {}

    macro_rules! permits {
        ($about_application:literal: $($name:ident),+) => {$(
            #[derive(Debug)]
            pub struct $name;

            impl Permit for $name {
                const PERMISSION: Permission = Permission::$name;
                const IS_ABOUT_APPLICATION: bool = $about_application;
            }
        )+};
        (about an application: $($name:ident),+) => {
            permits!(true: $($name),+);
            $(impl AboutApplication for $name {})+
        };
    }

    permits!(about an application: Publish, Read, Manage, ManageSources, SetAlertAddresses, LinkPortal, Erase);
    permits!(false: ReadCatalogue, ReadPolicy, ListApplications, CreateApplications, Audit, Monitor, Administer);
}

impl Engine {
    /// Checks one permission. `application` is an id or a client id, and is ignored where `P` is about the instance.
    pub async fn permit<P: Permit>(
        &self,
        caller: &Caller,
        application: Option<&str>,
    ) -> Result<Can<P>> {
        let app = self
            .authorize(
                caller,
                P::PERMISSION,
                P::IS_ABOUT_APPLICATION.then_some(application),
            )
            .await?;
        Ok(Can {
            reach: Readable {
                caller: caller.clone(),
                reach: Reach::One(app),
            },
            app,
            permission: PhantomData,
        })
    }

    async fn authorize(
        &self,
        caller: &Caller,
        permission: Permission,
        named: Option<Option<&str>>,
    ) -> Result<AppId> {
        caller.require(permission)?;
        if permission == Permission::Monitor && caller.bound_to.is_some() {
            return Err(Problem::forbidden(
                "Metrics cover every application. Use an unbound read key.",
            ));
        }
        let Some(named) = named else {
            return Ok(AppId::DEFAULT);
        };
        // A blank name is most likely an unset variable, and must not fall back on the operator's own application.
        let app = match (named.map(str::trim), caller.bound_to) {
            (None | Some(""), Some(own)) => own,
            (Some(ALL_APPLICATIONS), None) => {
                let detail = "* is only for reading webhooks, events, deliveries, stats and usage. Name one application.";
                return Err(Problem::invalid("Hookpost-Application", detail));
            }
            // Whether the other application exists is none of this caller's business.
            (Some(name), Some(own)) => self
                .applications()
                .id_of(name)
                .await?
                .filter(|app| *app == own)
                .ok_or_else(|| {
                    Problem::forbidden(match caller.standing {
                        Standing::Portal { .. } => {
                            "Another portal link has been opened in this browser. Reload the page."
                        }
                        _ => "This key is for another application. Leave out Hookpost-Application.",
                    })
                })?,
            (Some(name), None) => self.applications().known_to(caller, name).await?,
            (None, None) if caller.has_no_own_application() => return Err(no_application_named()),
            (None, None) => AppId::DEFAULT,
        };
        if app == AppId::SYSTEM && !caller.may(Permission::Administer) {
            return Err(Problem::forbidden(
                "Only admin keys and owners reach the system application.",
            ));
        }
        if app == AppId::DEFAULT && caller.standing == Standing::Key(KeyScope::Provision) {
            return Err(Problem::forbidden(
                "A provision key makes portal links to customers' applications only, and default is your own.",
            ));
        }
        if !permission.applies_to(app) {
            return Err(Problem::forbidden(
                "The system application carries alerts. It takes no events, sources or portal links.",
            ));
        }
        Ok(app)
    }
}

pub(crate) fn no_application_named() -> Problem {
    let detail =
        "This key is not bound to an application. Name one in the Hookpost-Application header.";
    Problem::invalid("Hookpost-Application", detail)
}

/// How a key or token is stored. They are long and random, so a fast hash is enough.
pub(crate) fn digest(token: &Secret) -> Vec<u8> {
    Sha256::digest(token.expose()).to_vec()
}
