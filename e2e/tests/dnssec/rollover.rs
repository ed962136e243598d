//! One domain, through each stage of changing its keys.

use crate::namespace::isolated;
use crate::servers::{self, DNSMASQ, UNBOUND};
use crate::verdict::Verdict::{Bogus, Secure};
use crate::verdict::{Judges, record};
use crate::zone::{Key, NSEC3, Zone};
use pico_e2e::sandbox::Sandbox;

#[test]
fn every_stage_of_a_rollover_holds_and_a_skipped_one_does_not() {
    isolated(|| {
        let [above, k1, k2, k3] = &[(); 4].map(|()| Key::ksk("ECDSAP256SHA256"));
        let [z1, z2] = &[(); 2].map(|()| Key::zsk("ECDSAP256SHA256"));
        let (k4, z4) = (&Key::ksk("ED25519"), &Key::zsk("ED25519"));
        let zone = |listed: &[&Key], signing: &[&Key], vouched: &[&Key]| {
            Zone::new("domain.top.", &record("_pico"), &[])
                .listing(listed)
                .signed_by(signing, NSEC3)
                .vouched(vouched)
        };
        let (before, after) = (zone(&[k1, z1], &[k1, z1], &[k1]), zone(&[k1, z2], &[k1, z2], &[k1]));
        // The stages are those of RFC 6781, section 4.1.
        let stages = [
            ("at first", Secure, before.clone()),
            ("the next ZSK is listed", Secure, zone(&[k1, z1, z2], &[k1, z1], &[k1])),
            ("both ZSKs sign", Secure, zone(&[k1, z1, z2], &[k1, z1, z2], &[k1])),
            ("the next ZSK signs alone", Secure, zone(&[k1, z1, z2], &[k1, z2], &[k1])),
            ("the old ZSK goes too soon", Bogus, after.clone().borrowing(&before, "_pico", "RRSIG TXT")),
            ("the old ZSK has gone", Secure, after),
            ("both KSKs sign", Secure, zone(&[k1, k2, z2], &[k1, k2, z2], &[k1])),
            ("the old KSK goes too soon", Bogus, zone(&[k2, z2], &[k2, z2], &[k1])),
            ("the DS is replaced", Secure, zone(&[k1, k2, z2], &[k1, k2, z2], &[k2])),
            ("the old KSK has gone, and a third has a DS", Secure, zone(&[k2, z2], &[k2, z2], &[k2, k3])),
            ("the third KSK takes over", Secure, zone(&[k3, z2], &[k3, z2], &[k2, k3])),
            ("a second algorithm signs", Secure, zone(&[k3, z2, k4, z4], &[k3, z2, k4, z4], &[k3])),
            ("its DS takes over", Secure, zone(&[k3, z2, k4, z4], &[k3, z2, k4, z4], &[k4])),
            ("the first algorithm has gone", Secure, zone(&[k4, z4], &[k4, z4], &[k4])),
        ];

        let sandbox = Sandbox::default();
        let _dnsmasq = servers::dnsmasq(None);
        let judges = Judges::trusting(&sandbox, ".", &[above]);
        let root = servers::root(&[Zone::new("top.", "", &[]).vouched(&[above])]).signed(&[above], NSEC3);
        for (stage, verdict, domain) in stages {
            let top = Zone::new("top.", "", std::slice::from_ref(&domain)).signed(&[above], NSEC3);
            // Each stage lasts until the one before has left every cache.
            let _servers =
                [servers::bind(&sandbox, &[root.clone(), top, domain]), servers::unbound(&sandbox, above)];
            let dissent = judges.dissent("domain.top", verdict, "", &[UNBOUND, DNSMASQ]);
            assert!(dissent.is_empty(), "{stage}: {}", dissent.join("\n"));
        }
    });
}
