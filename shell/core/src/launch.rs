//! Runs one instance, on its connection's thread: it waits for events, and carries out what the lifecycle decides.

use crate::client::Client;
use crate::instances::{Instance, Mail, Mailbox};
use crate::lifecycle::{Action, Event, Lifecycle, State, Status};
use crate::naming::Consent;
use crate::parts::Core;
use crate::snapshots::{Purpose, Selection, SnapshotService};
use anyhow::{Context, Result};
use pico_abi::Service;
use pico_control::cache::{Command, Image, Ticket};
use pico_identity::App;
use pico_jail::Port;
use pico_kernel::{Limits, PortId, Rights, Verified};
use pico_messages::instance::{Beginning, Facts, Launch, Update, Wish};
use pico_profile_base::snapshots::Slot;
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use std::collections::VecDeque;
use std::os::fd::AsFd;
use std::sync::Arc;
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

/// Background work keeps out of the way of an app's first moments.
const BREATHER: Duration = Duration::from_millis(100);
/// The pause between attempts to fetch what a stuck app waits for.
const RETRY: Duration = Duration::from_secs(10);

struct Driver<'a> {
    core: &'static Core,
    client: &'a Client<Launch>,
    has_client: bool,
    request: Launch,
    lifecycle: Lifecycle,
    /// The release that the link means.
    app: Option<App>,
    /// The snapshot that the last container was launched from.
    resumed: Option<Slot>,
    container: Option<Container>,
    /// Writes to the disk that the app need not wait for. They end before anything that depends on them.
    writes: Vec<JoinHandle<()>>,
    admissions: Vec<Ticket>,
}

struct Container {
    port: PortId,
    shell: PortId,
    /// With the shell's channels open here too, a tab's app outlasts its window, to be suspended.
    _shell_channels: Option<Port>,
    mailbox: Arc<Mailbox>,
    snapshots: SnapshotService,
}

pub fn run(core: &'static Core, client: &Client<Launch>, request: Launch) -> Result<()> {
    // A tab is suspended after its window has gone, however long that takes.
    let _stays = request.resume.tab.and_then(|_| core.lifetime.hold_for_client());
    let (lifecycle, first) = Lifecycle::new(request.resume.tab.is_some());
    let mut driver = Driver {
        core,
        client,
        has_client: true,
        request,
        lifecycle,
        app: None,
        resumed: None,
        container: None,
        writes: Vec::new(),
        admissions: Vec::new(),
    };
    driver.drive(first);
    driver.tidy();
    Ok(())
}

