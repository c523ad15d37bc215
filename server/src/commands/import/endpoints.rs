//! Copying endpoints. One that its receiver would refuse, or that would get something else, arrives paused.

use super::importer::DELETED_THERE;
use hookpost_engine::{CreateEndpoint, Imported};
use std::collections::BTreeSet;

use anyhow::Result;
use hookpost_engine::{Can, Permit};
use hookpost_model::{Code, CustomHeaders, Endpoint, NewEndpoint, Problem, Secret};
use serde::Deserialize;
use url::Url;

use super::{
    importer::{Home, Importer},
    source::Identified,
};
use crate::svix::{EndpointFields, checked_secret, if_found};

#[derive(Deserialize)]
struct Key {
    key: Secret,
}

#[derive(Deserialize)]
struct Headers {
    headers: CustomHeaders,
    sensitive: Vec<String>,
}

#[derive(Deserialize)]
struct Transformation {
    enabled: Option<bool>,
}

/// What the hosted service keeps beside an endpoint and does not give away, by the end of its path.
const CREDENTIALS: [(&str, &str); 3] = [
    ("oauth-config", "It uses OAuth. Set its auth."),
    (
        "mtls-config",
        "It has a client certificate. Set its client_certificate.",
    ),
    (
        "ca",
        "It trusts a private authority. Set its trusted_certificate.",
    ),
];

/// An endpoint on its way here.
struct Arrival {
    /// For the report.
    name: String,
    new: CreateEndpoint,
    /// Why it must not be sent to yet, each with its cure.
    doubts: Vec<String>,
}

