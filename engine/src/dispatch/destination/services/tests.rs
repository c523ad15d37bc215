//! What needs no server. The browser tests' folder has those that meet real ones.

use hookpost_model::{AppId, Code, NewDestination, Problem};
use http::StatusCode;
use serde_json::{Value, json};

use super::{aws::refusal_by_code, checked, fields::Checked};
use crate::{
    config::Config, dispatch::destination::Reception, store::applications::StoredSettings,
};

fn check(fields: &Value, stored: Option<Checked>) -> Result<Checked, Problem> {
    let given: NewDestination = serde_json::from_value(fields.clone()).unwrap();
    let app = StoredSettings::with_policy(AppId(7), "{}").parse().unwrap();
    checked(
        &given,
        stored.map(|stored| stored.fields),
        &Config::new("unused".into()),
        &app,
    )
}

fn at_aws(mut fields: Value) -> Value {
    for (name, value) in [
        ("region", " EU-West-1 "),
        ("access_key_id", "AKIA1"),
        ("secret_access_key", "hush"),
    ] {
        fields[name] = value.into();
    }
    fields
}

fn rabbit(url: &str) -> Value {
    json!({ "type": "RabbitMQ", "url": url, "username": "shop", "password": "hush", "exchange": "orders" })
}

#[test]
fn each_kind_has_an_address_without_secrets() {
    let queue = "https://sqs.eu-west-1.amazonaws.com/1/orders";
    for (fields, address) in [
        (at_aws(json!({ "type": "sqs", "queue_url": queue })), queue),
        (
            at_aws(json!({ "type": "sns", "topic_arn": "arn:aws:sns:eu-west-1:1:orders" })),
            "sns://eu-west-1/1/orders",
        ),
        (
            at_aws(json!({ "type": "eventbridge", "event_bus": "orders" })),
            "eventbridge://eu-west-1/orders",
        ),
        (
            at_aws(json!({ "type": "s3", "bucket": "orders", "prefix": "a b/" })),
            "s3://orders/a%20b/",
        ),
        (
            rabbit("amqps://example.com/shop"),
            "amqps://example.com/shop?exchange=orders",
        ),
        (
            json!({ "type": "nats", "url": "tls://example.com", "subject": "a.b", "token": "hush" }),
            "tls://example.com/a.b",
        ),
    ] {
        let checked = check(&fields, None).unwrap();
        assert_eq!(checked.address, address);
        assert!(!json!(checked.shown).to_string().contains("hush"));
    }
}

#[test]
fn every_host_obeys_the_address_rules() {
    for fields in [
        rabbit("amqp://example.com"),
        rabbit("amqps://10.0.0.1"),
        rabbit("amqps://0x7f.1"),
        rabbit("amqps://shop:hush@example.com"),
        json!({ "type": "nats", "url": "tls://[::ffff:169.254.169.254]", "subject": "a" }),
        at_aws(json!({ "type": "s3", "bucket": "a", "endpoint_url": "https://192.168.0.1" })),
        at_aws(
            json!({ "type": "sqs", "queue_url": "https://localhost/1/a", "endpoint_url": "https://example.com" }),
        ),
    ] {
        assert_eq!(
            check(&fields, None).err().map(|problem| problem.code),
            Some(Code::UrlNotAllowed),
            "{fields}"
        );
    }
}

#[test]
fn a_refusal_names_its_field() {
    let role = "arn:aws:iam::1:role/a";
    for (fields, field) in [
        (json!({ "type": "kafka" }), "type"),
        (
            json!({ "type": "nats", "url": "tls://example.com", "subject": "a\r\nPUB b" }),
            "subject",
        ),
        (
            json!({ "type": "nats", "url": "tls://example.com", "subject": "$JS.API.STREAM.DELETE.a" }),
            "subject",
        ),
        (
            json!({ "type": "nats", "url": "tls://example.com", "subject": "a", "bucket": "a" }),
            "bucket",
        ),
        (
            at_aws(json!({ "type": "s3", "bucket": "example.com/#" })),
            "bucket",
        ),
        (
            at_aws(json!({ "type": "s3", "bucket": "a", "prefix": "../" })),
            "prefix",
        ),
        (
            json!({ "type": "s3", "bucket": "a", "region": "s3", "role_arn": role }),
            "region",
        ),
        (
            json!({ "type": "s3", "bucket": "a", "region": "us-gov-west-1", "role_arn": role }),
            "role_arn",
        ),
        (
            json!({ "type": "s3", "bucket": "a", "region": "a", "role_arn": role, "endpoint_url": "https://example.com" }),
            "endpoint_url",
        ),
    ] {
        assert_eq!(
            check(&fields, None).err().unwrap().field,
            Some(format!("destination.{field}"))
        );
    }
}

#[test]
fn a_secret_that_is_left_out_stays_only_at_its_host() {
    let moved_to = |url| {
        let mut fields = rabbit(url);
        fields.as_object_mut().unwrap().remove("password");
        check(&fields, check(&rabbit("amqps://example.com/a"), None).ok())
    };
    assert_eq!(
        moved_to("amqps://EXAMPLE.com:5671/b").unwrap().fields["password"].expose(),
        "hush"
    );
    for elsewhere in ["amqps://example.org/a", "amqps://example.com:5672/a"] {
        assert_eq!(
            moved_to(elsewhere).err().unwrap().field.unwrap(),
            "destination.password"
        );
    }
}

#[test]
fn the_codes_of_aws_decide_what_follows() {
    for (code, status, reception) in [
        (
            "ThrottlingException",
            400,
            Reception::Throttled { until: None },
        ),
        ("SlowDown", 503, Reception::Throttled { until: None }),
        (
            "InternalFailure",
            200,
            Reception::Retry { not_before: None },
        ),
        (
            "InvalidMessageContents",
            400,
            Reception::NoBody {
                is_the_templates_fault: false,
            },
        ),
        ("AccessDenied", 403, Reception::Rejected { is_gone: false }),
    ] {
        let refusal = refusal_by_code(code, "", StatusCode::from_u16(status).unwrap());
        assert!(
            refusal.0.reception == reception && refusal.0.failure.detail.starts_with(code),
            "{code}"
        );
    }
}
