//! A full-screen program that has only WASI. It shows its size, and then the bytes of each key.
//!
//! It never undoes its settings. `q` ends it, and `!` crashes it.

use std::io::{self, BufRead, Read, Write};

fn main() -> io::Result<()> {
    let variable = |name| std::env::var(name).unwrap_or_default();
    print!("\x1b[?1049h\x1b[?25l\x1b[?1002;1006;2004h\x1b[999;999H\x1b[6n");
    io::stdout().flush()?;
    let mut answer = Vec::new();
    io::stdin().lock().read_until(b'R', &mut answer)?;
    println!("\x1b[H\x1b[48;2;200;0;100m{}\x1b[m", variable("TERM"));
    println!("corner {}", answer.escape_ascii());
    println!("variables {}x{}", variable("COLUMNS"), variable("LINES"));
    for byte in io::stdin().lock().bytes() {
        match byte? {
            b'q' => break,
            b'!' => panic!("as asked"),
            byte => print!("{}", byte.escape_ascii()),
        }
        io::stdout().flush()?;
    }
    Ok(())
}
