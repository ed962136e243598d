//! Checks an app's attestation. `docs/attestation.md` says what one proves.
#![no_std]

use ed25519_dalek::VerifyingKey;
use pico_abi::boot::{self, BootBlock, Malformed, PublicKey};
use pico_abi::{AppId, Attestation};
use zerocopy::FromBytes;

/// One release of an app, as its publisher made it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Release {
    app: AppId,
    digest: [u8; 32],
}

/// An attestation that has been checked. Only `verify` makes one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Verified {
    pub is_under_kvm: bool,
    /// The app's state came from another profile, whose owner could have put anything in it.
    pub is_imported: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Rejection {
    #[error("it is not an attestation that this verifier can read")]
    Unreadable,
    #[error("it is signed by another key than the one that was enrolled")]
    OtherKey,
    #[error("its signature does not match its contents")]
    BadSignature,
    #[error("it answers another challenge")]
    OtherChallenge,
    #[error("it is from another app")]
    OtherApp,
    #[error("it is from another release of the app")]
    OtherRelease,
}

impl Release {
    /// From the `APP.boot` that `pack` wrote. It is the server's own file, so its signature isn't checked.
    pub fn of(boot_block: &[u8]) -> Result<Self, Malformed> {
        let (block, signed, _) = BootBlock::parse(boot_block)?;
        let app = blake3::Hasher::new_derive_key(boot::APP_CONTEXT)
            .update(&block.first_key)
            .update(block.name.as_bytes())
            .finalize();
        Ok(Self { app: AppId(app.into()), digest: blake3::derive_key(boot::BLOCK_CONTEXT, signed) })
    }
}

/// The key that an attestation claims, to enrol. Anyone can make one up: enrol it only for a user who has shown
/// who they are in some other way.
pub fn claimed_key(attestation: &[u8]) -> Result<PublicKey, Rejection> {
    parse(attestation).map(|attestation| attestation.key)
}

/// `challenge` must be fresh, or an old attestation will do.
pub fn verify(
    attestation: &[u8],
    enrolled: &PublicKey,
    releases: &[Release],
    challenge: &[u8; 64],
) -> Result<Verified, Rejection> {
    let claim = parse(attestation)?;
    let digest = blake3::derive_key(Attestation::CONTEXT, claim.signed());
    let is_signed = VerifyingKey::from_bytes(&claim.key)
        .is_ok_and(|key| key.verify_strict(&digest, &claim.signature.into()).is_ok());
    let checks = [
        (claim.key == *enrolled, Rejection::OtherKey),
        (is_signed, Rejection::BadSignature),
        (claim.data == *challenge, Rejection::OtherChallenge),
        (releases.iter().any(|release| release.app == claim.app), Rejection::OtherApp),
        (releases.contains(&Release { app: claim.app, digest: claim.boot_block }), Rejection::OtherRelease),
    ];
    checks.into_iter().try_for_each(|(holds, rejection)| holds.then_some(()).ok_or(rejection))?;
    Ok(Verified {
        is_under_kvm: claim.flags & Attestation::KVM != 0,
        is_imported: claim.flags & Attestation::IMPORTED != 0,
    })
}

fn parse(bytes: &[u8]) -> Result<Attestation, Rejection> {
    Attestation::read_from_bytes(bytes)
        .ok()
        .filter(|claim| claim.format == Attestation::FORMAT)
        .ok_or(Rejection::Unreadable)
}
