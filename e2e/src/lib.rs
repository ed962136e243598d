//! What the whole-system tests and the benchmark share. Every server here listens on loopback only.
//!
//! It panics wherever something is amiss, as the tests themselves do.
#![allow(clippy::unwrap_used)]

pub mod accessibility;
pub mod bind;
pub mod compilers;
pub mod debian;
pub mod dns;
pub mod doom;
pub mod dragging;
pub mod forge;
pub mod freshness;
pub mod many;
pub mod nginx;
pub mod origin;
pub mod process;
pub mod samples;
pub mod sandbox;
pub mod screen;
pub mod toolkit;
pub mod traffic;
pub mod trusted_base;

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

pub fn top() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap().into()
}

/// Names a folder of programs from another build, which the tests then run in place of this build's.
pub const OTHER_PROGRAMS: &str = "PICODESK_TEST_PROGRAMS";

/// A path in the target folder, where `cargo xtask` has built or fetched something. It panics if that is out of date.
pub fn built(path: &str) -> PathBuf {
    if let Some(program) = from_another_build(path) {
        return program;
    }
    let test = std::env::current_exe().unwrap();
    let profile = test.ancestors().find(|folder| folder.join("deps").is_dir());
    let target = profile.and_then(Path::parent).expect("run this through `cargo xtask`");
    // `picodesk` runs the other programs of its package, which it finds beside itself.
    let companions = if path == "release/picodesk" { &PROGRAMS[..] } else { &[] };
    for needed in companions.iter().map(String::as_str).chain([path]) {
        let place = target.join(needed);
        assert!(
            place.exists(),
            "{} is missing.\nRun `cargo xtask build` first, or use `cargo xtask test`.",
            place.display()
        );
        freshness::require(target, needed);
    }
    target.join(path)
}

/// Each program of the package `picodesk`, as a path in the target folder.
pub static PROGRAMS: LazyLock<Vec<String>> = LazyLock::new(|| {
    let sources = std::fs::read_dir(top().join("shell/src/bin")).unwrap().map(|entry| entry.unwrap().path());
    sources.map(|source| format!("release/{}", source.file_stem().unwrap().display())).collect()
});

fn from_another_build(path: &str) -> Option<PathBuf> {
    let folder = PathBuf::from(std::env::var_os(OTHER_PROGRAMS)?);
    let is_usable = folder.is_absolute() && folder.join("picodesk").exists();
    assert!(is_usable, "{OTHER_PROGRAMS} must be the absolute path of a folder that holds `picodesk`");
    Some(folder.join(path.strip_prefix("release/")?)).filter(|program| program.exists())
}

pub fn app(name: &str) -> PathBuf {
    built(&format!("wasm32-wasip1/release/{name}.wasm"))
}

/// Bytes that don't compress, the same for the same seed.
pub fn noise(seed: u64, length: usize) -> Vec<u8> {
    let mut bytes = vec![0; length];
    fastrand::Rng::with_seed(seed).fill(&mut bytes);
    bytes
}

/// What `probe` prints for these bytes.
pub fn checksum(start: u64, bytes: &[u8]) -> u64 {
    let word = |piece: &[u8]| piece.iter().rfold(0, |word, &byte| word << 8 | u64::from(byte));
    let whole = bytes.len() / 8 * 8;
    bytes[..whole]
        .chunks(8)
        .chain(bytes[whole..].chunks(1))
        .fold(start, |sum, piece| sum.rotate_left(5) ^ word(piece))
}
