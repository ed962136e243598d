//! One opening of a link, from the client's side. It takes one thread, and decides nothing.
//!
//! The core runs the instance's life. This sends it the user's wishes, serves each container that it starts, and shows
//! what it says.

use crate::host::{LaunchConfig, ServiceHost};
use crate::observer::{Notice, Observer};
use anyhow::{Result, bail, ensure};
use parking_lot::Mutex;
use pico_client::ending::{Ending, ExitReport};
use pico_client::label::{Beginning, Label};
use pico_client::{Connection, SpareConnection, isolation, kvm};
use pico_jail::{Descriptors, Port};
use pico_messages::instance::{Launch, Sign, Stop, Update, Wish};
use pico_names::Link;
use pico_profile::config::Setup;
use pico_services::session::{self, Stream};
use rustix::event::{PollFd, PollFlags, poll};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

pub use pico_messages::instance::Resume;

/// Lets another thread end or suspend a visit, at any stage.
#[derive(Default)]
pub struct Visit {
    resume: Resume,
    spare: SpareConnection,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    core: Option<Arc<Connection<Launch>>>,
    is_cancelled: bool,
}

impl Visit {
    pub fn resuming(resume: Resume) -> Self {
        Self { resume, ..Self::default() }
    }

    pub fn with_spare(self, spare: SpareConnection) -> Self {
        Self { spare, ..self }
    }

    /// Returns when the app has ended. Each container gets what `provide` gives, with the app's name and link added.
    pub fn run(
        &self,
        setup: &Setup,
        link: &Link,
        provide: &dyn Fn() -> LaunchConfig,
        observer: &dyn Observer,
    ) -> Ending {
        let ending = self.follow(setup, link, provide, observer);
        let mut state = self.state.lock();
        state.core = None;
        let is_cancelled = state.is_cancelled;
        drop(state);
        observer.notify(Notice::Ended);
        if is_cancelled {
            return Ending::Closed;
        }
        ending.unwrap_or_else(|error| Ending::Refused(format!("{error:#}")))
    }

    pub fn cancel(&self) {
        let mut state = self.state.lock();
        state.is_cancelled = true;
        if let Some(core) = &state.core {
            core.send(&Wish::Close);
            core.shut_down();
        }
    }

    /// `run` then returns `Suspended`. If the app can't be, it ends with `or_close`. Without, it runs on, and the
    /// observer is told why.
    pub fn suspend(&self, or_close: bool) {
        let mut state = self.state.lock();
        state.is_cancelled |= or_close;
        if let Some(core) = &state.core {
            core.send(&Wish::Suspend { or_close });
        }
    }

    fn follow(
        &self,
        setup: &Setup,
        link: &Link,
        provide: &dyn Fn() -> LaunchConfig,
        observer: &dyn Observer,
    ) -> Result<Ending> {
        let isolation = isolation::resolve(setup.isolation)?;
        let core = self.connect(setup, Launch { link: link.app_link(), isolation, resume: self.resume })?;
        let relay = Relay { observer, core: &core, awaits_own_frame: AtomicBool::new(false) };
        let mut exit_reports = Vec::new();
        loop {
            match relay.take_update()? {
                None => {}
                Some((Update::Starting(facts), descriptors)) => {
                    let port = core.port(descriptors)?;
                    let label = Label::new(*facts, isolation).inspect_err(|_| core.send(&Wish::Close))?;
                    let mut config = provide();
                    config.introduce(link);
                    exit_reports.push(relay.serve(port, label, config)?);
                }
                Some((Update::Ended(outcome), _)) => {
                    if let Stop::Exit(exit) = outcome.stop {
                        kvm::review(isolation, exit);
                    }
                    let exit_report = exit_reports.into_iter().nth(outcome.container).unwrap_or_default();
                    let ending = Ending::of(outcome, &link.name(), &exit_report);
                    if let Ending::Refused(cause) = &ending {
                        log::warn!("{} was refused: {cause}", link.name());
                    }
                    return Ok(ending);
                }
                Some((Update::Refused(cause), _)) => bail!(cause),
                Some((Update::Running | Update::NotSuspended(_), _)) => {}
            }
        }
    }

