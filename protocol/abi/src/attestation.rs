//! What the kernel signs about a container.

use crate::AppId;
use crate::boot::{PublicKey, Signature};
use zerocopy::{FromBytes, Immutable, IntoBytes};

#[derive(Clone, Copy, Debug, PartialEq, Eq, FromBytes, IntoBytes, Immutable)]
#[repr(C)]
pub struct Attestation {
    pub format: u8,
    /// Bits, below.
    pub flags: u8,
    pub reserved: [u8; 6],
    pub app: AppId,
    /// The hash that the publisher signed.
    pub boot_block: [u8; 32],
    /// The app's own choice.
    pub data: [u8; 64],
    /// This app's, on this profile.
    pub key: PublicKey,
    pub signature: Signature,
}

impl Attestation {
    pub const FORMAT: u8 = 1;
    /// The BLAKE3 context under which it is hashed for signing.
    pub const CONTEXT: &str = "picodesk attestation 1";
    pub const KVM: u8 = 1;
    pub const IMPORTED: u8 = 2;

    pub fn signed(&self) -> &[u8] {
        &self.as_bytes()[..size_of::<Self>() - size_of::<Signature>()]
    }
}
