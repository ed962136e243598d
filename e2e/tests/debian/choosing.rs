//! Which packages an image gets, and from which of the machine's sources.

use crate::repository::{Machine, SUITE, app, deb};
use pico_e2e::origin::read_head;
use std::io::{BufReader, Write};
use std::net::TcpListener;

#[test]
fn each_kind_of_dependency_is_followed() {
    let machine = Machine::with(&[
        app(&["Depends: missing | second:any, virtual (>= 2)", "Pre-Depends: early", "Recommends: unused"]),
        deb("second", "1", &["Depends: app"]),
        deb("early", "1", &[]),
        deb("a-bare-provider", "9", &["Provides: virtual"]),
        deb("an-old-provider", "9", &["Provides: virtual (= 1)"]),
        deb("provider", "1", &["Provides: virtual (= 2)"]),
        deb("unused", "1", &[]),
    ]);
    assert_eq!(machine.pins(), ["app 1", "early 1", "provider 1", "second 1"]);
}

#[test]
fn the_newest_version_that_fits_is_taken() {
    let versions = ["1.9", "1.10~rc1", "1.10", "1:0.1"].map(|version| deb("library", version, &[]));
    let machine = Machine::with(&[&versions[..], &[app(&["Depends: library (<< 2)"])]].concat());
    assert_eq!(machine.pins(), ["app 1", "library 1.10"]);
}

#[test]
fn an_alternative_that_is_needed_anyway_is_enough() {
    let machine = Machine::with(&[
        app(&["Depends: first | second, second"]),
        deb("first", "1", &[]),
        deb("second", "1", &[]),
    ]);
    assert_eq!(machine.pins(), ["app 1", "second 1"]);
}

/// Trying every mix of the 30 packages' versions, which have no part in the dead end, would never finish.
#[test]
fn a_dead_end_undoes_the_choice_that_caused_it() {
    let names: Vec<String> = (0..30).map(|number| format!("filler{number}")).collect();
    let mut packages = vec![
        app(&[&format!("Depends: library, {}, plugin", names.join(", "))]),
        deb("library", "2", &[]),
        deb("library", "1", &[]),
        deb("plugin", "1", &["Depends: library (= 1)"]),
    ];
    packages.extend(names.iter().flat_map(|name| [deb(name, "1", &[]), deb(name, "2", &[])]));
    let pins = Machine::with(&packages).pins();
    assert!(pins.contains(&"library 1".into()) && pins.contains(&"filler7 2".into()), "{pins:?}");
}

#[test]
fn packages_in_conflict_are_kept_apart() {
    let machine = Machine::with(&[
        app(&["Depends: first | second | third", "Breaks: first (<< 2)"]),
        deb("first", "1", &[]),
        deb("second", "1", &["Conflicts: app"]),
        deb("third", "1", &[]),
    ]);
    assert_eq!(machine.pins(), ["app 1", "third 1"]);
}

#[test]
fn a_shell_is_added_but_not_the_installer() {
    let machine = Machine::with(&[
        app(&["Depends: dpkg, unwanted", "Recommends: ca-certificates"]),
        deb("dash", "1", &["Essential: yes"]),
        deb("dpkg", "1", &["Essential: yes"]),
        deb("ca-certificates", "1", &[]),
        deb("unwanted", "1", &[]),
    ]);
    machine.project("packages = ['app']\nwithout = ['unwanted']");
    assert_eq!(machine.pins(), ["app 1", "ca-certificates 1", "dash 1"]);
    machine.project("packages = ['app', 'dpkg']");
    assert_eq!(machine.pins(), ["app 1", "ca-certificates 1", "dash 1", "dpkg 1", "unwanted 1"]);
}

#[test]
fn a_missing_package_is_named() {
    Machine::with(&[deb("other", "1", &[])]).refuses("plain has no package named app");
}

#[test]
fn a_missing_dependency_is_named() {
    let machine = Machine::with(&[app(&["Depends: library (>= 2)"]), deb("library", "1", &[])]);
    machine.refuses("app 1 needs library (>= 2), which the suite doesn't have");
}

#[test]
fn security_updates_are_used_but_not_other_firms_repositories() {
    let machine = Machine::with(&[app(&["Depends: library"]), deb("library", "1", &[])]);
    machine.offer("plain-security", &[deb("library", "2", &[])]);
    machine.offer("plain-backports", &[deb("library", "3", &[])]);
    machine.offer("vendor", &[deb("library", "4", &[])]);
    let key: String = machine
        .key
        .armoured_keyring()
        .lines()
        .map(|line| format!(" {}\n", if line.is_empty() { "." } else { line }))
        .collect();
    let entry = |suites: &str| {
        format!(
            "Types: deb deb-src\r\nURIs: {}\r\nSuites: {suites}\nComponents: main\nSigned-By:\n{key}",
            machine.mirror.url
        )
    };
    let sources =
        [entry("plain-security plain-backports"), entry("vendor"), entry("plain-updates") + "Enabled: no\n"];
    machine.sandbox.write("apt/sources.list.d/more.sources", sources.join("\n"));
    assert_eq!(machine.pins(), ["app 1", "library 2"]);
}

#[test]
fn another_suite_is_looked_for_on_the_same_mirror() {
    let machine = Machine::with(&[app(&[])]);
    machine
        .sandbox
        .write("apt/sources.list.d/updates.list", format!("deb {} plain-updates main", machine.mirror.url));
    machine.offer("next", &[deb("app", "2", &[])]);
    machine.project("packages = ['app']\nsuite = 'next'");
    assert_eq!(machine.pins(), ["app 2"]);
}

#[test]
fn a_project_can_name_all_of_its_sources() {
    let machine = Machine::with(&[app(&[])]);
    std::fs::remove_dir_all(machine.sandbox.path("apt")).unwrap();
    machine.refuses("this machine has no apt sources");
    machine.sandbox.write("app/archive.gpg", machine.key.keyring());
    let mirror = machine.sandbox.path("mirror");
    let mirror = mirror.display();
    machine.project(&format!(
        "packages = ['app']\nsuite = '{SUITE}'\nmirror = 'file://{mirror}'\nkeyring = 'archive.gpg'"
    ));
    assert_eq!(machine.pins(), ["app 1"]);
}

#[test]
fn apts_proxy_is_used() {
    let machine = Machine::with(&[app(&[])]);
    let proxy = TcpListener::bind("127.0.0.1:0").unwrap();
    machine.configure_apt(&format!("Acquire::http::Proxy \"http://{}\";", proxy.local_addr().unwrap()));
    let port = machine.mirror.port;
    machine.project(&format!("packages = ['app']\nmirror = 'http://me:secret@127.0.0.1:{port}/debian'"));
    let asked = std::thread::spawn(move || {
        let (mut stream, _) = proxy.accept().unwrap();
        let head = read_head(&mut BufReader::new(&stream)).unwrap();
        stream.write_all(b"HTTP/1.1 403 No\r\nContent-Length: 0\r\n\r\n").unwrap();
        head
    });
    let url = format!("http://127.0.0.1:{port}/debian/dists/plain/InRelease");
    machine.refuses(&format!("can't fetch {url}: the mirror answered with status 403"));
    assert!(asked.join().unwrap().starts_with(&format!("GET {url} ")));
}
