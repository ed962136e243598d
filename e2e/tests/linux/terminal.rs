//! Types to a command on a pseudo-terminal, and waits for what it shows.

use pico_e2e::process::{PATIENCE, eventually, on_a_terminal};
use std::io::{Read, Write};
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{self, Receiver};

pub struct Terminal {
    child: Child,
    output: Receiver<Vec<u8>>,
    /// What has been shown since the last text that was expected.
    unread: String,
}

impl Terminal {
    pub fn start(command: &Command) -> Self {
        let mut child = on_a_terminal(command).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let mut screen = child.stdout.take().unwrap();
        let (sender, output) = mpsc::channel();
        std::thread::spawn(move || {
            let mut bytes = [0; 4096];
            while let Ok(count @ 1..) = screen.read(&mut bytes) {
                // The test may have ended.
                let _ = sender.send(bytes[..count].to_vec());
            }
        });
        Self { child, output, unread: String::new() }
    }

    /// Types the keys, and waits for the text.
    #[track_caller]
    pub fn answer(&mut self, keys: &str, text: &str) {
        self.child.stdin.as_ref().unwrap().write_all(keys.as_bytes()).unwrap();
        loop {
            if let Some((_, rest)) = self.unread.split_once(text) {
                self.unread = rest.into();
                return;
            }
            let Ok(bytes) = self.output.recv_timeout(PATIENCE) else {
                panic!("expected {text:?} after {keys:?}, but got {:?}", self.unread)
            };
            self.unread += &String::from_utf8_lossy(&bytes);
        }
    }

    /// Types the keys, and returns the exit status.
    pub fn finish(mut self, keys: &str) -> Option<i32> {
        self.answer(keys, "");
        eventually("the program's exit", || self.child.try_wait().unwrap()).code()
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        // The command gets a hang-up when its terminal goes.
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
