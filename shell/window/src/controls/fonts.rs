//! Borrows the system's fonts for scripts that the built-in one lacks, as they turn up.

use egui::Context;
use pico_text::{Font, FontSource};
use std::collections::HashSet;
use std::process::Command;

/// An app chooses its title, so it could otherwise have every font on the machine loaded.
const MAX_SEARCHES: usize = 12;

/// The blocks of characters that have been looked for.
#[derive(Default)]
struct SystemFonts(HashSet<u32>);

pub fn install(context: &Context) {
    pico_text::install(context, SystemFonts::default());
}

impl FontSource for SystemFonts {
    fn font_for(&mut self, letter: char) -> Option<Font> {
        let is_new = self.0.len() < MAX_SEARCHES && self.0.insert(block(letter));
        if is_new { find(letter) } else { None }
    }
}

fn block(letter: char) -> u32 {
    u32::from(letter) & if letter < '\u{3000}' { !0x7f } else { !0xfff }
}

fn find(letter: char) -> Option<Font> {
    let pattern = format!("sans-serif:scalable=true:charset={:x}", u32::from(letter));
    let answer = Command::new("fc-match").args(["--format=%{index} %{file}", &pattern]).output().ok()?.stdout;
    let (index, path) = str::from_utf8(&answer).ok()?.split_once(' ')?;
    Some(Font {
        name: path.into(),
        bytes: std::fs::read(path).ok()?,
        index: index.parse::<u32>().ok()? & 0xffff,
    })
}
