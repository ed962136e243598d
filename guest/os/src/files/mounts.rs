//! The volumes of a process, and which of them a path leads to.

use super::buffers::BufferVolume;
use super::data::StoredVolume;
use super::shared_folders::{self, Share, SharedFolders};
use crate::services::Client;
use crate::{Errno, Result, pager, setup};
use alloc::boxed::Box;
use alloc::collections::BTreeMap;
use alloc::vec::Vec;
use pico_abi::Clock;
use pico_fs::{ImageVolume, MemoryVolume};
use pico_image::listing::{self, Listing, Node};
use pico_services::files::{At, Handle, MAX_PATH, Outcome, Request, Volume, unescape};
use pico_services::session::Setup;
use pico_sys::calls;

const TMP_CAPACITY: u64 = 2 << 30;

/// The folders in the root, and the volume that is mounted at each.
const MOUNT_NAMES: [&str; 3] = ["app", "tmp", "data"];
const MOUNTED: [VolumeId; 3] = [VolumeId::App, VolumeId::Tmp, VolumeId::Data];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum VolumeId {
    /// The files in the image.
    App,
    Tmp,
    Data,
    /// A folder that holds only the three above.
    Root,
    /// The folders of the host that the shell shares.
    Shared,
    /// Sealed buffers, which have no names.
    Buffers,
}

/// A file or a folder that is open on a volume.
#[derive(Clone, Copy)]
pub struct Opened {
    pub volume: VolumeId,
    pub handle: Handle,
}

/// A path on a volume.
#[derive(Clone, Copy)]
pub struct Place<'a> {
    pub volume: VolumeId,
    pub at: At<'a>,
}

pub struct Mounts {
    /// In the order of [`VolumeId`].
    volumes: [Box<dyn Volume>; 6],
    /// What the root holds.
    names: &'static [&'static str],
    shared: SharedFolders,
    /// The shared folders, and the count of changes at which they were listed.
    shares: Vec<Share>,
    listed_at: Option<u32>,
}

impl VolumeId {
    /// The volume's top folder, which is always open.
    pub fn top(self) -> Opened {
        Opened { volume: self, handle: 0 }
    }

    /// Checks an escaped path or target of a link. Only a shared folder holds names that aren't UTF-8.
    pub fn check_encoding(self, path: &str) -> Result {
        if self == Self::Shared || !path.contains('\0') {
            return Ok(());
        }
        let bytes: Vec<u8> = unescape(path).collect();
        str::from_utf8(&bytes).map(drop).map_err(|_| Errno::ILSEQ)
    }
}

impl Mounts {
    pub fn new(client: &Client, files: Listing<'static>) -> Self {
        // While its start-up is recorded, an app has a `/data` that doesn't last.
        let has_data = setup::has(Setup::STORAGE | Setup::RECORD);
        let names = if has_data { &MOUNT_NAMES[..] } else { &MOUNT_NAMES[..VolumeId::Data as usize] };
        let in_memory = || memory_volume(|| calls::clock(Clock::Wall));
        let volumes: [Box<dyn Volume>; 6] = [
            Box::new(ImageVolume::new(files, pager::read_files)),
            in_memory(),
            if setup::has(Setup::STORAGE) { Box::new(StoredVolume) } else { in_memory() },
            Box::new(ImageVolume::new(empty_folders(names), |_, _| {})),
            Box::new(SharedFolders::new(client.clone())),
            Box::new(BufferVolume),
        ];
        Self {
            volumes,
            names,
            shared: SharedFolders::new(client.clone()),
            shares: Vec::new(),
            listed_at: None,
        }
    }

    pub fn call(
        &mut self,
        volume: VolumeId,
        request: Request<'_>,
        input: &[u8],
        out: &mut [u8],
    ) -> Result<Outcome> {
        self.volumes[volume as usize].call(request, input, out)
    }

