//! One file format for a suspended app and for a capsule. `docs/snapshots.md` describes it.
#![forbid(unsafe_code)]

mod chain;
mod codec;
mod contents;
mod helper;
mod jail;
mod preamble;
mod reader;
#[cfg(test)]
mod tests;
mod writer;

pub use chain::{Chain, MAX_CHAIN};
pub use codec::{Codec, zstd_main};
pub use contents::{About, Part};
pub use helper::snapshots_main;
pub use pico_control::snapshots::Keys;
pub use preamble::Secret;
pub use writer::Writer;

pub type Result<T = ()> = std::result::Result<T, Error>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("it is not a file from `picodesk capsule save`")]
    Foreign,
    #[error("it has format {0}, which needs a newer Picodesk")]
    Newer(u16),
    #[error("the passphrase is wrong")]
    WrongKey,
    #[error("it is damaged or cut short")]
    Damaged,
    #[error("it holds only what changed since another capsule, which is not in the same folder")]
    NoBase,
    #[error("its base {0} is damaged or cut short")]
    DamagedBase(String),
    #[error("a chain has at most {MAX_CHAIN} capsules; save one with no base")]
    LongChain,
    #[error("it is past the limit of {0} bytes")]
    TooLarge(u64),
    #[error(transparent)]
    Io(#[from] std::io::Error),
}
