//! `releases`, `rollback` and `withdraw`

use crate::World;
use pico_e2e::forge;
use pico_e2e::process::Run;
use std::fs;

#[test]
fn releases_gives_each_ones_facts() {
    let mut world = World::with(&["one"]);
    world.release("two", &["--channel", "beta"]);
    world.edit("three");
    let mut pack = world.picodesk(["pack", "app", "--key", "key", "--out", "site", "--fast"]);
    pack.env("SOURCE_DATE_EPOCH", "1700000000").run().succeeded();
    assert_eq!(world.listed("site"), ["3 three stable", "2 two beta", "1 one stable"]);

    let table = world.run("releases site app").text();
    let row: Vec<_> = table.lines().nth(1).unwrap().split_whitespace().collect();
    assert_eq!(row[..4], ["3", "three", "stable", "2023-11-14"]);
}

#[test]
fn listed_size_is_that_of_a_first_download() {
    let world = World::with(&["one"]);
    world.run("apps update LINK").succeeded();
    let fetched = world.origin.take_image_bytes();
    let size = world.run("--json releases site app").json()[0]["size"].as_u64().unwrap();
    assert!(size <= fetched && fetched - size < size / 50, "{size} of {fetched}");
}

#[test]
fn rollback_reaches_users_as_an_update() {
    let world = World::with(&["good", "bad"]);
    assert_eq!(world.opened(), "bad");
    fs::remove_dir_all(world.path("app")).unwrap();
    assert_eq!(world.run("--json rollback site app --to 1 --key key").json()["release"], 3);
    assert_eq!(world.updated(), "good");
}

#[test]
fn rollback_has_a_delta_from_the_release_that_it_replaces() {
    let world = World::with(&["good", "bad"]);
    let code = || forge::manifest(&world.path("site"), "app").part(forge::code()).unwrap().clone();
    let bad = code();
    world.run("rollback site app --to 1 --key key").succeeded();
    assert!(code().deltas.iter().any(|delta| delta.base == bad.id));
}

#[test]
fn origin_can_not_replay_the_release_that_a_rollback_copied() {
    let world = World::with(&["good", "bad"]);
    world.copy("site/releases/app.1.boot", "first");
    world.run("rollback site app --to 1 --key key").succeeded();
    world.updated();
    world.copy("first", "site/app.boot");
    world.run("apps update LINK").refused("older than release 3");
}

#[test]
fn mistakes_are_named_before_anything_changes() {
    let world = World::with(&["one", "two", "three", "four"]);
    world.run("withdraw site app 2 --key key").succeeded();
    world.run("keygen stranger").succeeded();
    let before = world.read("site/app.boot");
    for (words, cause) in [
        ("rollback site app --to 1 --key key", "it keeps 4, 3, 2"),
        ("rollback site app --to 2 --key key", "release 2 is withdrawn"),
        ("rollback site app --to 4 --key key", "the newest on stable already"),
        ("rollback site app --to 3 --key stranger", "signed with another key"),
        ("promote site app 3 --key key", "on stable already"),
        ("withdraw site app 5 --key key", "its newest is 4"),
        ("withdraw site app 0 --key key", "has had no release 0"),
        ("withdraw site ap 1 --key key", "has no app ap; it has app"),
        ("withdraw typo app 1 --key key", "has no app app"),
        ("releases typo app", "has no app app"),
    ] {
        world.run(words).refused(cause);
    }
    assert_eq!(world.read("site/app.boot"), before);
    assert!(!world.path("typo").exists());
}

#[test]
fn withdrawal_outlasts_later_releases() {
    let mut world = World::with(&["one", "two"]);
    world.run("withdraw site app 2 --key key").succeeded();
    world.release("three", &[]);
    assert_eq!(world.listed("site"), ["3 three stable", "2 two stable!", "1 one stable"]);
}

#[test]
fn user_does_not_update_to_a_withdrawn_release() {
    let mut world = World::with(&["good"]);
    world.run("apps update LINK").succeeded();
    world.release("bad", &[]);
    world.run("withdraw site app 2 --key key").succeeded();
    assert_eq!(world.updated(), "good");
}

#[test]
fn user_who_has_fetched_a_withdrawn_release_starts_the_last_that_worked() {
    let mut world = World::with(&["good"]);
    world.opened();
    world.release("bad", &[]);
    assert_eq!(world.run("--json apps update LINK").json()["release"], 2);
    world.run("withdraw site app 2 --key key").succeeded();
    assert_eq!(world.updated(), "good");
}

#[test]
fn user_with_no_other_release_starts_a_withdrawn_one() {
    let world = World::with(&["only"]);
    assert!(world.run("withdraw site app 1 --key key").stderr.contains("still the newest on stable"));
    assert_eq!(world.opened(), "only");
}

#[test]
fn origin_can_not_undo_a_withdrawal() {
    let world = World::with(&["one", "two"]);
    world.copy("site/app.boot", "before");
    world.run("withdraw site app 1 --key key").succeeded();
    world.updated();
    world.copy("before", "site/app.boot");
    world.run("apps update LINK").refused("stale copy");
}

#[test]
fn withdrawal_loses_no_suspended_work() {
    let mut world = World::with(&[]);
    world.edit("one");
    fs::copy(pico_e2e::app("sleeper"), world.path("app/app.wasm")).unwrap();
    world.pack_as_it_is(&[]);
    world.write("pass", "open sesame");
    let mut running = world.open(&world.link, &[]).start();
    let token = running.ask("token");
    world.run("--passphrase-file pass capsule save LINK capsule").succeeded();
    world.run("--yes --passphrase-file pass capsule load capsule").succeeded();
    drop(running);

    world.release("two", &[]);
    world.run("withdraw site app 1 --key key").succeeded();
    world.run("apps update LINK").succeeded();
    let mut resumed = world.open(&world.link, &[]).start();
    assert_eq!(resumed.ask("token"), token);
    assert_eq!(resumed.finish(), Some(0));
    assert_eq!(world.open(&world.link, &[]).run().text(), "two");
}

#[test]
fn release_that_ca72919_made_can_be_rolled_back_to() {
    let mut world = World::with(&[]);
    let mut tar = std::process::Command::new("tar");
    tar.args(["-I", "zstd --long", "--no-same-owner", "-xf"])
        .arg(pico_e2e::top().join("e2e/released/ca72919.tar.zst"));
    tar.current_dir(world.path("")).run().succeeded();
    world.forget();
    world.release("new", &["--name", "probe"]);
    assert_eq!(world.opened(), "new");
    world.run("rollback site probe --to 1 --key key").succeeded();
    world.run("apps update LINK").succeeded();
    world.open(&world.link, &["put", "/data/note", "kept"]).run().succeeded();
    assert_eq!(world.open(&world.link, &["get", "/data/note"]).run().text(), "kept");
}
