//! Which addresses are not the public internet's.

use std::{
    net::{IpAddr, Ipv4Addr},
    sync::LazyLock,
};

use ipnet::IpNet;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    Loopback,
    Private,
    LinkLocal,
    Multicast,
    Reserved,
}

impl Kind {
    pub fn name(self) -> &'static str {
        match self {
            Self::Loopback => "loopback",
            Self::Private => "private",
            Self::LinkLocal => "link-local",
            Self::Multicast => "multicast",
            Self::Reserved => "reserved",
        }
    }
}

/// The first range that holds an address decides. `None` is public.
const TABLE: [(&str, Option<Kind>); 26] = [
    ("0.0.0.0/8", Some(Kind::Reserved)),
    ("10.0.0.0/8", Some(Kind::Private)),
    ("100.64.0.0/10", Some(Kind::Private)),
    ("127.0.0.0/8", Some(Kind::Loopback)),
    ("169.254.0.0/16", Some(Kind::LinkLocal)),
    ("172.16.0.0/12", Some(Kind::Private)),
    ("192.0.0.0/24", Some(Kind::Reserved)),
    ("192.0.2.0/24", Some(Kind::Reserved)),
    ("192.88.99.0/24", Some(Kind::Reserved)),
    ("192.168.0.0/16", Some(Kind::Private)),
    ("198.18.0.0/15", Some(Kind::Reserved)),
    ("198.51.100.0/24", Some(Kind::Reserved)),
    ("203.0.113.0/24", Some(Kind::Reserved)),
    ("224.0.0.0/4", Some(Kind::Multicast)),
    ("240.0.0.0/4", Some(Kind::Reserved)),
    ("0.0.0.0/0", None),
    ("::1/128", Some(Kind::Loopback)),
    ("fc00::/7", Some(Kind::Private)),
    ("fe80::/10", Some(Kind::LinkLocal)),
    ("ff00::/8", Some(Kind::Multicast)),
    ("2001::/23", Some(Kind::Reserved)),
    ("2001:db8::/32", Some(Kind::Reserved)),
    ("2002::/16", Some(Kind::Reserved)),
    ("3fff::/20", Some(Kind::Reserved)),
    ("2000::/3", None),
    ("::/0", Some(Kind::Reserved)),
];

static RANGES: LazyLock<[(IpNet, Option<Kind>); TABLE.len()]> = LazyLock::new(|| {
    TABLE.map(|(range, kind)| (range.parse().expect("the table holds CIDRs"), kind))
});

/// The IPv4 address inside a mapped or NAT64 address, or else the address itself.
pub(super) fn unwrapped(address: IpAddr) -> IpAddr {
    match address.to_canonical() {
        IpAddr::V6(nat64) if nat64.segments()[..6] == [0x64, 0xff9b, 0, 0, 0, 0] => {
            Ipv4Addr::from_bits(nat64.to_bits() as u32).into()
        }
        address => address,
    }
}

/// Why an address is not public, if it is not.
pub(super) fn classify(address: IpAddr) -> Option<Kind> {
    let address = unwrapped(address);
    RANGES
        .iter()
        .find(|(range, _)| range.contains(&address))
        .and_then(|(_, kind)| *kind)
}

#[cfg(test)]
mod tests {
    use std::net::Ipv6Addr;

    use hookpost_testkit::seeded;
    use proptest::prelude::*;

    use super::*;

    /// The same rule told another way, by octets.
    fn is_public(address: Ipv4Addr) -> bool {
        !matches!(
            address.octets(),
            [0 | 10 | 127 | 224..=255, ..]
                | [100, 64..=127, ..]
                | [169, 254, ..]
                | [172, 16..=31, ..]
                | [192, 0, 0 | 2, _]
                | [192, 88, 99, _]
                | [192, 168, ..]
                | [198, 18 | 19, ..]
                | [198, 51, 100, _]
                | [203, 0, 113, _]
        )
    }

    #[test]
    fn both_sides_of_every_ipv4_boundary_are_judged_rightly() {
        for (range, _) in RANGES.iter() {
            let IpNet::V4(range) = range else { continue };
            let (first, last) = (range.network().to_bits(), range.broadcast().to_bits());
            for address in
                [first.wrapping_sub(1), first, last, last.wrapping_add(1)].map(Ipv4Addr::from_bits)
            {
                assert_eq!(
                    classify(address.into()).is_none(),
                    is_public(address),
                    "{address}"
                );
            }
        }
    }

    #[test]
    fn only_global_unicast_ipv6_is_public() {
        let is_public = |text: &str| classify(text.parse().unwrap()).is_none();
        for text in [
            "2000::",
            "2001:200::",
            "2001:db7:ffff::",
            "2001:db9::",
            "2003::",
            "3ffe::",
            "3fff:1000::",
        ] {
            assert!(is_public(text), "{text}");
        }
        let others = ":: ::1 ::8.8.8.8 1fff:: 2001:: 2001:1ff:: 2001:db8:: 2002:808:808:: 3fff:fff:: 4000:: \
            64:ff9b:1:: fd00::1 fe80::1 fec0::1 ff02::1";
        for text in others.split(' ') {
            assert!(!is_public(text), "{text}");
        }
    }

    proptest! {
        #![proptest_config(seeded(4096))]

        #[test]
        fn an_ipv4_address_is_judged_alike_inside_ipv6(bits: u32) {
            let address = Ipv4Addr::from_bits(bits);
            let nat64 = Ipv6Addr::from_bits(0x64_ff9b << 96 | u128::from(bits));
            for spelling in [IpAddr::from(address), address.to_ipv6_mapped().into(), nat64.into()] {
                prop_assert_eq!(classify(spelling).is_none(), is_public(address));
            }
        }
    }
}
