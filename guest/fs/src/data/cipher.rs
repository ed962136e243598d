//! Encrypts and authenticates blocks with AEGIS-256, each under a nonce of 192 random bits and 64 zeroes.

use super::aegis::{Aegis, Work};
use super::link::{Fault, Link, Result};
use alloc::vec::Vec;
use serde::{Deserialize, Serialize};

/// Names a block, and vouches for it: no other bytes pass with this nonce and tag.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Pointer {
    pub number: u64,
    pub length: u16,
    pub nonce: [u8; 24],
    pub tag: [u8; 16],
}

pub struct Cipher {
    key: [u8; 32],
    /// Fresh from the kernel, a few at a time.
    nonces: Vec<[u8; 24]>,
}

impl Cipher {
    pub fn new(app_key: &[u8; 32]) -> Self {
        Self { key: blake3::derive_key("picodesk data 1", app_key), nonces: Vec::new() }
    }

    pub fn seal(&mut self, link: &mut dyn Link, number: u64, block: &mut [u8]) -> Result<Pointer> {
        if self.nonces.is_empty() {
            self.nonces.extend(link.random().iter().flat_map(|random| random.as_chunks().0));
        }
        let nonce = self.nonces.pop().ok_or_else(|| Fault::unavailable("there is no randomness"))?;
        let length = u16::try_from(block.len()).map_err(|_| Fault::DAMAGED)?;
        Ok(Pointer { number, length, nonce, tag: self.aead(nonce, number).apply(Work::Encrypt(block)) })
    }

    /// `out` is as long as the pointer says, and is left as zeroes unless the block is right.
    pub fn open(&self, pointer: &Pointer, block: &[u8], out: &mut [u8]) -> Result {
        let is_right = block.len() == out.len() && {
            let tag = self.aead(pointer.nonce, pointer.number).apply(Work::Decrypt(block, out));
            constant_time_eq::constant_time_eq_n(&tag, &pointer.tag)
        };
        is_right.then_some(()).ok_or(Fault::DAMAGED).inspect_err(|_| out.fill(0))
    }

    fn aead(&self, random: [u8; 24], number: u64) -> Aegis<'_> {
        let mut nonce = [0; 32];
        nonce[..random.len()].copy_from_slice(&random);
        Aegis { key: &self.key, nonce, associated: number.to_le_bytes() }
    }

    /// Drops the unused nonces, so that none is kept for long.
    pub fn rest(&mut self) {
        self.nonces.clear();
    }
}
