//! What the core does with apps' stored data. It never decrypts any: an app chooses those bytes.

use super::Core;
use super::protocol::{self, Event, Milestone};
use crate::data::{PortLink, explain};
use anyhow::{Context, Result, ensure};
use pico_abi::{Address, AppId, Service};
use pico_control::cache::Command;
use pico_fs::data::{Heard, Lane, Link as _};
use pico_jail::{Channel, Port};
use pico_launcher::App;
use pico_names::Link;
use pico_services::storage::{END, Request};
use std::os::fd::AsFd;
use std::sync::mpsc::Receiver;

const UNKNOWN: &str = "is not a known app\nSee `picodesk apps list`.";

impl Core {
    /// Returns when the client has gone.
    pub(super) fn deputise(
        &self,
        client: &Channel,
        link: &Link,
        milestones: &Receiver<Milestone>,
    ) -> Result<()> {
        let owner = self.owner(link)?;
        self.instances.wait_for_those_closing(owner.id(), None);
        self.lend_deputy(client, &owner, milestones)
    }

    pub(super) fn lend_deputy(
        &self,
        client: &Channel,
        owner: &App,
        milestones: &Receiver<Milestone>,
    ) -> Result<()> {
        let (key, (address, port)) = (self.keyring.get(owner)?.0[0], self.deputy(owner.id())?);
        protocol::send(client, &Event::Deputy(address.0, key), &port.channels().map(AsFd::as_fd))?;
        drop(port);
        milestones.iter().for_each(drop);
        Ok(())
    }

    pub(super) fn owner(&self, link: &Link) -> Result<App> {
        let owners = self.owners(link, self.launcher.known.get(link)?);
        owners.into_iter().next().with_context(|| format!("{} {UNKNOWN}", link.name()))
    }

    pub(super) fn data_size(&self, app: AppId) -> Option<u64> {
        if !self.launcher.known.has_data(app) {
            return Some(0);
        }
        self.instances.wait_for_those_closing(app, None);
        let (address, port) = self.deputy(app).ok()?;
        let mut link = PortLink::new(address, port);
        link.send(Lane::Single, Request::Read(END - 1), &[], &[]);
        let Heard::Reply(Ok(usage)) = link.wait(Lane::Single) else { return None };
        Some(usage.used)
    }

    pub(super) fn remove(&self, link: &Link) -> Result<Event> {
        let (known, name) = (&self.launcher.known, link.name());
        // A file that can't be read is forgotten all the same.
        let current = known.get(link).unwrap_or_default();
        let forgets_current = current.as_ref().is_none_or(|app| app.answers_to(link));
        let owners = self.owners(link, current);
        if forgets_current {
            self.close(&name);
        }
        for app in &owners {
            // Under another host, the same app still has a use for it all.
            if known.with_id(app.id()).iter().all(|namesake| namesake.link().name() == name) {
                self.erase(app).with_context(|| format!("can't erase the data of {name}"))?;
                self.discard_all(app.id());
                self.keyring.forget(app.id())?;
                known.forget_permissions(app.id())?;
                self.cache.ask(Command::Forget(app.id().0), &|_| {})?;
            }
            known.remove_former(app)?;
        }
        let _changing = self.known.lock();
        ensure!(forgets_current && known.remove(link)? || !owners.is_empty(), "{name} {UNKNOWN}");
        Ok(Event::Done)
    }

    pub(super) fn erase(&self, app: &App) -> Result<()> {
        // With its anchor lost, an app may still have blocks.
        if !self.launcher.known.has_data(app.id()) && !pico_storage::holds_data(&self.storage_folder) {
            return Ok(());
        }
        self.instances.wait_for_those_closing(app.id(), None);
        let (address, port) = self.deputy(app.id())?;
        pico_fs::data::erase(Box::new(PortLink::new(address, port)))
            .map_err(|fault| explain(&app.link(), &fault))
    }

    /// The apps that a link may mean: the one that has its name, then those that had it before.
    fn owners(&self, link: &Link, current: Option<App>) -> Vec<App> {
        current
            .into_iter()
            .chain(self.launcher.known.former(link))
            .filter(|app| app.answers_to(link))
            .collect()
    }

    fn deputy(&self, app: AppId) -> Result<(Address, Port)> {
        let storage = self.storage.port();
        let (deputy, port) = self.kernel.add_deputy(app, vec![(Service::STORAGE, *storage)])?;
        Ok((deputy.address, port))
    }
}
