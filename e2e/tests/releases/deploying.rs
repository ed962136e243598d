//! Channels and withdrawals through `--previous` and `publish`, as CI uses them. `site` is the live one.

use crate::World;
use pico_e2e::process::Run;
use pico_e2e::sandbox::{HOST, isolation};
use pico_e2e::{built, top};
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::process::Command;

/// Runs a command on the empty folder `ci`, which then replaces the live site.
#[track_caller]
fn deploy(world: &World, words: &str) {
    world.run(&format!("{words} --key key --previous ORIGIN")).succeeded();
    fs::remove_dir_all(world.path("site")).unwrap();
    fs::rename(world.path("ci"), world.path("site")).unwrap();
}

fn copy_site(world: &World, to: &str) {
    Command::new("cp").args(["-r", "site", to]).current_dir(world.path("")).run().succeeded();
}

#[test]
fn every_command_follows_on_from_the_live_site() {
    let world = World::with(&["one"]);
    for (version, channel) in [("two", "beta"), ("three", "beta")] {
        world.edit(version);
        deploy(&world, &format!("pack app --fast --out ci --channel {channel}"));
    }
    assert!(world.page().contains("version one"));
    deploy(&world, "promote ci app 3");
    deploy(&world, "rollback ci app --to 1");
    deploy(&world, "withdraw ci app 3");
    world.edit("five");
    deploy(&world, "pack app --fast --out ci --channel beta");
    let expected = ["5 five beta", "4 one stable", "3 three stable!", "2 two beta", "1 one stable"];
    assert_eq!(world.listed("site"), expected);
    assert_eq!(world.opened(), "one");
}

#[test]
fn another_apps_channels_are_carried_over() {
    let mut world = World::with(&["one"]);
    world.release("two", &["--channel", "beta"]);
    world.release("other", &["--name", "other"]);
    deploy(&world, "pack app --fast --name other --out ci");
    assert_eq!(world.listed("site"), ["2 two beta", "1 one stable"]);
}

#[test]
fn publish_uploads_a_withdrawal() {
    let world = World::with(&["one", "two"]);
    world.run("publish site www").succeeded();
    world.run("withdraw site app 1 --key key").succeeded();
    world.run("publish site www").succeeded();
    assert_eq!(world.listed("www"), ["2 two stable", "1 one stable!"]);
}

#[test]
fn stale_site_can_not_undo_a_withdrawal() {
    let world = World::with(&["one", "two"]);
    copy_site(&world, "stale");
    world.run("withdraw site app 1 --key key").succeeded();
    world.run("pack app --fast --key key --out stale").succeeded();
    world.run("publish stale site").refused("release 1 is withdrawn");
}

#[test]
fn stale_site_can_not_reuse_a_channels_number() {
    let mut world = World::with(&["one"]);
    copy_site(&world, "stale");
    world.release("two", &["--channel", "beta"]);
    world.run("pack app --fast --key key --out stale").succeeded();
    world.run("publish stale site").refused("on the channel beta, which this site lacks");
}

#[test]
fn documented_recipe_leads_from_a_commit_to_a_link() {
    let mut world = World::with(&[]);
    let page = fs::read_to_string(top().join("docs/releases.md")).unwrap();
    let (_, section) = page.split_once("## From a commit to a link").unwrap();
    let recipe = section.split("```sh\n").nth(1).unwrap().split("```").next().unwrap();
    world.write("repository/release.sh", recipe);
    world.write("repository/pico.toml", format!("name = 'app'\nhost = '{HOST}'\n"));
    world.write("repository/Makefile", "app.wasm: source\n\tcp source app.wasm\n");
    let wrapper = "#!/bin/sh\nexec \"$REAL\" --config \"$CONFIG\" --isolation \"$ISOLATION\" \"$@\"\n";
    fs::set_permissions(world.write("bin/picodesk", wrapper), fs::Permissions::from_mode(0o755)).unwrap();

    // Each job has a new clone and a new profile, as on a CI service.
    let job = |version: &str, then: &str| {
        world.write("repository/source", crate::module(version, ""));
        let script = format!(
            "cd repository; git init -q; git add .; git -c user.name=ci -c user.email=ci@{HOST} commit -qm {version}; {then}
             git clone -q . ../job-{version}; cd ../job-{version}; PICODESK_HOME=$PWD.home sh release.sh"
        );
        let mut shell = Command::new("sh");
        shell.args(["-ec", &script]).current_dir(world.path("")).env_clear();
        shell.env("PATH", format!("{}:/usr/bin:/bin", world.path("bin").display()));
        shell.envs([("REAL", built("release/picodesk")), ("CONFIG", world.path("config.toml"))]);
        shell
            .env("ISOLATION", isolation())
            .env("ORIGIN", &world.origin.url)
            .env("DESTINATION", world.path("site"));
        shell.env("PICODESK_KEY", String::from_utf8(world.read("key")).unwrap());
        shell.run().text().lines().last().unwrap().to_owned()
    };
    let link = job("one", "git tag v1; export FIRST_RELEASE=1");
    job("two", "");
    world.link = link;
    assert_eq!(world.listed("site"), ["2 - beta", "1 - stable"]);
    assert_eq!(world.opened(), "one");
}