impl Driver<'_> {
    fn drive(&mut self, first: Action) {
        let mut actions = VecDeque::from([first]);
        let mut events = VecDeque::new();
        loop {
            if let Some(action) = actions.pop_front() {
                // What an action leads to comes before whatever else has happened meanwhile.
                match self.perform(action) {
                    Ok(Some(event)) => events.push_front(event),
                    Ok(None) => {}
                    Err(error) => events.push_front(Event::Failed(format!("{error:#}"))),
                }
            } else if matches!(self.lifecycle.state(), State::Suspended | State::Ended) {
                return;
            } else if let Some(event) = events.pop_front() {
                actions.extend(self.handle(event));
            } else {
                events.extend(self.wait());
            }
        }
    }

    fn handle(&mut self, event: Event) -> Vec<Action> {
        let name = self.request.link.name();
        match &event {
            Event::Failed(cause) => log::warn!("can't open {name}: {cause}"),
            Event::Captured(Err(cause)) => log::warn!("can't suspend {name}: {cause}"),
            _ => {}
        }
        let old_state = self.lifecycle.state();
        let old_status = self.lifecycle.status();
        let had_worked = self.lifecycle.has_worked;
        let actions = self.lifecycle.handle(event, Instant::now());
        if self.lifecycle.has_worked && !had_worked {
            self.note_working();
        }
        if self.lifecycle.state() != old_state {
            log::info!("{name} goes from {old_state:?} to {:?}", self.lifecycle.state());
        }
        if let Some(container) = self.container.as_ref().filter(|_| self.lifecycle.status() != old_status) {
            self.core.instances.set_status(container.port, self.lifecycle.status());
        }
        actions
    }

    fn note_working(&mut self) {
        // A suspended app may be of another release than the one that the link means.
        let is_same_release = self.resumed.is_none_or(Slot::is_start);
        let Some(app) = self.app.clone().filter(|_| is_same_release) else { return };
        self.finish_writes();
        let core = self.core;
        // The first frame is on its way to the screen, and a thread would hold it up.
        if core.catalog.is_known_to_work(&app) {
            return;
        }
        let work = core.lifetime.hold_for_work();
        std::thread::spawn(move || {
            if let Err(error) = core.catalog.note_working(&app) {
                log::warn!("can't note that {} works: {error:#}", app.name());
            }
            drop(work);
        });
    }

    /// Takes a little from each source, so that no flood from one can keep the others unheard.
    fn wait(&mut self) -> Vec<Event> {
        let has_wish = self.poll();
        let mut events = Vec::new();
        if let Some(container) = &mut self.container {
            // The mail is taken first and handled second, so that an exit follows what the container sent before it.
            let mail = container.mailbox.take();
            events = container.snapshots.serve(Instant::now());
            match mail {
                Some(Mail::Event(event)) => events.push(event),
                Some(Mail::Export(sender)) => {
                    container.snapshots.want(Purpose::Export(sender), Instant::now())
                }
                None => {}
            }
        }
        if has_wish {
            let wish = self.client.follow_up();
            self.has_client = wish.is_some();
            events.push(match wish {
                Some(Wish::Close) => Event::Close,
                Some(Wish::Suspend { or_close }) => Event::Suspend { or_close },
                Some(Wish::Seen(sign)) => Event::Seen(sign),
                None => Event::ClientLeft,
            });
        }
        events.push(Event::Tick);
        events
    }

    /// Waits for any source, or for the next deadline. Returns whether the client has spoken or left.
    fn poll(&self) -> bool {
        let mut sources = Vec::from_iter(self.has_client.then(|| self.client.peer.0.as_fd()));
        let mut deadlines = Vec::from_iter(self.lifecycle.deadline());
        if let Some(container) = &self.container {
            sources.push(container.mailbox.doorbell.as_fd());
            sources.extend(container.snapshots.inbox());
            deadlines.extend(container.snapshots.deadline());
        }
        let mut waits: Vec<_> = sources.iter().map(|source| PollFd::new(source, PollFlags::IN)).collect();
        let timeout =
            deadlines.iter().min().map(|deadline| deadline.saturating_duration_since(Instant::now()));
        let timeout = timeout.and_then(|timeout| Timespec::try_from(timeout).ok());
        poll(&mut waits, timeout.as_ref()).is_ok() && self.has_client && !waits[0].revents().is_empty()
    }

    fn perform(&mut self, action: Action) -> Result<Option<Event>> {
        let core = self.core;
        let link = &self.request.link;
        match action {
            Action::Resolve { uses_memory } => {
                let Some(app) = core.catalog.remembered(link)?.filter(|_| uses_memory) else {
                    return Ok(Some(Event::Resolved(core.catalog.names.publisher(link)?)));
                };
                self.app = Some(app);
                return Ok(Some(Event::Found { is_remembered: true }));
            }
            Action::Fetch(naming) => {
                let app = core.catalog.fetch(link, &naming, Consent::NotGiven, Some(&self.client.peer))?;
                self.app = Some(app);
                return Ok(Some(Event::Found { is_remembered: false }));
            }
            Action::Launch { instead } => return Ok(Some(Event::Launched(self.launch(instead)?))),
            Action::DiscardSnapshot => {
                let slot = self.resumed.context("no snapshot was resumed")?;
                let app = self.app()?.id();
                self.writes.push(std::thread::spawn(move || core.snapshots.discard(app, slot)));
            }
            Action::Remember => {
                let app = self.app()?;
                self.writes.push(std::thread::spawn(move || {
                    if let Err(error) = core.catalog.remember(&app, Consent::NotGiven) {
                        log::warn!(
                            "can't remember {}, so it is looked up again next time: {error:#}",
                            app.name()
                        );
                    }
                }));
            }
            Action::Refresh { looks_for_newer } => {
                let app = self.app()?;
                let work = core.lifetime.hold_for_work();
                std::thread::spawn(move || {
                    std::thread::sleep(BREATHER);
                    core.catalog.refresh(app, looks_for_newer);
                    drop(work);
                });
            }
            Action::WatchOrigin => self.container()?.watch_origin(core),
            Action::Capture => {
                self.finish_writes();
                let slot = self.request.resume.tab.map_or(Slot::Loaded, Slot::Tab);
                self.container()?.snapshots.want(Purpose::Suspend(slot), Instant::now());
            }
            Action::Stop => {
                let Container { port, shell, .. } = *self.container()?;
                // A runtime that finds its shell gone commits its data, and exits.
                core.kernel.kill(if core.kernel.holds_anchor(port) { shell } else { port });
            }
            Action::Kill => core.kernel.kill(self.container()?.port),
            Action::Reap => {
                self.finish_writes();
                core.instances.remove(self.container()?.port);
                self.container = None;
            }
            Action::Tell(update) => self.client.reply(update, &[]),
        }
        Ok(None)
    }

    /// Starts a container, and gives the client the shell's port for it. A hot launch waits for every step here.
    fn launch(&mut self, instead: Option<Beginning>) -> Result<Beginning> {
        self.finish_writes();
        let core = self.core;
        let app = self.app()?;
        core.instances.wait_for_those_leaving(app.id(), self.request.resume.tab);
        // The app's keys, data and snapshots must not be replaced until it is among the instances.
        let lock = core.data.lock(app.id())?;
        let app_key = core.keyring.app_key(app.id())?;
        let Selection { beginning, resumed } = match instead {
            Some(beginning) => Selection { beginning, resumed: None },
            None => core.snapshots.select(&app, &app_key, self.request.resume)?,
        };
        let (slot, reader) = resumed.unzip();
        self.resumed = slot;
        // A snapshot keeps its release, which may be older than the one that the link means.
        let release = reader.as_ref().map_or(&app, |reader| reader.release()).clone();
        let boot = Verified::verify(release.boot().into())
            .with_context(|| core.catalog.names.known.unusable(&self.request.link))?;
        let keys = core.keyring.get(&boot)?;
        let isolation = self.request.isolation;
        log::info!(
            "starting {} at release {}, under {isolation:?}, as {beginning:?}",
            app.name(),
            release.release()
        );

        let start = Slot::Start { has_grants: self.request.resume.has_grants };
        let snapshots =
            SnapshotService::new(&core.kernel, &core.snapshots, release.clone(), app_key, start, reader)?;
        let (shell, shell_channels) = core.kernel.add_service(Service::SHELL, Rights { canvases: true })?;
        let mailbox = Mailbox::new()?;
        let exits = mailbox.clone();
        let mut launch = pico_kernel::Launch {
            isolation,
            limits: Limits::default(),
            imported: keys.is_imported.then_some([keys.keys.app, keys.keys.release]),
            routes: vec![(Service::SHELL, shell), (Service::SNAPSHOTS, snapshots.id)],
            on_exit: Box::new(move |exit| exits.post(Mail::Event(Event::Exited(exit)))),
        };
        let (admission, pico_kernel::Container { port, address }) =
            core.cache.admit(Image::of(&release), &self.client.peer, |cache| {
                core.uplinks.with_port(app.id(), |uplink| {
                    let storage = core.data.storage.port();
                    launch.routes.extend([(Service::CACHE, cache), (Service::STORAGE, *storage)]);
                    launch.routes.extend(uplink.map(|uplink| (Service::UPLINK, uplink)));
                    let container = core.kernel.start(boot, launch)?;
                    core.instances.add(Instance {
                        port: container.port,
                        address: container.address,
                        id: app.id(),
                        app: app.clone(),
                        tab: self.request.resume.tab,
                        status: Status::default(),
                        mailbox: mailbox.clone(),
                    });
                    Ok(container)
                })
            })?;
        drop(lock);
        self.admissions.push(admission);

        let facts = Facts {
            link: app.link(),
            app: app.id().0,
            address: address.0,
            release: release.release(),
            keys: app.block().keys().collect(),
            manifest: release.block().manifest.into(),
            remembered_from: self.lifecycle.is_remembered().then_some(app.verified_at),
            rival: app.rival,
            imported: keys.is_imported,
            beginning: beginning.clone(),
        };
        self.client.reply(Update::Starting(Box::new(facts)), &shell_channels.channels().map(AsFd::as_fd));
        let _shell_channels = self.request.resume.tab.and(Some(shell_channels));
        self.container = Some(Container { port, shell, _shell_channels, mailbox, snapshots });
        Ok(beginning)
    }

    /// What the client need not wait for.
    fn tidy(self) {
        let Some(app) = self.app.filter(|_| !self.admissions.is_empty()) else { return };
        // An app that can't start would lock its user out of their data.
        if self.core.catalog.names.known.has_data(app.id()) {
            self.core.cache.advise(Command::Keep(Image::of(&app)));
        }
        for admission in self.admissions {
            self.core.cache.dismiss(admission);
        }
        self.core.snapshots.helpers.prepare();
    }

    fn finish_writes(&mut self) {
        for write in self.writes.drain(..) {
            // A thread that has panicked has said so itself.
            let _ = write.join();
        }
    }

    fn app(&self) -> Result<App> {
        self.app.clone().context("no release was found")
    }

    fn container(&mut self) -> Result<&mut Container> {
        self.container.as_mut().context("there is no container")
    }
}

impl Container {
    /// Keeps trying to fetch the rest of the release, for as long as the container runs.
    fn watch_origin(&self, core: &'static Core) {
        let release = self.snapshots.release.clone();
        let port = self.port;
        let mailbox = self.mailbox.clone();
        std::thread::spawn(move || {
            loop {
                match core.catalog.is_withdrawn(&release) {
                    Some(true) => return mailbox.post(Mail::Event(Event::Withdrawn)),
                    None if !core.instances.ends_within(port, RETRY) => {}
                    Some(false) | None => return,
                }
            }
        });
    }
}
