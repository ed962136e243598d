//! Who may publish under a name: DNSSEC from BIND, boot blocks from nginx.

use pico_e2e::bind::{Bind, Signing};
use pico_e2e::dns;
use pico_e2e::nginx::Nginx;
use pico_e2e::origin::Origin;
use pico_e2e::process::Run;
use pico_e2e::sandbox::{HOST, Sandbox};
use std::fs;
use std::net::SocketAddr;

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

/// Sets the resolvers, for the chain that `Bind` serves.
fn resolve_through(sandbox: &Sandbox, servers: &[SocketAddr], doh: &[&str]) {
    sandbox.forget();
    let servers: Vec<_> = servers.iter().map(SocketAddr::to_string).collect();
    let tables =
        "[tls]\nextra_roots = 'tls.pem'\n[net]\nallow = ['127.0.0.1']\n[dns]\ntrust_anchors = 'bind/key.'";
    sandbox.write("config.toml", format!("{tables}\nservers = {servers:?}\ndoh = {doh:?}"));
}

/// The status of each of `doctor`'s checks on a link, with the whole report.
fn examine(sandbox: &Sandbox, link: &str) -> (String, String) {
    let ran = sandbox.picodesk(["doctor", link, "--json"]).run();
    let report: serde_json::Value = serde_json::from_slice(&ran.stdout).unwrap();
    let checks =
        report["checks"].as_array().unwrap().iter().skip_while(|check| check["check"] != "profile").skip(1);
    let summary: Vec<_> =
        checks.map(|check| format!("{} {}", check["check"], check["status"]).replace('"', "")).collect();
    assert_eq!(ran.status, if summary.concat().contains("failed") { 125 } else { 0 });
    (summary.join(", "), report.to_string())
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
        sandbox.open(" PICO://Sound.Test./App/inside?x ", &["env"]).env("TZ", "UTC").run().text(),
        r#"[("PICO_LINK", "pico://sound.test/app/inside?x"), ("TZ", "UTC"), ("LANG", "C.UTF-8"), ("HOME", "/data")]"#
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
    sandbox.configure(dns::refusing(), "trust_anchors = 'bind/key.'");
    sandbox.open(LINK, &[]).run().refused("no DNS server gave an answer");
    let config = String::from_utf8(sandbox.read("config.toml")).unwrap();
    sandbox.write("config.toml", config.replace("doh = []", &format!("doh = ['{}']", bind.doh)));
    assert_eq!(sandbox.open(LINK, &[]).run().text(), "hello");
}

#[test]
fn a_resolver_that_strips_signatures_is_passed_over_and_one_that_truncates_is_asked_over_tcp() {
    let (sandbox, origin, keyed) = crate::published(&[]);
    let zones = [
        (HOST, Signing::Sound, record(&sandbox, "key", HOST, &origin.url)),
        ("expired.test", Signing::Expired, record(&sandbox, "key", "expired.test", &origin.url)),
    ];
    let bind = Bind::serve(&sandbox, &zones);
    let stripping = dns::stripping(bind.address);
    resolve_through(&sandbox, &[stripping], &[]);
    sandbox.open(LINK, &[]).run().refused("missing or stripped");
    sandbox.open(&keyed, &[]).run().refused("missing or stripped");
    assert!(sandbox.picodesk(["doctor"]).run().text().contains("Name a resolver that passes DNSSEC"));

    let truncating = dns::truncating(bind.address);
    for (servers, doh) in
        [(&[stripping, bind.address][..], &[][..]), (&[stripping], &[&*bind.doh]), (&[truncating], &[])]
    {
        resolve_through(&sandbox, servers, doh);
        assert_eq!(sandbox.open(LINK, &[]).run().text(), "hello", "{servers:?} {doh:?}");
        // The cause is the domain's own fault, whichever resolver came first.
        sandbox.open("pico://expired.test/app", &[]).run().refused("expired on");
    }
}

