//! The shape of the project, as `docs/architecture.md` gives it.

mod modules;
mod tokens;

use pico_e2e::process::Run;
use pico_e2e::top;
use serde_json::Value;
use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

const WORKSPACES: [&str; 5] = [".", "guest", "sample-apps", "e2e/unported", "fuzz"];
const PROTOCOL: &str = "protocol/*";
const KERNEL: &str = "pico-kernel";
const JAIL: &str = "pico-kernel/jail";
const SERVICE_JAIL: &str = "shell/service-jail";
const HUGE_PAGES: &str = "shell/huge-pages";

/// For each crate's folder, the crates of ours that it may use. A `*` at the end stands for any folder. The first
/// match counts.
const ARROWS: &[(&str, &[&str])] = &[
    (PROTOCOL, &[PROTOCOL]),
    (KERNEL, &["protocol/abi", JAIL]),
    (JAIL, &["protocol/abi"]),
    ("pico-kernel/probe", &["protocol/abi", KERNEL]),
    ("cache-app", &[PROTOCOL, JAIL, SERVICE_JAIL, HUGE_PAGES]),
    ("storage-app", &[PROTOCOL, JAIL, SERVICE_JAIL]),
    ("verifier", &["protocol/abi"]),
    ("packaging/font", &[]),
    ("packaging", &[PROTOCOL, "packaging/font"]),
    // The shell, from the bottom up.
    (HUGE_PAGES, &[]),
    (SERVICE_JAIL, &[JAIL]),
    ("shell/capsules", &[PROTOCOL, JAIL, SERVICE_JAIL, HUGE_PAGES]),
    ("shell/files", &[PROTOCOL]),
    ("shell/uplink", &[PROTOCOL, JAIL, SERVICE_JAIL]),
    ("shell/resolver", &[PROTOCOL, JAIL, "shell/uplink"]),
    ("shell/launcher", &[PROTOCOL]),
    ("shell/profile/base", &[PROTOCOL]),
    ("shell/profile", &[PROTOCOL, JAIL, "shell/profile/base"]),
    // The messages carry the kernel's words for an isolation and an exit.
    ("shell/messages", &[PROTOCOL, JAIL, KERNEL, "shell/profile/base"]),
    ("shell/core", &[PROTOCOL, JAIL, KERNEL, "shell/launcher", "shell/messages", "shell/profile/base"]),
    // A client probes KVM with the kernel's own code.
    ("shell/client", &[PROTOCOL, JAIL, KERNEL, "pico-kernel/probe", "shell/messages", "shell/profile"]),
    (
        "shell/data",
        &[PROTOCOL, JAIL, "guest/fs", "shell/capsules", "shell/client", "shell/messages", "shell/profile"],
    ),
    (
        "shell/services",
        &[PROTOCOL, JAIL, HUGE_PAGES, "shell/client", "shell/files", "shell/messages", "shell/profile"],
    ),
    ("shell/window/tiny-xlib", &[]),
    (
        "shell/window",
        &[
            PROTOCOL,
            JAIL,
            "sdk/raster",
            "sdk/text",
            "shell/client",
            "shell/data",
            "shell/messages",
            "shell/profile",
            "shell/services",
            "shell/window/tiny-xlib",
        ],
    ),
    // `run` embeds a kernel of its own, which it sets up as the core does.
    (
        "shell/cli",
        &[PROTOCOL, KERNEL, "shell/client", "shell/core", "shell/files", "shell/profile", "shell/services"],
    ),
    // The publisher's tools, and the commands that look after stored data.
    ("shell/cli/tools", &[PROTOCOL, JAIL, KERNEL, "cache-app", "guest/fs", "packaging", "shell/*"]),
    // Each program's `main`.
    ("shell", &[KERNEL, "cache-app", "storage-app", "shell/*"]),
    // Inside a container.
    ("guest/sys", &[PROTOCOL]),
    ("guest/fs", &[PROTOCOL]),
    ("guest/terminal", &[PROTOCOL]),
    ("guest/x11", &[PROTOCOL]),
    ("guest/atspi", &[PROTOCOL]),
    ("guest/boot", &[PROTOCOL, "guest/sys"]),
    (
        "guest/os",
        &[
            "protocol/abi",
            "protocol/image",
            "protocol/ip",
            "protocol/services",
            "guest/fs",
            "guest/sys",
            "guest/terminal",
        ],
    ),
    ("guest/wasm/base", &[PROTOCOL, "guest/os"]),
    ("guest/wasm", &[PROTOCOL, "guest/os", "guest/sys", "guest/wasm/base"]),
    ("guest/component", &[PROTOCOL, "guest/os", "guest/sys", "guest/wasm/base"]),
    ("guest/component/runtime", &["guest/component", "guest/os", "guest/sys"]),
    ("guest/linux", &[PROTOCOL, "guest/atspi", "guest/os", "guest/sys", "guest/x11"]),
    ("guest/linux/runtime", &["guest/linux", "guest/os", "guest/sys"]),
    ("guest/runtime", &[PROTOCOL, "guest/os", "guest/sys", "guest/wasm"]),
    // For authors.
    ("sdk/macros", &[]),
    ("sdk/raster", &["protocol/services"]),
    ("sdk/rust", &["protocol/services", "sdk/macros"]),
    ("sdk/text", &[]),
    ("sdk/egui", &["sdk/raster", "sdk/rust", "sdk/text"]),
    ("sdk/egui-base", &["sdk/egui"]),
    ("sdk/http", &["sdk/rust"]),
    ("sdk/eframe", &["sdk/egui", "sdk/rust"]),
    ("sdk/eframe-futures", &["sdk/eframe"]),
    ("sdk/eframe-web-sys", &["sdk/eframe"]),
    ("sample-apps/sheets", &["sdk/*", "sample-apps/sheets/workbook"]),
    ("sample-apps/*", &["sdk/*"]),
    // Tests and chores.
    ("e2e/apps", &["sdk/*"]),
    ("e2e/ported", &["sdk/*"]),
    ("e2e/conformance", &[]),
    ("e2e/unported/*", &[]),
    ("e2e/hostile", &[PROTOCOL, "guest/sys"]),
    (
        "e2e/fuzz",
        &[
            PROTOCOL,
            JAIL,
            KERNEL,
            "guest/fs",
            "shell/capsules",
            "shell/profile",
            "shell/resolver",
            "shell/services",
            "storage-app",
        ],
    ),
    ("e2e", &[PROTOCOL, JAIL, KERNEL]),
    ("fuzz", &["e2e/fuzz"]),
    ("xtask", &[]),
    ("xtask/stopgap", &[]),
];