    fn connect(&self, setup: &Setup, request: Launch) -> Result<Arc<Connection<Launch>>> {
        let core = Arc::new(self.spare.connect(setup, request)?);
        let mut state = self.state.lock();
        if state.is_cancelled {
            core.send(&Wish::Close);
        }
        ensure!(!state.is_cancelled, "it was closed");
        state.core = Some(core.clone());
        Ok(core)
    }
}

/// Stands between the services and the observer. It tells the core what only the shell's port hears of an app, and
/// shows the observer what the core says.
struct Relay<'a> {
    observer: &'a dyn Observer,
    core: &'a Connection<Launch>,
    /// The app has taken the canvas for itself, and has yet to present it.
    awaits_own_frame: AtomicBool,
}

impl Relay<'_> {
    /// Waits for the core's next message, and shows it if it is only news. Returns any update.
    fn take_update(&self) -> Result<Option<(Update, Descriptors)>> {
        let update = self.core.next_response(|progress| self.observer.notify(Notice::Progress(progress)))?;
        match &update {
            Some((Update::Running, _)) => self.observer.notify(Notice::Started),
            Some((Update::NotSuspended(cause), _)) => {
                self.observer.notify(Notice::NotSuspended(cause.clone()))
            }
            _ => {}
        }
        Ok(update)
    }

    /// Serves one container until it has gone. Until it is told of that, the core sends only news.
    fn serve(&self, port: Port, label: Label, mut config: LaunchConfig) -> Result<ExitReport> {
        config.flags |= session::Setup::STORAGE | session::Setup::SNAPSHOTS;
        let beginning = label.beginning.clone();
        self.observer.notify(Notice::Label(Box::new(label)));
        match beginning {
            Beginning::Fresh => {}
            Beginning::Lost(reason) => self.observer.notify(Notice::Afresh(reason)),
            Beginning::ShortCut | Beginning::Resumed => config.flags |= session::Setup::RESUME,
        }
        let mut host = ServiceHost::new(port, config, self);
        loop {
            let mut waits = [
                PollFd::new(self.core, PollFlags::IN),
                PollFd::from_borrowed_fd(host.inbox(), PollFlags::IN),
            ];
            rustix::io::retry_on_intr(|| poll(&mut waits, None))?;
            let [has_news, has_request] = waits.map(|wait| !wait.revents().is_empty());
            if has_news && let Err(error) = self.take_update() {
                // The app is being closed, or has gone with the core. It may still need its services to save its data.
                while host.serve_next() {}
                return Err(error);
            }
            if has_request && !host.serve_next() {
                break;
            }
        }
        let exit_report = host.into_exit_report();
        self.core.send(&Wish::Seen(Sign::Gone(exit_report.complaint())));
        Ok(exit_report)
    }
}

impl Observer for Relay<'_> {
    fn write(&self, stream: Stream, bytes: &[u8]) -> std::io::Result<()> {
        self.observer.write(stream, bytes)
    }

    fn notify(&self, notice: Notice) {
        let has_worked = match notice {
            Notice::Graphical => {
                self.awaits_own_frame.store(true, Ordering::Relaxed);
                false
            }
            Notice::Frame => self.awaits_own_frame.swap(false, Ordering::Relaxed),
            Notice::Finished(status) => status == 0,
            _ => false,
        };
        if has_worked {
            self.core.send(&Wish::Seen(Sign::Worked));
        }
        let sign = match notice {
            // The core knows this from the container itself, and says when it counts.
            Notice::Started => return,
            Notice::Settled => Some(Sign::Settled),
            Notice::Listening => Some(Sign::Listening),
            Notice::Finished(_) => Some(Sign::Finished),
            Notice::Waiting(Some(_)) => Some(Sign::Stuck),
            _ => None,
        };
        if let Some(sign) = sign {
            self.core.send(&Wish::Seen(sign));
        }
        self.observer.notify(notice);
    }
}
