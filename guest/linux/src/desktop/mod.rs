//! What a graphical program finds around it: an X server whose screen is the tab, a way to open links, speakers, a
//! printer, and a screen reader.

mod buses;
mod links;
mod printing;
mod server;
mod session;
mod sound;
mod spool;
mod tab;

use crate::embedding::{self, Child, Surroundings};
use crate::errno::*;
use crate::process::table;
use crate::{grants, repeatable, startup};
use alloc::boxed::Box;
use alloc::rc::Rc;
use alloc::string::String;
use alloc::vec::Vec;
use buses::Buses;
use pico_os::display::Display;
use pico_os::report;
use pico_os::services::{self, Client};
use pico_os::time::{self, NEVER};
use pico_services::display::Event;
use pico_services::session::Report;
use pico_x11::{Bridge, Error, Tab as _};
use server::Xvfb;
use spool::Spool;
use tab::{Tab, check};

/// Starts the X server, and then the app. Returns the app's status, once it has ended and left no window.
pub fn run(
    display: Option<Display>,
    services: Client,
    mut surroundings: Surroundings,
    start_app: impl FnOnce(&Surroundings) -> Result<Child>,
) -> Result<u8> {
    let Some(display) = display else { refuse_without_screen() };
    let mut tab = Tab::new(display, services.clone());
    let Some(size) = tab.open_canvas() else { refuse_without_screen() };

    session::prepare(&mut surroundings)?;
    let links = links::offer(&mut surroundings)?;
    let printer = printing::offer(&mut surroundings)?;
    let buses = Buses::offer(&mut surroundings, services.clone())?;
    sound::offer(services.clone())?;
    let server = Xvfb::start(&surroundings, size)?;
    let bridge =
        Bridge::start(Box::new(server.clone()), &mut tab).unwrap_or_else(|error| server::fail(error));
    tab.act_as_window();
    let app = start_app(&surroundings)?;

    let mut desktop = Desktop { tab, server, bridge, links, printer, buses, app, has_had_window: false };
    loop {
        let due = desktop.turn().unwrap_or_else(|error| server::fail(error));
        desktop.pass_jobs_on(&services);
        if let Some(status) = desktop.final_status() {
            return Ok(status);
        }
        desktop.wait(due.unwrap_or(NEVER));
    }
}

fn refuse_without_screen() -> ! {
    report::fatal(Report::Refused, format_args!("{}", Error::NoCanvas))
}

struct Desktop {
    tab: Tab,
    server: Xvfb,
    bridge: Bridge,
    links: Rc<Spool>,
    printer: Rc<Spool>,
    buses: Buses,
    app: Child,
    has_had_window: bool,
}

impl Desktop {
    /// Returns when the bridge has more to do, if nothing happens before.
    fn turn(&mut self) -> core::result::Result<Option<u64>, Error> {
        while let Some(event) = self.tab.next_event() {
            self.handle(event)?;
        }
        let due = self.bridge.turn(&mut self.tab, time::now())?;
        self.has_had_window |= self.bridge.has_window();
        if self.bridge.is_showing() && repeatable::is_under_way() {
            startup::take_snapshot();
        }
        let reading_due = self.buses.turn();
        Ok(due.into_iter().chain(reading_due).min())
    }

    fn pass_jobs_on(&self, client: &Client) {
        while let Some(link) = self.links.take() {
            check("open a link", services::links::open(client, &String::from_utf8_lossy(&link)));
        }
        while let Some(pdf) = self.printer.take() {
            check("print, which takes a PDF", services::printing::print(client, &pdf));
        }
    }

    fn handle(&mut self, event: Event) -> core::result::Result<(), Error> {
        // No later launch may inherit what the user does in this one.
        if matches!(
            event.kind,
            Event::KEY_DOWN
                | Event::TEXT
                | Event::POINTER_DOWN
                | Event::CLOSE
                | Event::DROP
                | Event::NODE_PRESS..=Event::NODE_SELECT
        ) {
            repeatable::end();
        }
        self.buses.handle_input(event);
        match event.kind {
            Event::RESUME if self.tab.take_new_launch() => {
                return self.bridge.begin_new_launch(&mut self.tab);
            }
            Event::GRANTS => grants::follow(),
            Event::DROP => {
                if let Some(path) = self.tab.grant_path(event.code) {
                    self.bridge.drop_file(&path);
                }
            }
            _ => {}
        }
        self.bridge.handle_input(&mut self.tab, event)
    }

    fn final_status(&self) -> Option<u8> {
        let status = self.app.exit_status().filter(|_| !self.bridge.has_window())?;
        // The command may only have been a launcher, which has left the real program running beside the X server.
        let running = table::processes().iter().filter(|process| !process.has_ended()).count();
        let is_still_starting = status == 0 && !self.has_had_window && running > 1;
        (!is_still_starting).then_some(status)
    }

    /// A turn may itself have waited, so anything may have come since the bridge looked.
    fn wait(&mut self, deadline: u64) {
        let can_paint = self.bridge.wants_to_paint() && !self.tab.is_presenting();
        let has_input = self.server.has_sent_more() || self.buses.has_input();
        if self.tab.has_events() || can_paint || has_input {
            return crate::wait::breathe();
        }
        self.links.subscribe();
        self.printer.subscribe();
        let files: Vec<_> = self.buses.files().chain([self.server.socket()]).collect();
        embedding::wait(&files, deadline);
    }
}
