use std::sync::{
    Arc, Mutex,
    atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst},
};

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
            refusals: Arc::default(),
            mails: Arc::default(),
        };
        let own = server.clone();
        tokio::spawn(async move {
            while let Ok((stream, _)) = listener.accept().await {
                if !own.is_down.load(SeqCst) {
                    tokio::spawn(own.clone().converse(stream));
                }
            }
        });
        server
    }

    pub fn set_down(&self, is_down: bool) {
        self.is_down.store(is_down, SeqCst);
    }

    pub fn refusals(&self) -> usize {
        self.refusals.load(SeqCst)
    }

    /// Headers and body, with soft line breaks undone.
    pub fn mails(&self) -> Vec<String> {
        self.mails.lock().unwrap().clone()
    }

    async fn converse(self, mut stream: TcpStream) -> std::io::Result<()> {
        let (reader, mut writer) = stream.split();
        let mut lines = BufReader::new(reader).lines();
        writer.write_all(b"220 ready\r\n").await?;
        while let Some(command) = lines.next_line().await? {
            if command.starts_with("RCPT TO:<nobody@") {
                self.refusals.fetch_add(1, SeqCst);
                writer.write_all(b"550 no such user\r\n").await?;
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
