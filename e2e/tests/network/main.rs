//! Apps on the network, from the outside. Every peer is on loopback, or in a namespace that leads nowhere.
#![allow(clippy::unwrap_used)]

mod attestation;
mod crowd;
mod links;
mod neighbours;
mod policy;
mod samples;
mod sockets;

use pico_e2e::app;
use pico_e2e::origin::Origin;
use pico_e2e::process::{Run, Running};
use pico_e2e::sandbox::Sandbox;

const DENIED: &str = "error: Permission denied (os error 2)";
const REFUSED: &str = "error: Connection refused (os error 14)";
const RESET: &str = "error: Connection reset by peer (os error 15)";
const NO_NETWORK: &str = "error: Network unreachable (os error 40)";

/// `caller`, published under each of these names. Returns their links too.
fn published<const N: usize>(names: [&str; N]) -> (Sandbox, Origin, [String; N]) {
    let sandbox = Sandbox::default();
    let origin = Origin::serve(&sandbox);
    let links = names.map(|name| sandbox.pack(app("caller"), &origin.url, &["--name", name]));
    (sandbox, origin, links)
}

/// `caller`, under `run` with these options.
fn local(sandbox: &Sandbox, options: &[&str]) -> Running {
    sandbox.picodesk(["run"]).args(options).arg(app("caller")).start()
}

fn with_query(link: &str, query: &str) -> String {
    link.replace("#k=", &format!("?{query}#k="))
}

fn permit(sandbox: &Sandbox, link: &str, reach: &str) {
    sandbox.picodesk(["apps", "network", link, reach]).run().succeeded();
}

#[test]
fn sockets_and_buffers_work_under_kvm() {
    pico_e2e::sandbox::repeat_under_kvm(&["neighbours::an_app_is_started"], &[]);
}
