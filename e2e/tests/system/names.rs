//! Who may publish under a name: DNSSEC from BIND, boot blocks from nginx.

use pico_e2e::dns::{Bind, Signing};
use pico_e2e::nginx::Nginx;
use pico_e2e::origin::Origin;
use pico_e2e::process::Run;
use pico_e2e::sandbox::{HOST, Sandbox};
use std::fs;

const LINK: &str = "pico://demo.test/app";

fn record(sandbox: &Sandbox, key: &str, host: &str, origin: &str) -> String {
    sandbox.picodesk(["dns-record", "--key", key, "--host", host, "--origin", origin]).run().text()
}

fn pack_with(sandbox: &Sandbox, key: &str, site: &str) {
    sandbox.picodesk(["pack", "app", "--key", key, "--host", HOST, "--out", site]).run().succeeded();
}

fn signed(sandbox: &Sandbox, key: &str, origin: &str) -> Bind {
    Bind::serve(sandbox, &[(HOST, Signing::Sound, record(sandbox, key, HOST, origin))])
}

#[test]
fn only_a_sound_chain_of_signatures_names_a_publisher() {
    let sandbox = Sandbox::default();
    let nginx = Nginx::serve(&sandbox, &sandbox.path("site"));
    let [ours, attacker] = ["ours", "attacker"].map(|name| sandbox.picodesk(["keygen", name]).run().text());
    // Each zone would lead to a working app, but for its DNSSEC. The forged one is signed for another key.
    let zones = [
        ("sound.test", Signing::Sound, ""),
        ("forged.test", Signing::Forged(&ours), "signature is bogus"),
        ("stripped.test", Signing::Stripped, "signatures missing or stripped"),
        ("expired.test", Signing::Expired, "signature expired on 2020-03-01"),
        ("unsigned.test", Signing::Unsigned, "zone is unsigned"),
    ];
    let lines = zones.map(|(host, signing, _)| {
        (
            host,
            signing,
            record(&sandbox, if host == "forged.test" { "attacker" } else { "ours" }, host, &nginx.url),
        )
    });
    assert!(lines[1].2.contains(&attacker));
    let _bind =
        Bind::serve(&sandbox, &[&lines[..], &[("empty.test", Signing::Sound, String::new())]].concat());
    sandbox.source("app", &[]);
    sandbox
        .picodesk(["pack", "app", "--key", "ours", "--out", "site"])
        .args(zones.iter().flat_map(|zone| ["--host", zone.0]))
        .run()
        .succeeded();

    for (host, _, cause) in &zones[1..] {
        sandbox.open(&format!("pico://{host}/app"), &[]).run().refused(cause);
    }
    sandbox.open("pico://empty.test/app", &[]).run().refused("no `_pico` TXT record");
    // A link's own key gets past the lack of a signed record, and never past a bad one.
    let keyed = |host: &str| sandbox.open(&format!("pico://{host}/app#k={ours}&o={}", nginx.url), &[]).run();
    zones[1..4].iter().for_each(|(host, _, cause)| keyed(host).refused(cause));
    assert_eq!(nginx.requests(), [""; 0], "nothing was fetched");
    assert_eq!(keyed("unsigned.test").text(), "hello");
    sandbox.open("pico://unsigned.test/app", &[]).run().refused("zone is unsigned");
    assert_eq!(
        sandbox.open(" PICO://Sound.Test./App/inside?x ", &["env"]).run().text(),
        r#"[("PICO_LINK", "pico://sound.test/app/inside?x")]"#
    );
    sandbox
        .open(&format!("pico://sound.test/app#k={attacker}"), &[])
        .run()
        .refused("is not the one in the domain's signed record");
}

#[test]
fn records_may_be_split_aliased_and_among_others() {
    let (sandbox, origin, _) = crate::published(&[]);
    let line = record(&sandbox, "key", "elsewhere.test", &origin.url).replace("; k=", "; future=1;\" \" k=");
    let padding =
        format!("_pico TXT \"v=spf1 -all\"\n_pico TXT{}", format!(" \"{}\"", "x".repeat(250)).repeat(8));
    let zones = [
        (HOST, Signing::Sound, "_pico CNAME _pico.elsewhere.test.".into()),
        ("elsewhere.test", Signing::Sound, format!("{line}\n{padding}")),
    ];
    let _bind = Bind::serve(&sandbox, &zones);
    assert_eq!(sandbox.open(LINK, &[]).run().text(), "hello");

    sandbox.forget();
    let _bind = Bind::serve(
        &sandbox,
        &[(HOST, Signing::Sound, zones[0].2.clone()), ("elsewhere.test", Signing::Unsigned, line)],
    );
    sandbox.open(LINK, &[]).run().refused("unsigned");
}

