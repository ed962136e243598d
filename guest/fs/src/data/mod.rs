//! `/data`: a file system that is kept, encrypted, in a store that it doesn't trust. `docs/storage.md` has the format.

pub mod aegis;
mod checkpoint;
mod cipher;
mod commit;
mod contents;
mod freed;
mod link;
mod outbox;
mod records;
mod recovery;
mod root;
mod transfer;
mod tree;
mod vault;

pub use checkpoint::Checkpoint;
pub use link::{Fault, Heard, Lane, Link, PATIENCE_SECONDS};
pub use recovery::{Recovery, erase};
pub use root::Format;
pub use transfer::{Handles, Restoration, hand_over, usage};

// For the fuzzer.
pub use tree::{Key, Page, Part, Tree, Value};
pub use vault::Vault;

use crate::FileSystem;
use crate::medium::Node;
use alloc::boxed::Box;
use contents::{BLOCK, Contents};
use core::ops::Range;
use link::Result;
use pico_abi::Anchor;
use pico_services::files::{Handle, Kind};
use root::{Root, SLOTS};

pub type DataVolume = FileSystem<Data>;

pub struct Data {
    tree: Tree,
    contents: Contents,
    /// The next root to be written.
    root: Root,
    anchor: Anchor,
    state: State,
    changed: bool,
    /// Whether some nodes with no name may be open still, from an earlier mount.
    keeps_orphans: bool,
    now: fn() -> u64,
    /// Whether only `sync` and `save` commit, even if that leaves less room.
    all_or_nothing: bool,
}

#[derive(PartialEq, Eq)]
enum State {
    Unprepared,
    Prepared,
    /// A change may be half made, so none is kept from now on.
    Failed(Fault),
}

impl DataVolume {
    /// Takes the anchor, and finds the state that it names. It writes nothing.
    pub fn mount(mut link: Box<dyn Link>, app_key: &[u8; 32], now: fn() -> u64) -> Result<Self> {
        let anchor = link.anchor(None)?;
        Self::mount_at(link, app_key, anchor, now)
    }

    /// For reading the state that `anchor` names, whoever holds that.
    pub fn mount_at(
        link: Box<dyn Link>,
        app_key: &[u8; 32],
        anchor: Anchor,
        now: fn() -> u64,
    ) -> Result<Self> {
        let mut vault = Vault::new(link, app_key);
        let (root, top) = match root::find(&mut vault, anchor)? {
            Some((root, top)) => (Root { generation: root.generation.wrapping_add(1), ..root }, top),
            None => (
                Root {
                    format: Format::Wasi,
                    generation: 0,
                    saved_at: 0,
                    next_number: SLOTS,
                    last_node: 0,
                    freed: Default::default(),
                },
                Page::Leaf([(Key(0, Part::Node), Value::Node(Node::new(Kind::Folder, 0, now())))].into()),
            ),
        };
        vault.next_number = root.next_number;
        let (tree, contents, state) = (Tree::new(top, vault), Contents::default(), State::Unprepared);
        Ok(Self::on(
            Data {
                tree,
                contents,
                root,
                anchor,
                state,
                changed: false,
                keeps_orphans: false,
                now,
                all_or_nothing: false,
            },
            now,
        ))
    }
}

impl Data {
    /// What has gone wrong with the store, if anything has. Blocks that are sound can still be read.
    pub fn fault(&self) -> Option<&Fault> {
        let State::Failed(fault) = &self.state else { return None };
        Some(fault)
    }

    pub fn format(&self) -> Format {
        self.root.format
    }

    /// How much the store says that it holds.
    pub fn stored_bytes(&self) -> u64 {
        self.tree.pages.vault.outbox.usage.used
    }

    /// The first bytes of a file that are not a hole, from the block at `offset` on. Changes must be saved first.
    pub fn next_extent(&mut self, file: Handle, offset: u64) -> Result<Option<Range<u64>>> {
        let next = contents::next_block(&mut self.tree, (file, offset.div_ceil(BLOCK as u64)));
        Ok(self.note(next)?.and_then(|(index, pointer)| {
            let start = index.checked_mul(BLOCK as u64)?;
            Some(start..start.checked_add(pointer.length.max(1).into())?)
        }))
    }

    /// For work that changes something.
    fn guarded<T>(&mut self, work: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let outcome = self.fault().cloned().map_or_else(|| work(self), Err);
        self.note(outcome)
    }

    fn note<T>(&mut self, outcome: Result<T>) -> Result<T> {
        if let (Err(fault @ Fault::Bad(..)), None) = (&outcome, self.fault()) {
            self.state = State::Failed(fault.clone());
        }
        outcome
    }
}
