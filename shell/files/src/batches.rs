//! The requests that each do the work of several, since every request is a round trip.

use crate::handles::Thing;
use crate::inode::Inode;
use crate::listing::Listing;
use crate::translate::errno;
use crate::{SharedFolders, paths};
use pico_services::files::{At, Detail, Errno, Handle, Open, Outcome};
use std::os::unix::fs::FileExt;

impl SharedFolders {
    pub(crate) fn load(
        &mut self,
        at: At<'_>,
        done_with: Option<Handle>,
        out: &mut [u8],
    ) -> Result<Outcome, Errno> {
        if done_with.is_some_and(|handle| self.handles.close(handle).is_err()) {
            log::debug!("a file that an app has done with was not open, as may be so after a resume");
        }
        self.handles.check_room()?;
        let Thing::File(file) = self.open_to_read(at)? else { return Err(Errno::ISDIR) };
        let status = Inode::of(&file).map_err(|error| errno(error.into()))?.status;
        // A file may be growing, or may not know its size.
        let has_bytes = status.stat.size < out.len() as u64
            && file.read_at(out, 0).is_ok_and(|count| count as u64 == status.stat.size);
        let file = self.handles.insert(Thing::File(file), at.folder)?;
        Ok(Outcome::Loaded { file, status, has_bytes })
    }

    pub(crate) fn list_all(&mut self, at: At<'_>, out: &mut [u8]) -> Result<Outcome, Errno> {
        let Thing::Folder(folder) = self.open_to_read(at)? else { return Err(Errno::NOTDIR) };
        let mut listing = Listing::begin(at.folder, &folder.dir).map_err(errno)?;
        let outcome = listing.read(&folder, 0, Detail::Status, &mut self.private, out).map_err(errno)?;
        if listing.was_cut_short() { Err(Errno::NOBUFS) } else { Ok(outcome) }
    }

    fn open_to_read(&mut self, at: At<'_>) -> Result<Thing, Errno> {
        let how = Open { read: true, ..Open::default() };
        paths::open(self.handles.at(at, false)?, how, &mut self.private).map_err(errno)
    }
}
