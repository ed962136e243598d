//! A file system in memory. Holes take none.

use crate::FileSystem;
use crate::medium::{Medium, NAME_COST, Node, Result, pieces};
use alloc::boxed::Box;
use alloc::collections::BTreeMap;
use alloc::string::String;
use core::ops::Bound::{Excluded, Unbounded};
use pico_services::files::{Errno, Handle, Kind};

const PAGE: usize = 4096;

pub type MemoryVolume = FileSystem<Memory>;

pub struct Memory {
    nodes: BTreeMap<Handle, Node>,
    names: BTreeMap<(Handle, String), Handle>,
    pages: BTreeMap<(Handle, u64), Box<[u8; PAGE]>>,
    last_node: Handle,
    capacity: u64,
}

impl MemoryVolume {
    /// An empty volume that holds up to `capacity` bytes. `now` gives nanoseconds since 1970.
    pub fn new(capacity: u64, now: fn() -> u64) -> Self {
        let nodes = BTreeMap::from([(0, Node::new(Kind::Folder, 0, 0))]);
        Self::on(
            Memory { nodes, names: BTreeMap::new(), pages: BTreeMap::new(), last_node: 0, capacity },
            now,
        )
    }
}

impl Medium for Memory {
    fn admit(&mut self, growth: u64) -> Result {
        let used = (self.pages.len() * PAGE) as u64 + self.names.len() as u64 * NAME_COST;
        if growth > self.capacity.saturating_sub(used) { Err(Errno::NOSPC) } else { Ok(()) }
    }

    fn sync(&mut self) -> Result {
        Ok(())
    }

    fn new_number(&mut self) -> Handle {
        self.last_node += 1;
        self.last_node
    }

    fn node(&mut self, number: Handle) -> Result<Node> {
        self.nodes.get(&number).copied().ok_or(Errno::BADF)
    }

    fn set_node(&mut self, number: Handle, node: Node) -> Result {
        self.nodes.insert(number, node);
        Ok(())
    }

    fn remove_node(&mut self, number: Handle) -> Result {
        self.nodes.remove(&number);
        self.cut(number, 0)
    }

    fn child(&mut self, folder: Handle, name: &str) -> Result<Option<Handle>> {
        Ok(self.names.get(&(folder, name.into())).copied())
    }

    fn child_after(&mut self, folder: Handle, name: &str) -> Result<Option<(String, Handle)>> {
        let next = self.names.range((Excluded((folder, name.into())), Unbounded)).next();
        Ok(next.filter(|(key, _)| key.0 == folder).map(|(key, &child)| (key.1.clone(), child)))
    }

    fn set_child(&mut self, folder: Handle, name: &str, child: Option<Handle>) -> Result {
        match child {
            Some(child) => self.names.insert((folder, name.into()), child),
            None => self.names.remove(&(folder, name.into())),
        };
        Ok(())
    }

    fn read(&mut self, file: Handle, offset: u64, out: &mut [u8]) -> Result {
        for (page, in_page, in_buffer) in pieces(PAGE, offset, out.len()) {
            match self.pages.get(&(file, page)) {
                Some(page) => out[in_buffer].copy_from_slice(&page[in_page]),
                None => out[in_buffer].fill(0),
            }
        }
        Ok(())
    }

    fn growth(&mut self, file: Handle, offset: u64, length: usize) -> Result<u64> {
        let missing =
            pieces(PAGE, offset, length).filter(|&(page, ..)| !self.pages.contains_key(&(file, page)));
        Ok((missing.count() * PAGE) as u64)
    }

    fn write(&mut self, file: Handle, offset: u64, bytes: &[u8]) -> Result {
        for (page, in_page, in_buffer) in pieces(PAGE, offset, bytes.len()) {
            let page = self.pages.entry((file, page)).or_insert_with(|| Box::new([0; PAGE]));
            page[in_page].copy_from_slice(&bytes[in_buffer]);
        }
        Ok(())
    }

    fn cut(&mut self, file: Handle, size: u64) -> Result {
        let past_the_end = (file, size.div_ceil(PAGE as u64))..=(file, u64::MAX);
        self.pages.extract_if(past_the_end, |_, _| true).for_each(drop);
        if let Some(last) = self.pages.get_mut(&(file, size / PAGE as u64)) {
            last[size as usize % PAGE..].fill(0);
        }
        Ok(())
    }
}
