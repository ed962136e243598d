//! Files and lines in the backtraces that `dev` prints, and not in a release.

use pico_e2e::process::Run;
use pico_e2e::sandbox::Sandbox;
use std::collections::BTreeSet;
use std::process::Command;

const PROGRAM: &str = "#[inline(always)]
fn inner(count: usize) -> u8 {
    [1, 2, 3][count + 5]
}

fn main() {
    println!(\"{}\", inner(std::env::args().count()));
}
";

fn names_lines_for(target: &str) {
    let sandbox = Sandbox::default();
    sandbox.write("app/pico.toml", "name = 'app'");
    sandbox.write("app/app.rs", PROGRAM);
    let mut rustc = Command::new("rustc");
    rustc.args(["app.rs", "-Copt-level=1", "-Cdebuginfo=line-tables-only", "--target", target]);
    rustc.current_dir(sandbox.path("app")).run().succeeded();
    let dev = sandbox.picodesk(["dev", "app", "--headless"]).start();
    let folder = sandbox.path("app").canonicalize().unwrap();
    dev.expect_error(&format!("inner, at {}/app.rs:3", folder.display()));
    dev.expect_error(&format!("main, at {}/app.rs:7", folder.display()));
}

#[test]
fn dev_names_the_lines_of_a_module() {
    names_lines_for("wasm32-wasip1");
}

#[test]
fn dev_names_the_lines_of_a_module_with_shared_memory() {
    names_lines_for("wasm32-wasip1-threads");
}

#[test]
fn dev_names_the_lines_of_a_component() {
    names_lines_for("wasm32-wasip2");
}

#[test]
fn a_release_is_the_same_whatever_folder_its_dwarf_names() {
    let packs = |folder: &str| {
        let sandbox = Sandbox::default();
        let module = format!(r#"(module (func (export "_start")) (@custom ".debug_str" "{folder}"))"#);
        sandbox.write("app/pico.toml", "name = 'app'");
        sandbox.write("app/app.wasm", wat::parse_str(module).unwrap());
        sandbox.pack("app", "https://origin.test/", &[]);
        let entries = std::fs::read_dir(sandbox.path("site/packs")).unwrap();
        entries.map(|entry| entry.unwrap().file_name()).collect::<BTreeSet<_>>()
    };
    assert_eq!(packs("/home/one"), packs("/home/two"));
}
