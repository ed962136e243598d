//! The tree of controls that a screen reader is given.

use super::Client;
use crate::{Errno, Result};
use pico_services::accessibility::{MAX_TREE, PORT, Request};

pub fn set_tree(client: &Client, tree: &[u8]) -> Result {
    if tree.len() > MAX_TREE {
        return Err(Errno::FBIG);
    }
    client.upload(PORT, |offset, last| Request::Write { offset, last }, tree)
}
