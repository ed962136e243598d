//! The system's resolvers, for a test that is walled in.

use pico_e2e::process::Run;
use pico_e2e::sandbox::{Sandbox, is_walled_in};
use std::process::Command;

/// Runs `test` where servers may take port 53, and nothing leads outside.
pub fn isolated(test: impl FnOnce()) {
    if is_walled_in() {
        test();
    }
}

/// Makes these the system's resolvers and those behind systemd-resolved, for this test alone.
pub fn set_resolvers(sandbox: &Sandbox, system: &str, behind_systemd: &str) {
    assert!(std::env::var_os(pico_e2e::sandbox::WALLED_IN).is_some());
    let lists = [("system", system), ("systemd", behind_systemd)].map(|(name, address)| {
        sandbox.write(name, format!("# A comment\nsearch lan\nnameserver {address}\n"))
    });
    // `/etc/resolv.conf` may be a link into `/run`, which is empty here.
    let script = r#"mount -n -t tmpfs tmpfs /run
        mkdir -p /run/systemd/resolve
        list=$(readlink -m /etc/resolv.conf)
        case $list in /run/*) install -D "$1" "$list";; *) mount -n --bind "$1" "$list";; esac
        cat "$2" >>/run/systemd/resolve/resolv.conf"#;
    Command::new("sh").args(["-ec", script, "sh"]).args(lists).run().succeeded();
}