/// The crates that run between a click on a link and the app's first frame. They use all the others that do.
const LINK_FOLLOWERS: [&str; 7] =
    ["shell/cli", "shell/window", "shell/core", "shell/resolver", "shell/uplink", "cache-app", "storage-app"];

/// Each is trusted code. None knows of Wasm, HTTP, DNS, TCP, SQL or windows.
const KERNEL_LIBRARIES: [&str; 10] = [
    "blake3",
    "ed25519-dalek",
    "kvm-bindings",
    "kvm-ioctls",
    "landlock",
    "libc",
    "rustix",
    "seccompiler",
    "thiserror",
    "zerocopy",
];

/// A package of ours.
struct Package {
    /// From the top of the checkout.
    folder: String,
    /// The folders of the packages of ours that it uses, other than in its tests.
    uses: Vec<String>,
    /// The names of the other packages that it uses, other than in its tests.
    libraries: Vec<String>,
    /// The first file of each of its crates: the library, programs, tests, examples and build script.
    roots: Vec<PathBuf>,
}

static PACKAGES: LazyLock<Vec<Package>> = LazyLock::new(|| {
    let mut packages = Vec::new();
    for workspace in WORKSPACES {
        let mut cargo = Command::new(env!("CARGO"));
        cargo.args(["metadata", "--no-deps", "--format-version=1"]).current_dir(top().join(workspace));
        packages.extend(cargo.run().json()["packages"].as_array().unwrap().iter().map(Package::read));
    }
    packages
});

