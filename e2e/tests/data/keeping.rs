//! What an app finds in `/data`.

use crate::Site;
use pico_e2e::process::{Run, eventually, kill};
use pico_e2e::{app, checksum};

#[path = "../../apps/src/shuffle.rs"]
mod shuffle;

#[test]
fn data_outlasts_the_app_and_its_release_and_is_no_other_apps_to_see() {
    let site = Site::new();
    assert_eq!(site.probe("list /").text(), "app data tmp");
    assert!(site.helpers("__storage").is_empty() && !site.path("home/storage").exists());
    site.probe("mkdir /data/secret-folder").succeeded();
    site.probe("write /data/secret-folder/secret-name secret-words").succeeded();
    site.source("app", &[("new", b"release")]);
    site.pack("app", &site.origin.url, &[]);
    site.apps("update", &[]).succeeded();
    assert_eq!(site.probe("read /app/new").text(), "release");
    assert_eq!(site.probe("read /data/secret-folder/secret-name").text(), "secret-words");
    site.source("other", &[("own", b"a file that the first app lacks")]);
    assert_eq!(site.open(&site.pack("other", &site.origin.url, &[]), &["list", "/data"]).run().text(), "");
    assert_eq!(site.shell("grep -rl secret home || true"), "");

    let listed = site.picodesk(["apps", "list", "--json"]).run().json();
    assert!(listed[0]["data_size"].as_u64().unwrap() > 0 && listed[1]["data_size"] == 0, "{listed}");
    // The last launch's background work would fetch again what is pruned.
    site.settle();
    site.picodesk(["cache", "prune"]).run().succeeded();
    let listed = site.picodesk(["apps", "list", "--json"]).run().json();
    assert!(
        listed[0]["offline"] == true && listed[1]["offline"] == false,
        "only an app with data is spared: {listed}"
    );

    site.apps("remove", &[]).refused("--yes");
    site.apps("remove", &["--yes"]).succeeded();
    assert_eq!(site.probe("list /data").text(), "");
}

#[test]
fn random_operations_agree_on_data_tmp_a_shared_folder_and_the_host() {
    let site = Site::new();
    site.write("shared/.keep", "");
    let script =
        |folder: &str| (0..12).map(|seed| format!("shuffle {folder}/{seed} {seed}\n")).collect::<String>();
    let host: String = (0..12)
        .map(|seed| shuffle::shuffle(&site.path(&format!("host {seed}")), seed).unwrap() + "\n")
        .collect();
    assert!(host.matches("Ok(").count() > 1500 && host.matches("Err(").count() > 1500);
    let mut shared = site.picodesk(["run", "--dir", "shared::/shared"]);
    shared.arg(app("probe")).args(["--", "script"]);
    let link = || site.open(&site.link, &["script"]);
    for (folder, mut command) in [("/data", link()), ("/tmp", link()), ("/shared", shared)] {
        let ours = command.feed(script(folder).as_bytes()).text();
        let difference = ours.lines().zip(host.lines()).find(|(ours, theirs)| ours != theirs);
        assert!(ours == host.trim_end(), "{folder} and the host differ: {difference:?}");
    }
}

#[test]
fn a_file_may_be_large_or_sparse_and_its_space_comes_back() {
    let site = Site::new();
    let sum = site.probe("fill /data/large 80").text();
    site.probe(&format!("poke /data/sparse {} {}", 9u64 << 40, "x".repeat(4096))).succeeded();
    assert_eq!(site.probe("scan /data/large").text(), sum);
    assert_eq!(
        site.probe(&format!("page /data/sparse {}", 9u64 << 40)).text(),
        checksum(0, &[b'x'; 4096]).to_string()
    );
    assert_eq!(site.probe(&format!("page /data/sparse {}", 5u64 << 30)).text(), "0");
    // Small synced writes are kept in the index, not in the heap.
    site.probe("nibble /data/nibbled 2560").succeeded();
    site.probe("fill /data/last 1").succeeded();
    assert!((90..106).contains(&site.disk_use()), "{}", site.disk_use());
    site.probe("remove /data/large").succeeded();
    site.probe("remove /data/nibbled").succeeded();
    assert!(site.disk_use() < 12, "{}", site.disk_use());
}

#[test]
fn a_second_instance_finds_data_busy_until_the_first_ends() {
    let site = Site::new();
    let [mut first, mut second] = [(); 2].map(|()| site.open(&site.link, &["script"]).start());
    assert_eq!(first.ask("write /data/note first"), "done");
    assert!(second.ask("read /data/note").contains("busy"));
    second.expect_error("/data is busy");
    site.apps("import", &["."]).refused("is running");
    // An export has the app stand still for a moment.
    site.apps("export", &["out"]).succeeded();
    assert_eq!(site.read("out/note"), b"first");
    assert_eq!(first.ask("read /data/note"), "first");
    first.finish();
    assert_eq!(second.ask("read /data/note"), "first");
}

#[test]
fn unsynced_changes_are_committed_by_a_timer_and_when_the_app_traps_or_is_closed() {
    let site = Site::new();
    site.probe("save /data/note none").succeeded();
    let anchor = || site.shell("cksum home/anchors/*");
    for (command, text) in [("write", "waiting"), ("write-and-spin", "spinning")] {
        let (before, mut app) = (anchor(), site.open(&site.link, &["script"]).start());
        assert_eq!(app.ask(&format!("{command} /data/note {text}")), "done");
        eventually("a commit", || (anchor() != before).then_some(()));
        site.containers().into_iter().for_each(kill);
        app.finish();
        assert_eq!(site.probe("read /data/note").text(), text);
    }
    site.open(&site.link, &["script"])
        .feed(b"write /data/note trapped\nout-of-bounds\n")
        .failed(134, "trapped");
    assert_eq!(site.probe("read /data/note").text(), "trapped");

    let mut app = site.open(&site.link, &["script"]).start();
    assert_eq!(app.ask("write /data/note closed"), "done");
    site.picodesk(["close", &site.link]).run().succeeded();
    assert_eq!((app.finish(), site.probe("read /data/note").text()), (Some(143), "closed".into()));

    let mut app = site.open(&site.link, &["script"]).start();
    assert_eq!(app.ask("write /data/note interrupted"), "done");
    drop(app);
    assert_eq!(site.probe("read /data/note").text(), "interrupted");
}

#[test]
fn an_app_that_uses_data_can_have_its_start_up_recorded() {
    let site = Site::new();
    let mut pack = site.picodesk(["pack", "app", "--key", "key", "--host", "demo.test", "--out", "site"]);
    let packed = pack.args(["--record-startup", "--", "save", "/data/note", "recorded"]).run();
    assert!(packed.status == 0 && !packed.stderr.contains("exited with status"), "{}", packed.stderr);
    assert_eq!(site.probe("list /data").text(), "");
}
