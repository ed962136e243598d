//! Linux programs, beside the same programs run natively on one CPU, and under bubblewrap.

use crate::Row;
use crate::times::REST;
use crate::timing::{Timing, interleave, interleave_for, sample};
use pico_e2e::debian;
use pico_e2e::nginx::Nginx;
use pico_e2e::process::{self, Run, Running};
use pico_e2e::sandbox::Sandbox;
use std::process::Command;
use std::time::{Duration, Instant};

const ROUNDS: usize = 11;
const PYTHON: &str = "/usr/bin/python3";
const TREE_FILES: usize = 10_000;
const TREE_FOLDERS: usize = 1 + TREE_FILES / 1000 + TREE_FILES / 20;
/// How much longer than natively a hot launch may take, in milliseconds.
const LAUNCH_ALLOWANCE: f64 = 15.0;
/// The most that ten times the work may cost, as in the group `growth`.
const GROWTH_TARGET: f64 = 15.0;

/// Each is a script for a shell that stands in the tree, with the number of folders and files that it must read.
const FILE_WORK: [(&str, &str, usize); 3] = [
    ("git status", "git status --short | wc -l", TREE_FOLDERS),
    ("tar", "tar -cf - . | wc -c", TREE_FOLDERS + TREE_FILES),
    ("grep -r", "grep -r 'line 77 of' . | wc -l", TREE_FOLDERS + TREE_FILES),
];

/// Makes a script that does something so many times.
type Script = fn(usize) -> String;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Cpus {
    One,
    /// For work so short that `taskset` would be a good part of it.
    Any,
}

/// The command natively, and under bubblewrap. Each starts in the sandbox, and may write there.
fn peers(sandbox: &Sandbox, cpus: Cpus, words: &[&str]) -> [Command; 2] {
    let folder = sandbox.path("");
    let folder = folder.to_str().unwrap();
    let pinned: &[&str] = if cpus == Cpus::One { &["/usr/bin/taskset", "--cpu-list", "0"] } else { &[] };
    let walls =
        ["/usr/bin/bwrap", "--unshare-all", "--ro-bind", "/", "/", "--dev", "/dev", "--bind", folder, folder];
    [[pinned, words].concat(), [pinned, &walls, words].concat()].map(|words| {
        let mut command = Command::new(words[0]);
        command.args(&words[1..]).current_dir(folder).env_clear();
        command.envs([("PATH", "/usr/bin:/bin"), ("LANG", "C.UTF-8"), ("HOME", folder), ("TMPDIR", folder)]);
        command
    })
}

fn by_run(sandbox: &Sandbox, words: &[&str]) -> Command {
    let mut command = sandbox.picodesk(["run", "--dir", "work", words[0], "--"]);
    command.args(&words[1..]);
    command
}

/// Ours and its two peers, each with what it must print.
fn sides(sandbox: &Sandbox, cpus: Cpus, words: &[&str]) -> [(Command, String); 3] {
    let [mut native, walled] = peers(sandbox, cpus, words);
    let expected = native.run().text();
    [by_run(sandbox, words), native, walled].map(|command| (command, expected.trim().into()))
}

fn bubblewrap_row(case: &str, walled: Timing, native: Timing) -> Row {
    walled.row(&format!("{case}, under bubblewrap")).against("native", native.median(), None)
}

fn whole_command(sandbox: &Sandbox, case: &str, words: &[&str], target: f64) -> [Row; 2] {
    let [ours, native, walled] = interleave_for(ROUNDS, sides(sandbox, Cpus::One, words), || {});
    [ours.row(case).against("native", native.median(), Some(target)), bubblewrap_row(case, walled, native)]
}

