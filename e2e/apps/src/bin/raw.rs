//! Puts its terminal in raw mode, and shows all that it has read, and its size.
//!
//! It shows that in its title too, which a test can read from a window. `q` ends it, and `?` asks where the cursor is.

use pico_sdk::poll::{self, Until};
use pico_sdk::terminal::{self, InputMode};
use std::io::{self, Read, Write};
use std::os::fd::AsFd;
use std::time::Duration;

const TICK: Duration = Duration::from_millis(50);

fn main() -> io::Result<()> {
    terminal::set_mode(InputMode::Raw)?;
    print!("\x1b[?1049h\x1b[?1;1002;1006;2004h");
    let mut typed = Vec::new();
    loop {
        let size = terminal::size()?;
        let text = format!("{}x{} {}.", size.columns, size.rows, typed.escape_ascii());
        print!("\x1b]2;{text}\x07\x1b[H\x1b[2J{text}\r\nstair\nstep 日本語");
        io::stdout().flush()?;
        let bytes = read_or_resize()?;
        match bytes[..] {
            [b'q'] => return Ok(()),
            [b'?'] => print!("\x1b[6n"),
            [b'.'] => typed.clear(),
            _ => typed.extend(bytes),
        }
    }
}

/// Returns no bytes for a resize.
fn read_or_resize() -> io::Result<Vec<u8>> {
    let mut input = io::stdin();
    while !terminal::take_resize() {
        if poll::wait(&[Until::Readable(input.as_fd())], Some(TICK))?[0] {
            // It is larger than the standard library's buffer, which would keep bytes from the poll.
            let mut bytes = vec![0; 1 << 16];
            let count = input.read(&mut bytes)?;
            return Ok(bytes[..count].into());
        }
    }
    Ok(Vec::new())
}
