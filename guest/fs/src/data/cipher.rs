//! Encrypts and authenticates blocks with XAES-256-GCM, under a random 192-bit nonce each.

use super::link::{Fault, Link, Result};
use alloc::vec::Vec;
use serde::{Deserialize, Serialize};
use xaes_256_gcm::Xaes256Gcm;
use xaes_256_gcm::aead::inout::InOutBuf;
use xaes_256_gcm::aead::{AeadInOut, KeyInit};

/// Names a block, and vouches for it: no other bytes pass with this nonce and tag.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Pointer {
    pub number: u64,
    pub length: u16,
    pub nonce: [u8; 24],
    pub tag: [u8; 16],
}

pub struct Cipher {
    aead: Xaes256Gcm,
    /// Fresh from the kernel, a few at a time.
    nonces: Vec<[u8; 24]>,
}

impl Cipher {
    pub fn new(app_key: &[u8; 32]) -> Self {
        Self {
            aead: Xaes256Gcm::new(&blake3::derive_key("picodesk data 1", app_key).into()),
            nonces: Vec::new(),
        }
    }

    pub fn seal(&mut self, link: &mut dyn Link, number: u64, block: &mut [u8]) -> Result<Pointer> {
        if self.nonces.is_empty() {
            self.nonces.extend(link.random().iter().flat_map(|random| random.as_chunks().0));
        }
        let nonce = self.nonces.pop().ok_or_else(|| Fault::unavailable("there is no randomness"))?;
        let length = u16::try_from(block.len()).map_err(|_| Fault::DAMAGED)?;
        let tag = self.aead.encrypt_inout_detached(&nonce.into(), &number.to_le_bytes(), block.into());
        Ok(Pointer { number, length, nonce, tag: tag.map_err(|_| Fault::DAMAGED)?.into() })
    }

    /// `out` is as long as the pointer says, and gets nothing unless the block is right.
    pub fn open(&self, pointer: &Pointer, block: &[u8], out: &mut [u8]) -> Result {
        let (nonce, tag) = (pointer.nonce.into(), pointer.tag.into());
        let buffer = InOutBuf::new(block, out).map_err(|_| Fault::DAMAGED)?;
        self.aead
            .decrypt_inout_detached(&nonce, &pointer.number.to_le_bytes(), buffer, &tag)
            .map_err(|_| Fault::DAMAGED)
    }

    /// Drops the unused nonces, so that none is kept for long.
    pub fn rest(&mut self) {
        self.nonces.clear();
    }
}