/// Each side is a shell that is running already, on the same CPU. So the ratio leaves out the launch, which has its own row.
pub fn compute() -> Vec<Row> {
    let sandbox = Sandbox::default();
    sandbox.write("work/input", &std::fs::read(PYTHON).unwrap()[..1 << 20]);
    let ours = by_run(&sandbox, &["/bin/bash"]).start();
    let [native, walled] = peers(&sandbox, Cpus::One, &["/bin/bash"]).map(|mut command| command.start());
    let mut shells = [ours, native, walled];
    assert_eq!(shells[0].ask("echo ready"), "ready");
    for pid in process::family(shells[0].child.id().cast_signed()) {
        let pin = ["--all-tasks", "--cpu-list", "--pid", "0", &pid.to_string()];
        Command::new("taskset").args(pin).run().succeeded();
    }
    let cases = [
        ("xz, compressing 1 MiB of Python's program", "xz -6 -T1 < work/input | cksum"),
        ("Python, computing", "python3 -c 'print(sum(len(str(n * n)) for n in range(4_000_000)))'"),
    ];
    let rows = |(case, script): (&str, &str)| {
        let expected = shells[1].ask(script);
        let [ours, native, walled] = sample(31, |side| timed(&mut shells[side], script, &expected));
        [ours.row(case).against("native", native.median(), Some(1.05)), bubblewrap_row(case, walled, native)]
    };
    cases.into_iter().flat_map(rows).collect()
}

fn starting(count: usize) -> String {
    format!("for n in $(seq {count}); do /bin/true; done; echo $n")
}

pub fn start() -> Vec<Row> {
    let sandbox = Sandbox::default();
    sandbox.write("work/empty", "");
    let mut rows = Vec::from(whole_command(
        &sandbox,
        "A shell loop that starts 500 programs",
        &["/bin/bash", "-c", &starting(500)],
        2.0,
    ));
    rows.extend(python_launches(&sandbox));
    rows
}

fn python_launches(sandbox: &Sandbox) -> [Row; 3] {
    let nginx = Nginx::serve(sandbox, &sandbox.path("site"));
    let origin = nginx.url.replace("origin.test", "127.0.0.1");
    let link = debian::publish(sandbox, "python", &["python3"], &origin);
    sandbox.picodesk(["cache", "fetch", &link]).run().succeeded();
    // Another app keeps the core running, so that the launches are hot.
    let mut keeper = sandbox.open(&sandbox.pack(pico_e2e::app("probe"), &origin, &[]), &["script"]).start();
    keeper.ask("list /");
    let [by_run, native, walled] = sides(sandbox, Cpus::Any, &[PYTHON, "-c", "pass"]);
    let from_link = (sandbox.open(&link, &["-c", "pass"]), String::new());
    // This machine's Python may load more at its start than the app's packages do.
    let same_packages = debian::unpacked("python").join(&PYTHON[1..]);
    let [same_packages, _] = peers(sandbox, Cpus::Any, &[same_packages.to_str().unwrap(), "-c", "pass"]);
    let sides = [from_link, (same_packages, String::new()), by_run, native, walled];
    let [from_link, same_packages, by_run, native, walled] = interleave(sides, || std::thread::sleep(REST));
    let case = "`python3 -c pass`";
    let peer = format!("the same packages natively, plus {LAUNCH_ALLOWANCE} ms");
    let allowed = same_packages.median() + LAUNCH_ALLOWANCE;
    [
        from_link.row(&format!("A hot launch of {case}, from a link")).against(&peer, allowed, Some(1.0)),
        by_run.row(&format!("{case}, by `run`, which starts a kernel")).against(
            "native",
            native.median(),
            None,
        ),
        bubblewrap_row(case, walled, native),
    ]
}

/// Times a script in a shell that is running already.
fn timed(shell: &mut Running, script: &str, expected: &str) -> Duration {
    let start = Instant::now();
    assert_eq!(shell.ask(script), expected, "{script}");
    start.elapsed()
}

