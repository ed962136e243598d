//! Set-up and chores: `cargo xtask demo`, `dist`, `build`, `test`, `compat`, `lint` and `bench`.

mod cpython;
mod debian;
mod demo;
mod dist;
mod freshness;
mod job;
mod programs;
mod servers;
mod shell;
mod stopgap;
mod suites;
mod system;
mod toolkit;
mod unported;

use dist::Compression;
use job::Job;
use shell::{Result, cargo, cargo_unoptimised, packages, run, target};
use std::path::Path;
use std::process::{Command, ExitCode};
use std::time::SystemTime;

const USAGE: &str = "usage: cargo xtask demo [FOLDER] | dist [FOLDER] | build [--unit-tests] | \
                     test [FILTER | --lint] | compat [FILTER] | lint | bench [--json] [ROW...]";
/// Tells the tests and the benchmark which isolation to use.
const ISOLATION: &str = "PICODESK_TEST_ISOLATION";
const WASM: &str = "wasm32-wasip1";

fn main() -> ExitCode {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let outcome = match arguments.split_first().map(|(task, rest)| (task.as_str(), rest)) {
        Some(("demo", [])) => demo::run(&shell::top().join(".demo")),
        Some(("demo", [folder])) => demo::run(Path::new(folder)),
        Some(("dist", [])) => dist(&shell::top().join("dist")),
        Some(("dist", [folder])) => dist(Path::new(folder)),
        Some(("build", [])) => prepare_tests(),
        Some(("build", [option])) if option == "--unit-tests" => suites::compile_guest_and_samples(),
        Some(("test", [])) => test(),
        Some(("test", [option])) if option == "--lint" => test_and_lint(),
        Some(("test", filter)) => test_matching(filter),
        Some(("compat", rest)) => compat(rest),
        Some(("lint", [])) => lint(),
        Some(("bench", rest)) => bench(rest),
        _ => Err(USAGE.into()),
    };
    outcome.map_or_else(
        |error| {
            eprintln!("error: {error}");
            ExitCode::FAILURE
        },
        |()| ExitCode::SUCCESS,
    )
}

fn dist(folder: &Path) -> Result {
    system::install(&[system::BUILD, system::DIST])?;
    run(cargo(".", "build").arg("--workspace"))?;
    toolkit::build()?;
    dist::make(folder, Compression::Thorough)
}

/// Always the whole workspace in one profile, so that every crate has one set of features and is built once.
fn fetch_and_build() -> Result {
    system::rust_part("target", WASM)?;
    // Fetching mostly waits, and Cargo leaves a core idle at times.
    std::thread::scope(|scope| {
        let fetching = scope.spawn(fetch_servers_and_programs);
        run(cargo(".", "build").args(["--workspace", "--bins", "--examples"]))?;
        fetching.join().map_err(|_| "fetching panicked")?
    })?;
    run(cargo("sample-apps", "build").args(["--target", WASM]))?;
    unported::build()?;
    toolkit::build()?;
    programs::fetch_font()?;
    programs::build_c_apps()
}

fn fetch_servers_and_programs() -> Result {
    servers::unpack()?;
    programs::fetch()
}

/// Builds or fetches all that the tests run.
fn prepare_tests() -> Result {
    let began = SystemTime::now();
    system::install(&[
        system::BUILD,
        system::DESKTOP,
        system::APPS,
        system::GAME,
        system::DIST,
        system::TESTS,
        system::WINDOW_TESTS,
    ])?;
    fetch_and_build()?;
    debian::fetch(debian::QUICK)?;
    let packages = target().join("packages");
    dist::make(&packages, Compression::Quick)?;
    freshness::record_sources(
        &packages,
        &[target().join("release/picodesk"), shell::top().join("packaging/desktop")],
    )?;
    freshness::record_build(began)
}

fn compile_tests() -> Result {
    system::install(&[system::BUILD])?;
    // The unoptimised builds have a lock of their own, so they can take the time that the main build leaves idle.
    let unit_tests = Job::start_when_idle("unit-tests", &["build", "--unit-tests"])?;
    let others = prepare_tests().and_then(|()| suites::compile());
    others.and(unit_tests.finish())
}

fn test() -> Result {
    compile_tests()?;
    suites::run_all_but_long()
}

