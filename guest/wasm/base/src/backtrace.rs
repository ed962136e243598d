//! What the user is told of a trap.

use alloc::format;
use alloc::string::String;
use alloc::vec::Vec;
use pico_engine::lines::{Line, Table};
use rustc_demangle::demangle;
use wasmtime::{Error, FrameInfo, WasmBacktrace};

/// The most frames that a crash is described with.
const MAX_FRAMES: usize = 32;
/// The most inlined functions that one frame is described with.
const MAX_INLINED: usize = 32;
/// The report of a crash holds little more than this many bytes.
const MAX_LENGTH: usize = 8000;

/// Returns the cause, and then a line for each Wasm frame and each function that is inlined in it.
pub fn describe(error: &Error) -> String {
    let mut text = format!("{}", error.root_cause());
    let frames = error.downcast_ref::<WasmBacktrace>().map_or(&[][..], WasmBacktrace::frames);
    for (depth, frame) in frames.iter().take(MAX_FRAMES).enumerate() {
        let name = match frame.func_name() {
            Some(name) => format!("{:#}", demangle(name)),
            None => format!("<function {}>", frame.func_index()),
        };
        let mut lines = source_lines(frame);
        let own_line = lines.pop();
        for inlined in lines {
            text += &format!("\n{depth}: {:#}{}", demangle(inlined.function), place(&inlined));
        }
        text += &format!("\n{depth}: {name}{}", own_line.as_ref().map(place).unwrap_or_default());
    }
    text.truncate(text.floor_char_boundary(MAX_LENGTH));
    text
}

/// The innermost comes first. Only code that `dev` has compiled has any.
fn source_lines(frame: &FrameInfo) -> Vec<Line<'_>> {
    let Some(offset) = frame.module_offset() else { return Vec::new() };
    let image = frame.module().image_range();
    // SAFETY: the range is the module's code, which stays mapped and unchanged.
    let code = unsafe { core::slice::from_raw_parts(image.start, image.end.addr() - image.start.addr()) };
    Table::find(code)
        .map(|table| table.lines_at(offset as u32).take(MAX_INLINED).collect())
        .unwrap_or_default()
}

fn place(line: &Line<'_>) -> String {
    match line.line {
        // The compiler has merged several lines.
        0 => format!(", in {}", line.file),
        number => format!(", at {}:{number}", line.file),
    }
}