#[test]
fn dns_over_https_stands_in_for_a_resolver_that_gives_no_proof() {
    let (sandbox, origin, _) = crate::published(&[]);
    let bind = signed(&sandbox, "key", &origin.url);
    sandbox.configure(pico_e2e::dns::refusing(), "trust_anchors = 'bind/key.'");
    sandbox.open(LINK, &[]).run().refused("no DNS server gave an answer");
    let config = String::from_utf8(sandbox.read("config.toml")).unwrap();
    sandbox.write("config.toml", config.replace("doh = []", &format!("doh = ['{}']", bind.doh)));
    assert_eq!(sandbox.open(LINK, &[]).run().text(), "hello");
}

#[test]
fn a_boot_block_must_be_made_for_its_key_its_name_and_its_host() {
    let (sandbox, origin, _) = crate::published(&[]);
    let zones =
        [HOST, "thief.test"].map(|host| (host, Signing::Sound, record(&sandbox, "key", host, &origin.url)));
    let _bind = Bind::serve(&sandbox, &zones);
    sandbox.open("pico://thief.test/app", &[]).run().refused("made for another host");
    fs::copy(sandbox.path("site/app.boot"), sandbox.path("site/renamed.boot")).unwrap();
    sandbox.open("pico://demo.test/renamed", &[]).run().refused("made for another app name");
    sandbox.open("pico://demo.test/absent", &[]).run().refused("no such app");

    let mut block = sandbox.read("site/app.boot");
    block[1000] ^= 1;
    sandbox.write("site/app.boot", block);
    sandbox.open(LINK, &[]).run().refused("signature does not match");
    sandbox.picodesk(["keygen", "other"]).run().succeeded();
    pack_with(&sandbox, "other", "other-site");
    fs::copy(sandbox.path("other-site/app.boot"), sandbox.path("site/app.boot")).unwrap();
    sandbox.open(LINK, &[]).run().refused("signed by another key");
    assert_eq!(origin.take_image_bytes(), 0);
}

#[test]
fn a_successor_key_is_accepted_and_then_the_retired_one_and_a_stranger_are_not() {
    let (sandbox, origin, _) = crate::published(&[]);
    let update = || sandbox.picodesk(["apps", "update", LINK]).run();
    let _bind = signed(&sandbox, "key", &origin.url);
    update().succeeded();
    sandbox.picodesk(["keygen", "next", "--replaces", "key"]).run().succeeded();
    pack_with(&sandbox, "next", "site");
    assert!(update().text().contains("release 2"));

    let elsewhere = Origin::serve_folder(&sandbox, "elsewhere");
    (0..3).for_each(|_| pack_with(&sandbox, "key", "elsewhere"));
    let _bind = signed(&sandbox, "key", &elsewhere.url);
    update().refused("retired");

    fs::remove_dir_all(sandbox.path("elsewhere")).unwrap();
    let stranger = sandbox.picodesk(["keygen", "stranger"]).run().text();
    pack_with(&sandbox, "stranger", "elsewhere");
    let _bind = signed(&sandbox, "stranger", &elsewhere.url);
    update().refused("publisher of demo.test/app has changed");
    sandbox.picodesk(["apps", "trust", LINK]).run().refused("--yes");
    sandbox.picodesk(["apps", "trust", LINK, "--yes"]).run().succeeded();
    assert_eq!(sandbox.picodesk(["apps", "list", "--json"]).run().json()[0]["key"], stranger);
}

#[test]
fn an_app_that_was_fetched_opens_with_no_dns_and_no_origin() {
    let sandbox = Sandbox::default();
    let file = pico_e2e::noise(1, 3 << 20);
    sandbox.source("app", &[("big", &file)]);
    let nginx = Nginx::serve(&sandbox, &sandbox.path("site"));
    sandbox.pack("app", &nginx.url, &["--record-startup"]);
    let bind = signed(&sandbox, "key", &nginx.url);
    let report = sandbox.picodesk(["doctor", LINK, "--json"]).run().json();
    let status = |check: &str| {
        report["checks"].as_array().unwrap().iter().find(|found| found["check"] == check).unwrap()["status"]
            .clone()
    };
    assert_eq!(["dnssec", "name", "packs", "desktop"].map(status), ["ok", "ok", "ok", "warning"]);
    sandbox.picodesk(["cache", "fetch", LINK]).run().succeeded();
    sandbox.settle();
    drop((bind, nginx));
    assert_eq!(sandbox.open(LINK, &["sum", "/app/big"]).run().text(), crate::sum(&file));
}
