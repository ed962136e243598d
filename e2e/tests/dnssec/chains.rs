//! Every way for a record to be secure, absent, unsigned or bogus, under each style of signing.

use crate::namespace::isolated;
use crate::servers::{self, BIND, DNSMASQ, UNBOUND, VALIDATING_DNSMASQ};
use crate::verdict::Verdict::{self, Absent, Bogus, Secure, Unsigned};
use crate::verdict::{Judges, PUBLISHER, STRANGER, record};
use crate::zone::{EARLY, EXPIRED, Key, NSEC, NSEC3, OPT_OUT, Zone};
use pico_e2e::dns;
use pico_e2e::sandbox::Sandbox;

const FORGED: &str = "signature is bogus";
const STRIPPED: &str = "missing or stripped";
const UNVOUCHED: &str = "none that its parent zone vouches for";
const UNPROVEN: &str = "without a sound proof";

#[test]
fn rsa_with_nsec() {
    isolated(|| judge("RSASHA256", NSEC, BIND));
}

#[test]
fn ecdsa_with_nsec3() {
    isolated(|| judge("ECDSAP256SHA256", NSEC3, VALIDATING_DNSMASQ));
}

#[test]
fn ed25519_with_nsec3_opt_out() {
    isolated(|| judge("ED25519", OPT_OUT, BIND));
}

/// The domains under `top.`, and what is expected of each host in them.
struct Cases {
    ksk: Key,
    zsk: Key,
    spare: Key,
    denial: &'static [&'static str],
    domains: Vec<Zone>,
    hosts: Vec<(String, Verdict, &'static str)>,
}

/// Each host is looked up through Unbound, a home router, and one more server.
fn judge(algorithm: &str, denial: &'static [&'static str], server: &str) {
    let [ksk, spare] = [(); 2].map(|()| Key::ksk(algorithm));
    let mut cases =
        Cases { ksk, zsk: Key::zsk(algorithm), spare, denial, domains: Vec::new(), hosts: Vec::new() };
    cases.add_sound_domain();
    cases.add_unsigned_domains();
    cases.add_bogus_domains();
    let top = cases.top_level();
    // A signed domain under an unsigned top-level domain.
    let orphan = [cases.sign(domain("orphan.plain."), &[])];
    cases.hosts.extend([("orphan.plain".into(), Unsigned, ""), ("nowhere".into(), Absent, "")]);
    let tops = [top, Zone::new("plain.", "", &orphan)];
    let root = cases.sign(servers::root(&tops), &[]);

    let sandbox = Sandbox::default();
    let _servers = [
        servers::bind(&sandbox, &[&[root][..], &tops, &orphan, &cases.domains].concat()),
        servers::unbound(&sandbox, &cases.ksk),
        servers::dnsmasq(None),
        servers::dnsmasq(Some(&cases.ksk)),
    ];
    let judges = Judges::trusting(&sandbox, ".", &[&cases.ksk]);
    let resolvers = [UNBOUND, DNSMASQ, server];
    let mut dissent: Vec<_> = cases
        .hosts
        .iter()
        .flat_map(|(host, verdict, cause)| judges.dissent(host, *verdict, cause, &resolvers))
        .collect();

    // Signatures that are sound, but about another name: a wildcard's answer, then a denial.
    let bind = format!("{BIND}:53").parse().unwrap();
    for (host, asked, other) in
        [("exact.wild.sound.top", "exact", "zzzzz"), ("deep.er.sound.top", "deep", "zzzz")]
    {
        let replaying = dns::replaying(bind, asked, other).to_string();
        let (verdict, words) = judges.launcher(host, &replaying);
        if verdict != Bogus || judges.delv(host, &replaying).0 != Bogus {
            dissent.push(format!("{host}, replayed: {verdict:?}: {words}"));
        }
    }
    assert!(dissent.is_empty(), "{}", dissent.join("\n"));
}

fn domain(name: &str) -> Zone {
    Zone::new(name, &record("_pico"), &[])
}

impl Cases {
    fn sign(&self, zone: Zone, period: &[&str]) -> Zone {
        zone.signed(&[&self.ksk, &self.zsk], &[self.denial, period].concat())
    }

    fn signed(&self, label: &str) -> Zone {
        self.sign(domain(&format!("{label}.top.")), &[])
    }

    fn add(&mut self, zone: Zone, verdict: Verdict, cause: &'static str) {
        self.hosts.push((zone.name.trim_end_matches('.').into(), verdict, cause));
        self.domains.push(zone);
    }

