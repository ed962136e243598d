//! The cache as a good citizen: it shares, keeps to its limits, and recovers.

mod on_demand;

use crate::{published, sum};
use pico_e2e::origin::{Fate, Origin};
use pico_e2e::process::{self, Run, eventually};
use pico_e2e::sandbox::Sandbox;
use pico_e2e::{dns, many, noise};
use std::collections::HashSet;
use std::fs;
use std::os::unix::fs::FileExt;

fn stat(sandbox: &Sandbox, name: &str) -> u64 {
    sandbox.picodesk(["cache", "stats", "--json"]).run().json()[name].as_u64().unwrap()
}

fn offline_apps(sandbox: &Sandbox) -> Vec<String> {
    let apps = sandbox.picodesk(["apps", "list", "--json"]).run().json();
    apps.as_array()
        .unwrap()
        .iter()
        .filter(|app| app["offline"] == true)
        .map(|app| app["name"].as_str().unwrap().replace("demo.test/", ""))
        .collect()
}

/// Apps with so many bytes of their own each.
fn apps<const N: usize>(sandbox: &Sandbox, origin: &Origin, names: [&str; N], length: usize) -> [String; N] {
    names.map(|name| {
        sandbox.source(name, &[("own", &noise(name.as_bytes()[0].into(), length))]);
        sandbox.pack(name, &origin.url, &[])
    })
}

#[test]
fn files_that_another_publisher_brought_are_neither_fetched_nor_stored_again() {
    let files: Vec<_> = (0..40).map(|seed| noise(seed, 200_000)).collect();
    let names: Vec<_> =
        (0..40).flat_map(|index| [format!("a/{index:02}"), format!("b/{:02}", 40 - index)]).collect();
    let layout = |first: usize| {
        names
            .iter()
            .skip(first)
            .step_by(2)
            .zip(&files)
            .map(|(name, file)| (name.as_str(), &file[..]))
            .collect::<Vec<_>>()
    };
    let (sandbox, _origin, link) = published(&layout(0));
    sandbox.picodesk(["cache", "fetch", &link]).run().succeeded();
    let stored = stat(&sandbox, "stored_bytes");

    let publisher = Sandbox::default();
    let elsewhere = Origin::serve_folder(&sandbox, publisher.path("site").to_str().unwrap());
    publisher.source("second", &layout(1));
    let second = publisher.pack("second", &elsewhere.url, &[]);
    sandbox.picodesk(["cache", "fetch", &second]).run().succeeded();
    assert!(elsewhere.take_image_bytes() < 8_000_000 / 50);
    assert!(stat(&sandbox, "stored_bytes") - stored < 10_000);
    assert_eq!(sandbox.open(&second, &["sum", "/app/b/37"]).run().text(), sum(&files[3]));
}

#[test]
fn the_runtime_is_in_memory_once() {
    let (sandbox, origin, _) = published(&[]);
    let _running = apps(&sandbox, &origin, ["a", "b", "c"], 10).map(|link| {
        let mut app = sandbox.open(&link, &["script"]).start();
        assert_eq!(app.ask("list /app"), "own");
        app
    });
    // The lowest mapping of a buffer in each container is its runtime.
    let runtime = |pid: &i32| {
        let maps = fs::read_to_string(format!("/proc/{pid}/maps")).ok()?;
        Some(maps.lines().find(|line| line.contains("memfd:buffer"))?.split_whitespace().nth(4)?.to_owned())
    };
    let inodes: Vec<_> = sandbox.helpers("__nursery").iter().filter_map(runtime).collect();
    assert_eq!((inodes.len(), inodes.iter().collect::<HashSet<_>>().len()), (3, 1));
}

