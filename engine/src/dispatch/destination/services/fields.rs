//! Checking a destination's fields.

use std::collections::BTreeMap;

use hookpost_model::{
    Code, DestinationDraft, DestinationOffer, NewDestination, Problem, Result, Secret,
    ShownDestination, limits, text,
};
use url::Url;

use super::{ALL, Place, Service};
use crate::{config::Config, store::applications::AppSettings};

/// It is shown beside the fields, and means nothing when it is sent back.
const EXTERNAL_ID: &str = "external_id";

pub(super) struct Fields(pub BTreeMap<String, Secret>);

/// A destination as it is stored.
pub(crate) struct Checked {
    pub fields: BTreeMap<String, Secret>,
    pub shown: ShownDestination,
    pub address: String,
    /// Whether it dials another host than before.
    pub has_moved: bool,
}

impl Fields {
    /// A password is taken as it is.
    fn tidied(given: &NewDestination) -> Self {
        let tidy = |(name, value): (&String, &Option<Secret>)| {
            let value = text::without_byte_order_mark(value.as_ref()?.expose());
            Some((
                name.clone(),
                if name == "password" {
                    value
                } else {
                    value.trim()
                }
                .into(),
            ))
        };
        Self(
            given
                .iter()
                .filter(|(name, _)| *name != EXTERNAL_ID)
                .filter_map(tidy)
                .collect(),
        )
    }

    pub fn get(&self, name: &str) -> Option<&str> {
        self.0
            .get(name)
            .map(Secret::expose)
            .filter(|value| !value.is_empty())
    }

    pub fn required(&self, name: &str) -> Result<&str> {
        self.get(name)
            .ok_or_else(|| Problem::invalid(name, "This cannot be empty."))
    }

    /// One of up to this many letters, digits and these signs.
    pub fn name(&self, name: &str, signs: &str, most: usize) -> Result<&str> {
        let value = self.required(name)?;
        let fits = value.len() <= most
            && value
                .chars()
                .all(|letter| letter.is_ascii_alphanumeric() || signs.contains(letter));
        fits.then_some(value).ok_or_else(|| {
            Problem::invalid(
                name,
                format!("Use up to {most} letters, digits and signs of {signs}"),
            )
        })
    }

    pub fn web_url(&self, name: &str) -> Result<Url> {
        let url = Url::parse(self.required(name)?)
            .ok()
            .filter(|url| matches!(url.scheme(), "http" | "https") && url.query().is_none());
        url.ok_or_else(|| {
            Problem::new(
                Code::UrlNotAllowed,
                "Use a URL that starts with https://, and has no query.",
            )
            .at(name)
        })
    }

    /// A broker's URL, and the web URL of its host. Each scheme comes with its usual port, and the first is the one under TLS.
    pub fn broker_url(&self, schemes: [(&str, u16); 2]) -> Result<(Url, Url)> {
        let refuse = |detail: String| Problem::new(Code::UrlNotAllowed, detail).at("url");
        let advice = || {
            refuse(format!(
                "Use one URL that starts with {}://, and has no query.",
                schemes[0].0
            ))
        };
        let url = Url::parse(self.required("url")?)
            .ok()
            .filter(|url| url.query().is_none())
            .ok_or_else(advice)?;
        let place = schemes
            .iter()
            .position(|(scheme, _)| *scheme == url.scheme())
            .ok_or_else(advice)?;
        if !url.username().is_empty() || url.password().is_some() {
            return Err(refuse(
                "The URL cannot hold a user name or password. Give them in their own fields."
                    .into(),
            ));
        }
        let (host, port) = (
            url.host_str().ok_or_else(advice)?,
            url.port().unwrap_or(schemes[place].1),
        );
        let web = Url::parse(&format!("{}://{host}:{port}", ["https", "http"][place]))
            .map_err(|_| advice())?;
        Ok((url, web))
    }

