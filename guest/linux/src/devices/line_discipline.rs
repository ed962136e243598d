//! What a terminal does to the bytes that pass through it: editing, echo, signals and line ends. It does no I/O.

use super::pipe::take_bytes;
use alloc::collections::VecDeque;
use alloc::vec::Vec;
use linux_raw_sys::general::*;
use zerocopy::{FromBytes, Immutable, IntoBytes};

/// The longest line, and the most input that waits to be read.
pub const MAX_INPUT: usize = 4096;
const DISABLED: u8 = 0;
const DELETE: u8 = 0x7f;

/// Linux's `struct termios`.
#[derive(Clone, Copy, FromBytes, IntoBytes, Immutable)]
#[repr(C)]
pub struct Termios {
    pub input: u32,
    pub output: u32,
    pub control: u32,
    pub local: u32,
    discipline: u8,
    pub characters: [u8; 19],
}

#[derive(Default)]
pub struct Discipline {
    termios: Termios,
    /// What the program can read.
    readable: VecDeque<u8>,
    /// In canonical mode, the length of each line of that. An empty one is an end of file.
    lines: VecDeque<usize>,
    /// The line that is being typed.
    editing: Vec<u8>,
    is_next_literal: bool,
    /// What is still to be shown.
    pub output: VecDeque<u8>,
    pub is_output_stopped: bool,
}

impl Default for Termios {
    /// As Linux sets up a pseudo-terminal, and for UTF-8.
    fn default() -> Self {
        Self {
            input: ICRNL | IXON | IUTF8,
            output: OPOST | ONLCR,
            control: B38400 | CS8 | CREAD,
            local: ISIG | ICANON | ECHO | ECHOE | ECHOK | ECHOCTL | ECHOKE | IEXTEN,
            discipline: 0,
            characters: *b"\x03\x1c\x7f\x15\x04\0\x01\0\x11\x13\x1a\0\x12\x0f\x17\x16\0\0\0",
        }
    }
}

/// The older `struct termio`, which has the low half of each set of flags and the first eight characters.
#[derive(FromBytes, IntoBytes, Immutable)]
#[repr(C, packed)]
pub struct Termio {
    flags: [u16; 4],
    discipline: u8,
    characters: [u8; 8],
}

impl Termios {
    pub fn narrowed(&self) -> Termio {
        Termio {
            flags: [self.input, self.output, self.control, self.local].map(|flags| flags as u16),
            discipline: self.discipline,
            characters: core::array::from_fn(|index| self.characters[index]),
        }
    }

    pub fn with(mut self, termio: &Termio) -> Self {
        let fields = [&mut self.input, &mut self.output, &mut self.control, &mut self.local];
        for (flags, low) in fields.into_iter().zip(termio.flags) {
            *flags = *flags & !0xffff | u32::from(low);
        }
        self.characters[..termio.characters.len()].copy_from_slice(&termio.characters);
        self
    }

    pub fn has_local(&self, flag: u32) -> bool {
        self.local & flag != 0
    }

    fn is(&self, byte: u8, character: u32) -> bool {
        byte != DISABLED && self.characters[character as usize] == byte
    }
}

impl Discipline {
    pub fn termios(&self) -> Termios {
        self.termios
    }

    pub fn set_termios(&mut self, termios: Termios) {
        if termios.has_local(ICANON) != self.termios.has_local(ICANON) {
            self.readable.extend(self.editing.drain(..));
            self.lines.clear();
            if termios.has_local(ICANON) && !self.readable.is_empty() {
                self.lines.push_back(self.readable.len());
            }
        }
        self.is_output_stopped &= termios.input & IXON != 0;
        self.termios = termios;
    }

    pub fn has_room_for_input(&self) -> bool {
        self.readable.len() < MAX_INPUT && self.lines.len() < MAX_INPUT
    }

    /// Takes a typed byte. Returns the signal that it sends, if any.
    pub fn type_byte(&mut self, byte: u8) -> Option<u32> {
        let termios = self.termios;
        let byte = if termios.input & ISTRIP != 0 { byte & 0x7f } else { byte };
        if core::mem::take(&mut self.is_next_literal) {
            self.add(byte);
            return None;
        }
        if termios.input & IXON != 0 && (termios.is(byte, VSTOP) || termios.is(byte, VSTART)) {
            self.is_output_stopped = termios.is(byte, VSTOP);
            return None;
        }
        let signals = [(VINTR, SIGINT), (VQUIT, SIGQUIT), (VSUSP, SIGTSTP)];
        if termios.has_local(ISIG)
            && let Some((_, signal)) = signals.into_iter().find(|&(character, _)| termios.is(byte, character))
        {
            if !termios.has_local(NOFLSH) {
                self.discard_input();
            }
            self.is_output_stopped = false;
            self.echo(byte);
            return Some(signal);
        }
        let byte = match byte {
            b'\r' if termios.input & IGNCR != 0 => return None,
            b'\r' if termios.input & ICRNL != 0 => b'\n',
            b'\n' if termios.input & INLCR != 0 => b'\r',
            other => other,
        };
        if termios.has_local(ICANON) {
            self.edit(byte);
        } else {
            self.echo(byte);
            self.readable.push_back(byte);
        }
        None
    }

    /// Takes input that another terminal has edited already.
    pub fn pass_through(&mut self, bytes: &[u8]) {
        self.readable.extend(bytes);
        self.lines.push_back(bytes.len());
    }

