//! The way to the operator's SMTP server.

use std::{error::Error, time::Duration};

use lettre::{
    AsyncSmtpTransport, AsyncTransport, Message, Tokio1Executor,
    message::{Mailbox, header::ContentType},
    transport::smtp::client::{Certificate, Tls, TlsParameters},
};
use rustls::pki_types::CertificateDer;
use url::Url;

const SEND_TIMEOUT: Duration = Duration::from_secs(30);

pub(crate) struct Letter {
    pub subject: String,
    pub body: String,
}

#[derive(Clone)]
pub struct Mailer {
    transport: AsyncSmtpTransport<Tokio1Executor>,
    from: Mailbox,
}

#[derive(Debug, thiserror::Error)]
pub(crate) enum Unsent {
    /// Trying again would not help.
    #[error(transparent)]
    Refused(Box<dyn Error + Send + Sync>),
    #[error(transparent)]
    Delayed(Box<dyn Error + Send + Sync>),
}

impl Mailer {
    /// The error names the setting at fault, and never quotes the URL, which may hold a password.
    pub fn new(
        smtp_url: &str,
        from: &str,
        roots: &[CertificateDer<'_>],
    ) -> Result<Self, &'static str> {
        let transport = transport(smtp_url.trim(), roots)
            .map_err(|_| "HOOKPOST_SMTP_URL: use smtps://user:password@host, or smtp://host:port?tls=required")?;
        let from = from
            .trim()
            .parse()
            .map_err(|_| "HOOKPOST_MAIL_FROM: use an address such as hookpost@example.com")?;
        Ok(Self { transport, from })
    }

    pub(crate) async fn send(&self, recipient: &str, letter: Letter) -> Result<(), Unsent> {
        let message = self.message(recipient, letter).map_err(Unsent::Refused)?;
        match tokio::time::timeout(SEND_TIMEOUT, self.transport.send(message)).await {
            Ok(Ok(_)) => Ok(()),
            Ok(Err(error)) if error.is_permanent() => Err(Unsent::Refused(error.into())),
            Ok(Err(error)) => Err(Unsent::Delayed(error.into())),
            Err(elapsed) => Err(Unsent::Delayed(elapsed.into())),
        }
    }

    fn message(
        &self,
        recipient: &str,
        letter: Letter,
    ) -> Result<Message, Box<dyn Error + Send + Sync>> {
        Ok(Message::builder()
            .from(self.from.clone())
            .to(recipient.parse()?)
            .subject(letter.subject)
            .message_id(None)
            .header(ContentType::TEXT_PLAIN)
            .body(letter.body)?)
    }
}

/// lettre reads the URL, but takes further roots only together with the way that TLS begins.
fn transport(
    url: &str,
    roots: &[CertificateDer<'_>],
) -> Result<AsyncSmtpTransport<Tokio1Executor>, Box<dyn Error>> {
    let (builder, url) = (
        AsyncSmtpTransport::<Tokio1Executor>::from_url(url)?,
        Url::parse(url)?,
    );
    let mode = url
        .query_pairs()
        .find_map(|(name, value)| (name == "tls").then_some(value));
    let secure = match (url.scheme(), mode.as_deref()) {
        ("smtps", _) => Tls::Wrapper,
        (_, Some("opportunistic")) => Tls::Opportunistic,
        (_, Some(_)) => Tls::Required,
        (_, None) => return Ok(builder.build()),
    };
    let mut parameters = TlsParameters::builder(url.host_str().unwrap_or_default().into());
    for root in roots {
        parameters = parameters.add_root_certificate(Certificate::from_der(root.to_vec())?);
    }
    Ok(builder.tls(secure(parameters.build()?)).build())
}
