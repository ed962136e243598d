//! A boot block has one spelling, and only one that its publisher signed is verified.

use crate::examples;
use pico_abi::boot::{BootBlock, CODE_OFFSET, MAX_SUCCESSIONS};
use pico_kernel::Verified;
use std::sync::LazyLock;

static SIGNED: LazyLock<Vec<Vec<u8>>> = LazyLock::new(|| {
    [&[][..], &[examples::succession()]]
        .map(|chain| examples::boot_block(b"code", 2, b"manifest", chain))
        .into()
});

pub fn seeds() -> Vec<Vec<u8>> {
    SIGNED.clone()
}

pub fn run(input: &[u8]) -> bool {
    assert_eq!(Verified::verify(input.to_vec()).is_ok(), SIGNED.iter().any(|signed| signed == input));
    let Ok((block, signed, _)) = BootBlock::parse(input) else { return false };
    assert!((block.entry as usize) < block.code.len() && block.successions.len() <= MAX_SUCCESSIONS);
    assert_eq!(block.keys().last(), Some(block.current_key()));
    let mut written = Vec::new();
    block.write(|piece| written.extend_from_slice(piece));
    assert_eq!(written[CODE_OFFSET..], signed[CODE_OFFSET..]);
    true
}