    fn edit(&mut self, byte: u8) {
        let termios = self.termios;
        let is_extended = termios.has_local(IEXTEN);
        if termios.is(byte, VERASE) {
            self.erase();
        } else if termios.is(byte, VKILL) {
            while self.erase() {}
        } else if is_extended && termios.is(byte, VWERASE) {
            while self.editing.last().is_some_and(u8::is_ascii_whitespace) && self.erase() {}
            while self.editing.last().is_some_and(|last| !last.is_ascii_whitespace()) && self.erase() {}
        } else if is_extended && termios.is(byte, VLNEXT) {
            self.is_next_literal = true;
        } else if is_extended && termios.is(byte, VREPRINT) {
            for shown in [byte, b'\n'].into_iter().chain(self.editing.clone()) {
                self.echo(shown);
            }
        } else if termios.is(byte, VEOF) {
            self.finish_line();
        } else if byte == b'\n' || termios.is(byte, VEOL) || is_extended && termios.is(byte, VEOL2) {
            if termios.has_local(ECHO) {
                self.echo(byte);
            } else if termios.has_local(ECHONL) && byte == b'\n' {
                self.write(b"\n");
            }
            self.editing.push(byte);
            self.finish_line();
        } else {
            self.add(byte);
        }
    }

    fn add(&mut self, byte: u8) {
        if self.editing.len() + 1 < MAX_INPUT {
            self.editing.push(byte);
            self.echo(byte);
        }
    }

    fn finish_line(&mut self) {
        self.lines.push_back(self.editing.len());
        self.readable.extend(self.editing.drain(..));
    }

    /// Takes back the last character. Returns false if there is none.
    fn erase(&mut self) -> bool {
        let is_continuation = |byte: &u8| self.termios.input & IUTF8 != 0 && byte & 0xc0 == 0x80;
        let Some(start) = self.editing.iter().rposition(|byte| !is_continuation(byte)) else { return false };
        let columns = if self.is_shown_with_caret(self.editing[start]) { 2 } else { 1 };
        self.editing.truncate(start);
        if self.termios.has_local(ECHO) {
            self.output.extend(b"\x08 \x08".repeat(columns));
        }
        true
    }

    fn is_shown_with_caret(&self, byte: u8) -> bool {
        self.termios.has_local(ECHOCTL) && (byte < b' ' || byte == DELETE) && !matches!(byte, b'\t' | b'\n')
    }

    fn echo(&mut self, byte: u8) {
        if !self.termios.has_local(ECHO) {
            return;
        }
        if self.is_shown_with_caret(byte) { self.write(&[b'^', byte ^ 0x40]) } else { self.write(&[byte]) }
    }

    /// Takes the program's output.
    pub fn write(&mut self, bytes: &[u8]) {
        let flags = if self.termios.output & OPOST != 0 { self.termios.output } else { 0 };
        for &byte in bytes {
            match byte {
                b'\n' if flags & ONLCR != 0 => self.output.extend(b"\r\n"),
                b'\r' if flags & OCRNL != 0 => self.output.push_back(b'\n'),
                other => self.output.push_back(other),
            }
        }
    }

    pub fn available(&self) -> usize {
        self.readable.len()
    }

    /// Whether a read of this many bytes would give something, or an end of file.
    pub fn can_read(&self, wanted: usize) -> bool {
        if self.termios.has_local(ICANON) {
            return !self.lines.is_empty();
        }
        let has_timer = self.termios.characters[VTIME as usize] > 0;
        let least = if has_timer { 1 } else { usize::from(self.termios.characters[VMIN as usize]) };
        self.readable.len() >= least.min(wanted).max(1)
    }

    pub fn read(&mut self, out: &mut [u8]) -> usize {
        let Some(line) = self.lines.front_mut() else { return take_bytes(&mut self.readable, out) };
        let most = out.len().min(*line);
        *line -= most;
        if *line == 0 {
            self.lines.pop_front();
        }
        take_bytes(&mut self.readable, &mut out[..most])
    }

    pub fn discard_input(&mut self) {
        self.readable.clear();
        self.lines.clear();
        self.editing.clear();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn typed(keys: &str) -> (Discipline, Vec<u32>) {
        let mut discipline = Discipline::default();
        let signals = keys.bytes().filter_map(|byte| discipline.type_byte(byte)).collect();
        (discipline, signals)
    }

    fn line(discipline: &mut Discipline) -> Vec<u8> {
        let mut out = [0; 64];
        let length = discipline.read(&mut out);
        out[..length].into()
    }

    #[test]
    fn a_line_is_read_as_it_was_edited() {
        let (mut discipline, _) = typed("lost\x15one twice\x17tw\u{e9}\x7fo\rnext\r");
        assert_eq!(line(&mut discipline), b"one two\n");
    }

    #[test]
    fn an_unfinished_line_can_not_be_read() {
        assert!(!typed("abc").0.can_read(1));
    }

    #[test]
    fn control_d_on_an_empty_line_is_one_end_of_file() {
        let (mut discipline, _) = typed("\x04");
        assert!(discipline.can_read(1));
        assert_eq!(line(&mut discipline), b"");
        assert!(!discipline.can_read(1));
    }

    #[test]
    fn control_c_drops_what_was_typed() {
        let (mut discipline, signals) = typed("lost\x03kept\r");
        assert_eq!(signals, [SIGINT]);
        assert_eq!(line(&mut discipline), b"kept\n");
    }
}
