//! What the user is told of a trap.

use alloc::string::String;
use core::fmt::Write;
use wasmtime::{Error, WasmBacktrace};

/// The most frames that a crash is described with.
const MAX_FRAMES: usize = 32;

/// Returns the cause, and then a line for each Wasm frame.
pub fn describe(error: &Error) -> String {
    let mut text = alloc::format!("{}", error.root_cause());
    let frames = error.downcast_ref::<WasmBacktrace>().map_or(&[][..], WasmBacktrace::frames);
    for (depth, frame) in frames.iter().take(MAX_FRAMES).enumerate() {
        // Writing to a string can't fail.
        let _ = match frame.func_name() {
            Some(name) => write!(text, "\n{depth}: {:#}", rustc_demangle::demangle(name)),
            None => write!(text, "\n{depth}: <function {}>", frame.func_index()),
        };
    }
    text
}
