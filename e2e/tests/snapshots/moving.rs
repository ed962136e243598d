//! What a capsule carries.

use crate::{Site, does};
use pico_e2e::process::Run;
use std::collections::HashSet;
use std::net::TcpListener;

#[test]
fn an_app_goes_on_in_another_profile_with_its_memory_files_and_clock() {
    let (site, listener) = (Site::new(), TcpListener::bind("127.0.0.1:0").unwrap());
    let mut app = site.start("home");
    does(&mut app, &["set unsaved", "noise 5", "write /data/note kept", "write /tmp/scrap passing", "doze"]);
    does(&mut app, &["hold /data/nameless", "remove /data/nameless", "more one "]);
    does(&mut app, &[&format!("connect {}", listener.local_addr().unwrap())]);
    let (sum, uptime) = (app.ask("sum"), app.ask("uptime").parse::<u64>().unwrap());
    site.save("home", &["capsule"]);
    does(&mut app, &["set changed", "more and on", "write /data/note later"]);
    assert_eq!(["resumes", "held", "sum"].map(|line| app.ask(line)), ["0", "one and on", &sum]);

    site.load("other", &["capsule"]).succeeded();
    let mut moved = site.start("other");
    does(&mut moved, &["more two"]);
    let asked = ["resumes", "get", "sum", "read /data/note", "read /tmp/scrap", "read /app/release", "held"];
    assert_eq!(
        asked.map(|line| moved.ask(line)),
        ["1", "unsaved", &sum, "kept", "passing", "first", "one two"]
    );
    assert_eq!(
        ["receive", "wait", "double"].map(|line| moved.ask(line)),
        ["ConnectionReset", "Err(Interrupted)", "Ok(42)"]
    );
    assert!((uptime..uptime + 600_000).contains(&moved.ask("uptime").parse().unwrap()));
    does(&mut moved, &[&format!("connect {}", listener.local_addr().unwrap())]);

    site.save("other", &["again"]);
    site.load("third", &["again"]).succeeded();
    assert_eq!(site.visit("third", "resumes\nsum\nheld").text(), format!("2\n{sum}\none two"));
    assert_eq!(
        site.visit("third", "resumes\nread /data/note").text(),
        "0\nkept",
        "a snapshot is resumed once"
    );
}

#[test]
fn an_app_that_only_computes_is_captured_between_two_instructions() {
    let site = Site::new();
    let mut app = site.start("home");
    assert_eq!(app.ask("spin"), "spinning");
    site.save("home", &["capsule"]);
    drop(app);
    site.load("other", &["capsule"]).succeeded();
    // What it was printing as it was captured may come again.
    assert!(site.visit("other", "").text().ends_with("true"));
}

#[test]
fn two_resumes_share_no_random_bytes_and_no_nonces() {
    let site = Site::new();
    let mut app = site.start("home");
    // The runtime now holds nonces that it has yet to use.
    does(&mut app, &["hold /data/file", &format!("more {}", "x".repeat(40_000))]);
    site.save("home", &["capsule"]);
    let line = format!("more {}", "y".repeat(40_000));
    let resumed = ["one", "two"].map(|profile| {
        site.load(profile, &["capsule"]).succeeded();
        let before = stored(&site, profile);
        let said = site.visit(profile, &format!("resumes\nrandom\n{line}")).text();
        assert!(said.starts_with("1\n") && said.ends_with("done"), "{said}");
        (said, new_ciphertext(&before, &stored(&site, profile)))
    });
    assert_ne!(resumed[0].0, resumed[1].0);
    // The same key, nonce and text would give the same bytes.
    assert!(resumed[0].1.len() > 30_000);
    assert_eq!(resumed[0].1.intersection(&resumed[1].1).count(), 0);
}

fn stored(site: &Site, profile: &str) -> Vec<u8> {
    let mut find = std::process::Command::new("find");
    find.arg(site.path(profile).join("storage"))
        .args(["-type", "f", "-exec", "cat", "{}", "+"])
        .run()
        .succeeded()
}

