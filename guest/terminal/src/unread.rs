//! The input that the program has yet to read.

use alloc::collections::VecDeque;
use alloc::vec::Vec;

/// How many lines may be typed ahead of the program. Enter does nothing beyond that.
pub const MAX_UNREAD: usize = 1000;
const MAX_PIECE: usize = 4096;
/// Room for twice the longest paste. Past it, keys and replies are dropped.
const MAX_PIECES: usize = 8192;

/// Each read takes from one piece. An empty piece is an end of input.
#[derive(Default)]
pub struct Unread(VecDeque<Vec<u8>>);

impl Unread {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn has_room_for_line(&self) -> bool {
        self.0.len() < MAX_UNREAD
    }

    pub fn push_line(&mut self, line: Vec<u8>) {
        self.0.push_back(line);
    }

    /// A key's escape is never split between reads that have room for it, or a program would take it for Escape.
    pub fn push_bytes(&mut self, bytes: &[u8]) {
        for bytes in bytes.chunks(MAX_PIECE) {
            let has_room = self.0.len() < MAX_PIECES;
            match self.0.back_mut() {
                Some(last) if !last.is_empty() && last.len() + bytes.len() <= MAX_PIECE => {
                    last.extend_from_slice(bytes)
                }
                _ if has_room => self.0.push_back(bytes.into()),
                _ => return,
            }
        }
    }

    pub fn read(&mut self, out: &mut [u8]) -> Option<usize> {
        let piece = self.0.front_mut()?;
        let count = piece.len().min(out.len());
        out[..count].copy_from_slice(&piece[..count]);
        piece.drain(..count);
        if piece.is_empty() && !out.is_empty() {
            self.0.pop_front();
        }
        Some(count)
    }

    pub fn clear(&mut self) {
        self.0.clear();
    }
}
