//! An origin that stalls the download of a release until the user has moved past it.

use crate::World;
use pico_e2e::process::{Run, eventually};
use std::process::Command;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

#[derive(Default)]
struct Stall {
    has_begun: AtomicBool,
    may_end: AtomicBool,
}

/// The user has release 1. The background download of release 2 stands still until `meanwhile` has returned.
fn stall_an_update(meanwhile: impl FnOnce(&mut World)) -> World {
    let mut world = World::with(&["one"]);
    world.opened();
    world.settle();
    world.release("stalled", &[]);

    let stall = Arc::new(Stall::default());
    let origins_stall = stall.clone();
    world.origin.misbehave(move |request, _| {
        if request.path.contains("packs/") && !origins_stall.has_begun.swap(true, Ordering::SeqCst) {
            eventually("the stall's end", || origins_stall.may_end.load(Ordering::SeqCst).then_some(()));
        }
    });
    assert_eq!(world.opened(), "one");
    eventually("the download", || stall.has_begun.load(Ordering::SeqCst).then_some(()));

    meanwhile(&mut world);
    stall.may_end.store(true, Ordering::SeqCst);
    world.settle();
    world
}

#[test]
fn a_stalled_release_is_used_if_nothing_has_passed_it() {
    assert_eq!(stall_an_update(|_| {}).opened(), "stalled");
}

#[test]
fn origin_can_not_replay_on_a_channel_that_the_user_comes_back_to() {
    let world = stall_an_update(|world| {
        world.release("three", &[]);
        world.run("apps update LINK").succeeded();
        world.release("four", &["--channel", "beta"]);
        world.run("apps channel LINK beta").succeeded();
        world.copy("site/releases/app.2.boot", "site/app.boot");
        assert!(world.run("apps channel LINK stable").stderr.contains("older than release 3"));
    });
    assert_eq!(world.opened(), "four");
}

#[test]
fn origin_can_not_bring_back_a_retired_key() {
    let world = stall_an_update(|world| {
        world.run("keygen next --replaces key").succeeded();
        world.edit("successor");
        // In a new site this is release 1, so its number doesn't keep the stalled one out.
        world.run("pack app --fast --key next --host demo.test --origin ORIGIN --out fresh").succeeded();
        Command::new("cp").args(["-rT", "fresh", "site"]).current_dir(world.path("")).run().succeeded();
        world.run("apps update LINK").succeeded();
    });
    assert_eq!(world.opened(), "successor");
}