/// Every run of 128 bytes that looks random, and is not old bytes in a new place.
fn new_ciphertext(before: &[u8], after: &[u8]) -> HashSet<Vec<u8>> {
    let old: HashSet<_> = before.windows(16).collect();
    let is_new = |piece: &&[u8]| {
        piece.chunks(16).all(|part| !old.contains(part)) && piece.iter().collect::<HashSet<_>>().len() >= 90
    };
    after.windows(128).filter(is_new).map(Vec::from).collect()
}

#[test]
fn a_snapshot_leaves_out_zeroes_free_memory_and_the_image_and_is_encrypted() {
    let site = Site::with("sleeper", &[("large", &pico_e2e::noise(1, 3 << 20))]);
    let mut app = site.start("home");
    does(
        &mut app,
        &[
            "noise 8",
            "free",
            "zeroes 1",
            "noise 1",
            "zeroes 200",
            "set plain to see",
            "write /data/note plain to see",
        ],
    );
    assert_eq!(app.ask("idle"), "idle");
    let size = site.save("home", &["capsule"]);
    assert!((1 << 20..5 << 18).contains(&size), "{size}");
    site.load("other", &["capsule"]).succeeded();
    let found = std::process::Command::new("grep")
        .args(["-rl", "plain to see", "capsule", "other"])
        .current_dir(site.path(""))
        .run();
    assert_eq!(found.stdout, b"");
    assert_eq!(site.visit("other", "get").text(), "done\nplain to see", "it is told that it resumed");
}

#[test]
fn a_capsule_brings_its_own_keys_and_the_app_is_marked_as_imported() {
    let site = Site::new();
    let (theirs, ours) = (site.visit("home", "keys").text(), site.visit("other", "keys").text());
    let is_imported = |profile: &str| &site.visit(profile, "attest").text()[2..4] >= "02";
    assert!(theirs != ours && !is_imported("other"));
    site.visit("home", "write /data/note kept").succeeded();
    site.save("home", &["capsule"]);
    site.load("other", &["capsule"]).succeeded();
    assert_eq!(site.visit("other", "keys\nread /data/note").text(), format!("{theirs}\nkept"));
    assert!(is_imported("other") && !is_imported("home"));
    let shown = pico_e2e::process::on_a_terminal(&site.on("other", &["open", &site.link, "--headless"]))
        .feed(b"\x04")
        .text();
    assert!(shown.contains("imported from a capsule"), "{shown}");
    site.on("other", &["apps", "export", &site.link, "out"]).run().succeeded();
    assert_eq!(site.read("out/note"), b"kept");

    site.publish("app", "sleeper", &[("release", b"second")]);
    let keys = ["home", "other", "third"].map(|profile| {
        site.on(profile, &["apps", "update", &site.link]).run().succeeded();
        site.visit(profile, "keys").text()
    });
    assert!(keys[1][..64] == theirs[..64] && keys[1][64..] != keys[0][64..] && keys[1][64..] != theirs[64..]);
    site.on("other", &["--yes", "apps", "remove", &site.link]).run().succeeded();
    assert_eq!(site.visit("other", "keys").text()[..64], ours[..64]);
}

#[test]
fn a_snapshot_keeps_its_release_through_an_update_a_pruning_and_a_move_of_the_profile() {
    let site = Site::new();
    let mut app = site.start("home");
    does(&mut app, &["set unsaved", "write /data/note kept"]);
    site.save("home", &["capsule"]);
    site.load("other", &["capsule"]).succeeded();
    site.on("other", &["profile", "export", "profile"]).run().succeeded();
    site.on("third", &["profile", "import", "profile"]).run().succeeded();
    assert_eq!(site.visit("third", "get\nread /data/note").text(), "unsaved\nkept");

    site.publish("app", "sleeper", &[("release", b"second")]);
    site.on("other", &["apps", "update", &site.link]).run().succeeded();
    site.on("other", &["--yes", "cache", "prune"]).run().succeeded();
    site.origin.go_down();
    assert_eq!(site.visit("other", "get\nread /app/release").text(), "unsaved\nfirst");
    assert_eq!(site.visit("other", "read /app/release\nread /data/note").text(), "second\nkept");
}
