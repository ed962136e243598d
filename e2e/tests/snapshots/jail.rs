//! The helpers that run zstd, when they are confined, idle, killed or stopped.

use crate::{Site, does};
use pico_e2e::process::{self, Run, Running, eventually};
use rustix::process::Signal;

/// The profile `home` has a capsule's snapshot to resume.
fn loaded() -> Site {
    let site = Site::new();
    let mut app = site.start("maker");
    does(&mut app, &["set unsaved", "noise 3"]);
    site.save("maker", &["capsule"]);
    site.load("home", &["capsule"]).succeeded();
    site.settle();
    site
}

/// The helpers that have a snapshot's file open.
fn working_helpers(site: &Site) -> Vec<i32> {
    let has_file = |pid: &i32| process::open_files(*pid).iter().any(|path| path.starts_with(site.path("")));
    site.helpers("__snapshots").into_iter().filter(has_file).collect()
}

/// An app that runs, and the helper that is kept ready since a snapshot of it was taken.
fn with_spare_helper() -> (Site, Running, i32) {
    let site = Site::new();
    let mut app = site.start("home");
    does(&mut app, &["set unsaved"]);
    site.save("home", &["first"]);
    let is_jailed = |pid: &i32| {
        process::status(*pid, "Seccomp_filters") > process::status(site.core().unwrap(), "Seccomp_filters")
    };
    let spare = eventually("a jailed helper", || site.helpers("__snapshots").into_iter().find(is_jailed));
    (site, app, spare)
}

#[test]
fn a_helper_with_no_job_holds_no_file_of_the_profile() {
    let (site, _app, spare) = with_spare_helper();
    assert!(!process::open_files(spare).is_empty());
    assert_eq!(working_helpers(&site), [0; 0]);
}

#[test]
fn an_idle_app_that_was_resumed_keeps_no_helper() {
    let site = loaded();
    let mut app = site.start("home");
    assert_eq!(app.ask("resumes"), "1");
    eventually("the helper to end", || working_helpers(&site).is_empty().then_some(()));
    // Saving touches all the memory that the app has yet to fetch, so another helper must unpack that.
    site.save("home", &["again"]);
    site.load("third", &["again"]).succeeded();
    assert_eq!(site.visit("third", "get").text(), "unsaved");
}

#[test]
fn a_helper_that_dies_is_replaced() {
    let (site, _app, spare) = with_spare_helper();
    process::kill(spare);
    eventually("the helper to die", || (!process::is_alive(spare)).then_some(()));
    let saved = site.on("home", &["--json", "capsule", "save", &site.link, "second"]).run();
    assert_eq!(saved.json()["live"], true);
}

#[test]
fn an_app_outlasts_a_helper_that_hangs() {
    let (site, mut app, spare) = with_spare_helper();
    process::signal(spare, Signal::STOP).unwrap();
    let saved = site.on("home", &["capsule", "save", &site.link, "second"]).run();
    assert!(saved.stderr.contains("the snapshot helper does not answer"), "{}", saved.stderr);
    assert!(!process::is_alive(spare));
    assert_eq!(app.ask("get"), "unsaved");
}

#[test]
fn a_command_runs_zstd_only_in_a_jail() {
    let (site, mut app, spare) = with_spare_helper();
    // The command waits for its snapshot meanwhile.
    process::signal(spare, Signal::STOP).unwrap();
    let mut save = site.on("home", &["capsule", "save", &site.link, "second"]).start();
    let command = save.child.id().cast_signed();
    let is_jailed_zstd = |pid: &i32| {
        process::has_word(*pid, "cmdline", "__zstd")
            && process::status(*pid, "Seccomp_filters") > process::status(command, "Seccomp_filters")
    };
    process::kill(eventually("the helper", || process::children(command).into_iter().find(is_jailed_zstd)));
    process::signal(spare, Signal::CONT).unwrap();
    save.expect_error("the zstd helper has failed");
    assert_eq!(save.finish(), Some(125));
    assert!(!site.path("second").exists());
    assert_eq!(app.ask("get"), "unsaved");
}
