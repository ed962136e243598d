//! `notes` in a capsule: its size, an increment's, and how soon it resumes.

use super::ROUNDS;
use super::stage::{REST, Stage, Subject};
use crate::Row;
use crate::timing::sample;
use pico_e2e::process::{self, Run};

pub fn rows() -> Vec<Row> {
    let (stage, subject) = (Stage::new(false), Subject::notes());
    let (sandbox, screen, link, _shell) =
        (&stage.sandbox, &stage.screens[0], subject.link(), stage.shell(None));
    sandbox.write("pass", "open sesame");
    screen.focus_window();
    let capsule = |words: &[&str]| {
        sandbox
            .picodesk([&["--json", "--yes", "--passphrase-file", "pass", "capsule"], words].concat())
            .run()
            .json()
    };
    let save = |more: &[&str]| {
        let saved = capsule(&[&["save", &link], more].concat());
        assert_eq!(saved["live"], true);
        saved["bytes"].as_f64().unwrap() / 1024.0
    };
    let open = || {
        let (time, mut command) = stage.time(0, &subject, || sandbox.picodesk(["open", &link]).start());
        assert_eq!(command.finish(), Some(0));
        time
    };
    let close = || sandbox.picodesk(["close", &link]).run().succeeded();
    open();
    save(&["untouched"]);
    close();
    let [resumed, launched] = sample(ROUNDS, |side| {
        if side == 0 {
            assert_eq!(capsule(&["load", "untouched"])["live"], true);
        }
        let time = open();
        close();
        time
    });

    open();
    let write = |text: &str| {
        screen.input(&["type", "--", text]);
        std::thread::sleep(3 * REST);
    };
    screen.input(&["key", "ctrl+n"]);
    write("# Journey\nTake the night train, and *sleep* on it.\n");
    let resident = process::kibibytes(sandbox.containers()[0], "VmRSS") as f64;
    let whole = save(&["whole"]);
    write("Book a room by the harbour.\n");
    vec![
        Row::new("A capsule of notes", "KiB", whole).against(
            "its container's resident memory",
            resident,
            Some(0.05),
        ),
        Row::new("An increment after one typed line", "KiB", save(&["increment", "--base", "whole"]))
            .against("that capsule", whole, Some(0.1)),
        resumed.row("Resuming notes, from link to first frame").against(
            "its hot launch",
            launched.median(),
            Some(1.0),
        ),
    ]
}
