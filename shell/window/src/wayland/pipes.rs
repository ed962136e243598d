//! The pipes through which Wayland's programs hand each other what was copied or dropped.

use super::Form;
use anyhow::{Result, ensure};
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::fs::{OFlags, fcntl_setfl};
use std::fs::File;
use std::io::{self, PipeReader, Read, Write};
use std::os::fd::OwnedFd;
use std::time::{Duration, Instant};

/// For all that another program has to send. The window stands still while it waits for text.
const PATIENCE: Duration = Duration::from_secs(4);
/// A pipe holds this much.
const PIECE: usize = 64 << 10;

pub fn read(mut pipe: PipeReader, most: usize) -> Result<Vec<u8>> {
    let deadline = Instant::now() + PATIENCE;
    let mut bytes = Vec::new();
    let mut piece = vec![0; PIECE];
    loop {
        let left = Timespec::try_from(deadline.saturating_duration_since(Instant::now()))?;
        let ready =
            rustix::io::retry_on_intr(|| poll(&mut [PollFd::new(&pipe, PollFlags::IN)], Some(&left)))?;
        ensure!(ready > 0, "the program that has it does not answer");
        let count = pipe.read(&mut piece)?;
        if count == 0 {
            return Ok(bytes);
        }
        bytes.extend_from_slice(&piece[..count]);
        ensure!(bytes.len() <= most, "it is past the limit of {most} bytes");
    }
}

/// Writes the form that has this MIME type, on a thread of its own.
pub fn send(forms: &[Form], mime_type: &str, pipe: OwnedFd) {
    let Some(form) = forms.iter().find(|form| form.types.contains(&mime_type)) else { return };
    let bytes = form.bytes.clone();
    std::thread::spawn(move || {
        // Some programs give a pipe that doesn't block.
        let blocking = fcntl_setfl(&pipe, OFlags::empty()).map_err(io::Error::from);
        if let Err(error) = blocking.and_then(|()| File::from(pipe).write_all(&bytes)) {
            log::info!("a program has not taken all of what was copied: {error}");
        }
    });
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read_back(length: usize, most: usize) -> Result<Vec<u8>> {
        let (reader, writer) = io::pipe().unwrap();
        send(&[Form { types: &["a/b"], bytes: vec![7; length].into() }], "a/b", writer.into());
        read(reader, most)
    }

    #[test]
    fn more_than_a_pipe_holds_comes_whole_up_to_the_limit() {
        assert_eq!(read_back(5 * PIECE, 5 * PIECE).unwrap(), vec![7; 5 * PIECE]);
        assert!(read_back(5 * PIECE + 1, 5 * PIECE).is_err());
    }
}