impl Package {
    fn read(metadata: &Value) -> Self {
        let from_top = |folder: &Path| folder.strip_prefix(top()).unwrap().display().to_string();
        let manifest = Path::new(metadata["manifest_path"].as_str().unwrap());
        let targets = metadata["targets"].as_array().unwrap();
        let mut package = Self {
            folder: from_top(manifest.parent().unwrap()),
            uses: Vec::new(),
            libraries: Vec::new(),
            roots: targets.iter().map(|target| target["src_path"].as_str().unwrap().into()).collect(),
        };
        for dependency in metadata["dependencies"].as_array().unwrap() {
            match dependency["path"].as_str() {
                _ if dependency["kind"] == "dev" => {}
                Some(folder) => package.uses.push(from_top(Path::new(folder))),
                None => package.libraries.push(dependency["name"].as_str().unwrap().into()),
            }
        }
        package
    }

    fn in_folder(folder: &str) -> &'static Self {
        let found = PACKAGES.iter().find(|package| package.folder == folder);
        found.unwrap_or_else(|| panic!("no workspace has {folder} as a member"))
    }

    /// The folders of the packages of ours that it uses, directly or through others.
    fn reaches(&self) -> BTreeSet<&str> {
        let indirect = self.uses.iter().flat_map(|folder| Self::in_folder(folder).reaches());
        indirect.chain(self.uses.iter().map(String::as_str)).collect()
    }
}

fn matches(pattern: &str, folder: &str) -> bool {
    pattern.strip_suffix('*').map_or(pattern == folder, |start| folder.starts_with(start))
}

#[test]
fn crates_depend_only_along_the_arrows() {
    let mut faults = Vec::new();
    for Package { folder, uses, .. } in PACKAGES.iter() {
        let Some((_, allowed)) = ARROWS.iter().find(|(pattern, _)| matches(pattern, folder)) else {
            faults.push(format!("{folder} has no row in the table of arrows"));
            continue;
        };
        for used in uses {
            if !allowed.iter().any(|pattern| matches(pattern, used)) {
                faults.push(format!("{folder} may not use {used}"));
            }
        }
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

#[test]
fn nothing_that_follows_a_link_depends_on_packaging() {
    for folder in LINK_FOLLOWERS {
        assert!(!Package::in_folder(folder).reaches().contains("packaging"), "{folder} depends on packaging");
    }
}

#[test]
fn the_library_os_knows_nothing_of_wasm() {
    let os = Package::in_folder("guest/os");
    for package in os.reaches().into_iter().map(Package::in_folder).chain([os]) {
        for library in &package.libraries {
            assert!(!library.starts_with("wasm"), "{} uses {library}", package.folder);
        }
    }
}

#[test]
fn the_kernel_uses_only_its_listed_libraries() {
    for folder in [KERNEL, JAIL] {
        for library in &Package::in_folder(folder).libraries {
            assert!(KERNEL_LIBRARIES.contains(&library.as_str()), "{folder} may not use {library}");
        }
    }
}

#[test]
fn no_crate_has_a_cycle_among_its_top_level_modules() {
    let roots = PACKAGES.iter().flat_map(|package| &package.roots);
    let cycles: Vec<_> = roots.flat_map(|root| modules::cycles(root)).collect();
    assert!(cycles.is_empty(), "{}", cycles.join("\n"));
}

#[test]
fn the_kernel_keeps_to_its_budget_and_its_reference_lists_every_call() {
    let count = "find pico-kernel -name '*.rs' -not -path '*/tests/*' -exec cat {} + | wc -l";
    let lines: usize =
        Command::new("sh").args(["-c", count]).current_dir(top()).run().text().parse().unwrap();
    assert!((1000..=5000).contains(&lines), "{lines} lines");

    let reference = fs::read_to_string(top().join("docs/abi.md")).unwrap().replace('_', "");
    let calls: Vec<pico_abi::Call> =
        (0..256u64).filter_map(|number| zerocopy::try_transmute!(number).ok()).collect();
    assert!((1..=20).contains(&calls.len()));
    for call in calls {
        assert!(
            reference.contains(&format!("| {} | `{call:?}` |", call as u64).to_lowercase()),
            "docs/abi.md lacks {call:?}"
        );
    }
    for isolation in [pico_kernel::Isolation::Process, pico_kernel::Isolation::Kvm] {
        assert!(
            reference.contains(&format!("{} system calls", pico_kernel::allowed_system_calls(isolation)))
        );
    }
}
