//! What released versions wrote must keep opening. `e2e/released/README.md` says what each archive holds.

use pico_e2e::bind::{Bind, Signing};
use pico_e2e::origin::Origin;
use pico_e2e::process::{Run, eventually};
use pico_e2e::sandbox::{HOST, Sandbox};
use pico_e2e::screen::{Picture, Xvfb};
use pico_e2e::top;
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::process::Command;

const PROBE: &str = "demo.test/probe";
const PAINT: &str = "demo.test/paint";
/// The colour of the stroke in `paint`, which has a swatch of it too.
const INK: u32 = 0x1c1c1c;

pub fn unpacked() -> Sandbox {
    let sandbox = Sandbox::default();
    let mut tar = Command::new("tar");
    tar.args(["-I", "zstd --long", "--no-same-owner", "-xf"]).arg(top().join("e2e/released/ca72919.tar.zst"));
    tar.current_dir(sandbox.path("")).run().succeeded();
    sandbox
}

/// A new profile, and the released site on the network.
fn served() -> (Sandbox, Origin, Bind) {
    let sandbox = unpacked();
    fs::remove_dir_all(sandbox.path("home")).unwrap();
    let origin = Origin::serve(&sandbox);
    let record =
        sandbox.picodesk(["dns-record", "--key", "key", "--host", HOST, "--origin", &origin.url]).run();
    let bind = Bind::serve(&sandbox, &[(HOST, Signing::Sound, record.text())]);
    (sandbox, origin, bind)
}

fn with_passphrase(sandbox: &Sandbox, words: &[&str]) {
    sandbox.picodesk(["--passphrase-file", "passphrase", "--yes"]).args(words).run().succeeded();
}

#[track_caller]
fn expect_probes_data(sandbox: &Sandbox) {
    sandbox.picodesk(["apps", "export", PROBE, "exported"]).run().succeeded();
    Command::new("diff").args(["-r", "data", "exported"]).current_dir(sandbox.path("")).run().succeeded();
}

/// Whether there is ink below the toolbar, which starts at `top`.
fn has_stroke(picture: &Picture, top: usize) -> bool {
    picture.pixels[(top + 60) * picture.width..].iter().filter(|&&pixel| pixel == INK).count() > 200
}

#[test]
fn a_released_site_opens() {
    let (sandbox, _origin, _bind) = served();
    sandbox.open(PROBE, &["put", "/data/new", "written"]).run().succeeded();
    assert_eq!(sandbox.open(PROBE, &["get", "/data/new"]).run().text(), "written");
}

#[test]
fn a_released_profile_opens_offline_with_all_of_its_data() {
    let sandbox = unpacked();
    assert_eq!(sandbox.open(PROBE, &["get", "/data/note"]).run().text(), "apricot");
    assert_eq!(sandbox.picodesk(["apps", "network", PROBE, "--json"]).run().json()["network"], "off");
    expect_probes_data(&sandbox);
}

#[test]
fn a_released_app_still_reads_its_data_after_an_import_of_files_with_modes() {
    let sandbox = unpacked();
    fs::set_permissions(sandbox.write("more/script", "plum"), fs::Permissions::from_mode(0o700)).unwrap();
    sandbox.picodesk(["apps", "import", PROBE, "more"]).run().succeeded();
    assert_eq!(sandbox.open(PROBE, &["get", "/data/script"]).run().text(), "plum");
}

#[test]
fn a_released_profiles_suspended_tab_resumes() {
    let sandbox = unpacked();
    let screen = Xvfb::start(&sandbox);
    let _window = sandbox.picodesk([""; 0]).env("DISPLAY", &screen.display).start();
    screen.focus_window();
    screen.wait_for("the stroke", |picture| has_stroke(picture, 96) && picture.count(0xffffff) > 400_000);
    let snapshots = fs::read_dir(sandbox.path("home/snapshots")).unwrap().next().unwrap().unwrap().path();
    eventually("the snapshot to be spent", || {
        (!snapshots.join("tab-4d7640490e2d2aa0").exists()).then_some(())
    });
}

#[test]
fn a_released_chain_of_capsules_loads() {
    let (sandbox, _origin, _bind) = served();
    with_passphrase(&sandbox, &["capsule", "load", "probe-2.capsule"]);
    expect_probes_data(&sandbox);
}

#[test]
fn a_released_capsule_of_a_running_app_resumes() {
    let (sandbox, _origin, _bind) = served();
    with_passphrase(&sandbox, &["capsule", "load", "paint-running.capsule"]);
    let ran = sandbox.picodesk(["open", PAINT, "--headless", "--screenshot", "paint.png"]).run();
    assert!(ran.status == 0 && !ran.stderr.contains("afresh"), "{}", ran.stderr);
    assert!(has_stroke(&Picture::load(&sandbox.path("paint.png")), 0));
}

#[test]
fn a_released_export_of_a_profile_imports() {
    let sandbox = unpacked();
    fs::remove_dir_all(sandbox.path("home")).unwrap();
    with_passphrase(&sandbox, &["profile", "import", "profile.export"]);
    expect_probes_data(&sandbox);
}
