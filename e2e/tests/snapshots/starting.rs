//! Launches that begin where the app's start-up ended.

use crate::Site;
use pico_e2e::process::Run;
use std::fs;

#[test]
fn later_launches_begin_at_the_mark_and_share_nothing_after_it() {
    let site = Site::with("sleeper", &[("early", b"")]);
    let first = site.visit("home", "token\nresumes").text();
    let token = first.strip_suffix("\n0").unwrap();
    let [mut one, mut two] = [site.start("home"), site.start("home")];
    assert_eq!(
        ["token", "resumes", "set mine", "write /data/note kept"].map(|line| one.ask(line)),
        [token, "1", "done", "done"]
    );
    assert_eq!(["token", "get"].map(|line| two.ask(line)), [token, ""]);
    assert_ne!(one.ask("random"), two.ask("random"));
    let shared = |pid: &i32| {
        let maps = fs::read_to_string(format!("/proc/{pid}/maps")).unwrap();
        let views = maps.lines().filter(|line| line.contains("memfd:snapshot") && line.contains(" rw-p "));
        views.map(|line| line.split_whitespace().nth(4).unwrap().to_owned()).min()
    };
    let files: Vec<_> = site.containers().iter().map(shared).collect();
    assert!(files.len() == 2 && files[0].is_some() && files[0] == files[1], "{files:?}");
}

#[test]
fn a_new_release_or_a_damaged_snapshot_starts_from_the_beginning_with_no_fuss() {
    let site = Site::with("sleeper", &[("early", b"")]);
    let resumes = || {
        let ran = site.visit("home", "resumes");
        assert_eq!(ran.stderr, "");
        ran.text()
    };
    assert_eq!([resumes(), resumes()], ["0", "1"]);
    site.publish("app", "sleeper", &[("early", b"again")]);
    site.picodesk(["apps", "update", &site.link]).run().succeeded();
    assert_eq!([resumes(), resumes()], ["0", "1"]);
    for folder in fs::read_dir(site.path("home/snapshots")).unwrap().map(|folder| folder.unwrap().path()) {
        if let Ok(bytes) = fs::read(folder.join("start")) {
            fs::write(folder.join("start"), &bytes[..bytes.len() / 2]).unwrap();
        }
    }
    assert_eq!([resumes(), resumes()], ["0", "1"]);
}

#[test]
fn what_start_up_has_read_is_never_stale() {
    let site = Site::with("sleeper", &[("early", b"data")]);
    assert_eq!(site.visit("home", "resumes").text(), "0");
    assert_eq!(site.visit("home", "resumes\nwrite /data/note changed").text(), "1\ndone");
    assert_eq!(
        ["get\nresumes"; 2].map(|lines| site.visit("home", lines).text()),
        ["changed\n0", "changed\n1"]
    );

    let link = site.publish("linked", "sleeper", &[("early", b"link")]);
    let open = |path: &str| {
        site.open(&link.replacen('#', &format!("/{path}#"), 1), &[]).feed(b"get\nresumes").text()
    };
    assert_eq!(["one", "one", "two"].map(open), ["one\n0", "one\n1", "two\n0"]);
}

#[test]
fn a_newer_snapshot_of_start_up_is_passed_over_and_left_alone() {
    let site = Site::with("sleeper", &[("early", b"")]);
    site.visit("home", "").succeeded();
    site.settle();
    let folders = fs::read_dir(site.path("home/snapshots")).unwrap();
    let path = folders.map(|folder| folder.unwrap().path().join("start")).find(|it| it.exists()).unwrap();
    let mut bytes = fs::read(&path).unwrap();
    bytes[8] = 2;
    fs::write(&path, &bytes).unwrap();
    assert_eq!(site.visit("home", "resumes").text(), "0");
    site.settle();
    assert!(fs::read(&path).unwrap() == bytes);
}
