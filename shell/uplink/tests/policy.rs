//! The address policy, as a function: no test here sends anything.
#![allow(clippy::unwrap_used)]

use pico_uplink::Policy;
use std::net::IpAddr;

fn allows(allow: &[&str], address: &str) -> bool {
    let policy = Policy { allow: allow.iter().map(|range| range.parse().unwrap()).collect() };
    policy.allows_given(address.parse().unwrap(), |address| address == IpAddr::from([93, 0, 0, 1]))
}

#[test]
fn no_spelling_of_a_forbidden_address_is_allowed() {
    let v4 = "0.0.0.0 10.1.2.3 100.64.0.1 127.0.0.1 169.254.1.1 172.31.255.255 192.0.0.1 192.168.0.1 198.19.0.1 224.0.0.1 255.255.255.255 93.0.0.1";
    for address in v4.split(' ') {
        let [a, b, c, d] = address.parse::<std::net::Ipv4Addr>().unwrap().octets();
        let six_to_four = format!("2002:{a:02x}{b:02x}:{c:02x}{d:02x}::1");
        for spelling in [
            address.into(),
            format!("::ffff:{address}"),
            format!("::{address}"),
            format!("64:ff9b::{address}"),
            six_to_four,
        ] {
            assert!(!allows(&[], &spelling), "{spelling}");
        }
    }
    for address in [":: ::1 fe80::1 fec0::1 fd00::1 ff02::1 64:ff9b:1::1 100::1 2001::1 2001:db8::1 3fff::1"]
        .iter()
        .flat_map(|list| list.split(' '))
    {
        assert!(!allows(&[], address), "{address}");
    }
}

#[test]
fn public_addresses_and_the_users_own_ranges_are_allowed() {
    for address in
        "93.0.0.2 172.32.0.1 100.128.0.1 223.255.255.1 ::ffff:93.0.0.2 64:ff9b::93.0.0.2 2a00::1 2001:200::1"
            .split(' ')
    {
        assert!(allows(&[], address), "{address}");
    }
    assert!(allows(&["127.0.0.1/32"], "::ffff:127.0.0.1") && !allows(&["127.0.0.1/32"], "127.0.0.2"));
    assert!(!allows(&["10.0.0.0/8"], "64:ff9b::10.0.0.1"), "a gateway's 10.0.0.1 is not the user's");
}
