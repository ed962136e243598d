//! The start of a manifest: all that the boot block's code reads.

use crate::{Hash, Invalid};
use serde::{Deserialize, Serialize};

pub(crate) const FORMAT: u16 = 1;

/// Names a part's bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct PartId {
    pub hash: Hash,
    pub length: u64,
}

impl PartId {
    pub fn of(bytes: &[u8]) -> Self {
        Self { hash: blake3::hash(bytes).into(), length: bytes.len() as u64 }
    }
}

/// How to map the runtime, whose part is its memory as it stands: code, then data from a page boundary.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct RuntimeLayout {
    pub entry: u32,
    pub data_offset: u32,
    /// With the zeroed memory that follows the part.
    pub memory_size: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Head {
    pub runtime: PartId,
    pub layout: RuntimeLayout,
    /// The parts come from the signer's own disk, not from a cache, so the guest needn't hash them.
    pub local: bool,
}

impl Head {
    /// Returns the head and the rest of the manifest.
    pub fn parse(manifest: &[u8]) -> Result<(Self, &[u8]), Invalid> {
        match postcard::take_from_bytes(manifest) {
            Ok((FORMAT, rest)) => postcard::take_from_bytes(rest).map_err(|_| Invalid::Damaged),
            Ok((newer @ 2.., _)) => Err(Invalid::Newer(newer)),
            _ => Err(Invalid::Damaged),
        }
    }
}
