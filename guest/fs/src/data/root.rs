//! The root block, whose hash is the anchor. Blocks 0 and 1 take turns to hold it.

use super::cipher::Pointer;
use super::freed::Freed;
use super::link::{Fault, Result};
use super::tree::Page;
use super::vault::Vault;
use alloc::string::String;
use alloc::vec::Vec;
use pico_abi::Anchor;
use pico_services::session::BadData;
use serde::{Deserialize, Serialize};

pub const SLOTS: u64 = 2;

/// A volume keeps the oldest format that can hold it, so that an app's older releases can still read it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Format {
    /// All that a Wasm app can make.
    #[default]
    Wasi = 1,
    /// Adds modes, absolute targets of links, and names and targets that are not UTF-8.
    Linux = 2,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Root {
    /// It is stored in the byte before the rest.
    #[serde(skip)]
    pub format: Format,
    /// Generation 0 is always empty, so a store that holds no other has nothing to lose.
    pub generation: u64,
    /// In nanoseconds since 1970.
    pub saved_at: u64,
    pub next_number: u64,
    pub last_node: u64,
    pub freed: Freed,
}

/// What a slot holds.
pub enum Slot {
    Empty,
    /// Something that this key didn't make.
    Foreign,
    Newer,
    Root(Anchor, Root, Page),
}

impl Root {
    /// Queues it as its nonce, its tag, then its format, itself and the tree's top, encrypted. Returns its hash.
    pub fn write(&self, top: &Page, vault: &mut Vault) -> Result<Anchor> {
        let number = self.generation % SLOTS;
        let mut body = postcard::to_allocvec(&(self.format as u8, self, top)).map_err(|_| Fault::DAMAGED)?;
        let Pointer { nonce, tag, .. } = vault.cipher.seal(&mut *vault.link, number, &mut body)?;
        Ok(blake3::hash(vault.outbox.put(number, &[&nonce[..], &tag, &body].concat())).into())
    }
}

impl Slot {
    pub fn read(vault: &mut Vault, number: u64) -> Result<Self> {
        let block;
        (vault.outbox.usage, block) = vault.link.read(number)?;
        let open = || {
            let (&nonce, rest) = block.split_first_chunk()?;
            let (&tag, sealed) = rest.split_first_chunk()?;
            let mut body: Vec<u8> = sealed.into();
            vault.cipher.open(&Pointer { number, length: 0, nonce, tag }, sealed, &mut body).ok()?;
            let (number, body) = body.split_first()?;
            let format = match number {
                1 => Format::Wasi,
                2 => Format::Linux,
                _ => return Some(Self::Newer),
            };
            let (root, top) = postcard::from_bytes(body).ok()?;
            Some(Self::Root(blake3::hash(block).into(), Root { format, ..root }, top))
        };
        Ok(if block.is_empty() { Self::Empty } else { open().unwrap_or(Self::Foreign) })
    }

    pub fn generation(&self) -> Option<u64> {
        let Self::Root(_, root, _) = self else { return None };
        Some(root.generation)
    }
}

pub fn find(vault: &mut Vault, anchor: Anchor) -> Result<Option<(Root, Page)>> {
    choose(anchor, [Slot::read(vault, 0)?, Slot::read(vault, 1)?])
}

/// The root that the anchor names; `None` for an app that has stored nothing.
pub fn choose(anchor: Anchor, slots: [Slot; 2]) -> Result<Option<(Root, Page)>> {
    let is_blank = |slot: &Slot| matches!(slot, Slot::Empty) || slot.generation() == Some(0);
    let problem = match &slots {
        _ if anchor == [0; 32] && slots.iter().all(is_blank) => return Ok(None),
        [Slot::Newer, _] | [_, Slot::Newer] => BadData::Newer,
        _ if slots.iter().any(|slot| slot.generation().is_some()) => BadData::Stale,
        _ => BadData::Damaged,
    };
    let named = slots.into_iter().find_map(|slot| match slot {
        Slot::Root(hash, root, top) if hash == anchor => Some((root, top)),
        _ => None,
    });
    named.map(Some).ok_or(Fault::Bad(problem, String::new()))
}
