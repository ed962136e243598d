//! The service host: it reads one container's requests, and passes each to the service that it is for.
//!
//! The app may say anything, in any order. No request makes a service keep more than a fixed amount.

use crate::display::Screen;
use crate::files::{Folders, Lender};
use crate::links::{DesktopRequests, LinkService};
use crate::locale::locale_variables;
use crate::observer::{Notice, Observer};
use crate::runtime_log::RuntimeLog;
use crate::session::Session;
use crate::streams::StandardInput;
use crate::terminal::TerminalService;
use pico_abi::MAX_PACKET;
use pico_client::Outlet;
use pico_client::ending::ExitReport;
use pico_jail::Port;
use pico_names::Link;
use pico_services::session::{self, Setup};
use pico_services::{Datagram, Exchange, Refusal, display, files, links, terminal};
use std::ffi::OsString;
use std::io::{self, Read};
use std::os::fd::{AsFd, BorrowedFd};
use std::sync::Arc;

/// Answers the requests that only a window can.
pub trait WindowServices: Send {
    fn serve(&mut self, outlet: &Outlet, datagram: &Datagram<'_>) -> Result<(), Refusal>;
}

/// What an app is given. It is refused each service that is left out.
#[derive(Default)]
pub struct LaunchConfig {
    /// What the log calls the app.
    pub name: String,
    pub arguments: Vec<OsString>,
    pub environment: Vec<OsString>,
    /// Bits of [`Setup`].
    pub flags: u32,
    /// The app's standard input. With none, that is empty.
    pub input: Option<Box<dyn Read + Send>>,
    pub screen: Option<Arc<Screen>>,
    pub folders: Option<Folders>,
    pub lender: Option<Lender>,
    pub desktop_requests: Option<DesktopRequests>,
    pub window_services: Option<Box<dyn WindowServices>>,
}

impl LaunchConfig {
    /// Tells an app its own name, the link that opened it, and the user's time zone and language.
    pub fn introduce(&mut self, link: &Link) {
        self.name = link.name();
        self.arguments.insert(0, link.app.as_str().into());
        self.environment.push(format!("PICO_LINK={link}").into());
        self.environment.extend(locale_variables());
    }
}

/// Serves the one container that is routed to `port`, until it has gone.
pub fn serve(port: Port, config: LaunchConfig, observer: &dyn Observer) -> ExitReport {
    let mut host = ServiceHost::new(port, config, observer);
    while host.serve_next() {}
    host.into_exit_report()
}

pub struct ServiceHost<'a> {
    packet: Vec<u8>,
    services: Services<'a>,
}

struct Services<'a> {
    outlet: Outlet,
    observer: &'a dyn Observer,
    session: Session<'a>,
    runtime_log: RuntimeLog,
    terminal: TerminalService,
    input: StandardInput,
    screen: Option<Arc<Screen>>,
    folders: Option<Folders>,
    lender: Option<Lender>,
    links: Option<LinkService>,
    window: Option<Box<dyn WindowServices>>,
    /// The app draws on its canvas itself.
    is_graphical: bool,
}

impl<'a> ServiceHost<'a> {
    pub fn new(port: Port, config: LaunchConfig, observer: &'a dyn Observer) -> Self {
        let mut flags = config.flags;
        if config.folders.as_ref().is_some_and(|folders| !folders.lock().is_empty()) {
            flags |= Setup::SHARED_FOLDERS;
        }
        // In a tab, even an app that only prints has a canvas, for its terminal.
        if let Some(screen) = &config.screen {
            screen.prepare_canvas();
        }
        let services = Services {
            outlet: Outlet::new(port),
            observer,
            session: Session::new(&config.arguments, &config.environment, flags, observer),
            runtime_log: RuntimeLog::new(config.name),
            terminal: TerminalService::new(flags, config.input.is_some()),
            input: StandardInput::new(config.input),
            screen: config.screen,
            folders: config.folders,
            lender: config.lender,
            links: config.desktop_requests.map(LinkService::new),
            window: config.window_services,
            is_graphical: false,
        };
        Self { packet: vec![0; MAX_PACKET], services }
    }

