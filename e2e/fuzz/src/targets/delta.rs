//! A patch between any two parts leads from the one to the other. An input is both, with a NUL between.

use crate::borrowed::delta::patch;
use crate::examples::texts;
use zstd::zstd_safe::DCtx;

pub fn seeds() -> Vec<Vec<u8>> {
    texts(&["the first release of an app\0the second release of an app", "a\0b"])
}

pub fn run(input: &[u8]) -> bool {
    let mut parts = input.splitn(2, |&byte| byte == 0).filter(|part| !part.is_empty());
    // No part is empty.
    let Some((old, new)) = parts.next().zip(parts.next()) else { return false };
    // Apart in memory, as real parts are.
    let (old, mut made, mut context) = (old.to_vec(), Vec::with_capacity(new.len()), DCtx::create());
    let patch = patch(&old, new).unwrap();
    context.ref_prefix(&old).unwrap();
    context.decompress(&mut made, &patch).unwrap();
    assert_eq!(made, new);
    true
}
