use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use hookpost_model::{Code, Problem, Result, limits};
use ipnet::IpNet;
use url::{Host, ParseError, Url};

use super::addresses::{self, Kind};

/// What endpoints may reach beyond public addresses over HTTPS. The default is nothing.
#[derive(Debug, Clone, Default)]
pub struct Rules {
    pub networks: Vec<IpNet>,
    pub http: bool,
}

impl Rules {
    /// An endpoint's URL as it is stored and sent. `self` holds the allowances of trusted applications.
    pub(crate) fn endpoint_url(&self, text: &str, is_trusted: bool) -> Result<Url> {
        let refuse = |detail: String| Problem::new(Code::UrlNotAllowed, detail).at("url");
        let too_long = || {
            refuse(format!(
                "Use a URL of at most {} characters.",
                limits::URL_CHARS
            ))
        };
        let text = hookpost_model::text::without_byte_order_mark(text).trim();
        if text.chars().nth(limits::URL_CHARS).is_some() {
            return Err(too_long());
        }
        let url = Url::parse(text).map_err(|error| refuse(advice_on(error).into()))?;
        if url.as_str().len() > limits::URL_CHARS {
            return Err(too_long());
        }
        match (Self::default().check(&url), self.check(&url)) {
            (Ok(()), _) => Ok(url),
            (Err(_), Ok(())) if is_trusted => Ok(url),
            (Err(reason), Ok(())) => Err(refuse(format!(
                "{reason} This URL is allowed only to accounts that are marked as trusted."
            ))),
            (_, Err(reason)) => Err(refuse(reason)),
        }
    }

    /// All that can be told without a look-up. The reason never names an address.
    pub(super) fn check(&self, url: &Url) -> Result<(), String> {
        if url.scheme() != "https" && !(self.http && url.scheme() == "http") {
            return Err("The URL must use https.".into());
        }
        if !url.username().is_empty() || url.password().is_some() {
            return Err(
                "The URL cannot hold a user name or password. Give them as Basic credentials."
                    .into(),
            );
        }
        let refusal = match url.host() {
            None => return Err("The URL has no host.".into()),
            Some(Host::Ipv4(address)) => self.refusal(address.into()),
            Some(Host::Ipv6(address)) => self.refusal(address.into()),
            Some(Host::Domain(name)) if is_localhost(name) => self
                .refusal(Ipv4Addr::LOCALHOST.into())
                .and(self.refusal(Ipv6Addr::LOCALHOST.into())),
            Some(Host::Domain(_)) => None,
        };
        refusal.map_or(Ok(()), |kind| {
            Err(format!(
                "The URL points at a {} address, not a public one.",
                kind.name()
            ))
        })
    }

    /// The addresses of `name` that may be dialled, or nothing if any of them forbids it.
    pub(super) fn dialable(&self, name: &str, mut found: Vec<IpAddr>) -> Option<Vec<IpAddr>> {
        if is_localhost(name) {
            found.retain(|address| self.refusal(*address) != Some(Kind::Loopback));
        }
        (!found.is_empty() && found.iter().all(|address| self.refusal(*address).is_none()))
            .then_some(found)
    }

    fn refusal(&self, address: IpAddr) -> Option<Kind> {
        let address = addresses::unwrapped(address);
        addresses::classify(address).filter(|_| {
            !self
                .networks
                .iter()
                .any(|network| network.contains(&address))
        })
    }
}

fn advice_on(error: ParseError) -> &'static str {
    match error {
        ParseError::RelativeUrlWithoutBase => {
            "Start the URL with https://, as in https://example.com/hooks."
        }
        ParseError::InvalidPort => "The URL's port must be a number up to 65535.",
        ParseError::EmptyHost => "The URL has no host. Use one like https://example.com/hooks.",
        _ => {
            "The URL's host is neither a name nor an address. Look for a space or a typing mistake."
        }
    }
}

fn is_localhost(name: &str) -> bool {
    name.trim_end_matches('.').rsplit('.').next() == Some("localhost")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn allowing(network: &str) -> Rules {
        Rules {
            networks: vec![network.parse().unwrap()],
            http: false,
        }
    }

    #[test]
    fn a_forbidden_host_is_refused_in_every_spelling() {
        let hosts = "localhost LOCALHOST. a.b.localhost 127.1 0x7f.0.0.1 2130706433 0177.0.0.1 ①②⑦.0.0.1 0 10.1.2.3 \
            169.254.169.254 %31%30.0.0.1 [::1] [::] [::ffff:10.0.0.1] [64:ff9b::a00:1] [fd00::1] 224.0.0.1";
        for host in hosts.split_whitespace() {
            let refusal = Rules::default()
                .endpoint_url(&format!("https://{host}/"), true)
                .unwrap_err();
            assert_eq!(refusal.code, Code::UrlNotAllowed, "{host}");
            assert!(refusal.detail.contains("address"), "{host}: {refusal}");
        }
    }

    #[test]
    fn a_url_is_trimmed_and_encoded_once() {
        let url = Rules::default()
            .endpoint_url(" HTTPS://Example.COM:443/a b/%20é?x=%26\r\n", false)
            .unwrap();
        assert_eq!(url.as_str(), "https://example.com/a%20b/%20%C3%A9?x=%26");
        assert_eq!(
            Rules::default().endpoint_url(url.as_str(), false).unwrap(),
            url
        );
    }

    #[test]
    fn an_allowance_is_for_trusted_applications_and_says_so() {
        let rules = allowing("10.0.0.0/24");
        assert!(rules.endpoint_url("https://10.0.0.9/", true).is_ok());
        assert!(
            rules
                .endpoint_url("https://10.0.0.9/", false)
                .unwrap_err()
                .detail
                .contains("trusted")
        );
        assert!(
            !rules
                .endpoint_url("https://10.0.1.9/", false)
                .unwrap_err()
                .detail
                .contains("trusted")
        );
    }

    #[test]
    fn one_forbidden_address_blocks_a_name_but_localhost_skips_its_other_loopbacks() {
        let addresses = |list: &str| {
            list.split(' ')
                .map(|text| text.parse().unwrap())
                .collect::<Vec<IpAddr>>()
        };
        let rules = allowing("127.0.0.1/32");
        assert_eq!(
            rules.dialable("example.com", addresses("8.8.8.8 10.0.0.1")),
            None
        );
        assert_eq!(
            rules.dialable("example.com", addresses("::1 127.0.0.1")),
            None
        );
        assert_eq!(
            rules.dialable("localhost", addresses("::1 127.0.0.1")),
            Some(addresses("127.0.0.1"))
        );
        assert_eq!(rules.dialable("localhost", addresses("::1")), None);
    }
}
