//! Random bytes: BLAKE3's output, keyed by the kernel's, since a call gives only 256.

use blake3::{Hasher, OutputReader};
use pico_os::{Local, report};
use pico_services::session::Report;

static STREAM: Local<Option<OutputReader>> = Local::new(None);

pub fn fill(out: &mut [u8]) {
    STREAM.with(|stream| stream.get_or_insert_with(seed).fill(out));
}

pub fn bytes<const N: usize>() -> [u8; N] {
    let mut bytes = [0; N];
    fill(&mut bytes);
    bytes
}

/// Drops the key, so that no snapshot holds it, and two resumes never get the same bytes.
pub fn forget() {
    STREAM.with(|stream| *stream = None);
}

fn seed() -> OutputReader {
    match pico_sys::calls::random() {
        Ok(seed) => Hasher::new().update(&seed).finalize_xof(),
        Err(error) => report::fatal(Report::Refused, format_args!("it can't get random bytes: {error}")),
    }
}
