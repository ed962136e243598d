//! `capsule load` is all or nothing.

use crate::Site;
use pico_e2e::process::Run;
use pico_e2e::sandbox::is_walled_in;

/// Saves a capsule with 12 MiB of data, and then starts the profile afresh, with another host key.
fn with_a_large_capsule() -> Site {
    let site = Site::new();
    site.probe("fill /data/large 12").succeeded();
    site.unattended(&["capsule", "save", &site.link, "capsule"]).run().succeeded();
    site.forget();
    site
}

#[test]
fn a_load_that_does_not_fit_keeps_the_old_data() {
    if !is_walled_in() {
        return;
    }
    let site = with_a_large_capsule();
    let _disk = site.mount("home/storage", 12);
    let sum = site.probe("fill /data/old 2").text();
    let ran = site.unattended(&["capsule", "load", "capsule"]).run();
    assert_eq!(site.probe("scan /data/old").text(), sum);
    ran.refused("home/storage has room for");
    ran.refused("Nothing was changed");
}

#[test]
fn a_load_that_is_killed_halfway_leaves_the_profile_as_it_was() {
    let site = with_a_large_capsule();
    let sum = site.probe("fill /data/old 2").text();
    let files = || site.shell("cd home; find . -type f ! -path './cache/*' ! -name 'log*' | sort");
    site.settle();
    let files_before = files();
    let size_before = site.disk_use();
    // Each of these calls passes 1 MiB to the store.
    site.kill_at("pwrite64", 8, &site.unattended(&["capsule", "load", "capsule"]));
    assert_eq!(site.probe("scan /data/old").text(), sum);
    site.settle();
    assert_eq!(files(), files_before);
    assert!(site.disk_use() <= size_before + 1, "{} MiB, from {size_before}", site.disk_use());
}

#[test]
fn a_load_finishes_though_the_store_is_killed_at_any_flush() {
    let site = Site::new();
    site.probe("save /data/note new").succeeded();
    site.unattended(&["capsule", "save", &site.link, "capsule"]).run().succeeded();
    let log = site.path("home/storage/index.sqlite-wal");
    // The store flushes its log as it opens, and then for the erasure and for the handover.
    for nth in [2, 3] {
        site.probe("save /data/note old").succeeded();
        let injection = format!("inject=fdatasync:signal=KILL:when={nth}");
        let options = ["-f", "-P", log.to_str().unwrap(), "-e", "trace=fdatasync", "-e", &injection];
        site.strace(&options, &site.unattended(&["capsule", "load", "capsule"])).run().succeeded();
        assert!(site.trace().contains("fdatasync") && site.trace().contains("= ?"), "{}", site.trace());
        assert_eq!(site.probe("read /data/note").text(), "new");
    }
}

#[test]
fn a_helper_that_is_killed_at_any_step_of_a_load_leaves_one_whole_state() {
    let site = Site::new();
    let link = site.pack(pico_e2e::app("sleeper"), &site.origin.url, &[]);
    let state = || site.open(&link, &[]).feed(b"get\nread /data/note\nkeys\n").text();
    let mut app = site.open(&link, &[]).start();
    assert_eq!(app.ask("set unsaved"), "done");
    assert_eq!(app.ask("write /data/note new"), "done");
    let new = format!("unsaved\nnew\n{}", app.ask("keys"));
    site.unattended(&["capsule", "save", &link, "capsule"]).run().succeeded();
    app.finish();
    site.forget();
    site.open(&link, &[]).feed(b"write /data/note old\n").succeeded();
    let old = state();
    site.settle();
    site.shell("cp -a home before");

    let mut outcomes = Vec::new();
    for nth in 1..=5 {
        site.forget();
        site.shell("cp -a before home");
        let injection = format!("inject=rename:signal=KILL:when={nth}");
        let load = site.unattended(&["capsule", "load", "capsule"]);
        let ran = site.strace(&["-f", "-e", "trace=rename", "-e", &injection], &load).run();
        outcomes.push(state());
        ran.refused("the helper that changes apps has stopped");
    }
    assert_eq!(outcomes.iter().collect::<Vec<_>>(), [&old, &new, &new, &new, &new]);
}

#[test]
fn a_load_that_is_cut_off_leaves_the_app_running() {
    let site = with_a_large_capsule();
    let mut app = site.open(&site.link, &["script"]).start();
    assert_eq!(app.ask("save /data/note old"), "done");
    let load = site.unattended(&["capsule", "load", "capsule"]);
    site.kill_at("pwrite64", 8, &load);
    assert_eq!(app.ask("read /data/note"), "old");
}
