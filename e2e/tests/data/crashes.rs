//! Kills at random moments.

use crate::Site;
use pico_e2e::built;
use pico_e2e::process::{Run, Running, kill};
use std::time::Duration;

/// Kills the app, the storage service or the whole shell, a moment from now. Returns whether the app lives on.
fn strike(site: &Site, app: &Running, random: &mut fastrand::Rng) -> bool {
    let victim = random.usize(..3);
    let core = site.core().into_iter();
    let doomed =
        [site.containers(), site.helpers("__storage"), core.chain([app.child.id().cast_signed()]).collect()];
    assert!(!doomed[victim].is_empty());
    std::thread::sleep(Duration::from_micros(random.u64(..8000)));
    doomed[victim].iter().copied().for_each(kill);
    victim == 1
}

#[test]
fn two_hundred_kills_lose_nothing_that_was_synced_and_raise_no_alarm() {
    let (site, mut random, mut synced, mut kills) = (Site::new(), fastrand::Rng::with_seed(1), 0, 0);
    while kills < 200 {
        let mut app = site.open(&site.link, &["ledger", "/data", "1000000"]).start();
        let found: u64 = app.line().parse().unwrap();
        assert!(found >= synced, "{found} entries are left of {synced}");
        synced = app.line().parse().unwrap();
        kills += 1;
        while strike(&site, &app, &mut random) {
            // The count goes on from a new storage process.
            pico_e2e::process::eventually("the next storage process", || site.helpers("__storage").pop());
            (synced, kills) = (app.line().parse().unwrap(), kills + 1);
        }
        app.finish();
        synced = app.last_lines().last().map_or(synced, |line| line.parse().unwrap());
    }
    assert!(site.probe("ledger /data 0").text().lines().next().unwrap().parse::<u64>().unwrap() >= synced);
}

#[test]
fn sqlite_keeps_a_sound_database_across_launches_and_crashes() {
    let (site, mut random, mut committed) = (Site::new(), fastrand::Rng::with_seed(2), 0);
    let link = site.pack(built("programs/sqlite/sqlite.wasm"), &site.origin.url, &[]);
    let insert = "BEGIN; INSERT INTO t (body) VALUES (randomblob(30000)); UPDATE t SET body = randomblob(900) WHERE id % 9 = abs(random()) % 9; COMMIT;";
    for _ in 0..25 {
        let mut app = site.open(&link, &["/data/notes.db"]).start();
        assert_eq!(app.ask("PRAGMA synchronous = EXTRA; CREATE TABLE IF NOT EXISTS t (id INTEGER PRIMARY KEY, body); CREATE INDEX IF NOT EXISTS bodies ON t (body)"), "ok");
        assert_eq!([app.ask("PRAGMA integrity_check"), app.line()], ["ok", "ok"]);
        let rows: usize = app.ask("SELECT count(*) FROM t").parse().unwrap();
        assert!(rows >= committed && app.line() == "ok", "{rows} rows are left of {committed}");
        app.say(&[insert; 40].join("\n"));
        assert_eq!(app.line(), "ok");
        strike(&site, &app, &mut random);
        app.finish();
        let answers = app.last_lines();
        assert!(answers.iter().all(|answer| answer == "ok"), "{answers:?}");
        committed = rows + 1 + answers.len();
    }
}
