//! One other chat app. Lines of UTF-8 go each way, and a line of just `ACK` says that one was shown.

use pico_sdk::{links, net};
use std::io::{self, Read, Write};
use std::net::{Shutdown, TcpStream};
use std::os::fd::{AsFd, BorrowedFd};

pub const PORT: u16 = 194;
const ACK: &str = "\u{6}";
/// A longer line is shown in parts.
const MAX_LINE: usize = 4096;

pub struct Partner {
    stream: TcpStream,
    /// What the shell says it is, and never what it says itself.
    name: String,
    unread: Vec<u8>,
}

impl Partner {
    pub fn greet(stream: TcpStream) -> io::Result<Self> {
        let link = links::of(net::peer(&stream)?)?;
        let link = link.trim_start_matches("pico://");
        let name = link.split_once('#').map_or(link.into(), |(name, _)| format!("{name} (unverified)"));
        // One that stops reading is hung up on, and holds nobody else up.
        stream.set_nonblocking(true)?;
        println!("* {name} is here");
        Ok(Self { stream, name, unread: Vec::new() })
    }

    pub fn say(&mut self, line: &str) {
        if self.stream.write_all(format!("{line}\n").as_bytes()).is_err() {
            self.hang_up();
        }
    }

    pub fn hang_up(&self) {
        let _ = self.stream.shutdown(Shutdown::Write);
    }

    /// Shows what has come. Returns false once it has left.
    pub fn listen(&mut self) -> bool {
        let mut bytes = [0; MAX_LINE];
        let count = self.stream.read(&mut bytes).unwrap_or(0);
        self.unread.extend(&bytes[..count]);
        for line in take_lines(&mut self.unread, count == 0) {
            if line == ACK {
                println!("* Seen by {}", self.name);
            } else {
                println!("<{}> {}", self.name, line.replace(char::is_control, " "));
                self.say(ACK);
            }
        }
        if count == 0 {
            println!("* {} has left", self.name);
        }
        count > 0
    }
}

impl AsFd for Partner {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.stream.as_fd()
    }
}

/// The whole lines, and at the end all the rest.
pub fn take_lines(bytes: &mut Vec<u8>, is_the_end: bool) -> Vec<String> {
    let whole = bytes.iter().rposition(|&byte| byte == b'\n').map_or(0, |last| last + 1);
    let taken = if is_the_end || bytes.len() - whole > MAX_LINE { bytes.len() } else { whole };
    String::from_utf8_lossy(bytes.drain(..taken).as_slice()).lines().map(String::from).collect()
}
