//! KVMs that list too little, fail, hang or give wrong answers.
//!
//! Each test prepares what is slow to make, and then runs itself again on the emulated machine, whose KVM it spoils.
//! This machine's own may not do: a paravirtual KVM can't hide AVX from a guest.
#![allow(clippy::unwrap_used)]

use pico_e2e::origin::Origin;
use pico_e2e::process::{Ran, Run};
use pico_e2e::sandbox::{Sandbox, is_walled_in, repeat_under_kvm};
use pico_e2e::{app, built};
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;

/// Names the folder that the first run has prepared.
const PREPARED: &str = "PICODESK_TEST_PREPARED";
/// It exits with status 7.
const MODULE: &str = r#"(module (import "wasi_snapshot_preview1" "proc_exit" (func $exit (param i32)))
    (func (export "_start") (call $exit (i32.const 7))))"#;

/// Returns the prepared folder in the run that is to do the work, which has mounts of its own.
fn where_kvm_is(prepare: impl FnOnce(&Sandbox)) -> Option<PathBuf> {
    if let Some(prepared) = std::env::var_os(PREPARED) {
        return is_walled_in().then(|| prepared.into());
    }
    let prepared = Sandbox::default();
    prepare(&prepared);
    let folder = prepared.path("");
    let environment = [(PREPARED, folder.as_path()), ("WITH_KVM", Path::new("emulated"))];
    repeat_under_kvm(&[std::thread::current().name().unwrap()], &environment);
    None
}

/// A machine whose nursery has the faulty library preloaded.
struct Machine(Sandbox);

impl Machine {
    fn new() -> Self {
        let sandbox = Sandbox::default();
        let nursery = built("release/picodesk-nursery");
        fs::copy(&nursery, sandbox.path("real-nursery")).unwrap();
        let script = format!(
            "#!/bin/sh\ncd '{}' && . ./fault && LD_PRELOAD='{}' exec ./real-nursery \"$@\"\n",
            sandbox.path("").display(),
            built("release/examples/libfaulty_kvm.so").display()
        );
        let stand_in = sandbox.write("nursery", script);
        fs::set_permissions(&stand_in, fs::Permissions::from_mode(0o755)).unwrap();
        Command::new("mount").arg("--bind").arg(stand_in).arg(nursery).run().succeeded();
        sandbox.write("seven.wasm", wat::parse_str(MODULE).unwrap());
        Self(sandbox)
    }

    fn set_fault(&self, fault: &str) {
        self.0.write("fault", format!("export KVM_FAULT={fault}\n"));
    }

    /// The isolation, the level of code, and what `doctor` says of the first.
    fn doctor(&self) -> [String; 3] {
        let report = self.0.picodesk(["doctor", "--json", "--isolation", "auto"]).run().json();
        [&report["isolation"], &report["checks"][1]["detail"], &report["checks"][0]["detail"]]
            .map(|text| text.as_str().unwrap().to_owned())
    }

    fn run(&self, isolation: &str) -> Ran {
        self.0.picodesk(["run", "seven.wasm", "--isolation", isolation]).env("PICODESK_LOG", "debug").run()
    }
}

#[test]
fn each_faulty_kvm_gets_the_strongest_isolation_that_works() {
    if where_kvm_is(|_| {}).is_none() {
        return;
    }
    assert_eq!(pico_image::Cpu::detect(), Some(pico_image::Cpu::V3), "this test needs AVX2");
    let machine = Machine::new();
    let cases = [
        ("refuses-to-run", "process", "x86-64-v3", "Resource temporarily unavailable"),
        ("hangs", "process", "x86-64-v3", "did not finish a short test"),
        ("loses-sse", "process", "x86-64-v3", "vector registers were lost"),
        ("loses-avx", "kvm", "x86-64-v2", "AVX doesn't work there"),
        ("refuses-avx", "kvm", "x86-64-v2", "AVX doesn't work there"),
        ("lists-little", "kvm", "x86-64-v3", "kept its vector registers"),
    ];
    for (fault, isolation, level, finding) in cases {
        machine.set_fault(fault);
        let found = machine.doctor();
        assert!(found[..2] == [isolation, level] && found[2].contains(finding), "{fault}: {found:?}");
        let ran = machine.run("auto");
        assert_eq!(ran.status, 7, "{fault}: {}", ran.stderr);
        assert!(!ran.stderr.contains("probing KVM"), "{fault}: the launch waited for a probe");
    }

    // This KVM has passed its probe, and only now fails.
    machine.set_fault("refuses-to-run");
    machine.run("auto").refused("its container failed: Resource temporarily unavailable");
    machine.run("auto").failed(7, "probing KVM");
    machine.run("kvm").refused("KVM isolation was asked for, but KVM can't run a virtual machine");
}

#[test]
fn a_kvm_without_avx_opens_a_fetched_link_offline() {
    let Some(prepared) = where_kvm_is(|sandbox| {
        let link = sandbox.pack_with_only(app("probe"), "https://origin.test/", &[], &[]);
        sandbox.write("link", link);
    }) else {
        return;
    };
    let machine = Machine::new();
    machine.set_fault("loses-avx");
    let sandbox = &machine.0;
    let (origin, link) = serve_again(sandbox, &prepared);
    sandbox.picodesk(["cache", "fetch", &link]).run().succeeded();
    sandbox.settle();
    origin.go_down();
    assert_eq!(sandbox.open(&link, &[]).run().text(), "hello");
}

fn serve_again(sandbox: &Sandbox, prepared: &Path) -> (Origin, String) {
    Command::new("cp").arg("-r").arg(prepared.join("site")).arg(sandbox.path("site")).run().succeeded();
    let origin = Origin::serve(sandbox);
    let link = fs::read_to_string(prepared.join("link")).unwrap();
    let link = format!("{}&o={}", link.split_once("&o=").unwrap().0, origin.url);
    (origin, link)
}
