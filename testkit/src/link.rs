use tokio::{
    io::copy_bidirectional,
    net::{TcpListener, TcpStream},
    sync::watch,
};
use url::Url;

use crate::loopback;

#[derive(Clone, Copy, PartialEq)]
enum State {
    Working,
    Cut,
    Silent,
}

/// A TCP proxy in front of a loopback server, which a test can break and restore.
pub struct Link {
    /// The server's URL, by way of the proxy.
    pub url: String,
    state: watch::Sender<State>,
}

impl Link {
    pub async fn to(server_url: &str) -> Self {
        Self::on(loopback().await.0, server_url)
    }

    pub fn on(listener: TcpListener, server_url: &str) -> Self {
        let port = listener.local_addr().unwrap().port();
        let (state, watched) = watch::channel(State::Working);
        let mut url = Url::parse(server_url).unwrap();
        let server_port = url.port().unwrap();
        url.set_port(Some(port)).unwrap();
        tokio::spawn(async move {
            while let Ok((client, _)) = listener.accept().await {
                tokio::spawn(relay(client, server_port, watched.clone()));
            }
        });
        Self {
            url: url.into(),
            state,
        }
    }

    /// Closes every connection, or lets new ones through again.
    pub fn set_cut(&self, is_cut: bool) {
        self.state
            .send_replace(if is_cut { State::Cut } else { State::Working });
    }

    /// Leaves every connection open and passes nothing on. Those stay dead when the link is restored.
    pub fn silence(&self) {
        self.state.send_replace(State::Silent);
    }
}

async fn relay(
    mut client: TcpStream,
    server_port: u16,
    mut state: watch::Receiver<State>,
) -> std::io::Result<()> {
    let mut server = TcpStream::connect(("127.0.0.1", server_port)).await?;
    client.set_nodelay(true)?;
    server.set_nodelay(true)?;
    let is_silent = tokio::select! {
        biased;
        broken = state.wait_for(|state| *state != State::Working) => broken.is_ok_and(|state| *state == State::Silent),
        _ = copy_bidirectional(&mut client, &mut server) => false,
    };
    if is_silent {
        std::future::pending::<()>().await;
    }
    Ok(())
}
