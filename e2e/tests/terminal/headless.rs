//! The user's own terminal, under `run` and `open --headless`.

use crate::tmux::Tmux;
use pico_e2e::app;
use pico_e2e::origin::Origin;
use pico_e2e::process::{self, Run, eventually};
use pico_e2e::sandbox::Sandbox;
use rustix::process::Signal;

/// What `fullscreen` shows at first.
const OPENING: &str = "xterm-256color\ncorner \\x1b[30;100R\nvariables 100x30";

fn start(sandbox: &Sandbox, tmux: &Tmux<'_>, name: &str) {
    tmux.press(&["clear", "Enter"]);
    tmux.run(sandbox.picodesk(["run"]).arg(app(name)));
    tmux.expect(if name == "raw" { "100x30 ." } else { OPENING });
    assert_ne!(tmux.settings(), tmux.at_first);
}

#[test]
fn a_program_with_only_wasi_gets_each_key_and_its_size() {
    let sandbox = Sandbox::default();
    let tmux = Tmux::start(&sandbox);
    start(&sandbox, &tmux, "fullscreen");
    tmux.press(&["a", "Up", "C-s", "Enter"]);
    tmux.expect("100x30\na\\x1b[A\\x13\\r");
    assert!(tmux.settings().starts_with("1 0 1 1 0 "), "{}", tmux.settings());
}

#[test]
fn raw_mode_passes_bytes_unchanged_both_ways() {
    let sandbox = Sandbox::default();
    let tmux = Tmux::start(&sandbox);
    start(&sandbox, &tmux, "raw");
    tmux.expect("stair\n     step 日本語");
    tmux.press(&["C-c", "C-z", "C-\\", "Up", "Enter"]);
    tmux.expect("100x30 \\x03\\x1a\\x1c\\x1bOA\\r.");
    tmux.press(&["."]);
    tmux.expect("100x30 .");
    tmux.press(&["?"]);
    tmux.expect("100x30 \\x1b[3;17R.");
}

#[test]
fn a_program_hears_of_a_resize() {
    let sandbox = Sandbox::default();
    let tmux = Tmux::start(&sandbox);
    start(&sandbox, &tmux, "raw");
    tmux.command(&["resize-window", "-x", "61", "-y", "17"]);
    tmux.expect("61x17 .");
}

#[test]
fn the_terminal_is_restored_however_the_program_ends() {
    let sandbox = Sandbox::default();
    let tmux = Tmux::start(&sandbox);
    for (name, key, status) in [("raw", "q", 0), ("fullscreen", "C-c", 130), ("fullscreen", "!", 134)] {
        start(&sandbox, &tmux, name);
        tmux.press(&[key]);
        tmux.expect_shell(status);
        assert_eq!(tmux.settings(), tmux.at_first, "after {key}");
    }
    tmux.expect("error: fullscreen.wasm");
}

#[test]
fn the_terminal_is_restored_before_a_timeout_is_reported() {
    let sandbox = Sandbox::default();
    let tmux = Tmux::start(&sandbox);
    tmux.run(sandbox.picodesk(["run", "--timeout", "8"]).arg(app("raw")));
    tmux.expect("100x30 .");
    tmux.expect_shell(124);
    tmux.expect("ran past its --timeout");
    assert_eq!(tmux.settings(), tmux.at_first);
}

#[test]
fn a_signal_restores_the_terminal_before_it_ends_the_command() {
    let sandbox = Sandbox::default();
    let tmux = Tmux::start(&sandbox);
    for (signal, status) in [(Signal::TERM, 143), (Signal::HUP, 129)] {
        start(&sandbox, &tmux, "raw");
        // Or the janitor would restore it afterwards.
        let is_janitor = |pid: &i32| process::has_word(*pid, "cmdline", "--terminal");
        process::kill(process::children(tmux.job()).into_iter().find(is_janitor).unwrap());
        process::signal(tmux.job(), signal).unwrap();
        tmux.expect_shell(status);
        assert_eq!(tmux.settings(), tmux.at_first);
    }
}

#[test]
fn the_terminal_is_restored_after_the_command_is_killed() {
    let sandbox = Sandbox::default();
    let tmux = Tmux::start(&sandbox);
    start(&sandbox, &tmux, "raw");
    process::kill(tmux.job());
    eventually("the terminal's own settings", || (tmux.settings() == tmux.at_first).then_some(()));
}

#[test]
fn control_z_lends_the_terminal_back_until_fg() {
    let sandbox = Sandbox::default();
    let origin = Origin::serve(&sandbox);
    let link = sandbox.pack(app("fullscreen"), &origin.url, &[]);
    let tmux = Tmux::start(&sandbox);
    tmux.run(&sandbox.open(&link, &[]));
    tmux.expect(OPENING);
    let in_use = tmux.settings();
    tmux.press(&["C-z"]);
    tmux.expect("Stopped");
    assert_eq!(tmux.settings(), tmux.at_first);
    tmux.press(&["fg", "Enter"]);
    tmux.expect(OPENING);
    assert_eq!(tmux.settings(), in_use);
    tmux.press(&["x"]);
    tmux.expect("100x30\nx");
}

#[test]
fn a_resumed_program_has_its_screen_and_mode_again() {
    let sandbox = Sandbox::default();
    let origin = Origin::serve(&sandbox);
    let link = sandbox.pack(app("fullscreen"), &origin.url, &[]);
    let tmux = Tmux::start(&sandbox);
    tmux.run(&sandbox.open(&link, &[]));
    tmux.expect(OPENING);
    tmux.press(&["before"]);
    tmux.expect("100x30\nbefore");
    let in_use = tmux.settings();
    sandbox.write("secret", "a passphrase");
    let with_secret =
        |words: &[&str]| sandbox.picodesk(["--passphrase-file", "secret"]).args(words).run().succeeded();
    with_secret(&["capsule", "save", &link, "app.capsule"]);
    tmux.press(&["q"]);
    tmux.expect_shell(0);
    with_secret(&["--yes", "capsule", "load", "app.capsule"]);
    tmux.run(&sandbox.open(&link, &[]));
    tmux.expect(&format!("{OPENING}\nbefore"));
    tmux.press(&["after"]);
    tmux.expect("beforeafter");
    assert_eq!(tmux.settings(), in_use);
}

#[test]
fn with_no_terminal_raw_mode_is_refused() {
    let sandbox = Sandbox::default();
    sandbox.picodesk(["run"]).arg(app("raw")).run().failed(1, "code: 59");
}
