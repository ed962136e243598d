//! The layout of a boot block. Parsing checks its shape; the kernel checks its signatures.

use zerocopy::little_endian::{U16, U32, U64};
use zerocopy::{FromBytes, Immutable, IntoBytes, KnownLayout, Unaligned};

pub const MAX_SIZE: usize = 128 << 10;
/// Where the code starts in the block, and so in the arena.
pub const CODE_OFFSET: usize = size_of::<Head>();
/// The most times that a publisher's key may have been replaced.
pub const MAX_SUCCESSIONS: usize = 64;
/// The BLAKE3 contexts under which a block and a succession are hashed for signing.
pub const BLOCK_CONTEXT: &str = "picodesk boot block 1";
pub const SUCCESSION_CONTEXT: &str = "picodesk key succession 1";
/// That under which the first key and the name give the app's id.
pub const APP_CONTEXT: &str = "picodesk app id 1";

const MAGIC: [u8; 8] = *b"PICOBOOT";
const FORMAT: u16 = 1;

/// An Ed25519 public key.
pub type PublicKey = [u8; 32];
pub type Signature = [u8; 64];

/// A boot block, without its signature. Nothing in it can be believed before that is checked.
#[derive(Clone, Copy, Debug)]
pub struct BootBlock<'a> {
    /// The version of the calls that the code makes.
    pub interface: u16,
    pub release: u64,
    /// Position-independent code, entered at `entry` bytes from its start.
    pub code: &'a [u8],
    pub entry: u32,
    pub name: &'a str,
    /// The hosts that may name the app, with spaces between them.
    pub hosts: &'a str,
    pub first_key: PublicKey,
    pub successions: &'a [Succession],
    /// The root of the image's hash tree, which only the code and the cache read.
    pub manifest: &'a [u8],
}

/// One step from a key to the next. Both sign the first key, the old key and the new key.
#[derive(Clone, Copy, Debug, PartialEq, Eq, FromBytes, IntoBytes, Immutable, KnownLayout, Unaligned)]
#[repr(C)]
pub struct Succession {
    pub key: PublicKey,
    pub by_old: Signature,
    pub by_new: Signature,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Malformed {
    #[error("it is not a boot block")]
    NotABootBlock,
    #[error("it is larger than the limit of 128 KiB")]
    TooLarge,
    #[error("it has format {0}, which needs a newer Picodesk")]
    Newer(u16),
    #[error("it is cut short or damaged")]
    Damaged,
}

#[derive(FromBytes, IntoBytes, Immutable)]
#[repr(C)]
struct Head {
    magic: [u8; 8],
    format: U16,
    interface: U16,
    entry: U32,
    release: U64,
    /// Of code, name, hosts, first key, successions and manifest, which follow in that order.
    lengths: [U32; 6],
    reserved: [u8; 16],
}

impl<'a> BootBlock<'a> {
    /// Returns the block, the bytes that are signed, and their signature.
    pub fn parse(bytes: &'a [u8]) -> Result<(Self, &'a [u8], &'a Signature), Malformed> {
        if !bytes.starts_with(&MAGIC) {
            return Err(Malformed::NotABootBlock);
        }
        if bytes.len() > MAX_SIZE {
            return Err(Malformed::TooLarge);
        }
        let (signed, signature) = bytes.split_last_chunk().ok_or(Malformed::Damaged)?;
        let (head, body) = Head::read_from_prefix(signed).map_err(|_| Malformed::Damaged)?;
        if head.format.get() > FORMAT {
            return Err(Malformed::Newer(head.format.get()));
        }
        Ok((Self::from_fields(&head, body).ok_or(Malformed::Damaged)?, signed, signature))
    }

    /// Hands over the bytes to sign, piece by piece. The signature goes after them.
    pub fn write(&self, mut out: impl FnMut(&[u8])) {
        let (name, hosts) = (self.name.as_bytes(), self.hosts.as_bytes());
        let fields = [self.code, name, hosts, &self.first_key, self.successions.as_bytes(), self.manifest];
        let head = Head {
            magic: MAGIC,
            format: FORMAT.into(),
            interface: self.interface.into(),
            entry: self.entry.into(),
            release: self.release.into(),
            lengths: fields.map(|field| (field.len() as u32).into()),
            reserved: [0; 16],
        };
        out(head.as_bytes());
        fields.into_iter().for_each(out);
    }

    /// The publisher's keys, from the first to the one that signs this block.
    pub fn keys(&self) -> impl Iterator<Item = PublicKey> + use<'a> {
        core::iter::once(self.first_key).chain(self.successions.iter().map(|step| step.key))
    }

    pub fn current_key(&self) -> PublicKey {
        self.successions.last().map_or(self.first_key, |step| step.key)
    }

    fn from_fields(head: &Head, mut body: &'a [u8]) -> Option<Self> {
        let [code, name, hosts, first_key, successions, manifest] =
            head.lengths.map(|length| body.split_off(..length.get() as usize));
        let block = Self {
            interface: head.interface.get(),
            release: head.release.get(),
            code: code?,
            entry: head.entry.get(),
            name: str::from_utf8(name?).ok()?,
            hosts: str::from_utf8(hosts?).ok()?,
            first_key: first_key?.try_into().ok()?,
            successions: <[Succession]>::ref_from_bytes(successions?).ok()?,
            manifest: manifest?,
        };
        let fits = (block.entry as usize) < block.code.len() && block.successions.len() <= MAX_SUCCESSIONS;
        (fits && body.is_empty()).then_some(block)
    }
}
