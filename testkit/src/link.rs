use tokio::{
    io::copy_bidirectional,
    net::{TcpListener, TcpStream},
    sync::watch,
};
use url::Url;

use crate::loopback;

/// A TCP proxy in front of a loopback server, which a test can cut and restore.
pub struct Link {
    /// The server's URL, by way of the proxy.
    pub url: String,
    is_cut: watch::Sender<bool>,
}

impl Link {
    pub async fn to(server_url: &str) -> Self {
        Self::on(loopback().await.0, server_url)
    }

    pub fn on(listener: TcpListener, server_url: &str) -> Self {
        let port = listener.local_addr().unwrap().port();
        let (is_cut, state) = watch::channel(false);
        let mut url = Url::parse(server_url).unwrap();
        let server_port = url.port().unwrap();
        url.set_port(Some(port)).unwrap();
        tokio::spawn(async move {
            while let Ok((mut client, _)) = listener.accept().await {
                let mut state = state.clone();
                let relay = async move {
                    let mut server = TcpStream::connect(("127.0.0.1", server_port)).await?;
                    client.set_nodelay(true).and(server.set_nodelay(true))?;
                    copy_bidirectional(&mut client, &mut server).await
                };
                tokio::spawn(async move {
                    tokio::select! {
                        biased;
                        _ = state.wait_for(|is_cut| *is_cut) => {}
                        _ = relay => {}
                    }
                });
            }
        });
        Self {
            url: url.into(),
            is_cut,
        }
    }

    pub fn set_cut(&self, is_cut: bool) {
        self.is_cut.send_replace(is_cut);
    }
}