    /// While this can be read, [`Self::serve_next`] won't wait for a request.
    pub fn inbox(&self) -> BorrowedFd<'_> {
        let [_control, inbox] = self.services.outlet.port().channels();
        inbox.as_fd()
    }

    /// Waits for one request, and serves it. Returns false once the container has gone.
    pub fn serve_next(&mut self) -> bool {
        let Some(packet) = self.services.outlet.next_request(&mut self.packet) else {
            if let Some(screen) = &self.services.screen {
                screen.forget_container();
            }
            return false;
        };
        if let Some(datagram) = Datagram::parse(packet)
            && let Err(refusal) = self.services.serve(&datagram)
        {
            self.services.outlet.refuse(datagram.exchange, refusal);
        }
        true
    }

    pub fn into_exit_report(self) -> ExitReport {
        self.services.session.exit_report
    }
}

impl Services<'_> {
    fn serve(&mut self, datagram: &Datagram<'_>) -> Result<(), Refusal> {
        let exchange = datagram.exchange;
        match exchange.port {
            session::PORT => {
                let (request, tail) = datagram.decode()?;
                self.serve_session(exchange, request, tail)
            }
            display::PORT => {
                let (request, tail) = datagram.decode()?;
                self.serve_display(exchange, request, tail)
            }
            files::PORT => {
                let (request, tail) = datagram.decode()?;
                let folders = &mut self.folders.as_ref().ok_or(Refusal::Closed)?.lock();
                crate::files::serve(folders, self.lender.as_ref(), &self.outlet, exchange, request, tail);
                Ok(())
            }
            terminal::PORT => {
                let (request, _) = datagram.decode()?;
                self.terminal.serve(&self.outlet, exchange, request)
            }
            links::PORT => {
                let links = self.links.as_mut().ok_or(Refusal::Closed)?;
                let (request, tail) = datagram.decode()?;
                links.serve(&self.outlet, exchange, request, tail, self.screen.as_deref())
            }
            _ => self.window.as_mut().ok_or(Refusal::Unsupported)?.serve(&self.outlet, datagram),
        }
    }

    fn serve_session(
        &mut self,
        exchange: Exchange,
        request: session::Request,
        tail: &[u8],
    ) -> Result<(), Refusal> {
        match request {
            session::Request::Setup { offset } => {
                self.outlet.reply(exchange, &self.session.setup, self.session.strings_from(offset));
                return Ok(());
            }
            session::Request::Read { most } => {
                self.session.settle();
                self.terminal.before_read();
                return self.input.read(&self.outlet, exchange, most as usize);
            }
            session::Request::Write(stream) => {
                let written = self.observer.write(stream, tail);
                // Toolkits print warnings long before their first frame.
                if !self.is_graphical {
                    self.session.settle();
                }
                written.map_err(|error| match error.kind() {
                    io::ErrorKind::BrokenPipe => Refusal::Closed,
                    _ => Refusal::Failed,
                })?;
            }
            session::Request::Report(report) => {
                self.session.take_report(report, &String::from_utf8_lossy(tail))
            }
            session::Request::Touched { code, page } => {
                self.observer.notify(Notice::Touched { is_code: code, page })
            }
            session::Request::Warn => self.runtime_log.warn(tail),
        }
        self.outlet.reply(exchange, &(), &[]);
        Ok(())
    }

    fn serve_display(
        &mut self,
        exchange: Exchange,
        request: display::Request,
        tail: &[u8],
    ) -> Result<(), Refusal> {
        let screen = self.screen.as_ref().ok_or(Refusal::Closed)?;
        screen.serve(&self.outlet, exchange, request)?;
        match request {
            display::Request::Canvas if tail == display::GRAPHICAL => {
                self.is_graphical = true;
                self.observer.notify(Notice::Graphical);
            }
            display::Request::AwaitShowing => self.observer.notify(Notice::CanvasReleased),
            display::Request::Preview => self.observer.notify(Notice::Frame),
            display::Request::Present(_) => {
                self.observer.notify(Notice::Frame);
                self.session.settle();
            }
            _ => {}
        }
        Ok(())
    }
}
