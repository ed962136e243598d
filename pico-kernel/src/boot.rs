//! Checks a boot block's signatures, which gives the app its identity.

use ed25519_dalek::VerifyingKey;
use pico_abi::AppId;
use pico_abi::boot::{self, BootBlock, Malformed, PublicKey, Signature};
use std::sync::Arc;

/// A boot block whose signature and chain of keys have been checked. Only `verify` makes one.
///
/// It proves who signed the block. Whether a link may name that publisher is the launcher's question.
#[derive(Clone)]
pub struct Verified {
    bytes: Arc<[u8]>,
    digest: [u8; 32],
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum BootError {
    #[error(transparent)]
    Malformed(#[from] Malformed),
    #[error("it needs interface version {0}, and so a newer Picodesk")]
    NewerInterface(u16),
    #[error("its chain of publisher keys is not signed at every step")]
    BrokenChain,
    #[error("its signature does not match its contents")]
    BadSignature,
}

impl Verified {
    pub fn verify(bytes: Vec<u8>) -> Result<Self, BootError> {
        let (block, signed, signature) = BootBlock::parse(&bytes)?;
        let digest = blake3::derive_key(boot::BLOCK_CONTEXT, signed);
        if !signs(&block.current_key(), &digest, signature) {
            return Err(BootError::BadSignature);
        }
        for (old, step) in block.keys().zip(block.successions) {
            let handover =
                blake3::derive_key(boot::SUCCESSION_CONTEXT, [block.first_key, old, step.key].as_flattened());
            if !signs(&old, &handover, &step.by_old) || !signs(&step.key, &handover, &step.by_new) {
                return Err(BootError::BrokenChain);
            }
        }
        if block.interface > pico_abi::VERSION {
            return Err(BootError::NewerInterface(block.interface));
        }
        Ok(Self { bytes: bytes.into(), digest })
    }

    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    /// The hash that was signed.
    pub fn digest(&self) -> [u8; 32] {
        self.digest
    }

    pub fn block(&self) -> BootBlock<'_> {
        BootBlock::parse(&self.bytes)
            .map_or_else(|_| unreachable!("`verify` parsed these bytes"), |parsed| parsed.0)
    }

    pub fn app_id(&self) -> AppId {
        let (mut hasher, block) = (blake3::Hasher::new_derive_key(boot::APP_CONTEXT), self.block());
        AppId(hasher.update(&block.first_key).update(block.name.as_bytes()).finalize().into())
    }
}

fn signs(key: &PublicKey, digest: &[u8; 32], signature: &Signature) -> bool {
    VerifyingKey::from_bytes(key).is_ok_and(|key| key.verify_strict(digest, &signature.into()).is_ok())
}
