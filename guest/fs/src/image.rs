//! The read-only files of an image.

use crate::path::{self, Tree};
use alloc::string::String;
use pico_image::listing::{Entry as Listed, Listing};
use pico_services::files::{Entry, Errno, Handle, Kind, Outcome, Request, Stat, Volume};

/// A handle is an index into the listing, so opening a file costs nothing.
pub struct ImageVolume<'a, R> {
    listing: Listing<'a>,
    read: R,
}

impl<'a, R: FnMut(u64, &mut [u8])> ImageVolume<'a, R> {
    /// `read` fills its buffer from an offset in the files part.
    pub fn new(listing: Listing<'a>, read: R) -> Self {
        Self { listing, read }
    }
}

impl<'a, R> ImageVolume<'a, R> {
    fn get(&self, node: Handle) -> Result<(&'a str, Listed), Errno> {
        // With no listing at all, the top folder is empty.
        self.listing
            .get(node as usize)
            .or((node == 0).then_some(("", Listed::Folder(0..0))))
            .ok_or(Errno::BADF)
    }

    fn stat(&self, node: Handle) -> Result<Outcome, Errno> {
        let size = match self.get(node)?.1 {
            Listed::File(bytes) => bytes.end - bytes.start,
            Listed::Folder(_) => 0,
            Listed::Symlink => {
                self.listing.link_target(node as usize).map_or(0, |target| target.len() as u64)
            }
        };
        Ok(Outcome::Stat(Stat {
            inode: node + 1,
            kind: self.kind_of(node)?,
            links: 1,
            size,
            ..Stat::default()
        }))
    }

    fn kind_of(&self, node: Handle) -> Result<Kind, Errno> {
        Ok(match self.get(node)?.1 {
            Listed::File(_) => Kind::File,
            Listed::Folder(_) => Kind::Folder,
            Listed::Symlink => Kind::Symlink,
        })
    }
}

impl<R> Tree for ImageVolume<'_, R> {
    fn kind(&mut self, node: Handle) -> Result<Kind, Errno> {
        self.kind_of(node)
    }

    fn child(&mut self, folder: Handle, name: &str) -> Result<Option<Handle>, Errno> {
        Ok(self.listing.find(folder as usize, name.as_bytes()).map(|child| child as Handle))
    }

    fn link_target(&mut self, node: Handle) -> Result<Option<String>, Errno> {
        Ok(self.listing.link_target(node as usize).map(String::from))
    }
}

impl<R: FnMut(u64, &mut [u8])> Volume for ImageVolume<'_, R> {
    fn call(&mut self, request: Request<'_>, _: &[u8], out: &mut [u8]) -> Result<Outcome, Errno> {
        match request {
            Request::Open(at, how) => {
                let node = match path::find(self, at, how.follow) {
                    Err(Errno::NOENT) if how.create => {
                        return path::resolve(self, at, true).and(Err(Errno::ROFS));
                    }
                    found => found?,
                };
                match self.kind(node)? {
                    _ if how.create && how.exclusive => Err(Errno::EXIST),
                    Kind::File | Kind::Symlink if how.folder => Err(Errno::NOTDIR),
                    Kind::Symlink => Err(Errno::LOOP),
                    Kind::Folder if how.write => Err(Errno::ISDIR),
                    _ if how.write || how.truncate => Err(Errno::ROFS),
                    kind => Ok(Outcome::Opened(node, kind)),
                }
            }
            Request::Read { file, offset, .. } => {
                let (_, Listed::File(bytes)) = self.get(file)? else { return Err(Errno::ISDIR) };
                let start = bytes.start.saturating_add(offset).min(bytes.end);
                let count = out.len().min((bytes.end - start) as usize);
                (self.read)(start, &mut out[..count]);
                Ok(Outcome::Count(count as u64))
            }
            Request::List { folder, skip } => {
                let (_, Listed::Folder(children)) = self.get(folder)? else { return Err(Errno::NOTDIR) };
                let entry = |index: usize| {
                    let node = index as Handle;
                    Some(Entry {
                        name: self.get(node).ok()?.0,
                        inode: node + 1,
                        kind: self.kind_of(node).ok()?,
                    })
                };
                Ok(Entry::encode(children.skip(skip as usize).map_while(entry), out))
            }
            Request::Stat(node) => self.stat(node),
            Request::StatAt { at, follow } => path::find(self, at, follow).and_then(|node| self.stat(node)),
            Request::ReadLink(at) => {
                let node = path::find(self, at, false)?;
                let target = self.listing.link_target(node as usize).ok_or(Errno::INVAL)?;
                let count = target.len().min(out.len());
                out[..count].copy_from_slice(&target.as_bytes()[..count]);
                Ok(Outcome::Count(count as u64))
            }
            Request::MakeFolder(at) if path::find(self, at, true).is_ok() => Err(Errno::EXIST),
            Request::Close(_) | Request::Sync(_) => Ok(Outcome::Done),
            _ => Err(Errno::ROFS),
        }
    }
}