    /// Returns where an escaped path from a folder leads.
    pub fn resolve<'a>(&mut self, folder: Opened, path: &'a str) -> Result<Place<'a>> {
        let place = resolve(self.names, folder, path)?;
        let (names, handles): (Vec<&str>, Vec<Handle>) =
            self.granted_in(Opened { volume: place.volume, handle: place.at.folder }).unzip();
        if names.is_empty() {
            return Ok(place);
        }
        Ok(match pico_fs::enter_mount(&names, place.at.path) {
            (Some(index), path) => {
                Place { volume: VolumeId::Shared, at: At { folder: handles[index], path } }
            }
            (None, path) => Place { at: At { path, ..place.at }, ..place },
        })
    }

    pub fn shares(&mut self) -> &[Share] {
        let changes = Some(shared_folders::change_count());
        if self.listed_at != changes {
            self.listed_at = changes;
            self.shares = self.shared.list();
        }
        &self.shares
    }

    /// Gives the name and the handle of each grant that appears in a folder. Only the app's home has any.
    pub fn granted_in(&mut self, folder: Opened) -> impl Iterator<Item = (&str, Handle)> {
        let is_home = folder.volume == VolumeId::Data && folder.handle == VolumeId::Data.top().handle;
        let shares = if is_home { self.shares() } else { &[] };
        shares.iter().filter_map(|share| {
            let name = str::from_utf8(share.path.strip_prefix(b"/data/")?).ok()?;
            (!name.contains('/')).then_some((name, share.handle))
        })
    }
}

/// Makes an empty volume in memory. `now` gives nanoseconds since 1970.
pub fn memory_volume(now: fn() -> u64) -> Box<dyn Volume> {
    Box::new(MemoryVolume::new(TMP_CAPACITY, now))
}

fn resolve<'a>(mount_names: &[&str], folder: Opened, mut path: &'a str) -> Result<Place<'a>> {
    if path.len() > MAX_PATH && unescape(path).nth(MAX_PATH).is_some() {
        return Err(Errno::NAMETOOLONG);
    }
    let mut volume = folder.volume;
    volume.check_encoding(path)?;
    if volume == VolumeId::Root {
        let (mount, rest) = pico_fs::enter_mount(mount_names, path);
        volume = mount.map_or(volume, |index| MOUNTED[index]);
        path = rest;
    }
    Ok(Place { volume, at: At { folder: folder.handle, path } })
}

fn empty_folders(names: &[&str]) -> Listing<'static> {
    let folders = names.iter().map(|&name| (name.into(), Node::Folder(BTreeMap::new())));
    let encoded = listing::encode(&Node::Folder(folders.collect()));
    Listing::parse(encoded.leak()).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;
    use pico_services::files::escape;

    fn volume_of(start: VolumeId, path: &str) -> Result<VolumeId> {
        resolve(&MOUNT_NAMES, start.top(), path).map(|place| place.volume)
    }

    #[test]
    fn only_a_path_from_the_root_enters_a_mount() {
        assert_eq!(volume_of(VolumeId::Root, "data/notes"), Ok(VolumeId::Data));
        assert_eq!(volume_of(VolumeId::Tmp, "data/notes"), Ok(VolumeId::Tmp));
    }

    #[test]
    fn only_a_shared_folder_takes_a_name_that_is_not_utf8() {
        let name: String = escape(b"caf\xe9").collect();
        assert_eq!(volume_of(VolumeId::Shared, &name), Ok(VolumeId::Shared));
        assert_eq!(volume_of(VolumeId::Tmp, &name), Err(Errno::ILSEQ));
    }

    #[test]
    fn a_path_is_measured_before_escaping() {
        let path = |length| escape(&vec![0xe9; length]).collect::<String>();
        assert!(volume_of(VolumeId::Shared, &path(MAX_PATH)).is_ok());
        assert_eq!(volume_of(VolumeId::Shared, &path(MAX_PATH + 1)), Err(Errno::NAMETOOLONG));
    }
}
