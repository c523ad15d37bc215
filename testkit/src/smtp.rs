use crate::Authority;
use std::sync::{
    Arc, Mutex,
    atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst},
};
use tokio::io::{AsyncRead, AsyncWrite};

use tokio::{
    io::{AsyncBufReadExt, AsyncWriteExt, BufReader},
    net::TcpStream,
};

use crate::loopback;

/// Just enough of an SMTP server to take mail, or to be out of order. It knows no `nobody@`.
#[derive(Clone)]
pub struct MailServer {
    pub url: String,
    pub port: u16,
    is_down: Arc<AtomicBool>,
    refuses_logins: Arc<AtomicBool>,
    needs_tls: Arc<AtomicBool>,
    refusals: Arc<AtomicUsize>,
    mails: Arc<Mutex<Vec<String>>>,
}

impl MailServer {
    pub async fn start() -> Self {
        let (listener, port) = loopback().await;
        let server = Self {
            url: format!("smtp://127.0.0.1:{port}"),
            port,
            is_down: Arc::default(),
            refuses_logins: Arc::default(),
            needs_tls: Arc::default(),
            refusals: Arc::default(),
            mails: Arc::default(),
        };
        let own = server.clone();
        tokio::spawn(async move {
            while let Ok((stream, _)) = listener.accept().await {
                if !own.is_down.load(SeqCst) {
                    tokio::spawn(own.clone().serve(stream));
                }
            }
        });
        server
    }

    pub fn set_down(&self, is_down: bool) {
        self.is_down.store(is_down, SeqCst);
    }

    pub fn set_refuses_logins(&self, refuses: bool) {
        self.refuses_logins.store(refuses, SeqCst);
    }

    /// From now on it offers STARTTLS, and takes no mail without it.
    pub fn demand_tls(&self) {
        self.needs_tls.store(true, SeqCst);
    }

    pub fn refusals(&self) -> usize {
        self.refusals.load(SeqCst)
    }

    /// Headers and body, with soft line breaks undone.
    pub fn mails(&self) -> Vec<String> {
        self.mails.lock().unwrap().clone()
    }

    async fn serve(self, mut stream: TcpStream) -> std::io::Result<()> {
        stream.write_all(b"220 ready\r\n").await?;
        let needs_tls = self.needs_tls.load(SeqCst);
        self.converse(&mut stream, needs_tls).await?;
        if needs_tls {
            let secure = Authority::named("Mail").acceptor().accept(stream).await?;
            self.converse(secure, false).await?;
        }
        Ok(())
    }

    /// Until the client hangs up, or starts TLS.
    async fn converse(
        &self,
        stream: impl AsyncRead + AsyncWrite,
        needs_tls: bool,
    ) -> std::io::Result<()> {
        let (reader, mut writer) = tokio::io::split(stream);
        let mut lines = BufReader::new(reader).lines();
        while let Some(command) = lines.next_line().await? {
            let special = match command.get(..4).unwrap_or_default() {
                "STAR" => return writer.write_all(b"220 go on\r\n").await,
                "EHLO" if needs_tls => Some("250-hello\r\n250 STARTTLS\r\n"),
                "EHLO" => Some("250-hello\r\n250 AUTH PLAIN\r\n"),
                "AUTH" if self.refuses_logins.load(SeqCst) => Some("535 wrong password\r\n"),
                "AUTH" => Some("235 welcome\r\n"),
                "MAIL" if needs_tls => Some("554 start TLS first\r\n"),
                "RCPT" if command.contains("<nobody@") => {
                    self.refusals.fetch_add(1, SeqCst);
                    Some("550 no such user\r\n")
                }
                _ => None,
            };
            if let Some(answer) = special {
                writer.write_all(answer.as_bytes()).await?;
                continue;
            }
            if command == "DATA" {
                writer.write_all(b"354 go on\r\n").await?;
                let mut mail = String::new();
                while let Some(line) = lines.next_line().await?.filter(|line| line != ".") {
                    mail.extend([&line, "\n"]);
                }
                self.mails.lock().unwrap().push(mail.replace("=\n", ""));
            }
            writer
                .write_all(if command == "QUIT" {
                    b"221 bye\r\n"
                } else {
                    b"250 ok\r\n"
                })
                .await?;
        }
        Ok(())
    }
}
