//! A store that lies, by way of its own files.

use crate::Site;
use pico_e2e::process::Run;
use rusqlite::Connection;

const BLOCKS: u64 = 1 << 44;

/// Both apps have the same files, under the same block numbers. The store is copied to `old`, then to `good`.
fn prepared() -> (Site, String, String) {
    let site = Site::new();
    let (other, mut sum) = (site.publish("other"), String::new());
    for (note, copy) in [("old", "old"), ("new", "good")] {
        for link in [&site.link, &other] {
            let script = format!("save /data/note {note}\nfill /data/large 2\n");
            sum = site.open(link, &["script"]).feed(script.as_bytes()).text().lines().last().unwrap().into();
        }
        site.settle();
        site.shell(&format!("cp -r home/storage {copy}"));
    }
    (site, other, sum)
}

fn tamper(site: &Site, sql: &str, script: &str) {
    site.settle();
    site.shell("rm -r home/storage; cp -r good home/storage");
    Connection::open(site.path("home/storage/index.sqlite")).unwrap().execute_batch(sql).unwrap();
    site.shell(&format!("cd home/storage; {script}"));
}

/// The store's file of large blocks, with a bit flipped in the first block of the first app.
fn blocks_with_one_bit_flipped(site: &Site) -> Vec<u8> {
    let index = Connection::open(site.path("home/storage/index.sqlite")).unwrap();
    let slot: u32 = index.query_row("SELECT slot FROM large ORDER BY key", [], |row| row.get(0)).unwrap();
    let mut blocks = std::fs::read(site.path("home/storage/blocks")).unwrap();
    blocks[slot as usize * 16384 + 99] ^= 1;
    blocks
}

#[test]
fn whatever_the_store_does_the_app_reads_nothing_wrong_the_user_is_told_and_nothing_is_overwritten() {
    let (site, other, sum) = prepared();
    let (first, second) = (format!("key < {}", 2 * BLOCKS), format!("key + {BLOCKS}"));
    let swap_within = format!(
        "UPDATE large SET slot = (SELECT slot FROM large next WHERE next.key = large.key + 1) WHERE key = (SELECT min(key) FROM large WHERE {first})"
    );
    let swap_between = format!(
        "UPDATE small SET bytes = (SELECT bytes FROM small other WHERE other.key = small.{second}) WHERE {first}"
    );
    let lies = [
        ("", "cp ../../flipped blocks", "damaged"),
        (&swap_within, "", "damaged"),
        (&swap_between, "", "damaged"),
        (&format!("UPDATE small SET bytes = x'000000' WHERE length(bytes) = 3 AND {first}"), "", "damaged"),
        ("DELETE FROM large WHERE key = (SELECT min(key) + 70 FROM large)", "", "damaged"),
        (&format!("UPDATE large SET slot = -slot WHERE {first}"), "", "damaged"),
        ("", "cp ../../old/* .", "rolled back"),
        ("DELETE FROM apps WHERE number = 1", "", "missing"),
        ("", "truncate -s 20000 blocks", "damaged"),
        ("", "rm -f ./*-wal; cp blocks index.sqlite", "can't be used"),
        ("PRAGMA user_version = 2", "", "format 2, which needs a newer Picodesk"),
    ];
    tamper(&site, "", "");
    site.write("flipped", blocks_with_one_bit_flipped(&site));
    let state = || {
        site.shell("cd home; cksum anchors/* storage/blocks storage/index.sqlite storage/journal; cat storage/*-wal 2>/dev/null | cksum")
    };
    for (index, (sql, script, cause)) in lies.into_iter().enumerate() {
        tamper(&site, sql, script);
        let before = state();
        let ran = site
            .open(&site.link, &["script"])
            .feed(b"read /data/note\nscan /data/large\nsave /data/note lost\n");
        assert_ne!(ran.status, 0, "lie {index} went unnoticed");
        ran.failed(125, cause);
        ran.failed(125, "demo.test/app was stopped");
        ran.failed(125, "picodesk apps recover demo.test/app");
        assert!(
            ran.stdout.is_empty() || ran.stdout == b"new\n",
            "lie {index}: {}",
            String::from_utf8_lossy(&ran.stdout)
        );
        assert_eq!(state(), before, "lie {index}");
        if index < 6 {
            assert_eq!(
                site.open(&other, &["scan", "/data/large"]).run().text(),
                sum,
                "the other app is unharmed"
            );
        }
    }
    site.settle();
    site.shell("rm -r home/storage");
    site.probe("list /data").refused("damaged or missing");
    site.apps("recover", &["--yes"]).refused("damaged or missing");
    tamper(&site, "", "");
    assert_eq!(site.probe("read /data/note").text(), "new", "the true store is still good");
}