    fn add_sound_domain(&mut self) {
        let filler = format!("_pico.long TXT{}\n", format!(" \"{}\"", "x".repeat(250)).repeat(12));
        let lines = [
            &["_pico", "_pico.deep.er", "_pico.long", "*.wild", "_pico.exact.wild", "*.near", "_pico.a.new"]
                .map(record)
                .concat(),
            &filler,
            "_pico.other A 127.0.0.1\nbelow._pico.empty A 127.0.0.1\n*.addresses A 127.0.0.1
_pico.alias CNAME _pico\n_pico.twice CNAME _pico.alias\n*.aliases CNAME _pico
_pico.abroad CNAME _pico.single.top.\n_pico.to-wild CNAME _pico.a.wild\n_pico.dangling CNAME _pico.missing
_pico.to-unsigned CNAME _pico.unsigned.top.\n_pico.to-forged CNAME _pico.changed.top.
old DNAME NEW.sound.top.",
        ];
        let zone = self.sign(Zone::new("sound.top.", &lines.concat(), &[]), &[]);
        self.add(zone, Secure, "");
        // With opt-out, nothing proves that there is no unsigned delegation where a wildcard answers.
        let wild = if self.denial == OPT_OUT { Unsigned } else { Secure };
        let hosts = [
            ("deep.er", Secure),
            ("long", Secure),
            ("exact.wild", Secure),
            ("near", wild),
            ("a.wild", wild),
            ("a.b.c.wild", wild),
            ("a.aliases", wild),
            ("to-wild", wild),
            ("alias", Secure),
            ("twice", Secure),
            ("abroad", Secure),
            ("a.old", Secure),
            ("missing", Absent),
            ("dangling", Absent),
            ("addresses", Absent),
            ("a.addresses", Absent),
            ("other", Absent),
            ("empty", Absent),
            ("to-unsigned", Unsigned),
            ("to-forged", Bogus),
        ];
        self.hosts.extend(hosts.map(|(host, verdict)| (format!("{host}.sound.top"), verdict, "")));
        self.hosts.push(("unregistered.top".into(), Absent, ""));

        self.add(domain("single.top.").signed(&[&self.ksk], self.denial), Secure, "");
        // A signature that a retired key left behind does no harm.
        let stale = domain("resigned.top.").signed(&[&self.spare], EXPIRED).lines("_pico", "RRSIG TXT", true);
        self.add(self.signed("resigned").with(&stale), Secure, "");
    }

    fn add_unsigned_domains(&mut self) {
        self.add(
            Zone::new("unsigned.top.", &(record("_pico") + "_pico.back CNAME _pico.sound.top."), &[]),
            Unsigned,
            "",
        );
        self.hosts
            .extend(["missing.unsigned.top", "back.unsigned.top"].map(|host| (host.into(), Unsigned, "")));
        // With no DS, it doesn't matter what state a domain's own signatures are in.
        self.add(self.signed("island").vouched(&[]), Unsigned, "");
        self.add(self.sign(domain("old-island.top."), EXPIRED).vouched(&[]), Unsigned, "");
        self.hosts.push(("missing.island.top".into(), Unsigned, ""));
        let ds = format!("future.top. DS 1 200 2 {}\n", "ab".repeat(32));
        self.add(Zone { ds, ..self.signed("future") }, Unsigned, "algorithm");
    }

