use std::io;

use base64::{Engine, prelude::BASE64_STANDARD};
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt, copy_bidirectional},
    net::TcpStream,
    sync::watch,
};
use url::Url;

use crate::loopback;

/// An egress proxy that leads only to loopback, and answers 407 to a wrong password.
pub struct Proxy {
    /// With the user, and the password that it starts with.
    pub url: String,
    password: watch::Sender<&'static str>,
}

impl Proxy {
    pub const PASSWORD: &str = "p@ss";

    pub async fn start() -> Self {
        let (listener, port) = loopback().await;
        let (password, current) = watch::channel(Self::PASSWORD);
        tokio::spawn(async move {
            while let Ok((client, _)) = listener.accept().await {
                tokio::spawn(relay(client, *current.borrow()));
            }
        });
        Self {
            url: format!("http://user:p%40ss@127.0.0.1:{port}"),
            password,
        }
    }

    pub fn set_password(&self, password: &'static str) {
        self.password.send_replace(password);
    }
}

async fn relay(mut client: TcpStream, password: &str) -> io::Result<()> {
    let mut head = String::new();
    while !head.ends_with("\r\n\r\n") {
        head.push(client.read_u8().await?.into());
    }
    if !head.contains(&BASE64_STANDARD.encode(format!("user:{password}"))) {
        client
            .write_all(b"HTTP/1.1 407 Who?\r\nconnection: close\r\ncontent-length: 0\r\n\r\n")
            .await?;
        return client.read_to_end(&mut Vec::new()).await.map(drop);
    }
    let is_tunnel = head.starts_with("CONNECT");
    let target = head
        .split(' ')
        .nth(1)
        .unwrap()
        .trim_start_matches("http://");
    let port = Url::parse(&format!("http://{target}"))
        .unwrap()
        .port()
        .unwrap();
    let Ok(mut server) = TcpStream::connect(("127.0.0.1", port)).await else {
        return client
            .write_all(b"HTTP/1.1 502 No\r\ncontent-length: 0\r\n\r\n")
            .await;
    };
    if is_tunnel {
        client.write_all(b"HTTP/1.1 200 OK\r\n\r\n").await?;
    } else {
        server.write_all(head.as_bytes()).await?;
    }
    copy_bidirectional(&mut client, &mut server).await.map(drop)
}