pub fn growth() -> Vec<Row> {
    let sandbox = Sandbox::default();
    sandbox.write("work/empty", "");
    let mut shell = by_run(&sandbox, &["/bin/bash"]).start();
    let living =
        |count| format!("for n in $(seq {count}); do sleep 999 & done; kill $(jobs -p); wait; echo $n");
    let files = |count| {
        format!("cd $(mktemp -d); seq {count} | xargs touch; n=$(ls -l | grep -c ^-); rm -r $PWD; echo $n")
    };
    let cases: [(&str, usize, Script); 3] = [
        ("Programs started in turn", 200, starting),
        ("Processes alive at once", 30, living),
        ("Files made, listed and removed in /tmp", 5_000, files),
    ];
    let row = |(case, few, script): (&str, usize, Script)| {
        let counts = [10 * few, few];
        let [more, fewer] =
            sample(3, |side| timed(&mut shell, &script(counts[side]), &counts[side].to_string()));
        let peer = format!("the same with {few}");
        more.row(&format!("{case}: {}", counts[0])).against(&peer, fewer.median(), Some(GROWTH_TARGET))
    };
    cases.map(row).into()
}

pub fn files() -> Vec<Row> {
    file_work(&[("on the image", "/app/tree", Some(2.0)), ("on /data", "/data/tree", Some(2.0))], ROUNDS)
}

pub fn granted_files() -> Vec<Row> {
    file_work(&[("in a granted folder", "/granted/tree", None)], 3)
}

/// In milliseconds: how much longer it takes to open a file of a granted tree than one of the image's.
fn round_trip(shell: &mut Running, tree: &str) -> f64 {
    const COUNT: u32 = 2000;
    let scripts = [tree, "/app/tree"]
        .map(|tree| format!("for ((n = 0; n < {COUNT}; n++)); do : < {tree}/0/0/0.txt; done; echo done"));
    let [granted, on_image] = sample(5, |side| timed(shell, &scripts[side], "done"));
    (granted.median() - on_image.median()) / f64::from(COUNT)
}

/// Each place has a name, a path in the container, and perhaps a target.
fn file_work(places: &[(&str, &str, Option<f64>)], rounds: usize) -> Vec<Row> {
    let sandbox = Sandbox::default();
    for number in 0..TREE_FILES {
        let text: String = (0..100).map(|line| format!("line {line} of file {number}\n")).collect();
        sandbox.write(&format!("shell/files/tree/{}/{}/{number}.txt", number / 1000, number / 20), text);
    }
    let nginx = Nginx::serve(&sandbox, &sandbox.path("site"));
    debian::project(&sandbox, "shell", "git", &["bash"], "files = 'files'");
    let link = debian::pack(&sandbox, "shell", &nginx.url.replace("origin.test", "127.0.0.1"), &[]);
    let ours = sandbox.picodesk(["open", &link, "--headless", "--dir", "shell/files::/granted"]);
    let [native, walled] = peers(&sandbox, Cpus::One, &["/bin/bash"]);
    let mut shells = [ours, native, walled].map(|mut command| command.start());
    let enter = |shell: &mut Running, tree: &str| {
        let commit = "git init -q; git add .; git -c user.name=A -c user.email=a@demo.test -c gc.auto=0 commit -qm all";
        let script =
            format!("cd {tree}; export GIT_DIR=$(mktemp -d) GIT_WORK_TREE=$PWD; {commit} && echo ready");
        assert_eq!(shell.ask(&script), "ready");
    };
    for peer in &mut shells[1..] {
        enter(peer, "shell/files/tree");
    }
    let mut rows = Vec::new();
    for &(place, tree, target) in places {
        assert_eq!(shells[0].ask(&format!("[ -e {tree} ] || cp -r /app/tree {tree}; echo $?")), "0");
        enter(&mut shells[0], tree);
        let round_trip = target.is_none().then(|| round_trip(&mut shells[0], tree));
        rows.extend(round_trip.map(|time| Row::new("A round trip to the host", "ms", time)));
        for (name, script, reads) in FILE_WORK {
            let expected = shells[1].ask(script);
            let [ours, native, walled] = sample(rounds, |side| timed(&mut shells[side], script, &expected));
            let case = format!("{name}, on {TREE_FILES} files");
            rows.push(ours.row(&format!("{case} {place}")).against("native", native.median(), target));
            if let Some(round_trip) = round_trip {
                let floor = native.median() + reads as f64 * round_trip;
                rows.push(ours.row(&format!("{case} {place}")).against("the floor", floor, None));
                rows.push(bubblewrap_row(&case, walled, native));
            }
        }
    }
    rows
}
