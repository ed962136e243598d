//! From a link to a running container, and the refresh that follows.

use super::Core;
use super::protocol::{self, Event, Label, Milestone};
use super::requests::{image, tell};
use crate::ending::Ending;
use crate::isolation::Choice;
use anyhow::{Context, Result};
use pico_abi::Service;
use pico_control::cache::Command;
use pico_image::Manifest;
use pico_jail::Channel;
use pico_kernel::{Exit, Isolation, Launch, Limits, PortId, Rights};
use pico_launcher::{App, Consent, Provenance, PublisherChanged};
use pico_names::Link;
use std::os::fd::AsFd;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, Receiver};
use std::thread::Scope;
use std::time::Duration;

/// Background work keeps out of the way of an app's first moments.
const BREATHER: Duration = Duration::from_millis(100);
const RETRY: Duration = Duration::from_secs(10);

struct Running {
    app: Arc<App>,
    port: PortId,
    was_remembered: bool,
    /// Set when it is ended for want of parts that its origin no longer has.
    withdrawn: AtomicBool,
}

impl Core {
    /// Returns when the client has gone.
    pub(super) fn launch(
        &'static self,
        client: &Arc<Channel>,
        link: &Link,
        isolation: Choice,
        afresh: bool,
        milestones: &Receiver<Milestone>,
    ) -> Result<()> {
        let isolation = isolation.resolve()?;
        let remembered = self.launcher.remembered(link)?.filter(|_| !afresh);
        let was_remembered = remembered.is_some();
        let app = Arc::new(remembered.map_or_else(|| self.resolve(link, Consent::NotGiven, true), Ok)?);
        let manifest = Manifest::parse(app.verified().block().manifest)
            .with_context(|| format!("can't use the manifest of {}", link.name()))?;
        let label = Label {
            name: link.name(),
            link: app.link().to_string(),
            app: app.id().0,
            release: app.release(),
            keys: app.verified().block().keys().collect(),
            icon: manifest.icon,
            title: crate::text::one_line(&manifest.title, 100),
            unverified_key: (app.provenance == Provenance::Link).then(|| app.key().fingerprint()),
            remembered_from: was_remembered.then(|| app.verified_at.as_second()),
            rival: app.rival.clone(),
            kvm: isolation == Isolation::Kvm,
        };

        self.instances.wait_for_those_closing(app.id());
        let (shell, port) = self.kernel.add_service(Service::SHELL, Rights { canvases: true })?;
        let (exited, exit) = mpsc::channel();
        let on_exit = Box::new(move |exit| _ = exited.send(exit));
        let watcher = client.clone();
        let (admission, container) = self.cache.admit(
            image(&app),
            Box::new(move |progress| tell(&watcher, &Event::Progress(progress))),
            |cache| {
                let _routing = self.uplinks.routing.lock();
                let network = self.launcher.known.network(app.id())?;
                let (storage, uplink) = (self.storage.port(), self.uplinks.port(network));
                let mut routes =
                    vec![(Service::CACHE, cache), (Service::SHELL, shell), (Service::STORAGE, *storage)];
                routes.extend(uplink.as_deref().map(|&port| (Service::UPLINK, port)));
                let launch =
                    Launch { isolation, limits: Limits::default(), is_imported: false, routes, on_exit };
                let container = self.kernel.start(app.verified().clone(), launch)?;
                self.instances.add(container, app.clone(), shell);
                Ok(container)
            },
        )?;
        let told =
            protocol::send(client, &Event::Running(Box::new(label)), &port.channels().map(AsFd::as_fd));
        drop(port);

        let running =
            Running { app, port: container.port, was_remembered, withdrawn: AtomicBool::new(false) };
        std::thread::scope(|scope| {
            let running = &running;
            scope
                .spawn(move || exit.recv().map(|exit| tell(client, &Event::Ended(self.bury(running, exit)))));
            if told.is_ok() {
                self.follow(scope, running, client, milestones);
            }
            self.instances.close(&self.kernel, |port, _| port == container.port);
        });
        // An app that can't start would lock its user out of their data.
        if self.launcher.known.has_data(running.app.id()) {
            let _ = self.cache.ask(Command::Keep(image(&running.app)), &|_| {});
        }
        self.cache.dismiss(admission);
        Ok(())
    }

