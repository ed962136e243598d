//! The top of the chain: which keys are trusted, and what a fault there says about this computer.

use crate::namespace::isolated;
use crate::servers::{self, BIND};
use crate::verdict::Verdict::{Absent, Bogus, Secure, Unsigned};
use crate::verdict::{Judges, record};
use crate::zone::{EARLY, EXPIRED, Key, NSEC, Zone};
use pico_e2e::process::Run;
use pico_e2e::sandbox::Sandbox;

/// The root, `top.`, and the domains `one.top.` and `two.top.`
fn chain(keys: &[&Key], options: &[&str]) -> Vec<Zone> {
    let domains =
        ["one.top.", "two.top."].map(|name| Zone::new(name, &record("_pico"), &[]).signed(keys, options));
    let top = [Zone::new("top.", "", &domains).signed(keys, options)];
    [&[servers::root(&top).signed(keys, options)][..], &top, &domains].concat()
}

#[test]
fn an_anchor_is_any_key_that_signs_a_zones_keys() {
    isolated(|| {
        let (ksk, zsk, next) = (&Key::ksk("ED25519"), &Key::zsk("ED25519"), &Key::ksk("ED25519"));
        let sandbox = Sandbox::default();
        let _bind = servers::bind(&sandbox, &chain(&[ksk, zsk], NSEC));
        Judges::trusting(&sandbox, ".", &[next]).agree("one.top", Bogus, "trust anchor", &[BIND]);
        // As while the root changes its key.
        Judges::trusting(&sandbox, ".", &[next, ksk]).agree("one.top", Secure, "", &[BIND]);
        Judges::trusting(&sandbox, "top.", &[ksk]).agree("one.top", Secure, "", &[BIND]);

        let judges = Judges::trusting(&sandbox, "one.top.", &[ksk]);
        judges.agree("one.top", Secure, "", &[BIND]);
        judges.agree("missing.one.top", Absent, "", &[BIND]);
        judges.agree("two.top", Unsigned, "no key in `trust_anchors`", &[BIND]);

        let as_dig_prints_it =
            ksk.dnskey("One.Top. 60").replace(" 15 ", " 15 ( ; a comment\n\t") + "\t) ; KSK\n";
        sandbox.write("anchors", format!("; DNSKEY (of one zone\n{as_dig_prints_it}"));
        assert_eq!(judges.launcher("one.top", BIND).0, Secure);
        sandbox.write("anchors", "; nothing\n");
        sandbox.picodesk(["doctor"]).run().refused("must hold DNSKEY records");
    });
}

#[test]
fn the_clock_is_blamed_when_even_the_root_is_out_of_date() {
    isolated(|| {
        let (sandbox, key) = (Sandbox::default(), &Key::ksk("ED25519"));
        let judges = Judges::trusting(&sandbox, ".", &[key]);
        let blame = "clock is probably wrong: it says 20";
        // This is how sound zones look to a clock that is years ahead, and then years behind.
        for period in [EXPIRED, EARLY] {
            let _bind = servers::bind(&sandbox, &chain(&[key], period));
            judges.agree("one.top", Bogus, blame, &[BIND]);
            sandbox.open("pico://one.top/app", &[]).run().refused(blame);
            let report = sandbox.picodesk(["doctor"]).run().text();
            assert!(report.contains(blame) && !report.contains("Name a resolver"), "{report}");
        }
        let mut zones = chain(&[key], NSEC);
        zones[2] = chain(&[key], EXPIRED).remove(2);
        let _bind = servers::bind(&sandbox, &zones);
        let (verdict, words) = judges.launcher("one.top", BIND);
        assert!(
            verdict == Bogus && words.contains("only the domain's owner") && !words.contains(blame),
            "{words}"
        );
    });
}
