//! The demo's first build of Picodesk, which `xtask/src/stopgap.rs` describes.
#![allow(clippy::unwrap_used)]

use pico_e2e::process::Run;
use pico_e2e::sandbox::Sandbox;
use pico_e2e::{built, top};
use std::collections::BTreeSet;
use std::fs;
use std::process::Command;

/// What `picodesk` is built from, with these options of `cargo tree`. Each is a name, a version and its features.
fn libraries(options: &[&str]) -> BTreeSet<String> {
    let mut tree = Command::new(env!("CARGO"));
    tree.args(["tree", "--locked", "--offline", "--package", "picodesk"]).args(options);
    tree.args(["--prefix", "none", "--format", "{p} {f}"]).current_dir(top());
    let tree = tree.run().text();
    let lines = tree.lines().filter(|line| !line.is_empty());
    lines.map(|line| line.trim_end_matches("(*)").trim().to_owned()).collect()
}

fn name(library: &str) -> &str {
    library.split([' ', '@']).next().unwrap()
}

#[test]
fn only_libraries_of_the_tools_are_left_unoptimised() {
    let outside_tools = libraries(&["--edges", "normal", "--prune", "pico-tools"]);
    let outside_tools: Vec<_> = outside_tools.iter().map(|library| name(library)).collect();
    assert!(outside_tools.contains(&"winit"), "{outside_tools:?}");

    let config = fs::read_to_string(top().join("xtask/stopgap/unoptimised.toml")).unwrap();
    let unoptimised: Vec<_> = config.lines().filter_map(|line| line.strip_suffix(".opt-level = 0")).collect();
    assert!(unoptimised.contains(&"cranelift-codegen"), "{config}");
    for package in unoptimised {
        let package = name(package.trim_matches('"'));
        assert!(
            !outside_tools.contains(&package),
            "the window or a service would have {package} unoptimised"
        );
    }
}

#[test]
fn libraries_outside_the_compiler_have_the_features_of_the_whole_build() {
    let whole = libraries(&["--edges", "normal,build"]);
    let stopgap =
        libraries(&["--edges", "normal,build", "--package", "pico-stopgap", "--no-default-features"]);
    let different: Vec<_> = stopgap.difference(&whole).map(|library| name(library)).collect();
    let expected =
        ["pico-packaging", "pico-stopgap", "pico-tools", "picodesk", "pulley-interpreter", "wasmtime"];
    assert_eq!(different, expected);
}

#[test]
fn the_real_stopgap_shows_paint_and_says_what_it_lacks() {
    let sandbox = Sandbox::default();
    // A later run reuses this build.
    let target = built("release").with_file_name("stopgap-target");
    let mut demo = Command::new(built("release/xtask"));
    demo.arg("demo").arg(sandbox.path("demo")).env("CARGO_TARGET_DIR", &target);
    demo.env_remove("DISPLAY").env_remove("WAYLAND_DISPLAY");
    let report = demo.run().text();
    assert!(report.contains("the app's screen is saved in"), "{report}");

    sandbox.write("component.wasm", fs::read(built("wasm32-wasip2/release/plain.wasm")).unwrap());
    for words in ["publish demo/site copy", "profile export copy", "run component.wasm"] {
        let mut picodesk = Command::new(target.join("demo/stopgap/picodesk"));
        picodesk
            .args(words.split(' '))
            .current_dir(sandbox.path(""))
            .env("PICODESK_HOME", sandbox.path("home"));
        picodesk.run().refused("the demo's first build");
    }
}
