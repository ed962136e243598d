//! Functions that run in containers of their own.

use crate::Site;
use pico_e2e::process::{Run, eventually};
use std::io::Write;
use std::net::TcpListener;

fn lines(words: &[&str]) -> Vec<String> {
    let site = Site::with("parent", &[]);
    site.open(&site.link, words).run().text().lines().map(String::from).collect()
}

#[test]
fn arguments_and_results_are_copied_whatever_their_size() {
    let expected = [r#"Ok(["Hello, Zoë", "Hello, Zoë"])"#, "Ok(true)"];
    assert_eq!(lines(&["copy"]), expected);
    let sandbox = pico_e2e::sandbox::Sandbox::default();
    assert_eq!(
        sandbox.picodesk(["run"]).arg(pico_e2e::app("parent")).arg("copy").run().text(),
        expected.join("\n")
    );
}

#[test]
fn no_state_passes_from_the_parent_or_from_one_call_to_the_next() {
    assert_eq!(lines(&["fresh"]), [&["Ok((0, false)) Ok(Some(247))"; 5][..], &["true"]].concat());
}

#[test]
fn a_child_may_make_only_the_calls_in_its_mask() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    assert_eq!(
        lines(&["powers", &listener.local_addr().unwrap().to_string()]),
        [
            "clock random key attest network data shell children",
            r#"Ok("")"#,
            r#"Ok("clock random key attest network")"#
        ]
    );
}

#[test]
fn a_child_has_no_more_network_than_its_parent() {
    let (site, listener) = (Site::with("parent", &[]), TcpListener::bind("127.0.0.1:0").unwrap());
    site.picodesk(["apps", "update", &site.link]).run().succeeded();
    site.picodesk(["apps", "network", &site.link, "off"]).run().succeeded();
    let said = site.open(&site.link, &["powers", &listener.local_addr().unwrap().to_string()]).run().text();
    assert!(said.ends_with(r#"Ok("clock random key attest")"#), "{said}");
}

#[test]
fn a_crash_or_an_overrun_comes_back_as_an_error() {
    let said = lines(&["failures"]);
    let expected = [
        "on purpose",
        "it ended with no result",
        "call stack exhausted",
        "OutOfMemory",
        "OutOfMemory",
        "OutOfTime",
        "Hello, again",
    ];
    assert!(
        said.len() == expected.len() && said.iter().zip(expected).all(|(line, part)| line.contains(part)),
        "{said:#?}"
    );
}

#[test]
fn several_run_at_once() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap().to_string();
    // None is answered until all have called.
    std::thread::spawn(move || {
        listener
            .incoming()
            .take(4)
            .collect::<Vec<_>>()
            .into_iter()
            .for_each(|stream| stream.unwrap().write_all(&[9]).unwrap())
    });
    assert_eq!(lines(&["together", &address]), ["Ok(Some(9))"; 4]);
}

#[test]
fn children_are_limited_in_number_and_end_with_their_call_or_their_parent() {
    let site = Site::with("parent", &[]);
    let mut keeper = site.open(&site.publish("sleeper", "sleeper", &[]), &[]).start();
    assert_eq!(keeper.ask("resumes"), "0");
    let mut parent = site.open(&site.link, &["crowd"]).start();
    assert_eq!([parent.line(), parent.line()], ["8", "Ok(())"]);
    eventually("only the pool to stay", || (site.containers().len() == 2 + 2).then_some(()));
    assert_eq!(parent.finish(), Some(0));
    eventually("the pool to go", || (site.containers().len() == 1).then_some(()));
}
