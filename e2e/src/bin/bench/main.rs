//! The benchmark: Picodesk beside a peer, on the same work, in the same run. `docs/performance.md` has the method.
#![allow(clippy::unwrap_used)]

mod base;
mod bytes;
mod children;
mod compute;
mod desktop;
mod doom;
mod growth;
mod idle_memory;
mod input;
mod isolations;
mod kvm_counts;
mod linux;
mod minimal_guest;
mod network;
mod packing;
mod repacking;
mod storage;
mod times;
mod timing;
mod web;

use pico_e2e::process::{Run, server};
use pico_e2e::sandbox::isolation;
use serde::{Deserialize, Serialize};
use std::process::{Command, Stdio};

/// One comparison. Times are medians.
#[derive(Serialize, Deserialize)]
pub struct Row {
    case: String,
    unit: String,
    ours: f64,
    peer: Option<(String, f64)>,
    /// The most that ours may be, as a multiple of the peer's.
    target: Option<f64>,
    /// The first and third quartile of ours.
    spread: Option<[f64; 2]>,
}

impl Row {
    fn new(case: &str, unit: &str, ours: f64) -> Self {
        Self { case: case.into(), unit: unit.into(), ours, peer: None, target: None, spread: None }
    }

    fn against(self, peer: &str, figure: f64, target: Option<f64>) -> Self {
        Self { peer: Some((peer.into(), figure)), target, ..self }
    }

    fn ratio(&self) -> Option<f64> {
        self.peer.as_ref().map(|(_, figure)| self.ours / figure)
    }

    fn print(&self) {
        let figure =
            |value: f64| format!("{value:.0$} {1}", if self.unit == "ms" { 3 } else { 0 }, self.unit);
        let spread =
            self.spread.map(|[low, high]| format!(" (quartiles {low:.3} to {high:.3})")).unwrap_or_default();
        println!("{}\n    {}{spread}", self.case, figure(self.ours));
        if let Some(((peer, theirs), ratio)) = self.peer.as_ref().zip(self.ratio()) {
            let verdict = self
                .target
                .map(|most| format!("; target {most}: {}", if ratio <= most { "met" } else { "MISSED" }))
                .unwrap_or_default();
            println!("    {ratio:.3} times {peer}, {}{verdict}", figure(*theirs));
        }
    }
}

type Group = (&'static str, fn() -> Vec<Row>);

/// The argument that makes this program measure one group where it stands, and print the rows as JSON.
const INSIDE: &str = "__inside";
const INNER: [Group; 10] = [
    ("hot", web::hot),
    ("visit", web::first_visit),
    ("start", web::start),
    ("memory", web::memory),
    ("capsules", web::capsules::rows),
    ("kvm", kvm_counts::count),
    ("desktop-launch", desktop::launch::repeat),
    ("desktop-file", desktop::launch::with_file),
    ("desktop-typing", desktop::work::typing),
    ("desktop-filter", desktop::work::filter),
];

const GROUPS: [Group; 37] = [
    ("hot", || walled_in("hot")),
    ("visit", || walled_in("visit")),
    ("start", || walled_in("start")),
    ("memory", || walled_in("memory")),
    ("capsules", || walled_in("capsules")),
    ("children", children::rows),
    ("input", input::rows),
    ("compute", compute::rows),
    ("component", compute::component_rows),
    ("base", base::trusted),
    ("kvm", kvm_counts::rows),
    ("isolations", isolations::rows),
    ("isolations-compute", isolations::compute_rows),
    ("launch", times::launch),
    ("run", times::run),
    ("storage", storage::rows),
    ("growth", growth::rows),
    ("linux-compute", linux::compute),
    ("linux-files", linux::files),
    ("linux-granted", linux::granted_files),
    ("linux-start", linux::start),
    ("linux-growth", linux::growth),
    ("desktop-bytes", desktop::bytes::first_frame),
    ("desktop-update", desktop::bytes::update),
    ("desktop-launch", || walled_in("desktop-launch")),
    ("desktop-file", || walled_in("desktop-file")),
    ("desktop-typing", || walled_in("desktop-typing")),
    ("desktop-filter", || walled_in("desktop-filter")),
    ("packing", packing::rows),
    ("repacking", repacking::rows),
    ("network", network::throughput),
    ("crowd", network::crowd),
    ("sharing", bytes::sharing),
    ("toolkit", bytes::toolkit),
    ("paint", bytes::paint),
    ("yosys", bytes::yosys),
    ("doom", doom::rows),
];

/// In namespaces of its own, with a network that leads nowhere.
fn walled_in(group: &str) -> Vec<Row> {
    let mut command = Command::new("unshare");
    command
        .args(["--map-root-user", "--mount", "--net"])
        .arg(std::env::current_exe().unwrap())
        .args([INSIDE, group]);
    serde_json::from_slice(&command.stderr(Stdio::inherit()).output().unwrap().stdout).unwrap()
}

fn main() {
    pico_e2e::sandbox::PACKS_THOROUGHLY.store(true, std::sync::atomic::Ordering::Relaxed);
    let (json, chosen): (Vec<_>, Vec<_>) = std::env::args().skip(1).partition(|word| word == "--json");
    if chosen == [network::PEER] {
        return network::behind_slirp();
    }
    if let [inside, group] = &chosen[..]
        && inside == INSIDE
    {
        server("ip").args(["link", "set", "lo", "up"]).run();
        return println!("{}", serde_json::json!(INNER.iter().find(|inner| inner.0 == group).unwrap().1()));
    }
    if let Some(unknown) = chosen.iter().find(|name| GROUPS.iter().all(|group| group.0 != *name)) {
        eprintln!(
            "error: there is no group {unknown:?}; choose from {}",
            GROUPS.map(|group| group.0).join(", ")
        );
        std::process::exit(2);
    }
    eprintln!("Isolation: {}; PICODESK_TEST_ISOLATION chooses", isolation());
    let groups = GROUPS.iter().filter(|group| chosen.is_empty() || chosen.iter().any(|name| name == group.0));
    let rows = groups.flat_map(|(_, measure)| measure());
    if json.is_empty() {
        rows.for_each(|row| row.print());
    } else {
        let rows: Vec<_> = rows.map(|row| serde_json::json!({ "ratio": row.ratio(), "row": row })).collect();
        println!("{:#}", serde_json::json!({ "isolation": isolation(), "rows": rows }));
    }
}
