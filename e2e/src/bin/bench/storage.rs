//! `/data`, beside stock Wasmtime on a plain folder of the same disk.

use crate::Row;
use crate::timing::sample;
use pico_e2e::origin::Origin;
use pico_e2e::process::{self, Run, Running};
use pico_e2e::sandbox::Sandbox;
use pico_e2e::{app, built};
use std::fs::{self, File};
use std::process::Command;
use std::time::Duration;

const ROUNDS: usize = 11;

pub fn rows() -> Vec<Row> {
    let sandbox = Sandbox::default();
    let origin = Origin::serve(&sandbox);
    let link = sandbox.pack(app("probe"), &origin.url, &[]);
    fs::create_dir(sandbox.path("plain")).unwrap();
    let start = |side: usize| {
        let mut stock = Command::new(built("release/stock-wasmtime"));
        stock.current_dir(sandbox.path("")).arg("compiled").arg(app("probe")).args([
            "--dir",
            "plain::/data",
            "--",
            "script",
        ]);
        let mut running = if side == 0 { sandbox.open(&link, &["script"]) } else { stock }.start();
        running.ask("list /data");
        running
    };
    let mut sides = [0, 1].map(start);
    let sum = sides[1].ask("fill /data/file 256");
    let mut afresh = |command: &str, expected: &str| {
        sample(ROUNDS, |side| {
            sides[side].ask("remove /data/file");
            sides[side].ask("save /data/mark synced");
            timed(&mut sides[side], command, expected)
        })
    };
    let (small, large) = (afresh("nibble /data/file 500", "done"), afresh("fill /data/file 256", &sum));
    sides.iter_mut().for_each(|side| _ = side.finish());
    let cold = sample(ROUNDS, |side| {
        let mut running = start(side);
        ["home/storage", "plain"].iter().for_each(|folder| drop_from_page_cache(&sandbox, folder));
        (timed(&mut running, "scan /data/file", &sum), running.finish()).0
    });
    let peak = |mebibytes: u32| {
        let mut running = start(0);
        assert_eq!(running.ask(&format!("fill /data/file {mebibytes}")), running.ask("scan /data/file"));
        let peak = process::kibibytes(sandbox.containers()[0], "VmHWM");
        (peak as f64, running.finish(), sandbox.settle()).0
    };
    let timed_rows = [
        ("Writing 256 MiB, then syncing", large, 2.0),
        ("Reading 256 MiB that is not in the page cache", cold, 2.0),
        ("500 writes of 4 KiB, each synced", small, 3.0),
    ];
    let rows = timed_rows.map(|(case, [ours, stock], most)| {
        ours.row(case).against("stock Wasmtime", stock.median(), Some(most))
    });
    let memory = Row::new("A container's peak memory, writing and reading 900 MiB", "KiB", peak(900));
    rows.into_iter().chain([memory.against("the same with 30 MiB", peak(30), None)]).collect()
}

/// By the program's own clock, so its start is left out.
fn timed(running: &mut Running, command: &str, expected: &str) -> Duration {
    assert_eq!(running.ask(&format!("time {command}")), expected);
    Duration::from_micros(running.line().parse().unwrap())
}

fn drop_from_page_cache(sandbox: &Sandbox, folder: &str) {
    for entry in fs::read_dir(sandbox.path(folder)).unwrap() {
        let file = File::open(entry.unwrap().path()).unwrap();
        file.sync_all().unwrap();
        rustix::fs::fadvise(file, 0, None, rustix::fs::Advice::DontNeed).unwrap();
    }
}
