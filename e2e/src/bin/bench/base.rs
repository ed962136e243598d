//! What has to be trusted, and what KVM is asked to do: counts, which no machine's speed changes.

use crate::Row;
use pico_e2e::origin::Origin;
use pico_e2e::process::Run;
use pico_e2e::sandbox::Sandbox;
use pico_e2e::{app, top};
use std::collections::BTreeSet;
use std::fs;
use std::path::Path;
use std::process::Command;

const REPEATS: u32 = 100;

pub fn trusted() -> Vec<Row> {
    let lines = |folder: &Path| {
        let script = "find . -name '*.rs' -not -path '*/tests/*' -not -path '*/benches/*' -not -path '*/examples/*' -exec cat {} + | wc -l";
        Command::new("sh").args(["-c", script]).current_dir(folder).run().text().parse::<f64>().unwrap()
    };
    let cargo = |words: &str| Command::new("cargo").args(words.split(' ')).current_dir(top()).run();
    let tree = cargo("tree --locked --package=pico-kernel --edges=normal,no-proc-macro --prefix=none").text();
    let used: BTreeSet<_> = tree
        .lines()
        .filter_map(|line| line.split(' ').next().zip(line.split(' ').nth(1)?.strip_prefix('v')))
        .collect();
    let metadata = cargo("metadata --locked --format-version=1 --filter-platform=host-tuple").json();
    let folders = metadata["packages"].as_array().unwrap().iter().filter_map(|package| {
        let folder = Path::new(package["manifest_path"].as_str()?).parent()?;
        (used.contains(&(package["name"].as_str()?, package["version"].as_str()?))
            && !folder.starts_with(top().join("pico-kernel")))
        .then_some(folder)
    });
    let sizes: Vec<_> = folders.map(lines).collect();
    let calls = (0..256u64)
        .filter(|&number| zerocopy::try_transmute!(number).is_ok_and(|_: pico_abi::Call| true))
        .count();
    let [process, kvm] =
        [pico_kernel::Isolation::Process, pico_kernel::Isolation::Kvm].map(pico_kernel::allowed_system_calls);
    vec![
        Row::new("pico-kernel/", "lines", lines(&top().join("pico-kernel"))),
        Row::new(
            &format!("Its {} dependencies, for every platform, with comments and inline tests", sizes.len()),
            "lines",
            sizes.iter().sum(),
        ),
        Row::new("The kernel's interface", "calls", calls as f64),
        Row::new("A container's process, without KVM", "system calls", process as f64),
        Row::new("A container's process, with KVM", "system calls", kvm as f64),
    ]
}

/// Packs here, where it is quick, and counts where there is KVM.
pub fn kvm() -> Vec<Row> {
    let sandbox = Sandbox::default();
    let link = sandbox.pack(app("workload"), &Origin::serve(&sandbox).url, &["--record-startup"]);
    let shared = tempfile::tempdir().unwrap();
    let mut command = Command::new(top().join("e2e/with-kvm"));
    command
        .arg(std::env::current_exe().unwrap())
        .args([crate::INSIDE, "kvm"])
        .env("SITE", sandbox.path("site"))
        .env("LINK", link);
    serde_json::from_str(
        command
            .env("PICODESK_TEST_ISOLATION", "kvm")
            .env("TMPDIR", shared.path())
            .run()
            .text()
            .lines()
            .last()
            .unwrap(),
    )
    .unwrap()
}

/// KVM's own counters, which add up every virtual machine that is running. Reading them needs root.
pub fn count() -> Vec<Row> {
    let sandbox = Sandbox::default();
    Command::new("cp")
        .arg("-r")
        .arg(std::env::var("SITE").unwrap())
        .arg(sandbox.path("site"))
        .run()
        .succeeded();
    let origin = Origin::serve(&sandbox);
    let link = format!("{}&o={}", std::env::var("LINK").unwrap().split_once("&o=").unwrap().0, origin.url);
    Command::new("sh")
        .args(["-c", "[ -d /sys/kernel/debug/kvm ] || mount -t debugfs none /sys/kernel/debug"])
        .run()
        .succeeded();
    let read = |name: &str| {
        fs::read_to_string(format!("/sys/kernel/debug/kvm/{name}")).unwrap().trim().parse::<f64>().unwrap()
    };
    let counters = || [read("io_exits") + read("mmio_exits") + read("halt_exits"), read("pf_fixed")];
    sandbox.picodesk(["cache", "fetch", &link]).run().succeeded();
    let mut first = sandbox.open(&link, &["script"]).start();
    first.ask("nothing");
    let (mut before, mut hot, mut rows) = (counters(), sandbox.open(&link, &["script"]).start(), Vec::new());
    for (case, work, count) in [
        ("a hot launch, to its first frame", "nothing", 1),
        ("a frame", "frames", REPEATS),
        ("a packet and its reply", "packets", REPEATS),
    ] {
        assert_eq!(hot.ask(&format!("{work} {count}")), "done");
        let (then, now) = (before, counters());
        before = now;
        for (kind, unit) in ["exits to the monitor", "page faults"].into_iter().enumerate() {
            rows.push(Row::new(
                &format!("Under KVM, {case}"),
                unit,
                (now[kind] - then[kind]) / f64::from(count),
            ));
        }
    }
    rows
}
