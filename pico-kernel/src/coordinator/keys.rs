//! All that is derived from the host key.

use super::switch::{Peer, Role};
use crate::HostKey;
use ed25519_dalek::{Signer, SigningKey};
use pico_abi::{Attestation, Error, KeyScope};
use zerocopy::{IntoBytes, TryFromBytes};

impl HostKey {
    pub(super) fn app_key(&self, peer: &Peer, scope: u64) -> Result<[u8; 32], Error> {
        match (KeyScope::try_read_from_bytes(scope.as_bytes()).map_err(|_| Error::Invalid)?, &peer.role) {
            (KeyScope::App, Role::Container(_) | Role::Deputy) => Ok(self.derive(b"app key\0", &peer.app.0)),
            (KeyScope::BootBlock, Role::Container(running)) => {
                Ok(self.derive(b"boot block key\0", &running.boot_digest))
            }
            _ => Err(Error::Denied),
        }
    }

    /// Only the data is the container's word. The key is one app's, so that it can't link a user across apps.
    pub(super) fn attest(&self, peer: &Peer, data: &[u8]) -> Result<Attestation, Error> {
        let Role::Container(running) = &peer.role else { return Err(Error::Denied) };
        let key = SigningKey::from_bytes(&self.derive(b"attestation key\0", &peer.app.0));
        let unsigned = Attestation {
            format: Attestation::FORMAT,
            flags: running.attested,
            reserved: [0; 6],
            app: peer.app,
            boot_block: running.boot_digest,
            data: data.try_into().map_err(|_| Error::Invalid)?,
            key: key.verifying_key().to_bytes(),
            signature: [0; 64],
        };
        let digest = blake3::derive_key(Attestation::CONTEXT, unsigned.signed());
        Ok(Attestation { signature: key.sign(&digest).to_bytes(), ..unsigned })
    }

    fn derive(&self, purpose: &[u8], subject: &[u8; 32]) -> [u8; 32] {
        blake3::Hasher::new_keyed(&self.0).update(purpose).update(subject).finalize().into()
    }
}
