//! A message is delivered once a stream of JetStream has acknowledged it. Servers that NATS advertises are never dialled.

use std::{fmt::Write, time::Duration};

use bytes::{Buf, Bytes, BytesMut};
use hookpost_model::{Problem, Result, Secret, VERSION};
use serde_json::{Value, json};
use url::Url;
use watermelon_nkeys::KeyPair;

use super::{
    Fields, Parcel, Place, Refusal, Service, Way,
    link::{Broker, Linked, Pending, Session, Wire},
};

/// A server that wants TLS first says nothing until then.
const GREETING_PATIENCE: Duration = Duration::from_secs(2);
const NO_RESPONDERS: &[u8] = b"NATS/1.0 503";
/// JetStream's own codes.
const TOO_LARGE: [i64; 2] = [10_054, 10_097];
const FULL: [i64; 3] = [10_002, 10_023, 10_077];

pub(super) const SERVICE: Service = Service {
    name: "nats",
    fields: &[&["url", "subject", "username"]],
    secrets: &[
        ("password", "username"),
        ("token", "username"),
        ("credentials", "username"),
    ],
    read,
    rights: |fields, _, _| {
        let subject = json!(fields.get("subject").unwrap_or("SUBJECT"));
        vec![(
            "Permissions, beside a stream that takes the subject",
            format!("permissions: {{\n  publish: [{subject}]\n  subscribe: [\"_INBOX.>\"]\n}}"),
        )]
    },
};

struct Nats {
    host: Url,
    subject: String,
    login: Login,
}

enum Login {
    None,
    Token(Secret),
    Password(String, Secret),
    /// From a `.creds` file.
    Key {
        jwt: Secret,
        key: Box<KeyPair>,
    },
}

fn read(fields: &Fields) -> Result<Place> {
    let (mut address, host) = fields.broker_url([("tls", 4222), ("nats", 4222)])?;
    let subject = fields.required("subject")?;
    let is_a_name =
        |part: &str| !matches!(part, "" | "*" | ">") && !part.contains(char::is_whitespace);
    if subject.len() > 255 || subject.starts_with('$') || !subject.split('.').all(is_a_name) {
        return Err(Problem::invalid(
            "subject",
            "Use names joined by dots, such as webhooks.orders, with no space or wildcard, and no $ at the start.",
        ));
    }
    let login = match ["token", "username", "password", "credentials"].map(|name| fields.get(name))
    {
        [None, None, None, None] => Login::None,
        [Some(token), None, None, None] => Login::Token(token.into()),
        [None, _, _, None] => Login::Password(
            fields.required("username")?.into(),
            fields.required("password")?.into(),
        ),
        [None, None, None, Some(file)] => key_in(file).ok_or_else(|| {
            Problem::invalid(
                "credentials",
                "Paste the whole .creds file, with its JWT and its seed.",
            )
        })?,
        _ => {
            return Err(Problem::invalid(
                "token",
                "Give one of these: a token, a user name with its password, or credentials.",
            ));
        }
    };
    address.set_path(&format!("/{subject}"));
    Ok(Place {
        address,
        hosts: vec![("url", host.clone())],
        target: Linked::to(Nats {
            host,
            subject: subject.into(),
            login,
        }),
    })
}

fn key_in(file: &str) -> Option<Login> {
    let jwt = file
        .split_whitespace()
        .find(|word| word.starts_with("ey") && word.contains('.'))?;
    let key = file
        .split_whitespace()
        .find_map(|word| KeyPair::from_encoded_seed(word).ok())?;
    Some(Login::Key {
        jwt: jwt.into(),
        key: key.into(),
    })
}

enum Said {
    Info(Value),
    Ping,
    Pong,
    /// To the message with this number: its headers, and its body.
    Reply(Option<u64>, Bytes, Bytes),
}

