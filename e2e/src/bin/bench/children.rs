//! An empty call in a child, beside `fork`, `_exit` and `wait`.

use crate::Row;
use crate::timing::sample;
use pico_e2e::origin::Origin;
use pico_e2e::process::Run;
use pico_e2e::sandbox::Sandbox;
use pico_e2e::{app, top};
use std::process::Command;
use std::time::Duration;

pub fn rows() -> Vec<Row> {
    let sandbox = Sandbox::default();
    let (origin, fork) = (Origin::serve(&sandbox), sandbox.path("fork"));
    let link = sandbox.pack(app("parent"), &origin.url, &["--name", "parent"]);
    Command::new("cc")
        .args(["-O2", "-static", "-o"])
        .arg(&fork)
        .arg(top().join("e2e/programs/fork.c"))
        .run()
        .succeeded();
    let compare = |(mode, case, count, target): (&str, &str, &str, f64)| {
        let [small, large] = ["small", "large"].map(|size| sandbox.open(&link, &[mode, size]).start());
        let mut sides = [small, large, Command::new(&fork).args((mode == "ready").then_some("rest")).start()];
        let [small, large, peer] = sample(11, |side| {
            std::thread::sleep(Duration::from_millis(50));
            Duration::from_nanos(sides[side].ask(count).parse().unwrap())
        });
        [(small, "a small snapshot"), (large, "a snapshot of 64 MiB")].map(|(ours, size)| {
            ours.row(&format!("An empty child call, {case}, with {size}")).against(
                "fork, _exit and wait",
                peer.median(),
                Some(target),
            )
        })
    };
    [("ready", "from a ready pool", "21", 1.0), ("sustained", "sustained", "300", 3.0)]
        .map(compare)
        .into_iter()
        .flatten()
        .collect()
}
