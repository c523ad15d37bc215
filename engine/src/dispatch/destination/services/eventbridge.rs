//! An event has no attributes here, so nothing carries the signature.

use std::{
    sync::atomic::{AtomicI64, Ordering::Relaxed},
    time::Duration,
};

use hookpost_model::{MINUTE, Problem, Result};
use serde_json::{Value, json};
use url::Url;

use super::{
    Fields, Parcel, Place, Refusal, Service, Way,
    aws::{self, Account, Api, Call},
};
use crate::egress::Response;

const DETAIL_TYPE_CHARS: usize = 128;
const BUS_BELIEVED_FOR: Duration = MINUTE;

pub(super) const SERVICE: Service = Service {
    name: "eventbridge",
    fields: &[&["event_bus", "source"], aws::FIELDS],
    secrets: aws::SECRETS,
    read,
    rights: |fields, config, app| {
        let arn = match fields.get("event_bus").unwrap_or("BUS") {
            arn if arn.starts_with("arn:") => arn.into(),
            name => format!(
                "{}:events:{}:*:event-bus/{name}",
                aws::arn_start(fields),
                fields.get("region").unwrap_or("REGION")
            ),
        };
        aws::rights(
            &["events:PutEvents", "events:DescribeEventBus"],
            &arn,
            config,
            app,
        )
    },
};

struct Bus {
    name: String,
    source: Option<String>,
    service_url: Url,
    believed_until_millis: AtomicI64,
}

fn read(fields: &Fields) -> Result<Place> {
    let name = fields.name("event_bus", ":/._-", 1600)?;
    let source = fields.get("source");
    if source.is_some_and(|source| source.starts_with("aws.") || source.len() > 256) {
        return Err(Problem::invalid(
            "source",
            "Use up to 256 characters, and do not start with aws.",
        ));
    }
    let account = Account::read(fields)?;
    let host = account.url_of("events")?;
    let address = format!(
        "eventbridge://{}/{}",
        account.region,
        name.rsplit(":event-bus/").next().unwrap_or(name)
    );
    let bus = Bus {
        name: name.into(),
        source: source.map(String::from),
        service_url: host.1.clone(),
        believed_until_millis: 0.into(),
    };
    account.into_place(&address, vec![host], bus)
}

impl Bus {
    fn call(&self, action: &str, body: &Value) -> Call {
        Call::json(
            "events",
            &self.service_url,
            "1.1",
            &format!("AWSEvents.{action}"),
            body,
        )
    }

    /// AWS accepts an event for a bus that does not exist, and drops it. Without the right to ask, we must take its word.
    async fn check_exists(&self, account: &Account, way: Way<'_>) -> Result<(), Refusal> {
        let now = way.process.now();
        if now.millis() >= self.believed_until_millis.load(Relaxed) {
            match account
                .call(
                    self.call("DescribeEventBus", &json!({ "Name": self.name })),
                    way,
                )
                .await
            {
                Err(refusal) if !refusal.0.failure.detail.starts_with("AccessDenied") => {
                    return Err(refusal);
                }
                _ => self
                    .believed_until_millis
                    .store((now + BUS_BELIEVED_FOR).millis(), Relaxed),
            }
        }
        Ok(())
    }
}

impl Api for Bus {
    const HAS_ATTRIBUTES: bool = false;
    async fn send(
        &self,
        account: &Account,
        parcel: &Parcel,
        way: Way<'_>,
    ) -> Result<Response, Refusal> {
        aws::check_size(parcel)?;
        let entry = json!({
            "EventBusName": self.name,
            "Source": self.source.clone().unwrap_or_else(|| way.app.policy.header_prefix.to_ascii_lowercase()),
            "DetailType": String::from_iter(parcel.event_type.chars().take(DETAIL_TYPE_CHARS)),
            "Detail": parcel.text(),
        });
        self.check_exists(account, way).await?;
        let response = account
            .call(self.call("PutEvents", &json!({ "Entries": [entry] })), way)
            .await?;
        let answer: Value = serde_json::from_slice(&response.body).unwrap_or_default();
        let entry = &answer["Entries"][0];
        match entry["ErrorCode"].as_str() {
            Some(code) => Err(aws::refusal_by_code(
                code,
                entry["ErrorMessage"].as_str().unwrap_or_default(),
                response.status,
            )
            .with(response)),
            None if entry["EventId"].is_string() => Ok(response),
            None => Err(aws::unconfirmed(response)),
        }
    }
}