#[test]
fn a_keyed_link_needs_no_record_and_its_origin_may_be_under_a_path() {
    let sandbox = Sandbox::default();
    sandbox.source("app", &[("file", b"contents")]);
    let origin = Origin::serve_folder(&sandbox, "www");
    let link = sandbox.pack("app", &format!("{}~me/my-apps+more", origin.url), &[]);
    fs::create_dir_all(sandbox.path("www/~me")).unwrap();
    fs::rename(sandbox.path("site"), sandbox.path("www/~me/my-apps+more")).unwrap();
    // As hosts of static sites often do, the second answers every name with an alias.
    for (signing, lines) in [(Signing::Sound, ""), (Signing::Unsigned, "* CNAME origin.test.")] {
        let bind = Bind::serve(&sandbox, &[(HOST, signing, lines.into())]);
        for server in [bind.address, dns::stripping(bind.address)] {
            resolve_through(&sandbox, &[server], &[]);
            assert_eq!(sandbox.open(&link, &["sum", "/app/file"]).run().text(), crate::sum(b"contents"));
            assert_eq!(examine(&sandbox, &link).0, "name warning, boot block ok, packs ok");
            sandbox.open(LINK, &[]).run().refused("can't verify demo.test");
        }
    }
}

#[test]
fn an_international_host_is_one_name_however_it_is_typed() {
    let sandbox = Sandbox::default();
    let origin = Origin::serve(&sandbox);
    sandbox.source("app", &[]);
    sandbox
        .picodesk(["pack", "app", "--key", "key", "--host", "Bücher.Test.", "--out", "site"])
        .run()
        .succeeded();
    let line = record(&sandbox, "key", "BÜCHER.test", &origin.url);
    let _bind = Bind::serve(&sandbox, &[("xn--bcher-kva.test", Signing::Sound, line)]);
    for host in ["bücher.test", "BU\u{308}CHER。TEST.", "XN--BCHER-KVA.test."] {
        let seen = sandbox.open(&format!("pico://{host}/app"), &["env"]).env("TZ", "UTC").run().text();
        assert_eq!(
            seen,
            r#"[("PICO_LINK", "pico://xn--bcher-kva.test/app"), ("TZ", "UTC"), ("LANG", "C.UTF-8"), ("HOME", "/data")]"#
        );
    }
    assert_eq!(sandbox.picodesk(["apps", "list", "--json"]).run().json().as_array().unwrap().len(), 1);
}

#[test]
fn doctor_says_at_which_step_a_deployment_fails() {
    let (sandbox, origin, _) = crate::published(&[]);
    let other = sandbox.picodesk(["keygen", "other"]).run().text();
    let line = record(&sandbox, "key", HOST, &origin.url);
    let text = line.split('"').nth(1).unwrap();
    // The same record three times: as printed, as pasted with its quotes, and in capitals.
    let repeated = format!("{line}\n_pico TXT \"\\\"{text}\\\"\"\n{}", line.replace("v=pico1", "V=PICO1"));
    let faults = [
        ("two.test", format!("_pico TXT \"{text}\"\n_pico TXT \"v=pico1; k={other}\""), "several different"),
        ("keyless.test", "_pico TXT \"v=pico1; key=1\"".into(), "no `k=` field"),
        ("circle.test", "_pico CNAME _pico.round.test.".into(), "never ends"),
        ("round.test", "_pico CNAME _pico.circle.test.".into(), "never ends"),
    ];
    let zones = faults.iter().map(|(host, lines, _)| (*host, Signing::Sound, lines.clone()));
    let _bind = Bind::serve(&sandbox, &zones.chain([(HOST, Signing::Sound, repeated)]).collect::<Vec<_>>());
    let expect = |link: &str, expected: &str, cause: &str| {
        let (summary, report) = examine(&sandbox, link);
        assert!(summary == expected && report.contains(cause), "{report}");
    };
    faults.iter().for_each(|(host, _, cause)| expect(&format!("pico://{host}/app"), "link failed", cause));
    expect(LINK, "name ok, boot block ok, packs ok", &origin.url);
    expect("pico://demo.test/absent", "name ok, link failed", "absent.boot is not found");
    let pack = fs::read_dir(sandbox.path("site/packs")).unwrap().next().unwrap().unwrap();
    fs::remove_file(pack.path()).unwrap();
    expect(LINK, "name ok, boot block ok, packs failed", pack.file_name().to_str().unwrap());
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
