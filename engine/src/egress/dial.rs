//! A TCP connection to whichever of a name's addresses answers.
//!
//! Each address family is tried in order, and the two race. So one request never holds more than
//! two sockets, however many addresses its receiver's name has.

use std::{io, net::IpAddr, time::Duration};

use futures_util::future::{Either, select};
use tokio::{
    net::TcpStream,
    time::{sleep, timeout},
};

/// The head start of the family that the resolver put first, after RFC 8305.
const HEAD_START: Duration = Duration::from_millis(250);

/// `patience` is the request's whole timeout. A silent address costs a quarter of it at most,
/// unless it is the last of its family.
pub(super) async fn dial(
    addresses: &[IpAddr],
    port: u16,
    patience: Duration,
) -> io::Result<TcpStream> {
    let share = patience / 4;
    let prefers_ipv4 = addresses.first().is_some_and(IpAddr::is_ipv4);
    let (preferred, others): (Vec<_>, Vec<_>) = addresses
        .iter()
        .partition(|address| address.is_ipv4() == prefers_ipv4);

    let mut first = Box::pin(in_order(&preferred, port, share));
    if others.is_empty() {
        return first.await;
    }
    let second = Box::pin(in_order(&others, port, share));
    tokio::select! {
        ended = &mut first => return match ended {
            Ok(stream) => Ok(stream),
            Err(_) => second.await,
        },
        () = sleep(HEAD_START.min(share)) => {}
    }
    match select(first, second).await {
        Either::Left((Ok(stream), _)) | Either::Right((Ok(stream), _)) => Ok(stream),
        Either::Left((Err(_), other)) | Either::Right((Err(_), other)) => other.await,
    }
}

async fn in_order(addresses: &[IpAddr], port: u16, share: Duration) -> io::Result<TcpStream> {
    let (last, earlier) = addresses
        .split_last()
        .ok_or(io::ErrorKind::AddrNotAvailable)?;
    for address in earlier {
        if let Ok(Ok(stream)) = timeout(share, connect(*address, port)).await {
            return Ok(stream);
        }
    }
    connect(*last, port).await
}

async fn connect(address: IpAddr, port: u16) -> io::Result<TcpStream> {
    let stream = TcpStream::connect((address, port)).await?;
    stream.set_nodelay(true)?;
    Ok(stream)
}
