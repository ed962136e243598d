//! Gives a test a network of its own, where servers may take port 53 and nothing leads outside.

use pico_e2e::process::{Run, server};
use pico_e2e::sandbox::Sandbox;
use std::process::Command;

const INSIDE: &str = "PICODESK_TEST_NAMESPACE";

/// Runs the calling test again in new user, network and mount namespaces, and `test` only there.
pub fn isolated(test: impl FnOnce()) {
    if std::env::var_os(INSIDE).is_some() {
        server("ip").args(["link", "set", "lo", "up"]).run().succeeded();
        return test();
    }
    let mut command = Command::new("unshare");
    command.args(["--map-root-user", "--net", "--mount"]).arg(std::env::current_exe().unwrap());
    let report =
        command.args(["--exact", std::thread::current().name().unwrap()]).env(INSIDE, "1").run().text();
    assert!(report.contains("ok. 1 passed"), "{report}");
}

/// Makes these the system's resolvers and those behind systemd-resolved, for this test alone.
pub fn set_resolvers(sandbox: &Sandbox, system: &str, behind_systemd: &str) {
    assert!(std::env::var_os(INSIDE).is_some());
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
