//! The resolvers that are used when the config names none.

use crate::namespace::{isolated, set_resolvers};
use crate::servers::{self, DNSMASQ};
use crate::verdict::Judges;
use crate::zone::{Key, NSEC, Zone};
use pico_e2e::dns;
use pico_e2e::origin::Origin;
use pico_e2e::process::Run;
use pico_e2e::sandbox::Sandbox;

#[test]
fn the_servers_behind_systemd_resolved_stand_in_for_a_stub_that_strips() {
    isolated(|| {
        let (sandbox, key) = (Sandbox::default(), &Key::ksk("ED25519"));
        let origin = Origin::serve(&sandbox);
        let publisher = ["--key", "key", "--host", "domain.top", "--origin", &origin.url];
        sandbox.source("app", &[]);
        sandbox.picodesk(["pack", "app", "--out", "site"]).args(publisher).run().succeeded();
        let record = sandbox.picodesk(["dns-record"]).args(publisher).run().text();
        let domain = [Zone::new("domain.top.", &record, &[]).signed(&[key], NSEC)];
        let top = [Zone::new("top.", "", &domain).signed(&[key], NSEC)];
        let zones = [[servers::root(&top).signed(&[key], NSEC)], top, domain].concat();
        let _servers =
            [servers::bind(&sandbox, &zones), servers::unbound(&sandbox, key), servers::dnsmasq(None)];

        Judges::trusting(&sandbox, ".", &[key]).configure("");
        let stub = dns::stripping(format!("{DNSMASQ}:53").parse().unwrap()).to_string();
        set_resolvers(&sandbox, &stub, &stub);
        sandbox.open("pico://domain.top/app", &[]).run().refused("missing or stripped");
        sandbox.forget();
        set_resolvers(&sandbox, &stub, DNSMASQ);
        assert_eq!(sandbox.open("pico://domain.top/app", &[]).run().text(), "hello");
    });
}