#[test]
fn eviction_takes_the_least_recently_used_and_spares_running_and_kept_apps() {
    let (sandbox, origin, _) = published(&[]);
    // There is room for the runtime and four of these apps, but not for five.
    sandbox.configure(dns::refusing(), "[cache]\nmax_size = '21 MiB'");
    let [kept, running, old, used, new] =
        apps(&sandbox, &origin, ["kept", "running", "old", "used", "new"], 4 << 20);
    let fetch = |link: &str| sandbox.picodesk(["apps", "update", link]).run().succeeded();
    sandbox.picodesk(["cache", "fetch", &kept]).run().succeeded();
    let mut app = sandbox.open(&running, &["script"]).start();
    app.ask("sum /app/own");
    [&used, &old, &used, &new].into_iter().for_each(|link| drop(fetch(link)));
    assert_eq!(offline_apps(&sandbox), ["kept", "new", "running", "used"]);
    assert!(fs::metadata(sandbox.path("home/cache/chunks")).unwrap().len() <= 21 << 20);

    sandbox.picodesk(["cache", "prune"]).run().succeeded();
    assert_eq!(offline_apps(&sandbox), ["kept", "running"]);
    app.finish();
    sandbox.picodesk(["apps", "remove", &kept, "--yes"]).run().succeeded();
    sandbox.settle();
    sandbox.picodesk(["cache", "prune"]).run().succeeded();
    assert!(
        stat(&sandbox, "stored_bytes") == 0
            && fs::metadata(sandbox.path("home/cache/chunks")).unwrap().len() <= 4096
    );
    assert_eq!(sandbox.open(&old, &["sum", "/app/own"]).run().text(), sum(&noise(b'o'.into(), 4 << 20)));
}

#[test]
fn buffers_keep_to_the_memory_limit_and_a_larger_part_is_still_readable() {
    let big = noise(1, 24 << 20);
    let (sandbox, origin, link) = published(&[("big", &big)]);
    sandbox.configure(dns::refusing(), "[cache]\nmax_memory = '3 MiB'");
    let mut holder = sandbox.open(&link, &["script"]).start();
    assert_eq!(holder.ask("sum /app/big"), sum(&big));
    for link in apps(&sandbox, &origin, ["a", "b", "c", "d"], 900_000) {
        sandbox.open(&link, &["sum", "/app/own"]).run().succeeded();
    }
    eventually("buffers to be let go", || {
        (900_000..=3 << 20).contains(&stat(&sandbox, "memory_bytes")).then_some(())
    });
}

#[test]
fn the_index_costs_little_beside_many_small_files() {
    const FILES: u32 = 30_000;
    let sandbox = Sandbox::default();
    let origin = Origin::serve(&sandbox);
    many::source(&sandbox, "app", FILES);
    let link = sandbox.pack("app", &origin.url, &[]);
    let mut app = sandbox.open(&link, &["script"]).start();
    let bytes = u64::from(FILES * many::FILE_LENGTH);
    assert_eq!(app.ask("read-all /app"), bytes.to_string());
    // Each byte is written once to the disk, and up to twice to a buffer.
    let counters = fs::read_to_string(format!("/proc/{}/io", sandbox.helpers("__cache")[0])).unwrap();
    let written = counters.lines().find_map(|line| line.strip_prefix("wchar: ")).unwrap();
    assert!(written.parse::<u64>().unwrap() < 9 * bytes / 2, "{counters}");
}

#[test]
fn a_download_that_was_interrupted_resumes() {
    let (sandbox, origin, link) = published(&[("big", &noise(1, 16 << 20))]);
    let budget = std::sync::Mutex::new(10usize << 20);
    origin.misbehave(move |_, response| {
        let mut left = budget.lock().unwrap();
        *left = left.saturating_sub(response.body.len());
        response.fate = if *left == 0 { Fate::Cut(0) } else { Fate::Whole };
    });
    sandbox.picodesk(["cache", "fetch", &link]).run().refused("connection was cut");
    sandbox.settle();
    origin.behave();
    let first = origin.take_image_bytes();
    sandbox.picodesk(["cache", "fetch", &link]).run().succeeded();
    let rest = origin.take_image_bytes();
    sandbox.forget();
    sandbox.picodesk(["cache", "fetch", &link]).run().succeeded();
    let whole = origin.take_image_bytes();
    assert!(first > 8 << 20 && first + rest < whole + (1 << 20), "{first} and {rest}, for {whole}");
}

#[test]
fn a_download_shows_its_progress_on_a_terminal_and_only_there() {
    let (sandbox, _origin, link) = published(&[("big", &noise(1, 2 << 20))]);
    let mut fetch = sandbox.picodesk(["cache", "fetch", &link]);
    assert_eq!(fetch.run().stderr, "");
    sandbox.forget();
    assert!(process::on_a_terminal(&fetch).run().text().contains("Fetching"));
}

