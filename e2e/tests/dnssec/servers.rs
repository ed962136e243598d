//! The DNS of a small Internet, for a test that has a network of its own.

use crate::zone::{Key, Zone};
use pico_e2e::process::{Run, Running, server};
use pico_e2e::sandbox::Sandbox;

/// BIND with every zone at once, which passes on faults that a resolver might tidy away.
pub const BIND: &str = "127.0.1.4";
/// Follows the delegations from the root, and validates, as a provider's resolver does.
pub const UNBOUND: &str = "127.0.2.1";
/// Forwards to Unbound, with a home router's settings.
pub const DNSMASQ: &str = "127.0.3.1";
/// The same, with its own validation turned on.
pub const VALIDATING_DNSMASQ: &str = "127.0.3.2";

/// The servers of the root, of top-level domains and of domains.
const LEVELS: [&str; 3] = ["127.0.1.1", "127.0.1.2", "127.0.1.3"];

/// An unsigned root zone.
pub fn root(children: &[Zone]) -> Zone {
    let servers: String =
        (0..).zip(LEVELS).map(|(level, address)| format!("level{level}. A {address}\n")).collect();
    Zone::new(".", &servers, children)
}

pub fn bind(sandbox: &Sandbox, zones: &[Zone]) -> Running {
    let mut config = String::from("controls { };\n");
    for (level, address) in LEVELS.into_iter().chain([BIND]).enumerate() {
        // BIND listens only where an interface has that very address.
        server("ip").args(["address", "replace", address, "dev", "lo"]).run().succeeded();
        config += &format!("view level{level} {{ match-destinations {{ {address}; }};\n");
        for zone in zones.iter().filter(|zone| zone.level() == level || address == BIND) {
            sandbox.write(&format!("zones/{}zone", zone.name), &zone.text);
            config += &format!("zone \"{0}\" {{ type primary; file \"zones/{0}zone\"; }};\n", zone.name);
        }
        config += "};\n";
    }
    config += "options { recursion no; notify no; dnssec-validation no; listen-on { 127.0.1.0/24; };
        check-names primary ignore; listen-on-v6 { none; }; pid-file none; session-keyfile none; };";
    sandbox.write("named.conf", config);
    let running =
        server("named").args(["-g", "-n", "1", "-c", "named.conf"]).current_dir(sandbox.path("")).start();
    running.expect_error("all zones loaded");
    running.expect_error("running");
    running
}

pub fn unbound(sandbox: &Sandbox, root_key: &Key) -> Running {
    sandbox.write("hints", format!(". 60 NS level0.\nlevel0. 60 A {}\n", LEVELS[0]));
    sandbox.write("unbound.key", root_key.dnskey("."));
    let config = format!(
        "server:\n interface: {UNBOUND}\n access-control: 127.0.0.0/8 allow\n do-ip6: no\n do-not-query-localhost: no
         root-hints: hints\n trust-anchor-file: unbound.key
         username: \"\"\n chroot: \"\"\n directory: \"\"\n pidfile: \"\"\n use-syslog: no\n"
    );
    sandbox.write("unbound.conf", config);
    let running = server("unbound").args(["-d", "-c", "unbound.conf"]).current_dir(sandbox.path("")).start();
    running.expect_error("start of service");
    running
}

/// It validates if it is given the root's key.
pub fn dnsmasq(root_key: Option<&Key>) -> Running {
    // OpenWrt's defaults.
    let router = "--domain-needed --bogus-priv --localise-queries --stop-dns-rebind --rebind-localhost-ok \
                  --local=/lan/ --domain=lan --expand-hosts --cache-size=1000 --edns-packet-max=1232";
    let mut command = server("dnsmasq");
    command.args(["--conf-file=/dev/null", "--no-resolv", "--no-hosts", "--bind-interfaces"]);
    // Not `--no-daemon`, under which one TCP connection holds up every other query.
    command.args(["--keep-in-foreground", "--log-facility=-", "--pid-file=", "--user=", "--group="]);
    command.args(router.split_whitespace()).arg(format!("--server={UNBOUND}"));
    let address = root_key.map_or(DNSMASQ, |key| {
        let ds = key.ds(".", "SHA-256");
        let fields: Vec<_> = ds.split_whitespace().skip(3).collect();
        command.arg("--dnssec").arg(format!("--trust-anchor=.,{}", fields.join(",")));
        VALIDATING_DNSMASQ
    });
    server("ip").args(["address", "replace", address, "dev", "lo"]).run().succeeded();
    let running = command.arg(format!("--listen-address={address}")).start();
    running.expect_error("using nameserver");
    running
}
