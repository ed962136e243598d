//! The image's files as a mount.

use super::inode::Attributes;
use super::node::{Backend, Node};
use crate::contents::{Contents, InBuffer};
use crate::errno::*;
use alloc::rc::Rc;
use alloc::vec::Vec;
use core::ops::Range;
use linux_raw_sys::general::{S_IFDIR, S_IFLNK, S_IFREG};
use pico_abi::PAGE;
use pico_image::listing::{Entry, Listing};
use pico_os::pager;
use pico_os::time::SECOND;

/// An inode's number is its index in the listing, plus one.
pub struct Image(pub Listing<'static>);

/// Its bytes in the files part.
struct ImageFile(Range<u64>);

fn index_of(node: &Node) -> usize {
    node.inode.attributes.get().number as usize - 1
}

impl Image {
    pub fn attributes_at(&self, index: usize) -> Result<Attributes> {
        let (file_type, size) = match self.0.get(index).ok_or(ENOENT)?.1 {
            Entry::File(bytes) => (S_IFREG, bytes.end - bytes.start),
            Entry::Folder(_) => (S_IFDIR, PAGE),
            Entry::Symlink => (S_IFLNK, self.0.link_target(index).map_or(0, str::len) as u64),
        };
        let listed = self.0.attributes(index).ok_or(EIO)?;
        let time = listed.modified.saturating_mul(SECOND);
        Ok(Attributes {
            number: index as u64 + 1,
            mode: file_type | u32::from(listed.mode),
            links: 1,
            size,
            accessed: time,
            modified: time,
            changed: time,
            device_number: 0,
        })
    }
}

impl Backend for Image {
    fn look_up(&self, folder: &Node, name: &[u8]) -> Result<Attributes> {
        self.attributes_at(self.0.find(index_of(folder), name).ok_or(ENOENT)?)
    }

    fn attributes(&self, node: &Node) -> Result<Attributes> {
        self.attributes_at(index_of(node))
    }

    fn list(&self, folder: &Node) -> Result<Vec<(Vec<u8>, Attributes)>> {
        let Some((_, Entry::Folder(children))) = self.0.get(index_of(folder)) else { return Err(ENOTDIR) };
        children
            .map(|index| Ok((self.0.get(index).ok_or(EIO)?.0.into(), self.attributes_at(index)?)))
            .collect()
    }

    fn read_link(&self, node: &Node) -> Result<Vec<u8>> {
        Ok(self.0.link_target(index_of(node)).ok_or(EINVAL)?.into())
    }

    fn open(&self, node: &Node, _: bool, _: bool) -> Result<Rc<dyn Contents>> {
        let Some((_, Entry::File(bytes))) = self.0.get(index_of(node)) else { return Err(EISDIR) };
        Ok(Rc::new(ImageFile(bytes)))
    }
}

impl Contents for ImageFile {
    fn size(&self) -> Result<u64> {
        Ok(self.0.end - self.0.start)
    }

    fn read_at(&self, offset: u64, out: &mut [u8]) -> Result<usize> {
        let start = self.0.start.saturating_add(offset).min(self.0.end);
        let count = out.len().min((self.0.end - start) as usize);
        pager::read_files(start, &mut out[..count]);
        Ok(count)
    }

    fn in_buffer(&self) -> Option<InBuffer> {
        // The packer pads only those of a page or more.
        let is_padded = self.0.start.is_multiple_of(PAGE) && self.0.end - self.0.start >= PAGE;
        Some(InBuffer {
            buffer: pager::files_up_to(self.0.end.next_multiple_of(PAGE)).filter(|_| is_padded)?,
            offset: self.0.start,
        })
    }

    fn read_ahead(&self, offset: u64) -> u64 {
        pager::fetch_files(self.0.start + offset)
    }
}