fn next_said(input: &mut BytesMut) -> Result<Option<Said>, Refusal> {
    let not_understood = || Refusal::not_understood("NATS");
    let Some(end) = memchr::memmem::find(input, b"\r\n") else {
        return Ok(None);
    };
    let line = String::from_utf8_lossy(&input[..end]).into_owned();
    let (verb, rest) = line.split_once(' ').unwrap_or((&line, ""));
    let said = match verb {
        "INFO" => Said::Info(serde_json::from_str(rest).map_err(|_| not_understood())?),
        "PING" => Said::Ping,
        "PONG" | "+OK" => Said::Pong,
        "-ERR" => return Err(refusal_of(rest.trim_matches('\''))),
        "MSG" | "HMSG" => {
            let mut sizes = rest
                .rsplit(' ')
                .map(|word| word.parse::<u32>().ok().map(|size| size as usize));
            let whole = sizes.next().flatten().ok_or_else(not_understood)?;
            let head = if verb == "HMSG" {
                sizes
                    .next()
                    .flatten()
                    .filter(|head| *head <= whole)
                    .ok_or_else(not_understood)?
            } else {
                0
            };
            if input.len() < end + whole + 2 * "\r\n".len() {
                return Ok(None);
            }
            input.advance(end + "\r\n".len());
            let number = rest
                .split(' ')
                .next()
                .and_then(|subject| subject.rsplit('.').next()?.parse().ok());
            let reply = Said::Reply(
                number,
                input.split_to(head).freeze(),
                input.split_to(whole - head).freeze(),
            );
            input.advance("\r\n".len());
            return Ok(Some(reply));
        }
        _ => return Err(not_understood()),
    };
    input.advance(end + "\r\n".len());
    Ok(Some(said))
}

fn refusal_of(error: &str) -> Refusal {
    match error.to_ascii_lowercase() {
        words if words.contains("permissions violation") => Refusal::rejected(
            error,
            "Give the user the permissions that the endpoint's form shows.",
        ),
        words if words.contains("auth") => Refusal::rejected(
            error,
            "Check the token, the user name and password, or the credentials. Spaces around a password count.",
        ),
        words if words.contains("maximum") && words.contains("connections") => {
            Refusal::throttled(error)
        }
        _ => Refusal::passing(error),
    }
}

fn verdict_of(headers: &[u8], body: &[u8]) -> Result<(), Refusal> {
    let no_stream = |said| {
        Err(Refusal::rejected(
            said,
            "Create a stream of JetStream that takes this subject.",
        ))
    };
    let answer: Value = serde_json::from_slice(body).unwrap_or_default();
    let error = &answer["error"];
    if headers.starts_with(NO_RESPONDERS) {
        // A stream that is starting, or choosing a leader, says the same.
        return no_stream("503 No Responders").map_err(Refusal::that_may_pass);
    }
    if !error.is_object() {
        return if answer["stream"].is_string() && answer["seq"].is_u64() {
            Ok(())
        } else {
            no_stream("Something has answered, but no stream")
        };
    }
    let code = error["err_code"].as_i64().unwrap_or_default();
    let said = format!(
        "{code} {}",
        error["description"].as_str().unwrap_or_default()
    );
    Err(match error["code"].as_i64() {
        _ if TOO_LARGE.contains(&code) => Refusal::unfit(&said),
        status if status == Some(429) || FULL.contains(&code) => Refusal::throttled(&said),
        Some(500..) => Refusal::passing(&said),
        _ => Refusal::rejected(&said, "Check the stream's settings against that."),
    })
}

impl Nats {
    fn hello(&self, info: &Value) -> String {
        let mut hello = json!({ "verbose": false, "pedantic": false, "headers": true, "no_responders": true, "name": "Hookpost", "lang": "rust", "version": VERSION });
        match &self.login {
            Login::None => {}
            Login::Token(token) => hello["auth_token"] = token.expose().into(),
            Login::Password(user, password) => {
                (hello["user"], hello["pass"]) = (user.as_str().into(), password.expose().into())
            }
            Login::Key { jwt, key } => {
                let nonce = info["nonce"].as_str().unwrap_or_default();
                (hello["jwt"], hello["sig"]) = (
                    jwt.expose().into(),
                    key.sign(nonce.as_bytes()).to_string().into(),
                );
            }
        }
        format!("CONNECT {hello}\r\n")
    }

