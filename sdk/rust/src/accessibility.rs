//! Tells a screen reader of the app's controls. `pico_egui` does this by itself.

use crate::check;
pub use pico_services::accessibility::{Head, MAX_DEPTH, MAX_NODES, MAX_TREE, Node, role, state};
use std::io;

#[link(wasm_import_module = "pico")]
unsafe extern "C" {
    fn accessibility_set(tree: *const u8, length: usize) -> i32;
}

/// `tree` is nodes that [`Node::encode`] has written, each before its children.
///
/// Give an empty one at the start and after each resume. [`Event::SCREEN_READER`](crate::Event::SCREEN_READER) then
/// says whether anyone wants the real one.
pub fn set_tree(tree: &[u8]) -> io::Result<()> {
    // SAFETY: the import only reads the tree.
    check(unsafe { accessibility_set(tree.as_ptr(), tree.len()) })
}
