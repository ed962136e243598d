//! Keeps the bytes of the small files of `/data` that have been read, since each read of the store is a round trip.

use super::inode::Inode;
use super::node::Node;
use crate::contents::Contents;
use crate::errno::*;
use alloc::collections::VecDeque;
use alloc::rc::{Rc, Weak};
use pico_os::Local;

/// A larger file is read in runs of blocks, which pay for their round trip.
const MAX_FILE: u64 = 64 << 10;
const CAPACITY: usize = 64 << 20;
/// What each file counts for, beside its bytes.
const OVERHEAD: usize = 64;

static KEPT: Local<Kept> = Local::new(Kept { oldest_first: VecDeque::new(), size: 0 });

struct Kept {
    /// Each with what it counts for. A file that has changed since stays here until its turn to go.
    oldest_first: VecDeque<(Weak<Inode>, usize)>,
    size: usize,
}

/// Returns all of a file's bytes, if it is one that is kept.
pub fn bytes_of(node: &Node, contents: &dyn Contents) -> Result<Option<Rc<[u8]>>> {
    let inode = &node.inode;
    if let Some(bytes) = inode.kept_bytes.borrow().clone() {
        return Ok(Some(bytes));
    }
    let size = inode.attributes.get().size;
    let is_settled = inode.read_in.get().is_some() && inode.shared.borrow().strong_count() == 0;
    if node.mount.kind != "data" || !is_settled || size > MAX_FILE {
        return Ok(None);
    }
    let mut bytes = alloc::vec![0; size as usize + 1];
    if contents.read_at(0, &mut bytes)? != size as usize {
        return Ok(None);
    }
    let bytes: Rc<[u8]> = bytes[..size as usize].into();
    inode.kept_bytes.replace(Some(bytes.clone()));
    KEPT.with(|kept| {
        kept.oldest_first.push_back((Rc::downgrade(inode), bytes.len() + OVERHEAD));
        kept.size += bytes.len() + OVERHEAD;
        kept.shrink_to(CAPACITY);
    });
    Ok(Some(bytes))
}

/// Drops them all, so that a snapshot doesn't hold them.
pub fn forget_all() {
    KEPT.with(|kept| kept.shrink_to(0));
}

impl Kept {
    fn shrink_to(&mut self, capacity: usize) {
        while self.size > capacity
            && let Some((inode, size)) = self.oldest_first.pop_front()
        {
            self.size -= size;
            if let Some(inode) = inode.upgrade() {
                inode.kept_bytes.take();
            }
        }
    }
}
