//! The host's programs and libraries, as the read-only root of `run`. They are taken not to change meanwhile, so each
//! file is asked for once.

use super::inode::Attributes;
use super::loaded::LoadedFile;
use super::node::{Backend, Node};
use super::volume::VolumeBackend;
use crate::contents::{Contents, InBuffer, read_from};
use crate::errno::*;
use alloc::rc::Rc;
use alloc::vec::Vec;
use core::cell::Cell;
use pico_abi::{BufferId, MAX_BUFFERS};
use pico_os::files::SharedFolders;
use pico_services::MAX_TAIL;

/// The most files that are held as buffers, and the most bytes that are kept of the others.
const MAX_MAPPED: usize = MAX_BUFFERS * 3 / 4;
const MAX_KEPT: u64 = 64 << 20;

pub struct SystemRoot {
    volume: VolumeBackend,
    folders: SharedFolders,
    mapped: Cell<usize>,
    kept: Cell<u64>,
}

/// A file that the host has lent.
struct Lent {
    buffer: BufferId,
    size: u64,
    /// Where the runtime has it mapped, once it has been read.
    address: Cell<Option<u64>>,
}

impl SystemRoot {
    pub fn new(volume: VolumeBackend, folders: SharedFolders) -> Self {
        Self { volume, folders, mapped: Cell::new(0), kept: Cell::new(0) }
    }

    /// Returns the file's contents in a form that needs no handle, if there is room for that.
    fn take_over(&self, loaded: &LoadedFile) -> Result<Option<Rc<dyn Contents>>> {
        let size = loaded.size()?;
        let bytes = loaded.take_bytes();
        if bytes.is_none()
            && self.mapped.get() < MAX_MAPPED
            && let Some(buffer) = self.folders.map(loaded.file.handle)
        {
            self.mapped.set(self.mapped.get() + 1);
            return Ok(Some(Rc::new(Lent { buffer, size, address: Cell::new(None) })));
        }
        if self.kept.get() + size > MAX_KEPT {
            return Ok(None);
        }
        let read_all = || -> Result<Vec<u8>> {
            let mut bytes = alloc::vec![0; size as usize];
            let count = loaded.read_at(0, &mut bytes)?;
            bytes.truncate(count);
            Ok(bytes)
        };
        let bytes = bytes.map_or_else(read_all, Ok)?;
        self.kept.set(self.kept.get() + size);
        Ok(Some(Rc::new(bytes)))
    }
}

impl Backend for SystemRoot {
    fn look_up(&self, folder: &Node, name: &[u8]) -> Result<Attributes> {
        self.volume.look_up(folder, name)
    }

    fn attributes(&self, node: &Node) -> Result<Attributes> {
        self.volume.attributes(node)
    }

    fn list(&self, folder: &Node) -> Result<Vec<(Vec<u8>, Attributes)>> {
        self.volume.list(folder)
    }

    fn read_link(&self, node: &Node) -> Result<Vec<u8>> {
        self.volume.read_link(node)
    }

    fn open(&self, node: &Node, _: bool, _: bool) -> Result<Rc<dyn Contents>> {
        let attributes = node.inode.attributes.get();
        let is_library = attributes.mode & 0o111 != 0 || node.name().windows(3).any(|part| part == b".so");
        // A library is better mapped, however small it is.
        let loaded = self.volume.load(&self.volume.path_of(node), if is_library { 0 } else { MAX_TAIL })?;
        match self.take_over(&loaded)? {
            Some(contents) => {
                node.inode.constant.replace(Some(contents.clone()));
                Ok(contents)
            }
            None => Ok(Rc::new(loaded)),
        }
    }
}

impl Contents for Lent {
    fn size(&self) -> Result<u64> {
        Ok(self.size)
    }

    fn read_at(&self, offset: u64, out: &mut [u8]) -> Result<usize> {
        let address = match self.address.get() {
            Some(address) => address,
            None => pico_os::memory::map_buffer(self.buffer, self.size)?,
        };
        self.address.set(Some(address));
        // SAFETY: that much of the buffer is mapped there for good.
        let bytes = unsafe { core::slice::from_raw_parts(address as *const u8, self.size as usize) };
        Ok(read_from(bytes, offset, out))
    }

    fn in_buffer(&self) -> Option<InBuffer> {
        Some(InBuffer { buffer: self.buffer, offset: 0 })
    }
}
