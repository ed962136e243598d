//! The modules of CPython's own test suite that are about the operating system.

use crate::Outcomes;
use crate::sides::{Side, Trial, native_result};
use pico_e2e::built;
use pico_e2e::process::Run;
use std::fs;
use std::process::Command;

const PYTHON: &str = "/usr/bin/python3";
const DRIVER: &str = include_str!("../../programs/unittest_cases.py");

pub const MODULES: &[&str] = &[
    "test_os",
    "test_io",
    "test_posix",
    "test_threading",
    "test_subprocess",
    "test_signal",
    "test_socket",
    "test_select",
    "test_selectors",
    "test_poll",
    "test_epoll",
    "test_pty",
    "test_mmap",
    "test_fcntl",
    "test_shutil",
    "test_tempfile",
    "test_sqlite3",
    "test_asyncio",
    "test_multiprocessing_fork",
    "test_multiprocessing_forkserver",
    "test_multiprocessing_spawn",
];

/// `part` is `MODULE`, or `MODULE:TEXT` for the cases that have that text in their ids.
pub fn compare(part: &str) -> Outcomes {
    let (module, text) = part.split_once(':').unwrap_or((part, ""));
    let passing = native_result(module, DRIVER, || {
        let trial = Trial::new(Side::Native, module);
        let mut outcomes = run(&trial, module);
        outcomes.retain(|_, outcome| outcome.is_ok());
        assert!(!outcomes.is_empty(), "no case of {module} passes natively; see {}", trial.log.display());
        outcomes.into_keys().collect::<Vec<_>>().join("\n")
    });
    let wanted: Vec<&str> = passing.lines().filter(|case| case.contains(text)).collect();
    let trial = Trial::new(Side::Container, module);
    fs::write(trial.folder.join("wanted"), wanted.join("\n")).unwrap();
    let mut outcomes = run(&trial, module);
    let not_run = format!("did not run: {}", trial.last_words(&[]));
    let outcome = |case: &str| (case.into(), outcomes.remove(case).unwrap_or_else(|| Err(not_run.clone())));
    wanted.into_iter().map(outcome).collect()
}

/// Debian's package of the suite lacks these. The driver's folder comes first on Python's path, so they go in a package
/// there that extends the system's.
fn add_sqlite_tests(trial: &Trial) {
    let package = trial.folder.join("test");
    fs::create_dir(&package).unwrap();
    fs::write(
        package.join("__init__.py"),
        "import pkgutil\n__path__ = pkgutil.extend_path(__path__, __name__)\n",
    )
    .unwrap();
    Command::new("cp").arg("-r").arg(built("programs/cpython/test_sqlite3")).arg(&package).run().succeeded();
    // The package's own loader works only inside the system's library.
    let loader = "def load_tests(loader, *_): return loader.discover(__path__[0], top_level_dir='/mnt')\n";
    fs::write(package.join("test_sqlite3/__init__.py"), loader).unwrap();
}

/// Starts Python again after each case that hangs, or that ends it.
fn run(trial: &Trial, module: &str) -> Outcomes {
    fs::write(trial.folder.join("driver.py"), DRIVER).unwrap();
    if module == "test_sqlite3" {
        add_sqlite_tests(trial);
    }
    let results = trial.folder.join("results");
    let length = || fs::metadata(&results).map_or(0, |file| file.len());
    let mut outcomes = Outcomes::new();
    loop {
        let before = length() as usize;
        let fate = match trial.run(PYTHON, &["-u", "/mnt/driver.py", module, "/mnt"], length) {
            Some(status) => format!("ended Python, with status {status}: {}", trial.last_words(&[])),
            None => "hung".into(),
        };
        let all = fs::read_to_string(&results).unwrap_or_default();
        for line in all[before..].lines() {
            let fields: Vec<&str> = line.split('\t').collect();
            let [word, case, cause] = fields[..] else { panic!("{line:?} is no result") };
            let outcome = match word {
                "finished" => return outcomes,
                "passed" => Ok(()),
                "started" => Err(fate.clone()),
                _ => Err(format!("{word}: {cause}")),
            };
            outcomes.insert(case.into(), outcome);
        }
        if all.len() == before {
            return outcomes;
        }
    }
}
