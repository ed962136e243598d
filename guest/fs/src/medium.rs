//! What a writable file system needs of the place where it keeps things.

use alloc::string::String;
use core::ops::Range;
use pico_services::files::{Errno, Handle, Kind, MODE_BITS};
use serde::{Deserialize, Serialize};

pub type Result<T = ()> = core::result::Result<T, Errno>;

/// What a new name is reckoned to take, with its node.
pub const NAME_COST: u64 = 512;

/// A file, a folder or a symbolic link, whose target is its contents. `/data` stores it as it stands here.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Node {
    pub kind: Kind,
    pub names: u64,
    pub size: u64,
    /// For a folder.
    pub parent: Handle,
    pub accessed: u64,
    pub modified: u64,
    pub changed: u64,
    /// `None` for the usual mode of its kind. `/data` stores any other beside the node.
    #[serde(skip)]
    pub unusual_mode: Option<u16>,
}

/// The mode of all that a Wasm app makes, since WASI has no modes.
pub fn usual_mode(kind: Kind) -> u16 {
    match kind {
        Kind::Folder => 0o755,
        Kind::Symlink => 0o777,
        _ => 0o644,
    }
}

impl Node {
    /// With one name. A volume starts with a folder like this as node 0.
    pub fn new(kind: Kind, parent: Handle, now: u64) -> Self {
        Self {
            kind,
            names: 1,
            size: 0,
            parent,
            accessed: now,
            modified: now,
            changed: now,
            unusual_mode: None,
        }
    }

    pub fn mode(&self) -> u16 {
        self.unusual_mode.unwrap_or(usual_mode(self.kind))
    }

    pub fn set_mode(&mut self, mode: u16) {
        self.unusual_mode = Some(mode & MODE_BITS).filter(|&mode| mode != usual_mode(self.kind));
    }
}

/// Each change starts with `admit`. That is the only step that may lack room, and the only one beside `sync`
/// that may save what went before; so no change is ever kept in part.
pub trait Medium {
    fn admit(&mut self, growth: u64) -> Result;
    fn sync(&mut self) -> Result;
    /// Notes that it now holds a mode, a name or a link's target that only a Linux program could have made.
    fn note_linux_feature(&mut self) {}

    fn new_number(&mut self) -> Handle;
    fn node(&mut self, number: Handle) -> Result<Node>;
    fn set_node(&mut self, number: Handle, node: Node) -> Result;
    /// Its contents go too.
    fn remove_node(&mut self, number: Handle) -> Result;

    fn child(&mut self, folder: Handle, name: &str) -> Result<Option<Handle>>;
    fn child_after(&mut self, folder: Handle, name: &str) -> Result<Option<(String, Handle)>>;
    fn set_child(&mut self, folder: Handle, name: &str, child: Option<Handle>) -> Result;

    /// Fills all of `out`, with zeroes where nothing was written.
    fn read(&mut self, file: Handle, offset: u64, out: &mut [u8]) -> Result;
    /// How much room a write would take.
    fn growth(&mut self, file: Handle, offset: u64, length: usize) -> Result<u64>;
    fn write(&mut self, file: Handle, offset: u64, bytes: &[u8]) -> Result;
    /// Forgets all from `size` on.
    fn cut(&mut self, file: Handle, size: u64) -> Result;
}

/// Cuts a range of a file into blocks: each piece's block, its place in that, and its place in the range.
pub fn pieces(
    block: usize,
    offset: u64,
    length: usize,
) -> impl Iterator<Item = (u64, Range<usize>, Range<usize>)> {
    let mut done = 0;
    core::iter::from_fn(move || {
        let at = offset + done as u64;
        let (start, first) = ((at % block as u64) as usize, done);
        let count = (block - start).min(length - done);
        done += count;
        (count > 0).then_some((at / block as u64, start..start + count, first..done))
    })
}
