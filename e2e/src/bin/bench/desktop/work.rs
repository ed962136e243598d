//! Typing in an editor, and a filter of GIMP's, beside the installed programs.

use super::apps::{EDITOR, GIMP};
use super::session::Session;
use crate::Row;
use crate::timing::sample;
use pico_e2e::process::{Run, Running};
use pico_e2e::sandbox::Sandbox;
use rustix::thread::{CpuSet, sched_setaffinity};
use std::process::Command;
use std::time::{Duration, Instant};

const REST: Duration = Duration::from_millis(80);
/// Blurs 12 million pixels of a pattern between two messages, and then says how bright the result is.
const FILTER: &str = r#"(let* ((image (car (gimp-image-new 4000 3000 RGB)))
       (layer (car (gimp-layer-new image 4000 3000 RGB-IMAGE "pattern" 100 NORMAL-MODE))))
  (gimp-image-insert-layer image layer 0 0)
  (gimp-image-undo-disable image)
  (gimp-drawable-fill layer FILL-PATTERN)
  (gimp-message "begun")
  (plug-in-gauss RUN-NONINTERACTIVE image layer 30 30 0)
  (gimp-message "ended")
  (gimp-message (string-append "mean " (number->string (car (gimp-drawable-histogram layer HISTOGRAM-VALUE 0 1))))))"#;

/// An editor on a screen of its own.
struct Editor {
    keyboard: Running,
    /// A pixel that the first letter covers, and its colours with and without that.
    at: (usize, usize),
    ink: u32,
    paper: u32,
    _program: Running,
    session: Session,
}

pub fn typing() -> Vec<Row> {
    let mut editors = [true, false].map(Editor::start);
    let [ours, installed] = sample(41, |side| editors[side].press());
    vec![ours.row("Key press to pixels, in L3afpad").against(
        "the installed program, plus 8 ms",
        installed.median() + 8.0,
        Some(1.0),
    )]
}

pub fn filter() -> Vec<Row> {
    // Packing may have every CPU. Each process that is started after that has only the first.
    GIMP.publish(&Sandbox::default());
    let mut cpus = CpuSet::new();
    cpus.set(0);
    sched_setaffinity(None, &cpus).unwrap();
    let session = Session::start();
    let link = GIMP.publish(&session.sandbox).link;
    session.sandbox.picodesk(["apps", "update", &link]).run().succeeded();
    let arguments = ["--no-interface", "--batch", FILTER, "--batch", "(gimp-quit 0)"];
    let mut means = Vec::new();
    let [ours, installed] = sample(5, |side| {
        let mut command = if side == 0 { session.sandbox.open(&link, &[]) } else { session.installed(GIMP) };
        let mut gimp = command.args(arguments).env("GEGL_THREADS", "1").start();
        gimp.expect_error("begun");
        let start = Instant::now();
        gimp.expect_error("ended");
        let time = start.elapsed();
        means.push(gimp.error_with("mean"));
        gimp.finish();
        time
    });
    assert!(means.iter().all(|mean| *mean == means[0]), "the pictures differ: {means:?}");
    vec![ours.row("A Gaussian blur of 12 million pixels in GIMP").against(
        "the installed GIMP",
        installed.median(),
        Some(1.1),
    )]
}

impl Editor {
    fn start(is_from_link: bool) -> Self {
        let session = Session::start();
        let mut command = session.installed(EDITOR);
        if is_from_link {
            let link = EDITOR.publish(&session.sandbox).link;
            session.sandbox.picodesk(["apps", "update", &link]).run().succeeded();
            command = session.linked(&link, None);
        }
        let blank = session.screen.picture();
        let program = command.start();
        session.still_picture(&blank);
        if !is_from_link {
            session.screen.input(&["search", "--onlyvisible", "--class", "l3afpad", "windowfocus", "--sync"]);
        }
        // The letter that is timed follows a first one, so that the title doesn't change with it.
        let picture_after = |keys: &str| {
            session.screen.input(&["key", keys]);
            std::thread::sleep(10 * REST);
            session.screen.picture()
        };
        let without = picture_after("period");
        let with = picture_after("numbersign");
        let again = picture_after("BackSpace");
        let changed: Vec<usize> = (0..with.pixels.len())
            .filter(|&index| {
                with.pixels[index] != without.pixels[index] && without.pixels[index] == again.pixels[index]
            })
            .collect();
        // The middle of the letter is clear of the caret, on either side.
        let mut columns: Vec<usize> = changed.iter().map(|index| index % with.width).collect();
        columns.sort_unstable();
        let middle = columns[columns.len() / 3];
        let index = *changed.iter().find(|&&index| index % with.width == middle).unwrap();
        Self {
            keyboard: Command::new("xdotool").arg("-").env("DISPLAY", &session.screen.display).start(),
            at: (middle, index / with.width),
            ink: with.pixels[index],
            paper: without.pixels[index],
            _program: program,
            session,
        }
    }

    fn press(&mut self) -> Duration {
        std::thread::sleep(REST);
        let start = Instant::now();
        self.keyboard.say("key --delay 0 numbersign");
        self.session.screen.watch(self.at, self.ink);
        let time = start.elapsed();
        std::thread::sleep(REST);
        self.keyboard.say("key BackSpace");
        self.session.screen.watch(self.at, self.paper);
        time
    }
}
