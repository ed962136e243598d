//! Just enough of OpenPGP to sign a repository, with no agent to start. `gpgv` is the judge of it.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use ed25519_dalek::{Signer, SigningKey};
use ring::digest::{SHA1_FOR_LEGACY_USE_ONLY, SHA256, digest};

const CREATED: [u8; 4] = 1_600_000_000u32.to_be_bytes();
const EDDSA: u8 = 22;
/// The curve's identifier, after its length.
const ED25519: [u8; 10] = [9, 0x2b, 6, 1, 4, 1, 0xda, 0x47, 15, 1];
const USER: &[u8] = b"Test archive";

pub struct Key(SigningKey);

impl Key {
    pub fn new(seed: u8) -> Self {
        Self(SigningKey::from_bytes(&[seed; 32]))
    }

    /// The public key, its user's name, and the signature that binds them.
    pub fn keyring(&self) -> Vec<u8> {
        let user = [&[0xb4, 0, 0, 0, USER.len() as u8], USER].concat();
        let binding = self.signature(0x13, &[self.as_hashed(), user].concat());
        [packet(6, &self.public()), packet(13, USER), binding].concat()
    }

    pub fn armoured_keyring(&self) -> String {
        armour("PUBLIC KEY BLOCK", &self.keyring())
    }

    fn public(&self) -> Vec<u8> {
        let point = [&[0x40], &self.0.verifying_key().to_bytes()[..]].concat();
        [&[4], &CREATED[..], &[EDDSA], &ED25519, &number(&point)].concat()
    }

    fn as_hashed(&self) -> Vec<u8> {
        [vec![0x99, 0, self.public().len() as u8], self.public()].concat()
    }

    fn signature(&self, kind: u8, data: &[u8]) -> Vec<u8> {
        let fingerprint = digest(&SHA1_FOR_LEGACY_USE_ONLY, &self.as_hashed());
        let head = [&[4, kind, EDDSA, 8, 0, 6, 5, 2], &CREATED[..]].concat();
        let hash = digest(&SHA256, &[data, &head, &[4, 0xff, 0, 0, 0, head.len() as u8]].concat());
        let signature = self.0.sign(hash.as_ref());
        let issuer = [&[0, 10, 9, 16], &fingerprint.as_ref()[12..]].concat();
        let numbers = [number(signature.r_bytes()), number(signature.s_bytes())].concat();
        packet(2, &[&head, &issuer, &hash.as_ref()[..2], &numbers].concat())
    }
}

pub fn clear_sign(text: &str, keys: &[&Key]) -> String {
    let canonical = text.lines().collect::<Vec<_>>().join("\r\n");
    let signatures: Vec<u8> = keys.iter().flat_map(|key| key.signature(1, canonical.as_bytes())).collect();
    format!("-----BEGIN PGP SIGNED MESSAGE-----\nHash: SHA256\n\n{text}{}", armour("SIGNATURE", &signatures))
}

fn packet(tag: u8, body: &[u8]) -> Vec<u8> {
    [&[0xc0 | tag, body.len() as u8], body].concat()
}

/// A count of bits, and then the bytes.
fn number(bytes: &[u8]) -> Vec<u8> {
    let bytes = &bytes[bytes.iter().take_while(|&&byte| byte == 0).count()..];
    let bits = bytes.len() as u16 * 8 - bytes[0].leading_zeros() as u16;
    [&bits.to_be_bytes(), bytes].concat()
}

fn armour(kind: &str, bytes: &[u8]) -> String {
    let mut checksum: u32 = 0xb7_04ce;
    for &byte in bytes {
        checksum ^= u32::from(byte) << 16;
        for _ in 0..8 {
            checksum = if checksum & 0x80_0000 == 0 { checksum << 1 } else { (checksum << 1) ^ 0x186_4cfb };
        }
    }
    let lines: String = bytes.chunks(48).map(|line| STANDARD.encode(line) + "\n").collect();
    let checksum = STANDARD.encode(&checksum.to_be_bytes()[1..]);
    format!("-----BEGIN PGP {kind}-----\n\n{lines}={checksum}\n-----END PGP {kind}-----\n")
}