    fn service(&self) -> Result<&'static Service> {
        let found = ALL.iter().find(|service| {
            self.get("type")
                .is_some_and(|name| name.eq_ignore_ascii_case(service.name))
        });
        found.copied().ok_or_else(|| {
            Problem::invalid(
                "type",
                format!(
                    "Use one of: {}.",
                    Vec::from_iter(super::destination_types()).join(", ")
                ),
            )
        })
    }

    pub fn place(&self) -> Result<Place> {
        (self.service()?.read)(self)
    }

    fn check_each(&self, service: &Service) -> Result<()> {
        for (name, value) in self.0.iter().filter(|(name, _)| *name != "type") {
            let is_secret = service.secrets.iter().any(|(secret, _)| secret == name);
            let most = if is_secret {
                limits::PEM_BYTES
            } else {
                limits::URL_CHARS
            };
            let fault = if !is_secret && !service.fields.concat().contains(&name.as_str()) {
                format!("A {} destination has no such field.", service.name)
            } else if value.expose().len() > most {
                format!("Use at most {most} characters.")
            } else if value.expose().contains(|letter: char| {
                letter.is_control() && !(is_secret && letter.is_whitespace())
            }) {
                "Leave out line breaks, tabs and other control characters.".into()
            } else {
                continue;
            };
            return Err(Problem::invalid(&text::excerpt(name, 60), fault));
        }
        Ok(())
    }
}

pub(crate) fn offer(config: &Config) -> DestinationOffer {
    let is_offered = |name: &String| {
        config
            .destinations
            .as_ref()
            .is_none_or(|offered| offered.contains(name))
    };
    DestinationOffer {
        types: super::destination_types()
            .map(String::from)
            .filter(is_offered)
            .collect(),
        takes_roles: config.aws.is_some(),
    }
}

pub(crate) fn draft(
    given: &NewDestination,
    config: &Config,
    app: hookpost_model::AppId,
) -> DestinationDraft {
    let mut fields = Fields::tidied(given);
    let Ok(service) = fields.service() else {
        return DestinationDraft::default();
    };
    // Nobody sends a secret only to see this.
    for (secret, owner) in service
        .secrets
        .iter()
        .filter(|(secret, _)| !matches!(*secret, "token" | "credentials"))
    {
        if fields.get(owner).is_some() {
            fields.0.insert((*secret).into(), "unknown".into());
        }
    }
    DestinationDraft {
        address: fields.place().ok().map(|place| place.address.into()),
        rights: (service.rights)(&fields, config, app)
            .into_iter()
            .map(|(title, text)| (title.into(), text))
            .collect(),
    }
}

/// `stored` are the fields that it replaces.
pub(crate) fn checked(
    given: &NewDestination,
    stored: Option<BTreeMap<String, Secret>>,
    config: &Config,
    app: &AppSettings,
) -> Result<Checked> {
    check(given, &Fields(stored.unwrap_or_default()), config, app)
        .map_err(|problem| problem.within("destination"))
}

fn check(
    given: &NewDestination,
    stored: &Fields,
    config: &Config,
    app: &AppSettings,
) -> Result<Checked> {
    let mut fields = Fields::tidied(given);
    let service = fields.service()?;
    if !offer(config).types.iter().any(|name| name == service.name) {
        return Err(Problem::invalid(
            "type",
            "This type of destination is not on offer here.",
        ));
    }
    fields.0.insert("type".into(), service.name.into());
    fields.check_each(service)?;

    let mut kept = None;
    if service
        .secrets
        .iter()
        .all(|(secret, _)| !given.contains_key(*secret))
    {
        for (secret, owner) in service.secrets {
            if let Some(value) = stored.0.get(*secret).filter(|_| {
                stored.get("type") == Some(service.name) && stored.get(owner) == fields.get(owner)
            }) {
                fields.0.insert((*secret).into(), value.clone());
                kept = Some(*secret);
            }
        }
    }
    let place = fields.place()?;
    for (field, url) in &place.hosts {
        let refuse = |problem: Problem| {
            Problem {
                detail: problem.detail.replace("must use https", "must use TLS"),
                ..problem
            }
            .at(field)
        };
        config
            .egress
            .allowances
            .endpoint_url(url.as_str(), app.trusted)
            .map_err(refuse)?;
    }
    place.target.admit(config, app.trusted)?;
    let has_moved = !stored
        .place()
        .is_ok_and(|before| before.hosts[0].1.origin() == place.hosts[0].1.origin());
    if let Some(secret) = kept.filter(|_| has_moved) {
        return Err(Problem::invalid(
            secret,
            "A secret is not carried to another host. Give it again.",
        ));
    }

    let is_shown = |name: &String| service.secrets.iter().all(|(secret, _)| secret != name);
    let mut shown = ShownDestination::from_iter(
        fields
            .0
            .iter()
            .filter(|(name, _)| is_shown(name))
            .map(|(name, value)| (name.clone(), value.expose().into())),
    );
    shown.extend(
        fields
            .get("role_arn")
            .map(|_| (EXTERNAL_ID.into(), super::aws::external_id(app.id))),
    );
    Ok(Checked {
        fields: fields.0,
        shown,
        address: place.address.into(),
        has_moved,
    })
}
