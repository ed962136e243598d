//! `wasi:random`. Its insecure bytes are as good as its secure ones.

use crate::app::{App, Interface, define};
use alloc::vec::Vec;
use pico_os::keys;
use wasmtime::component::Linker;

/// The most bytes that one call gives, as under Wasmtime.
const MAX_BYTES: u64 = 64 << 20;

pub fn link(linker: &mut Linker<App>) -> wasmtime::Result<()> {
    let mut secure = Interface::new(linker, "wasi:random/random")?;
    define!(secure, |app| {
        "get-random-bytes"(count: u64) -> Vec<u8> => bytes(app, count);
        "get-random-u64"() -> u64 => number(app);
    });
    let mut insecure = Interface::new(linker, "wasi:random/insecure")?;
    define!(insecure, |app| {
        "get-insecure-random-bytes"(count: u64) -> Vec<u8> => bytes(app, count);
        "get-insecure-random-u64"() -> u64 => number(app);
    });
    let mut seed = Interface::new(linker, "wasi:random/insecure-seed")?;
    define!(seed, |app| {
        "insecure-seed"() -> (u64, u64) => (number(app), number(app));
    });
    Ok(())
}

fn bytes(app: &mut App, count: u64) -> Vec<u8> {
    if count > MAX_BYTES {
        app.trap("it asked for more than 64 MiB of random bytes at once");
    }
    let mut bytes = alloc::vec![0; count as usize];
    fill(app, &mut bytes);
    bytes
}

fn number(app: &mut App) -> u64 {
    let mut bytes = [0; 8];
    fill(app, &mut bytes);
    u64::from_le_bytes(bytes)
}

fn fill(app: &mut App, out: &mut [u8]) {
    if keys::fill_random(out).is_err() {
        app.trap("the kernel gave it no random bytes");
    }
}