impl Importer<'_> {
    pub async fn copy_endpoints(&mut self, home: &Home, owner: &str) -> Result<()> {
        let listed = self
            .source
            .list::<Identified<EndpointFields>>(&["app", &home.their_id, "endpoint"], &[])
            .await?;
        let mut made_here = match self.can_in(home).await? {
            Some(can) => self.engine.endpoints().all(&can).await?,
            None => Vec::new(),
        };
        let listed = listed.unwrap_or_default();
        let name_of = |id: &str| format!("Endpoint {id} of {} ({owner})", home.their_id);
        for id in made_here
            .iter()
            .filter_map(|endpoint| endpoint.imported_id.as_ref())
        {
            if listed.iter().all(|there| there.id != *id) {
                self.report.note(&name_of(id), DELETED_THERE);
            }
        }
        self.report.other_destinations += self
            .source
            .count_any(&["app", &home.their_id, "destination"])
            .await?;
        made_here.retain(|endpoint| endpoint.imported_id.is_none());
        for Identified { id, fields } in listed {
            self.report.endpoints.listed += 1;
            let name = name_of(&id);
            if let Some(mut new) = self.unless_refused(&name, fields.into_new())? {
                new.imported_id = Some(id.clone());
                let arrival = Arrival {
                    name,
                    doubts: self.doubts_about(&new.fields, &made_here),
                    new,
                };
                self.copy_endpoint(home, &id, arrival).await?;
            }
        }
        Ok(())
    }

    fn doubts_about(&self, new: &NewEndpoint, made_here: &[Endpoint]) -> Vec<String> {
        let types = new.events.iter().flatten();
        let widened = types.filter(|name| self.lookalikes.contains(&name.to_ascii_lowercase()));
        let widened = widened
            .map(|name| format!("It would get {name} in any letter case. Give it a filter."));
        let twins = made_here
            .iter()
            .filter(|endpoint| is_at(endpoint, new.url.as_deref().unwrap_or_default()));
        widened
            .chain(twins.map(|twin| format!("{} has the same URL. Keep one of the two.", twin.id)))
            .collect()
    }

    async fn copy_endpoint(&mut self, home: &Home, id: &str, mut arrival: Arrival) -> Result<()> {
        match self.endpoint_named(home, Some(id)).await? {
            Some(known) => {
                self.report.endpoints.known += 1;
                // The run that paused it may have been stopped before its report.
                if !known.active && arrival.new.fields.active == Some(true) {
                    self.complete(home, id, &mut arrival).await?;
                } else {
                    arrival.doubts.clear();
                }
                if self.has_another_secret(home, id, &known).await? {
                    let rotated = "its secret, which has been rotated there or here. Rotate to the one that its receiver has.";
                    self.report.note(&arrival.name, rotated);
                }
                for field in differences(&known, &arrival) {
                    self.report.note(
                        &arrival.name,
                        format!("its {field}, which is no longer the same here as there."),
                    );
                }
            }
            None => {
                if let Some(app) = home.our_id {
                    let wanted = self.refuse_deleted(Imported::Endpoint(app, id)).await;
                    if self.unless_refused(&arrival.name, wanted)?.is_none() {
                        return Ok(());
                    }
                }
                self.complete(home, id, &mut arrival).await?;
                let added = self.add(home, &mut arrival).await;
                if self.unless_refused(&arrival.name, added)?.is_none() {
                    return Ok(());
                }
            }
        }
        for doubt in arrival.doubts {
            self.report.note(&arrival.name, format!("paused. {doubt}"));
        }
        Ok(())
    }

    async fn has_another_secret(&self, home: &Home, id: &str, known: &Endpoint) -> Result<bool> {
        let key: Option<Key> = self
            .source
            .get(&["app", &home.their_id, "endpoint", id, "secret"])
            .await?;
        let secret = key.and_then(|Key { key }| checked_secret(key).ok());
        match self.can_in(home).await?.zip(secret) {
            Some((can, secret)) => Ok(!self.engine.has_secret(&can, known.id, &secret).await?),
            None => Ok(false),
        }
    }

    /// Adds what the list of endpoints does not show.
    async fn complete(
        &self,
        home: &Home,
        id: &str,
        Arrival { new, doubts, .. }: &mut Arrival,
    ) -> Result<()> {
        let [of_secret, of_headers, of_transformation] = ["secret", "headers", "transformation"]
            .map(|part| ["app", &home.their_id, "endpoint", id, part]);
        let (key, headers, transformation) = tokio::try_join!(
            self.source.get::<Key>(&of_secret),
            self.source.get::<Headers>(&of_headers),
            self.source.get::<Transformation>(&of_transformation),
        )?;
        new.fields.secret = key.and_then(|Key { key }| checked_secret(key).ok());
        if new.fields.secret.is_none() {
            doubts.push(
                "Its secret is hidden, or is an Ed25519 key. Give its receiver the new one.".into(),
            );
        }
        for (part, doubt) in CREDENTIALS {
            if self
                .source
                .has_any(&["app", &home.their_id, "endpoint", id, part])
                .await?
            {
                doubts.push(doubt.into());
            }
        }
        if transformation.is_some_and(|transformation| transformation.enabled == Some(true)) {
            doubts.push("It has a transformation. Write that as a template.".into());
        }
        let Some(Headers { headers, sensitive }) = headers else {
            doubts.push("Its headers are hidden. Set them again.".into());
            return Ok(());
        };
        doubts.extend(
            sensitive
                .iter()
                .map(|name| format!("Its header {name} is hidden. Set it again.")),
        );
        for header in headers {
            let mut with_it = new.clone();
            with_it
                .fields
                .headers
                .get_or_insert_default()
                .extend([header]);
            match self
                .engine
                .endpoints()
                .rehearse(self.can, home.our_id, with_it.clone())
                .await
            {
                Err(problem) if problem.field.as_deref() == Some("headers") => {
                    doubts.push(format!("It lacks a header. {}", problem.detail))
                }
                _ => *new = with_it,
            }
        }
        Ok(())
    }

    async fn add(
        &mut self,
        home: &Home,
        Arrival { name, new, doubts }: &mut Arrival,
    ) -> Result<(), Problem> {
        if let Some(namesake) = self.endpoint_named(home, new.alias.as_deref()).await? {
            return Err(Problem::new(
                Code::AlreadyExists,
                format!("{} has its uid.", namesake.id),
            ));
        }
        while let Err(problem) = self
            .engine
            .endpoints()
            .rehearse(self.can, home.our_id, new.clone())
            .await
        {
            let is_dropped = match problem.field.as_deref() {
                Some("description") => new.fields.description.take().is_some(),
                Some("metadata") => new.fields.metadata.take().is_some(),
                _ => false,
            };
            if !is_dropped {
                return Err(problem);
            }
            self.report.note(name, problem);
        }
        if !doubts.is_empty() {
            new.fields.active = Some(false);
        }
        if let Some(can) = self.can_in(home).await?.filter(|_| !self.is_dry_run) {
            self.engine.endpoints().create_as(&can, new.clone()).await?;
        }
        self.report.endpoints.copied += 1;
        Ok(())
    }

    async fn endpoint_named(
        &self,
        home: &Home,
        name: Option<&str>,
    ) -> Result<Option<Endpoint>, Problem> {
        match self.can_in(home).await?.zip(name) {
            Some((can, name)) => if_found(self.engine.endpoints().named(&can, name).await),
            None => Ok(None),
        }
    }

    async fn can_in<P: Permit>(&self, home: &Home) -> Result<Option<Can<P>>, Problem> {
        let Some(app) = home.our_id else {
            return Ok(None);
        };
        self.engine
            .permit(self.can.caller(), Some(&app.to_string()))
            .await
            .map(Some)
    }
}

fn is_at(endpoint: &Endpoint, url: &str) -> bool {
    Url::parse(url).is_ok_and(|url| url.as_str() == endpoint.url)
}

/// Of what decides where its events go.
fn differences(known: &Endpoint, Arrival { new, doubts, .. }: &Arrival) -> Vec<&'static str> {
    let is_same = |ours: &[String], theirs: &Option<Vec<String>>| {
        BTreeSet::from_iter(ours) == BTreeSet::from_iter(theirs.iter().flatten())
    };
    let fields = [
        (
            "URL",
            is_at(known, new.fields.url.as_deref().unwrap_or_default()),
        ),
        (
            "list of event types",
            is_same(&known.events, &new.fields.events),
        ),
        (
            "list of channels",
            is_same(&known.channels, &new.fields.channels),
        ),
        (
            "being on or off",
            Some(known.active) == new.fields.active || !doubts.is_empty(),
        ),
    ];
    fields
        .into_iter()
        .filter(|(_, is_same)| !is_same)
        .map(|(field, _)| field)
        .collect()
}
