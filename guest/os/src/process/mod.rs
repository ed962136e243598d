//! What the library OS keeps for one program.

mod lock;
mod shared;

pub use shared::SharedProcess;

use crate::display::Display;
use crate::event_loop::tasks;
use crate::files::{Descriptors, data};
use crate::personality::Lines;
use crate::services::Client;
use crate::stdio::Stdio;
use crate::{Errno, Result, pager, report, setup, snapshot, terminal};
use pico_image::listing::Listing;
use pico_services::session::{Report, Setup};

pub struct Process {
    pub descriptors: Descriptors,
    pub stdio: Stdio,
    pub services: Client,
    /// `None` if the terminal has the canvas.
    display: Option<Display>,
}

impl Process {
    /// `files` lists what is in `/app`. A program that is not graphical gets a terminal on its canvas, if the shell
    /// asks for that.
    pub fn new(lines: Lines, files: Listing<'static>, is_graphical: bool) -> Self {
        let services = Client::new(lines.services, lines.waits);
        let descriptors = Descriptors::new(&services, files);
        let stdio = Stdio::new(lines.input, lines.output);
        let display = Display::new(lines.frames, lines.events);
        if setup::has(Setup::CANVAS_TERMINAL) && !is_graphical {
            terminal::open(display);
            return Self { descriptors, stdio, services, display: None };
        }
        Self { descriptors, stdio, services, display: Some(display) }
    }

    pub fn display(&mut self) -> Result<&mut Display> {
        self.display.as_mut().ok_or(Errno::NOTSUP)
    }

    /// Hands the streams and the display to a personality that keeps its own descriptors.
    pub fn into_parts(self) -> (Stdio, Client, Option<Display>) {
        (self.stdio, self.services, self.display)
    }

    /// Call it once the app has loaded, just before its own code runs.
    pub fn announce_start(&mut self) {
        self.stdio.announce_start();
        pager::on_app_start();
        snapshot::listen();
    }

    /// Ends an app that has crashed. Its data is committed, but its connections are left to be reset.
    pub fn crash(&mut self, cause: &str) -> ! {
        crash(cause, || self.stdio.send_recent_output())
    }
}

fn crash(cause: &str, send_recent_output: impl FnOnce()) -> ! {
    tasks::stop_others();
    data::close();
    send_recent_output();
    report::fatal(Report::Trapped, format_args!("{cause}"))
}
