//! `pack --channel`, `apps channel` and `promote`

use crate::World;
use pico_abi::boot::BootBlock;
use pico_e2e::process::Run;
use pico_e2e::sandbox::HOST;

const BETA: [&str; 2] = ["--channel", "beta"];

/// Release 1 is on `stable`, and release 2 on `beta`.
fn with_beta() -> World {
    let mut world = World::with(&["one"]);
    world.release("two", &BETA);
    world
}

#[test]
fn channels_release_reaches_only_those_who_follow_it() {
    let world = with_beta();
    assert_eq!(world.run("--json apps channel LINK").json()["channel"], "stable");
    assert_eq!(world.updated(), "one");
    world.run("apps channel LINK Beta").succeeded();
    assert_eq!(world.opened(), "two");
}

#[test]
fn origin_can_not_move_a_user_to_a_channel() {
    let world = with_beta();
    world.opened();
    world.copy("site/app.beta.boot", "site/app.boot");
    world.run("apps update LINK").refused("made for the channel \"beta\"");
    assert_eq!(world.opened(), "one");
}

#[test]
fn origin_can_not_move_a_user_off_a_channel() {
    let mut world = with_beta();
    world.run("apps channel LINK beta").succeeded();
    world.release("three", &[]);
    world.copy("site/app.boot", "site/app.beta.boot");
    world.run("apps update LINK").refused("made for the channel \"stable\"");
}

/// ca72919 starts a boot block only if one of these words is the link's host.
#[test]
fn only_stable_names_its_host_as_older_clients_expect() {
    let world = with_beta();
    world.run("withdraw site app 2 --key key").succeeded();
    let names_host =
        |path: &str| BootBlock::parse(&world.read(path)).unwrap().0.hosts.split(' ').any(|word| word == HOST);
    assert!(names_host("site/app.boot"));
    assert!(!names_host("site/app.beta.boot"));
}

#[test]
fn user_can_go_back_to_stable() {
    let world = with_beta();
    world.run("apps channel LINK beta").succeeded();
    assert!(world.run("apps channel LINK stable").stderr.contains("goes back from release 2 to 1"));
    assert_eq!(world.opened(), "one");
}

#[test]
fn origin_can_not_replay_to_a_user_who_comes_back_to_a_channel() {
    let mut world = World::with(&["one", "two"]);
    world.opened();
    // That launch's background work would bring back release 2, if it ended after the return to `stable`.
    world.settle();
    world.release("three", &BETA);
    world.run("apps channel LINK beta").succeeded();
    world.copy("site/releases/app.1.boot", "site/app.boot");
    assert!(world.run("apps channel LINK stable").stderr.contains("older than release 2"));
    assert_eq!(world.opened(), "three");
}

#[test]
fn channels_share_the_apps_data() {
    let mut world = World::with(&[]);
    world.source("app", &[]);
    world.pack_as_it_is(&[]);
    world.pack_as_it_is(&BETA);
    world.open(&world.link, &["save", "/data/note", "kept"]).run().succeeded();
    world.run("apps channel LINK beta").succeeded();
    assert_eq!(world.run("--json apps list").json()[0]["release"], 2);
    assert_eq!(world.open(&world.link, &["read", "/data/note"]).run().text(), "kept");
}

#[test]
fn promoted_release_keeps_its_number() {
    let world = with_beta();
    world.opened();
    world.run("promote site app 2 --key key").succeeded();
    assert_eq!(world.listed("site"), ["2 two stable", "1 one stable"]);
    assert_eq!(world.updated(), "two");
}

#[test]
fn promoted_release_that_stable_has_passed_gets_a_new_number() {
    let mut world = with_beta();
    world.release("three", &[]);
    world.opened();
    assert_eq!(world.run("--json promote site app 2 --key key").json()["release"], 4);
    assert_eq!(world.updated(), "two");
}

#[test]
fn busy_channel_does_not_push_out_stables_releases() {
    let mut world = World::with(&["one", "two"]);
    for version in ["three", "four", "five"] {
        world.release(version, &["--channel", "beta", "--keep", "2"]);
    }
    assert_eq!(world.listed("site"), ["5 five beta", "4 four beta", "2 two stable", "1 one stable"]);
    assert_eq!(world.opened(), "two");
}

#[test]
fn channel_name_can_not_be_a_path() {
    let world = with_beta();
    for words in ["apps channel LINK ../x", "pack app --key key --out site --channel a.b"] {
        let ran = world.run(words);
        assert!(ran.status != 0 && ran.stderr.contains("is not a channel's name"), "{}", ran.stderr);
    }
}

#[test]
fn removing_an_app_forgets_its_channel() {
    let world = with_beta();
    world.run("apps channel LINK beta").succeeded();
    world.opened();
    world.run("--yes apps remove LINK").succeeded();
    assert_eq!(world.opened(), "one");
}