#[test]
fn a_backup_is_taken_back_only_with_consent_and_what_is_sound_can_be_exported() {
    let (site, _, _) = prepared();
    assert!(site.apps("recover", &[]).text().contains("has the latest state"));
    tamper(&site, "DELETE FROM large WHERE key = (SELECT min(key) FROM large)", "");
    site.apps("export", &["out"]).refused("large: it can't be read whole");
    assert_eq!(site.shell("ls out; cat out/note"), "note\nnew");

    tamper(&site, "", "cp ../../old/* .");
    site.apps("recover", &[]).refused("--yes");
    site.probe("read /data/note").refused("rolled back");
    site.apps("recover", &["--yes"]).succeeded();
    assert_eq!(site.probe("read /data/note").text(), "old");

    site.settle();
    site.shell("rm -r home/storage");
    site.apps("remove", &["--yes"]).succeeded();
    assert_eq!(site.probe("save /data/note afresh").text(), "done");
}

#[test]
fn a_damaged_or_missing_host_key_is_never_replaced_while_data_depends_on_it() {
    let site = Site::new();
    site.probe("save /data/note kept").succeeded();
    site.settle();
    site.shell("cp -r home backup");
    for (damage, cause) in [
        ("echo x >> host.key", "damaged"),
        ("rm host.key", "missing"),
        ("rm -r host.key anchors", "missing"),
        ("rm -r host.key storage", "missing"),
    ] {
        site.shell(&format!("rm -r home; cp -r backup home; cd home; {damage}"));
        let key = std::fs::read(site.path("home/host.key")).ok();
        site.probe("read /data/note").refused(cause);
        assert_eq!(std::fs::read(site.path("home/host.key")).ok(), key);
    }
    site.shell("rm -r home; cp -r backup home; for anchor in home/anchors/*; do echo x >> $anchor; done");
    site.probe("read /data/note").refused("picodesk apps recover");
    site.apps("recover", &["--yes"]).succeeded();
    assert_eq!(site.probe("read /data/note").text(), "kept");
}

/// The store has only an old state, and that lacks a block of `large`.
fn with_a_broken_backup() -> Site {
    let (site, _, _) = prepared();
    site.shell("rm -r good; mv old good");
    tamper(&site, "DELETE FROM large WHERE key = (SELECT min(key) FROM large)", "");
    site
}

#[test]
fn a_backup_that_lacks_a_block_is_not_recovered() {
    let site = with_a_broken_backup();
    let anchors = site.shell("cksum home/anchors/*");
    site.apps("recover", &["--yes"]).refused("damaged or missing");
    assert_eq!(site.shell("cksum home/anchors/*"), anchors);
}

#[test]
fn what_is_sound_of_a_broken_backup_can_be_exported() {
    let site = with_a_broken_backup();
    site.apps("export", &["out"]).refused("large: it can't be read whole");
    assert_eq!(site.shell("ls out; cat out/note"), "note\nold");
}

#[test]
fn recover_does_not_vouch_for_a_latest_state_that_lacks_a_block() {
    let (site, _, _) = prepared();
    tamper(&site, "DELETE FROM large WHERE key = (SELECT min(key) FROM large)", "");
    site.apps("recover", &["--yes"]).refused("damaged or missing");
}
