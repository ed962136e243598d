//! `pico.lock`

use crate::repository::{Machine, SUITE, app, deb};
use pico_e2e::noise;
use pico_e2e::process::Run;
use std::fs;

#[test]
fn one_lock_gives_the_same_packs_on_another_machine() {
    let packages =
        [app(&["Depends: library"]), deb("library", "1", &[]).file("lib/one.so", noise(1, 90_000))];
    let first = Machine::with(&packages);
    let second = Machine::with(&packages);
    second.offer(SUITE, &[app(&["Depends: library"]), deb("library", "2", &[])]);
    for machine in [&first, &second] {
        machine.sandbox.write("app/pico.toml", "name = 'app'\nfiles = 'files'\n[linux]\npackages = ['app']");
        machine.sandbox.write("app/files/notes.txt", "ours");
    }
    let own_file = fs::File::open(second.sandbox.path("app/files/notes.txt")).unwrap();
    own_file.set_modified(std::time::UNIX_EPOCH).unwrap();
    let packed = first.pack();
    let lock = String::from_utf8(first.sandbox.read("app/pico.lock")).unwrap();
    assert!(!lock.contains("127.0.0.1"), "{lock}");
    second.sandbox.write("app/pico.lock", format!("\u{feff}{}", lock.replace('\n', "\r\n")));
    assert_eq!(second.pack().manifest.parts, packed.manifest.parts);
}

#[test]
fn a_second_pack_asks_the_mirror_nothing() {
    let machine = Machine::with(&[app(&[])]);
    machine.pack();
    machine.mirror.take_log();
    machine.pack();
    assert!(machine.mirror.take_log().is_empty());
}

#[test]
fn only_an_update_moves_to_newer_packages() {
    let machine = Machine::with(&[app(&[])]);
    machine.pins();
    machine.offer(SUITE, &[deb("app", "2", &[])]);
    assert_eq!(machine.pins(), ["app 1"]);
    machine.picodesk(&["lock", "app", "--update"]).run().succeeded();
    assert_eq!(machine.pins(), ["app 2"]);
}

#[test]
fn a_pin_that_has_left_the_mirror_is_explained() {
    let machine = Machine::with(&[app(&[])]);
    machine.pins();
    machine.sandbox.forget();
    fs::remove_file(machine.sandbox.path("mirror/pool/app_1.deb")).unwrap();
    machine.refuses("Run `picodesk lock --update`");
}

#[test]
fn a_bad_lock_is_refused_untouched() {
    let machine = Machine::with(&[app(&[])]);
    machine.pins();
    let lock = String::from_utf8(machine.sandbox.read("app/pico.lock")).unwrap();
    for (old, new, cause) in [
        ("format = 1", "format = 2", "needs a newer Picodesk"),
        ("sha256 = \"", "sha256 = \"../", "is not a SHA-256 hash"),
        ("file = \"", "file = \"../", "is not a path inside a mirror"),
        ("[[package]]", "<<<<<<< HEAD", "pico.lock is damaged"),
    ] {
        machine.sandbox.write("app/pico.lock", lock.replace(old, new));
        machine.refuses(cause);
    }
}

#[test]
fn listing_the_files_writes_no_lock() {
    let machine = Machine::with(&[app(&[])]);
    let listed = machine.picodesk(&["pack", "app", "--list"]).run().text();
    assert_eq!(listed, "         3  usr/bin/app\n         1  usr/share/doc/app/copyright");
    assert!(!machine.sandbox.path("app/pico.lock").exists());
}
