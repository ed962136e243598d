//! The terminal's mode and size.

use crate::app::{App, define};
use pico_os::{Errno, setup, stdio};
use pico_services::terminal::InputMode;
use wasmtime::Linker;

const NO_TERMINAL: Errno = Errno(59);
const STANDARD_INPUT: u32 = 0;
/// In the order of their numbers.
const MODES: [InputMode; 3] = [InputMode::Lines, InputMode::Keys, InputMode::Raw];

pub fn link(linker: &mut Linker<App>, wanted: &[&str]) -> wasmtime::Result<()> {
    if wanted.contains(&"terminal_size_get") {
        stdio::withhold_size();
    }
    define!(linker, wanted, "pico", |app, memory| {
        terminal_mode_set(mode: u32) => {
            let mode = *MODES.get(mode as usize).ok_or(Errno::INVAL)?;
            if !setup::is_terminal(STANDARD_INPUT) {
                return Err(NO_TERMINAL);
            }
            app.process.stdio.set_mode(mode);
            Ok(())
        };
        terminal_size_get(out: u32) => {
            let size = app.process.stdio.terminal_size().ok_or(NO_TERMINAL)?;
            memory.set(out, &[size.columns, size.rows])
        };
        terminal_resize_take(out: u32) => memory.set(out, &u32::from(app.process.stdio.take_resize()));
    });
    Ok(())
}