#[test]
fn killing_the_cache_or_the_uplink_at_any_moment_breaks_nothing() {
    let big = noise(1, 12 << 20);
    let (sandbox, _origin, link) = published(&[("big", &big)]);
    let mut random = fastrand::Rng::with_seed(7);
    for round in 0..20 {
        let mut app = sandbox.open(&link, &["sum", "/app/big"]).start();
        eventually("a cache", || {
            sandbox.helpers("__cache").pop().or(app.child.try_wait().unwrap().map(|_| 0))
        });
        for _ in 0..2 {
            std::thread::sleep(std::time::Duration::from_millis(random.u64(0..60)));
            sandbox.helpers("__cache").into_iter().for_each(process::kill);
        }
        assert_eq!((app.line(), app.finish()), (sum(&big), Some(0)), "round {round}");
        sandbox.helpers("__uplink").into_iter().for_each(process::kill);
        assert_eq!(sandbox.picodesk(["cache", "verify", "--json"]).run().json()["damaged"], 0);
        sandbox.picodesk(["cache", "prune"]).run().succeeded();
    }
}

#[test]
fn the_cache_heals_after_any_damage_to_its_files() {
    let big = noise(1, 3 << 20);
    let (sandbox, _origin, link) = published(&[("big", &big)]);
    let damage = |name: &str, harm: &dyn Fn(&fs::File, u64)| {
        sandbox.picodesk(["cache", "fetch", &link]).run().succeeded();
        sandbox.settle();
        let file = fs::File::options().write(true).open(sandbox.path("home/cache").join(name)).unwrap();
        harm(&file, file.metadata().unwrap().len());
    };
    let scatter = |file: &fs::File, length: u64| {
        (5000..length)
            .step_by(length as usize / 40 + 1)
            .for_each(|at| file.write_all_at(&[0xa5; 300], at).unwrap())
    };
    let garble = |file: &fs::File, length: u64| file.write_all_at(&noise(2, length as usize), 0).unwrap();
    let halve = |file: &fs::File, length: u64| file.set_len(length / 2).unwrap();
    for name in ["chunks", "index.sqlite", "index.sqlite-wal"] {
        for harm in [&scatter as &dyn Fn(&fs::File, u64), &garble, &halve] {
            damage(name, harm);
            assert_eq!(sandbox.open(&link, &["sum", "/app/big"]).run().text(), sum(&big), "{name}");
        }
    }
}

/// The cache is new, since `verify` empties one whose index has any damage.
#[test]
fn verifying_finds_a_damaged_chunk_and_only_that_is_fetched_again() {
    let big = noise(1, 3 << 20);
    let (sandbox, origin, link) = published(&[("big", &big)]);
    sandbox.picodesk(["cache", "fetch", &link]).run().succeeded();
    sandbox.settle();
    let mut heap = sandbox.read("home/cache/chunks");
    let sample = &big[big.len() / 2..][..16];
    let place = heap.windows(sample.len()).position(|bytes| bytes == sample).unwrap();
    heap[place] ^= 1;
    sandbox.write("home/cache/chunks", heap);
    assert_eq!(sandbox.picodesk(["cache", "verify", "--json"]).run().json()["damaged"], 1);
    assert!(offline_apps(&sandbox).is_empty());
    origin.take_log();
    sandbox.picodesk(["cache", "fetch", &link]).run().succeeded();
    assert!((1..600_000).contains(&origin.take_image_bytes()), "only the damaged run is fetched");
}

#[test]
fn helpers_are_jailed_and_none_outlives_the_core() {
    let (sandbox, _origin, link) = published(&[]);
    let mut app = sandbox.open(&link, &["script"]).start();
    app.ask("list /");
    let core = sandbox.core().unwrap();
    let is_jailed =
        |pid: &i32| process::status(*pid, "Seccomp_filters") > process::status(core, "Seccomp_filters");
    assert!(
        ["__cache", "__uplink"].iter().all(|role| sandbox
            .helpers(role)
            .iter()
            .filter(|pid| is_jailed(pid))
            .count()
            == 1)
    );
    let helpers = process::children(core);
    process::kill(core);
    eventually("the helpers to die", || (!helpers.iter().any(|&pid| process::is_alive(pid))).then_some(()));
    app.expect_error("core has stopped");
    assert_eq!(app.finish(), Some(125));
}
