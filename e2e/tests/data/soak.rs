//! Thousands of kills, at random moments of writes, suspensions, updates and loads of capsules.

use crate::Site;
use pico_e2e::process::{self, Run, Running, eventually, kill};
use std::process::Command;
use std::time::{Duration, Instant};

/// After these kills, the core has all the memory that it will need.
const WARM_UP: usize = 200;
/// The core is spared until then, so that it has time to grow.
const CORE_IS_SPARED: usize = 1600;
const KILLS: usize = 2000;
/// A command is killed in this last part of its usual time. Before that, it hashes a passphrase.
const WORKING_TIME: Duration = Duration::from_millis(120);
const HEAP_SLACK_KIB: u64 = 1024;

struct Soak {
    site: Site,
    /// The app whose data capsules replace.
    loaded: String,
    /// An app that keeps the core running, and its container.
    keeper: Option<(Running, i32)>,
    random: fastrand::Rng,
    kills: usize,
    /// The ledger's last entry that was acknowledged.
    synced: u64,
    /// How long a save or a load takes when nothing is killed.
    capsule_time: Duration,
}

impl Soak {
    fn new() -> Self {
        let site = Site::new();
        site.write("phrase", "open sesame");
        let loaded = site.publish("loaded");
        site.open(&loaded, &["save", "/data/note", "capsule"]).run().succeeded();
        let mut keeper = site.open(&site.publish("keeper"), &["script"]).start();
        keeper.ask("size /tmp");
        let keeper = Some((keeper, eventually("one container", || only(&site.containers()))));
        let random = fastrand::Rng::with_seed(3);
        let mut soak =
            Self { site, loaded, keeper, random, kills: 0, synced: 0, capsule_time: Duration::ZERO };
        let began = Instant::now();
        soak.command(&["capsule", "save", &soak.loaded, "capsule"]).run().succeeded();
        soak.capsule_time = began.elapsed();
        soak
    }

    fn command(&self, words: &[&str]) -> Command {
        self.site.picodesk([&["--yes", "--passphrase-file", "phrase"], words].concat())
    }

    fn round(&mut self) {
        match self.random.usize(..20) {
            0 => self.kill_a_load(),
            1 => {
                let save = self.command(&["capsule", "save", &self.site.link, "suspended"]);
                self.kill_while_writing(Some(save), self.capsule_time);
            }
            2 => {
                self.site.source("app", &[("release", self.kills.to_string().as_bytes())]);
                self.site.pack("app", &self.site.origin.url, &[]);
                let update = self.command(&["apps", "update", &self.site.link]);
                self.kill_while_writing(Some(update), Duration::from_millis(30));
            }
            _ => self.kill_while_writing(None, Duration::from_millis(8)),
        }
    }

    fn kill_while_writing(&mut self, command: Option<Command>, usual_time: Duration) {
        let mut app = self.site.open(&self.site.link, &["ledger", "/data", "1000000"]).start();
        let found: u64 = app.line().parse().unwrap();
        assert!(
            found >= self.synced,
            "{found} entries are left of {}, after {} kills",
            self.synced,
            self.kills
        );
        self.synced = app.line().parse().unwrap();
        let mut job = command.map(|mut command| command.start());
        self.strike(job.as_ref().unwrap_or(&app), usual_time);
        job.as_mut().map(Running::finish);
        self.apps_containers().into_iter().for_each(kill);
        app.finish();
        self.synced = app.last_lines().last().map_or(self.synced, |line| line.parse().unwrap());
        eventually("the app to have gone", || self.apps_containers().is_empty().then_some(()));
    }

    /// A load is all or nothing, and one that has said so is done.
    fn kill_a_load(&mut self) {
        let before = self.kills.to_string();
        self.site.open(&self.loaded, &["save", "/data/note", &before]).run().succeeded();
        let mut load = self.command(&["capsule", "load", "capsule"]).start();
        self.strike(&load, self.capsule_time);
        let has_loaded = load.finish() == Some(0);
        let note = self.site.open(&self.loaded, &["cat", "/data/note"]).run().text();
        assert!(note == "capsule" || note == before && !has_loaded, "{note:?}, after {} kills", self.kills);
    }

    /// Kills one of the processes that a command depends on, or the command itself.
    fn strike(&mut self, command: &Running, usual_time: Duration) {
        let early = WORKING_TIME.min(usual_time).mul_f64(self.random.f64());
        std::thread::sleep(usual_time - early);
        let mut victims = self.apps_containers();
        for role in ["__storage", "__snapshots", "__changes"] {
            victims.extend(self.site.helpers(role));
        }
        victims.push(command.child.id().cast_signed());
        victims.extend(self.site.core().filter(|_| self.kills >= CORE_IS_SPARED));
        kill(self.random.choice(victims).unwrap());
        self.kills += 1;
    }

    fn apps_containers(&self) -> Vec<i32> {
        let keeper = self.keeper.as_ref().map(|(_, container)| *container);
        self.site.containers().into_iter().filter(|&pid| Some(pid) != keeper).collect()
    }

    fn run_until(&mut self, kills: usize) {
        while self.kills < kills {
            self.round();
        }
    }

    /// Its threads, its descriptors, and the KiB of its heap, once it is at rest.
    fn holdings(&self, core: i32) -> (usize, usize, u64) {
        self.site.probe("ledger /data 0").succeeded();
        // The core has a descriptor for each part that the cache keeps in memory, of old releases too.
        self.site.picodesk(["cache", "prune"]).run().succeeded();
        std::thread::sleep(Duration::from_secs(2));
        let threads = process::status(core, "Threads").unwrap().parse().unwrap();
        (threads, process::descriptors(core), process::kibibytes(core, "RssAnon"))
    }
}

fn only(pids: &[i32]) -> Option<i32> {
    pids.first().copied().filter(|_| pids.len() == 1)
}

#[test]
fn two_thousand_kills_lose_no_acknowledged_write_and_do_not_grow_the_core() {
    let mut soak = Soak::new();
    let core = soak.site.core().unwrap();
    soak.run_until(WARM_UP);
    let before = soak.holdings(core);
    soak.run_until(CORE_IS_SPARED);
    let after = soak.holdings(core);
    let has_grown = after.0 > before.0 || after.1 > before.1 || after.2 > before.2 + HEAP_SLACK_KIB;
    assert!(!has_grown, "the core has grown from {before:?} to {after:?}");

    soak.keeper = None;
    soak.run_until(KILLS);
    let ledger = soak.site.probe("ledger /data 0").text();
    assert!(ledger.lines().next().unwrap().parse::<u64>().unwrap() >= soak.synced);
}
