use hookpost_model::{Problem, Result};
use url::Url;

use super::{
    Fields, Parcel, Place, Refusal, Service, Way,
    aws::{self, Account, Api, Call},
};
use crate::egress::Response;

pub(super) const SERVICE: Service = Service {
    name: "sns",
    fields: &[&["topic_arn"], aws::FIELDS],
    secrets: aws::SECRETS,
    read,
    rights: |fields, config, app| {
        aws::rights(
            &["sns:Publish"],
            fields.get("topic_arn").unwrap_or("TOPIC_ARN"),
            config,
            app,
        )
    },
};

struct Topic {
    arn: String,
    service_url: Url,
}

fn read(fields: &Fields) -> Result<Place> {
    let arn = fields.name("topic_arn", ":._-", 400)?;
    let ["arn", _, "sns", region, owner, name] = Vec::from_iter(arn.split(':'))[..] else {
        return Err(Problem::invalid(
            "topic_arn",
            "Use the topic's ARN, such as arn:aws:sns:eu-west-1:123456789012:orders.",
        ));
    };
    let account = Account::read(fields)?;
    if region != account.region {
        return Err(Problem::invalid(
            "region",
            format!("The topic is in {region}. Use that."),
        ));
    }
    let host = account.url_of("sns")?;
    let topic = Topic {
        arn: arn.into(),
        service_url: host.1.clone(),
    };
    account.into_place(&format!("sns://{region}/{owner}/{name}"), vec![host], topic)
}

impl Api for Topic {
    async fn send(
        &self,
        account: &Account,
        parcel: &Parcel,
        way: Way<'_>,
    ) -> Result<Response, Refusal> {
        aws::check_size(parcel)?;
        let (text, group) = (parcel.text(), aws::group_of(parcel));
        let mut fields = vec![
            ("Action", "Publish"),
            ("Version", "2010-03-31"),
            ("TopicArn", &self.arn),
            ("Message", &text),
        ];
        if self.arn.ends_with(".fifo") {
            fields.extend([
                ("MessageGroupId", &*group),
                ("MessageDeduplicationId", &parcel.duplicate_id),
            ]);
        }
        let mut fields = Vec::from_iter(
            fields
                .into_iter()
                .map(|(name, value)| (name.to_owned(), value)),
        );
        for (number, (name, value)) in (1..).zip(&parcel.attributes) {
            let parts = [
                ("Name", name.as_str()),
                ("Value.DataType", "String"),
                ("Value.StringValue", value),
            ];
            fields
                .extend(parts.map(|(part, text)| {
                    (format!("MessageAttributes.entry.{number}.{part}"), text)
                }));
        }
        let response = account
            .call(Call::form("sns", &self.service_url, fields), way)
            .await?;
        match aws::xml_text(&response, "MessageId") {
            Some(_) => Ok(response),
            None => Err(aws::unconfirmed(response)),
        }
    }
}
