use hookpost_model::{Problem, Result};
use serde_json::{Map, Value, json};
use url::Url;

use super::{
    Fields, Parcel, Place, Refusal, Service, Way,
    aws::{self, Account, Api, Call},
};
use crate::egress::Response;

pub(super) const SERVICE: Service = Service {
    name: "sqs",
    fields: &[&["queue_url"], aws::FIELDS],
    secrets: aws::SECRETS,
    read,
    rights: |fields, config, app| {
        let mut path = fields
            .get("queue_url")
            .unwrap_or("ACCOUNT/QUEUE")
            .trim_end_matches('/')
            .rsplit('/');
        let (queue, account) = (
            path.next().unwrap_or_default(),
            path.next().unwrap_or("ACCOUNT"),
        );
        let arn = format!(
            "{}:sqs:{}:{account}:{queue}",
            aws::arn_start(fields),
            fields.get("region").unwrap_or("REGION")
        );
        aws::rights(&["sqs:SendMessage"], &arn, config, app)
    },
};

struct Queue {
    url: String,
    service_url: Url,
}

fn read(fields: &Fields) -> Result<Place> {
    let url = fields.web_url("queue_url")?;
    if url.path().trim_matches('/').is_empty() {
        return Err(Problem::invalid(
            "queue_url",
            "Use the queue's whole URL, such as https://sqs.eu-west-1.amazonaws.com/123456789012/orders.",
        ));
    }
    let account = Account::read(fields)?;
    let mut root = url.clone();
    root.set_path("/");
    let hosts = Vec::from_iter(
        account
            .endpoint
            .clone()
            .map(|url| ("endpoint_url", url))
            .into_iter()
            .chain([("queue_url", root)]),
    );
    let queue = Queue {
        url: url.as_str().trim_end_matches('/').into(),
        service_url: hosts[0].1.clone(),
    };
    account.into_place(url.as_str(), hosts, queue)
}

impl Api for Queue {
    async fn send(
        &self,
        account: &Account,
        parcel: &Parcel,
        way: Way<'_>,
    ) -> Result<Response, Refusal> {
        aws::check_size(parcel)?;
        let attributes = Map::from_iter(parcel.attributes.iter().map(|(name, value)| {
            (
                name.clone(),
                json!({ "DataType": "String", "StringValue": value }),
            )
        }));
        let mut message = json!({ "QueueUrl": self.url, "MessageBody": parcel.text(), "MessageAttributes": attributes });
        if self.url.ends_with(".fifo") {
            message["MessageGroupId"] = aws::group_of(parcel).into();
            message["MessageDeduplicationId"] = parcel.duplicate_id.clone().into();
        }
        let response = account
            .call(
                Call::json(
                    "sqs",
                    &self.service_url,
                    "1.0",
                    "AmazonSQS.SendMessage",
                    &message,
                ),
                way,
            )
            .await?;
        match serde_json::from_slice::<Value>(&response.body)
            .is_ok_and(|answer| answer["MessageId"].is_string())
        {
            true => Ok(response),
            false => Err(aws::unconfirmed(response)),
        }
    }
}