    fn add_bogus_domains(&mut self) {
        self.add(self.sign(domain("expired.top."), EXPIRED), Bogus, "expired on 2020-03-01");
        self.add(self.sign(domain("early.top."), EARLY), Bogus, "not valid until");
        self.add(self.signed("changed").replacing(PUBLISHER, STRANGER), Bogus, FORGED);
        self.add(self.signed("added").with("_pico.added.top. 60 IN TXT more\n"), Bogus, FORGED);
        self.add(self.signed("no-signature").without("_pico", "RRSIG TXT"), Bogus, STRIPPED);
        self.add(domain("no-signatures.top.").vouched(&[&self.ksk]), Bogus, STRIPPED);
        self.add(self.signed("unsigned-keys").without("", "RRSIG DNSKEY"), Bogus, STRIPPED);
        self.add(self.signed("wrong-ds").vouched(&[&self.spare]), Bogus, UNVOUCHED);
        let idle = domain("idle-ksk.top.").listing(&[&self.spare]);
        self.add(self.sign(idle, &[]).vouched(&[&self.spare]), Bogus, UNVOUCHED);
        let theirs = domain("unlisted-key.top.").signed(&[&self.spare], self.denial);
        self.add(self.signed("unlisted-key").borrowing(&theirs, "_pico", "RRSIG TXT"), Bogus, FORGED);

        // The parent vouches for the only key, but the list that holds it must be signed all the same.
        let single =
            |period: &[&str]| domain("old-keys.top.").signed(&[&self.ksk], &[self.denial, period].concat());
        self.add(single(&[]).borrowing(&single(EXPIRED), "", "RRSIG DNSKEY"), Bogus, "expired on");

        let hidden = self.signed("hidden").without("_pico", "TXT").without("_pico", "RRSIG TXT");
        self.add(hidden, Bogus, UNPROVEN);
        let empty = |name: &str| self.sign(Zone::new(name, "", &[]), &[]);
        let (undenied, injected) = (empty("undenied.top."), empty("injected.top."));
        self.add(undenied.without("", "RRSIG NSEC"), Bogus, "");
        // Under opt-out, `delv` allows that an unsigned delegation leads to it. The launcher sees that none does.
        if self.denial != OPT_OUT {
            self.add(injected.with(&record("_pico.injected.top. 60 IN")), Bogus, STRIPPED);
        }
        let wild = self.sign(Zone::new("unproven-wildcard.top.", &record("*"), &[]), &[]);
        self.add(wild.without("", "RRSIG NSEC"), Bogus, "");

        // `top_level` spoils these.
        self.add(domain("stripped-ds.top.").vouched(&[&self.ksk]), Bogus, "");
        self.add(self.signed("circular"), Bogus, FORGED);
        self.add(self.signed("unsigned-ds"), Bogus, STRIPPED);
        self.add(
            domain("swapped-ds.top.").signed(&[&self.spare], self.denial).vouched(&[&self.ksk]),
            Bogus,
            FORGED,
        );
    }

    fn top_level(&self) -> Zone {
        let top = self.sign(Zone::new("top.", "", &self.domains), &[]);
        // Each says that the domain signed its own DS, which sends a validator back to where it came from.
        let circular = top.lines("circular", "RRSIG DS", true).replace(" top. ", " circular.top. ");
        let circles: String = (1..=8).map(|ttl| circular.replace(" 2 60 ", &format!(" 2 6{ttl} "))).collect();
        top.without("circular", "RRSIG DS")
            .with(&circles)
            .without("stripped-ds", "DS")
            .without("stripped-ds", "RRSIG DS")
            .without("unsigned-ds", "RRSIG DS")
            .without("swapped-ds", "DS")
            .with(&self.spare.ds("swapped-ds.top.", "SHA-256"))
    }
}

#[test]
fn the_other_algorithms_and_digests_in_use() {
    isolated(|| {
        let kinds = [
            ("RSASHA256 -b 1024", "SHA-1"),
            ("RSASHA512 -b 1280", "SHA-256"),
            ("NSEC3RSASHA1 -b 1024", "SHA-256"),
            ("ECDSAP384SHA384", "SHA-384"),
            ("ED448", "SHA-256"),
        ];
        let sign = |(number, (algorithm, digest)): (usize, &(&str, &str))| {
            let (name, key) = (format!("kind{number}.top."), Key::ksk(algorithm));
            Zone { ds: key.ds(&name, digest), ..domain(&name).signed(&[&key], &["-3", "-", "-H", "150"]) }
        };
        let (domains, key) = (kinds.iter().enumerate().map(sign).collect::<Vec<_>>(), Key::ksk("ED25519"));
        let top = [Zone::new("top.", "", &domains).signed(&[&key], NSEC)];
        let (sandbox, root) = (Sandbox::default(), [servers::root(&top).signed(&[&key], NSEC)]);
        let _servers = [
            servers::bind(&sandbox, &[&root[..], &top, &domains].concat()),
            servers::unbound(&sandbox, &key),
        ];
        let judges = Judges::trusting(&sandbox, ".", &[&key]);
        for number in 0..4 {
            judges.agree(&format!("kind{number}.top"), Secure, "", &[UNBOUND]);
            judges.agree(&format!("missing.kind{number}.top"), Absent, "", &[UNBOUND]);
        }
        // Ed448 is the one difference: the launcher can't check it, and says so.
        assert_eq!(judges.delv("kind4.top", UNBOUND).0, Secure);
        let (verdict, words) = judges.launcher("kind4.top", UNBOUND);
        assert!(verdict == Unsigned && words.contains("algorithm"), "{words}");
    });
}