fn test_matching(filter: &[String]) -> Result {
    prepare_tests()?;
    debian::fetch(debian::LONG)?;
    suites::run_matching(filter)
}

/// The lint takes the time that the tests spend waiting. It starts once they are compiled, since it holds Cargo's lock.
fn test_and_lint() -> Result {
    compile_tests()?;
    let lint = Job::start_when_idle("lint", &["lint"])?;
    suites::run_all_but_long().and(lint.finish())
}

/// Runs the host's tests under each isolation, with this machine's own KVM.
fn compat(filter: &[String]) -> Result {
    prepare_tests()?;
    cpython::fetch()?;
    debian::fetch(debian::LONG)?;
    let process = run(suites::host(filter).env(ISOLATION, "process"));
    if !has_kvm() {
        let cause = "only process isolation was tested, since this machine has no KVM that runs a container";
        return process.and(Err(format!("{cause}; `picodesk doctor` says why").into()));
    }
    let mut under_kvm = suites::host(filter);
    if !filter.iter().any(|word| word == "--") {
        under_kvm.arg("--");
    }
    process.and(run(under_kvm.args(["--skip", suites::UNDER_KVM]).env(ISOLATION, "kvm")))
}

/// Whether this machine's own KVM runs a container. `picodesk` must have been built.
fn has_kvm() -> bool {
    shell::output(Command::new(shell::top().join("e2e/has-kvm")).env("CARGO_TARGET_DIR", target())).is_some()
}

fn lint() -> Result {
    system::install(&[system::BUILD, system::APPS])?;
    ["rustfmt", "clippy"].iter().try_for_each(|component| system::rust_part("component", component))?;
    system::rust_part("target", WASM)?;
    for workspace in [".", "guest", "sample-apps", unported::WORKSPACE] {
        run(Command::new("cargo")
            .args(["fmt", "--all", "--check"])
            .current_dir(shell::top().join(workspace)))?;
    }
    let strictly = ["--all-targets", "--", "-D", "warnings"];
    // In the release profile, clippy reuses the macros, build scripts and C libraries that the tests have built.
    run(cargo(".", "clippy").arg("--workspace").args(strictly))?;
    // The demo's first build has code of its own.
    run(cargo(".", "clippy").args([
        "--workspace",
        "--no-default-features",
        "--bins",
        "--",
        "-D",
        "warnings",
    ]))?;
    // Tests always unwind. If the apps abort, every library is checked once for each.
    let unwinding = ["--config", "profile.release.panic='unwind'"];
    run(cargo("sample-apps", "clippy").args(["--target", WASM]).args(unwinding).args(strictly))?;
    unported::lint()?;
    // The guest's macros are those that its unit tests have built.
    let lint_guest =
        |names: &[&str]| run(cargo_unoptimised("guest", "clippy").args(packages(names)).args(strictly));
    // Apart, since the runtime's features would give the others a heap.
    let runtime = [
        "pico-runtime",
        "pico-wasm",
        "pico-wasm-base",
        "pico-os",
        "pico-fs",
        "pico-terminal",
        "pico-x11",
        "pico-atspi",
    ];
    lint_guest(&runtime)?;
    lint_guest(&["pico-component", "pico-component-runtime"])?;
    lint_guest(&["pico-linux", "pico-linux-runtime"])?;
    lint_guest(&["pico-boot", "pico-sys", "pico-hostile"])
}

fn bench(arguments: &[String]) -> Result {
    system::install(&[
        system::BUILD,
        system::DESKTOP,
        system::APPS,
        system::GAME,
        system::TESTS,
        system::BENCH,
    ])?;
    fetch_and_build()?;
    [debian::QUICK, debian::LONG, debian::BENCH].into_iter().try_for_each(debian::fetch)?;
    // All that it runs has just been built.
    let mut bench = Command::new(target().join("release/bench"));
    bench.args(arguments).env(freshness::ALLOW_STALE, "1");
    if std::env::var_os(ISOLATION).is_some() {
        return run(&mut bench);
    }
    run(bench.env(ISOLATION, "process"))?;
    if has_kvm() { run(bench.env(ISOLATION, "kvm")) } else { Ok(()) }
}
