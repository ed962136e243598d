//! A file's only plain bytes, and the key that they lead to.

use crate::{Error, Result};
use ring::aead::{Aad, CHACHA20_POLY1305, LessSafeKey, Nonce, UnboundKey};
use ring::rand::{SystemRandom, generate};
use std::fs::File;
use std::os::unix::fs::FileExt;
use zerocopy::little_endian::U16;
use zerocopy::{FromBytes, FromZeros, Immutable, IntoBytes};

const MAGIC: [u8; 8] = *b"picocaps";
const FORMAT: u16 = 1;
/// The logarithm of scrypt's cost: 256 MiB, and about a second. Up to 1 GiB is accepted.
const WORK: (u8, u8) = (18, 20);

pub type Id = [u8; 16];

#[derive(Clone, Copy)]
pub enum Secret<'a> {
    Passphrase(&'a str),
    /// For a snapshot that stays in its profile.
    AppKey(&'a [u8; 32]),
}

#[derive(Clone, Copy, FromBytes, IntoBytes, Immutable)]
#[repr(C)]
pub struct Preamble {
    magic: [u8; 8],
    format: U16,
    /// A chain shares these two, so that its passphrase is stretched once.
    work: u8,
    salt: [u8; 32],
    pub id: Id,
    /// All zeroes if there is none.
    pub base: Id,
    check: [u8; 16],
}

/// What a secret and a salt come to.
#[derive(Clone, Copy)]
pub struct Master([u8; 32]);

/// One file's key. Each frame's nonce is its place in the file.
pub struct Cipher(LessSafeKey);

/// Whether only a later Picodesk can read it.
pub fn is_newer(file: &File) -> bool {
    matches!(Preamble::read(file), Err(Error::Newer(_)))
}

impl Preamble {
    /// For the first of a chain.
    pub fn first(secret: Secret<'_>) -> Result<(Self, Master)> {
        let work = if matches!(secret, Secret::Passphrase(_)) { WORK.0 } else { 0 };
        let blank = Self { magic: MAGIC, format: FORMAT.into(), work, salt: random()?, ..Self::new_zeroed() };
        let master = blank.master(secret)?;
        Ok((blank.next(master)?, master))
    }

    /// For a file that has this one as its base.
    pub fn next(&self, master: Master) -> Result<Self> {
        let unchecked = Self { format: FORMAT.into(), id: random()?, base: self.id, ..*self };
        Ok(Self { check: unchecked.derive(master).1, ..unchecked })
    }

    pub fn read(file: &File) -> Result<Self> {
        let mut this = Self::new_zeroed();
        let length = file.read_at(this.as_mut_bytes(), 0)?;
        match this.format.get() {
            _ if this.magic != MAGIC => Err(Error::Foreign),
            format if format > FORMAT => Err(Error::Newer(format)),
            _ if length < size_of::<Self>() => Err(Error::Damaged),
            _ => Ok(this),
        }
    }

    pub fn master(&self, secret: Secret<'_>) -> Result<Master> {
        let mut key = [0; 32];
        match secret {
            Secret::AppKey(app_key) => key = blake3::derive_key("picodesk snapshot 1", app_key),
            Secret::Passphrase(_) if !(1..=WORK.1).contains(&self.work) => return Err(Error::Foreign),
            Secret::Passphrase(words) => {
                let cost = scrypt::Params::new(self.work, 8, 1).map_err(|_| Error::Damaged)?;
                scrypt::scrypt(words.as_bytes(), &self.salt, &cost, &mut key).map_err(|_| Error::Damaged)?;
            }
        }
        Ok(Master(key))
    }

    pub fn cipher(&self, master: Master) -> Result<Cipher> {
        let (key, check) = self.derive(master);
        let key = UnboundKey::new(&CHACHA20_POLY1305, &key).ok().filter(|_| check == self.check);
        key.map(LessSafeKey::new).map(Cipher).ok_or(Error::WrongKey)
    }

    /// The key depends on every field but the check, so none can be changed.
    fn derive(&self, master: Master) -> ([u8; 32], [u8; 16]) {
        let (mut key, mut check) = ([0; 32], [0; 16]);
        let fields = &self.as_bytes()[..std::mem::offset_of!(Self, check)];
        let mut output = blake3::Hasher::new_keyed(&master.0).update(fields).finalize_xof();
        output.fill(&mut key);
        output.fill(&mut check);
        (key, check)
    }
}

impl Cipher {
    /// `is_last` tells the contents from a frame of an app's own bytes, which a cut could leave at the end.
    pub fn seal(&self, offset: u64, is_last: bool, bytes: &mut Vec<u8>) -> Result {
        self.0
            .seal_in_place_append_tag(nonce(offset, is_last), Aad::empty(), bytes)
            .map_err(|_| Error::Damaged)
    }

    pub fn open(&self, offset: u64, is_last: bool, mut bytes: Vec<u8>) -> Result<Vec<u8>> {
        let opened = self.0.open_in_place(nonce(offset, is_last), Aad::empty(), &mut bytes);
        let length = opened.map_err(|_| Error::Damaged)?.len();
        bytes.truncate(length);
        Ok(bytes)
    }
}

fn nonce(offset: u64, is_last: bool) -> Nonce {
    let mut nonce = [u8::from(is_last); 12];
    nonce[..8].copy_from_slice(&offset.to_le_bytes());
    Nonce::assume_unique_for_key(nonce)
}

fn random<T: ring::rand::RandomlyConstructable>() -> Result<T> {
    Ok(generate(&SystemRandom::new()).map_err(|_| std::io::Error::other("there is no randomness"))?.expose())
}
