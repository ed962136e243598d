//! The helper that replaces or removes all that an app has: its blocks, anchor, keys, snapshots and permissions.
//!
//! No one write can change those together. So a marker records the decision first, every step after it can safely be
//! repeated, and the core lets nothing use the app until the steps are done. The helper changes the profile's files,
//! so it has no jail. It is never given the host key.

use crate::faults;
use crate::markers::Markers;
use crate::port_link::PortLink;
use anyhow::{Context, Result, anyhow};
use pico_abi::{Address, AppId, boot};
use pico_capsules::{Chain, Part, Secret};
use pico_control::cache::{Command, Image};
use pico_control::storage::staging_id;
use pico_fs::data::{Fault, Link as _};
use pico_identity::AppLink;
use pico_jail::{Channel, Port};
use pico_messages::changes::{Capsule, Change, FromHelper, Job};
use pico_messages::connection::{receive, send};
use pico_profile::imported::{self, ImportedKeys};
use pico_profile::known::KnownApps;
use pico_profile::markers::Step;
use pico_profile::snapshots::{Slot, SnapshotStore};
use pico_profile::{drafts, files, layout, unchanged, versioned};
use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

struct Changer<'a> {
    core: &'a Channel,
    profile: &'a Path,
    app: AppId,
    /// What to call the app in messages.
    name: String,
    has_same_key: bool,
    markers: Markers<'a>,
    known: KnownApps,
    snapshots: SnapshotStore,
}

/// Makes one change, and tells the core how it went.
pub fn changes_main() -> Result<()> {
    let core = pico_jail::adopt_channel()?;
    let (job, _) = receive::<Job>(&core)?;
    let profile = Path::new(OsStr::from_bytes(&job.profile));
    let app = AppId(job.app);
    let known = KnownApps::new(profile);
    let changer = Changer {
        core: &core,
        profile,
        app,
        name: known.with_id(app).first().map_or("LINK".into(), |app| app.name()),
        has_same_key: job.has_same_key,
        markers: Markers { profile, app },
        known,
        snapshots: SnapshotStore::new(profile),
    };
    let outcome = changer.make(job.change).map_err(|error| format!("{error:#}"));
    Ok(send(&core, &FromHelper::Done(outcome), &[])?)
}