    async fn greeted(&self, way: Way<'_>) -> Result<(Wire, Said), Refusal> {
        let (egress, wants_tls) = (&way.process.egress, self.host.scheme() == "https");
        let mut wire = Wire::over(
            egress
                .connect(&self.host, way.app.trusted, way.timeout())
                .await?,
        );
        let patience = if wants_tls {
            GREETING_PATIENCE.min(way.timeout() / 2)
        } else {
            way.timeout() * 2
        };
        let greeting = tokio::time::timeout(patience, wire.next(next_said))
            .await
            .ok()
            .transpose()?;
        if let Some(Said::Info(info)) = &greeting {
            match (
                wants_tls,
                info["tls_required"] == true,
                info["tls_available"] == true,
            ) {
                (false, true, _) => {
                    return Err(Refusal::rejected(
                        "The server demands TLS",
                        "Start the URL with tls://.",
                    ));
                }
                (true, false, false) => {
                    return Err(Refusal::rejected(
                        "The server offers no TLS",
                        "Switch it on there.",
                    ));
                }
                _ => {}
            }
        }
        // Whatever else came before TLS is dropped.
        let mut wire = Wire::over(egress.secure(&self.host, way.tls, wire.stream).await?);
        let greeting = match greeting {
            Some(greeting) => greeting,
            None => wire.next(next_said).await?,
        };
        Ok((wire, greeting))
    }
}

impl Broker for Nats {
    type Session = Acknowledgements;

    async fn open(&self, way: Way<'_>) -> Result<(Wire, Acknowledgements), Refusal> {
        let (mut wire, Said::Info(info)) = self.greeted(way).await? else {
            return Err(Refusal::not_understood("NATS"));
        };
        let inbox = format!("_INBOX.{:032x}", rand::random::<u128>());
        wire.send(format!("{}SUB {inbox}.* 1\r\nPING\r\n", self.hello(&info)).as_bytes())
            .await?;
        let mut session = Acknowledgements {
            subject: self.subject.clone(),
            inbox,
            most_bytes: usize::MAX,
        };
        session.follow(&info);
        loop {
            match wire.next(next_said).await? {
                Said::Pong => return Ok((wire, session)),
                Said::Info(info) => session.follow(&info),
                Said::Ping => wire.send(b"PONG\r\n").await?,
                Said::Reply(..) => {}
            }
        }
    }
}

struct Acknowledgements {
    subject: String,
    inbox: String,
    /// The server hangs up on a larger message.
    most_bytes: usize,
}

impl Acknowledgements {
    fn follow(&mut self, info: &Value) {
        self.most_bytes = info["max_payload"]
            .as_u64()
            .map_or(self.most_bytes, |bytes| bytes as usize);
    }
}

impl Session for Acknowledgements {
    fn publish(
        &mut self,
        number: u64,
        parcel: &Parcel,
        output: &mut BytesMut,
    ) -> Result<(), Refusal> {
        let mut head = format!(
            "NATS/1.0\r\nNats-Msg-Id: {}\r\nContent-Type: {}\r\n",
            parcel.duplicate_id, parcel.content_type
        );
        parcel
            .attributes
            .iter()
            .for_each(|(name, value)| head.extend([name, ": ", value, "\r\n"]));
        head += "\r\n";
        let whole = head.len() + parcel.body.len();
        if whole > self.most_bytes {
            return Err(Refusal::too_large(whole, self.most_bytes));
        }
        _ = write!(
            output,
            "HPUB {} {}.{number} {} {whole}\r\n{head}",
            self.subject,
            self.inbox,
            head.len()
        );
        output.extend_from_slice(&parcel.body);
        output.extend_from_slice(b"\r\n");
        Ok(())
    }

    fn receive(
        &mut self,
        input: &mut BytesMut,
        output: &mut BytesMut,
        pending: &mut Pending,
    ) -> Result<(), Refusal> {
        while let Some(said) = next_said(input)? {
            match said {
                Said::Reply(Some(number), headers, body) => {
                    pending.settle(number..=number, |_| verdict_of(&headers, &body))
                }
                Said::Ping => output.extend_from_slice(b"PONG\r\n"),
                Said::Info(info) => self.follow(&info),
                Said::Pong | Said::Reply(None, ..) => {}
            }
        }
        Ok(())
    }
}
