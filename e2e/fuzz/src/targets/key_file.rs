//! A key file that is accepted signs as the key that it claims to be.

use crate::borrowed::key::PublisherKey;
use crate::examples::{self, SECRETS};
use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use pico_abi::boot::BootBlock;
use pico_kernel::{BootError, Verified};
use std::sync::LazyLock;
use zerocopy::IntoBytes;

static BLOCK: LazyLock<Vec<u8>> = LazyLock::new(|| examples::boot_block(b"code", 0, b"", &[]));

pub fn seeds() -> Vec<Vec<u8>> {
    let first = examples::public_keys()[0];
    let file = |secret: Vec<u8>| {
        format!("\u{feff}# A key\r\npicodesk-secret-key-1:{}\n", URL_SAFE_NO_PAD.encode(secret))
    };
    let secrets =
        [[SECRETS[0], first].concat(), [&SECRETS[1], &first, examples::succession().as_bytes()].concat()];
    secrets.map(|secret| file(secret).into()).into()
}

pub fn run(input: &[u8]) -> bool {
    let Ok(key) = PublisherKey::parse(&String::from_utf8_lossy(input)) else { return false };
    match Verified::verify(key.sign(BootBlock::parse(&BLOCK).unwrap().0).unwrap()) {
        Ok(verified) => assert_eq!(verified.block().current_key(), key.public().0),
        // Reading a key doesn't check its chain; whoever opens the app does.
        Err(error) => assert!(matches!(error, BootError::BrokenChain | BootError::Malformed(_)), "{error}"),
    }
    true
}