    /// Acts on an app's milestones, until its client has gone.
    fn follow<'scope>(
        &'static self,
        scope: &'scope Scope<'scope, '_>,
        running: &'scope Running,
        client: &Channel,
        milestones: &Receiver<Milestone>,
    ) {
        let Running { app, port, was_remembered, withdrawn } = running;
        let mut watch = Some(move || {
            if self.is_withdrawn(app, *port) {
                withdrawn.store(true, Ordering::SeqCst);
                self.kernel.kill(*port);
            }
        });
        let mut refresh = None;
        for milestone in milestones {
            match milestone {
                Milestone::Started => {
                    self.instances.has_started(*port, false);
                    // Only a release that has really started is remembered. If that fails, it is found afresh next time.
                    if *was_remembered || self.remember(app, Consent::NotGiven).is_ok() {
                        refresh = Some(app.clone());
                    }
                }
                Milestone::Listening => self.instances.has_started(*port, true),
                Milestone::Finished => self.instances.has_finished(*port),
                Milestone::Settled => self.refresh_soon(refresh.take(), *was_remembered),
                Milestone::Stuck => _ = watch.take().map(|watch| scope.spawn(watch)),
                Milestone::Over => tell(client, &Event::Done),
            }
        }
        self.refresh_soon(refresh, *was_remembered);
    }

    fn bury(&self, running: &Running, exit: Exit) -> Ending {
        if self.instances.remove(running.port).is_some_and(|instance| instance.closing) {
            return Ending::Closed;
        } else if !running.withdrawn.load(Ordering::SeqCst) {
            return exit.into();
        }
        Ending::Refused(format!(
            "{} can't go on: it needs more of a release that has left its origin\n\
             Open it again, for the newest.",
            running.app.link().name()
        ))
    }

    /// Keeps trying to fetch the rest of a running release. Returns true if the origin has moved on without it.
    fn is_withdrawn(&self, app: &App, container: PortId) -> bool {
        loop {
            // Asked first: if this answers and the release still can't be had, the network isn't to blame.
            let newer = self
                .resolve(&app.link(), Consent::NotGiven, false)
                .ok()
                .filter(|newest| newest.release() > app.release());
            if self.complete(app, false, &|_| {}).is_ok() {
                return false;
            } else if let Some(newer) = newer.filter(|newer| self.complete(newer, false, &|_| {}).is_ok()) {
                return self.remember(&newer, Consent::NotGiven).is_ok();
            }
            if self.instances.ends_within(container, RETRY) {
                return false;
            }
        }
    }

    fn refresh_soon(&'static self, app: Option<Arc<App>>, look_for_newer: bool) {
        let Some((app, work)) = app.map(|app| (app, self.lifetime.work())) else { return };
        std::thread::spawn(move || {
            std::thread::sleep(BREATHER);
            self.refresh(&app, look_for_newer);
            drop(work);
        });
    }

    /// Fetches a new release for the next launch, or else the rest of this one. If it fails, nothing changes.
    fn refresh(&self, app: &App, look_for_newer: bool) {
        let link = app.link();
        if !self.refreshing.lock().insert(link.name()) {
            return;
        }
        let (mut app, newest) =
            (app.clone(), look_for_newer.then(|| self.resolve(&link, Consent::NotGiven, false)));
        if let Some(changed) =
            newest.as_ref().and_then(|newest| newest.as_ref().err()?.downcast_ref::<PublisherChanged>())
        {
            app.rival = Some(changed.new.clone());
            self.remember_if_known(&app);
        }
        for release in newest.iter().flatten().chain([&app]) {
            if self.complete(release, false, &|_| {}).is_ok() && self.remember_if_known(release) {
                break;
            }
        }
        self.refreshing.lock().remove(&link.name());
    }

    /// The user may have removed the app, or trusted another publisher, meanwhile. Returns false if it fails.
    fn remember_if_known(&self, app: &App) -> bool {
        let known = self.launcher.known.get(&app.link()).ok().flatten();
        let is_due = |known: App| {
            known.id() == app.id()
                || (known.provenance, app.provenance) == (Provenance::Link, Provenance::Dnssec)
        };
        !known.is_some_and(is_due) || self.remember(app, Consent::NotGiven).is_ok()
    }
}
