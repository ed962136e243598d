//! A full quota, and a full disk.

use crate::Site;
use pico_e2e::process::{Run, Running};
use pico_e2e::sandbox::is_walled_in;

const NO_SPACE: &str = "No space left on device";

/// The app has `kept`, and has been refused part of `big`.
fn loses_nothing_and_can_delete(site: &Site, mut app: Running, kept: &str) {
    assert!(app.ask("fill /data/more 8").contains(NO_SPACE));
    assert_eq!(app.ask("scan /data/kept"), kept);
    let size = app.ask("size /data/big");
    assert_eq!(app.finish(), Some(0));
    site.settle();
    assert_eq!([site.probe("scan /data/kept").text(), site.probe("size /data/big").text()], [kept, &size]);
    site.probe("remove /data/big").succeeded();
    let sum = site.probe("fill /data/more 8").text();
    assert_eq!(site.probe("scan /data/more").text(), sum);
}

#[test]
fn a_full_quota_gives_enospc_and_binds_only_that_app() {
    let site = Site::new();
    site.configure(pico_e2e::dns::refusing(), "[storage]\nquota = '24 MiB'");
    let mut app = site.open(&site.link, &["script"]).start();
    let kept = app.ask("fill /data/kept 4");
    assert!(app.ask("fill /data/big 100").contains(NO_SPACE));
    assert_eq!(app.ask("size /data/big"), (19 << 20).to_string());
    site.open(&site.publish("other"), &["fill", "/data/own", "20"]).run().succeeded();
    loses_nothing_and_can_delete(&site, app, &kept);
}

#[test]
fn a_full_disk_gives_enospc_even_if_another_program_fills_it() {
    if !is_walled_in() {
        return;
    }
    let site = Site::new();
    site.shell("mkdir -p home/storage; mount -t tmpfs -o size=64m disk home/storage");
    let fill_up = || site.shell("cat /dev/zero >> home/storage/filler 2>/dev/null || true");
    fill_up();
    site.probe("save /data/first none").failed(1, "StorageFull");
    site.shell("rm home/storage/filler");

    let mut app = site.open(&site.link, &["script"]).start();
    let kept = app.ask("fill /data/kept 4");
    assert!(app.ask("fill /data/big 100").contains(NO_SPACE));
    assert_eq!(app.ask("remove /data/big"), "done");
    app.ask("fill /data/big 30").parse::<u64>().unwrap();
    fill_up();
    loses_nothing_and_can_delete(&site, app, &kept);
    site.settle();
    site.shell("umount home/storage");
}
