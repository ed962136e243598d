//! The app's arguments, environment and standard streams, which the shell supplies.

use crate::{chores, terminal};
use alloc::collections::VecDeque;
use alloc::vec::Vec;
use pico_abi::{Ready, Service};
use pico_services::files::Errno;
use pico_services::session::{self, Report, Request, Setup, Stream};
use pico_services::{MAX_TAIL, Refusal};
use pico_sys::Line;

pub struct Session {
    setup: Setup,
    strings: Vec<u8>,
    input: Line,
    unread: VecDeque<u8>,
    output: Line,
    /// The stream of the write that is under way. It is awaited by the next, so the app needn't stand still.
    writing: Option<Stream>,
    /// For each stream, an error that the app has yet to hear of.
    failures: [Option<Errno>; 2],
    /// Whether the terminal on the canvas stands in for the shell's streams.
    in_window: bool,
}

impl Session {
    pub fn open(line: &mut Line, input: Line, output: Line) -> Result<Self, &'static str> {
        let mut strings = Vec::new();
        loop {
            line.request(
                Service::SHELL,
                session::PORT,
                &Request::Setup { offset: strings.len() as u32 },
                &[],
            );
            let (setup, tail, _) =
                line.shell_answer::<Setup>().map_err(|_| "the shell gave the app no arguments")?;
            strings.extend_from_slice(tail);
            if tail.is_empty() || strings.len() >= setup.length as usize {
                return Ok(Self {
                    setup,
                    strings,
                    input,
                    unread: VecDeque::new(),
                    output,
                    writing: None,
                    failures: [None; 2],
                    in_window: false,
                });
            }
        }
    }

    pub fn has(&self, flag: u32) -> bool {
        self.setup.flags & flag != 0
    }

    /// Each with its closing NUL.
    pub fn arguments(&self) -> impl Iterator<Item = &[u8]> {
        self.strings.split_inclusive(|&byte| byte == 0).take(self.setup.arguments as usize)
    }

    pub fn environment(&self) -> impl Iterator<Item = &[u8]> {
        self.strings.split_inclusive(|&byte| byte == 0).skip(self.setup.arguments as usize)
    }

    /// Tells the program that it has a terminal.
    pub fn use_terminal(&mut self) {
        self.in_window = self.has(Setup::WINDOW);
        self.setup.flags |= Setup::TERMINAL * if self.in_window { 0b111 } else { 0b110 };
        self.strings.extend(b"TERM=xterm-256color\0");
    }

    pub fn announce_start(&mut self) {
        self.output.report(Report::Started, &[]);
    }

    /// Whether `read` would return at once. If not, input is asked for.
    pub fn poll_input(&mut self) -> bool {
        if self.in_window {
            return terminal::can_read();
        }
        if self.unread.is_empty() && self.input.is_idle() {
            self.input.request(Service::SHELL, session::PORT, &Request::Read { most: MAX_TAIL as u32 }, &[]);
        }
        terminal::note_waiting(self.input.is_waiting());
        !self.input.is_waiting()
    }

    pub fn read(&mut self, out: &mut [u8]) -> Result<usize, Errno> {
        if self.unread.is_empty() && !out.is_empty() {
            chores::wait_until(Ready::FOREVER, || self.poll_input());
            if self.in_window {
                return Ok(terminal::read(out));
            }
            self.unread.extend(self.input.shell_answer::<()>().map_err(|_| Errno::IO)?.1);
        }
        let (front, _) = self.unread.as_slices();
        let count = front.len().min(out.len());
        out[..count].copy_from_slice(&front[..count]);
        self.unread.drain(..count);
        Ok(count)
    }

    pub fn write(&mut self, stream: Stream, bytes: &[u8]) -> Result<(), Errno> {
        terminal::write(bytes);
        for piece in bytes.chunks(MAX_TAIL).filter(|_| !self.in_window) {
            if let Some(last) = self.writing.take() {
                chores::wait_for(&self.output);
                let failure = self.output.shell_answer::<()>().err();
                self.failures[last as usize] =
                    failure.map(|why| if why == Refusal::Closed { Errno::PIPE } else { Errno::IO });
            }
            self.failures[stream as usize].map_or(Ok(()), Err)?;
            self.output.request(Service::SHELL, session::PORT, &Request::Write(stream), piece);
            self.writing = Some(stream);
        }
        Ok(())
    }
}
