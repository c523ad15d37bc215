//! Each message is persistent and mandatory. It is delivered once it is confirmed, unless it was returned first.

use std::collections::HashSet;

use amq_protocol::{
    frame::{
        AMQPContentHeader, AMQPFrame, FRAME_OVERHEAD, ProtocolVersion, gen_frame, parse_frame,
    },
    protocol::{AMQPClass, basic, channel, confirm, connection},
    types::{AMQPValue, FieldTable, ShortString},
};
use bytes::{Buf, BytesMut};
use hookpost_model::{AttemptError, Problem, Result, Secret, VERSION};
use percent_encoding::percent_decode_str;
use url::{Position, Url};

use super::{
    Fields, Parcel, Place, Refusal, Service, Way,
    link::{Broker, Linked, Pending, Session, Wire},
};
use crate::egress::Failure;

const CHANNEL: u16 = 1;
const BASIC_CLASS: u16 = 60;
const PERSISTENT: u8 = 2;
const FRAME_BYTES: std::ops::RangeInclusive<u32> = 4096..=131_072;
/// What RabbitMQ's permissions call the exchange without a name.
const DEFAULT_EXCHANGE: &str = "amq.default";

pub(super) const SERVICE: Service = Service {
    name: "rabbitmq",
    fields: &[&["url", "username", "exchange", "routing_key"]],
    secrets: &[("password", "username")],
    read,
    rights: |fields, _, _| {
        let quoted = |text: &str| format!("'{}'", text.replace('\'', r"'\''"));
        let vhost = fields
            .get("url")
            .and_then(|url| Url::parse(url).ok())
            .map_or("/".into(), |url| vhost_of(&url));
        let exchange = fields
            .get("exchange")
            .unwrap_or("EXCHANGE")
            .chars()
            .map(|letter| {
                if letter.is_ascii_punctuation() {
                    format!(r"\{letter}")
                } else {
                    letter.into()
                }
            });
        let (user, writes) = (
            fields.get("username").unwrap_or("USER"),
            format!("^{}$", String::from_iter(exchange)),
        );
        vec![(
            "Permissions: it only writes to the exchange",
            format!(
                "rabbitmqctl set_permissions --vhost={} -- {} '^$' {} '^$'",
                quoted(&vhost),
                quoted(user),
                quoted(&writes)
            ),
        )]
    },
};

struct Rabbit {
    host: Url,
    vhost: ShortString,
    login: Secret,
    route: Route,
}

#[derive(Clone)]
struct Route {
    exchange: ShortString,
    /// None: the event's type.
    routing_key: Option<ShortString>,
}

fn vhost_of(url: &Url) -> String {
    match url.path().strip_prefix('/').unwrap_or_default() {
        "" => "/".into(),
        name => percent_decode_str(name).decode_utf8_lossy().into(),
    }
}

fn read(fields: &Fields) -> Result<Place> {
    let short = |field, text: &str| {
        ShortString::try_new(text)
            .map_err(|_| Problem::invalid(field, "Use a name of at most 255 bytes."))
    };
    let (mut address, host) = fields.broker_url([("amqps", 5671), ("amqp", 5672)])?;
    let login = format!(
        "\0{}\0{}",
        fields.required("username")?,
        fields.required("password")?
    )
    .into();
    let exchange = fields.0.get("exchange").map(Secret::expose);
    let exchange = exchange.ok_or_else(|| Problem::invalid("exchange", "Name one. For the default exchange, write amq.default, and a queue's name as the routing key."))?;
    let routing_key = fields.get("routing_key");
    let route = Route {
        exchange: short(
            "exchange",
            if exchange == DEFAULT_EXCHANGE {
                ""
            } else {
                exchange
            },
        )?,
        routing_key: routing_key
            .map(|key| short("routing_key", key))
            .transpose()?,
    };
    let vhost = short("url", &vhost_of(&address))?;
    address = Url::parse(&address[..Position::AfterPath]).unwrap_or(address);
    address
        .query_pairs_mut()
        .append_pair("exchange", exchange)
        .extend_pairs(routing_key.map(|key| ("routing_key", key)));
    Ok(Place {
        address,
        hosts: vec![("url", host.clone())],
        target: Linked::to(Rabbit {
            host,
            vhost,
            login,
            route,
        }),
    })
}

fn encoded(frames: &[AMQPFrame]) -> Result<Vec<u8>, Refusal> {
    let written = frames
        .iter()
        .try_fold(Vec::new().into(), |bytes, frame| gen_frame(frame)(bytes));
    written
        .map(|context| context.write)
        .map_err(|error| Refusal::unfit(&format!("AMQP cannot carry it: {error}")))
}

