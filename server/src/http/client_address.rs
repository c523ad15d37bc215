use std::net::{IpAddr, SocketAddr};

use axum::http::HeaderMap;
use ipnet::IpNet;

/// Walks `X-Forwarded-For` back from the peer for as long as each hop is a trusted proxy. What stands further left
/// is the client's own claim.
pub fn client_address(peer: IpAddr, headers: &HeaderMap, trusted: &[IpNet]) -> IpAddr {
    let lines = headers.get_all("x-forwarded-for").iter().rev();
    let mut hops = lines.flat_map(|line| line.to_str().unwrap_or_default().rsplit(','));
    let mut client = peer.to_canonical();
    while trusted.iter().any(|network| network.contains(&client)) {
        let Some(hop) = hops.next().and_then(address_of) else {
            break;
        };
        client = hop.to_canonical();
    }
    client
}

/// Some load balancers add the port.
fn address_of(hop: &str) -> Option<IpAddr> {
    let hop = hop.trim();
    let with_port = hop.parse().map(|socket: SocketAddr| socket.ip());
    with_port
        .or_else(|_| hop.trim_matches(['[', ']']).parse())
        .ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_trusted_proxies_are_believed() {
        let client = |peer: &str, forwarded: &str| {
            let headers = HeaderMap::from_iter([(
                "x-forwarded-for".parse().unwrap(),
                forwarded.parse().unwrap(),
            )]);
            client_address(
                peer.parse().unwrap(),
                &headers,
                &["10.0.0.0/8".parse().unwrap()],
            )
            .to_string()
        };
        assert_eq!(client("192.0.2.1", "198.51.100.7"), "192.0.2.1");
        assert_eq!(
            client("10.0.0.1", "203.0.113.9, 198.51.100.7"),
            "198.51.100.7"
        );
        assert_eq!(
            client("::ffff:10.0.0.1", "198.51.100.7 , 10.0.0.2"),
            "198.51.100.7"
        );
        assert_eq!(
            client("10.0.0.1", "[2001:db8::7]:4711, 10.0.0.2:80"),
            "2001:db8::7"
        );
        assert_eq!(client("10.0.0.1", "unknown"), "10.0.0.1");
    }
}
