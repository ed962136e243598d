//! Nothing is packed that the repository's key has not vouched for.

use crate::openpgp::Key;
use crate::repository::{Machine, SUITE, app, deb};
use pico_e2e::origin::Fate;
use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};

const RELEASE: &str = "mirror/dists/plain/InRelease";

/// Replaces text in one of the sandbox's files.
fn tamper(machine: &Machine, path: &str, old: &str, new: &str) {
    let mut bytes = machine.sandbox.read(path);
    let start = bytes.windows(old.len()).position(|found| found == old.as_bytes()).unwrap();
    bytes.splice(start..start + old.len(), new.bytes());
    machine.sandbox.write(path, bytes);
}

fn files_in(folder: &Path) -> BTreeMap<PathBuf, Vec<u8>> {
    let paths = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let contents = |path: PathBuf| match fs::read(&path) {
        Ok(bytes) => [(path, bytes)].into(),
        Err(_) => files_in(&path),
    };
    paths.flat_map(contents).collect()
}

#[test]
fn a_changed_release_is_refused() {
    let machine = Machine::with(&[app(&[])]);
    tamper(&machine, RELEASE, "Debian", "Mallet");
    machine.refuses("it has been changed since it was signed");
}

#[test]
fn an_unknown_key_is_refused() {
    let machine = Machine::with(&[app(&[])]);
    machine.sign(SUITE, "Codename: plain\n", &[&Key::new(2)]);
    machine.refuses("no trusted key has signed it");
}

#[test]
fn one_known_key_among_several_is_enough() {
    let machine = Machine::with(&[app(&[])]);
    machine.sign(SUITE, "Codename: plain\n", &[&Key::new(2), &machine.key]);
    assert_eq!(machine.pins(), ["app 1"]);
}

#[test]
fn a_projects_keyring_replaces_the_machines() {
    let machine = Machine::with(&[app(&[])]);
    machine.sandbox.write("app/other.gpg", Key::new(2).keyring());
    machine.project("packages = ['app']\nkeyring = 'other.gpg'");
    machine.refuses("no trusted key has signed it");
}

#[test]
fn text_before_the_signed_part_is_refused() {
    let machine = Machine::with(&[app(&[])]);
    tamper(&machine, RELEASE, "-----BEGIN", "Codename: plain\n\n-----BEGIN");
    machine.refuses("it is not a signed text");
}

#[test]
fn another_suites_release_is_refused() {
    let machine = Machine::with(&[app(&[])]);
    machine.sign(SUITE, "Codename: ancient\n", &[&machine.key]);
    machine.refuses("it is for the suite ancient");
}

#[test]
fn an_expired_release_is_refused_unless_apt_allows_it() {
    let machine = Machine::with(&[app(&[])]);
    machine.sign(SUITE, "Codename: plain\nValid-Until: Sat, 03 Oct 2020 08:00:00 UTC\n", &[&machine.key]);
    machine.refuses("it expired on Sat, 03 Oct 2020");
    machine.configure_apt("Acquire::Check-Valid-Until \"false\";");
    assert_eq!(machine.pins(), ["app 1"]);
}

#[test]
fn a_changed_index_is_refused() {
    let machine = Machine::with(&[app(&[])]);
    tamper(&machine, "mirror/dists/plain/main/binary-amd64/Packages", "Version: 1", "Version: 2");
    machine.refuses("Packages does not match its signed hash");
}

#[test]
fn a_changed_package_is_refused() {
    let machine = Machine::with(&[app(&[]).file("etc/motto", "honest")]);
    tamper(&machine, "mirror/pool/app_1.deb", "honest", "forged");
    machine.refuses("app_1.deb does not match its signed hash");
}

#[test]
fn an_endless_package_is_refused() {
    let machine = Machine::with(&[app(&[])]);
    machine.mirror.misbehave(|request, response| {
        if request.path.ends_with(".deb") {
            response.fate = Fate::Endless;
        }
    });
    machine.refuses("it is longer than the");
}

#[test]
fn a_cut_download_leaves_the_site_as_it_was() {
    let machine = Machine::with(&[app(&[]), deb("extra", "1", &[])]);
    machine.pack();
    let site = files_in(&machine.sandbox.path("site"));
    let lock = machine.sandbox.read("app/pico.lock");
    machine.project("packages = ['app', 'extra']");
    machine.mirror.misbehave(|request, response| {
        if request.path.ends_with(".deb") {
            response.fate = Fate::Cut(100);
        }
    });
    machine.try_pack("app").refused("extra_1.deb: the download was cut");
    assert!(files_in(&machine.sandbox.path("site")) == site);
    assert_eq!(machine.sandbox.read("app/pico.lock"), lock);
    machine.mirror.behave();
    assert!(machine.pack().has("usr/share/doc/extra/copyright"));
}

#[test]
fn a_download_that_is_cut_once_is_tried_again() {
    let machine = Machine::with(&[app(&[])]);
    let was_cut = AtomicBool::new(false);
    machine.mirror.misbehave(move |request, response| {
        if request.path.ends_with(".deb") && !was_cut.swap(true, Ordering::Relaxed) {
            response.fate = Fate::Cut(100);
        }
    });
    assert_eq!(machine.pack().text("usr/bin/app"), "app");
}

#[test]
fn a_damaged_cache_is_never_packed() {
    let machine = Machine::with(&[app(&[]).file("etc/motto", "honest")]);
    machine.pack();
    let cached = files_in(&machine.sandbox.path("home/cache/packages"));
    let data = cached.keys().find(|path| path.extension().unwrap() == "pico-data").unwrap();
    tamper(&machine, data.to_str().unwrap(), "honest", "rotten");
    assert_eq!(machine.pack().text("etc/motto"), "honest");
}
