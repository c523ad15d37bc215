//! The way to the operator's SMTP server.

use std::{error::Error, net::IpAddr, time::Duration};

use lettre::{
    AsyncSmtpTransport, AsyncTransport, Message, Tokio1Executor,
    message::{Mailbox, header::ContentType},
    transport::smtp::client::{Certificate, Tls, TlsParameters},
};
use rustls::pki_types::CertificateDer;
use url::Url;

const SEND_TIMEOUT: Duration = Duration::from_secs(30);
/// These are final for the session, but a mended password or setting makes the same mail go.
const FAILED_LOGIN: [u16; 3] = [530, 534, 535];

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
        let transport = transport(smtp_url.trim(), roots).map_err(
            |_| "HOOKPOST_SMTP_URL: use smtps://user:password@host, or smtp://host:port",
        )?;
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
            Ok(Err(error))
                if error.is_permanent()
                    && !error
                        .status()
                        .is_some_and(|code| FAILED_LOGIN.contains(&code.into())) =>
            {
                Err(Unsent::Refused(error.into()))
            }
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
    let host = url.host_str().unwrap_or_default();
    let is_local = host.eq_ignore_ascii_case("localhost")
        || host
            .trim_matches(['[', ']'])
            .parse()
            .is_ok_and(|address: IpAddr| address.is_loopback());
    let may_be_plain = is_local || url.password().is_none();
    let secure = match (url.scheme(), mode.as_deref()) {
        ("smtps", _) => Tls::Wrapper,
        (_, None | Some("opportunistic")) if may_be_plain => Tls::Opportunistic,
        _ => Tls::Required,
    };
    // A relay on this machine often has a certificate of its own making, and nobody is in between.
    let is_unchecked = is_local && url.scheme() == "smtp" && mode.is_none();
    let mut parameters =
        TlsParameters::builder(host.into()).dangerous_accept_invalid_certs(is_unchecked);
    for root in roots {
        parameters = parameters.add_root_certificate(Certificate::from_der(root.to_vec())?);
    }
    Ok(builder.tls(secure(parameters.build()?)).build())
}
