//! Other people's tests are the oracle for Linux programs: of the cases that pass natively for an ordinary user, 98%
//! must pass in a container. Each difference is printed. `docs/testing.md` says how to run one part.
#![allow(clippy::unwrap_used)]

mod cpython;
mod sides;
mod stress_ng;

use std::collections::BTreeMap;
use std::io::Write;

/// Names the modules or stressors to run, with spaces between. `MODULE:TEXT` runs the cases that have TEXT in their ids.
const SELECTION: &str = "PICODESK_COMPAT";
const MIN_PERCENT: usize = 98;

/// How each case that passes natively went in a container, by the case's name. An error says why it didn't pass.
type Outcomes = BTreeMap<String, Result<(), String>>;

/// The selected names that `is_ours`, or else `all`.
fn selected(all: &[&str], is_ours: impl Fn(&str) -> bool) -> Vec<String> {
    match std::env::var(SELECTION) {
        Ok(names) => names.split_whitespace().filter(|name| is_ours(name)).map(String::from).collect(),
        Err(_) => all.iter().map(|&name| name.into()).collect(),
    }
}

/// Writes past the test harness, which would hide the differences of a run that passes.
#[expect(clippy::explicit_write)]
fn report(line: &str) {
    writeln!(std::io::stderr(), "{line}").unwrap();
}

/// Runs each part, lists its differences, and holds the whole to [`MIN_PERCENT`].
fn judge(parts: &[String], compare: impl Fn(&str) -> Outcomes) {
    let mut total = 0;
    let mut passed = 0;
    for part in parts {
        let outcomes = compare(part);
        let good = outcomes.values().filter(|outcome| outcome.is_ok()).count();
        report(&format!("{part}: {good} of {}", outcomes.len()));
        for (case, outcome) in &outcomes {
            if let Err(cause) = outcome {
                report(&format!("    {case}: {cause}"));
            }
        }
        total += outcomes.len();
        passed += good;
    }
    if parts.is_empty() {
        return;
    }
    let summary = format!("{passed} of the {total} cases that pass natively pass in a container");
    report(&format!("{summary}; the logs are in {}", sides::kept("").display()));
    assert!(total > 0 && passed * 100 >= total * MIN_PERCENT, "{summary}");
}

#[test]
fn the_whole_of_cpythons_suite_agrees_with_linux() {
    judge(&selected(cpython::MODULES, |name| name.starts_with("test_")), cpython::compare);
}

#[test]
fn the_whole_of_stress_ng_agrees_with_linux() {
    let all: Vec<&str> = stress_ng::STRESSORS.iter().flat_map(|family| family.split(' ')).collect();
    judge(&selected(&all, |name| !name.starts_with("test_")), stress_ng::compare);
}

#[test]
fn a_quick_part_of_cpythons_suite_agrees_with_linux() {
    judge(&["test_fcntl", "test_mmap", "test_posix", "test_tempfile"].map(String::from), cpython::compare);
}

#[test]
fn a_quick_part_of_stress_ng_agrees_with_linux() {
    judge(&["fork", "futex", "pipe", "rename", "sigsegv"].map(String::from), stress_ng::compare);
}