fn next_frame(input: &mut BytesMut) -> Result<Option<AMQPFrame>, Refusal> {
    match parse_frame(&input[..]).map(|(rest, frame)| (input.len() - rest.len(), frame)) {
        Ok((length, frame)) => {
            input.advance(length);
            Ok(Some(frame))
        }
        Err(error) if error.is_incomplete() => Ok(None),
        Err(_) => Err(Refusal::not_understood("AMQP 0-9-1")),
    }
}

fn of_connection(method: connection::AMQPMethod) -> AMQPFrame {
    AMQPFrame::Method(0, AMQPClass::Connection(method))
}

fn table<'a>(entries: impl IntoIterator<Item = (&'a str, AMQPValue)>) -> FieldTable {
    let entries = entries
        .into_iter()
        .filter_map(|(name, value)| Some((ShortString::try_new(name).ok()?, value)));
    std::collections::BTreeMap::from_iter(entries).into()
}

fn text(text: &str) -> AMQPValue {
    AMQPValue::LongString(text.into())
}

/// Why it has closed the channel or the connection, or will read no more.
fn ending_in(class: &AMQPClass) -> Option<Refusal> {
    let (code, said) = match class {
        AMQPClass::Connection(connection::AMQPMethod::Close(close)) => {
            (close.reply_code, &close.reply_text)
        }
        AMQPClass::Channel(channel::AMQPMethod::Close(close)) => {
            (close.reply_code, &close.reply_text)
        }
        AMQPClass::Connection(connection::AMQPMethod::Blocked(blocked)) => {
            return Some(Refusal::throttled(&format!(
                "connection.blocked: {}",
                blocked.reason
            )));
        }
        _ => return None,
    };
    let next = match code {
        403 if said.as_str().contains("Login") => {
            "Check the user name and the password. Spaces around that count."
        }
        403 => "Give the user the permissions that the endpoint's form shows.",
        404 => "Create the exchange, or check its name.",
        530 => "Check the virtual host in the URL, and that the user has permissions in it.",
        _ => return Some(Refusal::passing(&format!("{code} {said}"))),
    };
    Some(Refusal::rejected(&format!("{code} {said}"), next))
}

impl Broker for Rabbit {
    type Session = Confirms;

    async fn open(&self, way: Way<'_>) -> Result<(Wire, Confirms), Refusal> {
        let egress = &way.process.egress;
        let plain = egress
            .connect(&self.host, way.app.trusted, way.timeout())
            .await?;
        let mut wire = Wire::over(egress.secure(&self.host, way.tls, plain).await?);
        let mut ask = async |frames: &[AMQPFrame]| {
            wire.send(&encoded(frames)?).await?;
            match wire.next(next_frame).await? {
                AMQPFrame::Method(_, class) => ending_in(&class).map_or(Ok(class), Err),
                _ => Err(Refusal::not_understood("AMQP 0-9-1")),
            }
        };
        ask(&[AMQPFrame::ProtocolHeader(ProtocolVersion::amqp_0_9_1())]).await?;
        let capabilities = table(
            [
                "authentication_failure_close",
                "connection.blocked",
                "publisher_confirms",
                "basic.nack",
            ]
            .map(|name| (name, AMQPValue::Boolean(true))),
        );
        let client_properties = table([
            ("product", text("Hookpost")),
            ("version", text(VERSION)),
            ("capabilities", AMQPValue::FieldTable(capabilities)),
        ]);
        let login = connection::StartOk {
            client_properties,
            mechanism: "PLAIN".into(),
            response: self.login.expose().into(),
            locale: "en_US".into(),
        };
        let AMQPClass::Connection(connection::AMQPMethod::Tune(tune)) =
            ask(&[of_connection(connection::AMQPMethod::StartOk(login))]).await?
        else {
            return Err(Refusal::not_understood("AMQP 0-9-1"));
        };
        let frame_max = if FRAME_BYTES.contains(&tune.frame_max) {
            tune.frame_max
        } else {
            *FRAME_BYTES.end()
        };
        let tuned = connection::TuneOk {
            channel_max: CHANNEL,
            frame_max,
            heartbeat: 0,
        };
        let open = connection::Open {
            virtual_host: self.vhost.clone(),
        };
        ask(&[
            of_connection(connection::AMQPMethod::TuneOk(tuned)),
            of_connection(connection::AMQPMethod::Open(open)),
        ])
        .await?;
        ask(&[AMQPFrame::Method(
            CHANNEL,
            AMQPClass::Channel(channel::AMQPMethod::Open(channel::Open {})),
        )])
        .await?;
        ask(&[AMQPFrame::Method(
            CHANNEL,
            AMQPClass::Confirm(confirm::AMQPMethod::Select(confirm::Select {
                nowait: false,
            })),
        )])
        .await?;
        Ok((
            wire,
            Confirms {
                route: self.route.clone(),
                body_bytes: frame_max as usize - FRAME_OVERHEAD,
                returned: HashSet::new(),
            },
        ))
    }
}

