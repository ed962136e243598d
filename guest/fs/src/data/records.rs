//! Keeps a file system's nodes, names and contents in the tree.

use super::Data;
use super::link::{self, Fault};
use super::root::Format;
use super::tree::{Key, Part, Value};
use crate::medium::{Medium, Node, Result};
use alloc::string::String;
use pico_services::files::{Errno, Handle};

/// Under this number are the nodes that are open but have no name, which a crash would otherwise leak.
const ORPHANS: Handle = Handle::MAX;

impl From<Fault> for Errno {
    fn from(fault: Fault) -> Self {
        match fault {
            Fault::Full => Self::NOSPC,
            Fault::Busy => Self::BUSY,
            Fault::Bad(..) => Self::IO,
        }
    }
}

impl Data {
    pub(super) fn remove_orphans(&mut self) -> link::Result {
        while let Some((part, Value::Child(orphan))) = self.tree.after(&Key(ORPHANS, Part::Node))? {
            self.changed = true;
            self.tree.set(Key(ORPHANS, part), None)?.ok_or(Fault::DAMAGED)?;
            self.forget(orphan)?;
        }
        Ok(())
    }

    fn forget(&mut self, number: Handle) -> link::Result {
        self.contents.cut(&mut self.tree, number, 0)?;
        let forgotten = self.tree.set(Key(number, Part::Node), None)?;
        if let Some(Node { names: 0, .. }) = forgotten.and_then(Value::into_node) {
            self.tree.set(Key(ORPHANS, Part::Block(number)), None)?;
        }
        Ok(())
    }

    fn get(&mut self, key: &Key) -> Result<Option<Value>> {
        // Every operation starts with a lookup. The last number given out is at least the number of nodes.
        self.tree.expect_nodes(self.root.last_node);
        let value = self.tree.get(key);
        Ok(self.note(value)?)
    }

    fn set(&mut self, key: Key, value: Option<Value>) -> Result {
        Ok(self.guarded(|this| this.tree.set(key, value).map(drop))?)
    }
}

impl Medium for Data {
    fn admit(&mut self, growth: u64) -> Result {
        Ok(self.guarded(|this| this.make_room(growth))?)
    }

    fn sync(&mut self) -> Result {
        Ok(self.guarded(Self::commit)?)
    }

    fn note_linux_feature(&mut self) {
        self.root.format = Format::Linux;
    }

    fn new_number(&mut self) -> Handle {
        self.root.last_node = self.root.last_node.wrapping_add(1);
        self.root.last_node
    }

    fn node(&mut self, number: Handle) -> Result<Node> {
        self.get(&Key(number, Part::Node))?.and_then(Value::into_node).ok_or(Errno::BADF)
    }

    fn set_node(&mut self, number: Handle, node: Node) -> Result {
        if node.names == 0 {
            self.set(Key(ORPHANS, Part::Block(number)), Some(Value::Child(number)))?;
        }
        if node.unusual_mode.is_some() {
            self.note_linux_feature();
        }
        self.set(Key(number, Part::Node), Some(Value::from_node(node)))
    }

    fn remove_node(&mut self, number: Handle) -> Result {
        // Closing the last handle comes here without being admitted.
        self.changed = true;
        Ok(self.guarded(|this| this.forget(number))?)
    }

    fn child(&mut self, folder: Handle, name: &str) -> Result<Option<Handle>> {
        let Some(Value::Child(child)) = self.get(&Key(folder, Part::Name(name.into())))? else {
            return Ok(None);
        };
        Ok(Some(child))
    }

    fn child_after(&mut self, folder: Handle, name: &str) -> Result<Option<(String, Handle)>> {
        let next = self.tree.after(&Key(folder, Part::Name(name.into())));
        let Some((Part::Name(name), Value::Child(child))) = self.note(next)? else { return Ok(None) };
        Ok(Some((name, child)))
    }

    fn set_child(&mut self, folder: Handle, name: &str, child: Option<Handle>) -> Result {
        self.set(Key(folder, Part::Name(name.into())), child.map(Value::Child))
    }

    fn read(&mut self, file: Handle, offset: u64, out: &mut [u8]) -> Result {
        let read = self.contents.read(&mut self.tree, file, offset, out);
        Ok(self.note(read)?)
    }

    fn growth(&mut self, file: Handle, offset: u64, length: usize) -> Result<u64> {
        Ok(self.guarded(|this| this.contents.growth(&mut this.tree, file, offset, length))?)
    }

    fn write(&mut self, file: Handle, offset: u64, bytes: &[u8]) -> Result {
        Ok(self.guarded(|this| this.contents.write(&mut this.tree, file, offset, bytes))?)
    }

    fn cut(&mut self, file: Handle, size: u64) -> Result {
        Ok(self.guarded(|this| this.contents.cut(&mut this.tree, file, size))?)
    }
}
