//! The memory that an idle app takes, with Linux's share. It reads the whole machine's use, so nothing else may run.

use crate::minimal_guest;
use pico_e2e::app;
use pico_e2e::origin::Origin;
use pico_e2e::process::{self, Run, Running};
use pico_e2e::sandbox::Sandbox;
use std::fs;
use std::time::Duration;

const IDLE_APPS: u32 = 200;
/// Lets the core replace its ready containers, and Linux bring its counts up to date.
const REST: Duration = Duration::from_secs(3);

/// In KiB: the growth of all that the machine uses, less what each app's own command does.
pub fn for_each_app(isolation: &str) -> f64 {
    let sandbox = Sandbox::default();
    let origin = Origin::serve(&sandbox);
    let link = sandbox.pack(app("probe"), &origin.url, &[]);
    let start = |_| {
        let mut app =
            sandbox.picodesk(["--isolation", isolation, "open", &link, "--headless", "--", "script"]).start();
        app.ask("random");
        app
    };
    let _first: Vec<Running> = (0..20).map(start).collect();
    std::thread::sleep(REST);
    let before = memory_in_use();
    let more: Vec<Running> = (0..IDLE_APPS).map(start).collect();
    std::thread::sleep(REST);
    let private = |app: &Running| {
        let pid = app.child.id().cast_signed();
        process::kibibytes(pid, "RssAnon") + process::kibibytes(pid, "VmPTE")
    };
    let commands: u64 = more.iter().map(private).sum();
    let growth = memory_in_use() - before - commands as f64;
    assert!(growth > 0.0, "something else freed memory meanwhile");
    growth / f64::from(IDLE_APPS)
}

/// In KiB: the same for a guest that only waits, which is the least that a container takes.
pub fn for_each_minimal_guest(isolation: &str) -> f64 {
    let host = minimal_guest::Host::new(isolation);
    let measure_after = |count: u32| {
        (0..count).for_each(|_| host.start_waiting());
        std::thread::sleep(REST);
        memory_in_use()
    };
    let before = measure_after(20);
    (measure_after(IDLE_APPS) - before) / f64::from(IDLE_APPS)
}

/// In KiB, leaving out the caches that Linux can drop.
fn memory_in_use() -> f64 {
    let text = fs::read_to_string("/proc/meminfo").unwrap();
    let field = |name: &str| -> f64 {
        let line = text.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix(':')).unwrap();
        line.trim_end_matches("kB").trim().parse().unwrap()
    };
    let caches = field("Buffers") + field("Cached") - field("Shmem") + field("SReclaimable");
    field("MemTotal") - field("MemFree") - free_in_cpu_lists() - caches
}

/// In KiB. Each CPU keeps a list of free pages, which can be hundreds of MiB long, and `MemFree` leaves those out.
fn free_in_cpu_lists() -> f64 {
    let text = fs::read_to_string("/proc/zoneinfo").unwrap();
    let counts = text.lines().filter_map(|line| line.trim().strip_prefix("count:"));
    let pages: f64 = counts.map(|count| count.trim().parse::<f64>().unwrap()).sum();
    pages * 4.0
}
