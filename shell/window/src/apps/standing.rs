//! What the profile says of a running app, which its label shows: its network, its files, and any newer release.

use super::window::Window;
use anyhow::Result;
use pico_abi::AppId;
use pico_client::label::Label;
use pico_profile::known::{GRANTS, KnownApps};
use pico_profile::{Network, layout};
use rustix::fs::inotify::{self, CreateFlags, WatchFlags};
use std::os::fd::OwnedFd;
use std::path::{Path, PathBuf};

#[derive(Clone, PartialEq)]
pub struct Standing {
    pub network: Network,
    /// Those that the user has picked in the app's dialogs.
    pub documents: Vec<PathBuf>,
    /// A newer release that is ready to launch.
    pub update: Option<u64>,
}

impl Standing {
    pub fn read(known: &KnownApps, label: &Label, looks_for_update: bool) -> Result<Self> {
        let id = AppId(label.app);
        Ok(Self {
            network: known.network(id)?,
            documents: known.grants(id)?.into_iter().map(|grant| grant.path).collect(),
            update: if looks_for_update { update_for(known, label)? } else { None },
        })
    }
}

pub fn update_for(known: &KnownApps, label: &Label) -> Result<Option<u64>> {
    let link = label.link.parse()?;
    let Some(app) = known.get(&link)?.filter(|app| app.id().0 == label.app) else { return Ok(None) };
    let is_unwanted = known.choices(&link)?.skipped == Some(app.release()) || app.withdraws(app.release());
    Ok(Some(app.release()).filter(|&release| release != label.release && !is_unwanted))
}

impl Window {
    /// Keeps every label up to date, whichever process changes the profile. It returns only if it fails.
    pub fn follow_profile(&self) {
        if let Err(error) = self.watch() {
            log::warn!(
                "labels won't show a change of permissions or an update until the next launch: {error}"
            );
        }
    }

    fn watch(&self) -> std::io::Result<()> {
        let watcher = inotify::init(CreateFlags::CLOEXEC)?;
        let mut events = [0; 4096];
        loop {
            // Any of the folders may have been made since.
            add_watches(&watcher, self.setup.profile.folder())?;
            for tab in self.all_tabs() {
                tab.update_standing();
            }
            rustix::io::retry_on_intr(|| rustix::io::read(&watcher, &mut events))?;
        }
    }
}

fn add_watches(watcher: &OwnedFd, profile: &Path) -> std::io::Result<()> {
    inotify::add_watch(watcher, profile, WatchFlags::CREATE)?;
    let hosts =
        std::fs::read_dir(profile.join(layout::APPS)).into_iter().flatten().flatten().map(|host| host.path());
    for folder in
        [layout::APPS, layout::PERMISSIONS, GRANTS].map(|name| profile.join(name)).into_iter().chain(hosts)
    {
        match inotify::add_watch(
            watcher,
            folder,
            WatchFlags::CREATE | WatchFlags::MOVED_TO | WatchFlags::DELETE,
        ) {
            Ok(_) | Err(rustix::io::Errno::NOENT) => {}
            Err(error) => return Err(error.into()),
        }
    }
    Ok(())
}