struct Confirms {
    route: Route,
    /// Of one frame.
    body_bytes: usize,
    /// The ids of the messages that have come back, and whose confirm has yet to follow.
    returned: HashSet<String>,
}

impl Session for Confirms {
    fn publish(&mut self, _: u64, parcel: &Parcel, output: &mut BytesMut) -> Result<(), Refusal> {
        let short = |text: &str| {
            ShortString::try_new(text).map_err(|error| Refusal::unfit(&error.to_string()))
        };
        let event_type = short(&parcel.event_type)?;
        let routing_key = self
            .route
            .routing_key
            .as_ref()
            .unwrap_or(&event_type)
            .clone();
        let publish = basic::Publish {
            exchange: self.route.exchange.clone(),
            routing_key,
            mandatory: true,
            immediate: false,
        };
        let properties = basic::AMQPProperties::default()
            .with_delivery_mode(PERSISTENT)
            .with_content_type(short(&parcel.content_type)?)
            .with_message_id(short(&parcel.event.to_string())?)
            .with_type(event_type)
            .with_headers(table(
                parcel
                    .attributes
                    .iter()
                    .map(|(name, value)| (name.as_str(), text(value))),
            ));
        let header = AMQPContentHeader {
            class_id: BASIC_CLASS,
            body_size: parcel.body.len() as u64,
            properties,
        };
        let mut frames = vec![
            AMQPFrame::Method(
                CHANNEL,
                AMQPClass::Basic(basic::AMQPMethod::Publish(publish)),
            ),
            AMQPFrame::Header(CHANNEL, header),
        ];
        frames.extend(
            parcel
                .body
                .chunks(self.body_bytes)
                .map(|part| AMQPFrame::Body(CHANNEL, part.into())),
        );
        output.extend_from_slice(&encoded(&frames)?);
        Ok(())
    }

    fn receive(
        &mut self,
        input: &mut BytesMut,
        _: &mut BytesMut,
        pending: &mut Pending,
    ) -> Result<(), Refusal> {
        let numbers = |last, multiple| if multiple { 0..=last } else { last..=last };
        while let Some(frame) = next_frame(input)? {
            match frame {
                // We consume nothing, so any content is that of a return.
                AMQPFrame::Header(_, header) if self.returned.len() < pending.count() => {
                    self.returned.extend(
                        header
                            .properties
                            .message_id()
                            .as_ref()
                            .map(ShortString::to_string),
                    );
                }
                AMQPFrame::Method(_, AMQPClass::Basic(basic::AMQPMethod::Ack(ack))) => pending
                    .settle(numbers(ack.delivery_tag, ack.multiple), |parcel| {
                        match !self.returned.is_empty()
                            && self.returned.remove(&parcel.event.to_string())
                        {
                            true => Err(Refusal::rejected(
                                "312 NO_ROUTE: no queue takes this message",
                                "Bind a queue to the exchange with its routing key.",
                            )),
                            false => Ok(()),
                        }
                    }),
                AMQPFrame::Method(_, AMQPClass::Basic(basic::AMQPMethod::Nack(nack))) => {
                    pending.settle(numbers(nack.delivery_tag, nack.multiple), |_| {
                        Err(Refusal::throttled(
                            "basic.nack: a queue is full, or has failed",
                        ))
                    });
                }
                AMQPFrame::Method(_, class) => {
                    if let Some(most) = size_limit_in(&class) {
                        pending.settle(.., |parcel| Err(blame(parcel, most)));
                    }
                    ending_in(&class).map_or(Ok(()), Err)?;
                }
                _ => {}
            }
        }
        Ok(())
    }

    fn say_goodbye(&mut self, output: &mut BytesMut) {
        let close = connection::Close {
            reply_code: 200,
            ..connection::Close::default()
        };
        output.extend(
            encoded(&[of_connection(connection::AMQPMethod::Close(close))]).unwrap_or_default(),
        );
    }
}

/// It closes the whole channel over one large message, and ends its words with the limit.
fn size_limit_in(class: &AMQPClass) -> Option<usize> {
    let AMQPClass::Channel(channel::AMQPMethod::Close(close)) = class else {
        return None;
    };
    close
        .reply_text
        .as_str()
        .split_once("is larger than")?
        .1
        .rsplit(' ')
        .next()?
        .parse()
        .ok()
}

fn blame(parcel: &Parcel, most: usize) -> Refusal {
    match parcel.body.len() {
        bytes if bytes > most => Refusal::unfit(&format!(
            "406 PRECONDITION_FAILED: the message is too large, with {bytes} bytes where the limit is {most}"
        )),
        _ => Failure::new(
            AttemptError::Interrupted,
            "Another message was too large, and the broker closed the channel that both were on.",
        )
        .into(),
    }
}