impl Changer<'_> {
    fn make(&self, change: Change) -> Result<()> {
        match change {
            Change::Recover => self.recover(),
            Change::BeginLoad(capsule) => self.begin_load(capsule),
            Change::CommitLoad => self.commit_load(),
            Change::DiscardStaged => self.discard_staged(),
            Change::Remove => self.remove(),
            Change::Forget(link) => self.forget(&link),
        }
    }

    fn recover(&self) -> Result<()> {
        self.finish_load().context("can't finish an earlier `capsule load`")?;
        self.finish_removal().context("can't finish an earlier `apps remove`")?;
        if let Err(error) = self.roll_back_import() {
            log::warn!("can't give back the space of an import into {}: {error:#}", self.name);
        }
        Ok(())
    }

    fn begin_load(&self, Capsule { keys, has_snapshot }: Capsule) -> Result<()> {
        self.discard_staged()?;
        let staging = staging_id(self.app);
        self.markers.begin(Step::Staging)?;
        versioned::write(&layout::app_path(self.profile, layout::IMPORTED, staging), &ImportedKeys { keys })?;
        if has_snapshot {
            self.snapshots.create(staging, Slot::Loaded)?;
        }
        Ok(())
    }

    fn commit_load(&self) -> Result<()> {
        self.check_erasable().map_err(unchanged)?;
        let committed = self.markers.advance(Step::Staging, Step::Clearing);
        committed.and_then(|()| self.finish_load()).map_err(|error| {
            if self.markers.has(Step::Staging) {
                return unchanged(error);
            }
            anyhow!("{error:#}\nThe capsule is stored whole, and is put in place before the app next starts.")
        })
    }

    /// Does nothing unless a load is committed.
    fn finish_load(&self) -> Result<()> {
        if self.markers.has(Step::Clearing) {
            log::info!("what {} had is erased, for a capsule", self.name);
            self.erase(self.app)?;
            self.discard_snapshots()?;
            // What the user allowed the app, they didn't allow whoever made the capsule.
            if !self.has_same_key {
                self.known.withdraw_permissions(self.app)?;
            }
            self.markers.advance(Step::Clearing, Step::Adopting)?;
        }
        if self.markers.has(Step::Adopting) {
            self.adopt_staged()?;
            if let Err(error) = self.keep_loaded_release() {
                log::warn!("can't keep the release of a capsule of {}: {error:#}", self.name);
            }
            self.markers.end(Step::Adopting)?;
        }
        Ok(())
    }

    fn adopt_staged(&self) -> Result<()> {
        let staging = staging_id(self.app);
        pico_fs::data::hand_over(self.store(staging)?, self.app).map_err(|fault| self.explain(&fault))?;
        for folder in [layout::ANCHORS, layout::IMPORTED, layout::SNAPSHOTS] {
            let path = layout::app_path(self.profile, folder, self.app);
            let renamed = fs::rename(layout::app_path(self.profile, folder, staging), &path);
            files::if_present(renamed.and_then(|()| files::sync_folder(files::folder_of(&path))))
                .with_context(|| format!("can't replace {}", path.display()))?;
        }
        Ok(())
    }

    /// Has the cache keep the release of the capsule's snapshot. `capsule load` has written that file itself.
    fn keep_loaded_release(&self) -> Result<()> {
        let Some(file) = self.snapshots.open(self.app, Slot::Loaded)? else { return Ok(()) };
        let keys = imported::read(self.profile, self.app)?.context("its keys are missing")?;
        let boot = Chain::single(file, Secret::AppKey(&keys.app), &crate::jailed_codec()?)?
            .read(Part::Boot, boot::MAX_SIZE)?;
        let owner = self.known.with_id(self.app).pop().context("the app is not known")?;
        let release = owner.with_boot(&boot).context("it is of another app")?;
        let holder = Slot::Loaded.holder(self.app);
        self.tell_cache(Command::Forget(holder))?;
        self.tell_cache(Command::Keep(Image { app: holder, ..Image::of(&release) }))
    }

    /// Undoes a load that was not committed, if there is one.
    fn discard_staged(&self) -> Result<()> {
        if !self.markers.has(Step::Staging) {
            return Ok(());
        }
        log::info!("a capsule of {} that was not committed is discarded", self.name);
        let staging = staging_id(self.app);
        // The files go first, since dropping blocks takes a little space.
        self.remove_entry(layout::SNAPSHOTS, staging)?;
        self.remove_entry(layout::IMPORTED, staging)?;
        self.erase(staging)?;
        self.markers.end(Step::Staging)
    }

    fn remove(&self) -> Result<()> {
        self.check_erasable().map_err(unchanged)?;
        self.markers.begin(Step::Removing)?;
        self.finish_removal()
            .map_err(|error| anyhow!("{error:#}\nThe removal is finished before the app next starts."))
    }

    /// Does nothing unless a removal is committed.
    fn finish_removal(&self) -> Result<()> {
        if !self.markers.has(Step::Removing) {
            return Ok(());
        }
        log::info!("{} is removed", self.name);
        self.discard_snapshots()?;
        self.erase(self.app)?;
        self.remove_entry(layout::IMPORTED, self.app)?;
        self.remove_entry(layout::RELEASES, self.app)?;
        self.known.forget_permissions(self.app)?;
        self.tell_cache(Command::Forget(self.app.0))?;
        for namesake in self.known.with_id(self.app) {
            self.forget(&namesake.link())?;
        }
        self.markers.end(Step::Removing)
    }

    /// Removes the app's record under one name, present or former. Another publisher's record of that name stays.
    fn forget(&self, link: &AppLink) -> Result<()> {
        for former in self.known.records.former(link).iter().filter(|former| former.id() == self.app) {
            self.known.records.remove_former(former)?;
        }
        if matches!(self.known.records.get(link), Ok(Some(current)) if current.id() == self.app) {
            self.known.remove(link)?;
        }
        Ok(())
    }

    fn roll_back_import(&self) -> Result<()> {
        let Some(checkpoint) = self.markers.checkpoint()? else { return Ok(()) };
        match checkpoint.roll_back(self.store(self.app)?) {
            Ok(()) => self.markers.end(Step::Importing),
            // The import is still under way.
            Err(Fault::Busy) => Ok(()),
            Err(fault) => Err(self.explain(&fault)),
        }
    }

    /// Checks that the app's data can be erased, while that can still be refused.
    fn check_erasable(&self) -> Result<()> {
        if !self.may_have_data(self.app) {
            return Ok(());
        }
        let mut store = self.store(self.app)?;
        store.anchor(None).map_err(|error| self.explain(&error.into()))?;
        pico_fs::data::usage(store).map(drop).map_err(|fault| self.explain(&fault))
    }

    fn erase(&self, id: AppId) -> Result<()> {
        if !self.may_have_data(id) {
            return Ok(());
        }
        pico_fs::data::erase(self.store(id)?).map_err(|fault| self.explain(&fault))
    }

    /// With its anchor lost, an app may still have blocks.
    fn may_have_data(&self, id: AppId) -> bool {
        self.known.has_data(id) || layout::has_blocks(self.profile)
    }

    fn discard_snapshots(&self) -> Result<()> {
        for slot in self.snapshots.slots(self.app).into_iter().filter(|slot| !slot.is_start()) {
            self.tell_cache(Command::Forget(slot.holder(self.app)))?;
        }
        self.remove_entry(layout::SNAPSHOTS, self.app)
    }

    fn remove_entry(&self, folder: &str, id: AppId) -> Result<()> {
        let path = layout::app_path(self.profile, folder, id);
        drafts::remove(&path).with_context(|| format!("can't remove {}", path.display()))
    }

    /// A deputy for the blocks and the anchor of this id. It lasts until the next is asked for.
    fn store(&self, id: AppId) -> Result<Box<PortLink>> {
        send(self.core, &FromHelper::Deputy(id.0), &[])?;
        let (address, [control, inbox]) = receive(self.core)?;
        let (control, inbox) = control.zip(inbox).context("no port came")?;
        Ok(Box::new(PortLink::new(Address(address), Port::new(control.into(), inbox.into()))))
    }

    fn tell_cache(&self, command: Command) -> Result<()> {
        send(self.core, &FromHelper::Cache(command), &[])?;
        self.core.receive_message()?;
        Ok(())
    }

    fn explain(&self, fault: &Fault) -> anyhow::Error {
        faults::explain(&self.name, &self.profile.join(layout::STORAGE), fault)
    }
}
